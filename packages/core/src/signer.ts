// Signers whose secret cannot be read: it is in a key service, a hardware token or a CryptoKey.
import { ecdsaFromDer } from './der.js';
import { CoreError } from './errors.js';
import { isCryptoKey, type KeySource } from './key-formats.js';
import { importPublicKey, type KeyOptions, type PublicKey } from './keys.js';
import type { MaybePromise, Signer, Verifier } from './types.js';

/**
 * A private `CryptoKey`, or a function that has the whole message signed elsewhere. For ECDSA, the function may
 * return DER or `r` then `s`. The key is described by its shape, so that Node's type for it fits as a browser's does.
 */
export type SignWith =
  | { readonly type: string; readonly extractable: boolean }
  | ((message: Uint8Array) => MaybePromise<Uint8Array | ArrayBuffer>);

/**
 * Makes a signer from a public key and a way to sign. It checks each signature against that key, so a wrong key or
 * a wrong setting of the service shows here, and not as somebody else's failed verification.
 *
 * @example
 * const signer = await createSigner(spkiBytes, (message) => service.sign(message));
 */
export async function createSigner(
  publicSource: KeySource,
  signWith: SignWith,
  options?: KeyOptions,
): Promise<Signer & { readonly publicKey: PublicKey }> {
  const publicKey = await importPublicKey(publicSource, options);
  const { alg, kid } = publicKey;
  return { alg, kid, publicKey, sign: verifiedSign(publicKey, signWith, SCHEMES[alg]) };
}

interface Scheme {
  readonly webCrypto: { readonly name: string };
  /** For ECDSA, the length of `r` then `s`. */
  readonly signatureBytes?: number;
}

const SCHEMES = {
  ES256: { webCrypto: { name: 'ECDSA', hash: 'SHA-256' }, signatureBytes: 64 },
  EdDSA: { webCrypto: { name: 'Ed25519' } },
};

/** The `sign` of a signer that returns only what `verifier` accepts. */
export function verifiedSign(verifier: Verifier<string>, signWith: SignWith, scheme: Scheme): Signer['sign'] {
  const sign = typeof signWith === 'function' ? signWith : cryptoKeySign(signWith, scheme);
  return async (message) => {
    const output = await sign(message);
    const bytes = output instanceof ArrayBuffer ? new Uint8Array(output) : output;
    if (!ArrayBuffer.isView(bytes))
      throw new CoreError('SIGNER_OUTPUT', 'a signer must return bytes; if it has base64 text, decode it');
    // DER can have the very length of r and s, so only the key can tell which form this is.
    const converted = scheme.signatureBytes && ecdsaFromDer(bytes, scheme.signatureBytes);
    if (converted && (await verifier.verify(message, converted))) return converted;
    if (await verifier.verify(message, bytes)) return bytes;
    throw new CoreError(
      'KEY_PAIR_MISMATCH',
      `the signature does not verify with the public key; sign the whole message with that key's private half, as ${verifier.alg}`,
    );
  };
}

function cryptoKeySign(key: unknown, { webCrypto }: Scheme) {
  if (!isCryptoKey(key) || key.type !== 'private' || !key.usages.includes('sign'))
    throw new CoreError(
      'KEY_NOT_PRIVATE',
      'give a function that signs, or a private CryptoKey that may sign',
    );
  if (key.algorithm.name !== webCrypto.name)
    throw new CoreError(
      'KEY_PAIR_MISMATCH',
      `the CryptoKey is for ${key.algorithm.name}, not ${webCrypto.name}`,
    );
  return (message: Uint8Array) => crypto.subtle.sign(webCrypto, key, message as BufferSource);
}
