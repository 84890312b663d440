// Step 8 for plain HTTP: the handler runs, then the closing event is written, then the receipt is signed.
import { ActectError, type MaybePromise } from '@actect/core';
import { encodeUtf8 } from '@actect/core/internal';
import { McpBindError } from '../errors.js';
import type { Outcome } from '../evidence/format.js';
import type { Authorization } from '../gate/authorize.js';
import { type Caller, VerifiedCaller } from '../gate/caller.js';
import type { Gate } from '../gate/gate.js';
import type { Refusal } from '../refusals.js';
import { readWhole, sourceOf } from '../wire/body.js';
import { type AuthenticRequest, streamed } from './authentication.js';
import { hashResponse, NONCE_FIELD, PROBLEM_TYPE, problemText, RECEIPT_FIELD } from './wire.js';

/** A response whose body is at hand, so that it can be hashed. */
export class Reply {
  readonly status: number;
  readonly #body: Uint8Array;
  readonly #headers: Headers;
  readonly #nonce = crypto.randomUUID();

  constructor(status: number, headers: HeadersInit, body: Uint8Array) {
    this.status = status;
    this.#headers = new Headers(headers);
    this.#body = body;
    // A server or proxy would guess a missing type, and so void the receipt. This is what none means (RFC 9110 §8.3).
    if (body.length > 0 && !this.#headers.get('content-type'))
      this.#headers.set('content-type', 'application/octet-stream');
  }

  /** The reply to HEAD has no body on the wire, so none is hashed. */
  static problem(status: number, refusal: Refusal, method: string): Reply {
    const body = encodeUtf8(method === 'HEAD' ? '' : problemText(status, refusal));
    return new Reply(status, { 'content-type': PROBLEM_TYPE }, body);
  }

  get hashes() {
    const head = { status: this.status, headers: this.#headers };
    return { outputHash: hashResponse(head, this.#body, this.#nonce) };
  }

  toResponse(receipt?: string): Response {
    const headers = new Headers(this.#headers);
    // The receipt is one caller's, and a proxy that changed the body would void it.
    headers.set('cache-control', 'private, no-store, no-transform');
    if (receipt) headers.set(NONCE_FIELD, this.#nonce);
    if (receipt) headers.set(RECEIPT_FIELD, receipt);
    return new Response(this.#body.length > 0 ? (this.#body as BodyInit) : null, {
      status: this.status,
      headers,
    });
  }
}

/** It never rejects. */
export async function runCall(
  gate: Gate,
  { chain, ect, now, request: { method } }: AuthenticRequest,
  { decision, events }: Authorization & { refusal?: undefined },
  handle: (caller: Caller) => MaybePromise<Response>,
): Promise<Response> {
  const caller = new VerifiedCaller(
    chain.mandate,
    { token: ect.token, claims: ect.claims },
    decision.enforced,
  );
  const interrupted = (status: number, refusal: Refusal) => {
    caller.abort(refusal);
    return { outcome: 'interrupted' as Outcome, reply: Reply.problem(status, refusal, method) };
  };
  async function run() {
    // The ledger's flush may have taken long, and the mandate have ended meanwhile.
    const lapse = await gate.watcher.recheck(chain, now, false);
    if (lapse || caller.signal.aborted) return interrupted(403, lapse ?? caller.signal.reason);
    const reply = await readReply(await handle(caller), method, gate.settings.maxMessageBytes, caller.signal);
    return { outcome: (reply.status < 400 ? 'succeeded' : 'failed') as Outcome, reply };
  }

  let unwatch = () => {};
  const { outcome, reply } = await new Promise<ReturnType<typeof interrupted>>((resolve) => {
    unwatch = gate.watcher.watch(chain, (refusal) =>
      resolve(interrupted(refusal.code === 'MCP_GUARD_CLOSED' ? 503 : 403, refusal)),
    );
    run().then(resolve, (cause) => {
      if (caller.signal.aborted) return;
      // The handler's own words may hold anything, so only the operator gets them.
      const failure =
        cause instanceof UnfitReply
          ? cause.cause
          : new McpBindError('MCP_UPSTREAM_FAILED', 'the handler failed', { cause });
      const { code, message } = gate.report(failure);
      resolve(interrupted(502, { code, reason: `the call may have run, but ${message}` }));
    });
  });
  unwatch();

  try {
    const evidence = { kind: 'outcome', outcome, ...reply.hashes } as const;
    const position = await gate.recorder.close(events, evidence, gate.settings.clock());
    return reply.toResponse(await gate.signReceipt(ect.claims, evidence, decision.enforced, position));
  } catch (cause) {
    // A result that cannot be recorded is withheld.
    const { code, message } = gate.report(cause);
    return Reply.problem(503, { code, reason: `the call may have run, but ${message}` }, method).toResponse();
  }
}

/** Tells our complaint about a handler's response from an error of the handler's own. */
class UnfitReply extends Error {}

async function readReply(
  response: Response,
  method: string,
  maxBytes: number,
  signal: AbortSignal,
): Promise<Reply> {
  const { status, headers } = response;
  const source = sourceOf(response.body);
  signal.addEventListener('abort', source.cancel);
  try {
    if (status < 200)
      throw new McpBindError('MCP_UPSTREAM_FAILED', 'its reply is a network error or a change of protocol');
    if (/^\s*text\/event-stream/i.test(headers.get('content-type') ?? '')) throw streamed();
    if (headers.has('content-encoding'))
      throw new McpBindError(
        'MCP_UPSTREAM_FAILED',
        'its reply has a Content-Encoding; compress in front of the guard, not behind it',
      );
    const isUnread = method === 'HEAD' || signal.aborted;
    return new Reply(status, headers, isUnread ? new Uint8Array() : await readWhole(source, maxBytes));
  } catch (cause) {
    throw cause instanceof ActectError ? new UnfitReply('', { cause }) : cause;
  } finally {
    source.cancel();
  }
}
