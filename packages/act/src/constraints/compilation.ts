import type { JsonValue } from '@actect/core';
import { quote } from '@actect/core/internal';
import type { Work } from '../work.js';
import { InvalidConstraint, type Rule } from './rule.js';

/** What the capabilities of one mandate share while they are compiled. */
export interface Vocabulary {
  readonly rules: ReadonlyMap<string, Rule>;
  /** The names that version 0.1.0 did not have built in. */
  readonly newer: readonly string[];
  /** Those of them for which the application has a rule of its own. */
  readonly replaced: readonly string[];
  /** What is left of the size that the mandate's patterns may have together. */
  readonly patterns: Work;
}

/** The state of compiling one capability. */
export interface Compilation extends Vocabulary {
  /** Every rule that is not built in. If it has a built-in rule's name but not its form, this says what is amiss. */
  readonly customNames: Map<string, string | undefined>;
  /** The newer names that the capability uses in their built-in sense. */
  readonly used: Set<string>;
  /** The keys that lead to the rules being compiled. */
  readonly place: string[];
}

/**
 * Parses the operand of a built-in constraint. The result is `undefined` if the name is to be taken for an
 * application's own. That includes a newer name with an operand that does not fit: whoever lacks the application's
 * rule must still be able to verify and delegate its mandates, and will refuse to evaluate or issue them.
 */
export function parseBuiltIn<Operand>(
  name: string,
  operand: JsonValue | undefined,
  parse: (operand: JsonValue, compilation: Compilation) => Operand,
  compilation: Compilation,
): Operand | undefined {
  const { newer, replaced, place, used, customNames } = compilation;
  if (operand === undefined || replaced.includes(name)) return undefined;
  const depth = place.length;
  try {
    const parsed = parse(operand, compilation);
    if (newer.includes(name)) used.add(name);
    return parsed;
  } catch (error) {
    if (!(error instanceof InvalidConstraint)) throw error;
    const problem = `the rule ${quote(name)} ${error.message}`;
    if (!newer.includes(name)) throw new InvalidConstraint(problem);
    place.length = depth;
    customNames.set(name, `${place.map((key) => `for ${quote(key)}, `).join('')}${problem}`);
    return undefined;
  }
}

export function parseFlag(operand: JsonValue): boolean {
  if (typeof operand === 'boolean') return operand;
  throw new InvalidConstraint('takes true or false');
}
