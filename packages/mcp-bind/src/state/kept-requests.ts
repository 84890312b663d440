// Request bodies that a guard kept by choice. They lie outside the ledger, so erasing them breaks no hash.
import { systemClock } from '@actect/core/internal';
import { identityOf, type TokenId } from '../wire/identity.js';
import { getRow, listRows, REQUEST_PREFIX, type RequestRow, refuseIfUnavailable, rowKeys } from './rows.js';
import type { GuardStore } from './store.js';

/** A body as it was signed. With the salt, an auditor can check the call's approval against it. */
export type KeptRequest = Pick<RequestRow, 'body' | 'approvalSalt'>;

/** The body that came with an ECT, unless it was not kept, has expired or was erased. */
export async function readKeptRequest(
  ect: TokenId,
  store: GuardStore,
  { now = systemClock() }: { now?: number } = {},
): Promise<KeptRequest | undefined> {
  const key = rowKeys.request(identityOf(ect));
  const row = getRow(await store.read([key], now).catch(refuseIfUnavailable), key);
  return row && { body: row.body, approvalSalt: row.approvalSalt };
}

export interface EraseOptions {
  /** Only the requests under this mandate and its descendants. */
  mandate?: TokenId;
  /** Only the requests made before this time. */
  before?: number;
  now?: number;
}

const ROWS_ERASED_AT_ONCE = 500;

/** Erases kept bodies, and says how many. */
export async function eraseKeptRequests(store: GuardStore, options: EraseOptions = {}): Promise<number> {
  const { mandate, before = Number.POSITIVE_INFINITY, now = systemClock() } = options;
  const identity = mandate && identityOf(mandate);
  const keys: string[] = [];
  // Listing as of time 0 also finds the rows that have expired and are not swept yet.
  for await (const { key, row } of listRows<RequestRow>(store, REQUEST_PREFIX, 0)) {
    if (row.time < before && (identity === undefined || row.mandates.includes(identity))) keys.push(key);
  }
  for (let start = 0; start < keys.length; start += ROWS_ERASED_AT_ONCE) {
    await store
      .transact([], now, (state) => {
        for (const key of keys.slice(start, start + ROWS_ERASED_AT_ONCE)) state.delete(key);
      })
      .catch(refuseIfUnavailable);
  }
  return keys.length;
}
