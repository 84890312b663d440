import type { JsonObject, JsonValue } from '@actect/core';
import { isJsonObject, quote } from '@actect/core/internal';
import { spend } from '../work.js';
import { filesUnder } from './files-under.js';
import { glob } from './glob.js';
import { InvalidConstraint, type Rule, type RuleOptions, type Scope } from './rule.js';
import { subpath } from './subpath.js';
import { url } from './url.js';
import { type Choices, customRule, equals, maxLength, oneOf, range } from './value-rules.js';

const BUILT_IN = new Map<string, Rule>(
  Object.entries({
    equals,
    one_of: oneOf,
    range,
    max_length: maxLength,
    glob,
    subpath,
    files_under: filesUnder,
    url,
  }),
);

/** Whether the name has a meaning of its own under an argument. */
const isBuiltIn = (name: string): boolean => BUILT_IN.has(name) || ['any', 'each', 'optional'].includes(name);

interface Test {
  readonly name: string;
  readonly rule: Rule;
  readonly operand: unknown;
}

/** The compiled rules for one value, all of which must hold. */
export interface RuleSet {
  readonly tests: readonly Test[];
  readonly each?: RuleSet;
}

export interface Violation {
  readonly rule: string;
  /** Completes "must be …". It is as long as the rule, and most violations are never shown. */
  demand(): string;
}

export const TOO_MUCH_WORK = "shorter: the arguments take too long to check against the mandate's rules";

/** Compiles an argument's rules, less `optional`, and adds the names that are not built in to `customNames`. */
export function compileRules(rules: JsonValue, customNames: Set<string>): RuleSet {
  if (!isJsonObject(rules) || Object.keys(rules).length === 0) {
    throw new InvalidConstraint('there is no rule; write { "any": true } to allow any value');
  }
  const { any = true, each, optional, ...others } = rules;
  if (any !== true) throw new InvalidConstraint('the rule "any" takes true');
  if (optional !== undefined) throw new InvalidConstraint('"optional" does not belong inside "each"');
  const tests = Object.entries(others).map(([name, operand]) => {
    const rule = BUILT_IN.get(name);
    if (!rule) return customTest(name, operand, customNames);
    try {
      return { name, rule, operand: rule.parse(operand) };
    } catch (error) {
      throw error instanceof InvalidConstraint
        ? new InvalidConstraint(`the rule "${name}" ${error.message}`)
        : error;
    }
  });
  return { tests, each: each === undefined ? undefined : compileRules(each, customNames) };
}

/** Compiles the constraints beside `args`, none of which is built in. */
export function compileCustomRules(rules: JsonObject, customNames: Set<string>): RuleSet {
  const tests = Object.entries(rules).map(([name, operand]) => {
    if (isBuiltIn(name))
      throw new InvalidConstraint(`the rule ${quote(name)} belongs under an argument in "args"`);
    return customTest(name, operand, customNames);
  });
  return { tests };
}

function customTest(name: string, operand: JsonValue, customNames: Set<string>): Test {
  customNames.add(name);
  return { name, rule: customRule(name), operand };
}

export function checkRules(value: JsonValue, { tests, each }: RuleSet, scope: Scope): Violation | undefined {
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
export function listedValues({ tests }: RuleSet): readonly JsonValue[] | undefined {
  const test = tests.find(({ rule }) => rule === equals) ?? tests.find(({ rule }) => rule === oneOf);
  return test && (test.rule === equals ? [test.operand as JsonValue] : (test.operand as Choices).all);
}

/** The name of a rule of the parent that the child's rules do not certainly imply. */
export function findUncoveredRule(child: RuleSet, parent: RuleSet, scope: Scope): string | undefined {
  if (listedValues(child)?.every((value) => spend(scope, 1) && !checkRules(value, parent, scope)))
    return undefined;
  const uncovered = parent.tests.find(({ name, rule, operand }) => {
    const own = child.tests.find((test) => test.name === name);
    return !own || !rule.covers(operand, own.operand, scope);
  });
  if (uncovered || !parent.each) return uncovered?.name;
  return child.each ? findUncoveredRule(child.each, parent.each, scope) : 'each';
}

export function describeRules({ tests, each }: RuleSet, options: RuleOptions): string {
  const parts = tests.map(({ rule, operand }) => rule.describe(operand, options));
  if (each) parts.push(describeEach(describeRules(each, options)));
  return parts.join(', and ') || 'any value';
}

const describeEach = (item: string) => `a list in which each item is ${item}`;
