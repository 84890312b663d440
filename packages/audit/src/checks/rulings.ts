// Holds the guard to the answer that its own function gives when a call is decided again.
import type { AllowedCall, Mandate, RuleOptions, VerifiedMandate } from '@actect/act';
import { digest, digestJson, type JsonObject, parseJson } from '@actect/core';
import { isJsonObject, quote } from '@actect/core/internal';
import type { DecisionEvidence, KeptRequest } from '@actect/guard';
import type { Ruling } from '@actect/guard/internal';
import { MAX_KEPT_DEPTH, treatmentOf } from '@actect/guard/internal';
import { type Call, keptCall } from '../binding.js';
import { type Context, type Decision, ran } from '../context.js';
import type { Approvals } from './approvals.js';
import { type Budgets, chargeTo } from './budgets.js';
import type { Carried } from './carried.js';
import type { Redecided, Redecider } from './redecider.js';
import type { Restrictions } from './restrictions.js';
import type { Revocations } from './revocations.js';
import type { Rounds } from './rounds.js';

/** The checks that span calls, to which a ruling hands what it finds. */
export interface RulingChecks {
  readonly context: Context;
  readonly approvals: Approvals;
  readonly budgets: Budgets;
  readonly revocations: Revocations;
  readonly carried: Carried;
  readonly redecider: Redecider;
  readonly restrictions: Restrictions;
  readonly rounds: Rounds;
}

export interface Judgement extends Redecided {
  readonly arguments: JsonObject | undefined;
}

export async function judge(
  checks: RulingChecks,
  decision: Decision,
  evidence: DecisionEvidence,
  mandate: VerifiedMandate,
  request: KeptRequest | undefined,
): Promise<Judgement> {
  const { context } = checks;
  const call = request && readBody(context, decision, evidence, request.body);
  const { action } = decision.task;
  const { ruling, lacksRules } = checks.redecider.decide(decision, evidence, mandate, call);
  if (lacksRules && ruling.allowed && !decision.isCopy) context.notes.caveat('CUSTOM_RULES');
  if (call) decision.argumentsHash = digestJson(call.arguments);
  if (!decision.isCopy) noteCaveats(context, decision, evidence, ruling);

  if (ran(decision) && evidence.continues !== undefined && !decision.isCopy)
    checks.rounds.add(decision, evidence.continues);
  if (decision.verdict !== 'allowed') checkRefusal(checks, decision, evidence, ruling);
  else if (!ruling.allowed) {
    const message = `the guard allowed ${quote(action)}, but ${ruling.reason}`;
    context.notes.report('error', 'AUDIT_OUTSIDE_MANDATE', decision, message, ruling.code);
  } else {
    const isFirstRound = evidence.continues === undefined;
    if (isFirstRound && !decision.isCopy) checks.budgets.charge(decision, ruling.budgets, evidence);
    if (isFirstRound) checkCharges(context, decision, evidence, ruling);
    if (!decision.isCopy) checks.carried.check(decision, evidence, isFirstRound ? ruling.budgets : []);
    if (!evidence.matched && !call && isBeyondFirstRelease(mandate.chain, action, context.settings))
      context.notes.error(
        'AUDIT_CHARGE_MISMATCH',
        decision,
        'the guard did not record which capability allows the call',
      );
    checks.restrictions.addCall(decision, evidence, ruling);
    // Marks and totals call for an approval only later, when all calls are known, and then count on this check.
    if ((isFirstRound && ruling.approvalRequired) || evidence.approval !== undefined)
      await checks.approvals.use(decision, evidence, call?.arguments, request?.approvalSalt);
  }
  return { ruling, arguments: call?.arguments, lacksRules };
}

/** Only a 0.1.0 guard leaves out `matched`, and it allows no call whose first capability has one of these. */
function isBeyondFirstRelease(
  chain: readonly Mandate[],
  action: string,
  { rules = {} }: RuleOptions,
): boolean {
  return chain.some(({ claims }) => {
    const { constraints = {} } = claims.cap.find((capability) => capability.action === action) ?? {};
    const names = ['ask', 'ask_after', 'marks', 'pin', 'refuse_after', 'total'];
    return (
      names.some((name) => name in constraints && !Object.hasOwn(rules, name)) &&
      claims.cap.filter((capability) => capability.action === action).length > 1
    );
  });
}

