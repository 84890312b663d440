// One upstream behind streamable HTTP, for one session or for one caller who has none.
import type { JsonObject } from '@actect/core';
import { asObject } from '@actect/core/internal';
import {
  cancellation,
  errorReply,
  type RequestId,
  type ServerMessage,
  setJson,
} from '@actect/mcp-bind/internal';
import { cancelledId, metaOf, requestId } from '../messages.js';
import { MirroredFields } from '../mirrored-fields.js';
import { type Reporter, upstreamFailed } from '../report.js';
import { type OpenUpstream, SECONDS_TO_LEAVE, type Upstream } from '../upstream/upstream.js';
import { EventStream } from './event-stream.js';
import { HttpCall } from './http-call.js';

const MAX_BACKLOG = { messages: 100, length: 1024 * 1024 };

export interface BridgeOptions {
  /** Absent for a caller without a session. */
  readonly sessionId: string | undefined;
  readonly idleTimeout: number;
  readonly reporter: Reporter;
}

export class Bridge {
  readonly fields = new MirroredFields();
  /** When it last had nothing open, while that lasts. */
  idleSince: number | undefined;
  isClosing = false;
  /** Changes when the server says that its tools have, which the guard hears only if the client has a stream open. */
  toolsVersion = crypto.randomUUID();
  readonly #options: BridgeOptions;
  readonly #upstream: Upstream;
  /** The client's GET stream, for what belongs to no call. */
  #stream: EventStream | undefined;
  /** What the server said while no stream was open, as it does just after the handshake. */
  #backlog: string[] = [];
  #idleTimer: NodeJS.Timeout | undefined;
  #listing: Promise<void> | undefined;
  #aliases = 0;
  #hasServed = false;

  private constructor(upstream: Upstream, options: BridgeOptions) {
    this.#options = options;
    this.#upstream = upstream;
    void upstream.ended.then(({ reason }) => {
      if (!this.isClosing) options.reporter.note(reason);
      this.isClosing = true;
      this.#stream?.end();
      clearTimeout(this.#idleTimer);
    });
    this.#noteActivity();
  }

  static async open(openUpstream: OpenUpstream, options: BridgeOptions): Promise<Bridge> {
    const upstream = await openUpstream({
      onMessage: (message) => bridge.#route(message),
      onUnanswered() {},
    });
    const bridge: Bridge = new Bridge(upstream, options);
    return bridge;
  }

  get ended(): Promise<unknown> {
    return this.#upstream.ended;
  }

  async post(request: Request, text: string, value: JsonObject): Promise<Response> {
    const id = requestId(value);
    if (id !== undefined) {
      const mismatch = this.#options.sessionId === undefined && (await this.#mismatch(request, value));
      if (!mismatch) return this.#call(request, text, value, id);
      const reply = errorReply(id, { code: mismatch.code, reason: mismatch.message });
      return new Response(reply, { status: 400, headers: { 'content-type': 'application/json' } });
    }
    const cancels = cancelledId(value);
    // A call that is not open was answered, or was cancelled when its stream was cut.
    if (cancels === undefined) await this.#upstream.send(text, value);
    else await this.#cancel(cancels, text);
    this.#noteActivity();
    return new Response(null, { status: 202 });
  }

  /** A new stream takes the place of the last, whose client may be gone. */
  listen(): Response {
    this.#stream?.end();
    const stream = new EventStream({}, () => {
      if (this.#stream === stream) this.#stream = undefined;
      this.#noteActivity();
    });
    this.#stream = stream;
    for (const message of this.#backlog.splice(0)) void stream.send(message);
    this.#noteActivity();
    return stream.response;
  }

  close(signal?: NodeJS.Signals): Promise<unknown> {
    this.isClosing = true;
    return signal ? this.#upstream.kill(signal) : this.#upstream.close(SECONDS_TO_LEAVE);
  }

  /** A client may call a tool that it listed elsewhere, so this process is asked once for its schemas. */
  async #mismatch(request: Request, value: JsonObject) {
    const { name, arguments: args } = asObject(value.params);
    if (value.method === 'tools/call' && Object.keys(asObject(args)).length > 0 && !this.fields.knows(name)) {
      this.#listing ??= this.fields.learnAll(value, (method, params) =>
        this.#upstream.ask(this.#alias(), method, params),
      );
      await this.#listing;
    }
    return this.fields.mismatch(value, request.headers);
  }

  #call(request: Request, text: string, value: JsonObject, ownId: RequestId): Promise<Response> {
    const { sessionId } = this.#options;
    const { method } = value;
    // Outside a session, nothing keeps two open requests from having one id or one progress token.
    const id = sessionId === undefined ? this.#alias() : ownId;
    let sent = sessionId === undefined ? setJson(text, ['id'], id) : text;
    if (sessionId === undefined && metaOf(value.params).progressToken !== undefined)
      sent = setJson(sent, ['params', '_meta', 'progressToken'], id);

    const call = new HttpCall(request, value, sessionId, (reply) => {
      if (method === 'tools/list') this.fields.learn(asObject(reply?.result).tools);
      this.#hasServed ||= reply?.result !== undefined;
      // It failed the handshake, or refused the probe for a revision that it does not speak.
      if (!this.#hasServed && (reply || method === 'initialize') && this.#upstream.open.size === 0)
        void this.close();
      else if (!reply) this.#upstream.send(cancellation(id)).catch(() => {});
      this.#noteActivity();
    });
    // If the process is gone, its end tells the call why.
    this.#upstream.send(sent, sent === text ? value : undefined, call).catch(() => {});
    this.#noteActivity();
    const hangUp = () => {
      const open = this.#upstream.open.get(id);
      if (request.signal.aborted && open?.listener === call)
        this.#upstream.giveUp(open, upstreamFailed('the client has left'));
    };
    request.signal.addEventListener('abort', hangUp, { once: true });
    hangUp();
    return call.response;
  }

  async #cancel(id: RequestId, notification: string): Promise<void> {
    const call = this.#upstream.open.get(id)?.listener;
    if (!(call instanceof HttpCall)) return;
    call.end();
    await this.#upstream.send(notification);
  }

