// What the verifying middleware shares, whatever the kind of server.
import type { Clock, MaybePromise, Verifier } from '@actect/core';
import { createAcceptSignature } from './accept-signature.js';
import type { BodyOptions } from './body.js';
import { parseComponent } from './components.js';
import { HttpSigError } from './errors.js';
import { readClone, toPlain } from './fetch-message.js';
import type { RequestMessage } from './message.js';
import { checkOptions, checkOrigin, checkReplayOption } from './options.js';
import { type Problem, problem, toResponse } from './problem.js';
import { type KeyLookup, type VerifiedSignature, type VerifyOptions, verifyMessage } from './verify.js';

export interface ServerOptions extends BodyOptions {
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
  readonly options: ServerOptions;
  readonly needsBody: boolean;
  /** Reads the clock, so the body must be in by now: a slow upload could outlast the record of its nonce. */
  verify(request: RequestMessage): Promise<Verified>;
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
  const gate = createGate(options, refusal, (request, now) =>
    verifyMessage(request, keys, { ...options, now }),
  );
  return { ...gate, needsBody: options.content !== 'unchecked' };
}

/** The field cannot say "if there is content", so it always asks for the digest. Empty content has one. */
function acceptSignature({ label = 'sig1', components, tag, content }: RequireSignatureOptions): string {
  const ids = new Set(components.map((text) => parseComponent(text).id));
  if (content !== 'unchecked') ids.add('content-digest');
  const parameters = { created: true, expires: true, tag } as const;
  return createAcceptSignature([{ label, components: [...ids], parameters }]);
}

/** Codes that mean that the server is set up wrongly, not that the request is bad. */
const SERVER_FAULTS = ['SIG_OPTIONS', 'SIG_BODY_UNAVAILABLE'];

export function createGate<Verified>(
  options: ServerOptions & Pick<VerifyOptions, 'replay'>,
  refusal: Problem,
  verify: (request: RequestMessage, now: number | undefined) => Promise<Verified>,
): Gate<Verified> {
  checkReplayOption(options.replay);
  checkOrigin(options.origin);
  return {
    options,
    needsBody: true,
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
      const body = gate.needsBody ? await readClone(request, gate.options) : undefined;
      verified = await gate.verify({ ...(toPlain(request, gate.options) as RequestMessage), body });
    } catch (error) {
      return toResponse(gate.refuse(error));
    }
    return handler(request, verified, ...rest);
  };
}
