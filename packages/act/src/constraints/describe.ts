import { actionsNeedingApproval, depthOf, type Limits, type MandateClaims } from '../claims.js';
import { describeMembers } from './arguments.js';
import { describeHistory } from './history.js';
import { compileGrants, type Grant } from './policy.js';
import type { RuleOptions } from './rule.js';
import { describeRules } from './rule-set.js';

export interface CapabilityDescription {
  readonly action: string;
  readonly approvalRequired: boolean;
  /** Such as `"path" must be a path inside "/docs"`. Empty if the action is granted outright. */
  readonly conditions: readonly string[];
}

export interface MandateDescription {
  readonly capabilities: readonly CapabilityDescription[];
  /** Such as `at most 100 calls in all`. */
  readonly limits: readonly string[];
  /** Such as `cannot be delegated`. */
  readonly delegation: string;
  /** All of the above, as indented lines for a terminal. */
  readonly text: string;
}

/**
 * What one mandate grants, in plain words. They are safe for a terminal; a page must still escape them.
 *
 * @example
 * ```js
 * import { describeMandate, generateKey, issueMandate } from '@actect/act';
 *
 * const grant = { iss: 'user', sub: 'agent', aud: 'server', task: { purpose: 'Review' } };
 * const mandate = await issueMandate({ ...grant, cap: ['search'] }, await generateKey());
 * console.log(describeMandate(mandate).text);
 * ```
 */
export function describeMandate(
  { claims }: { claims: MandateClaims },
  options: RuleOptions = {},
): MandateDescription {
  const approvals = actionsNeedingApproval(claims);
  const capabilities = compileGrants(claims.cap, options).map((grant) => ({
    action: grant.action,
    approvalRequired: grant.ask || approvals.has(grant.action),
    conditions: describeGrant(grant, options),
  }));
  const limits = describeLimits(claims.limits ?? {});
  const lasts = depthOf(claims) === 0 && claims.limits?.marks_last;
  if (lasts) limits.push(`a mark lasts ${count(lasts, 'second')}`);
  const hops = (claims.del?.max_depth ?? 0) - depthOf(claims);
  const delegation =
    hops > 0 ? `can be delegated up to ${count(hops, 'level')} further` : 'cannot be delegated';
  const lines = capabilities.flatMap(({ action, approvalRequired, conditions }) => [
    `may ${action}${approvalRequired ? ', with approval for each call' : ''}`,
    ...conditions.map((condition) => `  ${condition}`),
  ]);
  return { capabilities, limits, delegation, text: [...lines, ...limits, delegation].join('\n') };
}

function describeGrant({ invalid, args, own, history, constraints }: Grant, options: RuleOptions): string[] {
  if (invalid) return [`allows nothing, as ${invalid.reason}`];
  const conditions = args ? describeMembers(args, options) : [];
  if (args) conditions.push(args.members.size > 0 ? 'no other arguments' : 'no arguments');
  if (own.tests.length > 0) conditions.push(`the arguments must be ${describeRules(own, options)}`);
  return [...conditions, ...describeLimits(constraints), ...describeHistory(history)];
}

function describeLimits({ max_calls, rate }: Limits): string[] {
  const limits: string[] = [];
  if (max_calls !== undefined) limits.push(`at most ${count(max_calls, 'call')} in all`);
  if (rate) limits.push(`at most ${count(rate.calls, 'call')} in ${count(rate.seconds, 'second')}`);
  return limits;
}

const count = (number: number, noun: string) => `${number} ${noun}${number === 1 ? '' : 's'}`;
