// Decides calls under a policy with the guard's own functions, and runs nothing.
import { generateKey, issueMandate, type Mandate } from '@actect/act';
import { systemClock } from '@actect/core/internal';
import type { Mark } from '@actect/guard/internal';
import { chargeBudget, marksSetBy, type Spending, weighTerms, withMark } from '@actect/guard/internal';
import { type Call, decide } from '@actect/mcp-bind';
import { authorityOf } from '../granting.js';
import { assertPresetsHeld, chosenActions } from '../policy/capabilities.js';
import type { Policy } from '../policy/policy.js';
import { withOtherSpellings } from '../policy/roots.js';
import type { KeptCall } from './kept-calls.js';

export interface TrialVerdict {
  readonly verdict: 'allowed' | 'pending' | 'refused';
  readonly code?: string;
  readonly rule?: string;
  /** It never repeats an argument's value. */
  readonly reason?: string;
}

/** One agent's calls under one fresh mandate, whose budgets, totals and marks carry over from call to call. */
export class Trial {
  readonly #mandate: Mandate;
  #spending: Spending = {};
  #marks: Mark[] = [];
  #order = 0;

  private constructor(mandate: Mandate) {
    this.#mandate = mandate;
  }

  /** Signs with a key that nobody trusts or keeps, and so refuses a policy that could not be signed. */
  static async of(policy: Policy): Promise<Trial> {
    assertPresetsHeld(policy);
    const actions = [...chosenActions(policy), ...policy.ask];
    const authority = authorityOf(actions, { ...policy, roots: withOtherSpellings(policy.roots) });
    const input = { iss: 'trial', sub: 'agent', task: { purpose: 'Try a policy' }, ...authority };
    return new Trial(await issueMandate(input, await generateKey()));
  }

  /** With `kept`, the call is decided as of its own time. It counts against later ones only if it ran then. */
  decide(call: Call, kept?: Omit<KeptCall, 'call'>): TrialVerdict {
    const { time = systemClock(), facts, continues, audience = '' } = kept?.decision ?? {};
    // Where a link led was judged against other folders, but the guard's own files are out of reach under any policy.
    const ruling = decide([this.#mandate], call, { guardFilesUntouched: facts?.guardFilesUntouched });
    if (!ruling.allowed)
      return { verdict: 'refused', code: ruling.code, rule: ruling.rule, reason: ruling.reason };

    const root = this.#mandate.claims;
    const past = { marks: this.#marks, spendingAt: () => this.#spending };
    const round = continues === undefined ? undefined : {};
    const { budgets, refusal, cause } = weighTerms(ruling, root, past, time, round);
    if (refusal)
      return { verdict: 'refused', code: refusal.code, rule: refusal.rule, reason: refusal.reason };

    // A call that waited was sent again once it was approved, and would otherwise count twice.
    if (kept?.ran ?? true) {
      for (const budget of budgets) this.#spending = chargeBudget(this.#spending, budget, time);
      const step = { action: call.action, audience, time, store: '', order: this.#order++ };
      this.#marks = marksSetBy(ruling.marks, root, step).reduce(withMark, this.#marks);
    }
    if (!cause) return { verdict: 'allowed' };
    return { verdict: 'pending', code: 'MCP_APPROVAL_PENDING', rule: cause.rule, reason: cause.reason };
  }
}
