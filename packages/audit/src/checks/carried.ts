// The revocations and the spending that a ledger's `state` entries bring in from a store or from an earlier log
// or segment.
import type { Budget } from '@actect/act';
import { quote } from '@actect/core/internal';
import type { DecisionEvidence, EntryEvidence } from '@actect/guard';
import { chargeBudget, checkBudget, identityOf, isOverTotal, type Spending } from '@actect/guard/internal';
import type { Context, Decision, Entry, Link } from '../context.js';
import { chargeTo } from './budgets.js';

export class Carried {
  /** All by source and identity. */
  readonly #revoked = new Map<string, Entry>();
  readonly #spent = new Map<string, Spending>();
  readonly #usedEcts = new Map<string, Entry>();
  readonly #context: Context;

  constructor(context: Context) {
    this.#context = context;
  }

  add({ mandates = {}, ects = {} }: EntryEvidence & { kind: 'state' }, entry: Entry): void {
    // Later in a log, a store's spending may include calls that are written only after the entry.
    const opensLog = this.#context.stateOf(entry).decisions.size === 0;
    for (const [identity, { revoked, calls, totals }] of Object.entries(mandates)) {
      if (revoked) this.#revoked.set(`${entry.source} ${identity}`, entry);
      if (opensLog && (calls || totals)) this.#spent.set(`${entry.source} ${identity}`, { calls, totals });
    }
    for (const identity of opensLog ? Object.keys(ects) : [])
      this.#usedEcts.set(`${entry.source} ${identity}`, entry);
  }

  addUnfinished({ unfinished }: EntryEvidence & { kind: 'state' }, entry: Entry): void {
    const sourceState = this.#context.stateOf(entry);
    for (const [id, ect] of Object.entries(unfinished?.calls ?? {}))
      sourceState.unfinished.calls.set(id, ect);
    for (const name of ['rounds', 'approvals'] as const)
      for (const id of Object.keys(unfinished?.[name] ?? {})) sourceState.unfinished[name].add(id);
    if (unfinished && !sourceState.opening) this.#context.notes.caveat('EARLIER_SEGMENTS');
  }

  /** Takes a call that ran, with the budgets that it had to pay. */
  check(call: Decision, evidence: DecisionEvidence, budgets: readonly Budget[]): void {
    if (this.#revoked.size + this.#spent.size + this.#usedEcts.size === 0) return;
    const { notes } = this.#context;
    const { action, chain } = call.task;
    const keyOf = ({ identity }: Link) => `${call.source} ${identity}`;
    const revocation = chain.links.map((link) => this.#revoked.get(keyOf(link))).find(Boolean);
    if (revocation) {
      const message = `${quote(action)} ran after the revocation that ${this.#context.where(revocation, call)} carries over`;
      if (!this.#wasInFlight(call)) notes.error('AUDIT_RAN_REVOKED', call, message);
      else
        notes.notice(
          'AUDIT_IN_FLIGHT',
          call,
          `${message}; the guard says that it had admitted the call just before`,
        );
    }
    const use = this.#usedEcts.get(`${call.source} ${identityOf(call.task)}`);
    if (use)
      notes.error(
        'AUDIT_ECT_REPLAYED',
        call,
        `its ECT is among the used ones on ${this.#context.where(use, call)}`,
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
          `${quote(action)} ran past a budget, counting what was spent before this ${this.#context.stateOf(call).opening ? 'segment' : 'log'}`,
        );
      this.#spent.set(key, chargeBudget(spent, charge, call.time));
    }
  }

  /** A segment may be closed between a call's step in the store and its decision in the ledger. */
  #wasInFlight(call: Decision): boolean {
    const { store, order = 0, time = 0 } = this.#context.stateOf(call).opening ?? {};
    return (
      call.store === store &&
      call.order < order &&
      Math.abs(time - call.time) <= this.#context.settings.clockTolerance
    );
  }
}
