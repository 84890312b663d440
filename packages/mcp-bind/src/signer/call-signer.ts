import { createRecord, type Execution, type ExecutionRecord } from '@actect/act';
import type { ActectError, KeyResolver, MaybePromise } from '@actect/core';
import { DEFAULT_MAX_TOKEN_BYTES, quote, systemClock } from '@actect/core/internal';
import type { SignedEct } from '@actect/guard';
import { type Ledger, McpBindError, type Receipt } from '@actect/guard';
import {
  coversReply,
  DEFAULT_MAX_HEADER_TOKEN_BYTES,
  DEFAULT_MAX_MESSAGE_BYTES,
  RECEIPT_ALLOWANCE,
  Recorder,
  requireAmounts,
  requireOption,
  tell,
} from '@actect/guard/internal';
import { SESSION_ACTIONS, toolName } from '../wire/actions.js';
import type { ServerMessage } from '../wire/reply.js';
import { verifyParsedReply } from '../wire/reply-receipt.js';
import {
  CallSequence,
  type CallSequenceOptions,
  type HeldMandate,
  type SignedCall,
  type SignOptions,
} from './call-sequence.js';
import { HttpHolding, type PlainInit, type Sender } from './http-holding.js';
import { refuseRedirect } from './redirects.js';
import { ReplyChecker } from './reply-checking.js';
import { signRequest } from './request-signing.js';

export type Fetch = (input: string | URL | Request, init?: RequestInit) => Promise<Response>;

export interface CallSignerOptions extends Omit<CallSequenceOptions, 'gateway'> {
  /** The servers' keys, for their receipts. `'unchecked'` is for a server that gives none. */
  keys: KeyResolver | 'unchecked';
  /** Keeps the mandate, each ECT before it is sent, each receipt before its result is seen, and the record. */
  ledger?: Ledger;
  /** A Workload Identity Token that confirms the signer's key. It makes the signature the WIMSE profile's. */
  wit?: string | (() => MaybePromise<string>);
  /** Default: the global one. */
  fetch?: Fetch;
  /**
   * Seconds for which a call that waits for approval stays open, so that it gets its result once it is approved.
   * By default it returns as pending at once. A function is asked for each call.
   */
  hold?: number | (() => number);
  /** Seconds. Default 30. */
  clockTolerance?: number;
  /** What the server accepts in all its headers. Default 16,384, which is Node's limit. */
  maxHeaderBytes?: number;
  /** The longest token in a header field. Default 8,192. */
  maxTokenBytes?: number;
  onReceipt?(receipt: Receipt): MaybePromise<void>;
  /**
   * Told of a missing or wrong receipt. The call itself ends in a JSON-RPC error with the same code, except after
   * `MCP_RECEIPT_UNCOVERED`: that receipt is good but has no hash of the reply, which is passed on.
   * Also told if a cancelled call could not be withdrawn.
   */
  onError?(error: ActectError): void;
}

/** Signs an agent's MCP calls under its mandate, and verifies the receipts that come back. */
export class CallSigner {
  readonly #options: CallSignerOptions;
  readonly #sequence: CallSequence;
  readonly #recorder: Recorder | undefined;
  /** By endpoint, since a call may be resumed through another transport than the one that made it. */
  readonly #checkers = new Map<string, ReplyChecker>();
  #lastTool: string | undefined;

  constructor(options: CallSignerOptions) {
    const { mandate, signer, keys, wit, profile, ledger } = options;
    requireOption(mandate && signer, '"mandate" and "signer" are required');
    requireOption(
      keys === 'unchecked' || keys?.resolve,
      `"keys" must hold the servers' keys, or be 'unchecked'`,
    );
    requireOption(wit === undefined || profile !== 'poc', 'the profile "poc" has no place for a "wit"');
    if (typeof options.hold !== 'function') requireAmounts({ hold: options.hold });
    this.#options = options;
    this.#sequence = new CallSequence({ ...options, gateway: false });
    this.#recorder = ledger && new Recorder(ledger);
  }

