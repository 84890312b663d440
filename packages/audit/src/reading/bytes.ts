import { BUNDLE_START } from '../bundle/format.js';
import type { Source } from '../source.js';
import { assertNotUtf16 } from './encoding.js';

const SNIFFED_BYTES = 256;
/** A page hands over a whole file at once, and should still see progress. */
const MAX_CHUNK_BYTES = 256 * 1024;

const BYTE_ORDER_MARK = [0xef, 0xbb, 0xbf];

/**
 * Tells a bundle from a ledger without reading twice, so that a source may be a pipe. It drops a byte order
 * mark, which an editor may have added and no hash covers.
 */
export async function openBytes(source: Source, onBytes: (total: number) => void = () => {}) {
  const chunks = (async function* () {
    yield* source.readArchive();
  })();
  // Copies, because a source may fill the same buffer again.
  const head: Uint8Array[] = [];
  const decoder = new TextDecoder();
  let start = '';
  while (start.length < SNIFFED_BYTES) {
    const { done, value } = await chunks.next();
    if (done) break;
    start += decoder.decode(value.subarray(0, 2 * SNIFFED_BYTES), { stream: true });
    head.push(start.length < SNIFFED_BYTES ? new Uint8Array(value) : value);
  }

  try {
    assertNotUtf16(start, source.name);
  } catch (error) {
    await chunks.return(undefined);
    throw error;
  }

  const opening = head.flatMap((chunk) => [...chunk.subarray(0, BYTE_ORDER_MARK.length)]);
  let toSkip = BYTE_ORDER_MARK.every((byte, index) => opening[index] === byte) ? BYTE_ORDER_MARK.length : 0;

  async function* bytes(): AsyncGenerator<Uint8Array> {
    let total = 0;
    try {
      for (const part of [head, chunks]) {
        for await (const chunk of part) {
          const skipped = Math.min(toSkip, chunk.length);
          toSkip -= skipped;
          total += skipped;
          for (let offset = skipped; offset < chunk.length; offset += MAX_CHUNK_BYTES) {
            const piece = chunk.subarray(offset, offset + MAX_CHUNK_BYTES);
            yield piece;
            total += piece.length;
            onBytes(total);
          }
        }
      }
    } finally {
      await chunks.return(undefined);
    }
  }
  return { isBundle: BUNDLE_START.test(start), bytes: bytes() };
}
