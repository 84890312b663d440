import { isJsonObject } from '@actect/core/internal';
import { STEPS_PER_MEMBER, spend, type Work } from './work.js';

/**
 * Equality of JSON values: the order of members does not count. It goes no deeper than `expected`, and
 * gives `false` also when `work` runs out.
 */
export function jsonEqual(expected: unknown, actual: unknown, work?: Work): boolean {
  if (work && !spend(work, 1)) return false;
  if (expected === actual) return true;
  if (Array.isArray(expected)) {
    return (
      Array.isArray(actual) &&
      actual.length === expected.length &&
      expected.every((item, index) => jsonEqual(item, actual[index], work))
    );
  }
  if (!isJsonObject(expected) || !isJsonObject(actual)) return false;
  const names = Object.keys(expected);
  const { length } = Object.keys(actual);
  if (work && !spend(work, STEPS_PER_MEMBER * (names.length + length))) return false;
  return (
    names.length === length &&
    names.every((name) => Object.hasOwn(actual, name) && jsonEqual(expected[name], actual[name], work))
  );
}
