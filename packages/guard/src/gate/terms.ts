// The part of the atomic step that holds an allowed call to its mandates' terms: marks, budgets and an approval.
import type { AllowedCall, Budget, MandateClaims, MarkCondition } from '@actect/act';
import { quote } from '@actect/core/internal';
import { McpBindError } from '../errors.js';
import type { DecisionEvidence } from '../evidence/format.js';
import type { WaitCause } from '../oversight/approval.js';
import type { Refusal } from '../refusals.js';
import { chargeBudget, checkBudget, isOverTotal } from '../state/budgets.js';
import { expiryOf, type Link } from '../state/mandate-rows.js';
import { type Mark, marksSetBy, setMarks, withMark } from '../state/restrictions.js';
import {
  getRow,
  type MandateRow,
  type QuotaRow,
  type Round,
  type RowKey,
  type Spending,
} from '../state/rows.js';
import type { StateTransaction } from '../state/store.js';
import { rootOf } from '../tokens/identity.js';
import { type ApprovalClaim, type ApprovalUse, causeOfAnswer, takeApproval } from './approval-step.js';
import type { Chain } from './chains.js';

/** A delegate may invent marks, and must not grow its holder's row without end. The root mandate's always fit. */
const MAX_MARKS_SET = 64;

/** Thrown, so that nothing is written, when a call needs an approval that nobody had looked for. */
export const APPROVAL_UNCLAIMED = new McpBindError('MCP_GUARD_FAILED', 'the approval was not looked up');

export interface TermsRequest {
  readonly now: number;
  readonly audience: string;
  readonly action: string;
  readonly chain: Chain;
  readonly observe: boolean;
  /** Present if the call sets marks or is judged by them. */
  readonly marksKey?: RowKey<Mark[]>;
  readonly approval?: ApprovalClaim;
}

export interface Judgement {
  refusal?: Refusal & { argument?: string };
  /** Whether observe mode lets the call run in spite of the refusal. */
  waived?: boolean;
  charged?: DecisionEvidence['charged'];
  marks?: string[];
  approval?: ApprovalUse;
  /** Whether a person has let this call, in this round or an earlier one, pass the marks that held it. */
  passedMarks?: true;
}

/** What the calls before this one have left behind. */
export interface Past {
  readonly marks: readonly Mark[];
  spendingAt(hop: number): Spending;
}

/**
 * Whether the past refuses an allowed call or makes it wait. What refuses is checked first, so that nobody is asked
 * to approve a call that cannot run. A later round has paid and has had its approval, but marks may have been set since.
 */
export function weighTerms(
  ruling: AllowedCall,
  root: MandateClaims,
  { marks: known, spendingAt }: Past,
  now: number,
  round?: Pick<Round, 'passedMarks'>,
): { budgets: readonly Budget[]; isMarked: boolean; refusal?: Refusal; cause?: WaitCause } {
  const budgets = round ? [] : ruling.budgets;
  const set = known.filter(({ until }) => until > now);
  const met = ruling.conditions.filter(({ marks }) =>
    marks.every((mark) => set.some(({ name }) => name === mark)),
  );
  const isMarked = met.length > 0;
  const refusal =
    checkMarks(met, set, ruling, root) ??
    budgets.map((budget) => checkBudget(spendingAt(budget.hop), budget, now)).find(Boolean);
  if (refusal) return { budgets, isMarked, refusal };

  const over = budgets.find((budget) => isOverTotal(spendingAt(budget.hop), budget));
  const cause = causeOfWait(!round && ruling.approvalRequired, round?.passedMarks ? undefined : met[0], over);
  return { budgets, isMarked, cause };
}

export function meetTerms(
  state: StateTransaction,
  request: TermsRequest,
  ruling: AllowedCall,
  quota: QuotaRow,
  round: Round | undefined,
): Judgement {
  const { now, observe: waived, chain, marksKey } = request;
  const keyAt = (hop: number) => (chain.links.at(-1 - hop) as Link).key;
  const rowAt = (hop: number) => getRow(state, keyAt(hop)) as MandateRow;
  const known = (marksKey && getRow(state, marksKey)) || [];
  const root = rootOf(chain.mandate.chain).claims;
  const past = { marks: known, spendingAt: rowAt };
  const { budgets, isMarked, refusal, cause: needed } = weighTerms(ruling, root, past, now, round);
  if (refusal) return { refusal, waived };

  const cause = needed ?? causeOfAnswer(state, request.approval);
  if (cause && !request.approval) throw APPROVAL_UNCLAIMED;
  const approval = cause && request.approval && takeApproval(state, request.approval, quota, cause);
  if (approval?.refusal) return { refusal: approval.refusal, waived, approval };

  for (const budget of budgets) {
    const row = chargeBudget(rowAt(budget.hop), budget, now);
    state.set(keyAt(budget.hop), row, expiryOf(row));
  }
  const charged = budgets.map(({ hop, capability, amount }) => ({ hop, capability, amount }));
  return {
    approval,
    charged: charged.length > 0 ? charged : undefined,
    marks: ruling.marks.length > 0 ? mark(state, request, ruling.marks, known) : undefined,
    passedMarks: isMarked || round?.passedMarks ? true : undefined,
  };
}

const listed = (marks: readonly string[]) => marks.map(quote).join(' and ');

function checkMarks(
  met: MarkCondition[],
  set: Mark[],
  { marks }: AllowedCall,
  root: MandateClaims,
): Refusal | undefined {
  const ban = met.find(({ rule }) => rule === 'refuse_after');
  if (ban) {
    const reason = `earlier calls have set the marks ${listed(ban.marks)}, after which the mandate refuses this one; do without it, or ask the operator to clear the marks`;
    return { code: 'MCP_MARKED', hop: ban.hop, rule: ban.rule, reason };
  }
  const added = marks.filter((mark) => !set.some(({ name }) => name === mark));
  if (added.length === 0 || set.length + added.length <= MAX_MARKS_SET) return undefined;
  const stated = root.cap.flatMap(({ constraints }) => constraints?.marks ?? []);
  if (added.every((mark) => stated.includes(mark))) return undefined;
  return {
    code: 'MCP_QUOTA_EXCEEDED',
    rule: 'marks',
    reason: `at most ${MAX_MARKS_SET} marks can be set at one time`,
  };
}

function causeOfWait(
  always: boolean,
  met: MarkCondition | undefined,
  over: Budget | undefined,
): WaitCause | undefined {
  if (met) {
    const { hop, marks } = met;
    return {
      hop,
      rule: 'ask_after',
      marks: [...marks],
      reason: `earlier calls have set the marks ${listed(marks)}`,
    };
  }
  if (over?.total) {
    const reason = `it takes the total of ${quote(over.total.argument)} past ${over.total.max}`;
    return { hop: over.hop, rule: 'ask_over_total', reason };
  }
  return always ? { rule: 'oversight', reason: 'the mandate asks for an approval of such calls' } : undefined;
}

/** Gives the marks that were set. Observing one server must not hold up calls to another, so it sets none. */
function mark(
  state: StateTransaction,
  request: TermsRequest,
  names: readonly string[],
  known: Mark[],
): string[] {
  const { now: time, action, audience, chain, marksKey, observe } = request;
  if (observe || !marksKey) return [];
  const call = { action, audience, time, store: state.storeId, order: state.order };
  const marks = marksSetBy(names, rootOf(chain.mandate.chain).claims, call).reduce(withMark, known);
  // Lapsed marks stay while there is room, in case the clock is ahead.
  setMarks(state, marksKey, marks.length > MAX_MARKS_SET ? marks.filter(({ until }) => until > time) : marks);
  return [...names];
}
