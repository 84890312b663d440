// Request bodies that a guard kept by choice. They lie outside the ledger, so erasing them breaks no hash.
import { systemClock } from '@actect/core/internal';
import { decodeHeld, identityOf, type TokenId } from '../tokens/identity.js';
import {
  APPROVAL_PREFIX,
  type ApprovalRow,
  getRow,
  listRows,
  REQUEST_PREFIX,
  type RequestRow,
  type RowKey,
  refuseIfUnavailable,
  rowKeys,
} from './rows.js';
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

/**
 * Erases kept bodies, and says how many. A call that waits for approval holds its arguments too, so it is
 * withdrawn with any answer to it, and counted. Made again, it waits anew.
 */
export async function eraseKeptRequests(store: GuardStore, options: EraseOptions = {}): Promise<number> {
  const { mandate, before = Number.POSITIVE_INFINITY, now = systemClock() } = options;
  const identity = mandate && identityOf(mandate);
  const isChosen = (time: number, mandates: string[]) =>
    time < before && (identity === undefined || mandates.includes(identity));
  const keys: string[] = [];
  // Listing as of time 0 also finds the rows that have expired and are not swept yet.
  for await (const { key, row } of listRows<RequestRow>(store, REQUEST_PREFIX, 0)) {
    if (isChosen(row.time, row.mandates)) keys.push(key);
  }
  for (let start = 0; start < keys.length; start += ROWS_ERASED_AT_ONCE) {
    await store
      .transact([], now, (state) => {
        for (const key of keys.slice(start, start + ROWS_ERASED_AT_ONCE)) state.delete(key);
      })
      .catch(refuseIfUnavailable);
  }

  const waiting: { key: RowKey<ApprovalRow>; root: string }[] = [];
  for await (const { key, row } of listRows<ApprovalRow>(store, APPROVAL_PREFIX, 0)) {
    const mandates = row.chain.map((token) => identityOf(decodeHeld(token).claims));
    if (isChosen(row.requestedAt, mandates)) waiting.push({ key, root: mandates.at(-1) as string });
  }
  for (const { key, root } of waiting) await withdraw(store, key, root, now).catch(refuseIfUnavailable);
  return keys.length + waiting.length;
}

/** Deletes a waiting call, and gives its place back to its root mandate's quota. `isChosen` sees the row in the same step. */
export function withdraw(
  store: GuardStore,
  key: RowKey<ApprovalRow>,
  root: string,
  now: number,
  isChosen: (row?: ApprovalRow) => boolean = () => true,
): Promise<void> {
  const [quotaKey, rootKey] = [rowKeys.quota(root), rowKeys.mandate(root)];
  return store.transact([key, quotaKey, rootKey], now, (state) => {
    if (!isChosen(getRow(state, key))) return;
    state.delete(key);
    const [quota, mandate] = [getRow(state, quotaKey), getRow(state, rootKey)];
    if (!quota || !mandate) return;
    const { [key]: _withdrawn, ...pending } = quota.pending;
    state.set(quotaKey, { ...quota, pending }, mandate.until);
  });
}
