import { ActectError } from '@actect/core';

/** Bad evidence is a finding. These are for work that cannot be done at all. */
export type AuditErrorCode =
  | 'AUDIT_OPTIONS'
  | 'AUDIT_SOURCE_UNREADABLE'
  | 'AUDIT_EXPORT_DAMAGED'
  | 'AUDIT_EXPORT_UNSEALED'
  | 'AUDIT_EXPORT_EMPTY'
  | 'AUDIT_PERIOD_EMPTY'
  | 'AUDIT_PERIOD_PARTIAL';

export class AuditError extends ActectError<AuditErrorCode> {
  override readonly name = 'AuditError';
}

/** Narrows a caught value to a refusal of some actect package. Anything else is a fault, and is thrown on. */
export function asRefusal(error: unknown): ActectError {
  if (error instanceof ActectError) return error;
  throw error;
}

/** A limit that is no number would show as a fault in honest evidence. */
export function assertAtLeast(minimum: number, options: Record<string, number | undefined>): void {
  for (const [name, value = minimum] of Object.entries(options)) {
    if (typeof value === 'number' && value >= minimum) continue;
    throw new AuditError('AUDIT_OPTIONS', `"${name}" must be a number, and at least ${minimum}`);
  }
}
