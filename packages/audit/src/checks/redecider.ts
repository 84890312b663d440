import type { RuleOptions, VerifiedMandate } from '@actect/act';
import type { DecisionEvidence } from '@actect/guard';
import type { Ruling } from '@actect/guard/internal';
import { type Call, decide } from '../binding.js';
import type { Decision } from '../context.js';
import { withCertainBudgets, withStandIns } from './stand-ins.js';

export interface Redecided {
  readonly ruling: Ruling;
  /** Whether the ruling passed over a rule that the auditor does not have. */
  readonly lacksRules: boolean;
}

/** All that a ruling depends on, besides the mandate, the rules and the arguments. */
type Question = Pick<DecisionEvidence, 'action' | 'inputActions' | 'definition' | 'facts' | 'matched'> & {
  readonly wasAllowed: boolean;
};

const MAX_REMEMBERED = 1000;
const MAX_KEY_LENGTH = 1024;

/** Decides calls again. Without their arguments most calls put the same few questions, so it remembers the answers. */
export class Redecider {
  readonly #options: RuleOptions;
  readonly #remembered = new Map<string, Redecided>();

  constructor(options: RuleOptions) {
    this.#options = options;
  }

  decide(
    { task, verdict }: Decision,
    evidence: DecisionEvidence,
    mandate: VerifiedMandate,
    call: Call | undefined,
  ): Redecided {
    const { chain, inputActions, definition, facts, matched } = evidence;
    const question = {
      action: task.action,
      inputActions,
      definition,
      facts,
      matched,
      wasAllowed: verdict === 'allowed',
    };
    if (call) return this.#answer(question, mandate, call);

    const key = JSON.stringify([chain, question]);
    let answer = this.#remembered.get(key);
    if (!answer) {
      answer = this.#answer(question, mandate, undefined);
      if (this.#remembered.size === MAX_REMEMBERED) this.#remembered.clear();
      if (key.length <= MAX_KEY_LENGTH) this.#remembered.set(key, answer);
    }
    return answer;
  }

  #answer(question: Question, { chain }: VerifiedMandate, call: Call | undefined): Redecided {
    const { action, inputActions, definition, facts, matched, wasAllowed } = question;
    const toDecide = call ? { definition, ...call } : { definition, action, inputActions };
    // A guard that allows a call claims to know its rules. One that refuses may have lacked them too.
    const standIns = wasAllowed ? withStandIns(this.#options) : undefined;
    const decideAgain = (recorded?: readonly number[]) =>
      decide(chain, toDecide, facts, {
        rules: (standIns ?? this.#options).rules,
        argumentRules: call ? undefined : 'unchecked',
        matched: recorded,
      });
    let ruling = decideAgain();
    const lacksRules = Boolean(standIns?.missing.size);
    // The guard's word on which capability fits counts only where the audit cannot tell for itself.
    if (matched && (lacksRules || !call)) ruling = decideAgain(matched);
    if (lacksRules && ruling.allowed) ruling = withCertainBudgets(ruling, chain, action);
    return { ruling, lacksRules };
  }
}
