import { ArchiveTamperError, LedgerError, type LedgerErrorCode } from './errors.js';
import type { JEPEvent, NewEvent } from './event.js';
import { ChainReader } from './replay/chain-reader.js';
import { MAX_FIRST_LINE_BYTES, segmentStartIn } from './segment.js';
import type { LedgerStorage, StorageQuery, StorageView } from './storage.js';
import type { Cursor } from './writer/cursor.js';

/** A place between two events: after `size` events and `offset` bytes. `hash` is that of the event before it. */
export type Position = { readonly size: number; readonly offset: number; readonly hash: string | null };

export const BEGINNING: Position = { size: 0, offset: 0, hash: null };

/** The growing end of an archive, for those who keep something in step with it. */
export interface Tail {
  /** How far this writer has verified the archive. */
  position(): Position;
  /**
   * Hands over every event from the first, or from `position` on, in order, as the writer verifies or writes it, until
   * the result is called. From `position` on, it passes over segments that were dropped before it reached them.
   */
  watch(visit: (event: JEPEvent) => void, from: 'start' | 'cursor'): () => void;
  /** Where the live segment began when this writer last looked. */
  segmentOffset(): number;
  /** Closes the live segment if `opening`, asked with the lock held and every event seen, gives the next one's first events. */
  openSegment(opening: () => readonly NewEvent[] | undefined): Promise<void>;
  /** Verifies what others have added. With `readSeal`, it also reads their latest checkpoint. */
  catchUp(options: { readSeal: boolean }): Promise<void>;
  /** Appends only if `admit`, asked with the lock held and every event seen, agrees. Otherwise it gives no events. */
  appendIf(events: readonly NewEvent[], admit: () => boolean): Promise<JEPEvent[]>;
  /** Visits the events between two positions. It throws an `ArchiveTamperError` unless they join the two. */
  read(from: Position, to: Position, visit: (event: JEPEvent) => void): Promise<void>;
}

export function positionOf({ tip, offset, line }: Cursor): Position {
  return { size: tip.size, offset: offset + line.length, hash: tip.hash };
}

/** Asks a storage what it holds, and changes nothing. */
export async function look(storage: LedgerStorage, query: Partial<StorageQuery> = {}): Promise<StorageView> {
  let found: StorageView | undefined;
  await storage.transact({ offset: 0, maxBytes: 0, seal: false, ...query }, (view) => {
    found = view;
    return undefined;
  });
  return found as StorageView;
}

/** The start of the segment at this offset, or of the next one that has not been dropped. */
export async function segmentAt(storage: LedgerStorage, offset: number): Promise<Position> {
  const { bytes, resumesWith } = await look(storage, { offset, maxBytes: MAX_FIRST_LINE_BYTES });
  const start = segmentStartIn(resumesWith ?? bytes);
  return start ? { size: start.tip.size, offset: start.offset, hash: start.tip.hash } : BEGINNING;
}

const PAGE_BYTES = 256 * 1024;

export async function readBetween(
  { storage, maxLineBytes }: { storage: LedgerStorage; maxLineBytes: number },
  [from, to]: readonly [Position, Position],
  visit: (event: JEPEvent) => void,
): Promise<void> {
  const reader = new ChainReader(maxLineBytes);
  reader.size = from.size;
  reader.lastHash = from.hash;
  const refuse = (code: LedgerErrorCode, reason: string) =>
    new ArchiveTamperError(code, `the archive is damaged after ${reader.size} events: ${reason}`);
  try {
    for await (const events of reader.read(pages(storage, from.offset, to.offset)))
      for (const event of events) visit(event);
  } catch (error) {
    throw reader.isFault(error) ? refuse(error.code, error.message) : error;
  }
  if (reader.lastHash !== to.hash)
    throw refuse('LEDGER_PREV_HASH_MISMATCH', 'they do not lead to its last one');
}

async function* pages(storage: LedgerStorage, start: number, end: number): AsyncGenerator<Uint8Array> {
  for (let offset = start; offset < end; offset += PAGE_BYTES) {
    const { bytes, resumesWith } = await look(storage, {
      offset,
      maxBytes: Math.min(PAGE_BYTES, end - offset),
    });
    if (resumesWith)
      throw new LedgerError(
        'LEDGER_SEGMENT_MISMATCH',
        `the segment that holds byte ${offset} is archived, missing or cut`,
      );
    yield bytes;
  }
}
