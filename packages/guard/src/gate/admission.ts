// The guard's one atomic step: use up the ECT, then judge the call against all that is shared.
import type { Ruling } from '../decide.js';
import { McpBindError } from '../errors.js';
import type { Quotas } from '../options.js';
import { type Refusal, treatmentOf } from '../refusals.js';
import { getRow, PAUSE_KEY, type QuotaRow, type RequestRow, type Round, type RowKey } from '../state/rows.js';
import type { StateTransaction } from '../state/store.js';
import { addToTally, countLive } from '../state/tally.js';
import { rootOf } from '../tokens/identity.js';
import type { Chain } from './chains.js';
import { type Judgement, meetTerms, type TermsRequest } from './terms.js';

export const PAUSED: Refusal = {
  code: 'MCP_PAUSED',
  reason: 'an operator has paused all calls; stop, and try again when they have been resumed',
};

const DAY_SECONDS = 24 * 3600;
const REFUSAL_WINDOW_SECONDS = 600;

/** What a protocol adds to the step, such as its sessions. Observe mode waives none of it. */
export interface ProtocolStep {
  /** The rows that the two functions read. */
  readonly keys: readonly string[];
  readonly opensSession: boolean;
  /** Why the call may not use what it names, if it may not. */
  checkOwnership(state: StateTransaction): Refusal | undefined;
  /** Present if the call claims to continue an earlier round. Gives that round, and the way to use it up. */
  findRound?(state: StateTransaction): { round: Round; useUp(): void } | undefined;
}

/** Everything that the step needs, worked out beforehand so that the store is held only briefly. */
export interface AdmissionRequest extends TermsRequest {
  readonly ruling: Ruling;
  /** Plumbing goes on during a pause, so that hosts stay connected. */
  readonly isPlumbing: boolean;
  readonly quotas: Required<Quotas>;
  readonly quotaKey: RowKey<QuotaRow>;
  readonly ectKey: RowKey<true>;
  readonly ectUntil: number;
  readonly protocol: ProtocolStep;
  readonly keep?: { key: RowKey<RequestRow>; row: RequestRow; until: number };
}

export interface Admission extends Judgement {
  readonly store: string;
  readonly order: number;
  /** The call is refused, and its root mandate has been refused too often for this to be recorded. */
  readonly overQuota: boolean;
  /** The round that the call continues. */
  readonly round?: Round;
}

export function keysOf({
  ectKey,
  quotaKey,
  chain,
  protocol,
  marksKey,
  approval,
}: AdmissionRequest): string[] {
  const optional = [marksKey, approval?.key].filter((key) => key !== undefined);
  return [ectKey, quotaKey, PAUSE_KEY, ...chain.keys, ...protocol.keys, ...optional];
}

export function admit(state: StateTransaction, request: AdmissionRequest): Admission {
  const { now, quotas, keep } = request;
  if (getRow(state, request.ectKey)) throw new McpBindError('MCP_REPLAY', 'the ECT has been used before');
  const quota = { requests: [], refusals: [], sessions: [], pending: {}, ...getRow(state, request.quotaKey) };
  const standing = checkStanding(state, request.chain);
  if (standing?.code === 'MCP_MANDATE_REVOKED') return refuseRevoked(state, request, quota, standing);
  takeRoom(state, request, quota);

  // The ECT is used up whatever the verdict, or a refused request could be sent again once it would pass.
  state.set(request.ectKey, true, request.ectUntil);
  const judgement: Judgement = standing ? { refusal: standing } : judge(state, request, quota);

  const isStopped = judgement.refusal !== undefined && !judgement.waived;
  const overQuota = isStopped && countLive(quota.refusals, now) >= quotas.maxRefusals;
  if (isStopped && !overQuota) quota.refusals = addToTally(quota.refusals, now, REFUSAL_WINDOW_SECONDS);
  state.set(request.quotaKey, quota, rootOf(request.chain.links).blank.until);
  if (keep && !overQuota) {
    const salt = judgement.approval?.salt;
    state.set(keep.key, salt === undefined ? keep.row : { ...keep.row, approvalSalt: salt }, keep.until);
  }
  return { overQuota, store: state.storeId, order: state.order, ...judgement };
}

