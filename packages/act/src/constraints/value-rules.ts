import { type JsonValue, printable } from '@actect/core';
import { isJsonObject, quote } from '@actect/core/internal';
import { isCount } from '../claim-shapes.js';
import { jsonEqual } from '../json-equal.js';
import { spend, type Work } from '../work.js';
import { findCustomRule, InvalidConstraint, type Rule, show, showAlternatives } from './rule.js';

export const equals: Rule<JsonValue> = {
  parse: (operand) => operand,
  check: (value, operand, scope) => jsonEqual(operand, value, scope),
  covers: jsonEqual,
  describe: (operand) => `exactly ${show(operand)}`,
};

export interface Choices {
  readonly all: readonly JsonValue[];
  has(value: JsonValue, work: Work): boolean;
}

export const oneOf: Rule<Choices> = {
  parse(all) {
    if (!Array.isArray(all) || all.length === 0) throw new InvalidConstraint('takes a non-empty list');
    const set = new Set(all);
    const containers = all.filter((choice) => typeof choice === 'object');
    const has = (value: JsonValue, work: Work) =>
      set.has(value) ||
      (typeof value === 'object' &&
        spend(work, containers.length) &&
        containers.some((choice) => jsonEqual(choice, value, work)));
    return { all, has };
  },
  check: (value, choices, scope) => choices.has(value, scope),
  covers: (parent, child, scope) => child.all.every((value) => spend(scope, 1) && parent.has(value, scope)),
  describe: ({ all }) => showAlternatives(all),
};

const isContainer = (value: JsonValue) => typeof value === 'object' && value !== null;

export const noneOf: Rule<ReadonlySet<JsonValue>> = {
  parse(all) {
    if (Array.isArray(all) && all.length > 0 && !all.some(isContainer)) return new Set(all);
    throw new InvalidConstraint('takes a non-empty list of strings, numbers, booleans or null');
  },
  // Otherwise `["main"]` would pass for something other than `"main"`.
  check: (value, barred) =>
    isContainer(value) ? 'send one value, not a list or an object' : !barred.has(value),
  covers: (parent, child, scope) =>
    spend(scope, parent.size) && [...parent].every((value) => child.has(value)),
  describe: (barred) => `a value other than ${showAlternatives([...barred])}`,
};

export const range: Rule<{ min: number; max: number }> = {
  parse(operand) {
    const { min = -Infinity, max = Infinity, ...others } = isJsonObject(operand) ? operand : { min: null };
    if (
      typeof min === 'number' &&
      typeof max === 'number' &&
      min <= max &&
      Object.keys(others).length === 0
    ) {
      return { min, max };
    }
    throw new InvalidConstraint(
      'takes an object with the numbers "min" and "max", in order; either may be left out',
    );
  },
  check: (value, { min, max }) => typeof value === 'number' && value >= min && value <= max,
  covers: (parent, child) => child.min >= parent.min && child.max <= parent.max,
  describe({ min, max }) {
    if (min === -Infinity) return max === Infinity ? 'a number' : `a number up to ${max}`;
    return max === Infinity ? `a number of at least ${min}` : `a number from ${min} to ${max}`;
  },
};

export const maxLength: Rule<number> = {
  parse(operand) {
    if (isCount(operand)) return operand;
    throw new InvalidConstraint('takes a whole number');
  },
  check(value, limit, scope) {
    if (Array.isArray(value)) return value.length <= limit;
    if (typeof value !== 'string') return false;
    // A code point is one or two UTF-16 units, so most strings need no counting.
    if (value.length <= limit) return true;
    return value.length <= 2 * limit && spend(scope, value.length) && countCodePoints(value) <= limit;
  },
  covers: (parent, child) => child <= parent,
  describe: (limit) => `a string or list of length ${limit} at most`,
};

function countCodePoints(text: string): number {
  let count = 0;
  for (const _ of text) count++;
  return count;
}

/** Stands for a rule that is not built in. Its code, if any, comes with each evaluation. */
export function customRule(name: string): Rule<JsonValue> {
  return {
    parse: (operand) => operand,
    check: (value, operand, scope) => findCustomRule(name, scope)?.check(value, operand) === true,
    covers(parent, child, scope) {
      if (jsonEqual(parent, child)) return true;
      const rule = findCustomRule(name, scope);
      if (rule?.narrows) return rule.narrows(child, parent) === true;
      return (
        name.startsWith('max_') && typeof parent === 'number' && typeof child === 'number' && child < parent
      );
    },
    describe(operand, options) {
      const words = findCustomRule(name, options)?.describe?.(operand);
      return words === undefined
        ? `allowed by the rule ${quote(name)} with ${show(operand)}`
        : printable(words);
    },
  };
}
