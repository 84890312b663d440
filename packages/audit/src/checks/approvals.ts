import { digest, type JsonObject } from '@actect/core';
import { quote } from '@actect/core/internal';
import { type ApprovalClaims, type DecisionEvidence, verifyApproval } from '@actect/guard';
import { isMisdated } from '../clock.js';
import { type Context, type Decision, type Entry, obtain, payloadOf } from '../context.js';
import type { Mandates } from './mandates.js';
import { readStatementClaims } from './statement.js';

/** An approval or a denial, as one entry holds it. */
interface Answer extends Entry {
  readonly id: string;
  readonly token: string;
  readonly audience: string;
  readonly chain: string;
  readonly claims: ApprovalClaims;
  readonly isFirst: boolean;
}

const callKey = (audience: string, approvalId: string) => JSON.stringify([audience, approvalId]);

export class Approvals {
  readonly #answers: Answer[] = [];
  /** By source and the token's digest. */
  readonly #cited = new Map<string, Answer>();
  readonly #ids = new Map<string, string>();
  /** The call that ran on each pending id. */
  readonly #uses = new Map<string, Decision>();
  readonly #context: Context;

  constructor(context: Context) {
    this.#context = context;
  }

  /** Gives the approver's name, if the token can be read. */
  add(
    { token, audience, chain }: { token: string; audience: string; chain: string },
    entry: Entry,
  ): string | undefined {
    const { notes } = this.#context;
    const claims = readStatementClaims<ApprovalClaims>(token, notes, 'AUDIT_APPROVAL_INVALID', entry);
    if (!claims) return undefined;
    const payload = payloadOf(token);
    const isFirst = !this.#ids.has(payload);
    const id = obtain(this.#ids, payload, () => `a${++notes.counts.approvals}`);
    const answer = { ...entry, id, token, audience, chain, claims, isFirst };
    this.#answers.push(answer);
    this.#cited.set(`${entry.source} ${digest(token)}`, answer);
    return claims.iss;
  }

  /** The id of the answer that a decision cites. */
  idOf({ approval }: DecisionEvidence, { source }: Entry): string | undefined {
    return this.#cited.get(`${source} ${approval}`)?.id;
  }

  /** Checks that a call which needed an approval ran on one of its own. */
  async use(
    decision: Decision,
    evidence: DecisionEvidence,
    args: JsonObject | undefined,
    salt: string | undefined,
  ) {
    const { notes, trust, settings } = this.#context;
    const { task, audience, time: now } = decision;
    const answer = this.#cited.get(`${decision.source} ${evidence.approval}`);
    if (!answer) {
      if (this.#context.stateOf(decision).unfinished.approvals.delete(evidence.approval ?? '')) return;
      const message = `${quote(task.action)} needs an approval, and ran without one that an earlier entry holds`;
      return notes.error('AUDIT_APPROVAL_MISSING', decision, message);
    }
    const id = evidence.approvalId ?? '';
    const call = args && salt !== undefined ? { arguments: args, salt } : 'unchecked';
    const expected = { id, audience, chain: task.chain.links, action: task.action, call } as const;
    try {
      const { approved } = await verifyApproval(answer.token, trust, {
        ...expected,
        now,
        clockTolerance: settings.clockTolerance,
      });
      if (!approved)
        return notes.error('AUDIT_RAN_DENIED', decision, `${quote(task.action)} ran on a denial`);
    } catch (error) {
      return notes.refusal(
        'AUDIT_APPROVAL_INVALID',
        decision,
        `${quote(task.action)} ran on an approval that does not hold`,
        error,
      );
    }
    if (decision.isCopy) return;
    if (call === 'unchecked') notes.caveat('APPROVED_ARGUMENTS');
    const first = obtain(this.#uses, callKey(audience, id), () => decision);
    if (first !== decision) {
      notes.error(
        'AUDIT_APPROVAL_REUSED',
        decision,
        `its approval was used up on ${this.#context.where(first, decision)}`,
      );
    }
  }

  /** Waits for the end, since an overseer may write to a ledger that has not seen the mandate. */
  async finish(mandates: Mandates): Promise<void> {
    const { notes, trust, settings, run } = this.#context;
    for (const answer of this.#answers) {
      const { id, source, line, time, token, audience, claims } = answer;
      const chain = mandates.find(answer.chain);
      if (answer.isFirst)
        run?.approvals.push({ id, source, line, time, valid: true, token, claims, mandate: chain?.leaf.id });
      if (!chain) {
        notes.caveat('APPROVALS');
        continue;
      }
      try {
        const expected = { id: claims.jti, audience, chain: chain.links, action: claims.action };
        await verifyApproval(token, trust, {
          ...expected,
          call: 'unchecked',
          now: time,
          clockTolerance: settings.clockTolerance,
        });
        if (!claims.approved) this.#checkDenial(answer);
      } catch (error) {
        notes.refusal('AUDIT_APPROVAL_INVALID', answer, 'the approval does not verify', error);
      }
    }
  }

  /** An unused approval can still be denied. The denial reaches the ledger a moment before the store. */
  #checkDenial(denial: Answer): void {
    const { notes, settings } = this.#context;
    const call = this.#uses.get(callKey(denial.audience, denial.claims.jti));
    if (!call || !denial.isFirst) return;
    const message = `${quote(call.task.action)} ran after the denial on ${this.#context.where(denial, call)}`;
    const isLater = call.time > denial.time + settings.clockTolerance;
    if (isLater && !isMisdated(this.#context, call, denial)) notes.error('AUDIT_RAN_DENIED', call, message);
    else if (call.source === denial.source && call.line > denial.line) {
      notes.notice('AUDIT_IN_FLIGHT', call, `${message}, so soon that the guard may not have seen it`);
    }
  }
}
