// A mandate's capabilities in the form that is quick to evaluate.
import type { JsonObject } from '@actect/core';
import { quote } from '@actect/core/internal';
import { BUDGET_SHAPE, isBudget } from '../claim-shapes.js';
import {
  actionsNeedingApproval,
  type Capability,
  type Constraints,
  depthOf,
  type Limits,
  type MandateClaims,
  type Rate,
} from '../claims.js';
import { ActError } from '../errors.js';
import { type ArgumentNode, compileArguments, type Fault } from './arguments.js';
import { ARGUMENT_RULES, NEWER_NAMES, replacedRules } from './built-in.js';
import { type Compilation, parseBuiltIn, parseFlag, type Vocabulary } from './compilation.js';
import { compileHistory, type History, type Take } from './history.js';
import { MAX_TOTAL_SIZE } from './pattern.js';
import { findCustomRule, InvalidConstraint, type RuleOptions } from './rule.js';
import { compileCustomRules, type RuleSet } from './rule-set.js';

/** A counter that the caller must charge. Its identity is the mandate at `hop`, and `capability`. */
export interface Budget {
  readonly hop: number;
  /** The index in `cap`. Absent for the limits of the mandate as a whole. */
  readonly capability?: number;
  readonly maxCalls?: number;
  readonly rate?: Rate;
  /** The most that the amounts in one argument may add up to. With `asks`, a call past that needs an approval. */
  readonly total?: { readonly argument: string; readonly max: number; readonly asks: boolean };
  /** What this call adds to the total. Absent if the arguments were not checked. */
  readonly amount?: number;
}

/** One compiled capability. */
export interface Grant {
  readonly action: string;
  /** The index in `cap`. */
  readonly index: number;
  readonly constraints: Constraints;
  readonly args?: ArgumentNode;
  /** Whether a call that this capability allows needs an approval. */
  readonly ask: boolean;
  readonly history: History;
  /** The application's own constraints on the call as a whole. */
  readonly own: RuleSet;
  /** Every rule, here or in `args`, that is not built in. See {@link Compilation.customNames}. */
  readonly customNames: ReadonlyMap<string, string | undefined>;
  /** Whether a 0.1.0 guard would find a built-in constraint here that it does not know. */
  readonly isNewer: boolean;
  /** Set if the constraints are malformed, in which case the capability allows nothing. */
  readonly invalid?: Fault;
  readonly budget?: Budget;
}

export interface CompiledMandate {
  readonly hop: number;
  readonly grants: ReadonlyMap<string, readonly Grant[]>;
  readonly approvals: ReadonlySet<string>;
  readonly budget?: Budget;
}

/** By mandate, and then by the built-in rules that the application replaces. */
const policies = new WeakMap<MandateClaims, Map<string, CompiledMandate>>();

export function policyOf(claims: MandateClaims, options: RuleOptions): CompiledMandate {
  const key = replacedRules(options).join();
  let policy = policies.get(claims)?.get(key);
  if (!policy) {
    policy = compilePolicy(claims, options);
    policies.set(claims, new Map(policies.get(claims)).set(key, policy));
  }
  return policy;
}

function compilePolicy(claims: MandateClaims, options: RuleOptions): CompiledMandate {
  const hop = depthOf(claims);
  const grants = new Map<string, Grant[]>();
  for (const grant of compileGrants(claims.cap, options)) {
    const alternatives = grants.get(grant.action) ?? [];
    alternatives.push({
      ...grant,
      budget: toBudget(grant.constraints, { hop, capability: grant.index, ...totalOf(grant.history) }),
    });
    grants.set(grant.action, alternatives);
  }
  return { hop, grants, approvals: actionsNeedingApproval(claims), budget: toBudget(claims.limits, { hop }) };
}

function totalOf({ total, asksOverTotal: asks }: History): Pick<Budget, 'total'> {
  return total ? { total: { argument: total.argument, max: total.max, asks } } : {};
}

function toBudget({ max_calls: maxCalls, rate }: Limits = {}, place: Budget): Budget | undefined {
  if (maxCalls === undefined && rate === undefined && !place.total) return undefined;
  return Object.freeze({ ...place, ...(maxCalls !== undefined && { maxCalls }), ...(rate && { rate }) });
}

