// The steps that every signed token shares. Each format runs them under its own error codes.

import type { KeyRule } from './errors.js';
import { type DecodedJws, decodeJws, decodeObject, type JwsOptions, type JwsRule, signJws } from './jws.js';
import { assertKeyUsable, type KeyResolver, type OwnedKey } from './key-resolver.js';
import { quote } from './text.js';
import type { JsonObject, Signer } from './types.js';

export type TokenRule = JwsRule | KeyRule | 'TYPE';

export interface TokenFormat {
  /** The accepted `typ` values, in lower case and without `application/`. */
  readonly types: readonly string[];
  refuse(rule: TokenRule, detail: string): Error;
}

export interface UnverifiedToken extends DecodedJws {
  /** Which of the format's `types` the token has. */
  readonly type: string;
  readonly claims: JsonObject;
}

export interface OpenTokenOptions extends JwsOptions {
  algorithms: readonly string[];
}

export function signToken(claims: object, signer: Signer<string>, header: JsonObject & { typ: string }) {
  return signJws(JSON.stringify(claims), signer, header);
}

/** Size, syntax, `typ` and the algorithm allow-list, in that order (RFC 8725 §3.1, §3.11). */
export function openToken(token: string, format: TokenFormat, options: OpenTokenOptions): UnverifiedToken {
  const { header, payload, signingInput, signature } = decodeJws(token, options, format.refuse);
  const claims = decodeObject(payload, 'payload', format.refuse);
  const type = typeof header.typ === 'string' ? mediaSubtype(header.typ) : '';
  if (!format.types.includes(type)) {
    throw format.refuse('TYPE', `the token's type is ${quote(type)}, not "${format.types[0]}"`);
  }
  if (!options.algorithms.includes(header.alg)) {
    throw format.refuse('ALGORITHM', `the algorithm ${quote(header.alg)} is not allowed`);
  }
  return { header, payload, signingInput, signature, type, claims };
}

/** `typ` is a media type: case does not count, and `application/` is implied (RFC 7515 §4.1.9). */
function mediaSubtype(typ: string): string {
  const lower = typ.toLowerCase();
  return lower.startsWith('application/') ? lower.slice('application/'.length) : lower;
}

export interface AuthenticateOptions {
  keys: KeyResolver;
  /** Who must have signed. */
  owner: string;
  now: number;
}

/** Finds the key, checks that it speaks for `owner` at `now`, and verifies the signature. */
export async function authenticateToken(
  { header, signingInput, signature }: UnverifiedToken,
  { refuse }: TokenFormat,
  { keys, owner, now }: AuthenticateOptions,
): Promise<OwnedKey> {
  if (typeof header.kid !== 'string') throw refuse('KEY_UNKNOWN', 'the header has no "kid"');
  const query = { kid: header.kid, owner, now, header };
  const found = await keys.resolve(query);
  assertKeyUsable(found, query, refuse);
  if (found.key.alg !== header.alg) throw refuse('ALGORITHM', `the key is not for ${quote(header.alg)}`);
  if (!(await found.key.verify(signingInput, signature)))
    throw refuse('SIGNATURE', 'the signature does not verify');
  return found;
}
