import { ActectError, type JsonValue } from '@actect/core';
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

const KEY = /^[ -~]{1,1024}$/;

function assertKey(key: string): void {
  if (typeof key === 'string' && KEY.test(key)) return;
  throw new ActectError('STORE_ROW_INVALID', 'a key must be 1 to 1,024 printable ASCII characters');
}

/**
 * State for one process. A restart forgets it, so used tokens, budgets and revocations start afresh. It refuses
 * what the stores of `@actect/store` refuse, under their codes, so that what works here works there.
 */
export class MemoryStore implements GuardStore {
  readonly #id = crypto.randomUUID();
  readonly #rows = new Map<string, Row>();
  readonly #maxEntries: number;
  #order = 0;
  #closed = false;
  #sweptAt = Number.NEGATIVE_INFINITY;

  constructor({ maxEntries = 1_000_000 }: MemoryStoreOptions = {}) {
    this.#maxEntries = maxEntries;
  }

  async transact<Result>(
    keys: readonly string[],
    now: number,
    step: (state: StateTransaction) => Result,
  ): Promise<Result> {
    this.#admit(keys, now);
    this.#sweep(now);
    const writes = new Map<string, Row | undefined>();
    const result = step({
      storeId: this.#id,
      order: ++this.#order,
      get: (key) => {
        if (!keys.includes(key) && !writes.has(key))
          throw new ActectError('STORE_KEY_NOT_NAMED', 'a step read a key that it did not name');
        return liveValue(writes.has(key) ? writes.get(key) : this.#rows.get(key), now);
      },
      set: (key, value, expiresAt) => {
        assertKey(key);
        if (value === undefined || typeof expiresAt !== 'number' || Number.isNaN(expiresAt))
          throw new ActectError('STORE_ROW_INVALID', 'a row needs a JSON value and an expiry time');
        writes.set(key, { value, expiresAt });
      },
      delete: (key) => {
        assertKey(key);
        writes.set(key, undefined);
      },
    });
    this.#commit(writes);
    return result;
  }

  async read(keys: readonly string[], now: number): Promise<Map<string, JsonValue>> {
    this.#admit(keys, now);
    const values = new Map<string, JsonValue>();
    for (const key of keys) {
      const value = liveValue(this.#rows.get(key), now);
      if (value !== undefined) values.set(key, value);
    }
    return values;
  }

  async *list(prefix: string, now: number): AsyncIterable<StateRow> {
    this.#admit(prefix === '' ? [] : [prefix], now);
    for (const [key, row] of this.#rows) {
      if (key.startsWith(prefix) && row.expiresAt >= now) yield { key, value: row.value };
    }
  }

  async close(): Promise<void> {
    this.#closed = true;
  }

  #admit(keys: readonly string[], now: number): void {
    if (this.#closed) throw new ActectError('STORE_CLOSED', 'the store is closed');
    if (!Number.isFinite(now)) throw new ActectError('STORE_OPTIONS', 'now must be Unix seconds');
    for (const key of keys) assertKey(key);
  }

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
