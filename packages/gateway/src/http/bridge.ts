// One server process behind streamable HTTP, for one session or for one caller who has none.
import type { JsonObject } from '@actect/core';
import {
  asObject,
  cancellation,
  type RequestId,
  replyId,
  type ServerMessage,
  setJson,
} from '@actect/mcp-bind/internal';
import { cancelledId, requestId, SESSION_FIELD } from '../messages.js';
import type { Child } from '../upstream/child.js';
import { type ServerLimits, StdioServer } from '../upstream/process.js';
import { EventStream } from './event-stream.js';
import { HttpCall } from './http-call.js';

const SUBSCRIPTION_KEY = 'io.modelcontextprotocol/subscriptionId';
const MAX_BACKLOG = { messages: 100, length: 1024 * 1024 };
const SECONDS_TO_LEAVE = 1;
const MS_TO_RECORD = 1000;

export interface BridgeOptions extends ServerLimits {
  /** Absent for a caller without a session. */
  readonly sessionId: string | undefined;
  readonly idleTimeout: number;
}

interface OpenCall {
  readonly http: HttpCall;
  /** Kept because its signal stops following the connection once it is collected. */
  readonly request: Request;
  readonly method: unknown;
  /** As the client sent them. */
  readonly id: RequestId;
  readonly progressToken: unknown;
}

export class Bridge {
  /** Resolves when the process has ended. */
  readonly ended: Promise<void>;
  /** When it last had nothing open, while that lasts. */
  idleSince: number | undefined;
  isClosing = false;
  readonly #options: BridgeOptions;
  readonly #server: StdioServer;
  /** By the id that the server knows. */
  readonly #calls = new Map<RequestId, OpenCall>();
  #listener: EventStream | undefined;
  /** What the server said while no stream was open, as it does just after the handshake. */
  #backlog: string[] = [];
  #idleTimer: NodeJS.Timeout | undefined;
  #aliases = 0;
  #hasServed = false;

