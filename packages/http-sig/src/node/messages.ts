import type { IncomingMessage } from 'node:http';
import { BodyBuffer, type BodyOptions } from '../body.js';
import { HttpSigError } from '../errors.js';
import type { FieldLines, RequestMessage, ResponseMessage } from '../message.js';

/**
 * Reads a message's content as it was sent. Past the limit it stops reading but leaves the connection
 * open, so that a server can still answer 413; send `Connection: close` with that.
 */
export function readBody(message: IncomingMessage, options: BodyOptions = {}): Promise<Uint8Array> {
  return new Promise((resolve, reject) => {
    if (message.readableDidRead || message.readableEncoding || message.destroyed) {
      throw unavailable('the body has been read or closed already; verify before any body parser runs');
    }
    const buffer = new BodyBuffer(options);
    // The length of a response to HEAD is that of content which was not sent.
    if (message.method) buffer.expect(Number(message.headers['content-length'] ?? 0));
    const onData = (chunk: Uint8Array) => {
      try {
        buffer.append(chunk);
      } catch (error) {
        message.off('data', onData).pause();
        reject(error);
      }
    };
    message.on('data', onData).once('end', () => resolve(buffer.bytes));
    message.once('close', () => {
      if (!message.readableEnded) reject(unavailable('the connection closed before the body ended'));
    });
    message.resume();
  });
}

const unavailable = (detail: string) => new HttpSigError('SIG_BODY_UNAVAILABLE', detail);

export interface NodeResponseOptions {
  /** What {@link readBody} gave. Trailers are known only once the body has been read. */
  body?: Uint8Array | string | null;
}

export interface NodeRequestOptions extends NodeResponseOptions {
  /** The public origin, such as `https://api.example`. `Host` and forwarding fields are never used. */
  origin: string;
}

/** The plain message for a request that a server received. */
export function fromNodeRequest(
  request: IncomingMessage,
  { origin, body }: NodeRequestOptions,
): RequestMessage {
  return {
    method: request.method as string,
    url: origin,
    // Express and Connect cut the mount path from `url`.
    target: (request as { originalUrl?: string }).originalUrl ?? request.url,
    headers: toLines(request.rawHeaders),
    trailers: toLines(request.rawTrailers),
    body,
  };
}

/** The plain message for a response that a client received. */
export function fromNodeResponse(
  response: IncomingMessage,
  { body }: NodeResponseOptions = {},
): ResponseMessage {
  const { statusCode, rawHeaders, rawTrailers } = response;
  return { status: statusCode as number, headers: toLines(rawHeaders), trailers: toLines(rawTrailers), body };
}

/** From the raw list, because `headers` drops the repeats of some fields, `Authorization` among them. */
function toLines(raw: readonly string[]): FieldLines {
  const lines: [string, string][] = [];
  for (let index = 0; index < raw.length; index += 2) {
    lines.push([raw[index] as string, raw[index + 1] as string]);
  }
  return lines;
}
