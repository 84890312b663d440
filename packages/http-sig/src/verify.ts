// Verifying a signature, RFC 9421 §3.2.
import type { MaybePromise, Verifier } from '@actect/core';
import { encodeUtf8, isKeyRefusal, quote, systemClock } from '@actect/core/internal';
import { checkNamedAlgorithm, isAllowed } from './algorithms.js';
import { createBase, serializeInput } from './base.js';
import { checkContent } from './content.js';
import { type AnyMessage, type MessageContext, type MessageOptions, openMessage } from './context.js';
import { HttpSigError } from './errors.js';
import { checkOptions, checkReplayOption } from './options.js';
import { checkPolicy, claimNonce, type SignatureRequirements } from './policy.js';
import {
  type Limits,
  openSignature,
  type ReceivedSignature,
  requireSignatures,
  type SignatureEntry,
  type SignatureInfo,
} from './signature-fields.js';

/**
 * Finds the key for a signature, of which nothing is verified yet. `undefined` passes the signature over,
 * and so does a refusal of `resolveKey`. Any other error ends the verification and reaches its caller unchanged.
 */
export type KeyLookup<Key extends Verifier<string> = Verifier<string>> = (
  signature: SignatureInfo,
) => MaybePromise<Key | undefined>;

export interface Selection extends Limits {
  /** Consider only signatures with this `tag`. */
  tag?: string;
  /** Consider only the signature with this label. Prefer `tag`, which is signed. */
  label?: string;
}

export interface VerifyOptions extends SignatureRequirements, Selection, MessageOptions {
  /** The JWS names of the algorithms to accept. Default: whichever the key is for. */
  algorithms?: readonly string[];
  /** Otherwise, content must be covered through `Content-Digest`, and a covered digest must match. */
  content?: 'unchecked';
  now?: number;
}

/** What was proved: that the holder of `key` signed these components and parameters. */
export interface VerifiedSignature<Key extends Verifier<string> = Verifier<string>> extends SignatureInfo {
  readonly key: Key;
}

/**
 * Gives the first selected signature that meets every requirement. Others may be invalid, as they often
 * are behind a proxy, and nothing is proved about them (§4.3).
 *
 * @example
 * ```js
 * import { generateKey, MemoryReplayStore, signMessage, verifyMessage } from '@actect/http-sig';
 *
 * const key = await generateKey();
 * const components = ['@method', '@target-uri', 'content-digest'];
 * const request = new Request('https://shop.example/orders', { method: 'POST', body: '{"count":2}' });
 * const { headers } = await signMessage(request, key, { components });
 * for (const [name, value] of headers) request.headers.append(name, value);
 *
 * const replay = new MemoryReplayStore(); // Keep one for all requests.
 * const { parameters } = await verifyMessage(request, key.publicKey, { components, replay });
 * ```
 */
export async function verifyMessage<Key extends Verifier<string>>(
  message: AnyMessage,
  keys: Key | KeyLookup<Key>,
  options: VerifyOptions,
): Promise<VerifiedSignature<Key>> {
  checkOptions(options);
  checkReplayOption(options.replay);
  const checksContent = options.content !== 'unchecked';
  const context = await openMessage(message, options, checksContent);
  const { replay, now = systemClock() } = options;
  const refusals: HttpSigError[] = [];

  // Step 1: the signatures that apply.
  for (const entry of select(context, options)) {
    let signature: ReceivedSignature;
    let validUntil: number;
    try {
      // Steps 2 to 4: what the signature says, and the application's requirements.
      signature = openSignature(entry, options);
      validUntil = checkPolicy(context, signature.info, options, now);
    } catch (error) {
      refusals.push(asRefusal(error));
      continue;
    }
    // Step 5: the key.
    let key: Key | undefined;
    try {
      key = typeof keys === 'function' ? await keys(signature.info) : keys;
    } catch (cause) {
      if (!isKeyRefusal(cause)) throw cause;
      refusals.push(new HttpSigError('SIG_KEY_UNKNOWN', cause.message, { cause }));
    }
    if (!key) continue;
    if (typeof key.verify !== 'function') {
      throw new HttpSigError(
        'SIG_OPTIONS',
        'a key must be a verifier: a "publicKey", or from importVerifier',
      );
    }
    try {
      await checkSignature(context, signature, key, options.algorithms);
      if (checksContent) await checkContent(context, signature.coverage.components);
    } catch (error) {
      refusals.push(asRefusal(error));
      continue;
    }
    const { label, components, parameters } = signature.info;
    // Scoped by key, so that one signer cannot use up another's nonces. A String holds no tab.
    if (replay !== 'unchecked') {
      await claimNonce(replay, `http-sig\t${parameters.keyid ?? ''}\t${parameters.nonce}`, validUntil, now);
    }
    return { label, components, parameters, key };
  }
  throw refusals[0] ?? new HttpSigError('SIG_KEY_UNKNOWN', 'no signature was made with a known key');
}

/** Steps 6 to 8: the algorithm, the base and the cryptography. */
export async function checkSignature(
  context: MessageContext,
  signature: ReceivedSignature,
  key: Verifier<string>,
  algorithms?: readonly string[],
): Promise<void> {
  checkNamedAlgorithm(key.alg, signature.info.parameters.alg);
  if (algorithms && !isAllowed(key.alg, algorithms)) {
    throw new HttpSigError('SIG_ALGORITHM', `the algorithm ${key.alg} is not allowed`);
  }
  if ((await key.verify(encodeUtf8(baseOf(context, signature)), signature.bytes)) !== true) {
    throw new HttpSigError('SIG_SIGNATURE', `the signature ${quote(signature.label)} does not verify`);
  }
}

export interface SignatureBaseOptions extends Selection, MessageOptions {}

/**
 * The text that a verifier checks the first selected signature against, for comparing with the signer's.
 * It verifies nothing, and it holds the covered values, credentials included.
 */
export async function signatureBase(
  message: AnyMessage,
  options: SignatureBaseOptions = {},
): Promise<string> {
  const context = await openMessage(message, options, false);
  return baseOf(context, openSignature(select(context, options)[0] as SignatureEntry, options));
}

function baseOf(context: MessageContext, { coverage, input }: ReceivedSignature): string {
  return createBase(context, coverage, serializeInput(coverage, input.parameters));
}

function select(context: MessageContext, selection: Selection): SignatureEntry[] {
  const { label, tag } = selection;
  const selected = requireSignatures(context, selection).filter(
    (entry) =>
      (label === undefined || entry.label === label) &&
      (tag === undefined || entry.input.parameters.get('tag') === tag),
  );
  if (selected.length > 0) return selected;
  throw new HttpSigError('SIG_NO_MATCH', 'no signature has the required tag or label');
}

function asRefusal(error: unknown): HttpSigError {
  if (error instanceof HttpSigError) return error;
  throw error;
}
