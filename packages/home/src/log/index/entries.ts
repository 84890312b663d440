import { type ChainedEntry, EntryReader } from '../entries.js';
import type { LedgerIndex } from './ledger-index.js';

/** The filters of `actect log` that say how far back to look. */
export interface Bounds {
  readonly last?: number;
  readonly after?: number;
  readonly since?: number;
}

/** A call is three events, and some calls are routine. */
const EVENTS_FOR_AN_ENTRY = 16;

export const hasBounds = ({ last, after, since }: Bounds) => (last ?? after ?? since) !== undefined;

/** An offset from which all the wanted entries can be read, with a reader that knows what they cite from before it. */
export async function findStart(
  index: LedgerIndex,
  { last, after = -1, since }: Bounds,
  matches: (entry: ChainedEntry) => boolean,
): Promise<{ reader: EntryReader; offset: number }> {
  async function readerAt(sequence: number) {
    const reader = new EntryReader();
    for await (const event of index.eventsCitedFrom(sequence)) reader.read(event);
    return reader;
  }
  async function hasEnough(sequence: number, wanted: number) {
    const reader = await readerAt(sequence);
    let count = 0;
    for await (const event of index.eventsFrom(sequence)) {
      const found = reader.read(event);
      if (found && matches(found) && ++count >= wanted) break;
    }
    return count >= wanted;
  }

  let from = Math.max(index.start, after + 1, since === undefined ? 0 : await index.firstSince(since));
  for (
    let span = EVENTS_FOR_AN_ENTRY * (last ?? Number.POSITIVE_INFINITY);
    index.end.size - span > from;
    span = 8 * span + 1
  )
    if (await hasEnough(index.end.size - span, last ?? 0)) from = index.end.size - span;
  return { reader: await readerAt(from), offset: await index.offsetOf(from) };
}
