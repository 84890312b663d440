import type { Mandate } from '@actect/act';
import type { JsonObject } from '@actect/core';
import type { IncomingBody } from '@actect/guard/internal';
import {
  type Caller,
  CREDENTIAL_FIELDS,
  indexFields,
  POC,
  rowKeys,
  SentCredentials,
  VerifiedCaller,
} from '@actect/guard/internal';
import type { FieldLines } from '@actect/http-sig';
import type { Arrival } from '../guard/authentication.js';
import type { Exchange } from '../guard/exchange.js';
import { releaseOwnership } from '../guard/ownership.js';
import { receive } from '../guard/pipeline.js';
import type { Channel } from '../guard/request-table.js';
import type { Services } from '../guard/services.js';
import { isHoldMethod } from '../wire/hold.js';
import { setJson } from '../wire/json-edit.js';
import { isRequestId, malformed, tooLarge } from '../wire/message.js';
import { MCP_DIALECT } from '../wire/names.js';
import { parseServerMessage } from '../wire/reply.js';
import { type HttpAnswer, refusalAnswer, rejectionAnswer } from './answers.js';
import { assertHttpEnvelope, assertMirroredFields } from './envelope.js';
import { answerHoldRequest } from './hold-requests.js';
import { readOwnReply } from './own-listing.js';

export interface HttpRequest {
  readonly method: string;
  /** The path and query, as received. */
  readonly target: string;
  readonly headers: FieldLines;
  readonly body: IncomingBody;
  /** Tells this endpoint from others that the same guard stands before. */
  readonly endpoint: string;
  /** Puts a request of the guard's own to the server, with this request's header fields less the withheld ones. */
  sendOwn?(body: string, caller: Caller, withheld: readonly string[], signal: AbortSignal): Promise<Response>;
}

export interface HttpGuardOptions {
  /** Whether the server still has this session. A call in one that it has lost is then refused, and not charged. */
  hasSession?(id: string, subject: string): boolean;
}

/** With what only the gateway needs, as it answers for a server that sees no HTTP. */
export interface HttpChecks extends HttpGuardOptions {
  /** Throws for a request whose header fields are unfit, before it is charged. */
  checkFields?(request: JsonObject, fields: ReadonlyMap<string, string>, mandate: Mandate['claims']): void;
  /** Changes whenever the server for this session or mandate is started anew, or says that its tools have changed. */
  toolsVersion?(session: string | undefined, mandate: Mandate['claims']): string;
}

export interface Admitted {
  readonly method: string;
  readonly exchange: Exchange;
  readonly channel: Channel | undefined;
  readonly lastEventId: string | undefined;
  /** The body for the server. */
  readonly forward: string | undefined;
  /** The fields that the server must not see. */
  readonly withheld: readonly string[];
}

/** Credentials stop at the guard. The rest describe a body that has changed, or ask for one that it cannot read. */
const WITHHELD = [
  ...CREDENTIAL_FIELDS,
  POC.ectField,
  ...['content-digest', 'content-length', 'transfer-encoding', 'accept-encoding'],
];

/** MCP asks for 404 when a session is unknown, but many servers answer 400, as the SDK's examples do. */
const LOST_SESSION_STATUSES = [400, 404, 410];

