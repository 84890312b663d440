import { closeSync, mkdirSync, openSync, statSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { ActectError, printable } from '@actect/core';
import { DatabaseSync, type DatabaseSyncInstance, type StatementSyncInstance } from '@photostructure/sqlite';
import { replaced, StoreError, unavailable } from '../errors.js';

const MAX_PAUSE_MS = 8;

// The driver gives some of its errors no result code, so they are told apart by SQLite's own fixed wording.
const BUSY = /database is locked|locking protocol/;
const DAMAGE = /disk image is malformed|malformed database schema|is not a database|no such table/;
/** The log's index lists pages that the log lacks (https://sqlite.org/rescode.html#ioerr_short_read). */
const SQLITE_IOERR_SHORT_READ = 522;

const utf8 = new TextDecoder('utf-8', { fatal: true });

/** A connection that waits for other processes' locks without blocking the event loop. */
export class Connection {
  /** Absolute, so that SQLite never takes it for a URI. */
  readonly path: string;
  /** The file, as a message calls it. */
  readonly name: string;
  readonly #database: DatabaseSyncInstance;
  readonly #inode: bigint | undefined;
  readonly #timeoutMs: number;
  readonly #statements = new Map<string, StatementSyncInstance>();

  constructor(path: string, timeoutMs: number) {
    this.path = resolve(path);
    this.name = `the SQLite file ${printable(path)}`;
    this.#timeoutMs = timeoutMs;
    try {
      createPrivately(this.path);
      // SQLite's own busy timeout sleeps on the calling thread.
      this.#database = new DatabaseSync(this.path, { timeout: 0, returnArrays: true });
      this.#inode = inodeOf(this.path);
    } catch (error) {
      throw this.#translate(error);
    }
  }

  /** Runs `work` again while it finds the file locked. It must be safe to repeat. */
  async whenFree<Result>(work: () => Result): Promise<Result> {
    const deadline = performance.now() + this.#timeoutMs;
    for (let attempt = 1; ; attempt++) {
      try {
        if (!this.#database.isOpen) throw new StoreError('STORE_CLOSED', 'the store is closed');
        return work();
      } catch (error) {
        if (!isBusy(error) || performance.now() >= deadline) throw this.#explain(error);
      }
      await sleep(Math.random() * Math.min(attempt, MAX_PAUSE_MS));
    }
  }

  /** With a write-ahead log, only taking the lock can find the file busy, so `work` runs once. */
  write<Result>(work: () => Result): Result {
    try {
      this.run('BEGIN IMMEDIATE');
      const result = work();
      this.run('COMMIT');
      return result;
    } catch (error) {
      if (this.#database.isTransaction) this.run('ROLLBACK');
      throw error;
    }
  }

  exec(script: string): void {
    this.#database.exec(script);
  }

  /** Gives the number of rows changed. */
  run(sql: string, parameters: readonly unknown[] = []): number {
    return Number(this.#prepared(sql).run(...parameters).changes);
  }

  /** Gives a blob as text, and throws if it is not UTF-8. */
  rows<Row extends readonly unknown[]>(sql: string, parameters: readonly unknown[] = []): Row[] {
    const rows: unknown[][] = this.#prepared(sql).all(...parameters);
    return rows.map((row) =>
      row.map((cell) => (typeof cell === 'object' && cell ? utf8.decode(cell as Uint8Array) : cell)),
    ) as unknown as Row[];
  }

  close(): void {
    this.#database.close();
  }

  #prepared(sql: string): StatementSyncInstance {
    let statement = this.#statements.get(sql);
    if (!statement) {
      statement = this.#database.prepare(sql);
      this.#statements.set(sql, statement);
    }
    return statement;
  }

  /** Whatever fails while the file is being removed, as by a guard that rebuilds it, fails for that reason. */
  #explain(error: unknown): Error {
    const isGone = !(error instanceof ActectError) && (inodeOf(this.path) ?? -1n) !== this.#inode;
    return isGone ? replaced(this.name, 'was removed or replaced') : this.#translate(error);
  }

  #translate(error: unknown): Error {
    if (error instanceof StoreError || !isDamage(error)) return unavailable(this.name, error);
    return new StoreError('STORE_CORRUPT', `${this.name} is damaged, or is not a database`);
  }
}

const inodeOf = (path: string) => statSync(path, { bigint: true, throwIfNoEntry: false })?.ino;

type DriverError = Error & { code?: string; errcode?: number };

const isBusy = (error: unknown) => BUSY.test((error as DriverError).message);

function isDamage(error: unknown): boolean {
  const { code, errcode = SQLITE_IOERR_SHORT_READ, message } = error as DriverError;
  // Only a query's error lacks the code, and a query that cannot read its pages has met damage either way.
  const isUnreadable = message.includes('disk I/O error') && errcode === SQLITE_IOERR_SHORT_READ;
  return isUnreadable || DAMAGE.test(message) || code === 'ERR_ENCODING_INVALID_ENCODED_DATA';
}

/** SQLite gives the `-wal` and `-shm` files the mode of the database file. */
function createPrivately(file: string): void {
  mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
  try {
    // Only a new file is opened: closing any descriptor drops all the process's POSIX locks on a file.
    closeSync(openSync(file, 'wx', 0o600));
  } catch (error) {
    if ((error as DriverError).code !== 'EEXIST') throw error;
  }
}
