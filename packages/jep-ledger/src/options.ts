import { LedgerError } from './errors.js';

/** Every comparison with NaN is false, so a limit such as `Number(undefined)` would switch its check off. */
export function assertAtLeast(minimum: number, options: Record<string, number | undefined>): void {
  for (const [name, value] of Object.entries(options)) {
    if (value === undefined || (typeof value === 'number' && value >= minimum)) continue;
    throw new LedgerError('LEDGER_OPTIONS', `"${name}" must be a number, and at least ${minimum}`);
  }
}

export function assertNotPath(source: unknown): void {
  if (typeof source === 'object' && source !== null && !(source instanceof URL)) return;
  throw new LedgerError(
    'LEDGER_OPTIONS',
    'a storage is needed; to give a path, import from "@actect/jep-ledger/node"',
  );
}
