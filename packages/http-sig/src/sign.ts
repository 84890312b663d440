// Creating a signature, RFC 9421 §3.1.
import { CoreError, type Signer } from '@actect/core';
import { encodeBase64url, encodeUtf8, quote, systemClock } from '@actect/core/internal';
import { checkNamedAlgorithm, definitionOf } from './algorithms.js';
import { createBase, serializeInput } from './base.js';
import { type Component, parseComponent, toCoverage } from './components.js';
import { bodyOf, contentDigestField, isContentDigest } from './content.js';
import { type AnyMessage, type MessageContext, type MessageOptions, openMessage } from './context.js';
import type { DigestAlgorithm } from './digest.js';
import { HttpSigError } from './errors.js';
import { checkOptions } from './options.js';
import { type ParameterTemplate, toSignatureParameters } from './parameters.js';
import { type Limits, readSignatures, type SignatureInfo } from './signature-fields.js';
import { serializeBareItem, serializeKey } from './structured-fields/serialize.js';
import type { BareItem } from './structured-fields/types.js';

export interface SignOptions extends MessageOptions, Limits {
  /** What to cover, in order: `@method`, `content-digest`, `@path;req`, `priority;key="u"`. */
  components: readonly string[];
  /** Covered too, where the message has them. `content-digest` counts as present if there is content. */
  componentsIfPresent?: readonly string[];
  /** All the parameters, in order. Default `{ created: true, expires: true, nonce: true, keyid: true }`. */
  parameters?: ParameterTemplate;
  /** Default: the first of `sig1`, `sig2`… that is free. */
  label?: string;
  /** For a `Content-Digest` that is covered and has to be added. Default `sha-256`. */
  digestAlgorithm?: DigestAlgorithm;
  /** Seconds from `created` to `expires`. Default 300. */
  lifetime?: number;
  now?: number;
}

export interface CreatedSignature extends SignatureInfo {
  /** The lines to append: `content-digest` if it was covered and absent, `signature-input`, `signature`. */
  readonly headers: [name: string, value: string][];
  /** The text that was signed. It holds the covered values, credentials included. */
  readonly base: string;
}

const DEFAULT_PARAMETERS: ParameterTemplate = { created: true, expires: true, nonce: true, keyid: true };

/**
 * Signs a request or a response, and leaves it unchanged.
 *
 * @example
 * ```js
 * import { generateKey, signMessage } from '@actect/http-sig';
 *
 * const key = await generateKey();
 * const components = ['@method', '@target-uri', 'content-digest'];
 * const request = new Request('https://shop.example/orders', { method: 'POST', body: '{"count":2}' });
 * const { headers } = await signMessage(request, key, { components });
 * for (const [name, value] of headers) request.headers.append(name, value);
 * ```
 */
export async function signMessage(
  message: AnyMessage,
  signer: Signer<string>,
  options: SignOptions,
): Promise<CreatedSignature> {
  checkOptions(options);
  const named = [...options.components, ...(options.componentsIfPresent ?? [])];
  const needsBody = named.some((text) => /^"?content-digest\b/i.test(text));
  return signContext(await openMessage(message, options, needsBody), signer, options);
}

export async function signContext(
  context: MessageContext,
  signer: Signer<string>,
  options: SignOptions,
): Promise<CreatedSignature> {
  const label = chooseLabel(context, options);
  // Steps 1 to 3: the algorithm, the times and the other parameters.
  const filled = fillParameters(signer, options);
  const parameters = toSignatureParameters(filled);
  checkNamedAlgorithm(signer.alg, parameters.alg);
  // Step 4: the covered components.
  const coverage = toCoverage(chooseComponents(context, options));
  const headers: CreatedSignature['headers'] = [];
  if (!context.headers.has('content-digest') && coverage.components.some(isDigestHeader)) {
    const value = await contentDigestField(context, options.digestAlgorithm);
    context.headers.append('content-digest', value);
    headers.push(['content-digest', value]);
  }
  // Steps 5 and 6: the base and its signature.
  const input = serializeInput(coverage, filled);
  const base = createBase(context, coverage, input);
  const signature = serializeSignature(await signer.sign(encodeUtf8(base)), signer.alg);
  headers.push(['signature-input', `${label}=${input}`], ['signature', `${label}=${signature}`]);
  return { headers, label, components: coverage.ids, parameters, base };
}

/** §4.3: a new signature leaves the others as they are, so it needs a label of its own. */
function chooseLabel(context: MessageContext, options: SignOptions): string {
  const taken = readSignatures(context, options).map(({ label }) => label);
  if (options.label === undefined) {
    let number = 1;
    while (taken.includes(`sig${number}`)) number++;
    return `sig${number}`;
  }
  if (!taken.includes(options.label)) return serializeKey(options.label);
  throw new HttpSigError('SIG_LABEL_TAKEN', `a signature is already labelled ${quote(options.label)}`);
}

function fillParameters(signer: Signer<string>, options: SignOptions): Map<string, BareItem> {
  const { parameters = DEFAULT_PARAMETERS, lifetime = 300, now = systemClock() } = options;
  const created = typeof parameters.created === 'number' ? parameters.created : Math.floor(now);
  const generate = (name: string): BareItem => {
    if (name === 'created') return created;
    if (name === 'expires') return created + lifetime;
    if (name === 'nonce') return encodeBase64url(crypto.getRandomValues(new Uint8Array(16)));
    if (name === 'keyid') return signer.kid;
    return name === 'alg' ? registeredName(signer.alg) : true;
  };
  const filled = new Map<string, BareItem>();
  for (const [name, value] of Object.entries(parameters)) {
    if (value !== undefined) filled.set(name, value === true ? generate(name) : value);
  }
  return filled;
}

function registeredName(alg: string): string {
  const name = definitionOf(alg).registeredName;
  if (name) return name;
  throw new HttpSigError('SIG_ALGORITHM', `${alg} has no name for the "alg" parameter (RFC 9421 §3.3.7)`);
}

function chooseComponents(context: MessageContext, options: SignOptions): Component[] {
  const components = options.components.map(parseComponent);
  for (const component of options.componentsIfPresent?.map(parseComponent) ?? []) {
    const isPresent = context.has(component) || (isDigestHeader(component) && bodyOf(context).length > 0);
    if (isPresent && !components.some(({ id }) => id === component.id)) components.push(component);
  }
  return components;
}

const isDigestHeader = (component: Component) =>
  isContentDigest(component) && !component.parameters.has('tr');

/** Catches the usual mistake in a signer for a key service: returning DER (§3.3.4, §3.3.5). */
function serializeSignature(signature: Uint8Array, alg: string): string {
  const { signatureBytes = signature.length } = definitionOf(alg);
  if (signature instanceof Uint8Array && signature.length === signatureBytes) {
    return serializeBareItem(signature);
  }
  throw new CoreError(
    'SIGNER_OUTPUT',
    'a signer must return bytes: for ECDSA, r then s, not DER; createSigner converts it',
  );
}
