import { Buffer } from 'node:buffer';
import type { LedgerStorage, StorageChange, StorageDecision, StorageQuery } from '@actect/jep-ledger';
import { assertVersion, StoreError } from '../errors.js';
import type { Database, Statement } from './database.js';
import type { TableSet } from './schema.js';

const LEDGER_VERSION = 1;

export const LEDGER_TABLES: TableSet = {
  name: 'ledger',
  version: LEDGER_VERSION,
  // A row of `ledger` is one commit's lines and their offset in the JSONL file. They stay uncompressed
  // so that the last line, which every append checks, can be read without the rest.
  create: (schema) => `
    CREATE TABLE ${schema}.ledger_head (version integer PRIMARY KEY, tree text);
    INSERT INTO ${schema}.ledger_head VALUES (${LEDGER_VERSION}, NULL);
    CREATE TABLE ${schema}.ledger (start bigint PRIMARY KEY, lines bytea NOT NULL);
    ALTER TABLE ${schema}.ledger ALTER lines SET STORAGE EXTERNAL;
    CREATE TABLE ${schema}.ledger_checkpoints (
      position bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY, note text NOT NULL
    )`,
};

const EXPORT_PAGE_BYTES = 1024 * 1024;
const EXPORT_PAGE_CHECKPOINTS = 4096;

type Head = [version: number, tree: string | null];
type End = [size: string | null, checkpoint: string | null];

/**
 * An archive's bytes in PostgreSQL. A commit whose answer is lost rejects although it may have taken
 * effect. The next transaction waits for its lock, and so finds all of its lines or none.
 */
export class PostgresLedgerStorage implements LedgerStorage {
  readonly #database: Database;
  readonly #head: string;
  readonly #ledger: string;
  readonly #checkpoints: string;

  constructor(database: Database) {
    this.#database = database;
    this.#head = `"${database.schema}".ledger_head`;
    this.#ledger = `"${database.schema}".ledger`;
    this.#checkpoints = `"${database.schema}".ledger_checkpoints`;
  }

  async transact(query: StorageQuery, decide: StorageDecision): Promise<void> {
    const lock: Statement = [`SELECT version, tree FROM ${this.#head} FOR UPDATE`];
    await this.#database.transaction([lock, this.#end(query), this.#range(query)], ([head, end, range]) => {
      assertVersion('ledger', head.rows[0]?.[0], LEDGER_VERSION);
      const [, tree] = head.rows[0] as Head;
      const [length, checkpoint] = end.rows[0] as End;
      const size = Number(length);
      const bytes = Buffer.concat(range.rows.flat() as Uint8Array[]);
      const seal = { checkpoint: checkpoint ?? undefined, tree: tree ?? undefined };
      const change = decide({ size, bytes, seal: query.seal ? seal : undefined });
      return change ? [...this.#statementsFor(change, size)] : [];
    });
  }

  /** Rows never change, so pages need no snapshot to agree. It stops where the archive ended at the start. */
  async *readArchive(): AsyncGenerator<Uint8Array> {
    const ledger = this.#ledger;
    const [end] = await this.#database.query<[string | null]>(`SELECT max(start) FROM ${ledger}`);
    const next = `SELECT min(start) FROM ${ledger} WHERE start > $1`;
    const page = `SELECT start, lines FROM ${ledger}
      WHERE start > $1 AND start <= least($2, (${next}) + ${EXPORT_PAGE_BYTES}) ORDER BY start`;
    yield* this.#pages<Uint8Array>(page, end?.[0] ?? -1);
  }

  async readCheckpoints(): Promise<string> {
    const page = `SELECT position, note FROM ${this.#checkpoints} WHERE position > $1 ORDER BY position LIMIT $2`;
    let notes = '';
    for await (const note of this.#pages<string>(page, EXPORT_PAGE_CHECKPOINTS)) notes += note;
    return notes;
  }

  close(): Promise<void> {
    return this.#database.close();
  }

  /** Repeats a query from the last position that it gave, until it gives no more. */
  async *#pages<Item>(sql: string, bound: number | string): AsyncGenerator<Item> {
    for (let after: string | undefined = '-1'; after !== undefined; ) {
      const rows: [string, Item][] = await this.#database.query(sql, after, bound);
      for (const [, item] of rows) yield item;
      after = rows.at(-1)?.[0];
    }
  }

  #end({ seal }: StorageQuery): Statement {
    const size = `SELECT start + octet_length(lines) FROM ${this.#ledger} ORDER BY start DESC LIMIT 1`;
    const checkpoint = `SELECT note FROM ${this.#checkpoints} ORDER BY position DESC LIMIT 1`;
    return [`SELECT (${size}), (${seal ? checkpoint : 'NULL'})`];
  }

  #range({ offset, maxBytes }: StorageQuery): Statement {
    const ledger = this.#ledger;
    return [
      `SELECT substr(lines, least(greatest($1 - start, 0), octet_length(lines))::int + 1,
         least($2 - greatest($1, start), octet_length(lines))::int)
       FROM ${ledger}
       WHERE start >= (SELECT coalesce(max(start), 0) FROM ${ledger} WHERE start <= $1) AND start < $2
       ORDER BY start`,
      offset,
      offset + maxBytes,
    ];
  }

  *#statementsFor({ cutAt, lines, seal }: StorageChange, size: number): Iterable<Statement> {
    if (cutAt !== undefined) {
      throw new StoreError('STORE_CORRUPT', 'the ledger ends in part of a line, which no commit leaves');
    }
    if (lines?.length) yield [`INSERT INTO ${this.#ledger} VALUES ($1, $2)`, size, lines];
    if (seal) {
      yield [`INSERT INTO ${this.#checkpoints} (note) VALUES ($1)`, seal.checkpoint];
      yield [`UPDATE ${this.#head} SET tree = $1`, seal.tree];
    }
  }
}
