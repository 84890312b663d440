import type { JsonValue } from '@actect/core';
import { McpBindError } from '../errors.js';
import type { GuardStore, StateRow, StateTransaction } from './store.js';

export interface MemoryStoreOptions {
  /** The most rows held at once. A full store refuses new rows. Default 1,000,000. */
  maxEntries?: number;
}

interface Row {
  value: JsonValue;
  expiresAt: number;
}

const SECONDS_BETWEEN_SWEEPS = 10;

/** State for one process. A restart forgets it, so used tokens, budgets and revocations start afresh. */
export class MemoryStore implements GuardStore {
  readonly #id = crypto.randomUUID();
  readonly #rows = new Map<string, Row>();
  readonly #maxEntries: number;
  #order = 0;
  #sweptAt = Number.NEGATIVE_INFINITY;

  constructor({ maxEntries = 1_000_000 }: MemoryStoreOptions = {}) {
    this.#maxEntries = maxEntries;
  }

  async transact<Result>(
    keys: readonly string[],
    now: number,
    step: (state: StateTransaction) => Result,
  ): Promise<Result> {
    this.#sweep(now);
    const writes = new Map<string, Row | undefined>();
    const result = step({
      storeId: this.#id,
      order: ++this.#order,
      get: (key) => {
        // The other stores fetch only the named rows, so a step that works here must work there.
        if (!keys.includes(key))
          throw new McpBindError('MCP_OPTIONS', 'a step read a key that it did not name');
        return liveValue(writes.has(key) ? writes.get(key) : this.#rows.get(key), now);
      },
      set: (key, value, expiresAt) => void writes.set(key, { value, expiresAt }),
      delete: (key) => void writes.set(key, undefined),
    });
    this.#commit(writes);
    return result;
  }

  async read(keys: readonly string[], now: number): Promise<Map<string, JsonValue>> {
    const values = new Map<string, JsonValue>();
    for (const key of keys) {
      const value = liveValue(this.#rows.get(key), now);
      if (value !== undefined) values.set(key, value);
    }
    return values;
  }

  async *list(prefix: string, now: number): AsyncIterable<StateRow> {
    for (const [key, row] of this.#rows) {
      if (key.startsWith(prefix) && row.expiresAt >= now) yield { key, value: row.value };
    }
  }

  async close(): Promise<void> {}

  #commit(writes: Map<string, Row | undefined>): void {
    let size = this.#rows.size;
    for (const [key, row] of writes) if (row && !this.#rows.has(key)) size++;
    if (size > this.#maxEntries) {
      throw new McpBindError(
        'MCP_STORE_UNAVAILABLE',
        `the store holds its limit of ${this.#maxEntries} rows`,
      );
    }
    for (const [key, row] of writes) {
      if (row) this.#rows.set(key, row);
      else this.#rows.delete(key);
    }
  }

  #sweep(now: number): void {
    if (now < this.#sweptAt + SECONDS_BETWEEN_SWEEPS) return;
    this.#sweptAt = now;
    // A step that began a moment ago may still arrive with an earlier `now`.
    const horizon = now - SECONDS_BETWEEN_SWEEPS;
    for (const [key, row] of this.#rows) if (row.expiresAt < horizon) this.#rows.delete(key);
  }
}

function liveValue(row: Row | undefined, now: number): JsonValue | undefined {
  return row && row.expiresAt >= now ? row.value : undefined;
}