  /** For a message that names no open call. Over stdio, most do not say which call they belong to. */
  async #route({ text, value }: ServerMessage): Promise<void> {
    const { method, id } = value;
    if (method === undefined) return;
    if (method === 'notifications/tools/list_changed') this.toolsVersion = crypto.randomUUID();
    const calls = [...this.#upstream.open.values()].flatMap(({ listener, method }) =>
      listener instanceof HttpCall &&
      listener.takesEvents &&
      method !== 'subscriptions/listen' &&
      method !== 'initialize'
        ? listener
        : [],
    );
    const isLog = method === 'notifications/message';
    if (this.#options.sessionId === undefined) {
      const cancels = cancelledId(value);
      if (cancels !== undefined) await this.#cancel(cancels, text).finally(() => this.#noteActivity());
      else if (isLog && calls.length === 1) return calls[0]?.send(text);
    } else {
      const stream =
        isLog || id !== undefined ? (calls.at(-1) ?? this.#stream) : (this.#stream ?? calls.at(-1));
      if (stream) return stream.send(text);
      const length = this.#backlog.reduce((sum, held) => sum + held.length, text.length);
      if (this.#backlog.length < MAX_BACKLOG.messages && length <= MAX_BACKLOG.length)
        return void this.#backlog.push(text);
    }
    // The server would wait for good for the answer to a request that reaches no one.
    const asked = requestId(value);
    const refusal = { code: 'MCP_UPSTREAM_FAILED', reason: 'the client has no stream open for a request' };
    if (asked !== undefined) await this.#upstream.send(errorReply(asked, refusal));
  }

  #alias(): string {
    return `actect-${++this.#aliases}`;
  }

  #noteActivity(): void {
    clearTimeout(this.#idleTimer);
    const isIdle = this.#upstream.open.size === 0 && !this.#stream;
    this.idleSince = isIdle ? performance.now() : undefined;
    if (isIdle)
      this.#idleTimer = setTimeout(() => void this.close(), this.#options.idleTimeout * 1000).unref();
  }
}
