// A later round of a call pays nothing and needs no approval, so each must have an earlier round of its own.
import { type Context, type Decision, ran } from '../context.js';
import type { Tasks } from './tasks.js';

export class Rounds {
  readonly #claims: { decision: Decision; continues: string }[] = [];
  readonly #context: Context;

  constructor(context: Context) {
    this.#context = context;
  }

  add(decision: Decision, continues: string): void {
    this.#claims.push({ decision, continues });
  }

  /** Waits for the end, since the earlier round may be in another replica's ledger. */
  finish(tasks: Tasks): void {
    const { notes, run } = this.#context;
    const used = new Set<Decision>();
    for (const { decision, continues } of this.#claims) {
      const earlier = tasks.find(decision.task.iss, continues)?.decision;
      if (!earlier && this.#context.stateOf(decision).unfinished.rounds.delete(continues)) continue;
      const fault = earlier
        ? faultOf(earlier, decision, used)
        : "is in none of the sources (give every replica's ledger)";
      if (fault)
        notes.error(
          'AUDIT_CONTINUATION_INVALID',
          decision,
          `it ran free as a later round, but the earlier one ${fault}`,
        );
      if (fault || !earlier) continue;
      used.add(earlier);
      if (!earlier.argumentsHash || !decision.argumentsHash) notes.caveat('CONTINUED_ARGUMENTS');
      run?.edges.push({ kind: 'continues', from: earlier.id, to: decision.id });
    }
  }
}

function faultOf(earlier: Decision, later: Decision, used: ReadonlySet<Decision>): string | undefined {
  const isSameCall =
    earlier.audience === later.audience &&
    earlier.task.action === later.task.action &&
    earlier.task.chain.leaf === later.task.chain.leaf &&
    (!earlier.argumentsHash || !later.argumentsHash || earlier.argumentsHash === later.argumentsHash);
  if (!isSameCall) return 'is another call';
  // A strict order also rules out rounds that continue each other, of which none would have paid.
  if (earlier.store !== later.store || earlier.order >= later.order)
    return 'did not come before it in the same store';
  if (!ran(earlier) || earlier.closing?.outcome !== 'input_required')
    return 'did not end by asking for input';
  return used.has(earlier) ? 'had been continued already' : undefined;
}
