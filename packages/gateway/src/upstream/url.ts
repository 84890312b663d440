// The client's half of streamable HTTP, for messages that come as text and must stay that text.

import { setTimeout as sleep } from 'node:timers/promises';
import { ActectError, type JsonObject } from '@actect/core';
import { McpBindError } from '@actect/mcp-bind';
import {
  asObject,
  errorReply,
  parseServerMessage,
  type RequestId,
  replyId,
  type ServerMessage,
} from '@actect/mcp-bind/internal';
import { cancelledId, ownRevision, requestId, SESSION_FIELD } from '../messages.js';
import { MirroredFields } from '../mirrored-fields.js';
import type { Reporter } from '../report.js';
import { within } from '../within.js';
import type { HeaderLine } from './http-client.js';
import { errorIn, messagesIn, type StreamPosition } from './response-reader.js';

export interface RemoteServerOptions {
  fetch(init: RequestInit): Promise<Response>;
  readonly headers: readonly HeaderLine[];
  readonly maxMessageBytes: number;
  onMessage(message: ServerMessage): Promise<void>;
  readonly reporter: Reporter;
  explain?(error: ActectError): string;
}

interface Session {
  readonly id: string | undefined;
  readonly revision: string;
  /** The request that opened it, to open another when the server has forgotten this one. */
  readonly greeting: string;
  readonly stop: AbortController;
}

const INITIALIZED = '{"jsonrpc":"2.0","method":"notifications/initialized"}';
const RETRY_MS = { first: 1000, longest: 30_000 };
const NO_STREAM_STATUSES = [400, 404, 405];
const MAX_FRUITLESS_RESUMPTIONS = 3;
const SECONDS_TO_PART = 1;

export class RemoteServer {
  readonly #options: RemoteServerOptions;
  readonly #fields = new MirroredFields();
  readonly #open = new Map<RequestId, { readonly stop: AbortController; readonly isStateless: boolean }>();
  readonly #closing = new AbortController();
  #session: Session | undefined;
  /** The handshake and notifications, which later messages must not overtake. */
  #inOrder: Promise<unknown> = Promise.resolve();
  #reopening: Promise<unknown> | undefined;

  constructor(options: RemoteServerOptions) {
    this.#options = options;
  }

