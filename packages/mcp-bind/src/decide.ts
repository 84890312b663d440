import type { EvaluateOptions, Mandate } from '@actect/act';
import { type CallToDecide, decideCall, type Facts, type Ruling } from '@actect/guard/internal';
import { isPlumbing } from './wire/actions.js';

/**
 * Whether a verified chain, leaf first, allows an MCP call, and what the call must then pay and wait for.
 * Pure, so that an audit reaches the guard's ruling again. Every mandate in the chain must allow the call.
 */
export function decide(
  chain: readonly Mandate[],
  call: CallToDecide,
  facts: Facts = {},
  { rules, argumentRules, matched }: EvaluateOptions = {},
): Ruling {
  return decideCall(chain, call, facts, { rules, argumentRules, matched, isPlumbing });
}
