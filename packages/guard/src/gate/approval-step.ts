// The guard's side of an approval: finding the answer beforehand, and using it up in the atomic step.
import { ActectError, digestJson, type JsonObject } from '@actect/core';
import { PENDING_SECONDS } from '../limits.js';
import type { GuardSettings } from '../options.js';
import { APPROVAL, type PendingApproval, verifyApproval, type WaitCause } from '../oversight/approval.js';
import { unverifiedClaims } from '../oversight/statement.js';
import type { Refusal } from '../refusals.js';
import {
  type ApprovalRow,
  getRow,
  type QuotaRow,
  type RowKey,
  refuseIfUnavailable,
  rowKeys,
} from '../state/rows.js';
import type { StateTransaction } from '../state/store.js';
import { leafOf } from '../tokens/identity.js';
import type { Chain } from './chains.js';

/** What a call asks for. An approval is for exactly this. */
export interface ActionCall {
  readonly action: string;
  readonly arguments: JsonObject;
}

export interface ApprovalClaim {
  readonly key: RowKey<ApprovalRow>;
  /** The answer that the row held a moment ago. The step itself cannot wait for a signature check. */
  readonly checked?: { token: string; isValid: boolean };
  /** The row to add if the call is not waiting yet. Observe mode adds none. */
  readonly pending?: PendingApproval;
  /** The id of the answer that the call was held for, by its ECT's word. */
  readonly heldFor?: unknown;
  readonly maxPending: number;
  readonly now: number;
}

export interface ApprovalUse {
  readonly refusal?: Refusal;
  readonly id?: string;
  readonly salt?: string;
  readonly answer?: ApprovalRow['answer'];
  /** Present if the call began to wait in this step. */
  readonly added?: PendingApproval;
}

/** The same call again, under the same mandate, has the same digest; any other call has another. */
export function callDigest(audience: string, chain: Chain, call: ActionCall): string {
  return digestJson([audience, leafOf(chain.links).identity, call.action, call.arguments]);
}

export async function claimApproval(
  settings: GuardSettings,
  chain: Chain,
  call: ActionCall,
  now: number,
): Promise<ApprovalClaim> {
  const { audience, store, mode, quotas, clockTolerance } = settings;
  const key = rowKeys.approval(callDigest(audience, chain, call));
  const row = getRow(await store.read([key], now).catch(refuseIfUnavailable), key);

  const checked = row?.answer && {
    token: row.answer.token,
    isValid: await isAnswerValid({ ...row, ...call }, chain, settings, now),
  };
  const pending = {
    id: crypto.randomUUID().replaceAll('-', '').slice(-12),
    audience,
    chain: chain.tokens,
    subject: chain.mandate.claims.sub,
    action: call.action,
    arguments: call.arguments,
    salt: crypto.randomUUID(),
    requestedAt: now,
    expiresAt: Math.min(now + PENDING_SECONDS, chain.mandate.claims.exp + clockTolerance),
  };
  return {
    key,
    checked,
    pending: mode === 'enforce' ? pending : undefined,
    maxPending: quotas.maxPending,
    now,
  };
}

/** The overseer checked the answer, but the approver or the key may have been withdrawn since. */
async function isAnswerValid(
  row: ApprovalRow,
  chain: Chain,
  settings: GuardSettings,
  now: number,
): Promise<boolean> {
  const { audience, clockTolerance, trust } = settings;
  const { id, action, answer } = row;
  const expected = { id, audience, chain: chain.mandate.chain, action, call: row, now, clockTolerance };
  try {
    return (await verifyApproval(answer?.token ?? '', trust(), expected)).approved === answer?.approved;
  } catch (error) {
    if (error instanceof ActectError) return false;
    throw error;
  }
}

/** A held call meets the answer that it waited for even if it need no longer ask, as when marks have been cleared. */
export function causeOfAnswer(
  state: StateTransaction,
  claim: ApprovalClaim | undefined,
): WaitCause | undefined {
  const row = claim && getRow(state, claim.key);
  return row?.answer && row.id === claim?.heldFor ? row.cause : undefined;
}

export function takeApproval(
  state: StateTransaction,
  claim: ApprovalClaim,
  quota: QuotaRow,
  cause: WaitCause,
): ApprovalUse {
  const row = getRow(state, claim.key);
  const others = Object.entries(quota.pending).filter(
    ([key, until]) => key !== claim.key && until >= claim.now,
  );

  if (row?.answer && row.answer.token === claim.checked?.token) {
    const { answer, ...unanswered } = row;
    const { id, salt } = row;
    if (!claim.checked.isValid) {
      state.set(claim.key, unanswered, row.expiresAt);
      return waitFor(id, cause);
    }
    quota.pending = Object.fromEntries(others);
    if (!answer.approved) {
      const { reason: why } = unverifiedClaims(answer.token, APPROVAL);
      return {
        id,
        salt,
        answer,
        refusal: {
          code: 'MCP_APPROVAL_DENIED',
          rule: 'oversight',
          reason: `an approver denied this call${why ? `, and says: ${JSON.stringify(why)}` : ''}`,
        },
      };
    }
    state.delete(claim.key);
    return { id, salt, answer };
  }
  if (row) return waitFor(row.id, cause);
  if (!claim.pending) return waitFor(undefined, cause);
  if (others.length >= claim.maxPending) {
    return {
      refusal: { code: 'MCP_QUOTA_EXCEEDED', reason: `${claim.maxPending} calls already wait for approval` },
    };
  }
  const added = { ...claim.pending, cause };
  state.set(claim.key, added, added.expiresAt);
  quota.pending = Object.fromEntries([...others, [claim.key, claim.pending.expiresAt]]);
  return { ...waitFor(added.id, cause), added };
}

function waitFor(id: string | undefined, { rule, hop, reason: why }: WaitCause): ApprovalUse {
  const reason = `it waits for approval ${id}${rule === 'oversight' ? '' : `, since ${why}`}; once that is given, make the same call again`;
  return { id, refusal: { code: 'MCP_APPROVAL_PENDING', hop, rule, approvalId: id, reason } };
}
