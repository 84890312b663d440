import type { JsonObject } from '@actect/core';
import { isJsonObject, quote } from '@actect/core/internal';
import { missingMandate } from '../chain.js';
import type { Mandate } from '../claims.js';
import type { CallRefusalCode } from '../errors.js';
import { MAX_STEPS } from '../work.js';
import { checkArguments, type Fault } from './arguments.js';
import { amountIn, type History } from './history.js';
import { type Budget, findUnknownRule, type Grant, policyOf } from './policy.js';
import { createScope, type PathCheck, type RuleOptions, type Scope } from './rule.js';
import { checkRules } from './rule-set.js';

export interface Call {
  action: string;
  /** Default: none. */
  arguments?: JsonObject;
}

export interface EvaluateOptions extends RuleOptions {
  /** For an auditor who does not have the arguments. It is no member of the call, which a stranger writes. */
  argumentRules?: 'unchecked';
  /**
   * For an auditor: the guard's record of {@link AllowedCall.matched}. Its word is taken that another capability
   * did not fit, where that turns on arguments that are unchecked or on an application's own rule.
   */
  matched?: readonly number[];
}

/** Applies once all of these marks are set. A mark is a name that an earlier call has left, such as `private`. */
export interface MarkCondition {
  readonly hop: number;
  readonly rule: 'ask_after' | 'refuse_after';
  readonly marks: readonly string[];
}

export interface AllowedCall {
  readonly allowed: true;
  /** Whether any mandate in the chain lists the action under `oversight`, or has `ask` on the matched capability. */
  readonly approvalRequired: boolean;
  /** By hop, so the root first: the index in `cap` of the capability that allows the call. */
  readonly matched: readonly number[];
  /** The call may run only if each of these has room for it. */
  readonly budgets: readonly Budget[];
  /** The marks that the call sets if it runs. */
  readonly marks: readonly string[];
  /** Each is judged by the marks that were set before this call. */
  readonly conditions: readonly MarkCondition[];
  /** The call may run only if its tool's definition has each of these digests. */
  readonly pins: readonly string[];
  readonly paths: readonly PathCheck[];
  /** False if rules for the arguments applied and were skipped. */
  readonly argumentsChecked: boolean;
  /** False if the skipped arguments decide which capability pays. Without the option `matched`, that budget is left out. */
  readonly budgetsCertain: boolean;
}

export interface RefusedCall {
  readonly allowed: false;
  readonly code: CallRefusalCode;
  /** The deepest mandate that refuses. */
  readonly hop: number;
  /** `cap`, `args`, `constraints`, or the name of a rule. */
  readonly rule: string;
  readonly argument?: string;
  /** For a person or a model. It never repeats an argument's value. */
  readonly reason: string;
}

export type Evaluation = AllowedCall | RefusedCall;

/**
 * Decides whether a verified chain, leaf first, allows a call. Every mandate in it must. Where a mandate has
 * several capabilities for the action, the first that fits is the one used. It reads no clock and keeps no count.
 *
 * @example
 * ```js
 * import { evaluateCall, generateKey, issueMandate } from '@actect/act';
 *
 * const grant = { iss: 'user', sub: 'agent', aud: 'server', task: { purpose: 'Review' } };
 * const cap = [{ action: 'files.read', constraints: { args: { path: { subpath: '/docs' } } } }];
 * const chain = [await issueMandate({ ...grant, cap }, await generateKey())]; // A server uses verifyMandate's.
 *
 * const call = { action: 'files.read', arguments: { path: '/etc/passwd' } };
 * console.log(evaluateCall(chain, call).code); // ACT_ARGUMENT_REFUSED
 * ```
 */
