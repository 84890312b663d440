import { closeSync, mkdirSync, openSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { printable } from '@actect/core';
import Database from 'libsql';
import { StoreError, unavailable } from '../errors.js';

const MAX_PAUSE_MS = 8;
const DAMAGE = /^(SQLITE_NOTADB|SQLITE_CORRUPT|ERR_ENCODING_INVALID_ENCODED_DATA)/;

const utf8 = new TextDecoder('utf-8', { fatal: true });

/** A connection that waits for other processes' locks without blocking the event loop. */
export class Connection {
  readonly #name: string;
  readonly #database: Database.Database;
  readonly #timeoutMs: number;
  readonly #statements = new Map<string, Database.Statement>();

  constructor(path: string, timeoutMs: number) {
    this.#name = `the SQLite file ${printable(path)}`;
    this.#timeoutMs = timeoutMs;
    try {
      // libsql takes a URL for a remote database, and an absolute path is never one.
      const file = resolve(path);
      createPrivately(file);
      // SQLite's own busy timeout sleeps on the calling thread.
      this.#database = new Database(file, { timeout: 0 });
    } catch (error) {
      throw this.#translate(error);
    }
  }

  /** Runs `work` again while it finds the file locked. It must be safe to repeat. */
  async whenFree<Result>(work: () => Result): Promise<Result> {
    const deadline = performance.now() + this.#timeoutMs;
    for (let attempt = 1; ; attempt++) {
      try {
        return work();
      } catch (error) {
        if (!isBusy(error) || performance.now() >= deadline) throw this.#translate(error);
      }
      await sleep(Math.random() * Math.min(attempt, MAX_PAUSE_MS));
    }
  }

  /** With a write-ahead log, only taking the lock can find the file busy, so `work` runs once. */
  write<Result>(work: () => Result): Promise<Result> {
    return this.#transaction('BEGIN IMMEDIATE', work);
  }

  read<Result>(work: () => Result): Promise<Result> {
    // libsql leaves a prepared statement running when it meets a lock, so a script takes the lock first.
    return this.#transaction('BEGIN; PRAGMA schema_version', work);
  }

  exec(script: string): void {
    this.#database.exec(script);
  }

  /** Gives the number of rows changed. */
  run(sql: string, parameters: readonly unknown[]): number {
    return this.#prepared(sql).run(parameters).changes;
  }

  /**
   * Gives a blob as text. It never uses libsql's `get`, which does not reset a statement after a failure
   * and so cannot bind it anew.
   */
  rows<Row extends readonly unknown[]>(sql: string, parameters: readonly unknown[] = []): Row[] {
    const rows = this.#prepared(sql).all(parameters) as unknown[][];
    return rows.map((row) =>
      row.map((cell) => (typeof cell === 'object' && cell ? utf8.decode(cell as ArrayBuffer) : cell)),
    ) as unknown as Row[];
  }

  /** libsql lets go of the file only once its statements have been garbage-collected. */
  close(): void {
    this.#statements.clear();
    this.#database.close();
  }

  #transaction<Result>(begin: string, work: () => Result): Promise<Result> {
    return this.whenFree(() => {
      // On a closed database, `inTransaction` aborts the process.
      if (!this.#database.open) throw new StoreError('STORE_CLOSED', 'the store is closed');
      try {
        this.exec(begin);
        const result = work();
        this.exec('COMMIT');
        return result;
      } catch (error) {
        if (this.#database.inTransaction) this.exec('ROLLBACK');
        throw error;
      }
    });
  }

  #prepared(sql: string): Database.Statement {
    let statement = this.#statements.get(sql);
    if (!statement) {
      statement = this.#database.prepare(sql);
      if (statement.reader) statement.raw();
      this.#statements.set(sql, statement);
    }
    return statement;
  }

  #translate(error: unknown): Error {
    if (!DAMAGE.test(codeOf(error))) return unavailable(this.#name, error);
    return new StoreError('STORE_CORRUPT', `${this.#name} is damaged, or is not a database`);
  }
}

const codeOf = (error: unknown) => String((error as NodeJS.ErrnoException).code);
const isBusy = (error: unknown) => /^SQLITE_(BUSY|PROTOCOL)/.test(codeOf(error));

/** SQLite gives the `-wal` and `-shm` files the mode of the database file. */
function createPrivately(file: string): void {
  mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
  try {
    // Only a new file is opened: closing any descriptor drops all the process's POSIX locks on a file.
    closeSync(openSync(file, 'wx', 0o600));
  } catch (error) {
    if (codeOf(error) !== 'EEXIST') throw error;
  }
}
