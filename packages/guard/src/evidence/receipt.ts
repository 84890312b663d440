// A receipt is an ECT that the server signs for each reply. docs/wire-format.md gives its claims.
import { ActectError, type JsonObject, type KeyResolver, type Signer } from '@actect/core';
import { asObject, isDigest, quote, systemClock } from '@actect/core/internal';
import { createEct, decodeEct, type SignedEctClaims } from '@actect/ect';
import { McpBindError } from '../errors.js';
import { MAX_CALL_AGE } from '../limits.js';
import {
  type AuthenticEct,
  RECEIPT_EXTENSION,
  type SignedEct,
  verifyCallToken,
} from '../tokens/call-token.js';
import { OUTCOMES, type Outcome } from './format.js';
import type { LedgerPosition } from './recorder.js';

/** What the server vouches for, besides the hashes. */
export type ReceiptStatement = LedgerPosition & {
  outcome: Outcome;
  enforced: boolean;
  /** False if the result has no exact canonical form, in which case there is no `out_hash`. */
  hashed: boolean;
  /** Covers the reply's text when `hashed` is false. A 0.1.0 guard gives none, and so vouches for no content. */
  textHash?: string;
};

export interface Receipt extends SignedEct {
  readonly statement: ReceiptStatement;
}

export async function signReceipt(
  call: SignedEctClaims,
  signer: Signer,
  options: { issuer: string; statement: ReceiptStatement; outputHash: string | undefined; now: number },
): Promise<string> {
  const { iss, jti, wid, exec_act, inp_hash } = call;
  const ect_ext = { [RECEIPT_EXTENSION]: options.statement as JsonObject };
  const claims = {
    iss: options.issuer,
    aud: iss,
    wid,
    exec_act,
    pred: [jti],
    inp_hash,
    out_hash: options.outputHash,
    ect_ext,
    lifetime: MAX_CALL_AGE,
  };
  return (await createEct(claims, signer, { now: options.now })).token;
}

export interface VerifyReceiptOptions {
  /** The claims of the ECT that was sent with the call. The receipt must be from its audience. */
  call: SignedEctClaims;
  now?: number;
  clockTolerance?: number;
}

/** Verifies a receipt and its tie to a call. A binding's `verifyReply` also checks the result that it came with. */
export async function verifyReceipt(
  token: string,
  keys: KeyResolver,
  options: VerifyReceiptOptions,
): Promise<Receipt> {
  const { call, now = systemClock(), clockTolerance } = options;
  let ect: AuthenticEct;
  try {
    ect = await verifyCallToken(token, keys, { audience: call.iss, now, clockTolerance });
  } catch (cause) {
    if (!(cause instanceof ActectError)) throw cause;
    throw new McpBindError('MCP_RECEIPT_INVALID', `the receipt does not verify: ${cause.message}`, { cause });
  }
  const { claims } = ect;
  const statement = readStatement(claims);
  if (!call.aud.includes(claims.iss)) {
    throw new McpBindError(
      'MCP_RECEIPT_INVALID',
      `the receipt is from ${quote(claims.iss)}, who was not called`,
    );
  }
  const follows = claims.pred.length === 1 && claims.pred[0] === call.jti;
  if (!follows || claims.inp_hash !== call.inp_hash || claims.exec_act !== call.exec_act) {
    throw new McpBindError('MCP_RECEIPT_WRONG_CALL', 'the receipt is for another call');
  }
  return { token, claims, statement };
}

/** The statement in a receipt's claims. Only its shape is checked. */
export function readStatement(claims: SignedEctClaims): ReceiptStatement {
  const statement = asObject(claims.ect_ext?.[RECEIPT_EXTENSION]);
  const { outcome, enforced, hashed, textHash, log = '', sequence, hash } = statement;
  const isPosition = typeof log === 'string' && Number.isSafeInteger(sequence) && typeof hash === 'string';
  const isOutcome = OUTCOMES.includes(outcome as Outcome) && typeof enforced === 'boolean';
  const hasOneHashAtMost = textHash === undefined || (!hashed && isDigest(textHash));
  if (isPosition && isOutcome && hashed === (claims.out_hash !== undefined) && hasOneHashAtMost)
    return statement as ReceiptStatement;
  throw new McpBindError('MCP_RECEIPT_INVALID', 'the token is not a receipt');
}

/** What a receipt says, if it is one. It is not verified: that has been done already, or the signer checks none. */
export function statementIn(token: string | null | undefined): ReceiptStatement | undefined {
  try {
    return token ? readStatement(decodeEct(token).claims as SignedEctClaims) : undefined;
  } catch {
    return undefined;
  }
}

/** Whether a receipt vouches for what its reply said, and not only for the call and its outcome. */
export function coversReply({ hashed, textHash }: ReceiptStatement): boolean {
  return hashed || textHash !== undefined;
}
