export const STATE_VERSION = 1;

/**
 * The tables have version 2 for as long as they hold a row under `v2/`. Release 0.1.0 would ignore such a row, so
 * it must refuse the store. `versionByRows` works that out in SQL.
 */
export const LATEST_STATE_VERSION = 2;
export const versionByRows = (state: string) =>
  `CASE WHEN EXISTS (SELECT 1 FROM ${state} WHERE key >= 'v2/' AND key < 'v20') THEN 2 ELSE 1 END`;

export function bearsOnVersion({ written, deleted }: Changes): boolean {
  return written.some(([key]) => key.startsWith('v2/')) || deleted.some((key) => key.startsWith('v2/'));
}

/** A row as a database holds it, with its value as JSON text. */
export type StoredRow = readonly [key: string, expiresAt: number, json: string];

/** A listed row. A long value is left out, to be read alone, so that a page's size is bounded. */
export type ListedRow = readonly [key: string, json: string | null];

export const PAGE_ROWS = 256;
export const MAX_LISTED_BYTES = 16 * 1024;

export interface Snapshot {
  readonly storeId: string;
  /** The order of the last step before this transaction. */
  readonly lastOrder: number;
  readonly rows: readonly StoredRow[];
}

export interface Changes {
  /** The snapshot's, unless a step gave the store a new one. */
  readonly storeId: string;
  readonly written: readonly StoredRow[];
  readonly deleted: readonly string[];
  /**
   * Asks to remove up to `limit` rows that expired over `margin` seconds ago, both by `now` and by the
   * database's own clock, so that one caller's wrong clock cannot sweep away what others count as live.
   */
  readonly sweep: { readonly now: number; readonly margin: number; readonly limit: number } | undefined;
}

/** The keys from `from` up to, but not including, `to`, in byte order. */
export interface KeyRange {
  readonly from: string;
  readonly to: string;
}

/** What a SQL database does for the store. Each method rejects with a `StoreError`. */
export interface StateTables {
  /**
   * One transaction: excludes all other writers, takes `steps` places in the order, reads `keys` and
   * commits what `change` makes of them. Resolves to the number of rows swept.
   */
  update(keys: readonly string[], steps: number, change: (snapshot: Snapshot) => Changes): Promise<number>;
  read(keys: readonly string[]): Promise<readonly StoredRow[]>;
  /** The first {@link PAGE_ROWS} rows of the range that are live at `now`, in key order. */
  page(range: KeyRange, now: number): Promise<readonly ListedRow[]>;
  close(): Promise<void>;
}
