import type { JsonObject, JsonValue } from '@actect/core';
import { isJsonObject } from '@actect/core/internal';
import { spend } from '../work.js';
import { type Compilation, parseBuiltIn, parseFlag } from './compilation.js';
import { InvalidConstraint, type Rule, type RuleOptions, type Scope } from './rule.js';
import { type Choices, customRule, equals, oneOf } from './value-rules.js';

/** These say how the other rules of an argument apply. */
const MODIFIERS = ['any', 'each', 'optional', 'nullable'];

interface Test {
  readonly name: string;
  readonly rule: Rule;
  readonly operand: unknown;
  readonly isCustom?: true;
}

/** The compiled rules for one value, all of which must hold. */
export interface RuleSet {
  readonly tests: readonly Test[];
  readonly each?: RuleSet;
  /** Whether `null` passes, whatever the other rules say. */
  readonly nullable?: boolean;
}

export interface Violation {
  readonly rule: string;
  /** Completes "must be …". It is as long as the rule, and most violations are never shown. */
  demand(): string;
}

export const TOO_MUCH_WORK = "shorter: the arguments take too long to check against the mandate's rules";

/** Compiles an argument's rules, less `optional`. */
export function compileRules(stated: JsonValue, compilation: Compilation): RuleSet {
  const rules = isJsonObject(stated) ? { ...stated } : {};
  const nullable = parseBuiltIn('nullable', rules.nullable, parseFlag, compilation);
  if (nullable !== undefined) delete rules.nullable;
  if (Object.keys(rules).length === 0) {
    throw new InvalidConstraint('there is no rule; write { "any": true } to allow any value');
  }
  const { any = true, each, optional, ...others } = rules;
  if (any !== true) throw new InvalidConstraint('the rule "any" takes true');
  if (optional !== undefined) throw new InvalidConstraint('"optional" does not belong inside "each"');
  const tests = Object.entries(others).map(([name, operand]) => {
    const rule = compilation.rules.get(name);
    const parsed = rule && parseBuiltIn(name, operand, rule.parse, compilation);
    return rule && parsed !== undefined
      ? { name, rule, operand: parsed }
      : customTest(name, operand, compilation);
  });
  return { tests, each: each === undefined ? undefined : compileRules(each, compilation), nullable };
}

/** Compiles the constraints beside `args` that are not built in. */
export function compileCustomRules(rules: JsonObject, compilation: Compilation): RuleSet {
  const tests = Object.entries(rules).map(([name, operand]) => {
    if (compilation.rules.has(name) || MODIFIERS.includes(name))
      parseBuiltIn(name, operand, misplaced, compilation);
    return customTest(name, operand, compilation);
  });
  return { tests };
}

function misplaced(): never {
  throw new InvalidConstraint('belongs under an argument in "args"');
}

function customTest(name: string, operand: JsonValue, { customNames }: Compilation): Test {
  if (!customNames.has(name)) customNames.set(name, undefined);
  return { name, rule: customRule(name), operand, isCustom: true };
}

export function checkRules(
  value: JsonValue,
  { tests, each, nullable }: RuleSet,
  scope: Scope,
): Violation | undefined {
  if (nullable && value === null) return undefined;
  for (const { name, rule, operand } of tests) {
    const outcome = spend(scope, 1) && rule.check(value, operand, scope);
    if (outcome === true) continue;
    if (scope.steps < 0) return { rule: name, demand: () => TOO_MUCH_WORK };
    return { rule: name, demand: () => `${rule.describe(operand, scope)}${outcome ? `: ${outcome}` : ''}` };
  }
  if (!each) return undefined;
  if (!Array.isArray(value)) return { rule: 'each', demand: () => describeEach(describeRules(each, scope)) };
  if (!spend(scope, value.length)) return { rule: 'each', demand: () => TOO_MUCH_WORK };
  for (const item of value) {
    const violation = checkRules(item, each, scope);
    if (!violation) continue;
    return scope.steps < 0
      ? violation
      : { rule: violation.rule, demand: () => describeEach(violation.demand()) };
  }
  return undefined;
}

/** The only values that the rules can allow, if they name them. */
export function listedValues({ tests, nullable }: RuleSet): readonly JsonValue[] | undefined {
  const test = tests.find(({ rule }) => rule === equals) ?? tests.find(({ rule }) => rule === oneOf);
  const values = test && (test.rule === equals ? [test.operand as JsonValue] : (test.operand as Choices).all);
  return values && nullable ? [...values, null] : values;
}

/** The name of a rule of the parent that the child's rules do not certainly imply. */
export function findUncoveredRule(child: RuleSet, parent: RuleSet, scope: Scope): string | undefined {
  if (listedValues(child)?.every((value) => spend(scope, 1) && !checkRules(value, parent, scope)))
    return undefined;
  if (child.nullable && checkRules(null, parent, scope)) return 'nullable';
  const uncovered = parent.tests.find(({ name, rule, operand, isCustom }) => {
    const own = child.tests.find((test) => test.name === name && test.isCustom === isCustom);
    return !own || !rule.covers(operand, own.operand, scope);
  });
  if (uncovered || !parent.each) return uncovered?.name;
  return child.each ? findUncoveredRule(child.each, parent.each, scope) : 'each';
}

export function describeRules({ tests, each, nullable }: RuleSet, options: RuleOptions): string {
  const parts = tests.map(({ rule, operand }) => rule.describe(operand, options));
  if (each) parts.push(describeEach(describeRules(each, options)));
  return parts.length === 0 ? 'any value' : `${nullable ? 'null, or else ' : ''}${parts.join(', and ')}`;
}

const describeEach = (item: string) => `a list in which each item is ${item}`;
