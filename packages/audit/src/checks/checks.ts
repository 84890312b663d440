import type { Context, Entry, Task } from '../context.js';
import type { SourceLine } from '../source-line.js';
import { SETTLED_AFTER } from '../time-limits.js';
import { Approvals } from './approvals.js';
import { Budgets } from './budgets.js';
import { Calls } from './calls.js';
import { Carried } from './carried.js';
import type { Lookahead } from './lookahead.js';
import { Mandates } from './mandates.js';
import { checkOrders } from './orders.js';
import { Receipts } from './receipts.js';
import { Records } from './records.js';
import { Redecider } from './redecider.js';
import { Restrictions } from './restrictions.js';
import { Revocations } from './revocations.js';
import { Rounds } from './rounds.js';
import { Tasks } from './tasks.js';

/** Each check takes its evidence as the sources stream past, and judges at the end what spans them. */
export class Checks {
  readonly context: Context;
  readonly lookahead: Lookahead;
  readonly mandates: Mandates;
  readonly tasks: Tasks;
  readonly calls: Calls;
  readonly redecider: Redecider;
  readonly budgets: Budgets;
  readonly carried: Carried;
  readonly rounds: Rounds;
  readonly approvals: Approvals;
  readonly revocations: Revocations;
  readonly restrictions: Restrictions;
  readonly receipts: Receipts;
  readonly records: Records;

  constructor(context: Context, lookahead: Lookahead) {
    this.context = context;
    this.lookahead = lookahead;
    this.mandates = new Mandates(context);
    this.tasks = new Tasks(context);
    this.calls = new Calls(this, context);
    this.redecider = new Redecider(context.settings);
    this.budgets = new Budgets(context);
    this.carried = new Carried(context);
    this.rounds = new Rounds(context);
    this.approvals = new Approvals(context);
    this.revocations = new Revocations(context);
    this.restrictions = new Restrictions(context);
    this.receipts = new Receipts(context);
    this.records = new Records(context);
  }

  /**
   * Judges and forgets the calls that lie well before an entry, so that memory follows a segment's size and not
   * the log's. What they leave for later calls stays: spending, marks, revocations and whatever is still under way.
   */
  settle({ time, line }: Entry): void {
    const recent = this.context.decisions.find((decision) => decision.time >= time - SETTLED_AFTER);
    this.tasks.forget(this.#judge(recent?.line ?? line));
  }

  async finish(): Promise<void> {
    this.mandates.finish();
    this.#judge(Number.POSITIVE_INFINITY);
    this.rounds.finish(this.tasks);
    await this.approvals.finish(this.mandates);
    this.receipts.finish(this.tasks);
    this.records.finish(this.tasks);
  }

  /** Takes the calls before a line, and gives their tasks. */
  #judge(beforeLine: number): Task[] {
    const { decisions } = this.context;
    const isDue = ({ line }: SourceLine) => line < beforeLine;
    const due = decisions.splice(0, decisions.findLastIndex(isDue) + 1);
    // The graph is linked first, since the check of orders follows its edges.
    const tasks = this.tasks.judge(isDue);
    checkOrders(this.context, due);
    this.budgets.judge(beforeLine);
    this.revocations.judge(due);
    this.restrictions.judge(due, isDue);
    return tasks;
  }
}
