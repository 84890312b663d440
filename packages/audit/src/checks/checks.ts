import type { Context } from '../context.js';
import { Approvals } from './approvals.js';
import { Budgets } from './budgets.js';
import { Calls } from './calls.js';
import { Carried } from './carried.js';
import type { Lookahead } from './lookahead.js';
import { Mandates } from './mandates.js';
import { checkOrders } from './orders.js';
import { Receipts } from './receipts.js';
import { Records } from './records.js';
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
    this.budgets = new Budgets(context);
    this.carried = new Carried(context);
    this.rounds = new Rounds(context);
    this.approvals = new Approvals(context);
    this.revocations = new Revocations(context);
    this.restrictions = new Restrictions(context);
    this.receipts = new Receipts(context);
    this.records = new Records(context);
  }

  async finish(): Promise<void> {
    this.mandates.finish();
    // The graph is linked first, since the check of orders follows its edges.
    this.tasks.finish();
    checkOrders(this.context);
    this.budgets.finish();
    this.rounds.finish(this.tasks);
    await this.approvals.finish(this.mandates);
    this.revocations.finish();
    this.restrictions.finish();
    this.receipts.finish(this.tasks);
    this.records.finish(this.tasks);
  }
}
