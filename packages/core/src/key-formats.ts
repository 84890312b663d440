import { decodeBase64url } from './bytes.js';
import { CoreError } from './errors.js';
import { decodeText, isJsonObject, parseJson } from './json.js';
import { pemFromDer, readPem } from './pem.js';
import type { Algorithm, JsonObject, JsonValue, PublicJwk } from './types.js';

/**
 * A JWK or a JWK Set, as an object or as JSON text; PEM text; DER; an extractable `CryptoKey`; or a `KeyObject`.
 * Text may be given as a file's bytes.
 */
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
  if (isCryptoKey(given)) return exportCryptoKey(given);
  if (isKeyObject(given)) return exportKeyObject(given);
  const source = keyText(given instanceof ArrayBuffer ? new Uint8Array(given) : given);
  if (typeof source === 'string' && source.includes('-----BEGIN ')) return readPem(source, pemAlgorithms);
  const value = typeof source === 'string' ? readJson(source) : source;
  if (!isJsonObject(value) || (value.kty === undefined && !Array.isArray(value.keys)))
    throw new CoreError(
      'KEY_MALFORMED',
      'a key must be a JWK, a JWK Set, PEM, DER, a CryptoKey or a KeyObject',
    );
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
    return (source instanceof Uint8Array && pemFromDer(source)) || bytesAsText(source);
  } catch {
    throw new CoreError('KEY_MALFORMED', 'the bytes of a key must be DER, or a PEM or JWK file in UTF-8');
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

const classOf = (value: unknown) =>
  (value as { [Symbol.toStringTag]?: string } | undefined)?.[Symbol.toStringTag];

export const isCryptoKey = (value: unknown): value is CryptoKey => classOf(value) === 'CryptoKey';
const isKeyObject = (value: unknown): value is NodeKey => classOf(value) === 'KeyObject';

/** The part of Node's `KeyObject` that is used here. */
interface NodeKey {
  export(options: { format: 'jwk' }): JsonObject;
}

async function exportCryptoKey(key: CryptoKey): Promise<JsonObject> {
  // Its JWK would look like that of a signing key.
  if (key.algorithm.name === 'ECDH') throw new CoreError('KEY_UNSUPPORTED', 'the key is not for signatures');
  if (!key.extractable) {
    const advice =
      key.type === 'private'
        ? 'sign with it through createSigner(publicKey, privateKey)'
        : 'import it as extractable';
    throw new CoreError('KEY_UNSUPPORTED', `the CryptoKey is not extractable; ${advice}`);
  }
  return (await crypto.subtle.exportKey('jwk', key)) as JsonObject;
}

function exportKeyObject(key: NodeKey): JsonObject {
  try {
    return key.export({ format: 'jwk' });
  } catch {
    throw new CoreError('KEY_UNSUPPORTED', 'the KeyObject is of a type that has no JWK form');
  }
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
