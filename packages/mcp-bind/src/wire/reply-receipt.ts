// Where a receipt rides in a JSON-RPC reply, and how it covers that reply.
import { digest, digestJson, type JsonObject, type KeyResolver } from '@actect/core';
import { asObject, isJsonObject } from '@actect/core/internal';
import { McpBindError, type Receipt, type VerifyReceiptOptions, verifyReceipt } from '@actect/guard';
import { coversReply, type ReplyHashes } from '@actect/guard/internal';
import { compactJson, editJson, setJson } from './json-edit.js';
import { canonicalWith, digestParts, isLarge } from './large-json.js';
import { NONCE_KEY, RECEIPT_KEY } from './names.js';
import { ownReply, parseServerMessage, type ServerMessage } from './reply.js';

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
  if (!isLarge(payload)) {
    const { [RECEIPT_KEY]: _receipt, ...carried } = asObject(payload[carrier]);
    if (nonce !== undefined) carried[NONCE_KEY] = nonce;
    return digestJson({ ...payload, [carrier]: carried });
  }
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
