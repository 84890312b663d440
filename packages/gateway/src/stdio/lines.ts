// MCP's stdio framing: one JSON-RPC message a line.
import type { Writable } from 'node:stream';
import type { RequestId } from '@actect/mcp-bind/internal';

const NEWLINE = 0x0a;
const BYTE_ORDER_MARK = Buffer.from('\ufeff');
const EDGE_BYTES = 256;
const ID = String.raw`"id": ?(\d{1,15}|"[ !#-[\]-~]*")`;
const ID_FIRST = new RegExp(String.raw`^\{(?:"jsonrpc": ?"2\.0", ?)?${ID},`);
const ID_LAST = new RegExp(String.raw`, ?${ID}\}\s*$`);

/** What is kept of a line that is over the limit. */
export class OversizedLine {
  /** The message's id, if it stands first or last, where the SDKs put it. */
  readonly id: RequestId | undefined;

  constructor(head: Buffer, tail: Buffer) {
    const id = ID_FIRST.exec(head.toString())?.[1] ?? ID_LAST.exec(tail.toString())?.[1];
    this.id = id?.startsWith('"') ? id.slice(1, -1) : id === undefined ? undefined : Number(id);
  }
}

export type Line = Buffer | OversizedLine;

/** Splits bytes into lines wherever the chunks are cut, and never holds more than one line within the limit. */
export class LineSplitter {
  readonly #maxBytes: number;
  #pieces: Uint8Array[] = [];
  #length = 0;
  #head: Buffer | undefined;

  constructor(maxBytes: number) {
    this.#maxBytes = maxBytes;
  }

  /** The lines that this chunk completes. Blank ones are left out. */
  push(chunk: Uint8Array): Line[] {
    const lines: Line[] = [];
    let start = 0;
    for (let end = chunk.indexOf(NEWLINE); end !== -1; end = chunk.indexOf(NEWLINE, start)) {
      this.#add(chunk.subarray(start, end));
      lines.push(...this.flush());
      start = end + 1;
    }
    if (start < chunk.length) this.#add(chunk.subarray(start));
    return lines;
  }

  /** Ends the line under way. */
  flush(): Line[] {
    const [line, head] = [Buffer.concat(this.#pieces), this.#head];
    this.#pieces = [];
    this.#length = 0;
    this.#head = undefined;
    if (head) return [new OversizedLine(head, line)];
    // PowerShell, or a file of requests, may begin with a byte order mark.
    const content = BYTE_ORDER_MARK.every((byte, index) => byte === line[index]) ? line.subarray(3) : line;
    return content.every((byte) => byte <= 0x20) ? [] : [content];
  }

  #add(piece: Uint8Array): void {
    this.#pieces.push(piece);
    this.#length += piece.length;
    if (this.#length <= this.#maxBytes) return;
    const held = Buffer.concat(this.#pieces);
    this.#head ??= Buffer.from(held.subarray(0, EDGE_BYTES));
    this.#pieces = [Buffer.from(held.subarray(-EDGE_BYTES))];
  }
}

/** Gives together the lines that arrived together. It ends when the stream ends, breaks or is destroyed. */
export async function* readLines(
  stream: AsyncIterable<Uint8Array>,
  maxBytes: number,
): AsyncGenerator<Line[]> {
  const splitter = new LineSplitter(maxBytes);
  try {
    for await (const chunk of stream) yield splitter.push(chunk);
  } catch {
    return;
  }
  yield splitter.flush();
}

/**
 * Resolves once the system has the line. In valid JSON a line break can only be white space, so it becomes a
 * space. That goes for a lone carriage return too, at which Python's readers would begin a second message.
 */
export function writeLine(stream: Writable, json: string): Promise<void> {
  return new Promise((resolve, reject) => {
    stream.write(`${json.trim().replace(/[\r\n]/g, ' ')}\n`, (error) => (error ? reject(error) : resolve()));
  });
}
