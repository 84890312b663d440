// The HTTP server of `actect serve`: health, Origin, and the guard in front of everything else.

import { once } from 'node:events';
import { createServer, type IncomingMessage, type Server, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import type { Guard, GuardedHandler, McpBindErrorCode, McpHandler } from '@actect/mcp-bind';
import { errorReply, type HttpChecks, isEventStream, sourceOf, WAIT } from '@actect/mcp-bind/internal';
import { GatewayError, type Reporter, systemReason } from '../report.js';
import { bodyOf, headersOf, isLoopback } from '../upstream/http-client.js';
import { within } from '../within.js';

export interface Backend extends HttpChecks {
  readonly handle: McpHandler;
  close?(signal: NodeJS.Signals): Promise<void>;
}

export interface OpenGuard {
  readonly guard: Guard;
  /** Runs before each request, to take in replaced keys. It never rejects. */
  refresh(): Promise<unknown>;
  /** Why the guard could not take a call now, if anything is wrong. */
  fault(): Promise<string | undefined>;
}

export interface GatewayOptions {
  readonly listen: { readonly host: string; readonly port: number };
  readonly reporter: Reporter;
  /** The paths that lead to the server, besides `/mcp` and `/`. */
  readonly paths: readonly string[];
  readonly allowOrigin?: readonly URL[];
  readonly maxHeaderBytes: number;
  readonly publicUrl?: URL;
  /** Answers at `/oversight`, for people who approve and revoke from elsewhere. */
  readonly desk?: { handle(request: Request, isOwnUrl: (url: string) => boolean): Promise<Response> };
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

export class Gateway {
  readonly #opened: OpenGuard;
  readonly #options: GatewayOptions;
  readonly #guarded: GuardedHandler;
  readonly #server: Server;
  /** Each response under way, and whether a drain waits for it. */
  readonly #responses = new Map<Promise<void>, { isAwaited: boolean }>();
  #isDraining = false;

  constructor(opened: OpenGuard, backend: Backend, options: GatewayOptions) {
    this.#opened = opened;
    this.#options = options;
    this.#guarded = opened.guard.wrap(backend.handle, backend);
    const settings = { maxHeaderSize: options.maxHeaderBytes, keepAliveTimeout: KEEP_ALIVE_MS };
    this.#server = createServer(settings, (incoming, outgoing) => {
      const isAwaited = incoming.method !== 'GET' && !LISTENING.includes(incoming.headers['mcp-method']);
      const responding = this.#respond(incoming, outgoing)
        .catch((error) => {
          if (!outgoing.destroyed) options.reporter.noteError(error);
          outgoing.destroy();
        })
        .finally(() => this.#responses.delete(responding));
      this.#responses.set(responding, { isAwaited });
    });
  }

  /** Gives the endpoint's URL. */
  async listen(): Promise<string> {
    const { host, port } = this.#options.listen;
    try {
      await once(this.#server.listen(port, host), 'listening');
    } catch (error) {
      throw new GatewayError(
        'CLI_LISTEN_FAILED',
        `cannot listen on ${host}:${port}: ${systemReason(error)}; choose another ${this.#options.reporter.nameOf('listen')}`,
      );
    }
    this.#server.on('error', this.#options.reporter.noteError);
    return `http://${host.includes(':') ? `[${host}]` : host}:${(this.#server.address() as AddressInfo).port}/mcp`;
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

  /** For after the guard has closed, which ends every stream with its last words. */
  async close(): Promise<void> {
    await within(SECONDS_FOR_LAST_REPLIES, Promise.all(this.#responses.keys()));
    this.#server.closeAllConnections();
  }

  async #respond(incoming: IncomingMessage, outgoing: ServerResponse): Promise<void> {
    const hangUp = new AbortController();
    outgoing.once('close', () => outgoing.writableEnded || hangUp.abort());
    const response = await this.#answer(incoming, hangUp.signal);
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

  async #answer(incoming: IncomingMessage, signal: AbortSignal): Promise<Response> {
    const { method = '', url: target = '', headers } = incoming;
    const [path = ''] = target.split('?', 1);
    if (HEALTH_PATHS.includes(path)) return this.#health();
    const desk =
      method === 'POST' && path.endsWith('/oversight') && !this.#options.paths.includes(path)
        ? this.#options.desk
        : undefined;
    if (!desk && !['/mcp', '/mcp/', '/', ...this.#options.paths].includes(path)) {
      return new Response('The MCP endpoint is /mcp\n', { status: 404 });
    }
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
    await this.#opened.refresh();
    const body = method === 'GET' ? undefined : bodyOf(incoming);
    const init = { method, headers: headersOf(incoming), body, duplex: 'half', signal };
    // The guard takes the public URL from its configuration, never from here.
    const request = new Request(`http://gateway.invalid${target}`, init);
    return desk ? desk.handle(request, (url) => this.#isOwnDesk(url, incoming)) : this.#guarded(request);
  }

  /** Judged by the configuration and the socket, and never by `Host`, which whoever passes a request on can choose. */
  #isOwnDesk(url: string, { socket: { localAddress = '', localPort } }: IncomingMessage): boolean {
    const { publicUrl } = this.#options;
    if (publicUrl) return url === new URL('oversight', publicUrl.href.replace(/\/mcp\/$/, '/mcp')).href;
    if (!URL.canParse(url)) return false;
    const { protocol, hostname, port, pathname } = new URL(url);
    const address = localAddress.replace(/^::ffff:/, '');
    const isThisHost =
      [address, `[${address}]`, this.#options.listen.host].includes(hostname) ||
      (isLoopback(address) && isLoopback(hostname));
    return (
      protocol === 'http:' && isThisHost && Number(port || 80) === localPort && pathname === '/oversight'
    );
  }

  /** A page from elsewhere must not reach a local server by rebinding its name (MCP, "Transports"). */
  #allows(origin: string): boolean {
    const { allowOrigin = [], listen } = this.#options;
    if (allowOrigin.some((allowed) => allowed.origin === origin)) return true;
    return isLoopback(listen.host) && URL.canParse(origin) && isLoopback(new URL(origin).hostname);
  }

  async #health(): Promise<Response> {
    const fault = this.#isDraining ? 'draining' : await this.#opened.fault();
    return Response.json(
      { status: fault || 'ok' },
      { status: fault ? 503 : 200, headers: { 'cache-control': 'no-store' } },
    );
  }
}
