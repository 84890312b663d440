import type { IncomingMessage } from 'node:http';
import { type BodyOptions, bodyBuffer } from '../body.js';
import { HttpSigError } from '../errors.js';

/**
 * Reads a message's content as it was sent. Past the limit it stops reading but leaves the connection
 * open, so that a server can still answer 413; send `Connection: close` with that.
 * If a body parser has read the content already, it gives what the parser kept as `message.rawBody`.
 */
export function readBody(message: IncomingMessage, options: BodyOptions = {}): Promise<Uint8Array> {
  return new Promise((resolve, reject) => {
    const kept = keptBody(message, options);
    if (kept) return resolve(kept);
    const buffer = startReading(message, options, reject);
    const onData = (chunk: Uint8Array) => {
      try {
        buffer.append(chunk);
      } catch (error) {
        message.off('data', onData).pause();
        reject(error);
      }
    };
    message.on('data', onData).once('end', () => resolve(buffer.bytes));
    message.resume();
  });
}

/** Like {@link readBody}, but puts the content back before the stream can end, for a body parser to read. */
export function peekBody(request: IncomingMessage, options: BodyOptions): Promise<Uint8Array> {
  return new Promise((resolve, reject) => {
    const kept = keptBody(request, options);
    if (kept) return resolve(kept);
    // Only there does `complete` tell that the last byte has arrived before the stream has ended.
    if (request.httpVersionMajor !== 1) throw unavailable('the middleware needs HTTP/1; use readBody');
    const buffer = startReading(request, options, reject);
    const drain = () => {
      try {
        while (request.readableLength > 0) buffer.append(request.read());
        if (!request.complete) return;
        if (buffer.bytes.length < declaredLength(request)) throw unavailable('part of the body is missing');
        if (buffer.bytes.length > 0) request.unshift(buffer.bytes);
        resolve(buffer.bytes);
      } catch (error) {
        reject(error);
      }
      request.off('readable', drain);
    };
    if (request.complete) return drain();
    // With a read already under way, the listener starts none of its own, which would end an empty stream.
    request.read(0);
    request.on('readable', drain);
  });
}

/**
 * The content of a message that has been read to its end. NestJS, Firebase and many a `verify` hook of `express.json`
 * keep it as `rawBody`, and `express.raw` as `body`. A parsed body will not do, since a signature covers bytes.
 */
function keptBody(message: IncomingMessage, options: BodyOptions): Uint8Array | undefined {
  if (!message.readableEnded) return undefined;
  if (!message.readableDidRead) return new Uint8Array();
  const { rawBody, body } = message as { rawBody?: unknown; body?: unknown };
  const kept = typeof rawBody === 'string' ? new TextEncoder().encode(rawBody) : (rawBody ?? body);
  if (!(kept instanceof Uint8Array)) return undefined;
  const buffer = bodyBuffer(options);
  buffer.append(kept);
  return buffer.bytes;
}

function startReading(message: IncomingMessage, options: BodyOptions, reject: (error: Error) => void) {
  if (message.readableDidRead || message.readableEncoding || message.destroyed) {
    throw unavailable(
      'the body has been read or closed already; verify before any body parser runs, or have it keep the bytes as request.rawBody',
    );
  }
  const buffer = bodyBuffer(options);
  // A response has no method, and to HEAD it declares the length of content that it does not send.
  if (message.method) buffer.expect(declaredLength(message));
  message.once('close', () => {
    if (!message.readableEnded) reject(unavailable('the connection closed before the body ended'));
  });
  return buffer;
}

const declaredLength = (message: IncomingMessage) => Number(message.headers['content-length'] ?? 0);
const unavailable = (detail: string) => new HttpSigError('SIG_BODY_UNAVAILABLE', detail);
