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
import type { Database, Statement } from './database.js';
import type { TableSet } from './schema.js';

export const STATE_TABLES: TableSet = {
  name: 'state',
  version: LATEST_STATE_VERSION,
  // The values are text because jsonb reorders members and refuses \u0000.
  create: (schema) => `
    CREATE TABLE ${schema}.state_head (version integer PRIMARY KEY, id text NOT NULL, last_order bigint NOT NULL);
    INSERT INTO ${schema}.state_head VALUES (${STATE_VERSION}, '${crypto.randomUUID()}', 0);
    CREATE TABLE ${schema}.state (key text COLLATE "C" PRIMARY KEY, expires_at float8 NOT NULL, value text NOT NULL);
    CREATE INDEX state_expiry ON ${schema}.state (expires_at)`,
};

type Head = [version: number, id: string, lastOrder: string];

export class PostgresStateTables implements StateTables {
  readonly #database: Database;
  readonly #head: string;
  readonly #state: string;

  constructor(database: Database) {
    this.#database = database;
    this.#head = `"${database.schema}".state_head`;
    this.#state = `"${database.schema}".state`;
  }

  async update(keys: readonly string[], steps: number, change: (snapshot: Snapshot) => Changes) {
    // Updating the head's one row is also the lock that all writers share.
    const advance = `UPDATE ${this.#head} SET last_order = last_order + $1 RETURNING version, id, last_order - $1`;
    let sweeps = false;
    const answers = await this.#database.transaction(
      [[advance, steps], this.#select(keys)],
      ([head, found]) => {
        assertVersion('state', head.rows[0]?.[0], LATEST_STATE_VERSION);
        const [, storeId, lastOrder] = head.rows[0] as Head;
        const changes = change({
          storeId,
          lastOrder: Number(lastOrder),
          rows: found.rows as unknown as StoredRow[],
        });
        sweeps = changes.sweep !== undefined;
        return [...this.#statementsFor(changes, storeId)];
      },
    );
    // The sweep is the last statement before the commit.
    return sweeps ? (answers.at(-2)?.rowCount ?? 0) : 0;
  }

  read(keys: readonly string[]): Promise<StoredRow[]> {
    return this.#database.query<StoredRow>(...this.#select(keys));
  }

  page({ from, to }: KeyRange, now: number): Promise<ListedRow[]> {
    return this.#database.query<ListedRow>(
      `SELECT key, CASE WHEN octet_length(value) <= ${MAX_LISTED_BYTES} THEN value END FROM ${this.#state}
       WHERE key >= $1 AND key < $2 AND expires_at >= $3 ORDER BY key LIMIT ${PAGE_ROWS}`,
      from,
      to,
      now,
    );
  }

  close(): Promise<void> {
    return this.#database.close();
  }

  #select(keys: readonly string[]): Statement {
    return [`SELECT key, expires_at, value FROM ${this.#state} WHERE key = ANY ($1)`, keys];
  }

  *#statementsFor(changes: Changes, formerId: string): Iterable<Statement> {
    const { storeId, written, deleted, sweep } = changes;
    const state = this.#state;
    if (storeId !== formerId) yield [`UPDATE ${this.#head} SET id = $1`, storeId];
    if (written.length > 0) {
      // JSON text holds no raw line feed, so the values travel joined and need no escaping.
      yield [
        `INSERT INTO ${state} SELECT * FROM unnest($1::text[], $2::float8[], string_to_array($3, chr(10)))
         ON CONFLICT (key) DO UPDATE SET expires_at = excluded.expires_at, value = excluded.value`,
        written.map(([key]) => key),
        written.map(([, expiresAt]) => expiresAt),
        written.map(([, , json]) => json).join('\n'),
      ];
    }
    if (deleted.length > 0) yield [`DELETE FROM ${state} WHERE key = ANY ($1)`, deleted];
    if (bearsOnVersion(changes)) yield [`UPDATE ${this.#head} SET version = ${versionByRows(state)}`];
    if (sweep) {
      const horizon = 'least($1, extract(epoch FROM now())::float8) - $2';
      const expired = `SELECT key FROM ${state} WHERE expires_at < ${horizon} ORDER BY expires_at LIMIT $3`;
      yield [
        `DELETE FROM ${state} WHERE key = ANY (ARRAY(${expired}))`,
        sweep.now,
        sweep.margin,
        sweep.limit,
      ];
    }
  }
}
