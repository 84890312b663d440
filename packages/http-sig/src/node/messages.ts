import type { ClientRequest, IncomingMessage, ServerResponse } from 'node:http';
import type { FieldLines, Message, RequestMessage, ResponseMessage } from '../message.js';

export interface NodeMessageOptions {
  /** What `readBody` gave. Trailers are known only once the body has been read. */
  body?: Uint8Array | string | null;
}

export interface NodeRequestOptions extends NodeMessageOptions {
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
    unframed: request.httpVersionMajor > 1,
  };
}

/** The plain message for a response that a client received. */
export function fromNodeResponse(
  response: IncomingMessage,
  { body }: NodeMessageOptions = {},
): ResponseMessage {
  const status = response.statusCode as number;
  return {
    status,
    headers: toLines(response.rawHeaders),
    trailers: toLines(response.rawTrailers),
    body,
    // Without a length, content runs until the connection closes (RFC 9112 §6.3).
    unframed: response.headers['content-length'] === undefined && status !== 204 && status !== 304,
  };
}

/**
 * The plain message for a request or response that is about to be sent, with the headers set so far.
 * Sign it, then give each new line to `appendHeader`.
 */
export function fromNodeOutgoing(
  message: ClientRequest | ServerResponse,
  { body }: NodeMessageOptions = {},
): Message {
  const headers = Object.entries(message.getHeaders()).flatMap(([name, value = []]) => {
    // Node sends a line for each element of an array, but joins cookies.
    const lines = name === 'cookie' ? [[value].flat().join('; ')] : [value].flat();
    return lines.map((line) => [name, String(line)] as const);
  });
  if ('statusCode' in message) return { status: message.statusCode, headers, body };
  const url = `${message.protocol}//${message.getHeader('host') ?? message.host}`;
  return { method: message.method, url, target: message.path, headers, body };
}

/** From the raw list, because `headers` drops the repeats of some fields, `Authorization` among them. */
function toLines(raw: readonly string[]): FieldLines {
  const lines: [string, string][] = [];
  for (let index = 0; index < raw.length; index += 2) {
    lines.push([raw[index] as string, raw[index + 1] as string]);
  }
  return lines;
}
