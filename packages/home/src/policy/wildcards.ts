// A key of `args` names one place. One that was meant for many places would be signed as a limit and limit nothing.
import type { ArgumentRules, Capability } from '@actect/act';
import { quote } from '@actect/core/internal';
import { usageError } from '../errors.js';

/** Segments that stand for "every item" in other path languages: `-`, `#`, `[]`, `{i}`, `:i`, `0-9`, `lines[0]`. */
const PLACEHOLDER = /^(?:[-#+?$%_]?|\.+|\{.*\}|<.*>|:\w*|\d+(?:-|:|,|\.\.)\d*|.*\[[\d:]*\])$/s;

const FOR_LISTS =
  'To limit a list of plain values, write "tags: { each: { max_length: 20 } }". To limit a member of every item, ' +
  'write "lines: { each: { fields: { qty: { range: { max: 5 } } } } }" under "version: 2", and list every field';

export function assertNoWildcards(capabilities: readonly Capability[]): void {
  for (const { action, constraints } of capabilities) assertKeys(action, constraints?.args);
}

function assertKeys(action: string, args: ArgumentRules['fields'] = {}): void {
  for (const [key, rules] of Object.entries(args)) {
    const problem = problemOf(key, rules, args);
    if (problem) throw usageError(`in ${quote(action)}, ${quote(key)} would limit nothing: ${problem}`);
    for (let inner: ArgumentRules | undefined = rules; inner; inner = inner.each)
      assertKeys(action, inner.fields);
  }
}

function problemOf(key: string, rules: ArgumentRules, args: object): string | undefined {
  const isLimit = Object.keys(rules).some((name) => !['any', 'optional', 'nullable'].includes(name));
  const isPointer = key.startsWith('/');
  const hasPlaceholder = isPointer
    ? /^\/(?:\/|.*\[[\d:]*\][./])/s.test(key) ||
      key.split('/').some((segment, index) => index > 1 && PLACEHOLDER.test(segment))
    : /\[[\d:]*\]\.|^\$[.[]/.test(key);
  if (key.includes('*') || (isLimit && hasPlaceholder)) {
    return `an argument's name or JSON Pointer has no wildcards. ${FOR_LISTS}`;
  }
  // `options.depth` can be an argument's real name, but beside `options` it is surely meant as a part of that.
  const container = /^([^./[]+)[./[]/.exec(key)?.[1];
  if (!isLimit || container === undefined) return undefined;
  if (!Object.hasOwn(args, container) && !Object.hasOwn(args, `/${container}`)) return undefined;
  return (
    `it is one name, and no place inside ${quote(container)}. Such a place is written as a JSON Pointer, like ` +
    `"/options/depth". If an argument has this very name, put a slash before it. ${FOR_LISTS}`
  );
}
