import canonicalize from 'canonicalize';
import { platform } from '#platform';
import { CoreError } from './errors.js';

/** SHA-256 as unpadded base64url, the form of `inp_hash` and `out_hash`. Text is hashed as UTF-8. */
export function digest(data: Uint8Array | string): string {
  return platform.sha256Base64url(data);
}

// 32 bytes fill 42 characters and four bits of the 43rd, whose last two bits must be zero.
const DIGEST = /^[\w-]{42}[AEIMQUYcgkosw048]$/;

export function isDigest(value: unknown): value is string {
  return typeof value === 'string' && DIGEST.test(value);
}

/** The JSON Canonicalization Scheme, RFC 8785. */
export function canonicalJson(value: unknown): string {
  let text: string | undefined;
  try {
    text = canonicalize(value);
  } catch (cause) {
    throw new CoreError('JSON_NOT_CANONICALIZABLE', 'the value has no canonical JSON form', { cause });
  }
  if (text === undefined) throw new CoreError('JSON_NOT_CANONICALIZABLE', 'the value is not JSON');
  return text;
}

/** The {@link digest} of a value's canonical JSON. */
export function digestJson(value: unknown): string {
  return digest(canonicalJson(value));
}
