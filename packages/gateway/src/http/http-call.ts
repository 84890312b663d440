import type { ActectError, JsonObject } from '@actect/core';
import { asObject } from '@actect/core/internal';
import { isListingId, type RequestId, type ServerMessage, setJson } from '@actect/mcp-bind/internal';
import { metaOf, RPC_ERRORS, SESSION_FIELD, SUBSCRIPTION_KEY } from '../messages.js';
import type { Listener } from '../upstream/upstream.js';
import { EventStream } from './event-stream.js';

/** A reply that takes longer comes on a stream, which can be kept alive meanwhile. */
const MS_BEFORE_STREAMING = 10_000;

/** The errors that revision 2026-07-28 also shows in the HTTP status. In a session, 404 would mean its end. */
const STATUSES = new Map<unknown, number>([
  [RPC_ERRORS.methodNotFound, 404],
  [RPC_ERRORS.headerMismatch, 400],
  [RPC_ERRORS.capabilityMissing, 400],
  [RPC_ERRORS.revisionUnsupported, 400],
]);

/** The HTTP response to one request: JSON if the reply is the first thing to send, and otherwise a stream. */
export class HttpCall implements Listener {
  readonly response: Promise<Response>;
  readonly takesEvents: boolean;
  /** Kept because its signal stops following the connection once it is collected. */
  readonly request: Request;
  readonly #headers: Record<string, string>;
  /** Without a session, the server knows an alias in place of each of these. */
  readonly #aliased: { id: unknown; progressToken: unknown } | undefined;
  readonly #onEnd: (reply?: JsonObject) => void;
  readonly #timer: NodeJS.Timeout | undefined;
  #respond!: (response: Response) => void;
  #refuse!: (error: Error) => void;
  #stream: EventStream | undefined;

  /** `onEnd` is called with the reply, or with nothing if the server gave none. */
  constructor(
    request: Request,
    { id, params }: JsonObject,
    sessionId: string | undefined,
    onEnd: (reply?: JsonObject) => void,
  ) {
    this.request = request;
    this.#onEnd = onEnd;
    this.#headers = sessionId === undefined ? {} : { [SESSION_FIELD]: sessionId };
    if (sessionId === undefined) this.#aliased = { id, progressToken: metaOf(params).progressToken };
    // What is sent along with the guard's own listing would never reach the client.
    this.takesEvents =
      !isListingId(id) && /text\/event-stream|\*\/\*/i.test(request.headers.get('accept') ?? '*/*');
    this.response = new Promise((resolve, reject) => {
      this.#respond = resolve;
      this.#refuse = reject;
    });
    if (this.takesEvents) this.#timer = setTimeout(() => this.#openStream(), MS_BEFORE_STREAMING).unref();
  }

  async onMessage(message: ServerMessage): Promise<void> {
    const text = this.#withoutAliases(message);
    if (message.value.method !== undefined) return this.send(text);
    clearTimeout(this.#timer);
    if (this.#stream) {
      void this.#stream.send(text);
      this.#stream.end();
    } else {
      const status = this.#aliased && STATUSES.get(asObject(message.value.error).code);
      this.#respond(
        new Response(text, { status, headers: { ...this.#headers, 'content-type': 'application/json' } }),
      );
    }
    this.#onEnd(message.value);
  }

  /** The guard then records the call as interrupted, and gives the client this error's message. */
  onUnanswered(_id: RequestId, error: ActectError): void {
    clearTimeout(this.#timer);
    if (this.#stream) this.#stream.fail(error);
    else this.#refuse(error);
    this.#onEnd();
  }

  /** For what comes before the reply. */
  async send(message: string): Promise<void> {
    if (this.takesEvents) await this.#openStream().send(message);
  }

  /** Ends without a reply, as a cancelled request does. */
  end(): void {
    this.#openStream().end();
  }

  #withoutAliases({ text, value }: ServerMessage): string {
    if (!this.#aliased) return text;
    const { id, progressToken } = this.#aliased;
    if (value.method === 'notifications/progress')
      return setJson(text, ['params', 'progressToken'], progressToken);
    const [part, restored] =
      value.method === undefined ? ['result', setJson(text, ['id'], id)] : ['params', text];
    return SUBSCRIPTION_KEY in metaOf(value[part])
      ? setJson(restored, [part, '_meta', SUBSCRIPTION_KEY], id)
      : restored;
  }

  #openStream(): EventStream {
    clearTimeout(this.#timer);
    // The request's own signal tells of a client that has left.
    this.#stream ??= new EventStream(this.#headers, () => {});
    this.#respond(this.#stream.response);
    return this.#stream;
  }
}
