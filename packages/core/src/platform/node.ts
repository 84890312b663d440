import { Buffer } from 'node:buffer';
import { createHash, createPrivateKey, createPublicKey, hash, sign, verify } from 'node:crypto';
import type { PublicJwk } from '../types.js';
import type { Platform } from './platform.js';

// Node's default for ECDSA is DER; JWS and RFC 9421 both want r then s.
const dsaEncoding = 'ieee-p1363';

// Ed25519 hashes the message itself, so Node takes no digest name for it.
const digestFor = (jwk: PublicJwk) => (jwk.kty === 'EC' ? 'sha256' : null);

export const platform: Platform = {
  sha256: (data) => hash('sha256', data, 'buffer'),
  sha256Hex: (data) => hash('sha256', data, 'hex'),
  sha256Base64url: (data) => hash('sha256', data, 'base64url'),
  createHasher: (algorithm) => createHash(algorithm),
  encodeUtf8: (text) => Buffer.from(text),
  encodeBase64url: (data) => Buffer.from(data).toString('base64url'),

  decodeBase64url(text) {
    // Buffer skips characters that it does not know, so only the round trip shows a clean input.
    const bytes = Buffer.from(text, 'base64url');
    return bytes.toString('base64url') === text ? bytes : undefined;
  },

  async importVerify(jwk, { background } = {}) {
    const key = { key: createPublicKey({ key: jwk, format: 'jwk' }), dsaEncoding } as const;
    const digest = digestFor(jwk);
    if (!background) return (message, signature) => verify(digest, message, key, signature);
    // A signature of the wrong length is an error here, where the other form just gives false.
    return (message, signature) =>
      new Promise((resolve) =>
        verify(digest, message, key, signature, (error, valid) => resolve(!error && valid)),
      );
  },

  async importSign(jwk) {
    const key = { key: createPrivateKey({ key: jwk, format: 'jwk' }), dsaEncoding } as const;
    const digest = digestFor(jwk);
    return (message) => sign(digest, message, key);
  },
};