export function compileGrants(capabilities: readonly Capability[], options: RuleOptions): Grant[] {
  const vocabulary: Vocabulary = {
    rules: ARGUMENT_RULES,
    newer: NEWER_NAMES,
    replaced: replacedRules(options),
    patterns: { steps: MAX_TOTAL_SIZE },
  };
  return capabilities.map(({ action, constraints = {} }, index) => {
    const compilation: Compilation = { ...vocabulary, customNames: new Map(), used: new Set(), place: [] };
    const compiled = compileConstraints(constraints, compilation);
    const { customNames, used } = compilation;
    return { action, index, constraints, ...compiled, customNames, isNewer: used.size > 0 };
  });
}

function compileConstraints(constraints: Constraints, compilation: Compilation) {
  const { args, max_calls: _maxCalls, rate: _rate, ...others } = constraints as JsonObject;
  /** Takes a built-in constraint out of `others`, so that only the application's own remain. */
  const take: Take = (name, parse) => {
    const parsed = parseBuiltIn(name, others[name], parse, compilation);
    if (parsed !== undefined) delete others[name];
    return parsed;
  };
  const ask = take('ask', parseFlag) ?? false;
  const history = compileHistory(take);
  try {
    if (!isBudget(constraints)) throw new InvalidConstraint(`a budget takes ${BUDGET_SHAPE}`);
    const own = compileCustomRules(others, compilation);
    return { ask, history, own, args: args === undefined ? undefined : compileArguments(args, compilation) };
  } catch (error) {
    if (!(error instanceof InvalidConstraint)) throw error;
    return { ask, history, own: { tests: [] }, invalid: malformed(error.message) };
  }
}

function malformed(problem: string): Fault {
  return {
    code: 'ACT_CONSTRAINT_INVALID',
    rule: 'constraints',
    reason: `a constraint is malformed: ${problem}`,
  };
}

/** A constraint that cannot be checked must refuse, or it would pass as no constraint. */
export function findUnknownRule(
  { customNames }: Grant,
  options: RuleOptions,
  isRelevant: (name: string) => boolean = () => true,
): Fault | undefined {
  for (const [rule, problem] of customNames) {
    if (!isRelevant(rule) || findCustomRule(rule, options)) continue;
    if (problem !== undefined) return malformed(problem);
    return { code: 'ACT_CONSTRAINT_UNKNOWN', rule, reason: `the rule ${quote(rule)} is not known here` };
  }
  return undefined;
}

/** Stops an issuer from signing a slip that would refuse every call. Rules found in `inherited` count as known. */
export function assertEnforceable(
  capabilities: readonly Capability[],
  options: RuleOptions,
  inherited: readonly Capability[] = [],
): void {
  const sources = compileGrants(inherited, options);
  for (const grant of compileGrants(capabilities, options)) {
    const isStated = (name: string) =>
      !sources.some(({ action, customNames }) => action === grant.action && customNames.has(name));
    const fault = grant.invalid ?? findUnknownRule(grant, options, isStated);
    if (fault) throw new ActError(fault.code, `in ${quote(grant.action)}, ${fault.reason}`);
  }
}

/**
 * A 0.1.0 guard passes over a capability that it does not know and tries the action's next one, so a call could
 * escape the approval or the budget of the first. Each later capability therefore gets `ask: false`, which changes
 * nothing here and makes that guard refuse it too.
 */
export function closeToOlderGuards(capabilities: readonly Capability[], options: RuleOptions): Capability[] {
  const closed = new Set<string>();
  const canClose = !findCustomRule('ask', options);
  return compileGrants(capabilities, options).map(({ action, index, constraints, isNewer }) => {
    const capability = capabilities[index] as Capability;
    if (isNewer && canClose && Object.keys(constraints).some((name) => name !== 'args')) closed.add(action);
    return isNewer || !closed.has(action)
      ? capability
      : { ...capability, constraints: { ask: false, ...constraints } };
  });
}
