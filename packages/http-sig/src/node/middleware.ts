import type { IncomingMessage, ServerResponse } from 'node:http';
import type { Verifier } from '@actect/core';
import { type Gate, type RequireSignatureOptions, signatureGate } from '../gate.js';
import { type Problem, problem } from '../problem.js';
import type { KeyLookup, VerifiedSignature } from '../verify.js';
import { wimseProblem } from '../wimse/problems.js';
import { type WimseServerOptions, wimseGate } from '../wimse/server.js';
import type { VerifiedWimseRequest, WitSource } from '../wimse/verify.js';
import { peekBody } from './body.js';
import { fromNodeRequest } from './messages.js';

declare module 'http' {
  interface IncomingMessage {
    /** Set by `signatureMiddleware`, with `key`, or by `wimseMiddleware`, with `wit`. Absent where neither has run. */
    signature?: (VerifiedSignature & { wit?: undefined }) | (VerifiedWimseRequest & { key?: undefined });
  }
}

/**
 * For Express, Connect or plain `node:http`. It calls `next` only for a verified request, whose body is
 * still unread, and never with an error: a `next` that ignored one would let the request through.
 */
export type Middleware = (
  request: IncomingMessage,
  response: ServerResponse,
  next: () => void,
) => Promise<void>;

export interface MiddlewareOptions {
  /** Told of a failure of the server's own, which is answered with 500. Default `console.error`. */
  onError?(error: unknown): void;
}

/**
 * Sets `request.signature` to what `verifyMessage` gives.
 *
 * @example
 * ```js
 * const components = ['@method', '@target-uri'];
 * const options = { origin: 'https://shop.example', components, replay: new MemoryReplayStore() };
 * const verify = signatureMiddleware(({ parameters }) => clientKeys.get(parameters.keyid), options);
 * createServer((req, res) => verify(req, res, () => res.end(req.signature.parameters.keyid)));
 * ```
 */
export function signatureMiddleware<Key extends Verifier<string>>(
  keys: Key | KeyLookup<Key>,
  options: RequireSignatureOptions & MiddlewareOptions,
): Middleware {
  return toMiddleware(signatureGate(keys, options), options);
}

/** Sets `request.signature` to what `verifyWimseRequest` gives. It signs no responses, and says so. */
export function wimseMiddleware(
  wits: WitSource,
  options: WimseServerOptions & MiddlewareOptions,
): Middleware {
  return toMiddleware(wimseGate(wits, options), options, ({ signResponse }) =>
    signResponse ? wimseProblem('signed-response-unsupported') : undefined,
  );
}

function toMiddleware<Verified>(
  gate: Gate<Verified>,
  { onError = console.error }: MiddlewareOptions,
  decline?: (verified: Verified) => Problem | undefined,
): Middleware {
  const { origin } = gate.options;
  const admit = async (request: IncomingMessage) => {
    const body = gate.needsBody ? await peekBody(request, gate.options) : undefined;
    const signature = await gate.verify(fromNodeRequest(request, { origin, body }));
    Object.assign(request, { signature });
    return decline?.(signature);
  };
  return async (request, response, next) => {
    const answer = await admit(request)
      .catch(gate.refuse)
      .catch((error) => {
        // A client that hangs up is no fault of the server's.
        if (request.complete || !request.destroyed) onError(error);
        return problem(500, 'Internal Server Error');
      });
    if (!answer) return next();
    // The rest of an unread body would otherwise have to be received.
    if (!request.complete) response.setHeader('connection', 'close');
    response.writeHead(answer.status, Object.fromEntries(answer.headers)).end(answer.body);
  };
}
