// The rows of the table `ledger`, read without the writers' lock. A segment is a run of rows. When one is archived,
// a single row with the hashes of its events takes their place, under the negative of the sequence that follows
// it. So segments need no other table, and a guard no other right.
import type { Segment } from '@actect/jep-ledger';
import { MAX_FIRST_LINE_BYTES, segmentName, segmentStartIn } from '@actect/jep-ledger/internal';
import type { Database } from './database.js';

const PAGE_BYTES = 1024 * 1024;
const HASH_BYTES = 32;

/** Repeats a query from the last position that it gave, until it gives no more. */
export async function* pages<Item>(
  database: Database,
  sql: string,
  bound: number | string,
  before = -1,
): AsyncGenerator<Item> {
  for (let after: string | undefined = String(before); after !== undefined; ) {
    const rows: [string, Item][] = await database.query(sql, after, bound);
    for (const [, item] of rows) yield item;
    after = rows.at(-1)?.[0];
  }
}

export class LedgerRows {
  readonly #database: Database;
  readonly #table: string;
  /** The offsets of the closed segments that were listed. */
  readonly #offsets = new WeakMap<Segment, [start: number, end: number]>();

  constructor(database: Database) {
    this.#database = database;
    this.#table = `"${database.schema}".ledger`;
  }

  /** Rows never change, so pages need no snapshot to agree. Without `end`, it stops where the log ended at the start. */
  async *read(start = 0, end?: number): AsyncGenerator<Uint8Array> {
    const table = this.#table;
    const [last] =
      end === undefined
        ? await this.#database.query<[string | null]>(`SELECT max(start) FROM ${table}`)
        : [[end - 1]];
    const next = `SELECT min(start) FROM ${table} WHERE start > $1`;
    const page = `SELECT start, lines FROM ${table}
      WHERE start > $1 AND start <= least($2, (${next}) + ${PAGE_BYTES}) ORDER BY start`;
    yield* pages<Uint8Array>(this.#database, page, last?.[0] ?? -1, start - 1);
  }

  /** Walks back from the live segment, since each names the offset of the one before it. */
  async segments(liveOffset: number): Promise<Segment[]> {
    const found: Segment[] = [];
    const firstLine = `SELECT substr(lines, 1, ${MAX_FIRST_LINE_BYTES}) FROM ${this.#table} WHERE start = $1`;
    for (let offset: number | undefined = liveOffset, endOffset: number | undefined; offset !== undefined; ) {
      const row: [Uint8Array] | undefined = (await this.#database.query<[Uint8Array]>(firstLine, offset))[0];
      const stated: ReturnType<typeof segmentStartIn> = row && segmentStartIn(row[0]);
      if (!row || (stated?.offset ?? 0) !== offset) break;
      const [start, end, from, to] = [stated?.tip.size ?? 0, found[0]?.start, offset, endOffset];
      const segment = { name: this.#nameOf(start, end), start, end, read: () => this.read(from, to) };
      if (to !== undefined) this.#offsets.set(segment, [from, to]);
      found.unshift(segment);
      [offset, endOffset] = [stated?.previous, offset];
    }
    if (found.length === 0) return [];
    const archived = await this.#archived();
    const [start, end] = [archived.at(-1)?.end ?? 0, found[0]?.start ?? 0];
    return [...archived, ...(start < end ? [{ name: this.#nameOf(start, end), start, end }] : []), ...found];
  }

  /** It needs the right to delete from the table, which a guard lacks. */
  async drop(segment: Segment, hashes: Uint8Array): Promise<void> {
    const [start, end] = this.#offsets.get(segment) as [number, number];
    await this.#database.transaction([], () => [
      [`INSERT INTO ${this.#table} VALUES ($1, $2) ON CONFLICT DO NOTHING`, -(segment.end as number), hashes],
      [`DELETE FROM ${this.#table} WHERE start >= $1 AND start < $2`, start, end],
    ]);
  }

  async #archived(): Promise<Segment[]> {
    const rows = await this.#database.query<[string, number]>(
      `SELECT -start, octet_length(lines) FROM ${this.#table} WHERE start < 0 ORDER BY start DESC`,
    );
    return rows.map(([after, length]) => {
      const [start, end] = [Number(after) - length / HASH_BYTES, Number(after)];
      const readHashes = async () => {
        const [row] = await this.#database.query<[Uint8Array]>(
          `SELECT lines FROM ${this.#table} WHERE start = $1`,
          -end,
        );
        return row?.[0] ?? new Uint8Array();
      };
      return { name: this.#nameOf(start, end), start, end, readHashes };
    });
  }

  #nameOf(start: number, end: number | undefined): string {
    const schema = `PostgreSQL schema ${this.#database.schema}`;
    return end === undefined ? schema : `${schema}, segment ${segmentName(start, end)}`;
  }
}
