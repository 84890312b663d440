// Steps 1 to 4 for plain HTTP, which touch neither the store nor the ledger.
import { digest } from '@actect/core';
import { quote } from '@actect/core/internal';
import { McpBindError, malformed, tooLarge } from '../errors.js';
import type { AuthenticCall } from '../gate/authorize.js';
import type { Gate } from '../gate/gate.js';
import { assertBindings } from '../tokens/call-token.js';
import { bodyOf } from '../wire/body.js';
import type { SentCredentials } from '../wire/credentials.js';
import { CREDENTIAL_FIELDS } from '../wire/profiles.js';
import { callIn, inputText, type ReadCall, type WholeRequest } from './call.js';
import { HOLD_FIELD, type HoldAsk, NONCE_FIELD, parseHold } from './wire.js';

export interface AuthenticRequest extends AuthenticCall {
  /** As the handler gets it. */
  readonly request: WholeRequest;
  readonly hold: HoldAsk | undefined;
}

const WITHHELD = [...CREDENTIAL_FIELDS, NONCE_FIELD];

export async function authenticate(
  { settings, intake }: Gate,
  received: Request,
  credentials: SentCredentials,
  readCall: ReadCall,
): Promise<AuthenticRequest> {
  const { method, headers: sent } = received;
  // Step 1: limits. The mandate is checked ahead of its turn, so that a stranger cannot make the guard hold a body.
  if (Number(sent.get('content-length')) > settings.maxMessageBytes) throw tooLarge(settings.maxMessageBytes);
  const body = await intake.read(bodyOf(received), await credentials.verifyChain(settings.clock()));
  // Step 2: the mandate and its chain, up to a trusted issuer.
  const now = settings.clock();
  const chain = await credentials.verifyChain(now);
  const mandate = chain.mandate.claims;
  // Step 3: the ECT and the signature. No code of the application has run for a stranger.
  const url = publicUrlOf(received, settings.publicUrl);
  const message = { method, url: url.origin, target: url.pathname + url.search, headers: [...sent], body };
  const { ect, wit } = await credentials.verifySender(message, mandate.sub, now);
  // Step 4: the ECT is for this request, call, subject and chain.
  const headers = new Headers([...sent].filter(([name]) => !WITHHELD.includes(name)));
  // A receipt covers the body as the client reads it. Without this field, a handler's own `fetch` would ask for gzip.
  headers.set('accept-encoding', 'identity');
  const request = { method, url, headers, body };
  const call = await callOf(request, readCall, settings);
  const nonce = sent.get(NONCE_FIELD);
  if (nonce === null) throw malformed('the request has no Actect-Nonce');
  const text = inputText(request, call, nonce);
  const inputHash = digest(text);
  if (ect.claims.inp_hash !== inputHash) {
    throw new McpBindError(
      'MCP_CALL_MISMATCH',
      `the guard reads this request as ${quote(call.action)}, and the signer read another action or other arguments; give both the same function`,
    );
  }
  const hold = sent.has(HOLD_FIELD) ? parseHold(sent.get(HOLD_FIELD) as string) : undefined;
  const profile = 'standard';
  assertBindings(ect.claims, {
    profile,
    mandate,
    chainDigest: chain.digest,
    action: (hold ?? call).action,
    inputHash,
  });
  return { now, profile, chain, ect, wit, call: { ...call, inputActions: [] }, text, request, hold };
}

async function callOf(...[request, readCall, limits]: Parameters<typeof callIn>) {
  if (/^\s*text\/event-stream\s*(;[^,]*)?$/i.test(request.headers.get('accept') ?? '')) throw streamed();
  const call = await callIn(request, readCall, limits);
  if (call) return call;
  throw new McpBindError('MCP_METHOD_UNKNOWN', 'the guard knows no call with this method and path');
}

export function streamed(): McpBindError {
  return new McpBindError(
    'MCP_REPLY_STREAMED',
    'a receipt covers the whole body, so a guarded reply cannot be a stream of events; use a request that has one answer',
  );
}

/** A proxy may have taken a prefix off the path. It comes from configuration, never from a forwarding field. */
function publicUrlOf(received: Request, publicUrl: string | undefined): URL {
  const url = new URL(received.url);
  if (publicUrl === undefined) return url;
  const { origin, pathname } = new URL(publicUrl);
  return new URL(origin + pathname.replace(/\/$/, '') + url.pathname + url.search);
}
