// Signature parameters, RFC 9421 §2.3.
import { HttpSigError } from './errors.js';
import type { BareItem, Parameters } from './structured-fields/types.js';

/** The parameters of a signature in their signed order, extensions included. */
export interface SignatureParameters {
  readonly created?: number;
  readonly expires?: number;
  readonly nonce?: string;
  readonly alg?: string;
  readonly keyid?: string;
  readonly tag?: string;
  readonly [extension: string]: BareItem | undefined;
}

/** Like {@link SignatureParameters}, but `true` asks the signer for the value, as in `Accept-Signature`. */
export interface ParameterTemplate {
  /** `true`: the time of signing. */
  readonly created?: number | true;
  /** `true`: the time of signing plus `lifetime`. */
  readonly expires?: number | true;
  /** `true`: 128 random bits. */
  readonly nonce?: string | true;
  /** `true`: the registered name of the signer's algorithm. */
  readonly alg?: string | true;
  /** `true`: the signer's `kid`. */
  readonly keyid?: string | true;
  readonly tag?: string;
  readonly [extension: string]: BareItem | undefined;
}

const REGISTERED_TYPES = new Map([
  ['created', 'number'],
  ['expires', 'number'],
  ['nonce', 'string'],
  ['alg', 'string'],
  ['keyid', 'string'],
  ['tag', 'string'],
]);

export function toSignatureParameters(parameters: Parameters): SignatureParameters {
  const result: Record<string, BareItem> = {};
  for (const [name, value] of parameters) {
    const type = REGISTERED_TYPES.get(name);
    if (type !== undefined && typeof value !== type) {
      const expected = type === 'number' ? 'an Integer' : 'a String';
      throw new HttpSigError('SIG_PARAMETER_TYPE', `"${name}" must be ${expected} (RFC 9421 §2.3)`);
    }
    // No key can be "__proto__" or a number, so an object keeps them all, in order.
    result[name] = value;
  }
  return result;
}
