import type { JsonValue, MaybePromise } from '@actect/core';
import type { Caller } from '@actect/guard/internal';
import { bodyOf, keptFor, sourceOf, streamOf } from '@actect/guard/internal';
import { type CallerAuthInfo, withCaller } from '../guard/auth-info.js';
import type { Services } from '../guard/services.js';
import type { HttpAnswer } from './answers.js';
import { type HttpGuardOptions, receiveHttp } from './receive.js';
import { ResponseRelay } from './response-relay.js';

/**
 * The shape of `createMcpHandler(…).fetch` in SDK 2, and of a web-standard transport's `handleRequest` in both.
 * `options` also has the members of the guarded handler's `context`. `request.auth` is the same as `authInfo`.
 */
export type McpHandler = (
  request: Request,
  options: { authInfo: CallerAuthInfo; parsedBody: JsonValue | undefined },
) => MaybePromise<Response>;

/** A handler that also reads what its framework passes, such as a route's `params`. */
export type HandlerIn<Context> = (
  request: Request,
  options: Context & Parameters<McpHandler>[1],
) => MaybePromise<Response>;

/**
 * `context` is whatever a framework passes after the request, such as `{ params }`. What an OAuth layer has found is
 * taken from its `authInfo`, as the SDKs pass it, or else from `request.auth`, as `mcp-handler` does.
 */
export type GuardedHandler = (request: Request, context?: unknown) => Promise<Response>;

export function guardHandler(
  services: Services,
  handler: McpHandler,
  guardOptions: HttpGuardOptions,
): GuardedHandler {
  const endpoint = crypto.randomUUID();
  return async (request, given) => {
    const { method, url } = request;
    const context = given as { authInfo?: CallerAuthInfo } | undefined;
    const oauth = context?.authInfo ?? (request as { auth?: CallerAuthInfo }).auth;
    const sendAs = async (caller: Caller, init: RequestInit & { body: string | undefined }) => {
      const authInfo = withCaller(caller, oauth);
      return handler(Object.assign(keptFor(init.signal, new Request(url, init)), { auth: authInfo }), {
        ...context,
        authInfo,
        parsedBody: init.body === undefined ? undefined : JSON.parse(init.body),
      });
    };
    /** The server's demand for a new login, if that is how it answered the guard's own listing. */
    let challenge: string | undefined;
    const admitted = await receiveHttp(
      services,
      {
        method,
        target: url.slice(url.indexOf('/', url.indexOf('//') + 2)),
        headers: [...request.headers],
        body: bodyOf(request),
        endpoint,
        async sendOwn(body, caller, withheld, signal) {
          const headers = ownMessageHeaders(headersWithout(request, withheld));
          if (request.headers.has('mcp-method')) headers.set('mcp-method', 'tools/list');
          const response = await sendAs(caller, { method: 'POST', headers, body, signal });
          if (response.status === 401) challenge = response.headers.get('www-authenticate') ?? undefined;
          return response;
        },
      },
      guardOptions,
    );
    if ('status' in admitted) {
      // The call itself would have met that demand, and only on seeing it does a client renew its token.
      const login = challenge && {
        status: 401,
        headers: { ...admitted.headers, 'www-authenticate': challenge },
      };
      return toResponse({ ...admitted, ...login }, admitted.body);
    }

    const headers = headersWithout(request, admitted.withheld);
    const send = (init: RequestInit & { body: string | undefined }) =>
      sendAs(admitted.exchange.parts.caller, init);

    const aborter = new AbortController();
    let serverHeaders: Headers | undefined;
    const relay = new ResponseRelay(services, admitted, {
      async dispatch() {
        const response = await send({ method, headers, body: admitted.forward, signal: aborter.signal });
        serverHeaders = response.headers;
        return {
          status: response.status,
          header: (name) => response.headers.get(name) ?? undefined,
          ...sourceOf(response.body),
        };
      },
      abort: () => aborter.abort(),
      tell: (body) =>
        void send({ method: 'POST', headers: ownMessageHeaders(headers), body })
          .then((response) => response.body?.cancel())
          .catch((cause) => services.report(cause)),
    });
    // A Request follows its signal weakly, so the listener keeps the request itself alive.
    const hangUp = () => request.signal.aborted && relay.hangUp();
    request.signal.addEventListener('abort', hangUp, { once: true });
    hangUp();

    const answer = await relay.run();
    const body = typeof answer.body === 'string' ? answer.body : streamOf(answer.body, () => relay.hangUp());
    return toResponse(answer, body, serverHeaders);
  };
}

function headersWithout(request: Request, withheld: readonly string[]): Headers {
  const headers = new Headers(request.headers);
  for (const name of withheld) headers.delete(name);
  return headers;
}

function ownMessageHeaders(original: Headers): Headers {
  const headers = new Headers(original);
  for (const name of original.keys())
    if (/^(mcp-(method|name|param-.*)|last-event-id)$/.test(name)) headers.delete(name);
  headers.set('content-type', 'application/json');
  headers.set('accept', 'application/json, text/event-stream');
  return headers;
}

function toResponse(answer: HttpAnswer<unknown>, body: BodyInit, serverHeaders?: Headers): Response {
  const headers = new Headers(serverHeaders);
  for (const [name, value] of Object.entries(answer.headers)) {
    if (value === undefined) headers.delete(name);
    else headers.set(name, value);
  }
  return new Response(body === '' ? null : body, { status: answer.status, headers });
}
