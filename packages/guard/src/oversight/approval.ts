// An approval, or a denial, is one signed answer to one pending call. The token is our own addition.
import type { Mandate } from '@actect/act';
import { digestJson, type JsonObject, type Signer } from '@actect/core';
import { DEFAULT_CLOCK_TOLERANCE, isDigest, quote, signToken, systemClock } from '@actect/core/internal';
import { McpBindError } from '../errors.js';
import { requireOption } from '../options.js';
import { decodeHeld, isSameToken, leafOf, rootOf, type TokenId } from '../tokens/identity.js';
import type { Trust } from '../trust.js';
import { isListed, type StatementClaims, statementFormat, verifyStatement } from './statement.js';

export const APPROVAL = statementFormat('actect-approval+jwt', 'MCP_APPROVAL_INVALID');

/** A call that waits for an approver. */
export type PendingApproval = {
  readonly id: string;
  readonly audience: string;
  /** The caller's mandate, then its ancestors. */
  readonly chain: string[];
  readonly subject: string;
  readonly action: string;
  readonly arguments: JsonObject;
  /** Hashed with the arguments, and kept out of the ledger, so that nobody can guess them from an approval. */
  readonly salt: string;
  readonly requestedAt: number;
  readonly expiresAt: number;
  /** Why it waits. A 0.1.0 guard does not say. */
  readonly cause?: WaitCause;
};

export type WaitCause = {
  /** `oversight` stands for an approval that every such call needs. */
  readonly rule: 'oversight' | 'ask_after' | 'ask_over_total';
  readonly hop?: number;
  readonly marks?: string[];
  /** In plain words. */
  readonly reason: string;
};

export interface ApprovalClaims extends StatementClaims {
  /** The id of the pending call. */
  readonly jti: string;
  readonly aud: string;
  readonly exp: number;
  readonly mandate: TokenId;
  readonly action: string;
  readonly args_hash: string;
  readonly approved: boolean;
  /** What the agent is told of a denial. */
  readonly reason?: string;
}

export interface Approval {
  readonly token: string;
  readonly claims: ApprovalClaims;
}

const MAX_REASON_LENGTH = 1000;
const isReason = (reason: unknown) => typeof reason === 'string' && reason.length <= MAX_REASON_LENGTH;

/** Whether someone may answer a call under this chain, which is leaf first. */
export function mayAnswer(name: string, chain: readonly Mandate[], { approvers }: Trust): boolean {
  const hasRole = name === rootOf(chain).claims.iss || isListed(approvers, name);
  return hasRole && !chain.some(({ claims }) => claims.sub === name);
}

function hashArguments(args: JsonObject, salt: string): string {
  return digestJson([salt, args]);
}

export interface SignApprovalOptions {
  /** The approver. */
  iss: string;
  /** False makes a denial. */
  approved: boolean;
  /** For a denial: up to 1,000 characters that the agent is told. They are recorded in the ledger too. */
  reason?: string;
  /** Seconds for which the answer holds. Default 3,600. */
  lifetime?: number;
  now?: number;
}

export async function signApproval(
  pending: PendingApproval,
  signer: Signer,
  options: SignApprovalOptions,
): Promise<Approval> {
  const { iss, approved, reason, lifetime = 3600, now = systemClock() } = options;
  requireOption(
    Number.isSafeInteger(lifetime) && lifetime > 0,
    '"lifetime" must be a positive number of whole seconds',
  );
  requireOption(
    !reason || (!approved && isReason(reason)),
    `"reason" is for a denial, and has at most ${MAX_REASON_LENGTH} characters`,
  );
  const mandate = decodeHeld(leafOf(pending.chain)).claims;
  const iat = Math.floor(now);
  const claims: ApprovalClaims = {
    iss,
    aud: pending.audience,
    iat,
    exp: iat + lifetime,
    jti: pending.id,
    mandate: { iss: mandate.iss, jti: mandate.jti },
    action: pending.action,
    args_hash: hashArguments(pending.arguments, pending.salt),
    approved,
    ...(reason && { reason: reason.toWellFormed() }),
  };
  return { token: await signToken(claims, signer, { typ: APPROVAL.type }), claims };
}

export interface VerifyApprovalOptions {
  /** The id of the pending call. */
  id: string;
  audience: string;
  /** The caller's verified chain, leaf first. */
  chain: readonly Mandate[];
  action: string;
  /** `'unchecked'` is for an auditor from whom the arguments were withheld. */
  call: { arguments: JsonObject; salt: string } | 'unchecked';
  now?: number;
  clockTolerance?: number;
}

/** Verifies an approver's answer to one call. Look at `approved`: a denial verifies too. */
export async function verifyApproval(
  token: string,
  trust: Trust,
  options: VerifyApprovalOptions,
): Promise<ApprovalClaims> {
  const {
    id,
    audience,
    chain,
    action,
    call,
    now = systemClock(),
    clockTolerance = DEFAULT_CLOCK_TOLERANCE,
  } = options;
  const claims = await verifyStatement<ApprovalClaims>(token, APPROVAL, { keys: trust.keys, now });
  if (
    !Number.isSafeInteger(claims.exp) ||
    typeof claims.approved !== 'boolean' ||
    !isDigest(claims.args_hash)
  ) {
    throw APPROVAL.refuse('MALFORMED', 'it needs "exp", "approved" and "args_hash"');
  }
  if (!isReason(claims.reason ?? ''))
    throw APPROVAL.refuse('MALFORMED', 'its "reason" is no text, or too long');
  if (!mayAnswer(claims.iss, chain, trust)) {
    throw new McpBindError(
      'MCP_APPROVAL_WRONG_APPROVER',
      `${quote(claims.iss)} may not answer: it takes the root issuer or an approver, and no subject of the chain`,
    );
  }
  const isThisCall =
    claims.jti === id &&
    claims.aud === audience &&
    claims.action === action &&
    isSameToken(claims.mandate, leafOf(chain).claims) &&
    (call === 'unchecked' || claims.args_hash === hashArguments(call.arguments, call.salt));
  if (!isThisCall) throw new McpBindError('MCP_APPROVAL_WRONG_CALL', 'the approval is for another call');
  if (!(now < claims.exp && claims.iat <= now + clockTolerance)) {
    throw new McpBindError('MCP_APPROVAL_EXPIRED', 'the approval is not in force');
  }
  return claims;
}