/** Puts an HTTP request through the pipeline. It never throws: what is not admitted gets an answer. */
export async function receiveHttp(
  services: Services,
  request: HttpRequest,
  { hasSession, checkFields, toolsVersion }: HttpChecks,
): Promise<Admitted | HttpAnswer> {
  const { maxMessageBytes, clock, publicUrl } = services.settings;
  const { method, headers } = request;
  const fields = indexFields(headers);
  const credentials = new SentCredentials(services, fields, MCP_DIALECT);
  const { profile } = credentials;
  let received: Uint8Array | undefined;
  try {
    if (Number(fields.get('content-length')) > maxMessageBytes) throw tooLarge(maxMessageBytes);
    // Ahead of its turn, so that a stranger cannot make the guard hold a body. The pipeline's own check is then cached.
    const chain = await credentials.verifyChain(clock());
    assertHttpEnvelope(method, fields);
    const body = await services.intake.read(request.body, chain);
    received = body;
    if (method !== 'POST' && body.length > 0) throw malformed(`a ${method} request has no body`);

    const session = fields.get('mcp-session-id');
    const channel = (subject: string) =>
      session === undefined ? undefined : JSON.stringify([subject, session]);
    const withheld = profile === 'poc' ? [...WITHHELD, POC.mandateField] : WITHHELD;
    const arrival: Arrival = {
      profile,
      transport: 'tcp',
      body: method === 'POST' ? body : undefined,
      session,
      channel,
      hasSession,
      checkEnvelope(message) {
        assertMirroredFields(message, fields);
        if (message?.kind === 'request') checkFields?.(message, fields, chain.mandate.claims);
      },
      verifyChain: (now) => credentials.verifyChain(now),
      verifySender: (subject, bodySha256, now) =>
        credentials.verifySender(
          { method, headers, body, bodySha256, ...signedTarget(request.target, publicUrl) },
          subject,
          now,
        ),
    };
    if (isHoldMethod(fields.get('mcp-method'))) return await answerHoldRequest(services, arrival);
    const verdict = await receive(services, {
      toolSource({ chain: { mandate }, ect: { token, claims } }) {
        const { sub } = mandate.claims;
        const version = toolsVersion?.(session, mandate.claims);
        const view = JSON.stringify([request.endpoint, sub, session, version]);
        const isInSession = session !== undefined;
        const { sendOwn } = request;
        if (!sendOwn) return { view, isInSession };
        return {
          view,
          isInSession,
          async send(body, id, signal) {
            const caller = new VerifiedCaller(mandate, { token, claims }, true);
            const response = await sendOwn(body, caller, withheld, signal);
            // The call is then refused for its session, which tells the client to begin another.
            if (session !== undefined && LOST_SESSION_STATUSES.includes(response.status)) {
              const { settings } = services;
              await releaseOwnership(settings, rowKeys.session(settings.audience, session), sub);
            }
            return readOwnReply(services, response, { id, view, signal });
          },
        };
      },
      ...arrival,
    });
    if (!verdict.exchange) return refusalAnswer(verdict, profile);
    const lastEventId = fields.get('last-event-id');
    return {
      method,
      channel: channel(verdict.exchange.parts.caller.subject),
      lastEventId,
      withheld,
      ...verdict,
    };
  } catch (cause) {
    const error = services.reject(cause, () => credentials.claimed());
    const answer = rejectionAnswer(error, profile, credentials.hasWit);
    if (error.code !== 'MCP_METHOD_UNKNOWN' && error.code !== 'MCP_HEADER_MISMATCH') return answer;
    // A client acts on these two, and finds its request by the id. In a session, 404 would mean the session's end.
    const id = parseServerMessage(new TextDecoder().decode(received))?.value.id;
    const isStateless =
      !fields.has('mcp-session-id') && (fields.get('mcp-protocol-version') ?? '') >= '2026-07-28';
    return {
      ...answer,
      status: isStateless && error.code === 'MCP_METHOD_UNKNOWN' ? 404 : answer.status,
      body: isRequestId(id) ? setJson(answer.body, ['id'], id) : answer.body,
    };
  }
}

/** The URL as the client saw it. It comes from configuration, never from `Host` or a forwarding field. */
function signedTarget(received: string, publicUrl: string | undefined): { url: string; target: string } {
  // Without a public URL the profile is `standard`, which covers neither scheme nor host.
  if (publicUrl === undefined) return { url: 'https://guard.invalid', target: received };
  const { origin, pathname } = new URL(publicUrl);
  return { url: origin, target: pathname === '/' ? received : received.replace(/^[^?]*/, () => pathname) };
}
