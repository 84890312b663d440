// A call's own evidence: the guard's decision, the agent's copy of the ECT, and the outcome.
import { assertMandateCurrent, type VerifiedMandate } from '@actect/act';
import type { MaybePromise, OwnedKey } from '@actect/core';
import { quote } from '@actect/core/internal';
import type { SignedEctClaims } from '@actect/ect';
import type { DecisionEvidence, KeptRequest, TokenId } from '@actect/guard';
import type { JEPEvent } from '@actect/jep-ledger';
import { describeStepBack, verifyKeptToken } from '../clock.js';
import { type Chain, type Context, type Decision, type Entry, obtain, ran, type Task } from '../context.js';
import type { CallVerdict } from '../run.js';
import { showCall, showDecision } from '../run-builder.js';
import { MAX_WRITE_DELAY } from '../time-limits.js';
import type { Lookahead } from './lookahead.js';
import type { Mandates } from './mandates.js';
import { judge, type RulingChecks } from './rulings.js';
import type { Tasks, TokenUse } from './tasks.js';

/** The other checks that a call's evidence is handed to. */
interface CallChecks extends RulingChecks {
  readonly lookahead: Lookahead;
  readonly mandates: Mandates;
  readonly tasks: Tasks;
}

export type ReadRequest = (ect: TokenId) => MaybePromise<KeptRequest | undefined>;

/** A decision that waits for its closing event. It has no `decision` if its ECT did not verify. */
export interface OpenCall extends Entry {
  readonly id: string;
  readonly verdict: CallVerdict;
  readonly decision?: Decision;
}

type Admitted = { task: Task; claims: SignedEctClaims; key: OwnedKey } | { task?: undefined; id: string };

export class Calls {
  readonly #checks: CallChecks;
  readonly #context: Context;

  constructor(checks: CallChecks, context: Context) {
    this.#checks = checks;
    this.#context = context;
  }

