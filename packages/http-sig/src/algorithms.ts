// Algorithms, RFC 9421 §3.3. A key names its one algorithm as JWS does, and nothing in a message can
// change it (§7.3.6).
import { quote } from '@actect/core/internal';
import { HttpSigError } from './errors.js';

interface Definition {
  /** The name in the registry of §6.2. A JWS algorithm without one is signalled by the key alone (§3.3.7). */
  readonly registeredName?: string;
  readonly kty: 'EC' | 'OKP' | 'RSA' | 'oct';
  readonly crv?: string;
  readonly webCrypto: { readonly name: string; readonly hash?: string; readonly saltLength?: number };
  /** For ECDSA, the length of `r` then `s`. */
  readonly signatureBytes?: number;
}

const pss = (bits: number): Definition => ({
  kty: 'RSA',
  // The salt is as long as the hash (§3.3.1), not as long as the key allows.
  webCrypto: { name: 'RSA-PSS', hash: `SHA-${bits}`, saltLength: bits / 8 },
});
const pkcs1 = (bits: number): Definition => ({
  kty: 'RSA',
  webCrypto: { name: 'RSASSA-PKCS1-v1_5', hash: `SHA-${bits}` },
});
const hmac = (bits: number): Definition => ({ kty: 'oct', webCrypto: { name: 'HMAC', hash: `SHA-${bits}` } });
const ecdsa = (curveBits: number, hashBits: number): Definition => ({
  kty: 'EC',
  crv: `P-${curveBits}`,
  webCrypto: { name: 'ECDSA', hash: `SHA-${hashBits}` },
  signatureBytes: 2 * Math.ceil(curveBits / 8),
});

const DEFINITIONS = {
  PS512: { ...pss(512), registeredName: 'rsa-pss-sha512' },
  RS256: { ...pkcs1(256), registeredName: 'rsa-v1_5-sha256' },
  HS256: { ...hmac(256), registeredName: 'hmac-sha256' },
  ES256: { ...ecdsa(256, 256), registeredName: 'ecdsa-p256-sha256' },
  ES384: { ...ecdsa(384, 384), registeredName: 'ecdsa-p384-sha384' },
  EdDSA: { kty: 'OKP', crv: 'Ed25519', webCrypto: { name: 'Ed25519' }, registeredName: 'ed25519' },
  ES512: ecdsa(521, 512),
  PS256: pss(256),
  PS384: pss(384),
  RS384: pkcs1(384),
  RS512: pkcs1(512),
  HS384: hmac(384),
  HS512: hmac(512),
} as const satisfies Record<string, Definition>;

export type SignatureAlgorithm = keyof typeof DEFINITIONS;

export const ALGORITHMS: ReadonlyMap<string, Definition> = new Map(Object.entries(DEFINITIONS));

/** RFC 9864 gives EdDSA on Ed25519 a second name. */
export const canonicalAlgorithm = (alg: string): string => (alg === 'Ed25519' ? 'EdDSA' : alg);

export function isAllowed(alg: string, allowed: readonly string[]): boolean {
  return allowed.some((name) => canonicalAlgorithm(name) === canonicalAlgorithm(alg));
}

export function definitionOf(alg: string): Definition {
  const definition = ALGORITHMS.get(canonicalAlgorithm(alg));
  if (definition) return definition;
  throw new HttpSigError('SIG_ALGORITHM', `${quote(String(alg))} is not a supported JWS algorithm`);
}

/** §3.2 step 6: a signature that names an algorithm must name the key's. */
export function checkNamedAlgorithm(keyAlg: string, named: string | undefined): void {
  const { registeredName } = definitionOf(keyAlg);
  if (named !== undefined && named !== registeredName) {
    throw new HttpSigError('SIG_ALGORITHM', `the key is for ${keyAlg}, not ${quote(named)} (RFC 9421 §3.2)`);
  }
}
