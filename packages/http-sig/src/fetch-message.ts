import { forEachChunk } from '@actect/core/internal';
import { type BodyOptions, bodyBuffer } from './body.js';
import { HttpSigError } from './errors.js';
import type { Message } from './message.js';

export interface FetchMessageOptions extends BodyOptions {
  /** The public origin, in place of that in a Fetch `Request`'s URL, which a server takes from `Host`. */
  origin?: string;
}

export function isPlain(message: Message | Request | Response): message is Message {
  return Array.isArray(message.headers);
}

/** A Fetch message comes without its body. */
export function toPlain(message: Message | Request | Response, options: FetchMessageOptions): Message {
  if (isPlain(message)) return message;
  if (typeof message.clone !== 'function') {
    throw new HttpSigError(
      'SIG_OPTIONS',
      'expected a Request, a Response, or a message whose "headers" is an array of [name, value] lines',
    );
  }
  const headers = [...message.headers];
  if (!('method' in message)) return { status: message.status, headers };
  const { method, url } = message;
  if (options.origin === undefined) return { method, url, headers };
  const target = url.slice(url.indexOf('/', url.indexOf('//') + 2)).split('#', 1)[0];
  return { method, url: options.origin, target, headers };
}

export async function readClone(
  message: Request | Response,
  options: BodyOptions,
): Promise<Uint8Array | null> {
  if (message.bodyUsed || message.body?.locked) {
    throw new HttpSigError('SIG_BODY_UNAVAILABLE', 'the body has been read already');
  }
  return message.body === null ? null : consumeBody(message.clone(), options);
}

export async function consumeBody(message: Body, options: BodyOptions): Promise<Uint8Array | null> {
  if (message.body === null) return null;
  const buffer = bodyBuffer(options);
  // Firefox gives a Request no `body` stream, so there an empty one must stand for none.
  const hasStream = message.body !== undefined;
  await forEachChunk(message.body ?? (await message.blob()).stream(), (chunk) => buffer.append(chunk));
  return hasStream || buffer.bytes.length > 0 ? buffer.bytes : null;
}
