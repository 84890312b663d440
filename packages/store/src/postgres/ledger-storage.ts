import { Buffer } from 'node:buffer';
import type {
  LedgerStorage,
  Segment,
  StorageChange,
  StorageDecision,
  StorageQuery,
} from '@actect/jep-ledger';
import { MAX_FIRST_LINE_BYTES } from '@actect/jep-ledger/internal';
import { assertVersion, StoreError } from '../errors.js';
import type { Database, Statement } from './database.js';
import { LedgerRows, pages } from './ledger-rows.js';
import type { TableSet } from './schema.js';

const FIRST_VERSION = 1;
/**
 * The version once a segment has been closed, so that release 0.1.0 refuses the ledger. The column `tree` then
 * begins with a line that holds the live segment's offset.
 */
const LEDGER_VERSION = 2;

export const LEDGER_TABLES: TableSet = {
  name: 'ledger',
  version: LEDGER_VERSION,
  // A row of `ledger` is one commit's lines and their offset in the JSONL file. They stay uncompressed
  // so that the last line, which every append checks, can be read without the rest.
  create: (schema) => `
    CREATE TABLE ${schema}.ledger_head (version integer PRIMARY KEY, tree text);
    INSERT INTO ${schema}.ledger_head VALUES (${FIRST_VERSION}, NULL);
    CREATE TABLE ${schema}.ledger (start bigint PRIMARY KEY, lines bytea NOT NULL);
    ALTER TABLE ${schema}.ledger ALTER lines SET STORAGE EXTERNAL;
    CREATE TABLE ${schema}.ledger_checkpoints (
      position bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY, note text NOT NULL
    )`,
};

const EXPORT_PAGE_CHECKPOINTS = 4096;

type Head = [version: number, tree: string | null];
type End = [size: string | null, checkpoint: string | null, resumesWith: Uint8Array | null];

function readHead(row: unknown[] | undefined): { segmentOffset?: number; tree?: string } {
  assertVersion('ledger', row?.[0], LEDGER_VERSION);
  const [version, text] = row as Head;
  if (version === FIRST_VERSION) return { tree: text ?? undefined };
  const [, offset, tree] = /^(\d+)\n(.*)$/s.exec(text ?? '') ?? [];
  if (!offset)
    throw new StoreError('STORE_CORRUPT', 'the ledger tables have lost the place of their live segment');
  return { segmentOffset: Number(offset), tree: tree || undefined };
}

/**
 * An archive's bytes in PostgreSQL. A commit whose answer is lost rejects although it may have taken
 * effect. The next transaction waits for its lock, and so finds all of its lines or none.
 */
export class PostgresLedgerStorage implements LedgerStorage {
  readonly #database: Database;
  readonly #rows: LedgerRows;
  readonly #head: string;
  readonly #ledger: string;
  readonly #checkpoints: string;

  constructor(database: Database) {
    this.#database = database;
    this.#rows = new LedgerRows(database);
    this.#head = `"${database.schema}".ledger_head`;
    this.#ledger = `"${database.schema}".ledger`;
    this.#checkpoints = `"${database.schema}".ledger_checkpoints`;
  }

  async transact(query: StorageQuery, decide: StorageDecision): Promise<void> {
    const lock: Statement = [`SELECT version, tree FROM ${this.#head} FOR UPDATE`];
    await this.#database.transaction([lock, this.#end(query), this.#range(query)], ([head, end, range]) => {
      const stored = readHead(head.rows[0]);
      const [length, checkpoint, resumesWith] = end.rows[0] as End;
      const size = Number(length);
      const change = decide({
        size,
        bytes: Buffer.concat(resumesWith ? [] : (range.rows.flat() as Uint8Array[])),
        seal: query.seal ? { checkpoint: checkpoint ?? undefined, tree: stored.tree } : undefined,
        segmentOffset: stored.segmentOffset,
        resumesWith: resumesWith ?? undefined,
      });
      return change ? [...this.#statementsFor(change, size, stored)] : [];
    });
  }

  readArchive(): AsyncGenerator<Uint8Array> {
    return this.#rows.read();
  }

  async readCheckpoints(): Promise<string> {
    const page = `SELECT position, note FROM ${this.#checkpoints} WHERE position > $1 ORDER BY position LIMIT $2`;
    let notes = '';
    for await (const note of pages<string>(this.#database, page, EXPORT_PAGE_CHECKPOINTS)) notes += note;
    return notes;
  }

  async readSegments(): Promise<Segment[]> {
    const [head] = await this.#database.query<Head>(`SELECT version, tree FROM ${this.#head}`);
    const { segmentOffset } = readHead(head);
    return segmentOffset === undefined ? [] : this.#rows.segments(segmentOffset);
  }

  dropSegment(segment: Segment, hashes: Uint8Array): Promise<void> {
    return this.#rows.drop(segment, hashes);
  }

  close(): Promise<void> {
    return this.#database.close();
  }

  #end({ offset, maxBytes, seal }: StorageQuery): Statement {
    const ledger = this.#ledger;
    const size = `SELECT start + octet_length(lines) FROM ${ledger} ORDER BY start DESC LIMIT 1`;
    const checkpoint = `SELECT note FROM ${this.#checkpoints} ORDER BY position DESC LIMIT 1`;
    const resumesWith = `SELECT CASE WHEN start > $1 THEN substr(lines, 1, ${MAX_FIRST_LINE_BYTES}) END
      FROM ${ledger} WHERE start >= 0 AND $2 ORDER BY start LIMIT 1`;
    return [`SELECT (${size}), (${seal ? checkpoint : 'NULL'}), (${resumesWith})`, offset, maxBytes > 0];
  }

  #range({ offset, maxBytes }: StorageQuery): Statement {
    const ledger = this.#ledger;
    return [
      `SELECT substr(lines, least(greatest($1 - start, 0), octet_length(lines))::int + 1,
         least($2 - greatest($1, start), octet_length(lines))::int)
       FROM ${ledger}
       WHERE start >= (SELECT coalesce(max(start), 0) FROM ${ledger} WHERE start BETWEEN 0 AND $1) AND start < $2
       ORDER BY start`,
      offset,
      offset + maxBytes,
    ];
  }

  *#statementsFor(
    { cutAt, lines, opensSegment, seal }: StorageChange,
    size: number,
    { segmentOffset, tree = '' }: ReturnType<typeof readHead>,
  ): Iterable<Statement> {
    if (cutAt !== undefined) {
      throw new StoreError('STORE_CORRUPT', 'the ledger ends in part of a line, which no commit leaves');
    }
    if (lines?.length) yield [`INSERT INTO ${this.#ledger} VALUES ($1, $2)`, size, lines];
    if (opensSegment)
      yield [`UPDATE ${this.#head} SET version = ${LEDGER_VERSION}, tree = $1`, `${size}\n${tree}`];
    if (seal) {
      yield [`INSERT INTO ${this.#checkpoints} (note) VALUES ($1)`, seal.checkpoint];
      yield [
        `UPDATE ${this.#head} SET tree = $1`,
        segmentOffset ? `${segmentOffset}\n${seal.tree}` : seal.tree,
      ];
    }
  }
}