/**
 * A revoked mandate has an allowance of its own, or its holder could go on using up the quotas of its relatives.
 * Past that, the ECT need not be remembered: a revocation is for good.
 */
function refuseRevoked(
  state: StateTransaction,
  { now, quotas, chain, quotaKey, ectKey, ectUntil }: AdmissionRequest,
  quota: QuotaRow,
  refusal: Refusal,
): Admission {
  const overQuota = countLive(quota.revoked ?? [], now) >= quotas.maxRefusals;
  if (!overQuota) {
    const revoked = addToTally(quota.revoked ?? [], now, REFUSAL_WINDOW_SECONDS);
    state.set(quotaKey, { ...quota, revoked }, rootOf(chain.links).blank.until);
    state.set(ectKey, true, ectUntil);
  }
  return { overQuota, store: state.storeId, order: state.order, refusal };
}

/** Counts the rows that the request adds against its root mandate, and registers mandates seen for the first time. */
function takeRoom(state: StateTransaction, request: AdmissionRequest, quota: QuotaRow): void {
  const { now, quotas, chain } = request;
  if (countLive(quota.requests, now) >= quotas.maxRequests)
    throw quotaExceeded(`${quotas.maxRequests} recent requests`);
  quota.requests = addToTally(quota.requests, now, request.ectUntil - now);

  const newcomers = chain.links.filter(({ key }) => !getRow(state, key));
  if (newcomers.length === 0 && !request.protocol.opensSession) return;
  if (countLive(quota.sessions, now) >= quotas.maxSessionsPerDay)
    throw quotaExceeded(`${quotas.maxSessionsPerDay} sessions a day`);
  quota.sessions = addToTally(quota.sessions, now, DAY_SECONDS);
  for (const { key, blank } of newcomers) state.set(key, blank, blank.until);
}

export function quotaExceeded(quota: string): McpBindError {
  return new McpBindError('MCP_QUOTA_EXCEEDED', `this mandate has reached the guard's quota of ${quota}`);
}

function judge(
  state: StateTransaction,
  request: AdmissionRequest,
  quota: QuotaRow,
): Judgement & { round?: Round } {
  const { ruling, observe, protocol, isPlumbing } = request;
  const refusal =
    protocol.checkOwnership(state) ?? (!isPlumbing && getRow(state, PAUSE_KEY) ? PAUSED : undefined);
  if (refusal) return { refusal };

  const waived = observe && !ruling.allowed && treatmentOf(ruling.code).isWaivable;
  if (!ruling.allowed && !waived) return { refusal: ruling };

  const { round, useUp } = protocol.findRound?.(state) ?? {};
  if (protocol.findRound && !round) {
    return {
      refusal: {
        code: 'MCP_CONTINUATION_UNKNOWN',
        reason: 'no round of this call waits for that continuation',
      },
    };
  }

  const judgement = ruling.allowed
    ? meetTerms(state, request, ruling, quota, round)
    : { refusal: ruling, waived };
  // A round that waits for an approval is sent again.
  if (judgement.refusal && !judgement.waived) return judgement;
  useUp?.();
  return { ...judgement, round };
}

/** Whether every mandate in the chain is the one payload of its identity, and is not revoked. */
export function checkStanding(
  rows: Pick<StateTransaction, 'get'>,
  { links }: Pick<Chain, 'links'>,
): Refusal | undefined {
  for (const [index, { key, blank, renewed }] of links.entries()) {
    const row = getRow(rows, key) ?? blank;
    const hop = links.length - 1 - index;
    if (row.revoked) return { code: 'MCP_MANDATE_REVOKED', hop, reason: 'the mandate has been revoked' };
    // Its issuer may renew in another home, which knows nothing of the revocation.
    if (renewed.some((earlier) => (getRow(rows, earlier.key)?.revokedAt ?? earlier.at) < earlier.at)) {
      return { code: 'MCP_MANDATE_REVOKED', hop, reason: 'the mandate renews one that had been revoked' };
    }
    if (row.payload !== blank.payload) {
      return {
        code: 'MCP_MANDATE_CONFLICT',
        hop,
        reason: 'another mandate with the same issuer and id is in use',
      };
    }
  }
  return undefined;
}
