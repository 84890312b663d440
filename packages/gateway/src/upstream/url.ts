// A server at a URL, for a host that knows nothing of HTTP: keeps its messages in order, and its session alive.
import { ActectError, type JsonObject } from '@actect/core';
import { asObject } from '@actect/core/internal';
import { McpBindError, refusalOf } from '@actect/mcp-bind';
import type { ServerMessage } from '@actect/mcp-bind/internal';
import pLimit from 'p-limit';
import {
  cancelledId,
  INITIALIZED,
  isInSession,
  notification,
  ownId,
  ownRevision,
  RPC_ERRORS,
  SESSION_FIELD,
} from '../messages.js';
import { upstreamFailed } from '../report.js';
import { within } from '../within.js';
import { HttpTransport, type HttpTransportOptions, type Session } from './http-transport.js';
import { type Ending, type Listener, type OpenRequest, type OpenUpstream, Upstream } from './upstream.js';

/** Each takes a connection. Later requests wait their turn, and can be cancelled meanwhile. */
const MAX_REQUESTS_UNDER_WAY = 1024;
/** The most memory for open requests, each counted as its text and an overhead. */
const MAX_HELD_BYTES = 256 * 1024 * 1024;
const REQUEST_OVERHEAD_BYTES = 4096;
const SECONDS_TO_PART = 1;

export function urlUpstream(options: HttpTransportOptions): OpenUpstream {
  return async (listener) => new UrlUpstream(options, listener);
}

class UrlUpstream extends Upstream {
  readonly ended: Promise<Ending>;
  readonly #options: HttpTransportOptions;
  readonly #http: HttpTransport;
  readonly #limit = pLimit(MAX_REQUESTS_UNDER_WAY);
  readonly #closing = new AbortController();
  /** The host's requests that made the session what it is: its greeting, its log level, its subscriptions. */
  readonly #setup = new Map<string, JsonObject>();
  #session: Session | undefined;
  /** The handshake and notifications, which later messages must not overtake. */
  #inOrder: Promise<unknown> = Promise.resolve();
  #reopening: Promise<void> | undefined;
  #heldBytes = 0;
  #onIdle: ((value?: unknown) => void) | undefined;

  constructor(options: HttpTransportOptions, listener: Listener) {
    super(options, listener);
    this.#options = options;
    this.#http = new HttpTransport(options, (message) => this.receive(message));
    this.ended = new Promise((resolve) =>
      this.#closing.signal.addEventListener('abort', () => resolve(this.#part())),
    );
  }

