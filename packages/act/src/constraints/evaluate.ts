import type { JsonObject } from '@actect/core';
import { isJsonObject, quote } from '@actect/core/internal';
import { missingMandate } from '../chain.js';
import type { Mandate } from '../claims.js';
import type { CallRefusalCode } from '../errors.js';
import { MAX_STEPS } from '../work.js';
import { checkArguments, type Fault } from './arguments.js';
import { type Budget, findUnknownRule, type Grant, type ListedGrant, policyOf } from './policy.js';
import { createScope, type PathCheck, type RuleOptions, type Scope } from './rule.js';
import { checkRules } from './rule-set.js';

export interface Call {
  action: string;
  /** Default: none. */
  arguments?: JsonObject;
}

export interface EvaluateOptions extends RuleOptions {
  /** For an auditor who does not have the arguments. It is no member of the call, which a stranger writes. */
  argumentRules?: 'unchecked';
}

export interface AllowedCall {
  readonly allowed: true;
  /** Whether any mandate in the chain lists the action under `oversight`. */
  readonly approvalRequired: boolean;
  /** By hop, so the root first: the index in `cap` of the capability that allows the call. */
  readonly matched: readonly number[];
  /** The call may run only if each of these has room for it. */
  readonly budgets: readonly Budget[];
  readonly paths: readonly PathCheck[];
  /** False if rules for the arguments applied and were skipped. */
  readonly argumentsChecked: boolean;
  /** False if the skipped arguments decide which capability pays. Such a budget is left out of `budgets`. */
  readonly budgetsCertain: boolean;
}

export interface RefusedCall {
  readonly allowed: false;
  readonly code: CallRefusalCode;
  /** The deepest mandate that refuses. */
  readonly hop: number;
  /** `cap`, `args`, `constraints`, or the name of a rule. */
  readonly rule: string;
  readonly argument?: string;
  /** For a person or a model. It never repeats an argument's value. */
  readonly reason: string;
}

export type Evaluation = AllowedCall | RefusedCall;

/**
 * Decides whether a verified chain, leaf first, allows a call. Every mandate in it must. Where a mandate has
 * several capabilities for the action, the first that fits is the one used. It reads no clock and keeps no count.
 */
export function evaluateCall(
  chain: readonly Mandate[],
  call: Call,
  options: EvaluateOptions = {},
): Evaluation {
  if (chain.length === 0) throw missingMandate();
  const { action, arguments: given = {} } = call;
  const args = options.argumentRules === 'unchecked' ? undefined : given;
  const scope = createScope(options);
  const budgets: Budget[] = [];
  const matched: number[] = [];
  let approvalRequired = false;
  let argumentsChecked = true;
  let budgetsCertain = true;

  for (const { claims } of chain) {
    const { hop, grants, approvals, budget } = policyOf(claims);
    scope.hop = hop;
    scope.steps = MAX_STEPS;
    const candidates = grants.get(action);
    const grant = candidates ? chooseGrant(candidates, args, scope) : notGranted(action);
    if ('code' in grant) return { allowed: false, hop, ...grant };

    matched.unshift(grant.index);
    let certain = true;
    if (args === undefined && (grant.args || grant.own.tests.length > 0)) {
      argumentsChecked = false;
      certain = candidates?.length === 1 || !candidates?.some((candidate) => candidate.budget);
    }
    if (grant.budget && certain) budgets.push(grant.budget);
    if (budget) budgets.push(budget);
    budgetsCertain &&= certain;
    approvalRequired ||= approvals.has(action);
  }
  const { paths } = scope;
  return { allowed: true, approvalRequired, matched, budgets, paths, argumentsChecked, budgetsCertain };
}

/** Whether every mandate in the chain names the action, whatever its constraints. For filtering lists. */
export function grantsAction(chain: readonly Mandate[], action: string): boolean {
  return chain.length > 0 && chain.every(({ claims }) => policyOf(claims).grants.has(action));
}

function notGranted(action: string): Fault {
  return {
    code: 'ACT_ACTION_NOT_GRANTED',
    rule: 'cap',
    reason: `the mandate does not grant ${quote(action)}`,
  };
}

/** The first capability that allows the call, or else why the first of them does not. No `args` skips their rules. */
function chooseGrant(
  candidates: readonly ListedGrant[],
  args: JsonObject | undefined,
  scope: Scope,
): ListedGrant | Fault {
  const pathCount = scope.paths.length;
  let first: Fault | undefined;
  for (const grant of candidates) {
    const fault = grant.invalid ?? checkGrant(grant, args, scope);
    if (!fault) return grant;
    // It may be this capability that fits, so no later one may pay in its place.
    if (scope.steps < 0) return fault;
    first ??= fault;
    scope.paths.length = pathCount;
  }
  const fault = first as Fault;
  if (candidates.length === 1) return fault;
  return { ...fault, reason: `${fault.reason} (no other capability for this action fits either)` };
}

function checkGrant(grant: Grant, args: JsonObject | undefined, scope: Scope): Fault | undefined {
  if (args === undefined) {
    return findUnknownRule(
      grant.own.tests.map(({ name }) => name),
      scope,
    );
  }
  const unknown = findUnknownRule(grant.customNames, scope);
  if (unknown) return unknown;
  const violation = isJsonObject(args)
    ? checkRules(args, grant.own, scope)
    : { rule: 'args', demand: () => 'an object' };
  if (violation) {
    return {
      code: 'ACT_ARGUMENT_REFUSED',
      rule: violation.rule,
      reason: `the arguments must be ${violation.demand()}`,
    };
  }
  return grant.args && checkArguments(args, grant.args, scope);
}
