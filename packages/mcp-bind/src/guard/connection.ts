import type { ActectError, JsonObject, MaybePromise } from '@actect/core';
import { McpBindError, type Refusal } from '@actect/guard';
import type { Caller, Chain } from '@actect/guard/internal';
import { verifyCallToken } from '@actect/guard/internal';
import {
  CallSequence,
  type Credentials,
  type SignedCall,
  type SignOptions,
} from '../signer/call-sequence.js';
import { isPlumbing, SESSION_ACTIONS } from '../wire/actions.js';
import { deriveCall } from '../wire/call.js';
import { assertMessageSize, cancellation, isRequestId, type RequestId } from '../wire/message.js';
import { PROTOCOL_VERSION_KEY } from '../wire/names.js';
import { errorReply, parseServerMessage, replyId } from '../wire/reply.js';
import { isOver } from './call-state.js';
import { type Acted, ConnectionHolding } from './connection-holding.js';
import type { Exchange, ServerLink } from './exchange.js';
import { receive, type Verdict } from './pipeline.js';
import { relayFromServer } from './relay.js';
import { requestKey } from './request-table.js';
import type { Services } from './services.js';

export interface ConnectionOptions extends Credentials {
  /** Each is given one JSON-RPC message at a time, in order. */
  toClient(message: string): MaybePromise<void>;
  toServer(message: string): MaybePromise<void>;
  /**
   * Seconds for which a call that waits for approval stays open, so that it gets its result once it is approved.
   * By default it returns as pending at once. A function is asked for each call.
   */
  hold?: number | (() => number);
  /** Words an error for the client. Default: its message. */
  explain?(error: ActectError): string;
}

interface Decided {
  readonly verdict: Verdict;
  readonly signed: SignedCall;
}

/** Delivers in the order of arrival, while the work before delivery overlaps and so shares flushes. */
class InOrder {
  #last: Promise<unknown> = Promise.resolve();

