import { request as httpRequest, type IncomingMessage } from 'node:http';
import { request as httpsRequest } from 'node:https';
import type { Readable } from 'node:stream';
import { McpBindError } from '@actect/mcp-bind';
import { systemReason } from '../report.js';

export interface HttpInit extends Pick<RequestInit, 'method' | 'headers' | 'body' | 'signal'> {
  /** For how long the connection may be silent, and what to say then. Default: no limit. */
  silence?: { seconds: number; reason: string };
}

export type HeaderLine = [name: string, value: string];

const BODILESS_STATUSES = [204, 205, 304];

/**
 * Sends a request with a text body and follows no redirect. The global `fetch` would cut any event stream
 * that is quiet for five minutes, and any call that takes as long.
 */
export function sendHttp(target: string | URL, init: HttpInit = {}): Promise<Response> {
  const url = new URL(target);
  const { method, body, signal, silence } = init;
  const headers = Object.fromEntries(new Headers(init.headers));
  return new Promise<Response>((resolve, reject) => {
    let incoming: IncomingMessage | undefined;
    const send = url.protocol === 'https:' ? httpsRequest : httpRequest;
    const request = send(url, { method, headers, signal: signal ?? undefined }, (response) => {
      incoming = response;
      try {
        resolve(toResponse(response));
      } catch (error) {
        request.destroy(error as Error);
      }
    });
    request.on('error', (error) => {
      const reason = `the server cannot be reached: ${systemReason(error)}`;
      reject(error instanceof McpBindError ? error : new McpBindError('MCP_UPSTREAM_FAILED', reason));
    });
    if (silence) {
      request.setTimeout(silence.seconds * 1000, () =>
        (incoming ?? request).destroy(new McpBindError('MCP_UPSTREAM_FAILED', silence.reason)),
      );
    }
    request.end(body ?? undefined);
  });
}

export function headersOf({ rawHeaders }: IncomingMessage): Headers {
  const headers = new Headers();
  for (let index = 0; index < rawHeaders.length; index += 2) {
    headers.append(rawHeaders[index] as string, rawHeaders[index + 1] as string);
  }
  return headers;
}

function toResponse(response: IncomingMessage): Response {
  const status = response.statusCode as number;
  const isBodiless = BODILESS_STATUSES.includes(status);
  if (isBodiless) response.resume();
  return new Response(isBodiless ? null : bodyOf(response, () => response.destroy()), {
    status,
    headers: headersOf(response),
  });
}

/** Reads only what is asked for, so that a slow reader slows the sender. */
export function bodyOf(message: Readable, cancel?: () => void): ReadableStream<Uint8Array> {
  const chunks = message.iterator({ destroyOnReturn: false });
  // A failure that comes before the first read is thrown by that read.
  message.on('error', () => {});
  const pull = async (controller: ReadableStreamDefaultController<Uint8Array>) => {
    const { done, value } = await chunks.next();
    if (done) controller.close();
    else controller.enqueue(value);
  };
  return new ReadableStream({ pull, cancel: () => void cancel?.() }, { highWaterMark: 0 });
}

export function isLoopback(hostname: string): boolean {
  return /^(localhost|127(\.\d+){3}|\[?::1\]?)$/i.test(hostname);
}
