// Signing under the WIMSE profile.
import type { Signer } from '@actect/core';
import { type AnyRequest, type MessageContext, type MessageOptions, openMessage } from '../context.js';
import { HttpSigError } from '../errors.js';
import type { ResponseMessage } from '../message.js';
import type { ParameterTemplate } from '../parameters.js';
import { type CreatedSignature, type SignOptions, signContext } from '../sign.js';
import {
  checkForbidden,
  LABEL,
  type ProfileOptions,
  profileComponents,
  revisionOf,
  selectSignature,
  TAG,
  WIT_FIELD,
} from './profile.js';

interface CommonOptions
  extends ProfileOptions,
    Omit<MessageOptions, 'request'>,
    Pick<SignOptions, 'digestAlgorithm' | 'lifetime' | 'now'> {
  /** The signer's own Workload Identity Token, whose `cnf` key is the signer's. */
  wit: string;
  /** Default: 128 random bits. From -09 it may be one that the server offered in `Accept-Signature`. */
  nonce?: string;
}

export interface SignWimseRequestOptions extends CommonOptions {
  /** The value of `wimse-aud`. Default: the target URI without its query. */
  audience?: string;
  /** Obliges the server to sign its response. Before -06 that is agreed out of band, and nothing is sent. */
  signResponse?: boolean;
}

export interface SignWimseResponseOptions extends CommonOptions {
  /** The signed request that this answers. */
  request: AnyRequest;
}

/** Gives the lines to append to the request, the WIT and any `Content-Digest` among them. */
export async function signWimseRequest(
  request: AnyRequest,
  signer: Signer<string>,
  options: SignWimseRequestOptions,
): Promise<CreatedSignature> {
  const context = await openMessage(request, options, true);
  return sign(context, signer, options, {
    'wimse-aud': options.audience ?? context.target.uri.split('?', 1)[0],
    'wimse-sign-response': (options.signResponse && revisionOf(options) >= 6) || undefined,
  });
}

/** Gives the lines to append to the response. From -04 they tie it to the request's nonce. */
export async function signWimseResponse(
  response: ResponseMessage | Response,
  signer: Signer<string>,
  options: SignWimseResponseOptions,
): Promise<CreatedSignature> {
  const context = await openMessage(response, options, true);
  if (revisionOf(options) < 4) return sign(context, signer, options, {});
  const { nonce } = selectSignature(context.request, options).info.parameters;
  if (nonce === undefined)
    throw new HttpSigError('SIG_PARAMETER_MISSING', 'the request has no nonce to copy');
  return sign(context, signer, options, { 'wimse-req-nonce': nonce });
}

async function sign(
  context: MessageContext,
  signer: Signer<string>,
  options: CommonOptions,
  extensions: ParameterTemplate,
): Promise<CreatedSignature> {
  // A token read from a file usually ends in a newline.
  const wit = options.wit?.trim();
  if (!wit) throw new HttpSigError('SIG_OPTIONS', '"wit" must be the Workload Identity Token of the signer');
  const present = context.headers.get(WIT_FIELD);
  if (present === undefined) context.headers.append(WIT_FIELD, wit);
  else if (present !== wit) throw new HttpSigError('SIG_OPTIONS', 'the message already has another WIT');

  const { components, componentsIfPresent, forbidden } = profileComponents(context, options);
  checkForbidden(components, forbidden);
  const parameters = { created: true, expires: true, nonce: options.nonce ?? true, tag: TAG } as const;
  const signature = await signContext(context, signer, {
    ...options,
    label: LABEL,
    components,
    componentsIfPresent,
    parameters: { ...parameters, ...extensions },
  });
  if (present === undefined) signature.headers.unshift([WIT_FIELD, wit]);
  return signature;
}
