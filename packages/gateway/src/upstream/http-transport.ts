// The client's half of streamable HTTP. The SDKs' own parse and serialise each message, and ours must stay as written.
import { setTimeout as sleep } from 'node:timers/promises';
import { ActectError, type JsonObject } from '@actect/core';
import { asObject } from '@actect/core/internal';
import { RECEIPT_ALLOWANCE } from '@actect/guard/internal';
import { refusalOf } from '@actect/mcp-bind';
import {
  fieldOf,
  isEventStream,
  parseServerMessage,
  readEvents,
  readText,
  replyId,
  type ServerMessage,
  setJson,
  sourceOf,
} from '@actect/mcp-bind/internal';
import { isJsonRpc, SESSION_FIELD } from '../messages.js';
import { MirroredFields } from '../mirrored-fields.js';
import { upstreamFailed } from '../report.js';
import type { Endpoint, HeaderLine } from './http-client.js';
import type { UpstreamOptions } from './upstream.js';

export interface HttpTransportOptions extends UpstreamOptions {
  readonly endpoint: Endpoint;
  readonly headers?: readonly HeaderLine[];
  /** Whether the server is guarded, so that a reply may be over the limit by its receipt. */
  readonly hasReceipts?: boolean;
}

export interface Session {
  readonly id: string | undefined;
  readonly revision: string;
  readonly stop: AbortController;
}

/** How far an event stream has been read, for taking it up again. */
interface StreamPosition {
  lastEventId?: string;
  retryMs: number;
}

const RETRY_MS = { first: 1000, longest: 30_000 };
const NO_STREAM_STATUSES = [400, 404, 405, 410];
const MAX_FRUITLESS_RESUMPTIONS = 3;
const MAX_ERROR_BYTES = 64 * 1024;

export class HttpTransport {
  readonly fields = new MirroredFields();
  readonly #options: HttpTransportOptions;
  readonly #onMessage: (message: ServerMessage) => Promise<void>;

  /** `onMessage` gets all that the server says, except the replies that `replyIn` returns. */
  constructor(options: HttpTransportOptions, onMessage: (message: ServerMessage) => Promise<void>) {
    this.#options = options;
    this.#onMessage = onMessage;
  }

