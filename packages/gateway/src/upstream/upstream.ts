// The server behind a relay, seen as messages. Its two forms are in process.ts and url.ts.
import type { ActectError, JsonObject, JsonValue, MaybePromise } from '@actect/core';
import { asObject } from '@actect/core/internal';
import { type RequestId, replyId, type ServerMessage } from '@actect/mcp-bind/internal';
import { cancelledId, isOpenEnded, metaOf, questionId, requestId, SUBSCRIPTION_KEY } from '../messages.js';
import { type Reporter, silenceReason, upstreamFailed } from '../report.js';

/** How long a server that has nothing open gets to end by itself. */
export const SECONDS_TO_LEAVE = 1;

export interface UpstreamOptions {
  readonly maxMessageBytes: number;
  /** Seconds for which the server may owe a reply and show no progress. Default: no limit. */
  readonly callTimeout?: number;
  readonly reporter: Reporter;
}

export interface Listener {
  /** A listener that is slow to resolve slows the reading of the server. */
  onMessage(message: ServerMessage): MaybePromise<void>;
  /** No reply to this request will be passed on. */
  onUnanswered(id: RequestId, error: ActectError): void;
}

/** Starts a server's process, or prepares to call its URL. */
export type OpenUpstream = (listener: Listener) => Promise<Upstream>;

export interface Ending {
  readonly reason: string;
  /** Whether the server ended by itself, with an error or with requests open. */
  readonly hasFailed: boolean;
}

export interface OpenRequest {
  readonly id: RequestId;
  readonly method: JsonValue | undefined;
  readonly progressToken: JsonValue | undefined;
  /** What a `subscriptions/listen` asks to hear of. */
  readonly filter: JsonObject;
  readonly listener: Listener;
  /** Aborted once the reply is no longer wanted. */
  readonly stop: AbortController;
  /** The ids of the server's own requests to the host. While one is unanswered, the server owes nothing. */
  readonly questions: Set<JsonValue | undefined>;
  timer?: NodeJS.Timeout;
  isHurried?: boolean;
  /** Whether it has been answered, cancelled or given up. */
  isOver?: boolean;
}

export abstract class Upstream {
  /** Resolves once the server is gone, its last messages are handed over, and no request is left open. */
  abstract readonly ended: Promise<Ending>;
  readonly #options: UpstreamOptions;
  readonly #listener: Listener;
  readonly #open = new Map<RequestId, OpenRequest>();
  #ending: Ending | undefined;

  constructor(options: UpstreamOptions, listener: Listener) {
    this.#options = options;
    this.#listener = listener;
  }

  /** The requests that await a reply. A relay keeps no other table of them. */
  get open(): ReadonlyMap<RequestId | undefined, OpenRequest> {
    return this.#open;
  }

