import { MemoryReplayStore } from '@actect/core';
import { type ClientOptions, wrapFetch } from '../client.js';
import { openMessage } from '../context.js';
import { HttpSigError } from '../errors.js';
import type { RequestMessage } from '../message.js';
import { type CredentialSource, currentCredential } from './credential.js';
import { hasSignature } from './profile.js';
import { type SignWimseRequestOptions, signWimseRequest } from './sign.js';
import { listOf, type VerifyWimseResponseOptions, verifyWimseResponse, type WitSource } from './verify.js';

interface ResponsePolicy
  extends Pick<VerifyWimseResponseOptions, 'subject' | 'clockTolerance' | 'maxLifetime'> {
  wits: WitSource;
  /** Asks for signed responses, and refuses any other. Default `true`. */
  required?: boolean;
}

export interface WimseFetchOptions
  extends ClientOptions,
    Omit<SignWimseRequestOptions, 'wit' | 'nonce' | 'now' | 'origin' | 'signResponse'> {
  /** How to verify responses. The profile has a client verify even a signature that it did not ask for. */
  responses: ResponsePolicy | 'unchecked';
}

/** A `fetch` that signs each request under the profile. Like `signingFetch`, it follows no redirect. */
export function wimseFetch(credential: CredentialSource, options: WimseFetchOptions): typeof fetch {
  const { responses, clock } = options;
  if (responses !== 'unchecked' && !responses?.wits) {
    throw new HttpSigError('SIG_OPTIONS', `"responses" must be { wits, subject } or 'unchecked'`);
  }
  const policy = responses === 'unchecked' ? undefined : responses;
  const signResponse = policy && (policy.required ?? true);
  const sign = async (request: RequestMessage) => {
    const { wit, signer } = await currentCredential(credential);
    return signWimseRequest(request, signer, { ...options, wit, signResponse, now: clock?.() });
  };
  return wrapFetch(sign, { ...options, verifyResponse: policy && responseVerifier(policy, options) });
}

function responseVerifier({ wits, required = true, ...policy }: ResponsePolicy, options: WimseFetchOptions) {
  listOf(policy.subject, 'subject');
  const { revision, maxBodyBytes, clock } = options;
  const settings = { ...policy, revision, maxBodyBytes, replay: new MemoryReplayStore() };
  return async (response: Response, request: RequestMessage) => {
    if (hasSignature(await openMessage(response, {}, false), options)) {
      await verifyWimseResponse(response, wits, { ...settings, request, now: clock?.() });
    } else if (required) {
      throw new HttpSigError('SIG_MISSING', `the response (status ${response.status}) is not signed`);
    }
  };
}
