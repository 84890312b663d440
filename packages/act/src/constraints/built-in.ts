// The names that have a meaning of their own in a capability's constraints.
import { fields } from './fields.js';
import { filesUnder } from './files-under.js';
import { glob } from './glob.js';
import { pattern } from './pattern.js';
import type { Rule, RuleOptions } from './rule.js';
import { subpath } from './subpath.js';
import { url } from './url.js';
import { equals, maxLength, noneOf, oneOf, range } from './value-rules.js';

export const ARGUMENT_RULES: ReadonlyMap<string, Rule> = new Map(
  Object.entries({
    equals,
    one_of: oneOf,
    none_of: noneOf,
    range,
    max_length: maxLength,
    glob,
    pattern,
    subpath,
    files_under: filesUnder,
    url,
    fields,
  }),
);

/**
 * Version 0.1.0 left these names to applications. So an application's own rule of such a name takes the place of
 * the built-in one, and a 0.1.0 guard without such a rule refuses the capability as unknown.
 */
export const NEWER_NAMES: readonly string[] = [
  'ask',
  'ask_after',
  'ask_over_total',
  'fields',
  'files_under',
  'marks',
  'none_of',
  'nullable',
  'pattern',
  'pin',
  'refuse_after',
  'total',
];

/** The built-in constraints that an application's own rules replace. */
export function replacedRules({ rules }: RuleOptions): string[] {
  return rules ? Object.getOwnPropertyNames(rules).filter((name) => NEWER_NAMES.includes(name)) : [];
}
