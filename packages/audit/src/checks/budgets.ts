// Budgets, rates and totals, counted from the mandates and the calls that ran. Of what the guard says it charged, only
// a total's amount plays a part, and only if the arguments are withheld.
import type { Budget } from '@actect/act';
import { quote } from '@actect/core/internal';
import type { DecisionEvidence } from '@actect/guard';
import { chargeBudget, isOverTotal, type Spending } from '@actect/guard/internal';
import { plural } from '../caveats.js';
import { type Context, type Decision, type Link, obtain } from '../context.js';
import { SETTLED_AFTER } from '../time-limits.js';
import { Timeline } from './rates.js';

interface Counter {
  readonly budget: Budget;
  /** Those that have not been judged. */
  readonly calls: Decision[];
  /** The judged calls that a rate may still count. */
  recent: Decision[];
  /** What the judged calls paid, by the name of their group. */
  readonly paid: Map<string, { calls: number; spending: Spending }>;
  readonly audiences: Set<string>;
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
        recent: [],
        paid: new Map(),
        audiences: new Set(),
        payments: new Map(),
      }));
      counter.calls.push(decision);
      counter.audiences.add(decision.audience);
      if (!budget.total) continue;
      const amount = budget.amount ?? chargeTo(budget, evidence)?.amount ?? 0;
      counter.payments.set(decision, { amount, isApproved: evidence.approval !== undefined });
    }
  }

  judge(beforeLine: number): void {
    for (const [link, counters] of this.#counters) {
      for (const counter of counters.values()) {
        const due = counter.calls.splice(0, counter.calls.findLastIndex(({ line }) => line < beforeLine) + 1);
        if (due.length > 0) this.#check(link, counter, due);
        if (due.length > 0 && Number.isFinite(beforeLine)) keepWhatWasPaid(counter, due);
      }
    }
  }

  /**
   * A server answers for its own calls, whatever stores it names, and a store for all of its servers'.
   * Servers that share no store cannot know of each other's calls.
   */
  #check({ claims }: Link, counter: Counter, due: Decision[]): void {
    const { budget, recent } = counter;
    const { notes } = this.#context;
    const calls = [...recent, ...due];
    const timeline = budget.rate && new Timeline(this.#context, inStoreOrder(calls));
    const overruns = ([name, group]: Group) => findOverruns(name, group, counter, timeline);
    const limit = (rule: string) => `the limit of ${rule} in the mandate ${quote(claims.jti)}`;

    const isShared = counter.audiences.size > 1;
    const groups = [...groupBy(calls, 'audience'), ...(isShared ? groupBy(calls, 'store') : [])];
    const broken = new Map(groups.flatMap((group) => [...overruns(group)]));
    for (const [call, rule] of broken) {
      notes.error(
        'AUDIT_OVER_BUDGET',
        call,
        `${quote(call.task.action)} ran past ${limit(rule)}${timeline?.doubtOfClock(call) ?? ''}`,
      );
    }
    const [split] = broken.size === 0 && isShared ? overruns([ALL, calls]) : [];
    if (split) {
      const message = `servers that share no store each kept ${limit(split[1])}, but together passed it`;
      notes.notice('AUDIT_BUDGET_SPLIT', split[0], message);
    }
  }
}

/** Calls that answer for one another, under a name. */
type Group = [name: string, calls: Decision[]];

const ALL = 'all';

function groupBy(calls: readonly Decision[], member: 'audience' | 'store'): Group[] {
  const groups = new Map<string, Decision[]>();
  for (const call of calls) obtain(groups, call[member], () => []).push(call);
  return [...groups].map(([name, group]) => [`${member} ${name}`, group]);
}

function keepWhatWasPaid(counter: Counter, judged: Decision[]): void {
  const {
    budget: { hop, total, rate },
    payments,
    paid,
  } = counter;
  const groups: Group[] = [[ALL, judged], ...groupBy(judged, 'audience'), ...groupBy(judged, 'store')];
  for (const [name, group] of groups) {
    let { calls, spending } = paid.get(name) ?? { calls: 0, spending: {} };
    for (const call of total ? group : [])
      spending = chargeBudget(spending, { hop, total, amount: payments.get(call)?.amount }, call.time);
    paid.set(name, { calls: calls + group.length, spending });
  }
  for (const call of judged) payments.delete(call);
  const since = (judged.at(-1)?.time ?? 0) - (rate?.seconds ?? 0) - SETTLED_AFTER;
  counter.recent = rate ? [...counter.recent, ...judged].filter(({ time }) => time >= since) : [];
}

/** The calls that found no room, each with the rule that it broke. */
function findOverruns(
  name: string,
  calls: Decision[],
  { budget, payments, paid, recent }: Counter,
  timeline: Timeline | undefined,
): Map<Decision, string> {
  const { maxCalls, rate, total } = budget;
  const overruns = new Map<Decision, string>();
  const judged = new Set(recent);
  const withRecent = inStoreOrder(calls);
  if (rate && timeline) {
    for (const call of timeline.overruns(withRecent, rate))
      if (!judged.has(call)) overruns.set(call, `${plural(rate.calls, 'call')} in ${rate.seconds} s`);
  }
  const ordered = withRecent.filter((call) => !judged.has(call));
  let { calls: spent, spending } = paid.get(name) ?? { calls: 0, spending: {} };
  if (maxCalls !== undefined)
    for (const call of ordered.slice(Math.max(0, maxCalls - spent)))
      overruns.set(call, plural(maxCalls, 'call'));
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
  const steps = groupBy(calls, 'store').flatMap(([, group]) => {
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