  /** Resolves when the message is dealt with: for a request, once it has a reply, which may be our own error. */
  send(text: string, value: JsonObject = JSON.parse(text)): Promise<void> {
    const id = requestId(value);
    const stop = new AbortController();
    if (id !== undefined) this.#open.set(id, { stop, isStateless: ownRevision(value) !== undefined });
    const work = this.#inOrder
      .then(() => (id === undefined ? this.#tell(text, value) : this.#ask(text, value, stop.signal)))
      .catch((error) =>
        stop.signal.aborted || this.#closing.signal.aborted ? undefined : this.#report(id, error),
      )
      .finally(() => id !== undefined && this.#open.get(id)?.stop === stop && this.#open.delete(id));
    if (id === undefined || value.method === 'initialize') this.#inOrder = work;
    return work;
  }

  async close(): Promise<void> {
    const session = this.#session;
    this.#closing.abort();
    session?.stop.abort();
    for (const { stop } of this.#open.values()) stop.abort();
    if (session?.id === undefined) return;
    const stop = new AbortController();
    const parting = this.#fetch({ method: 'DELETE', signal: stop.signal }, sessionFields(session));
    await within(
      SECONDS_TO_PART,
      parting.then((response) => response.text()),
    );
    stop.abort();
  }

  async #ask(text: string, value: JsonObject, signal: AbortSignal): Promise<void> {
    const session = this.#session;
    let response = await this.#post(text, value, signal);
    // The server has restarted, or has idled the session out. A stdio host would never begin another by itself.
    if (response.status === 404 && session?.id !== undefined && isInSession(value)) {
      await response.body?.cancel();
      await this.#reopen(session);
      response = await this.#post(text, value, signal);
    }
    const reply = await this.#replyIn(response, value, signal);
    if (value.method === 'initialize') this.#begin(text, response, reply);
    if (value.method === 'tools/list') this.#fields.learnTools(reply.value);
    await this.#options.onMessage(reply);
  }

  /** For a notification, or an answer to the server's question. */
  async #tell(text: string, value: JsonObject): Promise<void> {
    const cancelled = this.#open.get(cancelledId(value) ?? Number.NaN);
    try {
      // Without a session, closing a request's stream is what cancels it.
      if (cancelled?.isStateless || (cancelledId(value) !== undefined && !this.#session)) return;
      const response = await this.#post(text, value, this.#closing.signal);
      if (!response.ok)
        throw new Error(
          String(asObject((await errorIn(response, null, this.#options.reporter)).value.error).message),
        );
      await response.text();
      if (value.method === 'notifications/initialized' && this.#session) void this.#listen(this.#session);
    } finally {
      cancelled?.stop.abort();
    }
  }

  /** Passes on what comes before the reply, and takes a broken stream up again if the server allows that. */
  async #replyIn(first: Response, { id }: JsonObject, signal: AbortSignal): Promise<ServerMessage> {
    const position: StreamPosition = {};
    let response = first;
    for (let fruitless = 0; ; fruitless++) {
      if (!response.ok) return errorIn(response, id, this.#options.reporter);
      const before = position.lastEventId;
      try {
        for await (const message of messagesIn(response, this.#options.maxMessageBytes, position)) {
          if (replyId(message) === id) return message;
          await this.#options.onMessage(message);
        }
      } catch (error) {
        if (error instanceof ActectError || signal.aborted) throw error;
      }
      if (position.lastEventId !== before) fruitless = 0;
      if (!position.lastEventId || fruitless >= MAX_FRUITLESS_RESUMPTIONS) {
        throw new McpBindError(
          'MCP_UPSTREAM_FAILED',
          'the connection ended before the reply; the call may have run',
        );
      }
      await sleep(Math.min(position.retryMs ?? RETRY_MS.first, RETRY_MS.longest), undefined, { signal });
      response = await this.#get(this.#session, position, signal);
    }
  }

  #begin(greeting: string, response: Response, { value }: ServerMessage): void {
    if (value.result === undefined) return;
    this.#session?.stop.abort();
    const id = response.headers.get(SESSION_FIELD) ?? undefined;
    this.#session = {
      id,
      revision: String(asObject(value.result).protocolVersion),
      greeting,
      stop: new AbortController(),
    };
  }

  #reopen(lost: Session): Promise<unknown> {
    const { signal } = this.#closing;
    const reopen = async () => {
      const greeting = JSON.parse(lost.greeting);
      const response = await this.#post(lost.greeting, greeting, signal);
      const reply = await this.#replyIn(response, greeting, signal);
      if (reply.value.result === undefined) {
        const { message } = asObject(reply.value.error);
        throw new McpBindError(
          'MCP_UPSTREAM_FAILED',
          `the session has ended, and a new one was refused: ${message}`,
        );
      }
      this.#begin(lost.greeting, response, reply);
      await this.#tell(INITIALIZED, JSON.parse(INITIALIZED));
      this.#options.reporter.note('the server had ended the session, so a new one was opened');
    };
    if (this.#session === lost) {
      this.#reopening ??= reopen().finally(() => {
        this.#reopening = undefined;
      });
    }
    return this.#reopening ?? Promise.resolve();
  }

  /** Keeps open the stream on which the server speaks unasked. A renewed mandate can open it again. */
  async #listen(session: Session): Promise<void> {
    const { signal } = session.stop;
    const position: StreamPosition = {};
    for (let delayMs = RETRY_MS.first; !signal.aborted; delayMs = Math.min(delayMs * 2, RETRY_MS.longest)) {
      try {
        const response = await this.#get(session, position, signal);
        if (response.ok) {
          delayMs = Math.min(position.retryMs ?? RETRY_MS.first, RETRY_MS.longest);
          for await (const message of messagesIn(response, this.#options.maxMessageBytes, position)) {
            await this.#options.onMessage(message);
          }
        } else {
          await response.body?.cancel();
          if (NO_STREAM_STATUSES.includes(response.status)) return;
        }
      } catch {
        // The next request meets the same fault, and the host hears of it then.
      }
      await sleep(delayMs, undefined, { signal }).catch(() => {});
    }
  }

  #post(body: string, value: JsonObject, signal: AbortSignal): Promise<Response> {
    const revision = ownRevision(value);
    const fields: HeaderLine[] = [
      ['content-type', 'application/json'],
      ['accept', 'application/json, text/event-stream'],
      ...(isInSession(value) ? sessionFields(this.#session) : []),
    ];
    if (revision !== undefined) fields.push(['mcp-protocol-version', revision], ...this.#fields.of(value));
    return this.#fetch({ method: 'POST', body, signal }, fields);
  }

  #get(
    session: Session | undefined,
    { lastEventId }: StreamPosition,
    signal: AbortSignal,
  ): Promise<Response> {
    const fields: HeaderLine[] = [['accept', 'text/event-stream'], ...sessionFields(session)];
    if (lastEventId) fields.push(['last-event-id', lastEventId]);
    return this.#fetch({ method: 'GET', signal }, fields);
  }

  async #fetch(init: RequestInit, fields: readonly HeaderLine[]): Promise<Response> {
    return this.#options.fetch({ ...init, headers: [...this.#options.headers, ...fields] });
  }

  async #report(id: RequestId | undefined, error: unknown): Promise<void> {
    const isOurs = error instanceof ActectError;
    const reason = (isOurs && this.#options.explain?.(error)) || (error as Error).message;
    if (id === undefined) return this.#options.reporter.note(`a message was not delivered: ${reason}`);
    const reply = errorReply(id, { code: isOurs ? error.code : 'MCP_UPSTREAM_FAILED', reason });
    await this.#options.onMessage(parseServerMessage(reply) as ServerMessage);
  }
}

function isInSession(value: JsonObject): boolean {
  return value.method !== 'initialize' && ownRevision(value) === undefined;
}

function sessionFields(session: Session | undefined): HeaderLine[] {
  if (!session) return [];
  const revision: HeaderLine = ['mcp-protocol-version', session.revision];
  return session.id === undefined ? [revision] : [revision, [SESSION_FIELD, session.id]];
}
