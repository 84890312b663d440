import { HttpSigError } from '../errors.js';
import { consumeBody } from '../fetch-message.js';
import { createGate, type Gate, guardHandler, type ServerOptions, type VerifiedHandler } from '../gate.js';
import { toResponse } from '../problem.js';
import { type CredentialSource, currentCredential } from './credential.js';
import { wimseProblem } from './problems.js';
import { revisionOf } from './profile.js';
import { signWimseResponse } from './sign.js';
import {
  listOf,
  type VerifiedWimseRequest,
  type VerifyWimseRequestOptions,
  verifyWimseRequest,
  type WitSource,
} from './verify.js';

export interface WimseServerOptions
  extends ServerOptions,
    Omit<VerifyWimseRequestOptions, 'now' | 'origin'> {}

export interface RequireWimseOptions extends WimseServerOptions {
  /** The server's own. Without it, a request that requires a signed response gets 501. */
  credential?: CredentialSource;
  /** Signs every response, not only those that a request asks for. Before -06 no request can ask. */
  signAllResponses?: boolean;
}

export function wimseGate(wits: WitSource, options: WimseServerOptions): Gate<VerifiedWimseRequest> {
  listOf(options.audience, 'audience');
  revisionOf(options);
  return createGate(options, wimseProblem(), (request, now) =>
    verifyWimseRequest(request, wits, { ...options, now }),
  );
}

/** Runs `handler` only for a request that verifies, and signs its response where that is required. */
export function requireWimse<Rest extends unknown[] = []>(
  handler: VerifiedHandler<VerifiedWimseRequest, Rest>,
  wits: WitSource,
  options: RequireWimseOptions,
): (request: Request, ...rest: Rest) => Promise<Response> {
  const { credential, signAllResponses } = options;
  if (signAllResponses && !credential) {
    throw new HttpSigError('SIG_OPTIONS', '"signAllResponses" needs a "credential"');
  }
  const respond: typeof handler = async (request, verified, ...rest) => {
    if (!verified.signResponse && !signAllResponses) return handler(request, verified, ...rest);
    if (!credential) return toResponse(wimseProblem('signed-response-unsupported'));
    return signed(await handler(request, verified, ...rest), request, credential, options);
  };
  return guardHandler(respond, wimseGate(wits, options));
}

async function signed(
  response: Response,
  request: Request,
  credential: CredentialSource,
  options: RequireWimseOptions,
): Promise<Response> {
  const body = await wholeBody(response, request, options);
  if (body === undefined) return toResponse(wimseProblem('signed-response-unavailable'));
  const { status, statusText } = response;
  const headers = [...response.headers];
  const { wit, signer } = await currentCredential(credential);
  // The options that name components are about requests, so they stay behind.
  const { revision, origin, maxFieldBytes, maxSignatures, maxComponents, clock } = options;
  const settings = { revision, origin, maxFieldBytes, maxSignatures, maxComponents, now: clock?.() };
  const signature = await signWimseResponse({ status, headers, body }, signer, { ...settings, wit, request });
  headers.push(...signature.headers);
  return new Response(body as BodyInit | null, { status, statusText, headers });
}

/** The content that will be sent, or `undefined` for an event stream or content past the limit. */
async function wholeBody(response: Response, request: Request, options: RequireWimseOptions) {
  const isHead = request.method === 'HEAD';
  if (isHead || /^text\/event-stream\b/i.test(response.headers.get('content-type') ?? '')) {
    await response.body?.cancel();
    return isHead ? null : undefined;
  }
  return consumeBody(response, options).catch((error) => {
    if (error?.code !== 'SIG_BODY_TOO_LARGE') throw error;
    return undefined;
  });
}
