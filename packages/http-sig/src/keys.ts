// Keys for every algorithm of RFC 9421 §3.3, in the shape of core's signers and verifiers.
import {
  CoreError,
  importPrivateKey,
  importPublicKey,
  type JsonObject,
  type KeySource,
  type Signer,
  type SignWith,
  type Verifier,
} from '@actect/core';
import { encodeBase64url, pemFromDer, readJwk, verifiedSign } from '@actect/core/internal';
import { calculateJwkThumbprint } from 'jose/jwk/thumbprint';
import { ALGORITHMS, canonicalAlgorithm, definitionOf, type SignatureAlgorithm } from './algorithms.js';

export interface ImportOptions {
  /** By JWS name or by RFC 9421 name. Needed for RSA keys and secrets, unless the JWK has an `alg`. */
  alg?: SignatureAlgorithm | (string & {});
  /** Names the key, and chooses it from a JWK Set. Default: its own `kid`, else (not for a secret) its thumbprint. */
  kid?: string;
}

/** Bare bytes are always a key file, so that a public key can never be taken for a secret. */
export interface HmacSecret {
  readonly secret: Uint8Array;
}

export interface NamedVerifier extends Verifier<string> {
  readonly kid: string;
}

/** Reads a private key from any {@link KeySource}, or an HMAC secret. */
export async function importSigner(
  source: KeySource | HmacSecret,
  options: ImportOptions = {},
): Promise<Signer<string>> {
  const { jwk, alg, kid } = await readKey(source, options);
  if (alg === 'ES256' || alg === 'EdDSA') return importPrivateKey(jwk, { kid });
  if (jwk.kty !== 'oct' && jwk.d === undefined) {
    throw new CoreError('KEY_NOT_PRIVATE', 'a public key was given where a private key belongs');
  }
  const { key, algorithm } = await importCryptoKey(jwk, alg, 'sign');
  const sign = async (message: Uint8Array) =>
    new Uint8Array(await crypto.subtle.sign(algorithm, key, message as BufferSource));
  return { alg, kid, sign };
}

/** Reads a public key from any {@link KeySource} or a certificate (not validated), or an HMAC secret. */
export async function importVerifier(
  source: KeySource | HmacSecret,
  options: ImportOptions = {},
): Promise<NamedVerifier> {
  const { jwk, alg, kid } = await readKey(source, options);
  if (['d', 'p', 'q', 'dp', 'dq', 'qi', 'oth'].some((member) => member in jwk)) {
    throw new CoreError('KEY_NOT_PUBLIC', 'a private key was given where a public key belongs');
  }
  if (alg === 'ES256' || alg === 'EdDSA') return importPublicKey(jwk, { kid });
  const { key, algorithm } = await importCryptoKey(jwk, alg, 'verify');
  const verify = (message: Uint8Array, signature: Uint8Array) =>
    crypto.subtle.verify(algorithm, key, signature as BufferSource, message as BufferSource);
  return { alg, kid, verify };
}

/**
 * Makes a signer from a public key and a private `CryptoKey`, or a function that calls a key service. It checks each
 * signature against the public key, and converts ECDSA signatures from DER.
 */
export async function createSigner(
  publicSource: KeySource,
  signWith: SignWith,
  options: ImportOptions = {},
): Promise<Signer<string>> {
  const verifier = await importVerifier(publicSource, options);
  const { alg, kid } = verifier;
  return { alg, kid, sign: verifiedSign(verifier, signWith, definitionOf(alg)) };
}

async function readKey(source: KeySource | HmacSecret, options: ImportOptions) {
  const jwk = isSecret(source) ? readSecret(source) : await readJwk(source, options.kid, PEM_ALGORITHMS);
  if (jwk.use !== undefined && jwk.use !== 'sig') throw unsupported('the key is not for signatures');
  const alg = chooseAlgorithm(jwk, options.alg);
  // A secret's thumbprint would let anyone test guesses at it.
  const kid = options.kid ?? jwk.kid ?? (jwk.kty === 'oct' ? undefined : await thumbprintOf(jwk));
  if (typeof kid !== 'string' || kid === '') throw malformed('the key needs a "kid"');
  return { jwk, alg, kid };
}

function thumbprintOf(jwk: JsonObject): Promise<string> {
  return calculateJwkThumbprint(jwk).catch(() => {
    throw malformed('the JWK lacks a member that its type requires');
  });
}

/** One algorithm for each kind of asymmetric key. */
const PEM_ALGORITHMS = ['ES256', 'EdDSA', 'RS256', 'ES384', 'ES512'];

const isSecret = (source: unknown): source is HmacSecret =>
  (source as Partial<HmacSecret> | undefined)?.secret instanceof Uint8Array;

function readSecret({ secret }: HmacSecret): JsonObject {
  // Anyone who has a public key could sign with it as a secret (RFC 9421 §7.3.6).
  if (pemFromDer(secret) || /-----BEGIN |"kty"/.test(new TextDecoder().decode(secret))) {
    throw malformed('a key file cannot be an HMAC secret');
  }
  return { kty: 'oct', k: encodeBase64url(secret) };
}

/** The one algorithm that fits the key's type and curve and every name given. There is no fallback. */
function chooseAlgorithm(jwk: JsonObject, chosen: string | undefined): string {
  const names = [chosen, jwk.alg].filter((name) => name !== undefined);
  const [only, ...others] = [...ALGORITHMS].filter(
    ([alg, { kty, crv, registeredName }]) =>
      kty === jwk.kty &&
      crv === jwk.crv &&
      names.every((name) => canonicalAlgorithm(name as string) === alg || name === registeredName),
  );
  if (!only) throw unsupported('no supported algorithm fits both the key and its "alg"');
  if (others.length > 0) throw unsupported('several algorithms fit the key; choose one with "alg"');
  return only[0];
}

const MIN_RSA_BITS = 2048;

async function importCryptoKey(jwk: JsonObject, alg: string, usage: KeyUsage) {
  const { webCrypto: algorithm, crv: namedCurve } = definitionOf(alg);
  // WebCrypto would check these members against its own names; they are settled by now.
  const material = { ...jwk, alg: undefined, key_ops: undefined };
  const key = await crypto.subtle
    .importKey('jwk', material, { ...algorithm, namedCurve }, false, [usage])
    .catch(() => {
      throw malformed(`the key material is not valid for ${alg}`);
    });
  // RFC 7518 §3.2, §3.3 and §3.5.
  const { modulusLength, length } = key.algorithm as { modulusLength?: number; length?: number };
  const minimum = jwk.kty === 'RSA' ? MIN_RSA_BITS : Number(alg.slice('HS'.length));
  if ((modulusLength ?? length ?? minimum) < minimum) {
    throw unsupported(`a key for ${alg} must have at least ${minimum} bits`);
  }
  // With an exponent of 1, a padded hash is its own signature.
  const { publicExponent } = key.algorithm as Partial<RsaKeyAlgorithm>;
  if (publicExponent?.length === 1 && publicExponent[0] === 1)
    throw unsupported('an RSA exponent cannot be 1');
  return { key, algorithm };
}

const malformed = (detail: string) => new CoreError('KEY_MALFORMED', detail);
const unsupported = (detail: string) => new CoreError('KEY_UNSUPPORTED', detail);
