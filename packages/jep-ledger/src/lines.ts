import { LedgerError } from './errors.js';
import { assertAtLeast } from './options.js';

export const DEFAULT_MAX_LINE_BYTES = 1024 * 1024;

/** Bytes in pieces of any size: a Node or web stream, a generator, or an array. */
export type ByteSource = AsyncIterable<Uint8Array> | Iterable<Uint8Array>;

export const LF = 0x0a;
const CR = 0x0d;

export interface Line {
  /** Without the line ending. */
  bytes: Uint8Array;
  /** From 1. Blank lines count. */
  number: number;
  /** Where the line begins among all the bytes. */
  offset: number;
}

/** Splits bytes where Python's text mode does: at LF, CRLF or a lone CR. */
export class LineSplitter {
  readonly #maxLineBytes: number;
  #pieces: Uint8Array[] = [];
  #pendingBytes = 0;
  #consumed = 0;
  #afterCr = false;
  #lineNumber = 1;

  constructor(maxLineBytes: number) {
    assertAtLeast(1, { maxLineBytes });
    this.#maxLineBytes = maxLineBytes;
  }

  /** The number of the line being gathered. */
  get lineNumber(): number {
    return this.#lineNumber;
  }

  /** The lines that this chunk completes. */
  *split(chunk: Uint8Array): Generator<Line> {
    let start = 0;
    let lf = chunk.indexOf(LF);
    let cr = chunk.indexOf(CR);
    while (lf !== -1 || cr !== -1) {
      const isCr = cr !== -1 && (lf === -1 || cr < lf);
      const end = isCr ? cr : lf;
      const endsCrlf = !isCr && this.#afterCr && end === start;
      if (!endsCrlf) {
        yield this.#line(chunk.subarray(start, end), this.#consumed + start);
        this.#lineNumber++;
      }
      this.#afterCr = isCr;
      start = end + 1;
      if (isCr) cr = chunk.indexOf(CR, start);
      else lf = chunk.indexOf(LF, start);
    }
    // Copied, because a source may fill the same buffer again.
    if (start < chunk.length) this.#gather(new Uint8Array(chunk.subarray(start)));
    this.#consumed += chunk.length;
  }

  /** What follows the last line ending, if anything does. */
  unterminated(): Line | undefined {
    return this.#pendingBytes > 0 ? this.#line(new Uint8Array(), this.#consumed) : undefined;
  }

  #gather(piece: Uint8Array): void {
    this.#assertFits(piece);
    this.#pieces.push(piece);
    this.#pendingBytes += piece.length;
    this.#afterCr = false;
  }

  #line(last: Uint8Array, lastOffset: number): Line {
    this.#assertFits(last);
    const line = { bytes: last, number: this.#lineNumber, offset: lastOffset - this.#pendingBytes };
    if (this.#pendingBytes > 0) {
      line.bytes = concatBytes([...this.#pieces, last]);
      this.#pieces = [];
      this.#pendingBytes = 0;
    }
    return line;
  }

  #assertFits(piece: Uint8Array): void {
    if (this.#pendingBytes + piece.length > this.#maxLineBytes) throw lineTooLong(this.#maxLineBytes);
  }
}

export function lineTooLong(maxLineBytes: number): LedgerError {
  return new LedgerError('LEDGER_LINE_TOO_LONG', `a line is longer than maxLineBytes (${maxLineBytes})`);
}

export function concatBytes(pieces: readonly Uint8Array[]): Uint8Array {
  const whole = new Uint8Array(pieces.reduce((length, piece) => length + piece.length, 0));
  let offset = 0;
  for (const piece of pieces) {
    whole.set(piece, offset);
    offset += piece.length;
  }
  return whole;
}

const utf8 = new TextDecoder('utf-8', { fatal: true, ignoreBOM: true });

// What Python's `str.strip` removes.
// biome-ignore lint/suspicious/noControlCharactersInRegex: Python counts the four separators as space.
const SPACE = /[\p{White_Space}\x1c-\x1f]/u;

/** A line's text without the space around it. */
export function lineText(bytes: Uint8Array): string {
  const text = decode(bytes);
  if (text.startsWith('{') && text.endsWith('}')) return text;
  if (text.startsWith('\ufeff')) {
    throw new LedgerError(
      'LEDGER_INVALID_RECORD',
      'the line begins with a byte order mark; save without one',
    );
  }
  let start = 0;
  let end = text.length;
  while (start < end && SPACE.test(text.charAt(start))) start++;
  while (start < end && SPACE.test(text.charAt(end - 1))) end--;
  return text.slice(start, end);
}

function decode(bytes: Uint8Array): string {
  try {
    return utf8.decode(bytes);
  } catch {
    throw new LedgerError('LEDGER_INVALID_RECORD', 'the line is not valid UTF-8');
  }
}
