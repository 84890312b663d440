import type { JsonValue } from '@actect/core';

/** What one atomic step sees. Values are shared, so a step replaces them and never changes them in place. */
export interface StateTransaction {
  /** Tells this store from every other. It lasts as long as the rows do. */
  readonly storeId: string;
  /** This step's place among all the store's steps. It only rises. */
  readonly order: number;
  /** Reads one of the keys that the step named. An expired row is absent. */
  get(key: string): JsonValue | undefined;
  /** Writes any key. The row lives through `expiresAt`, in Unix seconds. */
  set(key: string, value: JsonValue, expiresAt: number): void;
  delete(key: string): void;
}

/** What the stores of `@actect/store` add for a rebuild. */
export interface RebuildingTransaction extends StateTransaction {
  /** Gives the store a new id, from the next step on. */
  rename(storeId: string): void;
}

export interface StateRow {
  readonly key: string;
  readonly value: JsonValue;
}

/**
 * The state that guards share: expiring rows under printable ASCII keys. The rules about replay,
 * budgets, approvals and revocation live in the guard, so every store enforces the same ones.
 * A store that cannot be reached rejects.
 */
export interface GuardStore {
  /**
   * Runs `step` as if nothing else touched the store meanwhile, and resolves once its writes are
   * committed. A step that throws writes nothing. `keys` names every row that it may read.
   */
  transact<Result>(
    keys: readonly string[],
    now: number,
    step: (state: StateTransaction) => Result,
  ): Promise<Result>;
  /** The live rows among `keys`, as last committed. */
  read(keys: readonly string[], now: number): Promise<Map<string, JsonValue>>;
  /** The live rows whose keys begin with `prefix`, in no set order. */
  list(prefix: string, now: number): AsyncIterable<StateRow>;
  close(): Promise<void>;
}
