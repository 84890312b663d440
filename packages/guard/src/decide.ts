import { type AllowedCall, type EvaluateOptions, evaluateCall, type Mandate } from '@actect/act';
import type { JsonObject } from '@actect/core';
import { quote } from '@actect/core/internal';
import type { Refusal } from './refusals.js';

/** What only the guard's own machine can tell about a call. An absent fact was not looked into. */
export type Facts = {
  /** Whether each path that a `subpath` rule accepted is still inside its folder once links are resolved. */
  readonly pathsStayInside?: boolean;
  /** Whether the call leaves the guard's keys, state and ledger alone. Observe mode never waives this. */
  readonly guardFilesUntouched?: boolean;
  /** The argument that made a fact false. It is the caller's own text, so it goes into the refusal and is not recorded. */
  readonly refusedArgument?: string;
};

export interface CallToDecide {
  readonly action: string;
  /** Default: none. An auditor from whom they were withheld passes the option `argumentRules: 'unchecked'`. */
  readonly arguments?: JsonObject;
  readonly inputActions?: readonly string[];
  /** The digest of the tool's definition as its server now gives it. A tool that a mandate pins is refused without. */
  readonly definition?: string;
}

export type Ruling = AllowedCall | (Refusal & { readonly allowed: false; readonly argument?: string });

export interface DecideOptions extends EvaluateOptions {
  /** Whether an action is only the protocol's upkeep, such as a ping, which spends no budget. */
  isPlumbing(action: string): boolean;
}

/**
 * Whether a verified chain, leaf first, allows a call, and what the call must then pay and wait for.
 * Pure, so that an audit reaches the guard's ruling again. Every mandate in the chain must allow the call.
 */
export function decideCall(
  chain: readonly Mandate[],
  call: CallToDecide,
  facts: Facts,
  options: DecideOptions,
): Ruling {
  if (facts.guardFilesUntouched === false) {
    const reason =
      `the guard's own files are out of reach, and ${subjectOf(facts)} leads to them, or to a folder above them that ` +
      'the tool would enter; name another file, or a folder further down. If this is no path on the machine of ' +
      'the guard, its operator can start it with "--files remote"';
    return { allowed: false, code: 'MCP_PATH_PROTECTED', reason };
  }
  const evaluation = evaluateCall(chain, call, options);
  if (!evaluation.allowed) return evaluation;

  // Plumbing has no definition beforehand: a pin on it is for its reply, which the binding checks.
  if (!options.isPlumbing(call.action) && evaluation.pins.some((pin) => pin !== call.definition)) {
    const reason =
      "the server's definition of this tool is not the one that the mandate pins; do without the tool until its " +
      'owner has looked at the change and signed again';
    return { allowed: false, code: 'MCP_TOOL_CHANGED', rule: 'pin', reason };
  }
  const ungranted = call.inputActions?.find((action) => !grantsOutright(chain, action, options));
  if (ungranted !== undefined) {
    const reason = `the call carries an answer that needs ${quote(ungranted)}, without conditions`;
    return { allowed: false, code: 'MCP_INPUT_NOT_GRANTED', rule: 'cap', reason };
  }
  if (facts.pathsStayInside === false) {
    const reason =
      `${subjectOf(facts)} leads outside the granted folder, through a link or another spelling of a name; ` +
      'use a path that stays inside, or ask for a mandate that also grants the folder to which it leads';
    return { allowed: false, code: 'MCP_PATH_ESCAPES', rule: 'subpath', reason };
  }
  return options.isPlumbing(call.action) ? { ...evaluation, budgets: [], budgetsCertain: true } : evaluation;
}

function subjectOf({ refusedArgument }: Facts): string {
  return refusedArgument === undefined ? 'a path' : `the argument ${quote(refusedArgument)}`;
}

/** An answer inside another call gets no ruling of its own, so it would slip past any condition on its action. */
function grantsOutright(chain: readonly Mandate[], action: string, { isPlumbing }: DecideOptions): boolean {
  const grant = evaluateCall(chain, { action }, { argumentRules: 'unchecked' });
  if (!grant.allowed || !grant.argumentsChecked || grant.approvalRequired) return false;
  if (grant.marks.length + grant.conditions.length > 0) return false;
  return isPlumbing(action) || grant.budgets.every(({ capability }) => capability === undefined);
}
