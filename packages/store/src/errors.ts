import { ActectError, printable } from '@actect/core';

export type StoreErrorCode =
  | 'STORE_OPTIONS'
  | 'STORE_DRIVER_MISSING'
  | 'STORE_MISSING'
  | 'STORE_VERSION'
  | 'STORE_CORRUPT'
  | 'STORE_REPLACED'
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

/** Going on would forget revocations and spending, so whoever opens the store again decides whether it may serve. */
export function replaced(database: string, how: string): StoreError {
  return new StoreError(
    'STORE_REPLACED',
    `${database} ${how} while it was open; submit the latest revocations again, then restart`,
  );
}

export function assertVersion(tables: string, found: unknown, latest: number): void {
  if (Number.isInteger(found) && 1 <= (found as number) && (found as number) <= latest) return;
  if (found === undefined)
    throw new StoreError('STORE_CORRUPT', `the ${tables} tables have lost their version`);
  throw new StoreError(
    'STORE_VERSION',
    `the ${tables} tables have version ${found}; the latest that this release reads is ${latest}`,
  );
}
