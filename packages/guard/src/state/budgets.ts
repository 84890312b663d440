// Budgets, rates and totals as pure functions of what a mandate has paid.
import type { Budget, Constraints, MandateClaims } from '@actect/act';
import { quote } from '@actect/core/internal';
import Big from 'big.js';
import type { Refusal } from '../refusals.js';
import type { Spending } from './rows.js';
import { addToTally, countLive, secondsUntilRoom } from './tally.js';

const counterOf = ({ capability }: Pick<Budget, 'capability'>) => String(capability ?? 'all');

/** A strict parse lets no number through that a double rounds, so an amount is the decimal that was sent. */
const totalWith = ({ totals }: Spending, budget: Budget) =>
  new Big(totals?.[counterOf(budget)] ?? 0).plus(budget.amount ?? 0);

export function isOverTotal(spending: Spending, budget: Budget): boolean {
  return budget.total !== undefined && totalWith(spending, budget).gt(budget.total.max);
}

/** Why the budget has no room for one more call, if it has none. */
export function checkBudget(spending: Spending, budget: Budget, now: number): Refusal | undefined {
  const { hop, maxCalls, rate, total } = budget;
  const counter = counterOf(budget);
  if (maxCalls !== undefined && (spending.calls?.[counter] ?? 0) >= maxCalls) {
    return {
      code: 'MCP_BUDGET_SPENT',
      hop,
      rule: 'max_calls',
      reason: `the budget of ${callsInWords(maxCalls)} is spent`,
    };
  }
  const tally = spending.rates?.[counter] ?? [];
  if (rate && countLive(tally, now) >= rate.calls) {
    const reason = `the limit is ${callsInWords(rate.calls)} in ${rate.seconds} s; try again in ${secondsUntilRoom(tally, now)} s`;
    return { code: 'MCP_RATE_EXCEEDED', hop, rule: 'rate', reason };
  }
  if (total && !total.asks && isOverTotal(spending, budget)) {
    const left = new Big(total.max).minus(spending.totals?.[counter] ?? 0);
    const reason = `${quote(total.argument)} may add up to ${total.max} over all calls, and ${left} is left; stay within that, or ask for a new mandate`;
    return { code: 'MCP_TOTAL_EXCEEDED', hop, rule: 'total', reason };
  }
  return undefined;
}

const callsInWords = (count: number) => (count === 1 ? '1 call' : `${count} calls`);

export function chargeBudget<Row extends Spending>(spending: Row, budget: Budget, now: number): Row {
  const { calls, rates, totals } = spending;
  const counter = counterOf(budget);
  const charged = { ...spending };
  if (budget.maxCalls !== undefined) charged.calls = withCounter(calls, counter, (calls?.[counter] ?? 0) + 1);
  if (budget.amount !== undefined)
    charged.totals = withCounter(totals, counter, totalWith(spending, budget).toString());
  if (budget.rate)
    charged.rates = withCounter(rates, counter, addToTally(rates?.[counter] ?? [], now, budget.rate.seconds));
  return charged;
}

/** V8 is several times slower at a literal that has other members after a spread. */
function withCounter<Value>(counters: Record<string, Value> | undefined, counter: string, value: Value) {
  const copy = { ...counters };
  copy[counter] = value;
  return copy;
}

/** One limit of a mandate: on calls in all, on calls within `seconds`, or on the total of an `argument`. */
export interface BudgetLeft {
  /** Absent for a limit on the mandate as a whole. */
  readonly action?: string;
  readonly max: number;
  /** An exact decimal. An approved call may take a total past its limit, which leaves 0. */
  readonly left: string;
  readonly seconds?: number;
  readonly argument?: string;
}

export function budgetsLeft({ limits, cap }: MandateClaims, spending: Spending, now: number): BudgetLeft[] {
  const room = (max: number, used: number | string = 0) => ({
    max,
    left: new Big(used).gt(max) ? '0' : new Big(max).minus(used).toString(),
  });
  function leftOf(
    { max_calls, rate, total }: Pick<Constraints, 'max_calls' | 'rate' | 'total'> = {},
    capability?: number,
  ): BudgetLeft[] {
    const counter = counterOf({ capability });
    return [
      max_calls === undefined ? undefined : room(max_calls, spending.calls?.[counter]),
      rate && { ...room(rate.calls, countLive(spending.rates?.[counter] ?? [], now)), seconds: rate.seconds },
      total && { ...room(total.max, spending.totals?.[counter]), argument: total.argument },
    ].filter((budget) => budget !== undefined);
  }
  return [
    ...leftOf(limits),
    ...cap.flatMap(({ action, constraints }, index) =>
      leftOf(constraints, index).map((budget) => ({ ...budget, action })),
    ),
  ];
}
