import { Buffer } from 'node:buffer';
import type { IncomingMessage, ServerResponse } from 'node:http';
import { McpBindError } from '@actect/guard';
import { HttpSigError } from '@actect/http-sig';
import { fromNodeRequest, readBody } from '@actect/http-sig/node';
import { type CallerAuthInfo, withCaller } from '../guard/auth-info.js';
import { type Guard, servicesOf } from '../guard/guard.js';
import { type Admitted, type HttpGuardOptions, receiveHttp } from '../http/receive.js';
import { ResponseRelay } from '../http/response-relay.js';
import { malformed, tooLarge } from '../wire/message.js';
import { CapturedResponse, sendAnswer } from './captured-response.js';

/** A request as the guard leaves it. Both SDKs read `auth`; pass `body` to them as the parsed body. */
export interface GuardedRequest extends IncomingMessage {
  body?: unknown;
  rawBody?: Uint8Array;
  auth?: CallerAuthInfo;
}

export type GuardMiddleware = (
  request: GuardedRequest,
  response: ServerResponse,
  next: () => unknown,
) => Promise<void>;

/**
 * Guards an MCP endpoint on node:http or Express. It needs the body's own bytes, so put it before any body parser,
 * or have the parser keep them as `request.rawBody`. `next` runs only for a call that is allowed and recorded.
 *
 * `next` serves one request, so the guard cannot list the tools for itself. A pinned tool is refused until the client
 * has listed it. `Guard.wrap` has no such limit.
 *
 * @example
 * ```js
 * const [guarded, serve] = [guardMiddleware(guard), toNodeHandler(createMcpHandler(createTools))];
 * createServer((request, response) => guarded(request, response, () => serve(request, response, request.body)));
 * ```
 */
export function guardMiddleware(guard: Guard, options: HttpGuardOptions = {}): GuardMiddleware {
  const services = servicesOf(guard);
  const endpoint = crypto.randomUUID();
  return async (request, response, next) => {
    const { method, target = '/', headers } = fromNodeRequest(request, { origin: '' });
    const admitted = await receiveHttp(
      services,
      {
        method,
        target,
        headers,
        endpoint,
        body: {
          read: (maxBytes, onChunk) => read(request, maxBytes, onChunk),
          cancel: () => request.pause(),
        },
      },
      options,
    );
    if ('status' in admitted) return sendAnswer(response, admitted);

    prepareForServer(request, admitted);
    const captured = new CapturedResponse(response);
    const relay = new ResponseRelay(services, admitted, {
      dispatch: () => Promise.race([captured.begun, (async () => next())().then(() => captured.begun)]),
      abort: () => captured.cancel(),
    });
    if (response.destroyed) relay.hangUp();
    response.once('close', () => response.writableEnded || relay.hangUp());
    await sendAnswer(response, await relay.run(), captured.socketOutput);
  };
}

async function read(
  request: IncomingMessage,
  maxBodyBytes: number,
  onChunk: (bytes: number) => void,
): Promise<Uint8Array> {
  const wasRead = request.readableDidRead;
  try {
    const reading = readBody(request, { maxBodyBytes });
    request.on('data', (chunk) => onChunk(chunk.length));
    return await reading;
  } catch (error) {
    if (error instanceof HttpSigError && error.code === 'SIG_BODY_TOO_LARGE') throw tooLarge(maxBodyBytes);
    if (!wasRead) throw malformed('the body did not arrive whole');
    throw new McpBindError(
      'MCP_GUARD_FAILED',
      'the body was read before the guard saw it; put the guard before any body parser, or have the parser keep the bytes as request.rawBody',
    );
  }
}

function prepareForServer(request: GuardedRequest, { exchange, forward, withheld }: Admitted): void {
  // `headers` is built from `rawHeaders` on first use, so it goes first.
  for (const name of withheld) if (name in request.headers) delete request.headers[name];
  const lines = request.rawHeaders;
  request.rawHeaders = [];
  for (let index = 0; index < lines.length; index += 2) {
    const name = lines[index] as string;
    if (!withheld.includes(name.toLowerCase())) request.rawHeaders.push(name, lines[index + 1] as string);
  }
  request.auth = withCaller(exchange.parts.caller, request.auth);
  if (forward === undefined) return;
  request.body = JSON.parse(forward);
  request.rawBody = Buffer.from(forward);
}
