import { ArchiveTamperError, LedgerError } from '../errors.js';
import { type ByteSource, type Line, LineSplitter, lineText } from '../lines.js';
import { assertHash, assertLink, type JEPEvent, readRecord } from '../record.js';
import { type SegmentStart, segmentStartOf } from '../segment.js';
import { isTorn } from '../torn.js';

/** Turns an archive's bytes into events that continue one chain, and throws at the first that does not. */
export class ChainReader {
  /** The line of the latest event, or of the fault. */
  line = 0;
  size = 0;
  lastHash: string | null = null;
  /** Whether the bytes ended inside an event, as they may after a crash or during an append. */
  torn = false;
  /** Where the chain began, if that was at a later segment. */
  start: SegmentStart | undefined;
  readonly #splitter: LineSplitter;
  readonly #mayBeginLater: boolean;
  #fault: unknown;

  constructor(maxLineBytes: number, { mayBeginLater = false } = {}) {
    this.#mayBeginLater = mayBeginLater;
    this.#splitter = new LineSplitter(maxLineBytes);
  }

  /** Yields a run of events for each chunk, since awaiting every event would cost more than checking it. */
  async *read(source: ByteSource): AsyncGenerator<Iterable<JEPEvent>> {
    for await (const chunk of source) yield this.#events(this.#splitter.split(chunk));
    const rest = this.#splitter.unterminated();
    if (!rest) return;
    this.torn = isTorn(rest.bytes);
    if (this.torn) this.line = rest.number;
    else yield this.#events([rest]);
  }

  /** Tells a fault of the archive from one of the source or the consumer. */
  isFault(error: unknown): error is LedgerError {
    return error instanceof LedgerError && error === this.#fault;
  }

  #beginAt(start: SegmentStart | undefined): void {
    this.start = start;
    this.size = start?.tip.size ?? 0;
    this.lastHash = start?.tip.hash ?? null;
  }

  *#events(lines: Iterable<Line>): Generator<JEPEvent> {
    try {
      for (const { bytes, number } of lines) {
        const text = lineText(bytes);
        if (text === '') continue;
        const { event, hash } = readRecord(text);
        if (this.size === 0 && this.#mayBeginLater) this.#beginAt(segmentStartOf(event));
        assertLink(event, this.size, this.lastHash);
        assertHash(event, hash);
        this.line = number;
        this.size++;
        this.lastHash = hash;
        yield event;
      }
    } catch (error) {
      this.line = this.#splitter.lineNumber;
      this.#fault = error;
      throw error;
    }
  }
}

export async function* readEvents(
  source: ByteSource,
  maxLineBytes: number,
  options?: { mayBeginLater: boolean },
): AsyncGenerator<JEPEvent> {
  const reader = new ChainReader(maxLineBytes, options);
  try {
    for await (const events of reader.read(source)) yield* events;
  } catch (error) {
    throw reader.isFault(error)
      ? new ArchiveTamperError(error.code, `line ${reader.line}: ${error.message}`)
      : error;
  }
}
