import type { JsonValue } from '@actect/core';
import { quote } from '@actect/core/internal';
import type { RebuildingTransaction } from '@actect/guard/internal';
import { StoreError } from '../errors.js';
import type { Changes, Snapshot, StoredRow } from './tables.js';

interface Row {
  readonly expiresAt: number;
  readonly json: string;
  /** Parsed at first use, and then shared by the steps that follow. */
  value?: JsonValue;
}

/** The length stays well inside what a PostgreSQL index entry can hold. */
const KEY = /^[ -~]{1,1024}$/;

export function assertKey(key: string): void {
  if (typeof key === 'string' && KEY.test(key)) return;
  throw new StoreError('STORE_ROW_INVALID', 'a key must be 1 to 1,024 printable ASCII characters');
}

export function parseValue(key: string, json: string): JsonValue {
  try {
    return JSON.parse(json);
  } catch {
    throw new StoreError('STORE_CORRUPT', `the row ${quote(key)} does not hold JSON`);
  }
}

/** The rows of one transaction in memory, where its steps run one after another. */
export class Batch {
  #storeId: string;
  readonly #read = new Map<string, Row>();
  readonly #changed = new Map<string, Row | undefined>();
  #order: number;
  /** Characters of JSON that the steps have written. */
  size = 0;
  /** Whether any step has returned. */
  hasSteps = false;

  constructor({ storeId, lastOrder, rows }: Snapshot) {
    this.#storeId = storeId;
    this.#order = lastOrder;
    for (const [key, expiresAt, json] of rows) this.#read.set(key, { expiresAt, json });
  }

  /** Runs one step. Its writes join the batch only if it returns. */
  run<Result>(keys: readonly string[], now: number, step: (state: RebuildingTransaction) => Result): Result {
    const writes = new Map<string, Row | undefined>();
    let storeId = this.#storeId;
    const result = step({
      storeId,
      order: ++this.#order,
      get: (key) => {
        const row = writes.has(key) ? writes.get(key) : this.#namedRow(key, keys);
        if (!row || row.expiresAt < now) return undefined;
        row.value ??= parseValue(key, row.json);
        return row.value;
      },
      set: (key, value, expiresAt) => void writes.set(key, toRow(key, value, expiresAt)),
      delete: (key) => {
        assertKey(key);
        writes.set(key, undefined);
      },
      rename: (id) => {
        storeId = id;
      },
    });
    this.#storeId = storeId;
    this.hasSteps = true;
    for (const [key, row] of writes) {
      this.#changed.set(key, row);
      this.size += row?.json.length ?? 0;
    }
    return result;
  }

  /** Each changed row, once, in its last state. */
  changes(): Omit<Changes, 'sweep'> {
    const written: StoredRow[] = [];
    const deleted: string[] = [];
    for (const [key, row] of this.#changed) {
      if (row) written.push([key, row.expiresAt, row.json]);
      else deleted.push(key);
    }
    return { storeId: this.#storeId, written, deleted };
  }

  #namedRow(key: string, named: readonly string[]): Row | undefined {
    // A row that was never fetched would look absent, and a spent budget would look new.
    if (!named.includes(key)) {
      throw new StoreError('STORE_KEY_NOT_NAMED', `the step reads ${quote(key)}, which it did not name`);
    }
    return this.#changed.has(key) ? this.#changed.get(key) : this.#read.get(key);
  }
}

/** What a database would refuse is refused here, where it fails one step and not the whole batch. */
function toRow(key: string, value: JsonValue, expiresAt: number): Row {
  assertKey(key);
  const json: string | undefined = JSON.stringify(value);
  if (json === undefined || typeof expiresAt !== 'number' || Number.isNaN(expiresAt)) {
    throw new StoreError('STORE_ROW_INVALID', `the row ${quote(key)} needs a JSON value and an expiry time`);
  }
  return { expiresAt, json, value };
}
