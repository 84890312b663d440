// What the verifying middleware shares, whatever the kind of server.
import type { Clock, MaybePromise, Verifier } from '@actect/core';
import { createAcceptSignature } from './accept-signature.js';
import type { AnyRequest } from './context.js';
import { HttpSigError } from './errors.js';
import { checkOptions, checkOrigin, checkReplayOption } from './options.js';
import { type Problem, problem, toResponse } from './problem.js';
import { type KeyLookup, type VerifiedSignature, type VerifyOptions, verifyMessage } from './verify.js';

export interface ServerOptions {
  /** The public origin, such as `https://api.example`. `Host` and forwarding fields are never used. */
  origin: string;
  /** Told why a request was refused, which the sender is not (RFC 9421 §8.3). */
  onRefusal?(error: HttpSigError): void;
  clock?: Clock;
}

export interface RequireSignatureOptions
  extends ServerOptions,
    Omit<VerifyOptions, 'now' | 'request' | 'origin'> {}

export interface Gate<Verified> {
  verify(request: AnyRequest): Promise<Verified>;
  /** The answer to a request that `verify` refused. Any other error is thrown again. */
  refuse(error: unknown): Problem;
}

export function signatureGate<Key extends Verifier<string>>(
  keys: Key | KeyLookup<Key>,
  options: RequireSignatureOptions,
): Gate<VerifiedSignature<Key>> {
  checkOptions(options);
  // 401 would need a WWW-Authenticate challenge, and signatures have none (RFC 9110 §15.5.2).
  const refusal = problem(403, 'Forbidden');
  refusal.headers.push(['accept-signature', acceptSignature(options)]);
  return createGate(options, refusal, (request, now) => verifyMessage(request, keys, { ...options, now }));
}

function acceptSignature({ label = 'sig1', components, tag }: RequireSignatureOptions): string {
  return createAcceptSignature([{ label, components, parameters: { created: true, expires: true, tag } }]);
}

/** Codes that mean that the server is set up wrongly, not that the request is bad. */
const SERVER_FAULTS = ['SIG_OPTIONS', 'SIG_BODY_UNAVAILABLE'];

export function createGate<Verified>(
  options: ServerOptions & Pick<VerifyOptions, 'replay'>,
  refusal: Problem,
  verify: (request: AnyRequest, now: number | undefined) => Promise<Verified>,
): Gate<Verified> {
  checkReplayOption(options.replay);
  checkOrigin(options.origin);
  return {
    verify: (request) => verify(request, options.clock?.()),
    refuse(error) {
      if (!(error instanceof HttpSigError) || SERVER_FAULTS.includes(error.code)) throw error;
      options.onRefusal?.(error);
      return error.code === 'SIG_BODY_TOO_LARGE' ? problem(413, 'Content Too Large') : refusal;
    },
  };
}

export type VerifiedHandler<Verified, Rest extends unknown[]> = (
  request: Request,
  verified: Verified,
  ...rest: Rest
) => MaybePromise<Response>;

/** Runs `handler` only for a request that verifies, with its body still unread. Others get 403 or 413. */
export function requireSignature<Key extends Verifier<string>, Rest extends unknown[] = []>(
  handler: VerifiedHandler<VerifiedSignature<Key>, Rest>,
  keys: Key | KeyLookup<Key>,
  options: RequireSignatureOptions,
): (request: Request, ...rest: Rest) => Promise<Response> {
  return guardHandler(handler, signatureGate(keys, options));
}

export function guardHandler<Verified, Rest extends unknown[]>(
  handler: VerifiedHandler<Verified, Rest>,
  gate: Gate<Verified>,
) {
  return async (request: Request, ...rest: Rest): Promise<Response> => {
    let verified: Verified;
    try {
      verified = await gate.verify(request);
    } catch (error) {
      return toResponse(gate.refuse(error));
    }
    return handler(request, verified, ...rest);
  };
}
