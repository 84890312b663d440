import type { Execution, ExecutionRecord } from '@actect/act';
import { type ActectError, digest } from '@actect/core';
import { type ReceiptStatement, statementIn } from '../evidence/receipt.js';
import { type Attempt, Holds, type WaitingCall, waitOutcomeOf, withdrawPatiently } from '../hold/holds.js';
import { DEFAULT_MAX_MESSAGE_BYTES } from '../limits.js';
import { requireOption } from '../options.js';
import { signRequest } from '../signer/request-signing.js';
import {
  checkSignerOptions,
  type Fetch,
  type HeldOptions,
  Run,
  type RunCall,
  type SignerOptions,
  witOf,
} from '../signer/run.js';
import { unlessFromGuard } from '../signer/wrong-endpoint.js';
import type { SignedEct } from '../tokens/call-token.js';
import { readWhole, sourceOf } from '../wire/body.js';
import { callIn, type HttpCall, inputText, type ReadCall, type WholeRequest } from './call.js';
import { problemIn, verifyResponse } from './response.js';
import { DIALECT, formatHold, HOLD_FIELD, type HoldAsk, NONCE_FIELD, RECEIPT_FIELD } from './wire.js';

export interface HttpSignerOptions extends SignerOptions {
  /** Told if a cancelled call that waits for approval could not be withdrawn. */
  onError?(error: ActectError): void;
}

/** One request of the application, which may be sent several times while it is held. */
interface Outgoing {
  readonly request: WholeRequest;
  readonly call: Required<HttpCall>;
  readonly audience: string;
  /** The caller's own options for `fetch`, with its signal. */
  readonly init: RequestInit;
}

/**
 * Signs an agent's requests to a guarded HTTP API under its mandate, and verifies the receipts that come back.
 *
 * @example
 * ```js
 * const fetch = new HttpSigner({ mandate, signer, keys }).fetchFor('https://shop.example', readCall);
 * const response = await fetch('https://shop.example/orders');
 * ```
 */
export class HttpSigner {
  readonly #options: HttpSignerOptions;
  readonly #run: Run;
  readonly #holds = new Holds();
  #lastAction: string | undefined;

  constructor(options: HttpSignerOptions) {
    checkSignerOptions(options);
    this.#options = options;
    this.#run = new Run({ ...options, profile: 'standard', gateway: false });
  }

  /**
   * A `fetch` that signs each request to `origin` that `readCall` knows, and sends any other as it is. A refusal is a
   * response with the status 403. It rejects if a response has no good receipt, and follows no redirect.
   * `audience` is needed only if the mandate names several.
   */
  fetchFor(origin: string | URL, readCall: ReadCall, { audience }: { audience?: string } = {}): Fetch {
    const own = URL.canParse(origin) ? new URL(origin).origin : '';
    requireOption(
      /^https?:/.test(own),
      'fetchFor needs an origin with its scheme, such as https://example.com',
    );
    return async (input, given) => {
      const target = new URL(input instanceof Request ? input.url : input);
      if (target.origin !== own) return unlessFromGuard(await this.#fetch(input, given), target.origin, own);
      const original = new Request(input, given);
      const { method, headers, signal } = original;
      // As the guard will see it, with no fragment and no empty query.
      const url = new URL(own + target.pathname + target.search);
      const request = { method, url, headers, body: await this.#read(original) };
      const call = await callIn(request, readCall, this.#options);
      if (!call) {
        const body = original.body && (request.body as BodyInit);
        return this.#fetch(input, { ...given, headers, body });
      }
      return this.#hold({
        request,
        call,
        audience: audience ?? (await this.#run.onlyAudience()),
        init: { ...given, signal },
      });
    };
  }

  /** The ECTs that the next call would follow. Give them to another signer as `follows` to fork or join runs. */
  get latestCalls(): readonly SignedEct[] {
    return this.#run.latest;
  }

  /** Closes the run with its Phase 2 record. `exec_act` defaults to the last action that ran. */
  async finish(execution: Partial<Execution> = {}): Promise<ExecutionRecord> {
    const exec_act = execution.exec_act ?? this.#lastAction;
    requireOption(exec_act, 'no call has run, so give "exec_act"');
    return this.#run.finish({ ...execution, exec_act });
  }

  async #hold(outgoing: Outgoing): Promise<Response> {
    const { hold = 0 } = this.#options;
    const seconds = typeof hold === 'function' ? hold() : hold;
    const first = this.#attempt(outgoing);
    const { signal } = outgoing.init;
    const options = { key: '', seconds, signal, bytes: outgoing.request.body.length, onProgress() {} };
    const response = seconds > 0 ? await this.#holds.run(first, options) : (await first).reply;
    if (response) return response;
    throw signal?.reason;
  }

  async #attempt(
    outgoing: Outgoing,
    held?: HeldOptions,
    cancelled?: AbortSignal,
  ): Promise<Attempt<Response>> {
    const { call, wit, send } = await this.#sign(outgoing, held);
    await this.#run.keep(call, { kind: 'ect', token: call.ect.token, wit });
    if (cancelled?.aborted) return {};
    const response = await send(outgoing.init.signal);
    const body = await this.#read(response);
    const statement = await this.#accept(call, response, body);
    call.finished();
    const { approvalId } = statement?.outcome === 'pending' ? problemIn(response, body) : {};
    const reply = new Response(body.length > 0 ? (body as BodyInit) : null, response);
    return {
      reply,
      waiting: typeof approvalId === 'string' ? this.#waiting(outgoing, call, approvalId) : undefined,
    };
  }

