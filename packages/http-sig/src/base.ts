// The signature base, RFC 9421 §2.5.
import { quote } from '@actect/core/internal';
import type { Coverage } from './components.js';
import type { MessageContext } from './context.js';
import { HttpSigError } from './errors.js';
import { serializeParameters } from './structured-fields/serialize.js';
import type { Parameters } from './structured-fields/types.js';

/** The value of `@signature-params` (§2.3): strictly serialised, in the signer's order. */
export function serializeInput({ serialized }: Coverage, parameters: Parameters): string {
  return serialized + serializeParameters(parameters);
}

const ONE_ASCII_LINE = /^[\t -~]*$/;

export function createBase(context: MessageContext, { components }: Coverage, input: string): string {
  let base = '';
  // Step 2: a line for each component.
  for (const component of components) {
    const value = context.value(component);
    // Step 4 asks for ASCII, and a newline would let one value pose as two lines.
    if (!ONE_ASCII_LINE.test(value)) {
      throw new HttpSigError(
        'SIG_COMPONENT_VALUE',
        `${quote(component.id)} is not printable ASCII; a field like that needs "bs" (RFC 9421 §2.1.3)`,
      );
    }
    base += `${component.identifier}: ${value}\n`;
  }
  // Step 3: the parameters, with no newline after them.
  return `${base}"@signature-params": ${input}`;
}
