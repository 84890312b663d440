// Budgets, rates and totals, counted from the mandates and the calls that ran. Of what the guard says it charged, only
// a total's amount plays a part, and only if the arguments are withheld.
import type { Budget } from '@actect/act';
import { quote } from '@actect/core/internal';
import type { DecisionEvidence } from '@actect/guard';
import { chargeBudget, isOverTotal, type Spending } from '@actect/guard/internal';
import { plural } from '../caveats.js';
import { type Context, type Decision, type Link, obtain } from '../context.js';
import { Timeline } from './rates.js';

interface Counter {
  readonly budget: Budget;
  readonly calls: Decision[];
  /** For a total: what each call added, and whether it ran on an approval. */
  readonly payments: Map<Decision, { amount: number; isApproved: boolean }>;
}

export function chargeTo({ hop, capability }: Budget, { charged }: DecisionEvidence) {
  return charged?.find((charge) => charge.hop === hop && charge.capability === capability);
}

export class Budgets {
  readonly #counters = new Map<Link, Map<number | undefined, Counter>>();
  readonly #context: Context;

  constructor(context: Context) {
    this.#context = context;
  }

  charge(decision: Decision, budgets: readonly Budget[], evidence: DecisionEvidence): void {
    for (const budget of budgets) {
      const link = decision.task.chain.links.at(-1 - budget.hop) as Link;
      const counters = obtain(this.#counters, link, () => new Map());
      const counter: Counter = obtain(counters, budget.capability, () => ({
        budget,
        calls: [],
        payments: new Map(),
      }));
      counter.calls.push(decision);
      if (!budget.total) continue;
      const amount = budget.amount ?? chargeTo(budget, evidence)?.amount ?? 0;
      counter.payments.set(decision, { amount, isApproved: evidence.approval !== undefined });
    }
  }

  finish(): void {
    for (const [link, counters] of this.#counters) {
      for (const counter of counters.values()) this.#check(link, counter);
    }
  }

  /**
   * A server answers for its own calls, whatever stores it names, and a store for all of its servers'.
   * Servers that share no store cannot know of each other's calls.
   */
  #check({ claims }: Link, counter: Counter): void {
    const { budget, calls } = counter;
    const { notes } = this.#context;
    const timeline = budget.rate && new Timeline(this.#context, inStoreOrder(calls));
    const overruns = (group: Decision[]) => findOverruns(group, counter, timeline);
    const limit = (rule: string) => `the limit of ${rule} in the mandate ${quote(claims.jti)}`;

    const byAudience = groupBy(calls, 'audience');
    const groups = byAudience.length > 1 ? [...byAudience, ...groupBy(calls, 'store')] : byAudience;
    const broken = new Map(groups.flatMap((group) => [...overruns(group)]));
    for (const [call, rule] of broken) {
      notes.error(
        'AUDIT_OVER_BUDGET',
        call,
        `${quote(call.task.action)} ran past ${limit(rule)}${timeline?.doubtOfClock(call) ?? ''}`,
      );
    }
    const [split] = broken.size === 0 && byAudience.length > 1 ? overruns(calls) : [];
    if (split) {
      const message = `servers that share no store each kept ${limit(split[1])}, but together passed it`;
      notes.notice('AUDIT_BUDGET_SPLIT', split[0], message);
    }
  }
}

function groupBy(calls: readonly Decision[], member: 'audience' | 'store'): Decision[][] {
  const groups = new Map<string, Decision[]>();
  for (const call of calls) obtain(groups, call[member], () => []).push(call);
  return [...groups.values()];
}

/** The calls that found no room, each with the rule that it broke. */
function findOverruns(
  calls: Decision[],
  { budget, payments }: Counter,
  timeline: Timeline | undefined,
): Map<Decision, string> {
  const { maxCalls, rate, total } = budget;
  const overruns = new Map<Decision, string>();
  const ordered = inStoreOrder(calls);
  if (rate && timeline) {
    for (const call of timeline.overruns(ordered, rate))
      overruns.set(call, `${plural(rate.calls, 'call')} in ${rate.seconds} s`);
  }
  if (maxCalls !== undefined)
    for (const call of ordered.slice(maxCalls)) overruns.set(call, plural(maxCalls, 'call'));
  let spending: Spending = {};
  for (const call of total ? ordered : []) {
    const { amount, isApproved } = payments.get(call) ?? {};
    const charge = { hop: budget.hop, total, amount };
    if (isOverTotal(spending, charge) && !(total?.asks && isApproved))
      overruns.set(call, `${total?.max} for the total of ${quote(total?.argument ?? '')}`);
    spending = chargeBudget(spending, charge, call.time);
  }
  return overruns;
}

/** Keeps each store's own order, and merges the stores by the latest time that each had seen. */
function inStoreOrder(calls: Decision[]): Decision[] {
  const steps = groupBy(calls, 'store').flatMap((group) => {
    let reached = 0;
    return group
      .sort((a, b) => a.order - b.order)
      .map((call) => {
        reached = Math.max(reached, call.time);
        return { call, reached };
      });
  });
  return steps.sort((a, b) => a.reached - b.reached).map(({ call }) => call);
}
