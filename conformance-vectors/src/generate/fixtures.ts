// What the recipes of every suite share. The keys are public knowledge and protect nothing.
import { Buffer } from 'node:buffer';
import { createECDH, createPrivateKey, hash } from 'node:crypto';
import { type Algorithm, importPrivateKey, type PrivateKey, type Signer } from '@actect/core';

/** 2026-01-01T00:00:00Z, the time at which cases are judged unless they say otherwise. */
export const NOW = 1_767_225_600;

/** What comes before the 32 bytes of an Ed25519 key in PKCS#8 (RFC 8410 §7). */
const ED25519_PKCS8_PREFIX = Buffer.from('302e020100300506032b657004220420', 'hex');

/** The same key for the same `kid` and algorithm, on every run. */
export function testKey(kid: string, alg: Algorithm = 'ES256'): Promise<PrivateKey> {
  const secret = hash('sha256', `actect conformance key ${alg} ${kid}`, 'buffer');
  if (alg === 'EdDSA') {
    const key = Buffer.concat([ED25519_PKCS8_PREFIX, secret]);
    const jwk = createPrivateKey({ key, format: 'der', type: 'pkcs8' }).export({ format: 'jwk' });
    return importPrivateKey(jwk, { kid });
  }
  const pair = createECDH('prime256v1');
  pair.setPrivateKey(secret);
  const point = pair.getPublicKey();
  const [x, y, d] = [point.subarray(1, 33), point.subarray(33), secret].map(base64url);
  return importPrivateKey({ kty: 'EC', crv: 'P-256', x, y, d }, { kid });
}

/** The same version 4 UUID for the same name, on every run. */
export function testUuid(name: string): string {
  const hex = hash('sha256', `actect conformance id ${name}`, 'hex');
  return hex.replace(/^(.{8})(.{4}).(.{3}).(.{3})(.{12}).*$/, '$1-$2-4$3-8$4-$5');
}

export const base64url = (data: Uint8Array | string) => Buffer.from(data).toString('base64url');

/** Signs any header and payload, however wrong. A string is taken as the part's exact text. */
export async function signRaw(
  header: object | string,
  payload: object | string,
  signer: Pick<Signer, 'sign'>,
): Promise<string> {
  const encode = (part: object | string) => base64url(typeof part === 'string' ? part : JSON.stringify(part));
  const signingInput = `${encode(header)}.${encode(payload)}`;
  return `${signingInput}.${base64url(await signer.sign(Buffer.from(signingInput)))}`;
}

const P256_ORDER = 0xffffffff00000000ffffffffffffffffbce6faada7179e84f3b9cac2fc632551n;

/** The other valid form of an ES256 token, with `s` replaced by `n - s`. It takes no key to make. */
export function withNegatedS(token: string): string {
  const cut = token.lastIndexOf('.') + 1;
  const signature = Buffer.from(token.slice(cut), 'base64url');
  const negated = P256_ORDER - BigInt(`0x${signature.toString('hex', 32)}`);
  signature.write(negated.toString(16).padStart(64, '0'), 32, 'hex');
  return token.slice(0, cut) + base64url(signature);
}
