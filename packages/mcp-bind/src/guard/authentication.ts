// Steps 1 to 4 of the pipeline, which touch neither the store nor the ledger.
import { digest } from '@actect/core';
import type { Profile } from '@actect/guard';
import type { AuthenticCall, Chain } from '@actect/guard/internal';
import {
  type AuthenticEct,
  assertBindings,
  type MessageLimits,
  SMALL_MESSAGE_BYTES,
} from '@actect/guard/internal';
import { type Call, callOf } from '../wire/call.js';
import { type ClientMessage, parseMessage } from '../wire/message.js';
import type { Channel } from './request-table.js';
import type { Services } from './services.js';

/** What a transport knows of a request, and the steps that differ between transports. */
export interface Arrival {
  readonly profile: Profile;
  readonly transport: 'tcp' | 'pipe';
  /** Absent for HTTP's GET and DELETE. */
  readonly body: Uint8Array | string | undefined;
  readonly session?: string;
  channel(subject: string): Channel | undefined;
  /** Whether the server still has a session, if the transport can tell. */
  hasSession?(id: string, subject: string): boolean;
  /** Refuses a message that disagrees with its envelope. */
  checkEnvelope?(message: ClientMessage | undefined): void;
  verifyChain(now: number): Promise<Chain>;
  verifySender(subject: string, inputHash: string, now: number): Promise<{ ect: AuthenticEct; wit?: string }>;
}

export interface AuthenticRequest extends AuthenticCall {
  readonly arrival: Arrival;
  readonly message: ClientMessage | undefined;
  readonly call: Call;
}

const utf8 = new TextDecoder();

export async function authenticate(
  { settings }: Services,
  arrival: Arrival,
  readCall = callOf,
): Promise<AuthenticRequest> {
  const { body, profile } = arrival;
  const now = settings.clock();
  // Step 1: limits, then a strict parse of one message. A large one can take twenty times its size once
  // parsed, so over HTTP it waits until step 3 has shown who sent it.
  const isDeferred = arrival.transport === 'tcp' && (body?.length ?? 0) > SMALL_MESSAGE_BYTES;
  const parsed = isDeferred ? undefined : readMessage(arrival, settings, readCall);
  // Step 2: the mandate and its chain, up to a trusted issuer.
  const chain = await arrival.verifyChain(now);
  // Step 3: the ECT and, over HTTP, the signature.
  const mandate = chain.mandate.claims;
  const inputHash = digest(body ?? '');
  const { ect, wit } = await arrival.verifySender(mandate.sub, inputHash, now);
  const { message, call } = parsed ?? readMessage(arrival, settings, readCall);
  // Step 4: the ECT is for this body, action, subject and chain.
  assertBindings(ect.claims, { profile, mandate, chainDigest: chain.digest, action: call.action, inputHash });
  const text = typeof body === 'object' ? utf8.decode(body) : body;
  return { arrival, now, profile, text, message, call, chain, ect, wit };
}

function readMessage({ body, checkEnvelope }: Arrival, limits: MessageLimits, readCall: typeof callOf) {
  const message = body === undefined ? undefined : parseMessage(body, limits);
  const call = readCall(message);
  checkEnvelope?.(message);
  return { message, call };
}
