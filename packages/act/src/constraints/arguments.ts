// `args` as a tree, so that a pointer into an object closes that object just as `args` closes the call.
import type { JsonObject, JsonValue } from '@actect/core';
import { isJsonObject, quote } from '@actect/core/internal';
import type { CallRefusalCode } from '../errors.js';
import { STEPS_PER_MEMBER, spend } from '../work.js';
import type { Compilation } from './compilation.js';
import { formatArgumentKey, parseArgumentKey } from './pointer.js';
import { InvalidConstraint, type RuleOptions, type Scope, show } from './rule.js';
import {
  checkRules,
  compileRules,
  describeRules,
  findUncoveredRule,
  listedValues,
  type RuleSet,
  TOO_MUCH_WORK,
} from './rule-set.js';

export interface ArgumentNode {
  /** A field is a member of an object under the rule `fields`. */
  readonly kind: 'argument' | 'field';
  readonly names: readonly string[];
  readonly key: string;
  readonly members: Map<string, ArgumentNode>;
  /** The members' names without their case. */
  readonly foldedNames: Set<string>;
  /** Present where `args` lists this place itself. Only then may it have members that are not listed. */
  rules?: RuleSet;
  required: boolean;
}

export interface Fault {
  readonly code: CallRefusalCode;
  readonly rule: string;
  readonly argument?: string;
  readonly reason: string;
}

const createNode = (kind: ArgumentNode['kind'], names: readonly string[]): ArgumentNode => ({
  kind,
  names,
  key: formatArgumentKey(names),
  members: new Map(),
  foldedNames: new Set(),
  rules: undefined,
  required: false,
});

export function compileArguments(
  args: JsonValue,
  compilation: Compilation,
  kind: ArgumentNode['kind'] = 'argument',
): ArgumentNode {
  if (!isJsonObject(args)) throw new InvalidConstraint('"args" must be an object');
  const root = createNode(kind, []);
  for (const [key, entry] of Object.entries(args)) {
    try {
      const node = parseArgumentKey(key).reduce(descend, root);
      if (node.rules) throw new InvalidConstraint('it is listed twice');
      const { optional = false, ...rules } = isJsonObject(entry) ? entry : ({} as JsonObject);
      if (typeof optional !== 'boolean') throw new InvalidConstraint('"optional" takes true or false');
      compilation.place.push(key);
      node.rules = compileRules(rules, compilation);
      compilation.place.pop();
      node.required = !optional;
    } catch (error) {
      throw error instanceof InvalidConstraint
        ? new InvalidConstraint(`for ${quote(key)}, ${error.message}`)
        : error;
    }
  }
  requireAncestors(root);
  return root;
}

function descend(parent: ArgumentNode, name: string): ArgumentNode {
  const node = parent.members.get(name) ?? createNode(parent.kind, [...parent.names, name]);
  parent.members.set(name, node);
  parent.foldedNames.add(foldCase(name));
  return node;
}

/** An object that is not listed itself is needed if any of its members is. */
function requireAncestors(node: ArgumentNode): void {
  for (const member of node.members.values()) {
    requireAncestors(member);
    if (!node.rules && member.required) node.required = true;
  }
}

export function checkArguments(value: JsonValue, node: ArgumentNode, scope: Scope): Fault | undefined {
  const { rules, members } = node;
  if (rules) {
    if (rules.nullable && value === null) return undefined;
    if (node.kind === 'argument') scope.argument = node.key;
    const violation = checkRules(value, rules, scope);
    if (violation) {
      const advice = value === null && !node.required ? '; leave it out instead of sending null' : '';
      return refused(node, violation.rule, () => violation.demand() + advice);
    }
    if (members.size === 0) return undefined;
  }
  if (typeof value !== 'object' || value === null) return refused(node, 'args', () => 'an object or a list');

  const names = scope.steps < 0 ? [] : Object.keys(value);
  const steps = names.reduce((sum, name) => sum + STEPS_PER_MEMBER + name.length, members.size);
  if (!spend(scope, steps)) return refused(node, 'args', () => TOO_MUCH_WORK);
  for (const name of names) {
    if (!members.has(name) && (!rules || resemblesMember(name, node))) return unlisted(name, node);
  }
  for (const [name, member] of members) {
    // Enumerable, so that neither `constructor` nor an array's `length` counts as present.
    const given = isEnumerable.call(value, name) ? (value as JsonObject)[name] : undefined;
    const fault =
      given === undefined ? member.required && missing(member) : checkArguments(given, member, scope);
    if (fault) return fault;
  }
  return undefined;
}

