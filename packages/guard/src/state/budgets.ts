// Budgets and rates as pure functions of what a mandate has paid.
import type { Budget } from '@actect/act';
import type { Refusal } from '../refusals.js';
import type { Spending } from './rows.js';
import { addToTally, countLive, secondsUntilRoom } from './tally.js';

const counterOf = ({ capability }: Budget) => String(capability ?? 'all');

/** Why the budget has no room for one more call, if it has none. */
export function checkBudget(spending: Spending, budget: Budget, now: number): Refusal | undefined {
  const { hop, maxCalls, rate } = budget;
  const counter = counterOf(budget);
  if (maxCalls !== undefined && (spending.calls?.[counter] ?? 0) >= maxCalls) {
    return {
      code: 'MCP_BUDGET_SPENT',
      hop,
      rule: 'max_calls',
      reason: `the budget of ${maxCalls} calls is spent`,
    };
  }
  const tally = spending.rates?.[counter] ?? [];
  if (rate && countLive(tally, now) >= rate.calls) {
    const reason = `the limit is ${rate.calls} calls in ${rate.seconds} s; try again in ${secondsUntilRoom(tally, now)} s`;
    return { code: 'MCP_RATE_EXCEEDED', hop, rule: 'rate', reason };
  }
  return undefined;
}

export function chargeBudget<Row extends Spending>(spending: Row, budget: Budget, now: number): Row {
  const { calls, rates } = spending;
  const counter = counterOf(budget);
  return {
    ...spending,
    ...(budget.maxCalls !== undefined && { calls: { ...calls, [counter]: (calls?.[counter] ?? 0) + 1 } }),
    ...(budget.rate && {
      rates: { ...rates, [counter]: addToTally(rates?.[counter] ?? [], now, budget.rate.seconds) },
    }),
  };
}
