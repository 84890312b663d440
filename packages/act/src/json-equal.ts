import { isJsonObject } from '@actect/core/internal';

/** Equality of JSON values: the order of members does not count. It goes no deeper than `expected`. */
export function jsonEqual(expected: unknown, actual: unknown): boolean {
  if (expected === actual) return true;
  if (Array.isArray(expected)) {
    return (
      Array.isArray(actual) &&
      actual.length === expected.length &&
      expected.every((item, index) => jsonEqual(item, actual[index]))
    );
  }
  if (!isJsonObject(expected) || !isJsonObject(actual)) return false;
  const names = Object.keys(expected);
  return (
    names.every((name) => Object.hasOwn(actual, name) && jsonEqual(expected[name], actual[name])) &&
    names.length === Object.keys(actual).length
  );
}
