// Asking for a signature, RFC 9421 §5.
import type { Signer } from '@actect/core';
import { quote } from '@actect/core/internal';
import { serializeInput } from './base.js';
import { parseComponent, toCoverage } from './components.js';
import type { AnyMessage } from './context.js';
import { HttpSigError } from './errors.js';
import { type ParameterTemplate, toSignatureParameters } from './parameters.js';
import { type CreatedSignature, type SignOptions, signMessage } from './sign.js';
import { asInnerList, type Limits, parseLabelled, readCoverage } from './signature-fields.js';
import { serializeKey } from './structured-fields/serialize.js';
import type { BareItem, Parameters } from './structured-fields/types.js';

export interface RequestedSignature {
  readonly label: string;
  readonly components: readonly string[];
  /** `created: true` and `expires: true` ask the signer to include them; other values are to be copied. */
  readonly parameters?: ParameterTemplate;
}

/** The value of an `Accept-Signature` field (§5.1). */
export function createAcceptSignature(requests: readonly RequestedSignature[]): string {
  if (new Set(requests.map(({ label }) => label)).size < requests.length) {
    throw new HttpSigError('SIG_LABEL_TAKEN', 'each requested signature needs a label of its own');
  }
  const members = requests.map(({ label, components, parameters = {} }) => {
    const given = Object.entries(parameters).filter(([, value]) => value !== undefined);
    const asked = checkRequested(new Map(given as [string, BareItem][]));
    return `${serializeKey(label)}=${serializeInput(toCoverage(components.map(parseComponent)), asked)}`;
  });
  return members.join(', ');
}

/** An absent or empty field asks for nothing. */
export function parseAcceptSignature(
  fieldValue: string | null | undefined,
  limits: Limits = {},
): RequestedSignature[] {
  return Array.from(parseLabelled(fieldValue ?? '', 'Accept-Signature', limits), ([label, member]) => {
    const input = asInnerList(member);
    const components = [...readCoverage(input, limits).ids];
    return { label, components, parameters: Object.fromEntries(checkRequested(input.parameters)) };
  });
}

/** The signer alone sets the times, or a peer could obtain a signature that is good for ever. */
function checkRequested(parameters: Parameters): Parameters {
  const valued = new Map(parameters);
  for (const name of ['created', 'expires']) {
    if ((valued.get(name) ?? true) !== true) {
      throw new HttpSigError('SIG_PARAMETER_TYPE', `"${name}" is requested without a value (RFC 9421 §5.1)`);
    }
    valued.delete(name);
  }
  toSignatureParameters(valued);
  return parameters;
}

export interface FulfillOptions extends Omit<SignOptions, 'components' | 'componentsIfPresent' | 'label'> {
  /** One of what {@link parseAcceptSignature} gave. */
  requested: RequestedSignature | undefined;
  /**
   * Parameters to add to the requested ones; a request for another value fails. Extension parameters are
   * signed only if they stand here. Default `{ created: true, nonce: true, keyid: true }`.
   */
  parameters?: ParameterTemplate;
}

const COPIED = ['created', 'expires', 'nonce', 'alg', 'keyid', 'tag'];

/** Makes the signature that a peer asked for, or fails (§5.2). Check first that you mean to sign what it lists. */
export async function fulfillSignature(
  message: AnyMessage,
  signer: Signer<string>,
  { requested, parameters: own = { created: true, nonce: true, keyid: true }, ...options }: FulfillOptions,
): Promise<CreatedSignature> {
  if (!requested) throw new HttpSigError('SIG_CANNOT_FULFILL', 'no signature was requested');
  const parameters: Record<string, BareItem | undefined> = { ...requested.parameters };
  for (const [name, asked] of Object.entries(parameters)) {
    const offered = name === 'keyid' ? signer.kid : own[name];
    const isOpen = COPIED.includes(name) && (offered === undefined || offered === true || asked === true);
    if (!isOpen && offered !== asked) {
      throw new HttpSigError('SIG_CANNOT_FULFILL', `the requested ${quote(name)} cannot be given`);
    }
  }
  for (const [name, value] of Object.entries(own)) {
    if (value !== undefined && (parameters[name] ?? true) === true) parameters[name] = value;
  }
  const { label, components } = requested;
  return signMessage(message, signer, { ...options, label, components, parameters });
}
