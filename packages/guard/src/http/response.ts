// What a signer may believe of a response.
import { ActectError, type JsonObject, type KeyResolver, parseJson, printable } from '@actect/core';
import { asObject } from '@actect/core/internal';
import { McpBindError } from '../errors.js';
import { type Receipt, type VerifyReceiptOptions, verifyReceipt } from '../evidence/receipt.js';
import { hashResponse, NONCE_FIELD, PROBLEM_TYPE, RECEIPT_FIELD, type ResponseHead } from './wire.js';

const CODE = /^[A-Z][A-Z0-9_]{0,63}$/;
const MAX_DETAIL_LENGTH = 500;

/** Verifies the receipt in a response's fields, and that it is for this very status, type and body. */
export async function verifyResponse(
  response: ResponseHead,
  body: Uint8Array,
  keys: KeyResolver,
  options: VerifyReceiptOptions,
): Promise<Receipt> {
  const { headers } = response;
  const token = headers.get(RECEIPT_FIELD);
  if (token === null) throw receiptMissing(response, body);
  const receipt = await verifyReceipt(token, keys, options);
  if (receipt.claims.out_hash === hashResponse(response, body, headers.get(NONCE_FIELD) ?? ''))
    return receipt;
  throw new McpBindError(
    'MCP_RECEIPT_WRONG_RESULT',
    'the call may have run, but its receipt is for another response',
  );
}

/**
 * The guard signs nothing for a request that it turns away. Anyone on the way could say the same of a call that has run,
 * so what the response says is only the error's `cause`, and never its code.
 */
function receiptMissing(response: ResponseHead, body: Uint8Array): McpBindError {
  const lacking = `the response (HTTP ${response.status}) has no receipt`;
  const { code, detail } = problemIn(response, body);
  if (typeof code !== 'string' || !CODE.test(code) || typeof detail !== 'string')
    return new McpBindError('MCP_RECEIPT_MISSING', `${lacking}; is the server guarded?`);
  const cause = new ActectError(code, printable(detail.slice(0, MAX_DETAIL_LENGTH)));
  return new McpBindError('MCP_RECEIPT_MISSING', `${lacking}, and says ${code}: ${cause.message}`, { cause });
}

export function problemIn({ headers }: ResponseHead, body: Uint8Array): JsonObject {
  try {
    return asObject(headers.get('content-type')?.startsWith(PROBLEM_TYPE) ? parseJson(body) : undefined);
  } catch {
    return {};
  }
}
