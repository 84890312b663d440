const ID_BYTES = 16;
const HEX_CODES = Array.from('0123456789abcdef', (digit) => digit.charCodeAt(0));

// Drawn in bulk and spelled in one step: cutting the hyphens out of `randomUUID` costs more than hashing an event.
const random = new Uint8Array(256 * ID_BYTES);
const codes: number[] = new Array(2 * ID_BYTES).fill(0);
let used = random.length;

/** A random id for an event or a call: a version 4 UUID (RFC 9562 §5.4) without its hyphens. */
export function newId(): string {
  if (used === random.length) {
    crypto.getRandomValues(random);
    used = 0;
  }
  for (let index = 0; index < ID_BYTES; index++) {
    let byte = random[used++] as number;
    if (index === 6) byte = 0x40 | (byte & 0x0f);
    if (index === 8) byte = 0x80 | (byte & 0x3f);
    codes[2 * index] = HEX_CODES[byte >> 4] as number;
    codes[2 * index + 1] = HEX_CODES[byte & 0x0f] as number;
  }
  return String.fromCharCode(...codes);
}
