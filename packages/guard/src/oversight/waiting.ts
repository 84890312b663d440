// The calls that wait for approval, as a store holds them.
import { checkStanding } from '../gate/admission.js';
import { linkOf, standingKeys } from '../state/mandate-rows.js';
import { APPROVAL_PREFIX, type ApprovalRow, listRows, refuseIfUnavailable } from '../state/rows.js';
import type { GuardStore } from '../state/store.js';
import { decodeHeld } from '../tokens/identity.js';
import type { PendingApproval } from './approval.js';

/** With or without an answer, and for one server or for all. A revocation withdraws those under its mandate. */
export async function approvalRows(store: GuardStore, now: number, audience?: string) {
  const rows = [];
  for await (const found of listRows<ApprovalRow>(store, APPROVAL_PREFIX, now)) {
    if (found.row.audience === (audience ?? found.row.audience))
      rows.push({ ...found, links: found.row.chain.map((token) => linkOf(decodeHeld(token))) });
  }
  const keys = new Set(rows.flatMap(({ links }) => standingKeys(links)));
  const standing = keys.size > 0 ? await store.read([...keys], now).catch(refuseIfUnavailable) : new Map();
  return rows.filter((found) => checkStanding(standing, found)?.code !== 'MCP_MANDATE_REVOKED');
}

/** Oldest first. */
export async function waitingCalls(
  store: GuardStore,
  now: number,
  audience?: string,
): Promise<PendingApproval[]> {
  const rows = await approvalRows(store, now, audience);
  return rows.flatMap(({ row }) => (row.answer ? [] : row)).sort((a, b) => a.requestedAt - b.requestedAt);
}
