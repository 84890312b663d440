// A child may only narrow its parent, draft-nennemann-act-01 §6. A call is checked against every mandate
// in its chain, so safety does not rest on this file, and it refuses whatever it cannot easily prove.
import { quote } from '@actect/core/internal';
import { actionsNeedingApproval, asList, type Limits, type MandateClaims } from './claims.js';
import { findWiderArgument } from './constraints/arguments.js';
import { findLooserHistory } from './constraints/history.js';
import { type Grant, policyOf } from './constraints/policy.js';
import { createScope, type RuleOptions, type Scope } from './constraints/rule.js';
import { findUncoveredRule } from './constraints/rule-set.js';
import { ActError } from './errors.js';
import { jsonEqual } from './json-equal.js';
import { spend } from './work.js';

/** What comparing even the smallest two capabilities costs. */
const STEPS_PER_PAIR = 32;

export function assertNarrows(child: MandateClaims, parent: MandateClaims, options: RuleOptions): void {
  const audiences = new Set(asList(parent.aud));
  const audience = asList(child.aud).find((name) => !audiences.has(name));
  if (audience !== undefined) {
    throw new ActError('ACT_WIDENS_AUDIENCE', `${quote(audience)} is not an audience of the parent`);
  }
  if (child.exp > parent.exp) {
    throw new ActError(
      'ACT_WIDENS_LIFETIME',
      `the mandate outlives its parent by ${child.exp - parent.exp} s`,
    );
  }
  if ((child.del?.max_depth ?? 0) > (parent.del?.max_depth ?? 0)) {
    throw new ActError('ACT_WIDENS_DEPTH', 'the mandate allows deeper delegation than its parent');
  }
  assertCapabilitiesNarrow(child, parent, createScope(options));
  const limit = findWiderLimit(child.limits ?? {}, parent.limits ?? {});
  if (limit) throw new ActError('ACT_WIDENS_BUDGET', `the limit "${limit}" is missing or above the parent's`);

  const { grants, approvals } = policyOf(child, options);
  for (const action of actionsNeedingApproval(parent)) {
    if (grants.has(action) && !approvals.has(action)) {
      throw new ActError(
        'ACT_WIDENS_APPROVAL',
        `the parent requires approval for ${quote(action)}; so must the child`,
      );
    }
  }
}

function assertCapabilitiesNarrow(child: MandateClaims, parent: MandateClaims, scope: Scope): void {
  const inherited = policyOf(parent, scope).grants;
  for (const [action, grants] of policyOf(child, scope).grants) {
    const sources = inherited.get(action);
    if (!sources) throw new ActError('ACT_WIDENS_ACTION', `the parent does not grant ${quote(action)}`);
    for (const grant of grants) {
      if (sources.some((source) => spend(scope, STEPS_PER_PAIR) && !findWidening(grant, source, scope)))
        continue;
      if (scope.steps < 0) {
        throw new ActError(
          'ACT_WIDENS_CONSTRAINT',
          `the constraints of ${quote(action)} take too long to compare with the parent's`,
        );
      }
      const { code, what } = findWidening(grant, sources[0] as Grant, scope) as Widening;
      throw new ActError(code, `${quote(action)} is wider than in the parent: ${what}`);
    }
  }
}

interface Widening {
  readonly code: 'ACT_WIDENS_CONSTRAINT' | 'ACT_WIDENS_BUDGET' | 'ACT_WIDENS_APPROVAL';
  readonly what: string;
}

export function findWidening(child: Grant, parent: Grant, scope: Scope): Widening | undefined {
  if (jsonEqual(parent.constraints, child.constraints)) return undefined;
  const constraint = findWiderConstraint(child, parent, scope);
  if (constraint) return { code: 'ACT_WIDENS_CONSTRAINT', what: constraint };
  if (parent.ask && !child.ask) return { code: 'ACT_WIDENS_APPROVAL', what: 'it drops "ask"' };
  const looser = findLooserHistory(child.history, parent.history, child.ask);
  if (looser) return { code: 'ACT_WIDENS_CONSTRAINT', what: `the constraint ${quote(looser)}` };
  const limit = findWiderLimit(child.constraints, parent.constraints);
  return limit && { code: 'ACT_WIDENS_BUDGET', what: `its "${limit}"` };
}

function findWiderConstraint(child: Grant, parent: Grant, scope: Scope): string | undefined {
  const invalid = child.invalid ?? parent.invalid;
  if (invalid) return `the two cannot be compared, as ${invalid.reason}`;
  const rule = findUncoveredRule(child.own, parent.own, scope);
  if (rule !== undefined) return `the constraint ${quote(rule)}`;
  if (!parent.args) return undefined;
  return child.args ? findWiderArgument(child.args, parent.args, scope) : 'it drops "args"';
}

function findWiderLimit(child: Limits, parent: Limits): keyof Limits | undefined {
  if (parent.max_calls !== undefined && !((child.max_calls ?? Infinity) <= parent.max_calls))
    return 'max_calls';
  if (!parent.rate) return undefined;
  // The most calls that the child's rate admits within one of the parent's periods.
  const most = child.rate ? child.rate.calls * Math.ceil(parent.rate.seconds / child.rate.seconds) : Infinity;
  return most <= parent.rate.calls ? undefined : 'rate';
}