  async #sign({ request, call: asked, audience, init }: Outgoing, held?: HeldOptions, hold?: HoldAsk) {
    const { maxHeaderBytes, maxTokenBytes } = this.#options;
    const { method, url } = request;
    const nonce = crypto.randomUUID();
    const fields = new Map(request.headers).set(NONCE_FIELD, nonce);
    if (hold) fields.set(HOLD_FIELD, formatHold(hold));
    const wit = await witOf(this.#options);
    const inputHash = digest(inputText(request, asked, nonce));
    const call = await this.#run.sign(
      { action: (hold ?? asked).action, inputHash, isWork: !hold },
      audience,
      held,
    );
    const body = request.body.length > 0 ? request.body : undefined;
    const toSign = { method, url: url.href, fields, body, audience, wit, maxHeaderBytes, maxTokenBytes };
    const send = async (signal: RequestInit['signal']) => {
      const headers = await signRequest(call, { ...toSign, profile: 'standard', dialect: DIALECT });
      // A redirect would carry the mandate to wherever it points.
      return this.#fetch(url.href, {
        ...init,
        method,
        headers,
        body: body as BodyInit,
        signal,
        redirect: 'manual',
      });
    };
    return { call, wit, send };
  }

  async #accept(call: RunCall, response: Response, body: Uint8Array): Promise<ReceiptStatement | undefined> {
    const { keys, clockTolerance, onReceipt } = this.#options;
    const options = { call: call.ect.claims, now: this.#run.now(), clockTolerance };
    const receipt = keys === 'unchecked' ? undefined : await verifyResponse(response, body, keys, options);
    if (receipt) await this.#run.keep(call, { kind: 'receipt', token: receipt.token });
    if (receipt) await onReceipt?.(receipt);
    const statement = receipt?.statement ?? statementIn(response.headers.get(RECEIPT_FIELD));
    const { outcome = 'succeeded', enforced = true } = statement ?? {};
    if (enforced && outcome !== 'refused' && outcome !== 'pending')
      this.#lastAction = call.ect.claims.exec_act;
    return statement;
  }

  #waiting(outgoing: Outgoing, under: RunCall, approvalId: string): WaitingCall<Response> {
    const ask = async (action: HoldAsk['action'], signal: AbortSignal, seconds = 0) => {
      try {
        const response = await (await this.#sign(outgoing, { under }, { action, approvalId, seconds })).send(
          signal,
        );
        await response.body?.cancel();
        return waitOutcomeOf(response.status, response.headers.get(HOLD_FIELD));
      } catch {
        return 'unreachable';
      }
    };
    return {
      approvalId,
      secondsToExpiry: () => under.mandate.claims.exp - this.#run.now(),
      wait: (seconds, signal) => ask('actect.wait', signal, seconds),
      withdraw: () =>
        withdrawPatiently(approvalId, (signal) => ask('actect.withdraw', signal), this.#options.onError),
      sendAgain: (isAnswered, cancelled) =>
        this.#attempt(outgoing, isAnswered ? { under, heldFor: approvalId } : {}, cancelled),
    };
  }

  #read({ body }: Request | Response): Promise<Uint8Array> {
    return readWhole(sourceOf(body), this.#options.maxMessageBytes ?? DEFAULT_MAX_MESSAGE_BYTES);
  }

  #fetch: Fetch = (input, init) => (this.#options.fetch ?? fetch)(input, init);
}