  run<Value, Result>(work: Promise<Value>, deliver: (value: Value) => MaybePromise<Result>): Promise<Result> {
    const turn = Promise.all([work, this.#last]).then(([value]) => deliver(value));
    this.#last = turn.catch(() => {});
    return turn;
  }

  drained(): Promise<unknown> {
    return this.#last;
  }
}

/** One client and one server with the guard between them. */
export class GuardedConnection {
  readonly #services: Services;
  readonly #options: ConnectionOptions;
  readonly #sequence: CallSequence;
  readonly #holding: ConnectionHolding;
  readonly #channel = crypto.randomUUID();
  readonly #inbound = new InOrder();
  readonly #outbound = new InOrder();
  readonly #server: ServerLink = {
    tell: (message) => {
      // A server that has stopped reading must not hold up the client's error.
      if (!this.#closedFor) (async () => this.#options.toServer(message))().catch(() => {});
    },
  };
  /** The guard's own requests that await a reply, by id. */
  readonly #asked = new Map<
    RequestId | undefined,
    { resolve(reply: JsonObject): void; reject(error: unknown): void }
  >();
  /** The chain of the client's latest allowed message, while it is in force. */
  #listening: { chain: Chain; unwatch(): void } | undefined;
  #closedFor: Refusal | undefined;

  /** @internal Use `Guard.connect`. */
  constructor(services: Services, options: ConnectionOptions) {
    this.#services = services;
    this.#options = options;
    this.#sequence = new CallSequence({
      ...services.settings,
      mandate: options.mandate,
      signer: options.signer,
      gateway: true,
    });
    this.#holding = new ConnectionHolding(services, options.hold, {
      send: (message, signOptions, cancelled) => this.#send(message, signOptions, cancelled),
      tell: (message) => this.#tell(message),
    });
  }

  /** Resolves once the message is with the server, or the client has been told why not, or the call is held. */
  fromClient(message: Uint8Array | string): Promise<void> {
    // A held call must not be sent again while its cancellation is being recorded.
    const cancelling = this.#holding.cancelBy(message);
    return this.#inbound.run(this.#decide(message), async (decided) => {
      const heldId = (await cancelling) ?? (await this.#holding.cancelBy(message));
      // The server never had that call. If the cancellation were its first message, SDK 2 would take the client for an older one.
      const isNeedless = heldId !== undefined && !this.#find(heldId)?.server;
      const { reply, waiting } = await this.#act(message, decided, isNeedless);
      if (!waiting || !this.#holding.hold(message, reply, waiting)) await this.#tell(reply);
    });
  }

  /** The verified caller of the request with this id, from when `toServer` gets it until its reply. */
  callerOf(id: RequestId): Caller | undefined {
    return this.#find(id)?.parts.caller;
  }

  /** Answers the held calls as pending, and holds no more. Call it once the client's input has ended. */
  async releaseHeld(): Promise<void> {
    await this.#holding.release();
  }

  /** Resolves once the message is dealt with. Rejects, passing nothing on, if it is not a JSON object. */
  async fromServer(text: string): Promise<void> {
    assertMessageSize(text, this.#services.settings.maxMessageBytes);
    const message = parseServerMessage(text);
    if (message?.value.jsonrpc !== '2.0')
      throw new McpBindError('MCP_UPSTREAM_FAILED', 'the server sent something other than JSON-RPC');
    const asked = this.#asked.get(replyId(message));
    if (asked) return asked.resolve(message.value);
    const relayed = relayFromServer(this.#services, message, {
      view: this.#channel,
      chain: this.#listening?.chain,
      findCall: (id) => this.#find(id),
    });
    await this.#outbound.run(relayed, async ({ toClient, toServer }) => {
      if (toClient !== undefined) await this.#options.toClient(toClient);
      if (toServer !== undefined) await this.#options.toServer(toServer);
    });
  }

  /**
   * Gives up on one call that the server has not answered, and tells both sides. The client gets the code
   * `MCP_UPSTREAM_FAILED`, unless `cause` is `MCP_LOGIN_REQUIRED`.
   */
  async abandon(id: RequestId, reason: string, cause?: string): Promise<void> {
    const code = cause === 'MCP_LOGIN_REQUIRED' ? cause : 'MCP_UPSTREAM_FAILED';
    this.#asked.get(id)?.reject(new McpBindError(code, reason));
    const exchange = this.#find(id);
    if (exchange) await this.#interrupt(exchange, { code, reason });
  }

  /** For when the server is gone. Every open call gets an error with this reason, and a closing event. */
  async close(reason = 'the connection has closed'): Promise<void> {
    this.#closedFor ??= { code: 'MCP_UPSTREAM_FAILED', reason };
    const refusal = this.#closedFor;
    for (const { reject } of this.#asked.values()) reject(new Error(refusal.reason));
    await Promise.all([this.#holding.release(), this.#inbound.drained()]);
    this.#services.pins.lists.forget(this.#channel);
    this.#listening?.unwatch();
    const open = [...this.#services.exchanges].filter(({ server }) => server === this.#server);
    await Promise.all(open.map((exchange) => this.#interrupt(exchange, refusal)));
    await this.#outbound.drained();
  }

  /** Sends a held call again, behind the client's latest message. */
  #send(message: Uint8Array | string, options: SignOptions, cancelled: AbortSignal): Promise<Acted> {
    return this.#inbound.run(this.#decide(message, options), (decided) =>
      this.#act(message, decided, cancelled.aborted),
    );
  }

  #decide(message: Uint8Array | string, options?: SignOptions): Promise<Decided | ActectError> {
    return this.#admit(message, this.#inbound.drained(), options).catch((cause) =>
      this.#reject(message, cause),
    );
  }

  /** Gives the message to the server, unless it is needless by now, or else gives the reply for the client. */
  async #act(
    message: Uint8Array | string,
    decided: Decided | ActectError,
    isNeedless: boolean,
  ): Promise<Acted> {
    if (decided instanceof Error) return { reply: this.#rejection(message, decided) };
    const { verdict, signed } = decided;
    if (verdict.exchange) {
      verdict.exchange.onEnd(signed.finished);
      if (isNeedless) await verdict.exchange.finish('cancelled');
      else await this.#dispatch(verdict.exchange, verdict.forward as string);
      return {};
    }
    signed.finished();
    if (!verdict.hasId) return {};
    const { approvalId } = verdict.refusal;
    return {
      reply: verdict.reply,
      waiting: approvalId === undefined ? undefined : { approvalId, under: signed },
    };
  }

  /** `turn` resolves when the messages before this one have been dealt with. */
  async #admit(
    message: Uint8Array | string,
    turn: Promise<unknown>,
    options: SignOptions | undefined,
  ): Promise<Decided> {
    const { settings, chains } = this.#services;
    const { audience, clockTolerance } = settings;
    if (this.#closedFor) throw new McpBindError('MCP_UPSTREAM_FAILED', this.#closedFor.reason);
    const signed = await this.#sequence.signMessage(message, audience, options);
    const verdict = await receive(this.#services, {
      profile: 'standard',
      transport: 'pipe',
      body: signed.body,
      channel: () => this.#channel,
      toolSource: ({ message: call }) => ({
        view: this.#channel,
        isInSession: call?.kind === 'request' && call.meta[PROTOCOL_VERSION_KEY] === undefined,
        turn,
        send: (request, id, signal) => this.#ask(request, id, signal),
      }),
      verifyChain: (now) => chains.verifyTokens(signed.tokens, now),
      verifySender: async (_subject, _inputHash, now) => ({
        ect: await verifyCallToken(signed.ect.token, settings.trust().keys, {
          audience,
          now,
          clockTolerance,
        }),
      }),
    });
    return { verdict, signed };
  }

  async #reject(message: Uint8Array | string, cause: unknown): Promise<ActectError> {
    const isLate = (cause as ActectError | undefined)?.code === 'ACT_EXPIRED';
    const held = isLate ? await this.#sequence.credentials().catch(() => undefined) : undefined;
    const late = () =>
      held && { claims: held.mandate.claims, action: deriveCall(message, this.#services.settings).action };
    return this.#services.reject(cause, late);
  }

  async #ask(request: string, id: string, signal: AbortSignal): Promise<JsonObject> {
    if (this.#closedFor) throw new Error(this.#closedFor.reason);
    const giveUp = () => {
      this.#asked.get(id)?.reject(signal.reason);
      this.#server.tell?.(cancellation(id));
    };
    signal.addEventListener('abort', giveUp);
    try {
      return await new Promise((resolve, reject) => {
        this.#asked.set(id, { resolve, reject });
        Promise.resolve(this.#options.toServer(request)).catch(reject);
      });
    } finally {
      signal.removeEventListener('abort', giveUp);
      this.#asked.delete(id);
    }
  }

  async #dispatch(exchange: Exchange, message: string): Promise<void> {
    const { id, chain } = exchange.parts;
    exchange.watchMandate((refusal) =>
      this.#interrupt(exchange, refusal).catch((cause) => this.#services.report(cause)),
    );
    // The message may have waited behind others for a server that was not reading.
    const lapse =
      (await this.#services.watcher.recheck(
        chain,
        exchange.parts.decidedAt,
        isPlumbing(exchange.parts.action),
      )) ?? this.#closedFor;
    if (lapse || isOver(exchange.state)) return lapse && this.#interrupt(exchange, lapse);
    this.#listenUnder(chain);
    // A second greeting begins a new session.
    if (exchange.parts.action === SESSION_ACTIONS.initialize) this.#services.pins.lists.forget(this.#channel);
    exchange.handedTo(this.#server);
    try {
      await this.#options.toServer(message);
    } catch {
      return this.#interrupt(exchange, { code: 'MCP_UPSTREAM_FAILED', reason: 'the server is not reading' });
    }
    if (id === undefined) void this.#outbound.run(exchange.finish('succeeded'), () => {});
  }

  #listenUnder(chain: Chain): void {
    if (this.#listening?.chain.digest === chain.digest) return;
    this.#listening?.unwatch();
    const unwatch = this.#services.watcher.watch(chain, () => {
      this.#listening = undefined;
    });
    this.#listening = { chain, unwatch };
  }

  #interrupt(exchange: Exchange, refusal: Refusal): Promise<void> {
    return this.#outbound.run(exchange.interrupt(refusal), (reply) =>
      reply === undefined ? undefined : this.#options.toClient(reply),
    );
  }

  #find(id: RequestId): Exchange | undefined {
    return this.#services.requests.find(requestKey(this.#channel, id));
  }

  async #tell(reply: string | undefined): Promise<void> {
    if (reply !== undefined) await this.#outbound.run(Promise.resolve(reply), this.#options.toClient);
  }

  /** JSON-RPC answers a request under its id and what is unreadable under `null`, and never answers a notification. */
  #rejection(message: Uint8Array | string, error: ActectError): string | undefined {
    const isReadable = error.code !== 'MCP_MESSAGE_TOO_LARGE';
    const text = typeof message === 'string' || !isReadable ? message : new TextDecoder().decode(message);
    const value = isReadable ? parseServerMessage(text as string)?.value : undefined;
    if (value && (value.id === undefined || value.method === undefined)) return undefined;
    const reason = this.#options.explain?.(error) ?? error.message;
    return errorReply(isRequestId(value?.id) ? value.id : null, { code: error.code, reason });
  }
}
