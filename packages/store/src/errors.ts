import { ActectError, printable } from '@actect/core';

export type StoreErrorCode =
  | 'STORE_OPTIONS'
  | 'STORE_DRIVER_MISSING'
  | 'STORE_MISSING'
  | 'STORE_VERSION'
  | 'STORE_CORRUPT'
  | 'STORE_UNAVAILABLE'
  | 'STORE_CLOSED'
  | 'STORE_EXPORT_FAILED'
  | 'STORE_ROW_INVALID'
  | 'STORE_KEY_NOT_NAMED';

export class StoreError extends ActectError<StoreErrorCode> {
  override readonly name = 'StoreError';
}

/** A driver's error can hold a connection string or a row's contents, so only its message is kept. */
export function unavailable(database: string, error: unknown): ActectError {
  if (error instanceof ActectError) return error;
  const { message, code } = error as NodeJS.ErrnoException;
  return new StoreError(
    'STORE_UNAVAILABLE',
    `${database} is unavailable: ${printable(message || `${code}`)}`,
  );
}

export function assertVersion(tables: string, found: unknown, supported: number): void {
  if (found === supported) return;
  if (found === undefined)
    throw new StoreError('STORE_CORRUPT', `the ${tables} tables have lost their version`);
  throw new StoreError(
    'STORE_VERSION',
    `the ${tables} tables have version ${found}; this release reads version ${supported} only`,
  );
}
