// The constraints that turn on what happened before a call: running totals, marks, and a tool's pinned definition.
// This package reads and compares them. Whoever keeps the state, as a guard does, enforces them.
import type { JsonObject, JsonValue } from '@actect/core';
import { isDigest, isJsonObject, quote } from '@actect/core/internal';
import { type ArgumentNode, checkArguments, compileArguments, type Fault } from './arguments.js';
import { type Compilation, parseFlag } from './compilation.js';
import { InvalidConstraint, type Scope, show } from './rule.js';

const MARK_NAME = /^[a-z][a-z0-9_-]{0,31}$/;
const MAX_MARKS = 16;

export interface History {
  readonly total?: Total;
  readonly asksOverTotal: boolean;
  readonly marks?: readonly string[];
  readonly askAfter?: readonly string[];
  readonly refuseAfter?: readonly string[];
  readonly pin?: string;
}

interface Total {
  /** A key, as `args` has them. */
  readonly argument: string;
  readonly max: number;
  /** Asks for the amount, and leaves all other arguments alone. */
  readonly tree: ArgumentNode;
  readonly names: readonly string[];
}

/** Parses a built-in constraint, if the capability has it. */
export type Take = <Operand>(
  name: string,
  parse: (operand: JsonValue, compilation: Compilation) => Operand,
) => Operand | undefined;

export function compileHistory(take: Take): History {
  const total = take('total', parseTotal);
  const asksOverTotal = take('ask_over_total', (operand) => {
    if (total) return parseFlag(operand);
    throw new InvalidConstraint('needs a "total" beside it');
  });
  return {
    total,
    asksOverTotal: asksOverTotal ?? false,
    marks: take('marks', parseMarks),
    askAfter: take('ask_after', parseMarks),
    refuseAfter: take('refuse_after', parseMarks),
    pin: take('pin', parsePin),
  };
}

function parseTotal(operand: JsonValue, compilation: Compilation): Total {
  const { argument, max, ...others } = isJsonObject(operand) ? operand : ({} as JsonObject);
  if (typeof argument !== 'string' || typeof max !== 'number' || max < 0 || Object.keys(others).length > 0)
    throw new InvalidConstraint('takes the name of an "argument", and a "max" of zero or more');
  const tree = compileArguments({ [argument]: { range: { min: 0 } } }, compilation);
  let node = tree;
  // An object with rules may have further members, but none that a server could take for the amount.
  for (; !node.rules; [node] = [...node.members.values()] as [ArgumentNode]) node.rules = { tests: [] };
  return { argument: node.key, max, tree, names: node.names };
}

function parseMarks(operand: JsonValue): string[] {
  const isName = (name: JsonValue) => typeof name === 'string' && MARK_NAME.test(name);
  if (Array.isArray(operand) && operand.length > 0 && operand.length <= MAX_MARKS && operand.every(isName))
    return [...new Set(operand as string[])];
  throw new InvalidConstraint(
    `takes a list of 1 to ${MAX_MARKS} names such as "private": a small letter, then up to 31 small letters, digits, "-" or "_"`,
  );
}

function parsePin(operand: JsonValue): string {
  if (isDigest(operand)) return operand as string;
  throw new InvalidConstraint('takes a SHA-256 in unpadded base64url');
}

/** What a call adds to a total, or why that cannot be told. */
export function amountIn(args: JsonObject, { tree, names }: Total, scope: Scope): number | Fault {
  const fault = checkArguments(args, tree, scope);
  if (!fault)
    return names.reduce<JsonValue>((value, name) => (value as JsonObject)[name] as JsonValue, args) as number;
  const { code, argument, reason } = fault;
  return { code, rule: 'total', argument, reason: `${reason}, since the mandate keeps a total of it` };
}

/** Whether a condition is met whenever the parent's is. It is met once all of its marks are set. */
const isMetAsSoon = (own: readonly string[] | undefined, inherited: readonly string[]) =>
  own?.every((mark) => inherited.includes(mark)) ?? false;

/** Names the constraint in which a child is looser than its parent, if there is one. `asks` is the child's `ask`. */
export function findLooserHistory(child: History, parent: History, asks: boolean): string | undefined {
  const { total, askAfter, refuseAfter } = parent;
  if (total && !(child.total?.argument === total.argument && child.total.max <= total.max)) return 'total';
  if (total && child.asksOverTotal && !parent.asksOverTotal) return 'ask_over_total';
  if (parent.marks?.some((mark) => !child.marks?.includes(mark))) return 'marks';
  if (refuseAfter && !isMetAsSoon(child.refuseAfter, refuseAfter)) return 'refuse_after';
  if (askAfter && !asks && ![child.askAfter, child.refuseAfter].some((own) => isMetAsSoon(own, askAfter)))
    return 'ask_after';
  return parent.pin === undefined || child.pin === parent.pin ? undefined : 'pin';
}

export function describeHistory({
  total,
  asksOverTotal,
  marks,
  askAfter,
  refuseAfter,
  pin,
}: History): string[] {
  const named = (names: readonly string[]) =>
    `the mark${names.length === 1 ? '' : 's'} ${names.map(quote).join(' and ')}`;
  const once = (names: readonly string[]) =>
    `once ${named(names)} ${names.length === 1 ? 'is' : 'are all'} set`;
  return [
    total &&
      `${show(total.argument)} may add up to at most ${total.max} over all calls${asksOverTotal ? ', and needs an approval past that' : ''}`,
    marks && `sets ${named(marks)}`,
    askAfter && `needs an approval ${once(askAfter)}`,
    refuseAfter && `is refused ${once(refuseAfter)}`,
    pin && `only while its definition is the pinned one (${pin.slice(0, 8)})`,
  ].filter((line) => line !== undefined);
}