  constructor(child: Child, options: BridgeOptions) {
    this.#options = options;
    this.#server = new StdioServer(child, options, {
      onMessage: (message) => this.#route(message),
      onUnanswered: (id, reason) => this.#abandon(id, reason),
    });
    void child.ended.then((how) => {
      if (!this.isClosing) options.reporter.note(`a server process ${how}`);
      this.isClosing = true;
    });
    this.ended = this.#server.ended.then((reason) => {
      for (const id of this.#calls.keys()) this.#take(id)?.http.fail(reason);
      this.#listener?.end();
      clearTimeout(this.#idleTimer);
    });
    this.#noteActivity();
  }

  async post(request: Request, text: string, value: JsonObject): Promise<Response> {
    const id = requestId(value);
    if (id !== undefined) return this.#call(request, text, value, id);
    const cancels = cancelledId(value);
    const cancelled = this.#take(cancels);
    // The call is over: it was answered, or was cancelled when its stream was cut.
    if (cancels !== undefined && !cancelled) return new Response(null, { status: 202 });
    // The guard records the cancellation once it has our answer. A stream that ended first would be a failure.
    if (cancelled) setTimeout(() => cancelled.http.end(), MS_TO_RECORD).unref();
    this.#noteActivity();
    await this.#server.send(text, value);
    return new Response(null, { status: 202 });
  }

  /** The stream for what belongs to no call. A new one takes the place of the last, whose client may be gone. */
  listen(): Response {
    this.#listener?.end();
    const listener = new EventStream({}, () => {
      if (this.#listener === listener) this.#listener = undefined;
      this.#noteActivity();
    });
    this.#listener = listener;
    for (const message of this.#backlog.splice(0)) void listener.send(message);
    this.#noteActivity();
    return listener.response;
  }

  async close(signal?: NodeJS.Signals): Promise<void> {
    this.isClosing = true;
    const { child } = this.#server;
    await (signal ? child.kill(signal) : child.close(SECONDS_TO_LEAVE));
    await this.ended;
  }

  #call(request: Request, text: string, value: JsonObject, id: RequestId): Promise<Response> {
    const { sessionId } = this.#options;
    const { progressToken } = asObject(asObject(value.params)._meta);
    const http = new HttpCall(request, sessionId === undefined ? {} : { [SESSION_FIELD]: sessionId });
    // Outside a session, nothing keeps two open requests from having one id or one progress token.
    const alias = sessionId === undefined ? `actect-${++this.#aliases}` : undefined;
    let sent = alias === undefined ? text : setJson(text, ['id'], alias);
    if (alias !== undefined && progressToken !== undefined)
      sent = setJson(sent, ['params', '_meta', 'progressToken'], alias);

    const key = alias ?? id;
    const call = { http, request, method: value.method, id, progressToken };
    this.#calls.set(key, call);
    this.#noteActivity();
    // If the process is gone, its end tells the call why.
    this.#server.send(sent, alias === undefined ? value : undefined).catch(() => {});
    const hangUp = () =>
      request.signal.aborted && this.#calls.get(key) === call && this.#abandon(key, 'the client has left');
    request.signal.addEventListener('abort', hangUp, { once: true });
    hangUp();
    return http.response;
  }

  async #route(message: ServerMessage): Promise<void> {
    const { text, value } = message;
    if (value.method === undefined) return this.#reply(message);
    const progressed = this.#calls.get(this.#server.progressedId(value) ?? Number.NaN);
    if (progressed)
      return progressed.http.send(this.#restore(text, ['params', 'progressToken'], progressed.progressToken));
    const subscribed = this.#calls.get(asObject(asObject(value.params)._meta)[SUBSCRIPTION_KEY] as RequestId);
    if (subscribed)
      return subscribed.http.send(this.#restore(text, ['params', '_meta', SUBSCRIPTION_KEY], subscribed.id));

    // Over stdio, a message does not say which call it belongs to.
    const calls = [...this.#calls.values()].filter(
      ({ http, method }) => http.takesEvents && method !== 'subscriptions/listen',
    );
    const isLog = value.method === 'notifications/message';
    if (this.#options.sessionId === undefined) {
      if (value.method === 'notifications/cancelled') this.#take(cancelledId(value))?.http.end();
      return isLog && calls.length === 1 ? calls[0]?.http.send(text) : undefined;
    }
    const call = calls.findLast(({ method }) => method !== 'initialize')?.http;
    const stream = isLog || value.id !== undefined ? (call ?? this.#listener) : (this.#listener ?? call);
    if (stream) return stream.send(text);
    const length = this.#backlog.reduce((sum, held) => sum + held.length, text.length);
    if (this.#backlog.length < MAX_BACKLOG.messages && length <= MAX_BACKLOG.length) this.#backlog.push(text);
  }

  #reply(message: ServerMessage): void {
    const call = this.#take(replyId(message));
    if (!call) return;
    const { result } = message.value;
    let text = this.#restore(message.text, ['id'], call.id);
    if (asObject(asObject(result)._meta)[SUBSCRIPTION_KEY] !== undefined) {
      text = this.#restore(text, ['result', '_meta', SUBSCRIPTION_KEY], call.id);
    }
    call.http.reply(text);
    this.#hasServed ||= result !== undefined;
    // It refused the handshake, or the probe for a revision that it does not speak.
    if (!this.#hasServed && this.#calls.size === 0) void this.close();
  }

  /** Puts the client's own value back in place of an alias. */
  #restore(text: string, path: readonly string[], original: unknown): string {
    return this.#options.sessionId === undefined ? setJson(text, path, original) : text;
  }

  #abandon(id: RequestId, reason: string): void {
    const call = this.#take(id);
    if (!call) return;
    call.http.fail(reason);
    if (call.method === 'initialize') void this.close();
    else this.#server.send(cancellation(id)).catch(() => {});
  }

  #take(id: RequestId | undefined): OpenCall | undefined {
    if (id === undefined) return undefined;
    const call = this.#calls.get(id);
    if (this.#calls.delete(id)) this.#noteActivity();
    return call;
  }

  #noteActivity(): void {
    clearTimeout(this.#idleTimer);
    const isIdle = this.#calls.size === 0 && !this.#listener;
    this.idleSince = isIdle ? performance.now() : undefined;
    if (isIdle)
      this.#idleTimer = setTimeout(() => void this.close(), this.#options.idleTimeout * 1000).unref();
  }
}