  /** An ECT as its agent recorded it before sending. */
  async addToken(
    evidence: { chain: string; token: string; wit?: string },
    chain: Chain,
    entry: Entry,
  ): Promise<void> {
    const { token, wit, chain: chainDigest } = evidence;
    const begun = this.#checks.lookahead.begunFor(evidence);
    // The entry names no profile, and `poc` is the one that asks less of a token.
    const use = { token, wit, chain, chainDigest, audience: 'unchecked', profile: 'poc', begun } as const;
    const verifyAt = (now: number, clockTolerance: number) => {
      const isAsBegun = now === entry.time && clockTolerance === this.#context.settings.clockTolerance;
      return this.#checks.tasks.verify(isAsBegun ? use : { ...use, begun: undefined }, now, clockTolerance);
    };
    const admitted = await this.#admit(use, entry, verifyKeptToken(this.#context, token, entry, verifyAt));
    const site = { ...entry, id: admitted.task ? admitted.task.id : admitted.id };
    this.#checks.mandates.genuine(chain, site);
    if (!this.#context.shown.has(site.id)) showCall(this.#context, site, token, chain);
  }

  /** Gives the claims of the call's ECT too, if that verified. */
  async addDecision(
    evidence: DecisionEvidence,
    entry: Entry,
    event: JEPEvent,
    readRequest?: ReadRequest,
  ): Promise<{ call: OpenCall; claims?: SignedEctClaims }> {
    const { mandates, tasks } = this.#checks;
    const { notes } = this.#context;
    const { ect: token, wit, chain: chainDigest, audience, profile, action } = evidence;
    const verdict = evidence.enforced ? evidence.verdict : 'unenforced';
    const sourceState = this.#context.stateOf(entry);
    sourceState.audiences.add(audience);

    const begun = this.#checks.lookahead.begunFor(evidence);
    const chain = sourceState.chains.has(chainDigest) ? mandates.find(chainDigest) : undefined;
    const admitted = chain
      ? await this.#admit({ token, wit, chain, chainDigest, audience, profile, action, begun }, entry)
      : { id: tasks.newCall(action) };
    if (!chain || !admitted.task) {
      const call = { ...entry, id: (admitted as { id: string }).id, verdict } as const;
      mandates.cited(chainDigest, call);
      notes.counts[verdict]++;
      showDecision(this.#checks, call, evidence, chain);
      return { call };
    }

    const decision = this.#record(admitted.task, evidence, entry, event.event_hash, verdict);
    if (!decision.isCopy) notes.counts[verdict]++;
    this.#checkFit(decision, evidence, event);
    const mandate = mandates.genuine(chain, decision);
    if (mandate) mandates.checkUse(mandate, audience, decision);
    if (mandate && ran(decision)) this.#checkDate(decision, mandate, admitted.key);
    const judgement =
      mandate &&
      (await judge(this.#checks, decision, evidence, mandate, await readRequest?.(admitted.claims)));
    if (!decision.isCopy) showDecision(this.#checks, decision, evidence, chain, judgement);
    const { source, line, time } = entry;
    return { call: { source, line, time, id: decision.id, verdict, decision }, claims: admitted.claims };
  }

  async #admit(
    use: TokenUse,
    entry: Entry,
    verifying = this.#checks.tasks.verify(use, entry.time),
  ): Promise<Admitted> {
    const { tasks } = this.#checks;
    try {
      const { claims, key } = await verifying;
      const task = tasks.register(use, claims, entry);
      if (task) return { task, claims, key };
      const id = tasks.newCall(claims.exec_act);
      tasks.reportConflict(claims, { ...entry, id });
      return { id };
    } catch (error) {
      const id = tasks.newCall(use.action ?? '');
      this.#context.notes.refusal(
        'AUDIT_ECT_INVALID',
        { ...entry, id },
        "the call's ECT does not hold",
        error,
      );
      return { id };
    }
  }

  #record(
    task: Task,
    evidence: DecisionEvidence,
    entry: Entry,
    eventHash: string,
    verdict: CallVerdict,
  ): Decision {
    const { sourceStates, decisions, notes } = this.#context;
    const { source, line, time } = entry;
    const [audience, store] = [this.#context.intern(evidence.audience), this.#context.intern(evidence.store)];
    const earlier = task.decision
      ? sourceStates.flatMap((sourceState) => sourceState.decisions.get(task) ?? [])
      : [];
    const original = earlier.find((other) => other.eventHash === eventHash);
    const decision: Decision = {
      id: original?.id ?? (task.decision ? this.#checks.tasks.newCall(task.action) : task.id),
      source,
      line,
      time,
      audience,
      store,
      order: evidence.order,
      task,
      eventHash,
      verdict,
      isCopy: original !== undefined,
      followsAdmitted: evidence.profile === 'standard',
      argumentsHash: undefined,
      closing: undefined,
    };
    obtain(this.#context.stateOf(entry).decisions, task, () => decision);
    if (original) return decision;

    // A token may be addressed to several servers, and each store uses it up for itself.
    const first = earlier.find((other) => other.audience === audience || other.store === store);
    if (first)
      notes.error(
        'AUDIT_ECT_REPLAYED',
        decision,
        `its ECT was used up on ${this.#context.where(first, entry)}`,
      );
    task.decision ??= decision;
    decisions.push(decision);
    if (ran(decision)) for (const link of task.chain.links) link.firstRun ??= decision;
    return decision;
  }

  #checkFit(decision: Decision, evidence: DecisionEvidence, event: JEPEvent): void {
    const { notes } = this.#context;
    const { verdict, refusal, enforced } = evidence;
    const { task } = decision;
    const misfit = (message: string) => notes.error('AUDIT_EVIDENCE_MISFIT', decision, message);
    if (event.tool_name !== task.action)
      misfit(`the event names ${quote(event.tool_name)}, and its ECT ${quote(task.action)}`);
    if (event.actor !== task.iss)
      misfit(`the event's actor is ${quote(event.actor)}, and its ECT is from ${quote(task.iss)}`);
    const implied = !refusal ? 'allowed' : refusal.code === 'MCP_APPROVAL_PENDING' ? 'pending' : 'refused';
    if (verdict !== implied || (!enforced && !refusal))
      misfit("the decision's verdict does not fit its refusal");
    // Under `poc` a token need not name its chain, so two ledgers could put it under different ones.
    if (this.#checks.mandates.find(evidence.chain)?.leaf !== task.chain.leaf) {
      misfit(`the same ECT is under another mandate on ${this.#context.where(task, decision)}`);
    }
    const { scope } = this.#context.stateOf(decision);
    if (scope !== undefined && !task.chain.links.some(({ identity }) => identity === scope)) {
      notes.error('AUDIT_BUNDLE_SCOPE', decision, 'the call is not under the mandate that the bundle is for');
    }
  }

  /** The ledger's own earlier entries date a call, whatever time it gives. */
  #checkDate(
    decision: Decision,
    mandate: VerifiedMandate,
    { notAfter = Number.POSITIVE_INFINITY }: OwnedKey,
  ): void {
    const { notes, settings } = this.#context;
    const { latest } = this.#context.stateOf(decision);
    const now = latest.time - MAX_WRITE_DELAY;
    if (decision.time >= now) return;
    const subject = `${describeStepBack(this.#context, latest, decision)}. By the time on line ${latest.line}`;
    try {
      assertMandateCurrent(mandate, { now, clockTolerance: settings.clockTolerance });
      if (now >= notAfter) notes.error('AUDIT_BACKDATED', decision, `${subject}: the agent's key is retired`);
    } catch (error) {
      notes.refusal('AUDIT_BACKDATED', decision, subject, error);
    }
  }
}
