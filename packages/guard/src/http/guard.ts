import type { MaybePromise } from '@actect/core';
import { authorize, type Binding } from '../gate/authorize.js';
import type { Caller } from '../gate/caller.js';
import { Gate } from '../gate/gate.js';
import { checkOwnKey } from '../gate/own-key.js';
import { type GuardOptions, guardSettings } from '../options.js';
import { treatmentOf } from '../refusals.js';
import { SentCredentials } from '../wire/credentials.js';
import { keptFor } from '../wire/kept-request.js';
import { type AuthenticRequest, authenticate } from './authentication.js';
import { type ReadCall, toRequest } from './call.js';
import { Reply, runCall } from './exchange.js';
import { DIALECT, HOLD_FIELD, type HoldAsk } from './wire.js';

export interface HttpGuardOptions extends Omit<GuardOptions, 'profiles' | 'publicUrl'> {
  /** Where clients reach the handler's root, if a proxy takes a prefix off the path. */
  publicUrl?: string;
}

/** `rest` is whatever a framework passes after the request, such as a route's parameters. */
export type HttpHandler<Rest extends unknown[] = []> = (
  request: Request,
  caller: Caller,
  ...rest: Rest
) => MaybePromise<Response>;

/** Plain HTTP has no upkeep, sessions or rounds: every request is a call. */
const PLAIN = {
  isPlumbing: () => false,
  step: { keys: [], opensSession: false, checkOwnership: () => undefined },
} satisfies Partial<Binding>;

const NOT_AUTHENTICATED = { code: 'MCP_NOT_AUTHENTICATED', reason: 'the request is not authenticated' };

/**
 * Checks each request to an HTTP API against its mandate, records the decision, and signs a receipt for the response.
 *
 * @example
 * ```js
 * const guard = new HttpGuard({ audience: 'shop', trust, signer, store, ledger });
 * const guarded = guard.wrap(handler, (request) => ({ action: 'orders.list' }));
 * ```
 */
export class HttpGuard {
  readonly #gate: Gate;

  constructor(options: HttpGuardOptions) {
    this.#gate = new Gate(guardSettings(options));
    void checkOwnKey(this.#gate.settings);
  }

  /** The handler runs only for a request that `readCall` knows and the mandate allows. */
  wrap<Rest extends unknown[] = []>(
    handler: HttpHandler<Rest>,
    readCall: ReadCall,
  ): (request: Request, ...rest: Rest) => Promise<Response> {
    return httpGuardOn(this.#gate).wrap(handler, readCall);
  }

  /** Refuses new calls, and ends the open ones as interrupted. The store and the ledger stay open. */
  close(): Promise<void> {
    return this.#gate.close();
  }
}

/** For a home, whose gate may serve MCP too. */
export function httpGuardOn(gate: Gate): Pick<HttpGuard, 'wrap'> {
  return {
    wrap:
      (handler, readCall) =>
      (received, ...rest) =>
        answer(gate, received, readCall, ({ request }, caller) => {
          const signal = AbortSignal.any([received.signal, caller.signal]);
          return handler(keptFor(caller.signal, toRequest(request, signal)), caller, ...rest);
        }),
  };
}

type Handle = (request: AuthenticRequest, caller: Caller) => MaybePromise<Response>;

async function answer(gate: Gate, received: Request, readCall: ReadCall, handle: Handle): Promise<Response> {
  const credentials = new SentCredentials(gate, new Map(received.headers), DIALECT, ['standard']);
  try {
    // Steps 1 to 4: who sent what, under which mandate.
    const request = await authenticate(gate, received, credentials, readCall);
    // Closing waits only from here on, so that a slow sender cannot keep the guard open.
    return await gate.track(
      request.hold
        ? answerHold(gate, request, request.hold, received.signal)
        : answerCall(gate, request, handle),
    );
  } catch (cause) {
    const { code, message: reason } = gate.reject(cause, () => credentials.claimed());
    // A stranger does not learn which check its credentials failed (RFC 9421 §8.3).
    const status = code === 'MCP_METHOD_UNKNOWN' ? 404 : treatmentOf(code).status;
    const response = Reply.problem(
      status ?? 403,
      status ? { code, reason } : NOT_AUTHENTICATED,
      received.method,
    ).toResponse();
    // The body may be unread, and the only way to be rid of it is to end the connection.
    response.headers.set('connection', 'close');
    return response;
  }
}

async function answerCall(gate: Gate, request: AuthenticRequest, handle: Handle): Promise<Response> {
  // Steps 5 to 7: the decision, recorded.
  let refused: Reply | undefined;
  const hashRefusal: Binding['hashRefusal'] = (refusal) => {
    refused = Reply.problem(403, refusal, request.request.method);
    return refused.hashes;
  };
  const authorization = await gate.admit(() => authorize(gate, request, { ...PLAIN, hashRefusal }));
  if (authorization.refusal) return (refused as Reply).toResponse(authorization.receipt);
  // Step 8.
  return runCall(gate, request, authorization, (caller) => handle(request, caller));
}

/** Neither request is recorded, and neither reaches the handler. */
async function answerHold(
  { waits }: Gate,
  { chain, ect, call, request }: AuthenticRequest,
  { action, approvalId, seconds }: HoldAsk,
  signal: AbortSignal,
): Promise<Response> {
  waits.useUp(ect.claims);
  const own = { ...call, chain, approvalId, bytes: request.body.length };
  if (action === 'actect.withdraw') await waits.withdraw(own);
  const state = action === 'actect.withdraw' ? 'changed' : await waits.wait(own, seconds, signal);
  // In a field, since the response to HEAD has no body.
  return new Response(null, { status: 204, headers: { [HOLD_FIELD]: state, 'cache-control': 'no-store' } });
}
