// The index says where each event lies, which earlier ones it cites, and the hashes that a proof needs. It is a
// cache in a SQLite file, and never evidence: whatever it points to is read from the ledger and checked.
import { Connection } from '@actect/store/sqlite/internal';

/** A file of another version is emptied and filled again. */
const VERSION = 1;
const LOCK_TIMEOUT_MS = 30_000;
const HASH_LENGTH = 64;

const TABLES = `
  DROP TABLE IF EXISTS events;
  DROP TABLE IF EXISTS names;
  CREATE TABLE events (
    sequence INTEGER PRIMARY KEY, offset INTEGER, length INTEGER, reached INTEGER,
    chain INTEGER, began INTEGER, earlier INTEGER, subtrees BLOB
  );
  CREATE INDEX events_by_chain ON events (chain) WHERE chain IS NOT NULL;
  CREATE TABLE names (name TEXT, sequence INTEGER, PRIMARY KEY (name, sequence)) WITHOUT ROWID;
  PRAGMA user_version = ${VERSION}`;

/** The sequences of the events that one cites. */
export interface Citations {
  /** The first entry of its mandate's chain. */
  chain?: number;
  /** Its call's decision, or its opening's first entry. */
  began?: number;
  /** The outcome that started the task of which it tells, or the mandate's entry that it repeats. */
  earlier?: number;
}

export interface EventRow extends Citations {
  readonly sequence: number;
  /** Where its line lies among the log's bytes. */
  readonly offset: number;
  readonly length: number;
  /** The latest time of any evidence up to here. */
  readonly reached: number;
}

const COLUMNS = ['sequence', 'offset', 'length', 'reached', 'chain', 'began', 'earlier'] as const;

export class IndexTables {
  readonly #connection: Connection;

  static async open(path: string): Promise<IndexTables> {
    const tables = new IndexTables(new Connection(path, LOCK_TIMEOUT_MS));
    const connection = tables.#connection;
    try {
      await connection.whenFree(() =>
        connection.exec('PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL'),
      );
      await tables.write(() => connection.rows('PRAGMA user_version')[0]?.[0] === VERSION || tables.clear());
    } catch (error) {
      tables.close();
      throw error;
    }
    return tables;
  }

  private constructor(connection: Connection) {
    this.#connection = connection;
  }

  /** The other methods run within this or `write`, which wait for other processes and give SQLite's errors a code. */
  read<Result>(work: () => Result): Promise<Result> {
    return this.#connection.whenFree(work);
  }

  write<Result>(work: () => Result): Promise<Result> {
    return this.read(() => this.#connection.write(work));
  }

  close(): void {
    this.#connection.close();
  }

  clear(): void {
    this.#connection.exec(TABLES);
  }

  /** `subtrees` are the hashes of the perfect subtrees that end with this event, from its leaf upwards. */
  add(row: EventRow, subtrees: readonly string[]): void {
    const cells = [...COLUMNS.map((column) => row[column] ?? null), subtrees.join('')];
    this.#connection.run('INSERT INTO events VALUES (?, ?, ?, ?, ?, ?, ?, unhex(?))', cells);
  }

  row(sequence: number): EventRow | undefined {
    return this.#one('WHERE sequence = ?', sequence);
  }

  first(): EventRow | undefined {
    return this.#one('ORDER BY sequence LIMIT 1');
  }

  last(): EventRow | undefined {
    return this.#one('ORDER BY sequence DESC LIMIT 1');
  }

  subtree(start: number, end: number): string {
    const [found] = this.#connection.rows<[string]>(
      'SELECT lower(hex(subtrees)) FROM events WHERE sequence = ?',
      [end - 1],
    );
    const at = HASH_LENGTH * Math.round(Math.log2(end - start));
    return found?.[0].slice(at, at + HASH_LENGTH) ?? '';
  }

  under(chain: number): number[] {
    return this.#numbers('SELECT sequence FROM events WHERE chain = ?', chain);
  }

  /** The events before a sequence that those from there on cite. */
  citedFrom(sequence: number): number[] {
    // Left to itself, SQLite would read all of `events_by_chain`, which has the values in the order that UNION wants.
    const cited = (column: string) =>
      `SELECT ${column} FROM events NOT INDEXED WHERE sequence >= ?1 AND ${column} < ?1`;
    return this.#numbers(['chain', 'began', 'earlier'].map(cited).join(' UNION '), sequence);
  }

  name(name: string, sequence: number): void {
    this.#connection.run('INSERT OR IGNORE INTO names VALUES (?, ?)', [name, sequence]);
  }

  forget(name: string): void {
    this.#connection.run('DELETE FROM names WHERE name = ?', [name]);
  }

  named(name: string): number[] {
    return this.#numbers('SELECT sequence FROM names WHERE name = ?', name);
  }

  /** Those whose name is this word, a space, and anything. */
  namedAs(word: string): number[] {
    return this.#numbers('SELECT sequence FROM names WHERE name >= ? AND name < ?', `${word} `, `${word}!`);
  }

  #numbers(sql: string, ...parameters: unknown[]): number[] {
    return this.#connection.rows<[number]>(sql, parameters).flat();
  }

  #one(choice: string, ...parameters: unknown[]): EventRow | undefined {
    const [cells] = this.#connection.rows(`SELECT ${COLUMNS} FROM events ${choice}`, parameters);
    return (
      cells &&
      (Object.fromEntries(
        COLUMNS.map((column, at) => [column, cells[at] ?? undefined]),
      ) as unknown as EventRow)
    );
  }
}
