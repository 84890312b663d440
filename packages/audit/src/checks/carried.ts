// The revocations and the spending that a ledger's `state` entries bring in from a store or from an earlier log.
import type { Budget } from '@actect/act';
import { quote } from '@actect/core/internal';
import type { DecisionEvidence, EntryEvidence } from '@actect/guard';
import { chargeBudget, checkBudget, isOverTotal, type Spending } from '@actect/guard/internal';
import type { Context, Decision, Entry, Link } from '../context.js';
import { chargeTo } from './budgets.js';

export class Carried {
  /** Both by source and identity. */
  readonly #revoked = new Map<string, Entry>();
  readonly #spent = new Map<string, Spending>();
  readonly #context: Context;

  constructor(context: Context) {
    this.#context = context;
  }

  add({ mandates = {} }: EntryEvidence & { kind: 'state' }, entry: Entry): void {
    // Later in a log, a store's spending may include calls that are written only after the entry.
    const opensLog = this.#context.stateOf(entry).decisions.size === 0;
    for (const [identity, { revoked, calls, totals }] of Object.entries(mandates)) {
      if (revoked) this.#revoked.set(`${entry.source} ${identity}`, entry);
      if (opensLog && (calls || totals)) this.#spent.set(`${entry.source} ${identity}`, { calls, totals });
    }
  }

  /** Takes a call that ran, with the budgets that it had to pay. */
  check(call: Decision, evidence: DecisionEvidence, budgets: readonly Budget[]): void {
    if (this.#revoked.size + this.#spent.size === 0) return;
    const { notes } = this.#context;
    const { action, chain } = call.task;
    const keyOf = ({ identity }: Link) => `${call.source} ${identity}`;
    const revocation = chain.links.map((link) => this.#revoked.get(keyOf(link))).find(Boolean);
    if (revocation)
      notes.error(
        'AUDIT_RAN_REVOKED',
        call,
        `${quote(action)} ran after the revocation that line ${revocation.line} carries over`,
      );
    for (const budget of budgets) {
      const key = keyOf(chain.links.at(-1 - budget.hop) as Link);
      const spent = this.#spent.get(key);
      if (!spent) continue;
      const charge = {
        ...budget,
        rate: undefined,
        amount: budget.amount ?? chargeTo(budget, evidence)?.amount,
      };
      if (checkBudget(spent, charge, call.time) || (isOverTotal(spent, charge) && !evidence.approval))
        notes.error(
          'AUDIT_OVER_BUDGET',
          call,
          `${quote(action)} ran past a budget, counting what was spent before this log`,
        );
      this.#spent.set(key, chargeBudget(spent, charge, call.time));
    }
  }
}
