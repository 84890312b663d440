import type { GuardStore } from '@actect/guard';
import type { LedgerStorage } from '@actect/jep-ledger';
import { type PostgresOptions, readSweepMargin, type StoreOptions } from '../options.js';
import { SqlStore } from '../state/sql-store.js';
import { LEDGER_TABLES, PostgresLedgerStorage } from './ledger-storage.js';
import { openDatabase } from './schema.js';
import { PostgresStateTables, STATE_TABLES } from './state-tables.js';

export { exportLedger } from './export.js';
export type { PostgresOptions };

export interface PostgresStoreOptions extends PostgresOptions, StoreOptions {}

/** Opens the guard's state at a `postgres://` URL. Guards on any number of machines may share it. */
export async function openPostgresStore(
  url: string,
  options: PostgresStoreOptions = {},
): Promise<GuardStore> {
  const sweepMargin = readSweepMargin(options);
  return new SqlStore(new PostgresStateTables(await openDatabase(url, STATE_TABLES, options)), sweepMargin);
}

/** Opens the storage of one ledger, for `AppendOnlyEventArchive.open`. Its writers may be on any machines. */
export async function openPostgresLedgerStorage(
  url: string,
  options: PostgresOptions = {},
): Promise<LedgerStorage> {
  return new PostgresLedgerStorage(await openDatabase(url, LEDGER_TABLES, options));
}
