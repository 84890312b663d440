// The multibase form of a public key, as did:key and `publicKeyMultibase` use it.
import { importPublicKey, type PublicKey } from '@actect/core';
import { decodeBase64url, encodeBase64url } from '@actect/core/internal';
import { base58 } from '@scure/base';

// The multicodec numbers 0xed and 0x1200, as varints.
const ED25519 = [0xed, 0x01];
const P256 = [0x80, 0x24];

/** Base58 takes quadratic time, so the length is checked first. */
const MULTIKEY = /^z[1-9A-HJ-NP-Za-km-z]{47,48}$/;

export function encodeMultikey({ jwk }: PublicKey): string {
  const bytes = (member: string) => decodeBase64url(member) as Uint8Array;
  // A compressed point is x, after a byte that gives the parity of y (SEC 1 §2.3.3).
  const prefix = jwk.kty === 'OKP' ? ED25519 : [...P256, 2 + ((bytes(jwk.y).at(-1) as number) & 1)];
  return `z${base58.encode(Uint8Array.of(...prefix, ...bytes(jwk.x)))}`;
}

/** Gives `undefined` unless the text is an Ed25519 key or a compressed point on P-256. */
export async function decodeMultikey(text: string, kid: string): Promise<PublicKey | undefined> {
  if (!MULTIKEY.test(text)) return undefined;
  const bytes = base58.decode(text.slice(1));
  const hasCodec = (codec: number[]) => codec.every((byte, index) => bytes[index] === byte);
  const raw = bytes.slice(2);
  try {
    if (hasCodec(ED25519))
      return await importPublicKey({ kty: 'OKP', crv: 'Ed25519', x: encodeBase64url(raw) }, { kid });
    if (!hasCodec(P256)) return undefined;
    const point = await crypto.subtle.importKey('raw', raw, { name: 'ECDSA', namedCurve: 'P-256' }, true, [
      'verify',
    ]);
    return await importPublicKey(await crypto.subtle.exportKey('jwk', point), { kid });
  } catch {
    return undefined;
  }
}
