import { Buffer } from 'node:buffer';
import type { ServerResponse as NodeResponse, OutgoingHttpHeader, OutgoingHttpHeaders } from 'node:http';
import type { HttpAnswer } from '../http/answers.js';
import type { ServerResponse } from '../http/response-relay.js';

const HIGH_WATER_MARK = 64 * 1024;

/** A stream's head waits this long for its first event. Most replies then take one packet, and wake the client once. */
const HEAD_DELAY_MS = 25;

type Output = Pick<NodeResponse, 'writeHead' | 'flushHeaders' | 'write' | 'end'>;

/**
 * Takes over a response's four output methods, as compression middleware does, so that what a handler
 * writes reaches the guard and not the socket.
 */
export class CapturedResponse implements ServerResponse {
  /** Resolves when the handler begins its response. */
  readonly begun: Promise<this>;
  readonly socketOutput: Output;
  readonly #response: NodeResponse;
  #chunks: Uint8Array[] = [];
  #buffered = 0;
  #ended = false;
  #wake: (() => void) | undefined;

  constructor(response: NodeResponse) {
    this.#response = response;
    const { writeHead, flushHeaders, write, end } = response;
    this.socketOutput = {
      writeHead: writeHead.bind(response),
      flushHeaders: flushHeaders.bind(response),
      write: write.bind(response),
      end: end.bind(response),
    };
    ignoreLateHeaders(response);
    this.begun = new Promise((resolve) => {
      const begin = () => resolve(this);
      const captured = {
        flushHeaders: begin,
        writeHead: (status: number, ...rest: unknown[]) => {
          if (!response.headersSent)
            setHead(
              response,
              status,
              rest.find((value) => typeof value === 'object'),
            );
          begin();
          return response;
        },
        write: (...args: unknown[]) => {
          begin();
          this.#take(args);
          return this.#buffered < HIGH_WATER_MARK;
        },
        end: (...args: unknown[]) => {
          begin();
          this.#take(args);
          this.#ended = true;
          return response;
        },
      };
      Object.assign(response, captured);
    });
  }

  get status(): number {
    return this.#response.statusCode;
  }

  header(name: string): string | undefined {
    return this.#response.getHeader(name)?.toString();
  }

  async read(): Promise<Uint8Array | undefined> {
    while (this.#chunks.length === 0 && !this.#ended) {
      await new Promise<void>((resolve) => {
        this.#wake = resolve;
      });
    }
    const chunks = this.#chunks;
    this.#empty();
    return chunks.length > 1 ? Buffer.concat(chunks) : chunks[0];
  }

  cancel(): void {
    this.#ended = true;
    this.#empty();
    this.#wake?.();
  }

  #empty(): void {
    const wasFull = this.#buffered >= HIGH_WATER_MARK;
    this.#chunks = [];
    this.#buffered = 0;
    if (wasFull) this.#response.emit('drain');
  }

  /** Takes the arguments of `write` or `end`: a chunk, an encoding and a callback, each optional. */
  #take(args: unknown[]): void {
    const [data, encoding] = args;
    const chunk =
      typeof data === 'string'
        ? Buffer.from(data, typeof encoding === 'string' ? (encoding as BufferEncoding) : 'utf8')
        : data;
    if (chunk instanceof Uint8Array && !this.#ended) {
      this.#chunks.push(chunk);
      this.#buffered += chunk.length;
    }
    const callback = args.at(-1);
    if (typeof callback === 'function') process.nextTick(callback);
    this.#wake?.();
  }
}

/**
 * The guard answers in the handler's place when a mandate ends, and a caller can choose when its own does.
 * Node would throw at the handler's late reply, which in a callback ends the process.
 */
function ignoreLateHeaders(response: NodeResponse): void {
  for (const name of ['setHeader', 'setHeaders', 'appendHeader', 'removeHeader'] as const) {
    const method = response[name];
    // Named first: V8 puts a function literal that is assigned to a property in the old generation,
    // from where it would keep the whole request alive until a full collection.
    const unlessSent = (...args: unknown[]) =>
      response.headersSent ? response : Reflect.apply(method, response, args);
    response[name] = unlessSent;
  }
}

function setHead(response: NodeResponse, status: number, headers: unknown): void {
  response.statusCode = status;
  if (Array.isArray(headers)) {
    const flat = (headers as OutgoingHttpHeader[]).flat().map(String);
    for (let index = 0; index < flat.length; index += 2)
      response.appendHeader(flat[index] as string, flat[index + 1] as string);
    return;
  }
  for (const [name, value] of Object.entries((headers ?? {}) as OutgoingHttpHeaders)) {
    if (value !== undefined) response.setHeader(name, value);
  }
}

export async function sendAnswer(
  response: NodeResponse,
  { status, headers, body }: HttpAnswer<string | AsyncIterable<string>>,
  output: Output = response,
): Promise<void> {
  for (const [name, value] of Object.entries(headers)) {
    // Removing a field that was never set would also stop Node from framing the body with it.
    if (value === undefined) response.hasHeader(name) && response.removeHeader(name);
    else response.setHeader(name, value);
  }
  if (typeof body === 'string') {
    response.setHeader('content-length', Buffer.byteLength(body));
    output.writeHead(status);
    output.end(body);
    return;
  }
  // HTTP/1.0, which some proxies speak, has no chunks: its streams end with the connection.
  if (response.req.httpVersion !== '1.0') response.setHeader('transfer-encoding', 'chunked');
  output.writeHead(status);
  const flushHead = setTimeout(() => output.flushHeaders(), HEAD_DELAY_MS);
  for await (const text of body) {
    clearTimeout(flushHead);
    if (response.destroyed) continue;
    // If the socket is full, the callback comes once it has taken the text, or has closed.
    await new Promise<unknown>((resolve) => output.write(text, resolve) && resolve(undefined));
  }
  clearTimeout(flushHead);
  output.end();
}