  post(
    body: string,
    value: JsonObject,
    session: Session | undefined,
    signal: AbortSignal,
  ): Promise<Response> {
    return this.#fetch({ method: 'POST', body, signal }, session, [
      ['content-type', 'application/json'],
      ['accept', 'application/json, text/event-stream'],
      ...this.fields.encoded(value),
    ]);
  }

  async notify(
    body: string,
    value: JsonObject,
    session: Session | undefined,
    signal: AbortSignal,
  ): Promise<void> {
    const response = await this.post(body, value, session, signal);
    if (response.ok) await readText(sourceOf(response.body), MAX_ERROR_BYTES);
    else throw upstreamFailed(String(asObject((await this.#errorIn(response, null)).value.error).message));
  }

  /** A server that does not hear of the session's end lets it lapse. */
  async delete(session: Session, signal: AbortSignal): Promise<void> {
    await this.#fetch({ method: 'DELETE', signal }, session, [])
      .then((response) => response.text())
      .catch(() => {});
  }

  /** Passes on what comes before the reply, and takes a broken stream up again if the server allows that. */
  async replyIn(
    first: Response,
    id: unknown,
    session: Session | undefined,
    signal: AbortSignal,
  ): Promise<ServerMessage> {
    const position: StreamPosition = { retryMs: RETRY_MS.first };
    let response = first;
    for (let fruitless = 0; response.ok; fruitless++) {
      const before = position.lastEventId;
      try {
        for await (const message of this.#messagesIn(response, position)) {
          if (replyId(message) === id) return message;
          await this.#onMessage(message);
        }
      } catch (error) {
        if (error instanceof ActectError || signal.aborted) throw error;
      }
      if (position.lastEventId !== before) fruitless = 0;
      if (!position.lastEventId || fruitless >= MAX_FRUITLESS_RESUMPTIONS) {
        throw upstreamFailed('the connection ended before the reply; the call may have run');
      }
      await sleep(position.retryMs, undefined, { signal });
      response = await this.#get(session, position, signal);
    }
    return this.#errorIn(response, id);
  }

  /**
   * Keeps open the stream on which the server speaks unasked; a renewed mandate can open it again. If the server
   * withdraws a stream that it once gave, this resolves with the status of its refusal.
   */
  async listen(session: Session): Promise<number | undefined> {
    const { signal } = session.stop;
    const position: StreamPosition = { retryMs: RETRY_MS.first };
    let wasOpen = false;
    for (let delayMs = RETRY_MS.first; !signal.aborted; delayMs = Math.min(delayMs * 2, RETRY_MS.longest)) {
      try {
        const response = await this.#get(session, position, signal);
        if (response.ok) {
          [wasOpen, delayMs] = [true, position.retryMs];
          for await (const message of this.#messagesIn(response, position)) await this.#onMessage(message);
        } else await response.body?.cancel();
        if (NO_STREAM_STATUSES.includes(response.status)) return wasOpen ? response.status : undefined;
      } catch {
        // The next request meets the same fault, and the host hears of it then.
      }
      await sleep(delayMs, undefined, { signal }).catch(() => {});
    }
    return undefined;
  }

  #get(
    session: Session | undefined,
    { lastEventId }: StreamPosition,
    signal: AbortSignal,
  ): Promise<Response> {
    const fields: HeaderLine[] = [['accept', 'text/event-stream']];
    if (lastEventId) fields.push(['last-event-id', lastEventId]);
    return this.#fetch({ method: 'GET', signal }, session, fields);
  }

  async #fetch(init: RequestInit, session: Session | undefined, fields: HeaderLine[]): Promise<Response> {
    const { endpoint, headers = [] } = this.#options;
    if (session) fields.push(['mcp-protocol-version', session.revision]);
    if (session?.id !== undefined) fields.push([SESSION_FIELD, session.id]);
    return endpoint({ ...init, headers: [...headers, ...fields] });
  }

  /** The JSON-RPC messages of a successful response, be it JSON or an event stream. */
  async *#messagesIn(response: Response, position: StreamPosition): AsyncGenerator<ServerMessage> {
    const maxBytes = this.#options.maxMessageBytes + (this.#options.hasReceipts ? RECEIPT_ALLOWANCE : 0);
    const source = sourceOf(response.body);
    if (!isEventStream(response.headers.get('content-type')))
      return yield* parse(await readText(source, maxBytes));
    for await (const event of readEvents(source, maxBytes)) {
      position.lastEventId = fieldOf(event, 'id') ?? position.lastEventId;
      position.retryMs = Math.min(Number(fieldOf(event, 'retry')) || position.retryMs, RETRY_MS.longest);
      if (event.data && (fieldOf(event, 'event') || 'message') === 'message') yield* parse(event.data);
    }
  }

  /** The JSON-RPC error in a response that failed, under the request's id. It throws if there is none. */
  async #errorIn({ status, body }: Response, id: unknown): Promise<ServerMessage> {
    let text = await readText(sourceOf(body), MAX_ERROR_BYTES).catch(() => '');
    const [message] = parse(text);
    const isFromGuard = this.#options.hasReceipts && refusalOf(message?.value.error) !== undefined;
    const ownCredentials = `credentials of its own, whatever the mandate allows; give them to the gateway with "actect login", or send them with ${this.#options.reporter.nameOf('header')}`;
    const advice = {
      401: `; it wants ${ownCredentials}`,
      403: isFromGuard
        ? "; check that it trusts the mandate's issuer and the agent's key, and that the mandate names it; its own log says which check failed"
        : `; it, or a proxy on the way, wants other ${ownCredentials}`,
      407: '; the proxy wants a user and a password in HTTP_PROXY',
      404: "; check the URL's path",
      431: '; the chain of mandates is too long for it, or for a proxy in front of it',
    }[status];
    if (!message?.value.error) throw upstreamFailed(`the server answered with HTTP ${status}${advice ?? ''}`);
    if (message.value.id === id) return message;
    if (status === 401 || status === 403)
      text = setJson(text, ['error', 'message'], `${asObject(message.value.error).message}${advice}`);
    return parseServerMessage(setJson(text, ['id'], id)) as ServerMessage;
  }
}

function parse(text: string): ServerMessage[] {
  const message = parseServerMessage(text);
  return message && isJsonRpc(message.value) ? [message] : [];
}
