import type { GuardStore } from '@actect/mcp-bind';
import { StoreError } from '../errors.js';
import { readSweepMargin, readTimeoutMs, type StoreOptions } from '../options.js';
import { SqlStore } from '../state/sql-store.js';
import { Connection } from './connection.js';
import { PAGE_BYTES, SqliteStateTables } from './state-tables.js';

export interface SqliteStoreOptions extends StoreOptions {
  /**
   * What a committed step survives. `'power-cut'`, the default, flushes each commit to the disk.
   * With `'process-crash'`, a power cut or a kernel crash can undo the latest steps.
   */
  durability?: 'power-cut' | 'process-crash';
}

const SYNCHRONOUS = new Map([
  ['power-cut', 'FULL'],
  ['process-crash', 'NORMAL'],
]);

/** Opens the guard's state in a file, creating it if need be. Processes on one machine may share it. */
export async function openSqliteStore(path: string, options: SqliteStoreOptions = {}): Promise<GuardStore> {
  if (typeof path !== 'string' || path === '' || path === ':memory:') {
    throw new StoreError('STORE_OPTIONS', 'give the path of a file; for state in memory, use MemoryStore');
  }
  const synchronous = SYNCHRONOUS.get(options.durability ?? 'power-cut');
  if (!synchronous)
    throw new StoreError('STORE_OPTIONS', `durability must be 'power-cut' or 'process-crash'`);
  const sweepMargin = readSweepMargin(options);
  const connection = new Connection(path, readTimeoutMs(options));
  try {
    await connection.whenFree(() => {
      connection.exec(`PRAGMA page_size = ${PAGE_BYTES}; PRAGMA secure_delete = ON`);
      // On macOS, only `fullfsync` makes a flush reach the disk itself.
      connection.exec(
        `PRAGMA journal_mode = WAL; PRAGMA synchronous = ${synchronous}; PRAGMA fullfsync = ON`,
      );
    });
    const tables = new SqliteStateTables(connection);
    await tables.prepare();
    return new SqlStore(tables, sweepMargin);
  } catch (error) {
    connection.close();
    throw error;
  }
}
