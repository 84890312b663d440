import { ActectError } from '@actect/core';
import { LineSplitter, OversizedLine } from '@actect/gateway/internal';
import { CliError, messageOf } from '@actect/home/internal/errors';
import { JEPEvent, type LedgerStorage } from '@actect/jep-ledger';
import { look, segmentAt } from '@actect/jep-ledger/internal';

export const MAX_LINE_BYTES = 1024 * 1024;

/** Reads events from bytes, checking each one's own hash. The chain between them is for `actect verify`. */
export class EventReader {
  #splitter = new LineSplitter(MAX_LINE_BYTES);
  #bytesRead = 0;
  #endOfLastLine = 0;
  #count = 0;

  *push(chunk: Uint8Array): Generator<JEPEvent> {
    const newline = chunk.lastIndexOf(0x0a);
    if (newline !== -1) this.#endOfLastLine = this.#bytesRead + newline + 1;
    this.#bytesRead += chunk.length;
    for (const line of this.#splitter.push(chunk)) {
      this.#count++;
      yield this.#parse(line);
    }
  }

  /** Goes on at the start of a line elsewhere. */
  moveTo(offset: number): void {
    this.#endOfLastLine = offset;
    this.rewind();
  }

  /** Forgets an unfinished line, which a writer may yet replace, and gives the offset from which to read on. */
  rewind(): number {
    this.#splitter = new LineSplitter(MAX_LINE_BYTES);
    this.#bytesRead = this.#endOfLastLine;
    return this.#bytesRead;
  }

  #parse(line: Buffer | OversizedLine): JEPEvent {
    try {
      if (line instanceof OversizedLine) throw new Error(`it is over ${MAX_LINE_BYTES} bytes`);
      return JEPEvent.fromLine(line.toString().trim());
    } catch (error) {
      // In UTF-16, the brace and the quote that open an event each have a zero byte after them.
      if (this.#count === 1 && line instanceof Buffer && line.subarray(0, 8).includes('{\0"\0'))
        throw new CliError(
          'CLI_FILE_MALFORMED',
          'cannot read the ledger: the file is UTF-16 text; save it as UTF-8',
        );
      const code = error instanceof ActectError ? error.code : 'LEDGER_LINE_TOO_LONG';
      throw new ActectError(
        code,
        `entry ${this.#count} of the ledger is damaged: ${messageOf(error)}; run "actect verify"`,
      );
    }
  }
}

/** What the ledger holds past the reader's last whole line. It passes over segments that have been archived meanwhile. */
export async function readOn(storage: LedgerStorage, events: EventReader): Promise<Uint8Array> {
  const offset = events.rewind();
  const { bytes, resumesWith } = await look(storage, { offset, maxBytes: 2 * MAX_LINE_BYTES });
  if (resumesWith) events.moveTo((await segmentAt(storage, offset)).offset);
  return bytes;
}

/** Push each chunk to the reader before asking for the next. */
export async function* readToEnd(storage: LedgerStorage, events: EventReader): AsyncGenerator<Uint8Array> {
  for (let length = Number.POSITIVE_INFINITY; length > MAX_LINE_BYTES; ) {
    const chunk = await readOn(storage, events);
    length = chunk.length;
    yield chunk;
  }
}