/** What the body asks for, if it is the one that the agent signed. */
function readBody(
  { notes }: Context,
  decision: Decision,
  evidence: DecisionEvidence,
  body: string,
): Call | undefined {
  const misfit = (message: string) => void notes.error('AUDIT_BODY_MISMATCH', decision, message);
  if (digest(body) !== decision.task.inputHash)
    return misfit('the kept request is not the one that the agent signed');
  try {
    const call = keptCall(body);
    if (call.action !== decision.task.action)
      misfit(`the request asks for ${quote(call.action)}, and was recorded as ${quote(evidence.action)}`);
    if (evidence.continues !== undefined && !isContinuation(body)) {
      notes.error(
        'AUDIT_CONTINUATION_INVALID',
        decision,
        'it ran free as a later round, but its request continues nothing',
      );
    }
    return call;
  } catch (error) {
    return void notes.refusal(
      'AUDIT_BODY_MISMATCH',
      decision,
      'no guard should have read the request',
      error,
    );
  }
}

function isContinuation(body: string): boolean {
  const { params } = parseJson(body, { maxDepth: MAX_KEPT_DEPTH }) as JsonObject;
  return isJsonObject(params) && (params.requestState !== undefined || params.inputResponses !== undefined);
}

function noteCaveats(
  { notes }: Context,
  decision: Decision,
  { facts, definition }: DecisionEvidence,
  ruling: Ruling,
): void {
  notes.caveat('GUARD_RECORDS');
  if (facts || definition) notes.caveat('GUARD_FACTS');
  if (decision.verdict !== 'allowed' || !ruling.allowed) return;
  if (!ruling.argumentsChecked) notes.caveat('ARGUMENTS');
  if (!ruling.budgetsCertain) notes.caveat('CAPABILITY_BUDGETS');
  if (ruling.paths.length > 0 && facts?.pathsStayInside === undefined) notes.caveat('LINKS');
}

/** The audit counts for itself, so this only shows a guard whose own count has gone wrong. */
function checkCharges(
  { notes }: Context,
  decision: Decision,
  evidence: DecisionEvidence,
  ruling: AllowedCall,
): void {
  const { matched } = evidence;
  if (matched && matched.join() !== ruling.matched.join()) {
    const message = 'the guard recorded another capability than the first that allows the call';
    notes.error('AUDIT_CHARGE_MISMATCH', decision, message);
  }
  const isCharged = ruling.budgets.every((budget) => {
    const charge = chargeTo(budget, evidence);
    return (
      charge &&
      (!budget.total || (charge.amount !== undefined && charge.amount === (budget.amount ?? charge.amount)))
    );
  });
  if (!isCharged)
    notes.error(
      'AUDIT_CHARGE_MISMATCH',
      decision,
      'the guard did not charge the call to every budget that it falls under, or not with its own amount',
    );
}

function checkRefusal(
  { context, revocations }: RulingChecks,
  decision: Decision,
  { refusal }: DecisionEvidence,
  ruling: Ruling,
): void {
  const { notes } = context;
  const { code = '', hop = 0 } = refusal ?? {};
  const action = quote(decision.task.action);
  const revoked = code === 'MCP_MANDATE_REVOKED' && decision.task.chain.links.at(-1 - hop);
  if (revoked) revocations.known(revoked, decision);
  // A guard that lacks an application's own rule is right to refuse, though an auditor who has it would not.
  if (
    code.startsWith('ACT_') &&
    code !== 'ACT_CONSTRAINT_UNKNOWN' &&
    ruling.allowed &&
    ruling.argumentsChecked
  ) {
    notes.report(
      'notice',
      'AUDIT_REFUSAL_UNFOUNDED',
      decision,
      `the guard says that the mandate forbids ${action}, and it does not`,
      code,
    );
  }
  if (decision.verdict !== 'unenforced') return;
  const cause = !ruling.allowed && !treatmentOf(ruling.code).isWaivable ? ruling.code : code;
  if (treatmentOf(cause).isWaivable)
    notes.report(
      'notice',
      'AUDIT_UNENFORCED',
      decision,
      `observe mode let ${action} run against its mandate`,
      code,
    );
  else
    notes.report(
      'error',
      'AUDIT_OUTSIDE_MANDATE',
      decision,
      `${action} ran in spite of a refusal that observe mode never waives`,
      cause,
    );
}