  /**
   * A `fetch` for an MCP transport. It signs the requests to `endpoint` and leaves others, such as OAuth's,
   * alone. `audience` is needed only if the mandate names several.
   */
  fetchFor(endpoint: string | URL, { audience }: { audience?: string } = {}): Fetch {
    const { origin, pathname } = new URL(endpoint);
    const checker = this.#checkerFor(origin + pathname);
    const { hold } = this.#options;
    const holding = hold ? new HttpHolding({ ...this.#options, hold, now: () => this.#now() }) : undefined;
    return async (input, init) => {
      const url = new URL(input instanceof Request ? input.url : input);
      if (url.origin !== origin || url.pathname !== pathname)
        return (this.#options.fetch ?? fetch)(input, init);
      const plain = await plainInit(input, init);
      const sender = this.#senderTo(url, audience ?? (await this.#onlyAudience()), checker);
      return holding ? holding.send(plain, sender) : ((await sender.call(plain)).response as Response);
    };
  }

  /** The ECTs that the next call would follow. Give them to another signer as `follows` to fork or join runs. */
  get latestCalls(): readonly SignedEct[] {
    return this.#sequence.latest;
  }

  /** Closes the run with its Phase 2 record. `exec_act` defaults to the last tool that ran. */
  async finish(execution: Partial<Execution> = {}): Promise<ExecutionRecord> {
    const held = await this.#sequence.credentials();
    const exec_act = execution.exec_act ?? this.#lastTool ?? SESSION_ACTIONS.other;
    const record = await createRecord(held.mandate, { ...execution, exec_act }, held.signer, {
      now: this.#now(),
      // A record travels in no header field, so only a raised limit bears on it.
      maxTokenBytes: Math.max(DEFAULT_MAX_TOKEN_BYTES, this.#options.maxTokenBytes ?? 0),
    });
    await this.#keep(held, { kind: 'record', token: record.token });
    return record;
  }

  #checkerFor(endpoint: string): ReplyChecker {
    const { maxMessageBytes = DEFAULT_MAX_MESSAGE_BYTES, onError } = this.#options;
    const checker =
      this.#checkers.get(endpoint) ??
      new ReplyChecker({
        maxMessageBytes: maxMessageBytes + RECEIPT_ALLOWANCE,
        accept: (call, reply) => this.#accept(call, reply),
        onError,
      });
    this.#checkers.set(endpoint, checker);
    return checker;
  }

  #senderTo(url: URL, audience: string, checker: ReplyChecker): Sender {
    return {
      call: async (init, options, cancelled) => {
        const { call, wit, session, send } = await this.#sign(url, init, audience, options);
        try {
          await this.#keep(call, { kind: 'ect', token: call.ect.token, wit });
          if (!cancelled?.aborted)
            return { call, response: await checker.check(await send(), call, session) };
        } catch (error) {
          call.lost();
          throw error;
        }
        call.lost();
        return { call, response: undefined };
      },
      ask: async (init, options) => (await this.#sign(url, init, audience, options)).send(),
    };
  }

  async #sign(url: URL, init: PlainInit, audience: string, options: SignOptions | undefined) {
    const {
      profile = 'standard',
      maxHeaderBytes = 16_384,
      maxTokenBytes = DEFAULT_MAX_HEADER_TOKEN_BYTES,
    } = this.#options;
    const wit = (
      typeof this.#options.wit === 'function' ? await this.#options.wit() : this.#options.wit
    )?.trim();
    const { method: givenMethod = 'GET', headers: given, body, redirect: _overridden, ...passedOn } = init;
    const method = givenMethod.toUpperCase();
    const fields = new Map(given instanceof Headers ? given : new Headers(given));
    const call = await this.#sequence.sign(body, audience, options);
    const target = url.origin + url.pathname + url.search;
    const request = { method, url: target, fields, profile, audience, wit, maxHeaderBytes, maxTokenBytes };
    const headers = await signRequest(call, request).catch((error) => {
      call.lost();
      throw error;
    });
    const send = async () => {
      // A redirect would carry the mandate to wherever it points.
      const response = await (this.#options.fetch ?? fetch)(target, {
        method,
        headers,
        body: call.body,
        redirect: 'manual',
        ...passedOn,
      });
      refuseRedirect(response, url);
      return response;
    };
    return { call, wit, session: fields.get('mcp-session-id'), send };
  }

  async #accept(call: SignedCall, reply: ServerMessage | undefined): Promise<void> {
    const { keys, clockTolerance, onReceipt, onError } = this.#options;
    const { claims } = call.ect;
    const receipt =
      keys === 'unchecked'
        ? undefined
        : await verifyParsedReply(reply, keys, { call: claims, now: this.#now(), clockTolerance });
    if (receipt) {
      await this.#keep(call, { kind: 'receipt', token: receipt.token });
      await onReceipt?.(receipt);
      if (!coversReply(receipt.statement)) tell(onError, uncovered(receipt));
    }
    // A record's action must be one that the mandate grants, which a call let through by observe mode may not be.
    const { outcome = 'succeeded', enforced = true } = receipt?.statement ?? {};
    const ran = enforced && outcome !== 'refused' && outcome !== 'pending';
    if (ran && toolName(claims.exec_act) !== undefined) this.#lastTool = claims.exec_act;
  }

  async #keep(
    held: HeldMandate,
    entry: { kind: 'ect' | 'receipt' | 'record'; token: string; wit?: string },
  ): Promise<void> {
    if (!this.#recorder) return;
    const { chainDigest: chain, tokens, mandate } = held;
    await this.#recorder.entryOnce(
      chain,
      mandate.claims.iss,
      { kind: 'mandate', chain: tokens },
      this.#now(),
    );
    await this.#recorder.entry(mandate.claims.sub, { ...entry, chain }, this.#now());
  }

  async #onlyAudience(): Promise<string> {
    const { aud } = (await this.#sequence.credentials()).mandate.claims;
    const [audience, ...others] = typeof aud === 'string' ? [aud] : aud;
    requireOption(
      audience && others.length === 0,
      'the mandate has several audiences; give fetchFor the "audience"',
    );
    return audience;
  }

  #now(): number {
    return Math.floor((this.#options.clock ?? systemClock)());
  }
}

function uncovered({ claims }: Receipt): McpBindError {
  return new McpBindError(
    'MCP_RECEIPT_UNCOVERED',
    `the receipt for ${quote(claims.exec_act)} has no hash of the reply, so a change on the way would not show; upgrade the guard of ${quote(claims.iss)} from 0.1.0`,
  );
}

/** Both SDKs pass a URL and a string, which needs no `Request` to be built. */
async function plainInit(input: string | URL | Request, init: RequestInit = {}): Promise<PlainInit> {
  const { body } = init;
  if (!(input instanceof Request) && (body == null || typeof body === 'string'))
    return { ...init, body: body ?? undefined };
  const request = new Request(input, init);
  const { method, headers, signal } = request;
  return {
    ...init,
    method,
    headers,
    signal,
    body: request.body ? new Uint8Array(await request.arrayBuffer()) : undefined,
  };
}
