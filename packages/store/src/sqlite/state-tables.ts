import { assertVersion } from '../errors.js';
import {
  bearsOnVersion,
  type Changes,
  type KeyRange,
  LATEST_STATE_VERSION,
  type ListedRow,
  MAX_LISTED_BYTES,
  PAGE_ROWS,
  type Snapshot,
  STATE_VERSION,
  type StateTables,
  type StoredRow,
  versionByRows,
} from '../state/tables.js';
import type { Connection } from './connection.js';
import { FileWatch } from './file-watch.js';
import { Scrubber } from './scrubber.js';

export const PAGE_BYTES = 1024;

/**
 * When SQLite moves a row between pages it can leave a copy behind, which `secure_delete` never zeroes.
 * Overflow pages do not move, so a page of padding pushes each value into them. Only values too short
 * to be a request, such as counters and digests, are spared the cost.
 */
const MAX_UNPADDED_LENGTH = 64;

// The rows keep a rowid: without one, each search would load the long values that it passes.
const SCHEMA = `
  CREATE TABLE state_head (version INTEGER NOT NULL, id TEXT NOT NULL, last_order INTEGER NOT NULL);
  CREATE TABLE state (
    key TEXT PRIMARY KEY NOT NULL, expires_at REAL NOT NULL, padding BLOB NOT NULL, value TEXT NOT NULL
  );
  CREATE INDEX state_expiry ON state (expires_at)`;

const HAS_SCHEMA = `SELECT 1 FROM sqlite_schema WHERE name = 'state_head'`;
// Stored text is read as bytes, since the driver would mend damage that is not UTF-8 without a word.
const HEAD = 'SELECT version, CAST(id AS BLOB), last_order FROM state_head';
const ADVANCE = 'UPDATE state_head SET id = ?, last_order = last_order + ?';
const READ = `
  SELECT k.value, s.expires_at, CAST(s.value AS BLOB) FROM json_each(?) k CROSS JOIN state s ON s.key = k.value`;
const PADDING = `zeroblob(iif(octet_length(?3) > ${MAX_UNPADDED_LENGTH}, ${PAGE_BYTES}, 0))`;
const WRITE = `
  INSERT INTO state VALUES (?1, ?2, ${PADDING}, ?3)
  ON CONFLICT (key) DO UPDATE
  SET expires_at = excluded.expires_at, padding = excluded.padding, value = excluded.value`;
/** For a row that keeps its expiry. Setting that column, even to what it holds, would rewrite its index. */
const REWRITE = `UPDATE state SET padding = ${PADDING}, value = ?3 WHERE key = ?1 AND expires_at = ?2`;
const DELETE = 'DELETE FROM state WHERE key = ?';
const SWEEP = `
  DELETE FROM state
  WHERE rowid IN (SELECT rowid FROM state WHERE expires_at < min(?, unixepoch()) - ? LIMIT ?)`;
const PAGE = `
  SELECT CAST(key AS BLOB), iif(octet_length(value) > ${MAX_LISTED_BYTES}, NULL, CAST(value AS BLOB)) FROM state
  WHERE key >= ? AND key < ? AND expires_at >= ? ORDER BY key LIMIT ${PAGE_ROWS}`;

type Head = [version: number, id: string, lastOrder: number];

export class SqliteStateTables implements StateTables {
  readonly #connection: Connection;
  readonly #watch: FileWatch;
  readonly #scrubber: Scrubber;

  /** Creates the tables, unless another process has, and checks their version. */
  static async open(connection: Connection): Promise<SqliteStateTables> {
    await connection.whenFree(() =>
      connection.write(() => {
        if (connection.rows(HAS_SCHEMA).length === 0) {
          connection.exec(SCHEMA);
          connection.run('INSERT INTO state_head VALUES (?, ?, 0)', [STATE_VERSION, crypto.randomUUID()]);
        }
        // Later versions keep this one column, whatever else they change.
        const [head] = connection.rows<[number]>('SELECT version FROM state_head');
        assertVersion('state', head?.[0], LATEST_STATE_VERSION);
      }),
    );
    return connection.whenFree(() => new SqliteStateTables(connection));
  }

  private constructor(connection: Connection) {
    this.#connection = connection;
    this.#watch = new FileWatch(connection);
    this.#scrubber = new Scrubber(connection, this.#watch);
  }

  update(keys: readonly string[], steps: number, change: (snapshot: Snapshot) => Changes): Promise<number> {
    const connection = this.#connection;
    return connection.whenFree(() => {
      this.#watch.check();
      return connection.write(() => {
        const [head] = connection.rows<Head>(HEAD);
        assertVersion('state', head?.[0], LATEST_STATE_VERSION);
        this.#watch.note();
        const [, storeId, lastOrder] = head as Head;
        const rows = this.#rows(keys);
        return this.#apply(change({ storeId, lastOrder, rows }), steps, rows);
      });
    });
  }

  read(keys: readonly string[]): Promise<StoredRow[]> {
    return this.#reading(() => this.#rows(keys));
  }

  page({ from, to }: KeyRange, now: number): Promise<ListedRow[]> {
    return this.#reading(() => this.#connection.rows<ListedRow>(PAGE, [from, to, now]));
  }

  async close(): Promise<void> {
    try {
      await this.#scrubber.finish();
    } finally {
      this.#connection.close();
    }
  }

  #apply(changes: Changes, steps: number, before: readonly StoredRow[]): number {
    const { storeId, written, deleted, sweep } = changes;
    const connection = this.#connection;
    connection.run(ADVANCE, [storeId, steps]);
    const expiries = new Map(before.map(([key, expiresAt]) => [key, expiresAt]));
    for (const row of written) connection.run(expiries.get(row[0]) === row[1] ? REWRITE : WRITE, row);
    const swept = sweep ? connection.run(SWEEP, [sweep.now, sweep.margin, sweep.limit]) : 0;
    const removed = deleted.reduce((count, key) => count + connection.run(DELETE, [key]), swept);
    if (bearsOnVersion(changes)) connection.run(`UPDATE state_head SET version = ${versionByRows('state')}`);
    if (removed > 0) this.#scrubber.schedule();
    return swept;
  }

  #reading<Result>(statement: () => Result): Promise<Result> {
    return this.#connection.whenFree(() => {
      this.#watch.check();
      return statement();
    });
  }

  #rows(keys: readonly string[]): StoredRow[] {
    return this.#connection.rows<StoredRow>(READ, [JSON.stringify(keys)]);
  }
}
