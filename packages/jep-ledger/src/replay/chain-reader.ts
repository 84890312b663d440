import { ArchiveTamperError, LedgerError } from '../errors.js';
import { type ByteSource, type Line, LineSplitter, lineText } from '../lines.js';
import { assertHash, assertLink, type JEPEvent, readRecord } from '../record.js';
import { isTorn } from '../torn.js';

/** Turns an archive's bytes into events that continue one chain, and throws at the first that does not. */
export class ChainReader {
  /** The line of the latest event, or of the fault. */
  line = 0;
  size = 0;
  lastHash: string | null = null;
  /** Whether the bytes ended inside an event, as they may after a crash or during an append. */
  torn = false;
  readonly #splitter: LineSplitter;
  #fault: unknown;

  constructor(maxLineBytes: number) {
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

  *#events(lines: Iterable<Line>): Generator<JEPEvent> {
    try {
      for (const { bytes, number } of lines) {
        const text = lineText(bytes);
        if (text === '') continue;
        const { event, hash } = readRecord(text);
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

export async function* readEvents(source: ByteSource, maxLineBytes: number): AsyncGenerator<JEPEvent> {
  const reader = new ChainReader(maxLineBytes);
  try {
    for await (const events of reader.read(source)) yield* events;
  } catch (error) {
    throw reader.isFault(error)
      ? new ArchiveTamperError(error.code, `line ${reader.line}: ${error.message}`)
      : error;
  }
}