  /**
   * Resolves once the message is on its way, and never waits for a reply. `value` is what `text` says. A request
   * may have a `listener` of its own, which then gets its progress, its subscription's messages and its reply.
   */
  async send(text: string, value: JsonObject = JSON.parse(text), listener = this.#listener): Promise<void> {
    const id = requestId(value);
    if (id === undefined) {
      const cancelled = this.open.get(cancelledId(value));
      if (cancelled) this.#forget(cancelled);
      if (value.method === undefined) this.#closeQuestion(value.id);
      return this.sendOneWay(text, value, cancelled);
    }
    if (this.#ending) return listener.onUnanswered(id, upstreamFailed(this.#ending.reason));
    const { progressToken } = metaOf(value.params);
    const request: OpenRequest = {
      id,
      method: value.method,
      progressToken,
      filter: value.method === 'subscriptions/listen' ? asObject(asObject(value.params).notifications) : {},
      listener,
      stop: new AbortController(),
      questions: new Set(),
    };
    this.#open.set(id, request);
    return this.sendRequest(text, value, request);
  }

  /** Sends a request of the relay's own, and gives its reply. */
  ask(id: RequestId, method: string, params: object): Promise<JsonObject> {
    return new Promise((resolve, reject) => {
      const listener: Listener = {
        onMessage: ({ value }) => resolve(value),
        onUnanswered: (_id, error) => reject(error),
      };
      // If the server has gone, its end tells the listener why.
      this.send(JSON.stringify({ jsonrpc: '2.0', id, method, params }), undefined, listener).catch(() => {});
    });
  }

  /** Gives the server `seconds` to answer what is open and to leave, and then ends it. */
  abstract close(seconds: number): Promise<unknown>;
  abstract kill(signal: NodeJS.Signals): Promise<unknown>;
  protected abstract sendRequest(text: string, value: JsonObject, request: OpenRequest): MaybePromise<void>;
  /** For a notification, or an answer to the server's question. */
  protected abstract sendOneWay(text: string, value: JsonObject, cancelled?: OpenRequest): Promise<void>;

  /** Whether the server's output lies unread because the host is slow. */
  protected isHeldUp(): boolean {
    return false;
  }

  /** Hands a message to its listener. It never rejects. */
  protected async receive(message: ServerMessage): Promise<void> {
    const { listener = this.#listener } = this.#track(message) ?? {};
    try {
      await listener.onMessage(message);
    } catch (error) {
      this.#options.reporter.noteError(error);
    }
  }

  /** Begins, or begins again, the time in which the server must reply. `hurry` sets a shorter one. */
  protected wait(request: OpenRequest, hurry?: { seconds: number; reason: string }): void {
    const { callTimeout, reporter } = this.#options;
    const seconds = hurry?.seconds ?? callTimeout;
    clearTimeout(request.timer);
    request.isHurried = hurry !== undefined;
    if (seconds === undefined || request.isOver || isOpenEnded(request.method) || request.questions.size > 0)
      return;
    request.timer = setTimeout(() => {
      if (this.isHeldUp()) return this.wait(request, hurry);
      const reason = hurry?.reason ?? silenceReason(seconds, reporter);
      reporter.note(reason);
      this.giveUp(request, upstreamFailed(reason));
    }, seconds * 1000).unref();
  }

  /** Tells the request's listener that no reply will come. Telling the server is up to that listener. */
  giveUp(request: OpenRequest, error: ActectError): void {
    if (request.isOver) return;
    this.#forget(request);
    // The reason tells a signer that the host has not cancelled, so a call that waits for approval is not withdrawn.
    request.stop.abort(error);
    request.listener.onUnanswered(request.id, error);
  }

  protected end(ending: Ending): Ending {
    this.#ending = ending;
    for (const request of this.#open.values()) this.giveUp(request, upstreamFailed(ending.reason));
    return ending;
  }

  /** Notes what a message means for the open requests, and gives the one that it names. */
  #track(message: ServerMessage): OpenRequest | undefined {
    const { method, params } = message.value;
    if (method === undefined) {
      const answered = this.open.get(replyId(message));
      if (answered) this.#forget(answered);
      return answered;
    }
    const { progressToken } = asObject(params);
    if (method === 'notifications/progress' && progressToken !== undefined) {
      const progressed = [...this.#open.values()].find((request) => request.progressToken === progressToken);
      if (progressed) this.wait(progressed);
      return progressed;
    }
    if (method === 'notifications/cancelled') this.#closeQuestion(cancelledId(message.value));
    const question = questionId(message.value);
    // A question does not say which request it is for, so it stops the time of all that are open.
    for (const request of question === undefined ? [] : this.#open.values()) {
      request.questions.add(question);
      this.wait(request);
    }
    return this.open.get(metaOf(params)[SUBSCRIPTION_KEY] as RequestId);
  }

  #closeQuestion(id: JsonValue | undefined): void {
    for (const request of this.#open.values()) if (request.questions.delete(id)) this.wait(request);
  }

  #forget(request: OpenRequest): void {
    clearTimeout(request.timer);
    request.isOver = true;
    if (this.#open.get(request.id) === request) this.#open.delete(request.id);
  }
}
