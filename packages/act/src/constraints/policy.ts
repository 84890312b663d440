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
import { findCustomRule, InvalidConstraint, type RuleOptions } from './rule.js';
import { compileCustomRules, type RuleSet } from './rule-set.js';

/** A counter that the caller must charge. Its identity is the mandate at `hop`, and `capability`. */
export interface Budget {
  readonly hop: number;
  /** The index in `cap`. Absent for the limits of the mandate as a whole. */
  readonly capability?: number;
  readonly maxCalls?: number;
  readonly rate?: Rate;
}

/** One compiled capability. */
export interface Grant {
  readonly constraints: Constraints;
  readonly args?: ArgumentNode;
  /** The application's own constraints on the call as a whole. */
  readonly own: RuleSet;
  /** Every rule, here or in `args`, that is not built in. */
  readonly customNames: readonly string[];
  /** Set if the constraints are malformed, in which case the capability allows nothing. */
  readonly invalid?: Fault;
  readonly budget?: Budget;
}

/** A capability in its place in a mandate. */
export interface ListedGrant extends Grant {
  /** The index in `cap`. */
  readonly index: number;
}

export interface Policy {
  readonly hop: number;
  readonly grants: ReadonlyMap<string, readonly ListedGrant[]>;
  readonly approvals: ReadonlySet<string>;
  readonly budget?: Budget;
}

const policies = new WeakMap<MandateClaims, Policy>();

export function policyOf(claims: MandateClaims): Policy {
  let policy = policies.get(claims);
  if (!policy) {
    policy = compilePolicy(claims);
    policies.set(claims, policy);
  }
  return policy;
}

function compilePolicy(claims: MandateClaims): Policy {
  const hop = depthOf(claims);
  const grants = new Map<string, ListedGrant[]>();
  for (const [index, capability] of claims.cap.entries()) {
    const alternatives = grants.get(capability.action) ?? [];
    const budget = toBudget(capability.constraints, { hop, capability: index });
    alternatives.push({ ...compileGrant(capability, budget), index });
    grants.set(capability.action, alternatives);
  }
  return { hop, grants, approvals: actionsNeedingApproval(claims), budget: toBudget(claims.limits, { hop }) };
}

function toBudget({ max_calls: maxCalls, rate }: Limits = {}, place: Budget): Budget | undefined {
  if (maxCalls === undefined && rate === undefined) return undefined;
  return Object.freeze({ ...place, ...(maxCalls !== undefined && { maxCalls }), ...(rate && { rate }) });
}

export function compileGrant({ constraints = {} }: Capability, budget?: Budget): Grant {
  const { args, max_calls: _maxCalls, rate: _rate, ...others } = constraints as JsonObject;
  try {
    if (!isBudget(constraints)) throw new InvalidConstraint(`a budget takes ${BUDGET_SHAPE}`);
    const names = new Set<string>();
    const own = compileCustomRules(others, names);
    const tree = args === undefined ? undefined : compileArguments(args, names);
    return { constraints, args: tree, own, customNames: [...names], budget };
  } catch (error) {
    if (!(error instanceof InvalidConstraint)) throw error;
    const reason = `a constraint is malformed: ${error.message}`;
    const invalid = { code: 'ACT_CONSTRAINT_INVALID', rule: 'constraints', reason } as const;
    return { constraints, own: { tests: [] }, customNames: [], invalid };
  }
}

/** A constraint that cannot be checked must refuse, or it would pass as no constraint. */
export function findUnknownRule(names: readonly string[], options: RuleOptions): Fault | undefined {
  for (const rule of names) {
    if (findCustomRule(rule, options)) continue;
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
  const inheritedNames = new Set(inherited.flatMap((capability) => compileGrant(capability).customNames));
  for (const capability of capabilities) {
    const { invalid, customNames } = compileGrant(capability);
    const fault =
      invalid ??
      findUnknownRule(
        customNames.filter((name) => !inheritedNames.has(name)),
        options,
      );
    if (fault) throw new ActError(fault.code, `in ${quote(capability.action)}, ${fault.reason}`);
  }
}