export function evaluateCall(
  chain: readonly Mandate[],
  call: Call,
  options: EvaluateOptions = {},
): Evaluation {
  if (chain.length === 0) throw missingMandate();
  const { action, arguments: given = {} } = call;
  const args = options.argumentRules === 'unchecked' ? undefined : given;
  const scope = createScope(options);
  const budgets: Budget[] = [];
  const matched: number[] = [];
  const owed: Owed = { marks: [], conditions: [], pins: [] };
  let approvalRequired = false;
  let argumentsChecked = true;
  let budgetsCertain = true;

  for (const { claims } of chain) {
    const { hop, grants, approvals, budget } = policyOf(claims, options);
    scope.hop = hop;
    scope.steps = MAX_STEPS;
    const candidates = grants.get(action) ?? [];
    const recorded = options.matched?.[hop];
    const open =
      recorded === undefined
        ? candidates
        : candidates.filter((grant) => grant.index === recorded || isDecidable(grant, args));
    const grant = open.length > 0 ? chooseGrant(open, args, scope) : notGranted(action);
    if ('code' in grant) return { allowed: false, hop, ...grant };

    matched.unshift(grant.index);
    const isSkipped = args === undefined && (!isDecidable(grant, args) || open[0] !== candidates[0]);
    const hadChoice = isSkipped && candidates.length > 1;
    const isGuess = hadChoice && recorded === undefined;
    const { total } = grant.history;
    const amount = total && args && amountIn(args, total, scope);
    if (typeof amount === 'object') return { allowed: false, hop, ...amount };

    argumentsChecked &&= !isSkipped && !(total && !args);
    if (!isGuess) addOwed(owed, grant.history, hop);
    budgetsCertain &&= !(hadChoice && candidates.some((candidate) => candidate.budget));
    if (grant.budget && !isGuess)
      budgets.push(amount === undefined ? grant.budget : { ...grant.budget, amount });
    if (budget) budgets.push(budget);
    approvalRequired ||= approvals.has(action) || (isGuess ? candidates.every(({ ask }) => ask) : grant.ask);
  }
  const { paths } = scope;
  return {
    allowed: true,
    approvalRequired,
    matched,
    budgets,
    marks: owed.marks,
    conditions: owed.conditions,
    pins: owed.pins,
    paths,
    argumentsChecked,
    budgetsCertain,
  };
}

type Owed = { marks: string[]; conditions: MarkCondition[]; pins: string[] };

function addOwed(owed: Owed, { marks = [], askAfter, refuseAfter, pin }: History, hop: number): void {
  for (const mark of marks) if (!owed.marks.includes(mark)) owed.marks.push(mark);
  if (askAfter) owed.conditions.push({ hop, rule: 'ask_after', marks: askAfter });
  if (refuseAfter) owed.conditions.push({ hop, rule: 'refuse_after', marks: refuseAfter });
  if (pin !== undefined) owed.pins.push(pin);
}

/** Whether every mandate in the chain names the action, whatever its constraints. For filtering lists. */
export function grantsAction(chain: readonly Mandate[], action: string): boolean {
  return chain.length > 0 && chain.every(({ claims }) => policyOf(claims, {}).grants.has(action));
}

/** Whether a capability's fit is known without the arguments, or, if they are given, without an application's rules. */
function isDecidable({ args: tree, own, customNames }: Grant, args: JsonObject | undefined): boolean {
  return args === undefined ? !tree && own.tests.length === 0 : customNames.size === 0;
}

function notGranted(action: string): Fault {
  return {
    code: 'ACT_ACTION_NOT_GRANTED',
    rule: 'cap',
    reason: `the mandate does not grant ${quote(action)}`,
  };
}

/** The first capability that allows the call, or else why the first of them does not. No `args` skips their rules. */
function chooseGrant(
  candidates: readonly Grant[],
  args: JsonObject | undefined,
  scope: Scope,
): Grant | Fault {
  const pathCount = scope.paths.length;
  let first: Fault | undefined;
  for (const grant of candidates) {
    const unusable =
      grant.invalid ?? findUnknownRule(grant, scope, args === undefined ? isOwnRuleOf(grant) : undefined);
    const fault = unusable ?? (args === undefined ? undefined : checkGrant(grant, args, scope));
    if (!fault) return grant;
    // It may be this capability that fits, so no later one may pay in its place, or spare the call its approval or its marks.
    if (scope.steps < 0 || (unusable && isBinding(grant))) return fault;
    first ??= fault;
    scope.paths.length = pathCount;
  }
  const fault = first as Fault;
  if (candidates.length === 1) return fault;
  return { ...fault, reason: `${fault.reason} (no other capability for this action fits either)` };
}

const isBinding = ({ ask, history }: Grant) => ask || Object.values(history).some(Boolean);

const isOwnRuleOf =
  ({ own }: Grant) =>
  (rule: string) =>
    own.tests.some(({ name }) => name === rule);

function checkGrant(grant: Grant, args: JsonObject, scope: Scope): Fault | undefined {
  const violation = isJsonObject(args)
    ? checkRules(args, grant.own, scope)
    : { rule: 'args', demand: () => 'an object' };
  if (violation) {
    return {
      code: 'ACT_ARGUMENT_REFUSED',
      rule: violation.rule,
      reason: `the arguments must be ${violation.demand()}`,
    };
  }
  return grant.args && checkArguments(args, grant.args, scope);
}
