// The HTTP server of `actect serve`: health, Origin, and the routes that lead to everything else.

import { once } from 'node:events';
import { createServer, type IncomingMessage, type Server, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { isLoopback } from '@actect/core/internal';
import type { McpBindErrorCode, McpHandler } from '@actect/mcp-bind';
import { errorReply, type HttpChecks, isEventStream, sourceOf, WAIT } from '@actect/mcp-bind/internal';
import { GatewayError, type Reporter, systemReason } from '../report.js';
import { bodyOf, headersOf } from '../upstream/http-client.js';
import { within } from '../within.js';

export interface Backend extends HttpChecks {
  readonly handle: McpHandler;
  close?(signal: NodeJS.Signals): Promise<void>;
}

/** What only the connection tells of a request. */
export interface Visit {
  /** Whether a URL's scheme, host and port are those on which the request arrived. */
  leadsHere(url: URL): boolean;
  /** Resolves when the response has ended. A request that only listens has none, since no drain waits for it. */
  readonly finished: Promise<unknown> | undefined;
}

export type Route = (request: Request, visit: Visit) => Promise<Response>;

export interface Routes {
  find(method: string, path: string): Route | undefined;
  /** For a path that leads nowhere. */
  readonly hint: string;
  /** Why no call could be taken now, if anything is wrong. */
  fault(): Promise<string | undefined>;
  /** Closes the guards, which ends every stream with its last words, and passes the signal to the servers. */
  close(signal: NodeJS.Signals): Promise<void>;
}

export interface Address {
  readonly host: string;
  readonly port: number;
}

export interface GatewayOptions {
  readonly listen: Address;
  readonly reporter: Reporter;
  readonly allowOrigin?: readonly URL[];
  readonly maxHeaderBytes: number;
}

const HEALTH_PATHS = ['/health', '/healthz'];
const METHODS = ['GET', 'POST', 'DELETE'];
/** These requests run nothing, so a drain does not wait for them. */
const LISTENING: unknown[] = ['subscriptions/listen', WAIT];
/** Longer than the usual load balancer's, so that it is the one to close an idle connection. */
const KEEP_ALIVE_MS = 65_000;
const SECONDS_FOR_LAST_REPLIES = 1;

export function problem(
  status: number,
  code: McpBindErrorCode,
  reason: string,
  headers?: Record<string, string>,
): Response {
  return new Response(errorReply(null, { code, reason }), {
    status,
    headers: { 'content-type': 'application/json', ...headers },
  });
}

/** Gives the origin at which the server then listens. `setting` is the one that named the address. */
export async function listenOn(
  server: Server,
  { host, port }: Address,
  reporter: Reporter,
  setting: string,
): Promise<string> {
  try {
    await once(server.listen(port, host), 'listening');
  } catch (error) {
    throw new GatewayError(
      'CLI_LISTEN_FAILED',
      `cannot listen on ${host}:${port}: ${systemReason(error)}; choose another ${reporter.nameOf(setting)}`,
    );
  }
  server.on('error', reporter.noteError);
  return `http://${host.includes(':') ? `[${host}]` : host}:${(server.address() as AddressInfo).port}`;
}

export class Gateway {
  readonly #routes: Routes;
  readonly #options: GatewayOptions;
  readonly #server: Server;
  /** Each response under way, and whether a drain waits for it. */
  readonly #responses = new Map<Promise<void>, { isAwaited: boolean }>();
  #isDraining = false;

  constructor(routes: Routes, options: GatewayOptions) {
    this.#routes = routes;
    this.#options = options;
    const settings = { maxHeaderSize: options.maxHeaderBytes, keepAliveTimeout: KEEP_ALIVE_MS };
    this.#server = createServer(settings, (incoming, outgoing) => {
      const isAwaited = incoming.method !== 'GET' && !LISTENING.includes(incoming.headers['mcp-method']);
      const responding = this.#respond(incoming, outgoing, isAwaited)
        .catch((error) => {
          if (!outgoing.destroyed) options.reporter.noteError(error);
          outgoing.destroy();
        })
        .finally(() => this.#responses.delete(responding));
      this.#responses.set(responding, { isAwaited });
    });
  }

  /** Gives its origin. */
  listen(): Promise<string> {
    return listenOn(this.#server, this.#options.listen, this.#options.reporter, 'listen');
  }

  /** Takes no new request, and gives the open calls `seconds` to finish. Streams that only listen do not count. */
  async drain(seconds: number): Promise<void> {
    this.#isDraining = true;
    this.#server.close();
    const calls = [...this.#responses].flatMap(([responding, { isAwaited }]) =>
      isAwaited ? responding : [],
    );
    await within(seconds, Promise.all(calls));
  }

  /** For after the routes have closed. */
  async close(): Promise<void> {
    await within(SECONDS_FOR_LAST_REPLIES, Promise.all(this.#responses.keys()));
    this.#server.closeAllConnections();
  }

  async #respond(incoming: IncomingMessage, outgoing: ServerResponse, isAwaited: boolean): Promise<void> {
    const hangUp = new AbortController();
    outgoing.once('close', () => outgoing.writableEnded || hangUp.abort());
    const response = await this.#answer(incoming, hangUp.signal, {
      leadsHere: (url) => this.#leadsHere(url, incoming),
      finished: isAwaited ? new Promise((resolve) => outgoing.once('close', resolve)) : undefined,
    });
    const source = sourceOf(response.body);
    if (hangUp.signal.aborted) return source.cancel();
    hangUp.signal.addEventListener('abort', source.cancel);

    // A body that was left unread would be taken for the next request.
    if (this.#isDraining || !incoming.complete) response.headers.set('connection', 'close');
    outgoing.writeHead(response.status, [...response.headers].flat());
    if (isEventStream(response.headers.get('content-type'))) outgoing.flushHeaders();
    for (let chunk = await source.read(); chunk; chunk = await source.read()) {
      if (!outgoing.write(chunk)) await once(outgoing, 'drain', { signal: hangUp.signal });
    }
    outgoing.end();
  }

  async #answer(incoming: IncomingMessage, signal: AbortSignal, visit: Visit): Promise<Response> {
    const { method = '', url: target = '', headers } = incoming;
    const [path = ''] = target.split('?', 1);
    if (HEALTH_PATHS.includes(path)) return this.#health();
    const route = this.#routes.find(method, path);
    if (!route) return new Response(`${this.#routes.hint}\n`, { status: 404 });
    if (this.#isDraining) return problem(503, 'MCP_GUARD_CLOSED', 'the gateway is shutting down');
    if (headers.origin !== undefined && !this.#allows(headers.origin)) {
      return problem(
        403,
        'MCP_NOT_AUTHENTICATED',
        `this Origin is not allowed (see ${this.#options.reporter.nameOf('allowOrigin')})`,
      );
    }
    if (!METHODS.includes(method)) {
      return problem(405, 'MCP_HTTP_METHOD', 'MCP uses POST, GET and DELETE only', {
        allow: METHODS.join(', '),
      });
    }
    const body = method === 'GET' ? undefined : bodyOf(incoming);
    const init = { method, headers: headersOf(incoming), body, duplex: 'half', signal };
    // The guard takes the public URL from its configuration, never from here.
    return route(new Request(`http://gateway.invalid${target}`, init), visit);
  }

  /** Judged by the socket, and never by `Host`, which whoever passes a request on can choose. */
  #leadsHere(
    { protocol, hostname, port }: URL,
    { socket: { localAddress = '', localPort } }: IncomingMessage,
  ): boolean {
    const address = localAddress.replace(/^::ffff:/, '');
    const isThisHost =
      [address, `[${address}]`, this.#options.listen.host].includes(hostname) ||
      (isLoopback(address) && isLoopback(hostname));
    return protocol === 'http:' && isThisHost && Number(port || 80) === localPort;
  }

  /** A page from elsewhere must not reach a local server by rebinding its name (MCP, "Transports"). */
  #allows(origin: string): boolean {
    const { allowOrigin = [], listen } = this.#options;
    if (allowOrigin.some((allowed) => allowed.origin === origin)) return true;
    return isLoopback(listen.host) && URL.canParse(origin) && isLoopback(new URL(origin).hostname);
  }

  async #health(): Promise<Response> {
    const fault = this.#isDraining ? 'draining' : await this.#routes.fault();
    return Response.json(
      { status: fault || 'ok' },
      { status: fault ? 503 : 200, headers: { 'cache-control': 'no-store' } },
    );
  }
}
