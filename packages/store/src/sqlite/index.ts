import { statSync } from 'node:fs';
import { printable } from '@actect/core';
import type { GuardStore } from '@actect/guard';
import { StoreError, unavailable } from '../errors.js';
import { type CreateOptions, readSweepMargin, readTimeoutMs, type StoreOptions } from '../options.js';
import { SqlStore } from '../state/sql-store.js';
import { Connection } from './connection.js';
import { PAGE_BYTES, SqliteStateTables } from './state-tables.js';

export interface SqliteStoreOptions extends StoreOptions, CreateOptions {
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

/** Opens the guard's state in a file. Processes on one machine may share it. */
export async function openSqliteStore(path: string, options: SqliteStoreOptions = {}): Promise<GuardStore> {
  if (typeof path !== 'string' || path === '' || path === ':memory:') {
    throw new StoreError('STORE_OPTIONS', 'give the path of a file; for state in memory, use MemoryStore');
  }
  const synchronous = SYNCHRONOUS.get(options.durability ?? 'power-cut');
  if (!synchronous)
    throw new StoreError('STORE_OPTIONS', `durability must be 'power-cut' or 'process-crash'`);
  const sweepMargin = readSweepMargin(options);
  const { create = true } = options;
  if (!create) assertExists(path);
  const connection = new Connection(path, readTimeoutMs(options));
  try {
    await connection.whenFree(() => {
      connection.exec(`PRAGMA page_size = ${PAGE_BYTES}; PRAGMA secure_delete = ON`);
      // On macOS, only `fullfsync` makes a flush reach the disk itself.
      connection.exec(
        `PRAGMA journal_mode = WAL; PRAGMA synchronous = ${synchronous}; PRAGMA fullfsync = ON`,
      );
    });
    return new SqlStore(await SqliteStateTables.open(connection), sweepMargin);
  } catch (error) {
    connection.close();
    throw error;
  }
}

/** A file that cannot be looked at may well exist, so only "no such file" counts as missing. */
function assertExists(path: string): void {
  const name = `the SQLite file ${printable(path)}`;
  try {
    statSync(path);
  } catch (error) {
    const isMissing = (error as NodeJS.ErrnoException).code === 'ENOENT';
    throw isMissing ? new StoreError('STORE_MISSING', `${name} does not exist`) : unavailable(name, error);
  }
}
