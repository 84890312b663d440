import { platform } from '#platform';

export const { createHasher, decodeBase64url, encodeBase64url, encodeUtf8, sha256, sha256Hex } = platform;

/** Takes the same time wherever two arrays of one length differ. */
export function equalBytes(left: Uint8Array, right: Uint8Array): boolean {
  if (left.length !== right.length) return false;
  let difference = 0;
  for (let index = 0; index < left.length; index++) {
    difference |= (left[index] as number) ^ (right[index] as number);
  }
  return difference === 0;
}
