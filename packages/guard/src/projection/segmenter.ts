import type { Clock } from '@actect/core';
import type { AppendOnlyEventArchive, JEPEvent } from '@actect/jep-ledger';
import { segmentAt, type Tail, tailOf } from '@actect/jep-ledger/internal';
import { readEvidence } from '../evidence/read.js';
import { eventsOfEntry } from '../evidence/recorder.js';
import { SegmentState } from './opening.js';
import { actorOf } from './successor.js';

export interface SegmentOptions {
  /** The size in bytes past which the live segment is closed. It is asked after each append, so it may change. */
  segmentSize?(): number | undefined;
  /** Told when a segment could not be closed. Calls go on meanwhile, and it is tried again. */
  onSegmentError?(error: unknown): void;
}

/** A segment closes by itself only once it is this many times as long as the next one's opening would be. */
const MIN_GAIN = 4;

/** Closes a ledger's live segment. Calls go on while it reads that segment, and wait only for the opening to be written. */
export class Segmenter {
  readonly #archive: AppendOnlyEventArchive;
  readonly #tail: Tail;
  readonly #clock: Clock;
  readonly #options: SegmentOptions;
  #closing: Promise<void> | undefined;
  /** The offset before which no further try is made. */
  #notBefore = 0;

  constructor(archive: AppendOnlyEventArchive, clock: Clock, options: SegmentOptions) {
    this.#archive = archive;
    this.#tail = tailOf(archive);
    this.#clock = clock;
    this.#options = options;
  }

  /** Called after each append. */
  closeIfFull(): void {
    const size = this.#options.segmentSize?.();
    if (size === undefined || this.#closing) return;
    const { offset } = this.#tail.position();
    if (offset < Math.max(this.#tail.segmentOffset() + size, this.#notBefore)) return;
    this.#notBefore = offset + size / 2;
    this.#closing = this.close(size)
      .catch((error) => this.#options.onSegmentError?.(error))
      .finally(() => {
        this.#closing = undefined;
      });
  }

  async idle(): Promise<void> {
    await this.#closing;
  }

  /** It does nothing if the segment holds only its opening, is shorter than `size`, or is closed by another writer first. */
  async close(size?: number): Promise<void> {
    const tail = this.#tail;
    await tail.catchUp({ readSeal: false });
    const start = await segmentAt(this.#archive.storage, tail.segmentOffset());
    const lengthNow = () => tail.position().offset - start.offset;
    if (lengthNow() < (size ?? 0)) return;

    const state = new SegmentState();
    const later: JEPEvent[] = [];
    const add = (event: JEPEvent) => event.sequence >= start.size && state.add(event, readEvidence(event));
    const end = tail.position();
    const stopWatching = tail.watch((event) => later.push(event), 'cursor');
    try {
      if (end.size > start.size) await tail.read(start, end, add);
      await tail.catchUp({ readSeal: false });
      for (const event of later.splice(0)) add(event);
      await tail.openSegment(() => {
        if (tail.segmentOffset() !== start.offset) return undefined;
        for (const event of later.splice(0)) add(event);
        const now = this.#clock();
        const events = state.opening(now).flatMap((entry) => eventsOfEntry(actorOf(entry), entry, now));
        const shortfall = size === undefined ? 0 : MIN_GAIN * JSON.stringify(events).length - lengthNow();
        if (shortfall > 0) this.#notBefore = start.offset + 2 * lengthNow();
        return state.hasNews && shortfall <= 0 ? events : undefined;
      });
    } finally {
      stopWatching();
    }
  }
}
