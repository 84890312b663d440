import { ActectError } from '@actect/core';
import { McpBindError, type Refusal } from '@actect/guard';
import { type BodySource, readText } from '@actect/guard/internal';
import { context } from '@opentelemetry/api';
import { type Exchange, NO_REPLY, type ServerLink } from '../guard/exchange.js';
import { type RelayRoute, relayFromServer } from '../guard/relay.js';
import { requestKey } from '../guard/request-table.js';
import type { Services } from '../guard/services.js';
import { fieldOf, formatEvent, isEventStream, readEvents, type StreamEvent } from '../wire/event-stream.js';
import { errorReply, parseServerMessage, replyId } from '../wire/reply.js';
import { type HttpAnswer, jsonAnswer, RELAYED_HEADERS } from './answers.js';
import type { Admitted } from './receive.js';

export interface ServerResponse extends BodySource {
  readonly status: number;
  header(name: string): string | undefined;
}

/** The server behind the guard, for one request. */
export interface GuardedServer extends ServerLink {
  dispatch(): Promise<ServerResponse>;
  /** Tells the handler that its reply is no longer wanted. */
  abort?(): void;
}

/** Carries the server's response to one admitted request back to the client, and ends the call's exchange. */
export class ResponseRelay {
  readonly #services: Services;
  readonly #admitted: Admitted;
  readonly #server: GuardedServer;
  readonly #unwatch: () => void;
  /**
   * The one call whose reply this response may hold: its own, or the one whose stream it resumes. An id alone
   * cannot tell, since a client can make a server replay an old reply under the id of a new call.
   */
  #carried: Exchange | undefined;
  #response: ServerResponse | undefined;
  /** Why the relay stopped early. `hung-up` means that the client left. */
  #stopped: Refusal | 'hung-up' | undefined;
  #wake: ((response: undefined) => void) | undefined;
  #ending: Promise<string | undefined> | undefined;

  constructor(services: Services, admitted: Admitted, server: GuardedServer) {
    this.#services = services;
    this.#admitted = admitted;
    this.#server = server;
    this.#unwatch = services.watcher.watch(admitted.exchange.parts.chain, (refusal) => this.#stop(refusal));
    if (admitted.exchange.parts.id !== undefined) this.#carry(admitted.exchange);
    else if (admitted.lastEventId) this.#passEvent(admitted.lastEventId);
  }

  hangUp(): void {
    this.#stop('hung-up');
  }

