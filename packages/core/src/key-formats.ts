import { exportJWK } from 'jose/key/export';
import { importPKCS8, importSPKI, importX509 } from 'jose/key/import';
import { decodeBase64url } from './bytes.js';
import { CoreError } from './errors.js';
import { decodeText, isJsonObject, parseJson } from './json.js';
import { quote } from './text.js';
import type { Algorithm, JsonObject, JsonValue, PublicJwk } from './types.js';

/** A JWK or a JWK Set, as an object or as JSON text, or PEM text. Text may be given as a file's bytes. */
export type KeySource = string | Uint8Array | object;

export const ALGORITHMS: readonly Algorithm[] = ['ES256', 'EdDSA'];

export const algorithmOf = (jwk: PublicJwk): Algorithm => (jwk.kty === 'EC' ? 'ES256' : 'EdDSA');

/**
 * Brings any source to one JWK. `kid` chooses from a set of several. PEM does not name its algorithm, so
 * `pemAlgorithms` has one for each kind of key that is wanted.
 */
export async function readJwk(
  given: KeySource,
  kid: string | undefined,
  pemAlgorithms: readonly string[] = ALGORITHMS,
): Promise<JsonObject> {
  const source = keyText(given);
  if (typeof source === 'string' && source.includes('-----BEGIN ')) return readPem(source, pemAlgorithms);
  const value = typeof source === 'string' ? readJson(source) : source;
  if (!isJsonObject(value) || (value.kty === undefined && !Array.isArray(value.keys)))
    throw new CoreError('KEY_MALFORMED', 'a key must be a JWK, a JWK Set or PEM text');
  if (!Array.isArray(value.keys)) return value;

  const { keys } = value;
  const isChosen = (key: JsonValue) => kid !== undefined && isJsonObject(key) && key.kid === kid;
  const [only, ...others] = keys.length === 1 ? keys : keys.filter(isChosen);
  if (!isJsonObject(only) || others.length > 0) {
    throw new CoreError('KEY_MALFORMED', `the JWK Set holds ${keys.length} keys; give the kid of one`);
  }
  return only;
}

export function bytesAsText(source: KeySource): string | object {
  return source instanceof Uint8Array ? decodeText(source) : source;
}

function keyText(source: KeySource): string | object {
  try {
    return bytesAsText(source);
  } catch {
    throw new CoreError('KEY_MALFORMED', 'the bytes of a key must be a PEM or JWK file in UTF-8');
  }
}

function readJson(text: string) {
  try {
    // Trimming also drops a byte order mark.
    return parseJson(text.trim());
  } catch (cause) {
    throw new CoreError('KEY_MALFORMED', `the key is neither PEM nor a JWK: ${(cause as Error).message}`);
  }
}

const PEM_READERS = new Map([
  ['PRIVATE KEY', importPKCS8],
  ['PUBLIC KEY', importSPKI],
  ['CERTIFICATE', importX509],
]);

async function readPem(text: string, algorithms: readonly string[]): Promise<JsonObject> {
  const blocks = [...text.matchAll(/-----BEGIN ([A-Z0-9 ]+)-----[^-]*-----END \1-----/g)];
  // A server's file often holds its certificates and its key, in either order.
  const [block, label = ''] = blocks.find(([, kind]) => kind?.endsWith('PRIVATE KEY')) ?? blocks[0] ?? [];
  if (!block) throw new CoreError('KEY_MALFORMED', 'the PEM block is incomplete');
  const read = PEM_READERS.get(label);
  if (!read) {
    throw new CoreError(
      'KEY_UNSUPPORTED',
      `PEM of type ${quote(label)} is not supported; convert it with "openssl pkcs8 -topk8 -nocrypt"`,
    );
  }
  const key = await Promise.any(algorithms.map((alg) => read(block, alg, { extractable: true }))).catch(
    () => {
      throw new CoreError('KEY_UNSUPPORTED', `the PEM block is not a key for ${algorithms.join(' or ')}`);
    },
  );
  return (await exportJWK(key)) as JsonObject;
}

/** Keeps the members that define the public key, once the others agree that it is a signing key. */
export function publicPart(jwk: JsonObject): PublicJwk {
  const { kty, crv, alg, use } = jwk;
  if (use !== undefined && use !== 'sig')
    throw new CoreError('KEY_UNSUPPORTED', 'the key is not for signatures');
  if (kty === 'EC' && crv === 'P-256' && (alg === undefined || alg === 'ES256')) {
    return { kty, crv, x: keyMember(jwk, 'x'), y: keyMember(jwk, 'y') };
  }
  // RFC 9864 names the same algorithm Ed25519.
  if (kty === 'OKP' && crv === 'Ed25519' && (alg === undefined || alg === 'EdDSA' || alg === 'Ed25519')) {
    return { kty, crv, x: keyMember(jwk, 'x') };
  }
  throw new CoreError(
    'KEY_UNSUPPORTED',
    'only P-256 keys for ES256 and Ed25519 keys for EdDSA are supported',
  );
}

export function keyMember(jwk: JsonObject, name: 'x' | 'y' | 'd'): string {
  const value = jwk[name];
  if (typeof value !== 'string' || decodeBase64url(value)?.length !== 32) {
    throw new CoreError('KEY_MALFORMED', `the JWK member "${name}" must be 32 bytes in base64url`);
  }
  return value;
}
