import { sha256, sha512 } from '@noble/hashes/sha2.js';
import { base64urlnopad, hex } from '@scure/base';
import { importJWK } from 'jose/key/import';
import type { PublicJwk } from '../types.js';
import type { Platform } from './platform.js';

const encoder = new TextEncoder();
const toBytes = (data: Uint8Array | string) => (typeof data === 'string' ? encoder.encode(data) : data);

async function importCryptoKey(jwk: PublicJwk) {
  const key = (await importJWK({ ...jwk }, jwk.kty === 'EC' ? 'ES256' : 'EdDSA')) as CryptoKey;
  return { key, algorithm: jwk.kty === 'EC' ? { name: 'ECDSA', hash: 'SHA-256' } : { name: 'Ed25519' } };
}

export const platform: Platform = {
  sha256: (data) => sha256(toBytes(data)),
  sha256Hex: (data) => hex.encode(sha256(toBytes(data))),
  sha256Base64url: (data) => base64urlnopad.encode(sha256(toBytes(data))),
  createHasher: (algorithm) => ({ sha256, sha512 })[algorithm].create(),
  encodeUtf8: toBytes,
  encodeBase64url: (data) => base64urlnopad.encode(toBytes(data)),

  decodeBase64url(text) {
    try {
      return base64urlnopad.decode(text);
    } catch {
      return undefined;
    }
  },

  async importVerify(jwk) {
    const { key, algorithm } = await importCryptoKey(jwk);
    return (message, signature) =>
      crypto.subtle.verify(algorithm, key, signature as BufferSource, message as BufferSource);
  },

  async importSign(jwk) {
    const { key, algorithm } = await importCryptoKey(jwk);
    return async (message) =>
      new Uint8Array(await crypto.subtle.sign(algorithm, key, message as BufferSource));
  },
};
