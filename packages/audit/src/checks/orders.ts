// A store's order is the guard's word. These checks show where it cannot be true.
import { type Context, type Decision, obtain, type Task } from '../context.js';

export function checkOrders(context: Context, decisions: readonly Decision[]): void {
  const { notes } = context;
  const given = new Map<string, Set<number>>();
  for (const decision of decisions) {
    const { store, order, task, followsAdmitted } = decision;
    const orders = obtain(given, store, () => new Set());
    if (orders.has(order)) {
      const message = `its store gave the order ${order} twice: it was rolled back or copied, or the order is invented`;
      notes.notice('AUDIT_ORDER_REUSED', decision, message);
    }
    orders.add(order);

    for (const { decision: earlier } of followsAdmitted ? (task.pred as Task[]) : []) {
      if (earlier?.store !== store || earlier.order < order || !hadEnded(earlier, decision)) continue;
      const message = `its store's order puts it before the call that the agent says it follows, on ${context.where(earlier, decision)}`;
      notes.error('AUDIT_ORDER_IMPOSSIBLE', decision, message);
    }
  }
}

/** Within one ledger, the lines can confirm what the agent says. */
function hadEnded({ source, closing }: Decision, later: Decision): boolean {
  return closing !== undefined && (source !== later.source || closing.line < later.line);
}