  async close(seconds: number): Promise<unknown> {
    const idle = new Promise((resolve) => {
      this.#onIdle = resolve;
    });
    if (this.#heldBytes > 0) await within(seconds, idle);
    return this.kill();
  }

  kill(): Promise<unknown> {
    this.#closing.abort();
    return this.ended;
  }

  protected sendRequest(text: string, value: JsonObject, request: OpenRequest): void {
    const bytes = text.length + REQUEST_OVERHEAD_BYTES;
    if (this.#heldBytes > MAX_HELD_BYTES) {
      this.giveUp(
        request,
        new McpBindError('MCP_QUOTA_EXCEEDED', 'too many calls are open; cancel some, or try later'),
      );
      return;
    }
    this.#heldBytes += bytes;
    const work = this.#inOrder
      .then(() => this.#limit(() => this.#call(text, value, request)))
      .then((reply) => reply && this.receive(reply))
      .catch((error) =>
        this.giveUp(request, error instanceof ActectError ? error : upstreamFailed(error.message)),
      )
      .finally(() => {
        this.#heldBytes -= bytes;
        if (this.#heldBytes === 0) this.#onIdle?.();
      });
    if (value.method === 'initialize') this.#inOrder = work;
  }

  protected sendOneWay(text: string, value: JsonObject, cancelled?: OpenRequest): Promise<void> {
    const work = this.#inOrder
      .then(() => this.#tell(text, value))
      .catch((error) => {
        if (!this.#closing.signal.aborted)
          throw upstreamFailed(`a message was not delivered: ${error.message}`);
      })
      .finally(() => cancelled?.stop.abort());
    this.#inOrder = work.catch(() => {});
    return work;
  }

  async #part(): Promise<Ending> {
    const ending = this.end({ reason: 'the connection has closed', hasFailed: false });
    this.#session?.stop.abort();
    if (this.#session?.id !== undefined)
      await this.#http.delete(this.#session, AbortSignal.timeout(SECONDS_TO_PART * 1000));
    return ending;
  }

  /** Sends a request, and sends it once more if the server turned it away for a reason that can be mended here. */
  async #call(text: string, value: JsonObject, request: OpenRequest): Promise<ServerMessage | undefined> {
    const { signal } = request.stop;
    await this.#reopening?.catch(() => {});
    if (request.isOver) return undefined;
    this.wait(request);
    const session = isInSession(value) ? this.#session : undefined;
    let response = await this.#http.post(text, value, session, signal);
    if (session && (await this.#isLost(session, response.status, signal))) {
      await response.body?.cancel();
      await this.#reopen(session);
      response = await this.#http.post(text, value, this.#session, signal);
    }
    let reply = await this.#http.replyIn(response, value.id, session && this.#session, signal);
    // A held call's response has begun before the guard can find its session gone, so no status says so.
    if (
      session &&
      response.ok &&
      this.#options.hasReceipts &&
      refusalOf(reply.value.error)?.code === 'MCP_SESSION_UNKNOWN'
    ) {
      await this.#reopen(session);
      response = await this.#http.post(text, value, this.#session, signal);
      reply = await this.#http.replyIn(response, value.id, this.#session, signal);
    }
    if (
      response.status === 400 &&
      asObject(reply.value.error).code === RPC_ERRORS.headerMismatch &&
      ownRevision(value)
    ) {
      // The tool's schema, which says what to repeat in the header, has changed or was never seen here.
      await this.#http.fields.learnAll(
        value,
        async (method, params) => (await this.#ask({ method, params }, signal)).reply.value,
      );
      response = await this.#http.post(text, value, undefined, signal);
      reply = await this.#http.replyIn(response, value.id, undefined, signal);
    }
    if (reply.value.result !== undefined) this.#remember(value, response, reply);
    return reply;
  }

  async #tell(text: string, value: JsonObject): Promise<void> {
    // Without a session, closing a request's stream is what cancels it.
    if (cancelledId(value) !== undefined && !this.#session) return;
    const session = this.#session;
    await this.#http.notify(text, value, session, this.#closing.signal);
    if (value.method === INITIALIZED && session) void this.#listen(session);
  }

  /** A host that waits for a resource to change makes no call that would show the loss of its session. */
  async #listen(session: Session): Promise<void> {
    const status = await this.#http.listen(session);
    try {
      if (this.#setup.size > 1 && (await this.#isLost(session, status, session.stop.signal)))
        await this.#reopen(session);
    } catch (error) {
      if (!this.#closing.signal.aborted) this.#options.reporter.noteError(error);
    }
  }

  async #ask(request: JsonObject, signal: AbortSignal) {
    const value = ownRequest(request);
    const session = isInSession(value) ? this.#session : undefined;
    const response = await this.#http.post(JSON.stringify(value), value, session, signal);
    return { response, reply: await this.#http.replyIn(response, value.id, session, signal) };
  }

  #remember(request: JsonObject, response: Response, reply: ServerMessage): void {
    const { method, params } = request;
    const subscription = `resource ${asObject(params).uri}`;
    if (method === 'initialize') {
      this.#setup.clear();
      this.#begin(response, reply);
    }
    if (method === 'initialize' || method === 'logging/setLevel') this.#setup.set(method, request);
    if (method === 'resources/subscribe') this.#setup.set(subscription, request);
    if (method === 'resources/unsubscribe') this.#setup.delete(subscription);
    if (method === 'tools/list') this.#http.fields.learn(asObject(reply.value.result).tools);
  }

  #begin(response: Response, { value }: ServerMessage): void {
    this.#session?.stop.abort();
    const id = response.headers.get(SESSION_FIELD) ?? undefined;
    this.#session = {
      id,
      revision: String(asObject(value.result).protocolVersion),
      stop: new AbortController(),
    };
  }

  /**
   * MCP asks for 404 when a session is unknown, but many servers answer 400, as the SDK's examples do. A ping tells
   * that from a request which is really bad.
   */
  async #isLost(session: Session, status: number | undefined, signal: AbortSignal): Promise<boolean> {
    if (session.id === undefined || (status !== 400 && status !== 404 && status !== 410)) return false;
    if (status !== 400 || this.#session !== session) return true;
    const ping = ownRequest({ method: 'ping' });
    const response = await this.#http.post(JSON.stringify(ping), ping, session, signal);
    if (response.ok) await this.#http.replyIn(response, ping.id, session, signal);
    else await response.body?.cancel();
    return response.status === status;
  }

  /** A host on stdio would never begin another session by itself. */
  async #reopen(lost: Session): Promise<void> {
    if (this.#session === lost) {
      this.#reopening ??= this.#repeatSetup().finally(() => {
        this.#reopening = undefined;
      });
    }
    await this.#reopening;
  }

  async #repeatSetup(): Promise<void> {
    const refused: string[] = [];
    for (const request of [...this.#setup.values()]) {
      const { response, reply } = await this.#ask(request, this.#closing.signal);
      const { error } = reply.value;
      if (error) refused.push(`${request.method} (${asObject(error).message})`);
      if (request.method !== 'initialize') continue;
      if (error) break;
      this.#begin(response, reply);
      await this.#tell(notification(INITIALIZED), { method: INITIALIZED });
    }
    if (refused.length > 0)
      throw upstreamFailed(
        `the session has ended, and in a new one the server refused ${refused.join(', ')}`,
      );
    this.#options.reporter.note('the server had ended the session, so a new one was opened');
  }
}

function ownRequest(request: JsonObject): JsonObject {
  return { ...request, jsonrpc: '2.0', id: ownId() };
}