const isEnumerable = Object.prototype.propertyIsEnumerable;

const foldCase = (name: string) => name.toLowerCase().toUpperCase();

/** Some servers match member names without regard to case, and would take `Path` for the constrained `path`. */
function resemblesMember(name: string, { foldedNames }: ArgumentNode): boolean {
  return foldedNames.has(foldCase(name));
}

function refused({ kind, key: argument }: ArgumentNode, rule: string, demand: () => string): Fault {
  return {
    code: 'ACT_ARGUMENT_REFUSED',
    rule,
    argument,
    get reason() {
      return `${argument === '' ? `the ${kind}s` : `the ${kind} ${quote(argument)}`} must be ${demand()}`;
    },
  };
}

function missing({ kind, key: argument }: ArgumentNode): Fault {
  return {
    code: 'ACT_ARGUMENT_MISSING',
    rule: 'args',
    argument,
    reason: `the ${kind} ${quote(argument)} is required`,
  };
}

/** The caller chose this name, and it may end up in a log. */
const MAX_REPORTED_NAME = 80;

function unlisted(name: string, { kind, names, members }: ArgumentNode): Fault {
  const argument = formatArgumentKey([...names, name.slice(0, MAX_REPORTED_NAME).toWellFormed()]);
  const listed = [...members.values()].map(({ key }) => quote(key)).join(', ') || 'none';
  const reason = `the ${kind} ${quote(argument)} is not allowed; the mandate lists ${listed}`;
  return { code: 'ACT_ARGUMENT_UNLISTED', rule: 'args', argument, reason };
}

const NO_RULES: RuleSet = { tests: [] };

/** Says where the child may allow a value that the parent refuses. */
export function findWiderArgument(
  child: ArgumentNode,
  parent: ArgumentNode,
  scope: Scope,
): string | undefined {
  const values = child.rules && listedValues(child.rules);
  if (values?.every((value) => spend(scope, 1) && !checkArguments(value, parent, scope))) return undefined;

  if (child.rules?.nullable && checkArguments(null, parent, scope))
    return `it allows null for the argument ${quote(parent.key)}`;
  const rule = parent.rules && findUncoveredRule(child.rules ?? NO_RULES, parent.rules, scope);
  if (rule !== undefined) return `the rule ${quote(rule)} for the argument ${quote(parent.key)}`;
  if (parent.rules && parent.members.size === 0) return undefined;
  if (child.rules && !parent.rules) return `it opens all of the argument ${quote(parent.key)}`;

  for (const [name, { key }] of child.members) {
    if (parent.members.has(name)) continue;
    if (!parent.rules || resemblesMember(name, parent)) return `it adds the argument ${quote(key)}`;
  }
  for (const [name, inherited] of parent.members) {
    const own = child.members.get(name);
    if (inherited.required && !own?.required)
      return `it does not require the argument ${quote(inherited.key)}`;
    if (!own && child.rules) return `it drops the rules for the argument ${quote(inherited.key)}`;
    const wider = own && findWiderArgument(own, inherited, scope);
    if (wider) return wider;
  }
  return undefined;
}

export function describeMembers({ members }: ArgumentNode, options: RuleOptions): string[] {
  return [...members.values()].flatMap((member) => {
    const nested = describeMembers(member, options);
    if (!member.rules) return nested;
    const verb = member.rules.tests.length > 0 || member.rules.each ? 'must' : 'may';
    const caveat = member.key.includes('*') ? ' (a name with "*" in it, and no wildcard)' : '';
    const subject = `${show(member.key)}${caveat}${member.required ? '' : ', if given,'}`;
    return [`${subject} ${verb} be ${describeRules(member.rules, options)}`, ...nested];
  });
}
