import { exportJWK } from 'jose/key/export';
import { generateKeyPair } from 'jose/key/generate/keypair';
import { platform } from '#platform';
import { encodeUtf8 } from './bytes.js';
import { digestJson } from './digest.js';
import { isWeakEd25519Key } from './ed25519.js';
import { CoreError } from './errors.js';
import { ALGORITHMS, algorithmOf, type KeySource, keyMember, publicPart, readJwk } from './key-formats.js';
import type { Algorithm, JsonObject, PrivateJwk, PublicJwk, Signer, Verifier } from './types.js';

export interface PublicKey extends Verifier {
  readonly kid: string;
  readonly jwk: PublicJwk;
}

export interface PrivateKey extends Signer {
  readonly publicKey: PublicKey;
  /** The secret. It is behind a method so that logging or serialising a key cannot reveal it. */
  exportJwk(): PrivateJwk & { alg: Algorithm; kid: string };
}

export interface KeyOptions {
  /** Names the key, and chooses it from a JWK Set. Default: the JWK's own `kid`, else its thumbprint. */
  kid?: string;
}

/**
 * Makes a new private key. Share its `publicKey`, and keep the result of `exportJwk()` secret.
 *
 * @example
 * ```js
 * import { generateKey } from '@actect/core';
 *
 * const key = await generateKey('EdDSA');
 * console.log(key.kid, key.publicKey.jwk);
 * ```
 */
export async function generateKey(alg: Algorithm = 'ES256', options?: KeyOptions): Promise<PrivateKey> {
  if (!ALGORITHMS.includes(alg))
    throw new CoreError('KEY_UNSUPPORTED', 'the algorithm must be ES256 or EdDSA');
  const { privateKey } = await generateKeyPair(alg, { extractable: true });
  return importPrivateKey(await exportJWK(privateKey), options);
}

/**
 * Reads a public key from any {@link KeySource}, or from a certificate, which is not validated.
 *
 * @example
 * ```js
 * import { generateKey, importPublicKey } from '@actect/core';
 *
 * const shared = JSON.stringify((await generateKey()).publicKey.jwk);
 * const publicKey = await importPublicKey(shared);
 * ```
 */
export async function importPublicKey(source: KeySource, { kid }: KeyOptions = {}): Promise<PublicKey> {
  const jwk = await readJwk(source, kid);
  if (jwk.d !== undefined)
    throw new CoreError('KEY_NOT_PUBLIC', 'a private key was given where a public key belongs');
  return toPublicKey(jwk, kid);
}

/**
 * Reads a private key from any {@link KeySource}. For one that cannot be read, there is `createSigner`.
 *
 * @example
 * ```js
 * import { generateKey, importPrivateKey } from '@actect/core';
 *
 * const saved = JSON.stringify((await generateKey()).exportJwk());
 * const key = await importPrivateKey(saved);
 * ```
 */
export async function importPrivateKey(source: KeySource, options: KeyOptions = {}): Promise<PrivateKey> {
  const jwk = await readJwk(source, options.kid);
  if (jwk.d === undefined)
    throw new CoreError('KEY_NOT_PRIVATE', 'a public key was given where a private key belongs');
  const publicKey = await toPublicKey(jwk, options.kid);
  const privateJwk = { ...publicKey.jwk, d: keyMember(jwk, 'd') };
  const sign = await platform.importSign(privateJwk).catch(refuseMismatch);

  // Node takes both halves on trust, and a mismatch would show only as others' failed verifications.
  const probe = encodeUtf8('actect key pair check');
  if (!(await publicKey.verify(probe, await sign(probe)))) refuseMismatch();

  const { alg, kid } = publicKey;
  return { alg, kid, publicKey, sign, exportJwk: () => ({ ...privateJwk, alg, kid }) };
}

/** The key's RFC 7638 thumbprint. A {@link PublicJwk} holds exactly the members that it covers. */
export function thumbprint(key: PublicKey): string {
  return digestJson(key.jwk);
}

/** The same key, verifying on other threads, for a caller that has many signatures in hand. */
export async function inBackground(key: PublicKey): Promise<PublicKey> {
  return { ...key, verify: await platform.importVerify(key.jwk, { background: true }) };
}

async function toPublicKey(source: JsonObject, chosenKid: string | undefined): Promise<PublicKey> {
  const jwk = publicPart(source);
  const kid = chosenKid ?? source.kid ?? digestJson(jwk);
  if (typeof kid !== 'string' || kid === '')
    throw new CoreError('KEY_MALFORMED', 'a kid must be a non-empty string');
  if (jwk.kty === 'OKP' && isWeakEd25519Key(jwk.x)) {
    throw new CoreError('KEY_MALFORMED', 'the Ed25519 key has small order or is not in canonical form');
  }
  const verify = await platform.importVerify(jwk).catch(() => {
    throw new CoreError('KEY_MALFORMED', 'the public key is not a point on its curve');
  });
  return { alg: algorithmOf(jwk), kid, jwk, verify };
}

function refuseMismatch(): never {
  throw new CoreError('KEY_PAIR_MISMATCH', 'the private and public halves of the key do not belong together');
}
