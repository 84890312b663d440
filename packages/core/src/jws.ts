import { decodeBase64url, encodeBase64url, encodeUtf8 } from './bytes.js';
import { CoreError } from './errors.js';
import { isJsonObject, parseJson } from './json.js';
import { quote } from './text.js';
import type { JsonObject, JsonValue, Signer, Verifier } from './types.js';

export type JwsHeader = JsonObject & { alg: string };

export interface Jws {
  readonly header: JwsHeader;
  readonly payload: Uint8Array;
}

export interface JwsOptions {
  /** Default 65,536. */
  maxTokenBytes?: number;
}

export const DEFAULT_MAX_TOKEN_BYTES = 64 * 1024;

/**
 * Makes a compact JWS (RFC 7515 §5.1). `alg` and `kid` always come from the signer.
 *
 * @example
 * ```js
 * import { generateKey, signJws } from '@actect/core';
 *
 * const token = await signJws('hello', await generateKey());
 * ```
 */
export async function signJws(
  payload: Uint8Array | string,
  signer: Signer<string>,
  header: JsonObject = {},
): Promise<string> {
  const protectedHeader = JSON.stringify({ ...header, alg: signer.alg, kid: signer.kid });
  const signingInput = `${encodeBase64url(protectedHeader)}.${encodeBase64url(payload)}`;
  return `${signingInput}.${encodeBase64url(await signChecked(encodeUtf8(signingInput), signer))}`;
}

/** Signs, and catches the usual mistakes in a signer for a key service: returning text, or DER. */
export async function signChecked(message: Uint8Array, signer: Signer<string>): Promise<Uint8Array> {
  const signature = await signer.sign(message);
  if (!ArrayBuffer.isView(signature))
    throw new CoreError('SIGNER_OUTPUT', 'a signer must return a Uint8Array');
  if (signer.alg === 'ES256' && signature.length !== 64) {
    throw new CoreError(
      'SIGNER_OUTPUT',
      'an ES256 signer must return the 64 bytes of r and s, not DER; createSigner converts it',
    );
  }
  return signature;
}

/**
 * Verifies a compact JWS against one key, which alone decides the algorithm (RFC 8725 §3.1).
 *
 * @example
 * ```js
 * import { generateKey, signJws, verifyJws } from '@actect/core';
 *
 * const key = await generateKey();
 * const { payload } = await verifyJws(await signJws('hello', key), key.publicKey);
 * console.log(new TextDecoder().decode(payload)); // hello
 * ```
 */
export async function verifyJws(
  token: string,
  key: Verifier<string>,
  options: JwsOptions = {},
): Promise<Jws> {
  const { header, payload, signingInput, signature } = decodeJws(token, options, refuseJws);
  if (header.alg !== key.alg) throw refuseJws('ALGORITHM', `the key is not for ${quote(header.alg)}`);
  if (!(await key.verify(signingInput, signature)))
    throw refuseJws('SIGNATURE', 'the signature does not verify');
  return { header, payload };
}

type DecodeRule = 'TOO_LARGE' | 'MALFORMED' | 'CRITICAL_HEADER';
export type JwsRule = DecodeRule | 'ALGORITHM' | 'SIGNATURE';

const refuseJws = (rule: JwsRule, detail: string) => new CoreError(`JWS_${rule}`, detail);

export interface DecodedJws extends Jws {
  readonly signingInput: Uint8Array;
  readonly signature: Uint8Array;
}

/** Takes a compact JWS apart without verifying it. RFC 7515 §5.2, steps 1 to 7. */
export function decodeJws(
  token: string,
  { maxTokenBytes = DEFAULT_MAX_TOKEN_BYTES }: JwsOptions,
  refuse: (rule: DecodeRule, detail: string) => Error,
): DecodedJws {
  if (typeof token !== 'string') throw refuse('MALFORMED', 'a token must be a string');
  if (!(token.length <= maxTokenBytes)) throw refuse('TOO_LARGE', `the token is over ${maxTokenBytes} bytes`);
  const parts = token.split('.', 4);
  if (parts.length !== 3) throw refuse('MALFORMED', 'a token must have three parts separated by dots');
  const [headerBytes, payload, signature] = parts.map(decodeBase64url);
  if (!headerBytes || !payload || !signature) {
    const hint = /\s/.test(token) ? '; it contains white space' : '';
    throw refuse('MALFORMED', `the token is not unpadded base64url${hint}`);
  }
  const header = decodeObject(headerBytes, 'header', refuse);
  if (typeof header.alg !== 'string') throw refuse('MALFORMED', 'the header has no "alg"');
  // We implement no extension, so any that the signer marks critical is unknown (RFC 7515 §4.1.11).
  if (header.crit !== undefined) throw refuse('CRITICAL_HEADER', 'the header names a critical extension');
  const signingInput = encodeUtf8(token.slice(0, token.lastIndexOf('.')));
  return { header: header as JwsHeader, payload, signingInput, signature };
}

export function decodeObject(
  bytes: Uint8Array,
  part: 'header' | 'payload',
  refuse: (rule: 'MALFORMED', detail: string) => Error,
): JsonObject {
  let value: JsonValue;
  try {
    value = parseJson(bytes);
  } catch (error) {
    throw refuse('MALFORMED', `the ${part} is unreadable: ${(error as Error).message}`);
  }
  if (!isJsonObject(value)) throw refuse('MALFORMED', `the ${part} is not a JSON object`);
  return value;
}
