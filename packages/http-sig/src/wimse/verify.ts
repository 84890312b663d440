// Verifying under the WIMSE profile. The draft fixes one thing about the order: the WIT comes first.
import { quote, systemClock } from '@actect/core/internal';
import { checkContent } from '../content.js';
import { type AnyRequest, type MessageContext, type MessageOptions, openMessage } from '../context.js';
import { HttpSigError } from '../errors.js';
import type { ResponseMessage } from '../message.js';
import { checkReplayOption } from '../options.js';
import type { SignatureParameters } from '../parameters.js';
import { checkPolicy, claimNonce, type SignatureRequirements } from '../policy.js';
import type { SignatureInfo } from '../signature-fields.js';
import { checkSignature } from '../verify.js';
import {
  checkForbidden,
  hasSignature,
  type ProfileOptions,
  profileComponents,
  revisionOf,
  selectSignature,
  WIT_FIELD,
} from './profile.js';
import type { VerifiedWit, WitVerifier } from './wit-verifier.js';

/** A {@link WitVerifier}, or a wrapper around one that adds a deny list, say. */
export type WitSource = Pick<WitVerifier, 'verify'>;

interface CommonOptions
  extends ProfileOptions,
    Omit<MessageOptions, 'request'>,
    Pick<SignatureRequirements, 'replay' | 'clockTolerance'> {
  /** The most seconds from `created` to `expires`. Default 900; the draft says only "minutes". */
  maxLifetime?: number;
  /** The most seconds since `created`. Default: until `expires`. */
  maxAge?: number;
  now?: number;
}

export interface VerifyWimseRequestOptions extends CommonOptions {
  /** The names that mean this service. `wimse-aud` must equal one exactly. */
  audience: string | readonly string[];
}

export interface VerifyWimseResponseOptions extends CommonOptions {
  /** The request as it was sent. */
  request: AnyRequest;
  /** The workload that the client meant to call. */
  subject: string | readonly string[] | 'unchecked';
  /** Default: the nonce of the signature in `request`. */
  requestNonce?: string;
}

export interface VerifiedWimseMessage extends SignatureInfo {
  /** Who signed. */
  readonly wit: VerifiedWit;
}

export interface VerifiedWimseRequest extends VerifiedWimseMessage {
  /** The client requires a signed response: send one, or a problem, but never an unsigned success. */
  readonly signResponse: boolean;
}

export async function verifyWimseRequest(
  request: AnyRequest,
  wits: WitSource,
  options: VerifyWimseRequestOptions,
): Promise<VerifiedWimseRequest> {
  const audiences = listOf(options.audience, 'audience');
  const verified = await verify(await openMessage(request, options, true), wits, options, {
    required: ['wimse-aud'],
    forbidden: [],
    checkBinding({ parameters }) {
      const audience = parameters['wimse-aud'] as string;
      if (audiences.includes(audience)) return;
      throw new HttpSigError('WIMSE_AUDIENCE', `the request is meant for ${quote(audience)}`);
    },
  });
  return { ...verified, signResponse: asksForSignature(verified.parameters, options) };
}

export async function verifyWimseResponse(
  response: ResponseMessage | Response,
  wits: WitSource,
  options: VerifyWimseResponseOptions,
): Promise<VerifiedWimseMessage> {
  const subjects = listOf(options.subject, 'subject');
  const revision = revisionOf(options);
  const context = await openMessage(response, options, true);
  const sent = () => selectSignature(context.request, options).info.parameters;
  // -06 alone lets a response that nobody asked to be signed go without the request's nonce.
  const wasNotAsked = () => hasSignature(context.request, options) && !asksForSignature(sent(), options);
  const needsNonce = revision >= 4 && !(revision === 6 && wasNotAsked());
  return verify(context, wits, options, {
    required: needsNonce ? ['wimse-req-nonce'] : [],
    // The drafts do not say that this is fatal. We refuse, as it marks a signature made for a request.
    forbidden: ['wimse-aud'],
    checkBinding({ parameters, wit }) {
      const echoed = parameters['wimse-req-nonce'];
      if (echoed !== undefined && echoed !== (options.requestNonce ?? sent().nonce)) {
        throw new HttpSigError('WIMSE_REQUEST_NONCE', 'the response answers another request');
      }
      if (options.subject !== 'unchecked' && !subjects.includes(wit.sub)) {
        throw new HttpSigError('WIMSE_SUBJECT', `the response is from ${quote(wit.sub)}`);
      }
    },
  });
}

/** What differs between a request and a response. */
interface Direction {
  required: readonly string[];
  forbidden: readonly string[];
  checkBinding(verified: VerifiedWimseMessage): void;
}

async function verify(
  context: MessageContext,
  wits: WitSource,
  options: CommonOptions,
  direction: Direction,
): Promise<VerifiedWimseMessage> {
  const { replay, clockTolerance, maxLifetime = 900, maxAge = 'unchecked', now = systemClock() } = options;
  checkReplayOption(replay);
  const signature = selectSignature(context, options);
  const { label, components, parameters } = signature.info;

  const token = context.headers.get(WIT_FIELD);
  if (token === undefined)
    throw new HttpSigError('WIT_MISSING', 'the message has no Workload-Identity-Token');
  const wit = await wits.verify(token, { now, clockTolerance });

  checkParameters(parameters, ['keyid', 'alg', ...direction.forbidden]);
  const { forbidden, ...required } = profileComponents(context, options);
  checkForbidden(components, forbidden);
  const requiredParameters = ['created', 'expires', 'nonce', ...direction.required];
  const policy = { ...required, requiredParameters, replay, clockTolerance, maxLifetime, maxAge } as const;
  const validUntil = checkPolicy(context, signature.info, policy, now);

  await checkSignature(context, signature, wit.key);
  await checkContent(context, signature.coverage.components);
  const verified = { label, components, parameters, wit };
  direction.checkBinding(verified);

  // From -07 a nonce is spent whoever sent it.
  const scope = revisionOf(options) < 7 ? wit.sub : '';
  if (replay !== 'unchecked')
    await claimNonce(replay, `wimse\t${scope}\t${parameters.nonce}`, validUntil, now);
  return verified;
}

const EXTENSION_TYPES = Object.entries({
  'wimse-aud': 'string',
  'wimse-req-nonce': 'string',
  'wimse-sign-response': 'boolean',
});

function checkParameters(parameters: SignatureParameters, forbidden: readonly string[]): void {
  const found = forbidden.find((name) => parameters[name] !== undefined);
  if (found) throw new HttpSigError('WIMSE_PARAMETER_FORBIDDEN', `the profile forbids "${found}" here`);
  for (const [name, type] of EXTENSION_TYPES) {
    if (parameters[name] !== undefined && typeof parameters[name] !== type) {
      throw new HttpSigError('SIG_PARAMETER_TYPE', `"${name}" must be a ${type}`);
    }
  }
}

function asksForSignature(parameters: SignatureParameters, options: ProfileOptions): boolean {
  return revisionOf(options) >= 6 && parameters['wimse-sign-response'] === true;
}

export function listOf(value: string | readonly string[], option: string): readonly string[] {
  const list = typeof value === 'string' ? [value] : value;
  if (Array.isArray(list) && list.length > 0) return list;
  throw new HttpSigError('SIG_OPTIONS', `"${option}" must be a name or a list of names`);
}
