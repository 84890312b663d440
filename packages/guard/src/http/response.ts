// What a signer may believe of a response.
import { ActectError, type JsonObject, type KeyResolver, parseJson } from '@actect/core';
import { asObject } from '@actect/core/internal';
import { McpBindError } from '../errors.js';
import { type Receipt, type VerifyReceiptOptions, verifyReceipt } from '../evidence/receipt.js';
import { hashResponse, NONCE_FIELD, PROBLEM_TYPE, RECEIPT_FIELD } from './wire.js';

/** Verifies the receipt in a response's fields, and that it is for this very status and body. */
export async function verifyResponse(
  response: Pick<Response, 'status' | 'headers'>,
  body: Uint8Array,
  keys: KeyResolver,
  options: VerifyReceiptOptions,
): Promise<Receipt> {
  const { status, headers } = response;
  const token = headers.get(RECEIPT_FIELD);
  if (token === null) {
    // The guard signs nothing for a request that it turns away. Anyone on the way could say the same, so it is an error.
    const { code, detail } = status >= 400 ? problemIn(response, body) : {};
    if (typeof code === 'string' && /^[A-Z_]{1,64}$/.test(code) && typeof detail === 'string')
      throw new ActectError(code, `HTTP ${status}, with no receipt: ${detail.slice(0, 500)}`);
    throw new McpBindError(
      'MCP_RECEIPT_MISSING',
      `the response (HTTP ${status}) has no receipt; is the server guarded?`,
    );
  }
  const receipt = await verifyReceipt(token, keys, options);
  if (receipt.claims.out_hash === hashResponse(status, body, headers.get(NONCE_FIELD) ?? '')) return receipt;
  throw new McpBindError(
    'MCP_RECEIPT_WRONG_RESULT',
    'the call may have run, but its receipt is for another response',
  );
}

export function problemIn({ headers }: Pick<Response, 'headers'>, body: Uint8Array): JsonObject {
  try {
    return asObject(headers.get('content-type')?.startsWith(PROBLEM_TYPE) ? parseJson(body) : undefined);
  } catch {
    return {};
  }
}
