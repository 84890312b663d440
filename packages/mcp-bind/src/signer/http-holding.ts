// Holds the calls that go through one `fetch` of a `CallSigner`.
import type { ActectError } from '@actect/core';
import { asObject } from '@actect/core/internal';
import {
  type Attempt,
  Holds,
  type MessageLimits,
  readText,
  sourceOf,
  statementIn,
  type WaitingCall,
  type WaitOutcome,
  waitOutcomeOf,
  withdrawPatiently,
} from '@actect/guard/internal';
import { callOf } from '../wire/call.js';
import { isEventStream } from '../wire/event-stream.js';
import {
  cancelledIdIn,
  type HoldMethod,
  heldProgress,
  holdCallOf,
  holdRequest,
  WAIT,
  WITHDRAW,
} from '../wire/hold.js';
import { type ClientMessage, parseMessage } from '../wire/message.js';
import { parseServerMessage, refusalOf } from '../wire/reply.js';
import { receiptIn } from '../wire/reply-receipt.js';
import type { SignedCall, SignOptions } from './call-sequence.js';
import { HeldResponse } from './held-response.js';

export type PlainInit = Omit<RequestInit, 'body'> & { body: Uint8Array | string | undefined };

/** One endpoint, as a signer reaches it. */
export interface Sender {
  /** Sends a call and checks its receipt. It sends nothing once `cancelled` has aborted. */
  call(init: PlainInit, options?: SignOptions, cancelled?: AbortSignal): Promise<Sent>;
  /** Sends a request that has no receipt and enters no ledger. */
  ask(init: PlainInit, options: SignOptions): Promise<Response>;
}

export interface Sent {
  readonly call: SignedCall;
  readonly response: Response | undefined;
}

interface HoldingOptions extends MessageLimits {
  readonly hold: number | (() => number);
  now(): number;
  onError?(error: ActectError): void;
}

/** The request that a client made, and the way to its server. */
interface Outgoing {
  readonly init: PlainInit;
  readonly message: ClientMessage;
  readonly sender: Sender;
}

const MAX_ANSWER_BYTES = 64 * 1024;

export class HttpHolding {
  readonly #options: HoldingOptions;
  readonly #holds = new Holds();

  constructor(options: HoldingOptions) {
    this.#options = options;
  }

  async send(init: PlainInit, sender: Sender): Promise<Response> {
    const { body, signal } = init;
    const message = body === undefined ? undefined : parseMessage(body, this.#options);
    const headers = new Headers(init.headers);
    const keyOf = (id: unknown) => JSON.stringify([headers.get('mcp-session-id'), id]);
    const cancelled = cancelledIdIn(message);
    if (cancelled !== undefined) await this.#holds.cancel(keyOf(cancelled));
    const { hold } = this.#options;
    const seconds = typeof hold === 'function' ? hold() : hold;
    if (message?.kind !== 'request' || !(seconds > 0)) return (await sender.call(init)).response as Response;

    const key = keyOf(message.id);
    const takesStream = headers.get('accept')?.includes('text/event-stream');
    const held = new HeldResponse(message.id, () => void this.#holds.cancel(key));
    const last = this.#holds.run(this.#attempt({ init, message, sender }), {
      key,
      signal,
      seconds,
      bytes: body?.length ?? 0,
      onProgress(count, approvalId) {
        const progress = takesStream && heldProgress(message.meta, count, approvalId);
        if (progress) held.notify(progress);
      },
    });
    void held.endWith(last, signal);
    return held.response;
  }

  async #attempt(
    outgoing: Outgoing,
    options?: SignOptions,
    cancelled?: AbortSignal,
  ): Promise<Attempt<Response>> {
    const { call, response } = await outgoing.sender.call(outgoing.init, options, cancelled);
    const approvalId = response && (await approvalIdIn(response));
    return { reply: response, waiting: approvalId ? this.#waiting(outgoing, call, approvalId) : undefined };
  }

  #waiting(outgoing: Outgoing, under: SignedCall, approvalId: string): WaitingCall<Response> {
    const ask = async (method: HoldMethod, signal: AbortSignal, seconds?: number): Promise<WaitOutcome> => {
      const { init, message, sender } = outgoing;
      // The call's own `Mcp-` fields describe another body, and a wait outlasts its session.
      const fields = [...new Headers(init.headers)].filter(([name]) => !name.startsWith('mcp-'));
      const headers: [string, string][] = [...fields, ['mcp-method', method]];
      const body = holdRequest(method, approvalId, callOf(message), seconds);
      try {
        return await outcomeIn(
          await sender.ask({ ...init, headers, body, signal }, { under, callOf: holdCallOf }),
        );
      } catch (error) {
        const { code } = error as ActectError;
        return code === 'MCP_MESSAGE_TOO_LARGE' || code === 'MCP_REDIRECTED' ? 'declined' : 'unreachable';
      }
    };
    return {
      approvalId,
      secondsToExpiry: () => under.mandate.claims.exp - this.#options.now(),
      wait: (seconds, signal) => ask(WAIT, signal, seconds),
      withdraw: () => withdrawPatiently(approvalId, (signal) => ask(WITHDRAW, signal), this.#options.onError),
      sendAgain: (isAnswered, cancelled) =>
        this.#attempt(outgoing, isAnswered ? { under, heldFor: approvalId } : {}, cancelled),
    };
  }
}

/** The receipt decides, since a tool that has run could put the same refusal in its result, and would then run again. */
async function approvalIdIn(response: Response): Promise<string | undefined> {
  if (isEventStream(response.headers.get('content-type'))) return undefined;
  const text = await response.clone().text();
  const reply = text.includes('MCP_APPROVAL_PENDING') ? parseServerMessage(text) : undefined;
  if (!reply || statementIn(receiptIn(reply))?.outcome !== 'pending') return undefined;
  const approvalId = refusalOf(reply.value.result ?? reply.value.error)?.approvalId;
  return typeof approvalId === 'string' ? approvalId : undefined;
}

/** A 0.1.0 guard turns the request away with 400, as a method that it does not know. */
async function outcomeIn({ status, body }: Response): Promise<WaitOutcome> {
  const text = await readText(sourceOf(body), MAX_ANSWER_BYTES);
  return waitOutcomeOf(status, asObject(parseServerMessage(text)?.value.result).state);
}
