// A receipt is an ECT that the server signs for each reply. docs/wire-format.md gives its claims.
import { ActectError, digest, type JsonObject, type KeyResolver, type Signer } from '@actect/core';
import { isDigest, isJsonObject, quote, systemClock } from '@actect/core/internal';
import { createEct, type SignedEctClaims } from '@actect/ect';
import { McpBindError } from '../errors.js';
import { type AuthenticEct, type SignedEct, verifyCallToken } from '../wire/call-token.js';
import { compactJson, editJson, setJson } from '../wire/json-edit.js';
import { canonicalWith, digestParts } from '../wire/large-json.js';
import { MAX_CALL_AGE } from '../wire/limits.js';
import { asObject } from '../wire/message.js';
import { NONCE_KEY, RECEIPT_EXTENSION, RECEIPT_KEY } from '../wire/names.js';
import { ownReply, parseServerMessage, type ServerMessage } from '../wire/reply.js';
import { OUTCOMES, type Outcome, type ReplyHashes } from './format.js';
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

/** A result carries the receipt in `_meta` and an error in `data`, unless that is taken by a non-object. */
function carrierOf({ result, error }: JsonObject): ['result' | 'error', string] {
  if (result !== undefined) return ['result', '_meta'];
  const { data = {} } = asObject(error);
  return ['error', isJsonObject(data) ? 'data' : '_meta'];
}

/** The hash that a receipt gives for this reply, once the guard has put `nonce` in it. */
export function hashReply(reply: ServerMessage, nonce: string): ReplyHashes {
  if (reply.exact) return { outputHash: hashValue(reply, nonce) };
  // What is inexact may be just what the receipt replaces, and the caller judges by the text that arrives.
  const sent = ownReply(attachReceipt(reply, nonce, ''));
  return sent.exact ? { outputHash: hashValue(sent) } : { textHash: hashText(sent.text) };
}

/** White space is left out, because an event stream and stdio each rewrite line breaks. */
function hashText(text: string): string {
  // UTF-8 would turn every unescaped lone surrogate into the same replacement character.
  return digest(compactJson(text).replace(/\p{Surrogate}/gu, (half) => JSON.stringify(half).slice(1, -1)));
}

/** The hash of the result or error in canonical JSON, less the receipt. */
function hashValue({ value }: ServerMessage, nonce?: string): string {
  const [part, carrier] = carrierOf(value);
  const payload = asObject(value[part]);
  const added = nonce === undefined ? {} : { [NONCE_KEY]: JSON.stringify(nonce) };
  const carried = canonicalWith(asObject(payload[carrier]), { [RECEIPT_KEY]: undefined, ...added });
  return digestParts(canonicalWith(payload, { [carrier]: carried }));
}

/** The reply's text with the nonce and the receipt in it, in place of any that the server put there. */
export function attachReceipt({ text, value }: ServerMessage, nonce: string, receipt: string): string {
  return editJson(text, carrierOf(value), (current) => {
    const carried = current?.startsWith('{') ? current : '{}';
    return setJson(setJson(carried, [NONCE_KEY], nonce), [RECEIPT_KEY], receipt);
  });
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

/** Verifies a receipt and its tie to a call. {@link verifyReply} also checks the result that it came with. */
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

/** Whether a receipt vouches for what its reply said, and not only for the call and its outcome. */
export function coversReply({ hashed, textHash }: ReceiptStatement): boolean {
  return hashed || textHash !== undefined;
}

export function receiptIn({ value }: ServerMessage): string | undefined {
  const [part, carrier] = carrierOf(value);
  const token = asObject(asObject(value[part])[carrier])[RECEIPT_KEY];
  return typeof token === 'string' ? token : undefined;
}

/** Verifies the receipt in the text of a JSON-RPC reply, and that it is for that very reply. */
export async function verifyReply(
  reply: string,
  keys: KeyResolver,
  options: VerifyReceiptOptions,
): Promise<Receipt> {
  return verifyParsedReply(parseServerMessage(reply), keys, options);
}

export async function verifyParsedReply(
  reply: ServerMessage | undefined,
  keys: KeyResolver,
  options: VerifyReceiptOptions,
): Promise<Receipt> {
  const token = reply && receiptIn(reply);
  if (!reply || token === undefined)
    throw new McpBindError('MCP_RECEIPT_MISSING', 'the reply has no receipt');
  const receipt = await verifyReceipt(token, keys, options);
  const isOneReply = reply.value.result === undefined || reply.value.error === undefined;
  if (!isOneReply || !isReceiptFor(reply, receipt)) {
    throw new McpBindError('MCP_RECEIPT_WRONG_RESULT', 'the receipt is for another result');
  }
  return receipt;
}

function isReceiptFor(reply: ServerMessage, { token, claims, statement }: Receipt): boolean {
  if (reply.exact) return hashValue(reply) === claims.out_hash;
  if (!coversReply(statement)) return true;
  // Only one occurrence is taken out, so that a copy of the token elsewhere in the reply counts as a change.
  return hashText(reply.text.replace(token, '')) === statement.textHash;
}
