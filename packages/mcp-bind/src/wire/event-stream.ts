import { McpBindError } from '@actect/guard';

/** One server-sent event. Its comments, type, id and retry time are carried along untouched. */
export interface StreamEvent {
  readonly otherLines: readonly string[];
  readonly data: string | undefined;
}

const LINE_END = /\r\n?|\n/;
const LINE_FEED = 0x0a;

/** These keep a byte order mark, since only the one at the stream's start is to be dropped. */
const newDecoder = () => new TextDecoder('utf-8', { ignoreBOM: true });
const wholeLines = newDecoder();

/**
 * A reader ignores any other line, unless it comes first and is `data` behind a byte order mark. Passed on,
 * such a line could bring the reader a message that nobody has checked.
 */
const COMMENT_OR_KNOWN_FIELD = /^(:|(event|id|retry)(:|$))/;

/**
 * Splits a `text/event-stream` (WHATWG HTML §9.2.6) wherever its chunks are cut. The parsers on npm
 * serve a reader; a relay must also pass on comments, and events that have an id but no data.
 */
export class EventSplitter {
  /** Made only for a stream whose chunks may cut a character, as it is costly to make. */
  #decoder: TextDecoder | undefined;
  #hasBegun = false;
  readonly #maxEventLength: number;
  #unfinishedLine = '';
  #afterCarriageReturn = false;
  #otherLines: string[] = [];
  #dataLines: string[] = [];
  #eventLength = 0;

  constructor(maxEventLength: number) {
    this.#maxEventLength = maxEventLength;
  }

  /** The events that this chunk completes. */
  push(chunk: Uint8Array): StreamEvent[] {
    let text = this.#decode(chunk);
    if (text === '') return [];
    if (this.#afterCarriageReturn && text.startsWith('\n')) text = text.slice(1);
    this.#afterCarriageReturn = text.endsWith('\r');

    const events: StreamEvent[] = [];
    const pieces = text.split(LINE_END);
    const rest = pieces.pop() as string;
    for (const piece of pieces) {
      this.#count(piece);
      const line = this.#unfinishedLine + piece;
      this.#unfinishedLine = '';
      if (line === 'data' || line.startsWith('data:'))
        this.#dataLines.push(line.slice(line[5] === ' ' ? 6 : 5));
      else if (line === '') events.push(this.#takeEvent());
      else if (COMMENT_OR_KNOWN_FIELD.test(line)) this.#otherLines.push(line);
    }
    this.#count(rest);
    this.#unfinishedLine += rest;
    return events;
  }

  #decode(chunk: Uint8Array): string {
    if (chunk.at(-1) !== LINE_FEED) this.#decoder ??= newDecoder();
    const text = this.#decoder ? this.#decoder.decode(chunk, { stream: true }) : wholeLines.decode(chunk);
    if (this.#hasBegun || text === '') return text;
    this.#hasBegun = true;
    return text.startsWith('\ufeff') ? text.slice(1) : text;
  }

  #count(piece: string): void {
    this.#eventLength += piece.length;
    if (this.#eventLength > this.#maxEventLength) {
      throw new McpBindError('MCP_MESSAGE_TOO_LARGE', `an event is over ${this.#maxEventLength} bytes`);
    }
  }

  #takeEvent(): StreamEvent {
    const data = this.#dataLines.length > 0 ? this.#dataLines.join('\n') : undefined;
    const event = { otherLines: this.#otherLines, data };
    this.#otherLines = [];
    this.#dataLines = [];
    this.#eventLength = 0;
    return event;
  }
}

/** The events of a body, one by one. The body is cancelled when the reading ends, for whatever reason. */
export async function* readEvents(
  body: { read(): Promise<Uint8Array | undefined>; cancel(): void },
  maxEventLength: number,
): AsyncGenerator<StreamEvent> {
  const splitter = new EventSplitter(maxEventLength);
  try {
    for (let chunk = await body.read(); chunk; chunk = await body.read()) yield* splitter.push(chunk);
  } finally {
    body.cancel();
  }
}

export function fieldOf({ otherLines }: StreamEvent, name: 'event' | 'id' | 'retry'): string | undefined {
  return otherLines
    .findLast((line) => line.startsWith(`${name}:`))
    ?.slice(name.length + 1)
    .trim();
}

export function formatEvent({ otherLines, data }: StreamEvent): string {
  const dataLines = data === undefined ? [] : data.split(LINE_END).map((line) => `data: ${line}`);
  return `${[...otherLines, ...dataLines].map((line) => `${line}\n`).join('')}\n`;
}

export function isEventStream(contentType: string | null | undefined): boolean {
  return /^text\/event-stream\s*(;|$)/i.test(contentType ?? '');
}
