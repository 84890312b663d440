import { base64, hex } from '@scure/base';

/** Gives `undefined` unless the text is the one padded encoding of its bytes (RFC 4648 §4). */
export function decodeBase64(text: string): Uint8Array | undefined {
  try {
    const bytes = base64.decode(text);
    return base64.encode(bytes) === text ? bytes : undefined;
  } catch {
    return undefined;
  }
}

export function hashToBase64(hash: string): string {
  return base64.encode(hex.decode(hash));
}

export function hashFromBase64(text: string): string | undefined {
  const bytes = decodeBase64(text);
  return bytes?.length === 32 ? hex.encode(bytes) : undefined;
}
