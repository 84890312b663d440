import { type JsonValue, printable } from '@actect/core';
import { MAX_STEPS, type Work } from '../work.js';
import type { Compilation } from './compilation.js';

/** An application's own rule. Under an argument it sees that argument; beside `args`, all the arguments. */
export interface CustomRule {
  /** Only `true` allows the call. It must be pure, or an audit cannot repeat the decision. */
  check(value: JsonValue, operand: JsonValue): boolean;
  /** Whether a child's operand allows no more than its parent's. Default: they must be equal. */
  narrows?(child: JsonValue, parent: JsonValue): boolean;
  /** Completes "must be …". */
  describe?(operand: JsonValue): string;
}

export interface RuleOptions {
  /** By name. One that has the name of a built-in rule replaces it only if version 0.1.0 did not have that rule. */
  rules?: Readonly<Record<string, CustomRule>>;
}

/** A `subpath` check that passed by its text. Only the file system knows where links lead. */
export interface PathCheck {
  readonly hop: number;
  readonly argument: string;
  /** The argument's value, or one of its items, as the caller wrote it. Of a `file:` URI, the decoded path. */
  readonly path: string;
  /**
   * The granted folder that holds it, without a final slash unless it is a root. If the rule lists the folder in
   * several Unicode forms, this is the first, and the path may be written in another.
   */
  readonly root: string;
}

/** The state of one evaluation or comparison. */
export interface Scope extends RuleOptions, Work {
  readonly paths: PathCheck[];
  hop: number;
  argument: string;
}

export function createScope({ rules }: RuleOptions): Scope {
  return { rules, paths: [], hop: 0, argument: '', steps: MAX_STEPS };
}

export function findCustomRule(name: string, { rules }: RuleOptions): CustomRule | undefined {
  return rules && Object.hasOwn(rules, name) ? rules[name] : undefined;
}

export interface Rule<Operand = unknown> {
  /** Throws {@link InvalidConstraint}. */
  parse(operand: JsonValue, compilation: Compilation): Operand;
  /** `true`, `false`, or a refusal with advice. Advice never repeats the value. It spends the steps that it takes. */
  check(value: JsonValue, operand: Operand, scope: Scope): boolean | string;
  /** Whether the parent's operand certainly allows all that the child's does. */
  covers(parent: Operand, child: Operand, scope: Scope): boolean;
  /** Completes "must be …". */
  describe(operand: Operand, options: RuleOptions): string;
}

/** A constraint that its author wrote wrongly. The message completes "the rule …". */
export class InvalidConstraint extends Error {}

/** The operand of a rule that takes one string or several alternatives. */
export function readAlternatives(operand: JsonValue): string[] {
  const list = Array.isArray(operand) ? operand : [operand];
  if (list.length > 0 && list.every((item) => typeof item === 'string')) return list;
  throw new InvalidConstraint('takes a string or a non-empty list of strings');
}

export const show = (operand: unknown): string => printable(JSON.stringify(operand));

export const showAlternatives = (operands: readonly unknown[]): string => operands.map(show).join(' or ');
