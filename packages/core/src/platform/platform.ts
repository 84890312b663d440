import type { PrivateJwk, PublicJwk, Signer, Verifier } from '../types.js';

export interface Hasher {
  update(chunk: Uint8Array): unknown;
  digest(): Uint8Array;
}

/** The primitives that `node:crypto` does several times faster than the portable libraries. */
export interface Platform {
  /** Text is hashed as UTF-8. */
  sha256(data: Uint8Array | string): Uint8Array;
  sha256Hex(data: Uint8Array | string): string;
  sha256Base64url(data: Uint8Array | string): string;
  createHasher(algorithm: 'sha256' | 'sha512'): Hasher;
  encodeUtf8(text: string): Uint8Array;
  encodeBase64url(data: Uint8Array | string): string;
  /** Gives `undefined` unless the text is the one unpadded encoding of its bytes. */
  decodeBase64url(text: string): Uint8Array | undefined;
  /** `background` keeps the work off this thread. That is slower for one signature, and faster for many at once. */
  importVerify(jwk: PublicJwk, options?: { background?: boolean }): Promise<Verifier['verify']>;
  importSign(jwk: PrivateJwk): Promise<Signer['sign']>;
}
