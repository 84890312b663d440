import type { JsonValue } from '@actect/core';
import type { LedgerErrorCode } from '@actect/jep-ledger';
import type { Recipe } from '../types.js';
import { testKey } from './fixtures.js';

export const ORIGIN = 'ledger.example/tools';
export const logKey = await testKey('log', 'EdDSA');
export const otherKey = await testKey('other-log', 'EdDSA');
export const keys = [logKey.publicKey.jwk];

/** A refusal's code, an output, or `true` for an acceptance without one. */
type Outcome = LedgerErrorCode | { [member: string]: JsonValue } | true;

/** Gives a maker of the cases of one topic. */
export function topic(name: string, operation: string, spec: string) {
  return (id: string, why: string, outcome: Outcome, input: object): Recipe => ({
    id: `${name}/${id}`,
    operation,
    spec,
    why,
    input: () => input,
    expect:
      typeof outcome === 'string'
        ? { valid: false, code: outcome }
        : { valid: true, output: outcome === true ? undefined : outcome },
  });
}