  async run(): Promise<HttpAnswer<string | AsyncGenerator<string>>> {
    const { exchange, method } = this.#admitted;
    try {
      const response = await this.#dispatch();
      const { session } = exchange.parts;
      const opened = response?.header('mcp-session-id');
      if (opened !== undefined && opened !== session) await exchange.openSession(opened);
      if (response && session !== undefined && endsSession(method, response.status))
        await exchange.forgetSession(session);
      if (response && !this.#stopped) {
        const isStream = isEventStream(response.header('content-type'));
        const body = isStream ? this.#events(response) : await this.#whole(response);
        if (body !== undefined) return { status: response.status, headers: RELAYED_HEADERS, body };
      }
    } catch (cause) {
      this.#fail(cause);
    }
    const reply = await this.#end();
    if (reply !== undefined) return jsonAnswer(200, reply);
    return jsonAnswer(502, errorReply(null, typeof this.#stopped === 'object' ? this.#stopped : NO_REPLY));
  }

  /** The server's response, or nothing if the relay is stopped first. */
  #dispatch(): Promise<ServerResponse | undefined> {
    return new Promise((resolve, reject) => {
      if (this.#stopped) return resolve(undefined);
      this.#wake = resolve;
      this.#admitted.exchange.handedTo(this.#server);
      context
        .with(this.#admitted.exchange.parts.operation.context, () => this.#server.dispatch())
        .then((response) => {
          this.#response = response;
          if (this.#stopped) response.cancel();
          resolve(response);
        }, reject);
    });
  }

  async #whole(response: ServerResponse): Promise<string | undefined> {
    const { exchange } = this.#admitted;
    const { id } = exchange.parts;
    const text = await readText(response, this.#services.settings.maxMessageBytes);
    if (this.#stopped) return undefined;
    const isSuccess = response.status >= 200 && response.status < 300;
    const reply = id === undefined ? undefined : parseServerMessage(text);
    const isReply = reply !== undefined && replyId(reply) === id;
    if (id !== undefined && isSuccess && !isReply) return undefined;

    this.#unwatch();
    this.#carried?.streamClosed();
    this.#carried = undefined;
    if (isReply) return exchange.settle(reply);
    await exchange.finish(isSuccess ? 'succeeded' : 'failed');
    // A client reads a successful response to GET as a stream whatever its type, and these events are unchecked.
    return isSuccess && this.#admitted.method === 'GET' && /^\ufeff*data:/m.test(text) ? '' : text;
  }

  async *#events(response: ServerResponse): AsyncGenerator<string> {
    try {
      for await (const event of readEvents(response, this.#services.settings.maxMessageBytes)) {
        const text = this.#stopped ? '' : await this.#relayEvent(event);
        if (text !== '') yield text;
      }
    } catch (cause) {
      this.#fail(cause);
    }
    const data = await this.#end();
    if (data !== undefined) yield formatEvent({ otherLines: ['event: message'], data });
  }

  async #relayEvent(event: StreamEvent): Promise<string> {
    const eventId = fieldOf(event, 'id');
    if (eventId !== undefined) this.#passEvent(eventId);
    if (!event.data) return formatEvent(event);

    const message = parseServerMessage(event.data);
    const route: RelayRoute = {
      chain: this.#admitted.exchange.parts.chain,
      view: this.#admitted.exchange.parts.view,
      findCall: (id) => (this.#carried?.parts.id === id ? this.#carried : undefined),
    };
    const { toClient, toServer } = message ? await relayFromServer(this.#services, message, route) : {};
    if (toServer !== undefined) this.#server.tell?.(toServer);
    // A dropped event keeps its id, so that the client does not ask for it again.
    return toClient !== undefined || eventId !== undefined
      ? formatEvent({ ...event, data: toClient ?? '' })
      : '';
  }

  /** A resumed stream begins at its call's latest event, or comes to it as the server replays. */
  #passEvent(eventId: string): void {
    const { channel } = this.#admitted;
    if (channel === undefined) return;
    const key = requestKey(channel, eventId);
    if (!this.#carried) this.#carry(this.#services.requests.findByEvent(key));
    this.#carried?.passEvent(key);
  }

  #carry(exchange: Exchange | undefined): void {
    this.#carried = exchange;
    exchange?.streamOpened();
  }

  #fail(cause: unknown): void {
    if (this.#stopped) return;
    const error =
      cause instanceof ActectError
        ? cause
        : new McpBindError('MCP_UPSTREAM_FAILED', 'the server failed', { cause });
    this.#stop({ code: this.#services.report(error).code, reason: error.message });
  }

  #stop(reason: Refusal | 'hung-up'): void {
    if (this.#stopped) return;
    this.#stopped = reason;
    // Nobody may be reading any more, so the exchange ends here and does not wait for the stream.
    void this.#end();
    this.#response?.cancel();
    this.#server.abort?.();
    this.#wake?.(undefined);
  }

  /** Ends the exchange if no reply has. Gives the error reply that the client is then owed. */
  #end(): Promise<string | undefined> {
    this.#unwatch();
    this.#ending ??= this.#endExchange();
    return this.#ending;
  }

  async #endExchange(): Promise<string | undefined> {
    const { exchange } = this.#admitted;
    const stopped = this.#stopped;
    this.#carried?.streamClosed();
    if (typeof stopped === 'object') return exchange.interrupt(stopped);
    if (exchange.parts.id === undefined) await exchange.finish(this.#response ? 'succeeded' : 'cancelled');
    else if (exchange.resumable) return undefined;
    else if (stopped || exchange.state === 'cancelling') await exchange.finish('cancelled');
    else return exchange.interrupt(NO_REPLY);
    return undefined;
  }
}

/** A 404 to GET says nothing of the session: it also comes from a server that has no route for GET. */
function endsSession(method: string, status: number): boolean {
  return status === 404 ? method !== 'GET' : method === 'DELETE' && status >= 200 && status < 300;
}
