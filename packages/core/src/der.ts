// As much of DER (X.690) as it takes to tell key files apart and to read their integers.

export const TAG = { integer: 0x02, bitString: 0x03, octetString: 0x04, sequence: 0x30 } as const;

export interface Element {
  readonly tag: number;
  readonly content: Uint8Array;
}

/** The members of the one SEQUENCE that fills `bytes`, or `undefined` if they are anything else. */
export function readSequence(bytes: Uint8Array): Element[] | undefined {
  const [only] = readElements(bytes, 1) ?? [];
  return only?.tag === TAG.sequence ? readElements(only.content, MAX_MEMBERS) : undefined;
}

/** The integers of a SEQUENCE that holds nothing else, each big-endian and without leading zeros. */
export function readIntegers(bytes: Uint8Array): Uint8Array[] | undefined {
  const members = readSequence(bytes);
  if (!members?.every(({ tag }) => tag === TAG.integer)) return undefined;
  return members.map(({ content }) => {
    const first = content.findIndex((byte) => byte !== 0);
    return content.subarray(first === -1 ? content.length : first);
  });
}

/** An RSA private key has the most. */
const MAX_MEMBERS = 9;

function readElements(bytes: Uint8Array, most: number): Element[] | undefined {
  const elements: Element[] = [];
  for (let rest = bytes; rest.length > 0; ) {
    const [tag = 0, size] = rest;
    if (size === undefined || elements.length === most) return undefined;
    // From 128 on, the low bits count the bytes in which the length follows.
    const start = size < 0x80 ? 2 : 2 + (size & 0x7f);
    const length = size < 0x80 ? size : rest.subarray(2, start).reduce((sum, byte) => sum * 256 + byte, 0);
    if (start + length > rest.length) return undefined;
    elements.push({ tag, content: rest.subarray(start, start + length) });
    rest = rest.subarray(start + length);
  }
  return elements;
}

/** Turns an `ECDSA-Sig-Value` (RFC 3279 §2.2.3) into `r` then `s`, which fill `length` bytes between them. */
export function ecdsaFromDer(der: Uint8Array, length: number): Uint8Array | undefined {
  const [r, s, ...others] = readIntegers(der) ?? [];
  const half = length / 2;
  if (!r || !s || others.length > 0 || r.length > half || s.length > half) return undefined;
  const signature = new Uint8Array(length);
  signature.set(r, half - r.length);
  signature.set(s, length - s.length);
  return signature;
}
