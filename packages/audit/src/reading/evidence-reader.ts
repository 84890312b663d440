// Takes one source's events in order, checks that evidence and event fit, and hands the evidence to its check.
import { quote } from '@actect/core/internal';
import { type EntryEvidence, type Evidence, type OutcomeEvidence, readEvidence } from '@actect/guard';
import type { JEPEvent } from '@actect/jep-ledger';
import { toolName } from '../binding.js';
import type { OpenCall, ReadRequest } from '../checks/calls.js';
import type { Checks } from '../checks/checks.js';
import { describeStepBack, noteClockStep } from '../clock.js';
import type { Entry, SourceState } from '../context.js';
import type { FindingSite } from '../notes.js';
import type { PlainCall, RunCall } from '../run.js';
import { showRejections } from '../run-builder.js';
import type { SourceLine } from '../source-line.js';
import { Openings } from './openings.js';

const ENTRY_PREFIX = 'actect.';

type Open = Pick<JEPEvent, 'actor' | 'tool_name'> & { call?: OpenCall; plain?: PlainCall };

export class EvidenceReader {
  /** The last event that rests on a retired key. */
  lastRetiredUse: (SourceLine & { sequence: number }) | undefined;
  /** The calls that have begun and not ended. */
  readonly open = new Map<string, Open>();
  readonly #checks: Checks;
  readonly #sourceState: SourceState;
  /** The calls that carry no evidence, though their names are an action's. */
  readonly #bareActions: (SourceLine & { name: string })[] = [];
  /** The shown calls that started the MCP tasks whose end is not known yet. */
  readonly #startedTasks = new Map<string, RunCall>();
  readonly #openings: Openings;
  #maySettle: boolean;
  #isReversed = false;
  #lastTime = 0;

  constructor(
    checks: Checks,
    sourceState: SourceState,
    options: { isSelection: boolean; maySettle: boolean },
  ) {
    this.#openings = new Openings(checks.context, sourceState, options);
    this.#maySettle = options.maySettle;
    this.#checks = checks;
    this.#sourceState = sourceState;
  }

  /** Returns a promise only if the event needs one, as most do not. */
  read(event: JEPEvent, line: number, readRequest?: ReadRequest): Promise<void> | undefined {
    const place = { source: this.#sourceState.index, line };
    const open = this.open.get(event.call_id);
    const ends = event.execution_state === 'succeeded' || event.execution_state === 'failed';
    if (ends) this.open.delete(event.call_id);
    if (open?.call && (open.actor !== event.actor || open.tool_name !== event.tool_name)) {
      this.#misfit({ ...place, id: open.call.id }, 'the event names another actor or tool than its decision');
    }

    let evidence: Evidence | undefined;
    try {
      evidence = readEvidence(event);
    } catch (error) {
      this.#checks.context.notes.refusal(
        'AUDIT_EVIDENCE_MALFORMED',
        place,
        'the evidence cannot be read',
        error,
      );
      return undefined;
    }
    if (!evidence) return void this.#readBare(event, place, open, ends);

    const entry = { source: place.source, line, time: evidence.time };
    this.#checkTime(entry);
    this.#openings.add(event, evidence, entry);
    this.#date(event, entry);
    if ('writer' in evidence || evidence.kind === 'rebuild' || evidence.kind === 'segment')
      this.#sourceState.isHome = true;
    if (evidence.kind === 'outcome') return void this.#close(evidence, event, entry, open?.call);
    return this.#verify(evidence, event, entry, open, readRequest);
  }

  /** A plain archive may call its tools what it likes. In a guard's ledger, an action without a decision is a hole. */
  finish(): void {
    if (this.#sourceState.chains.size === 0 && this.#sourceState.audiences.size === 0) return;
    for (const { name, ...place } of this.#bareActions) {
      this.#checks.context.notes.error(
        'AUDIT_EVIDENCE_MISSING',
        place,
        `${quote(name)} was called, and no decision was recorded`,
      );
    }
  }

  async #verify(
    evidence: Exclude<Evidence, OutcomeEvidence>,
    event: JEPEvent,
    entry: Entry,
    open: Open | undefined,
    readRequest: ReadRequest | undefined,
  ): Promise<void> {
    const { context, calls } = this.#checks;
    const { actor, tool_name, execution_state: state } = event;
    const retiredBefore = context.retiredKeyUses;
    if (evidence.kind === 'decision') {
      const { call, claims } = await calls.addDecision(evidence, entry, event, readRequest);
      this.#openings.carry(event, evidence, claims);
      if (state === 'requested' && !open) this.open.set(event.call_id, { actor, tool_name, call });
      else this.#misfit(call, "the decision is not on its call's first event");
    } else {
      const actors = await this.#enter(evidence, entry, this.#openings.roleOf(event));
      const isEntry =
        state === 'succeeded' &&
        tool_name === ENTRY_PREFIX + evidence.kind &&
        (!open || open.tool_name === tool_name);
      if (!isEntry || open?.call)
        this.#misfit(entry, `the ${evidence.kind} is not on the last event of an entry of its own`);
      else if (actors[0] !== undefined && !actors.includes(actor)) {
        this.#misfit(
          entry,
          `the event's actor is ${quote(actor)}, and the ${evidence.kind} is from ${quote(actors[0])}`,
        );
      }
    }
    if (context.retiredKeyUses > retiredBefore) this.lastRetiredUse = { ...entry, sequence: event.sequence };
  }

  /** Gives the actors that the entry's event may name. */
  async #enter(
    evidence: EntryEvidence,
    entry: Entry,
    inOpening: ReturnType<Openings['roleOf']>,
  ): Promise<(string | undefined)[]> {
    const { context, mandates, calls, approvals, revocations, restrictions, receipts, records } =
      this.#checks;
    if (evidence.kind === 'segment') {
      if (this.#maySettle) this.#checks.settle(entry);
      return [];
    }
    if (inOpening === 'repeated' && (evidence.kind === 'mandate' || evidence.kind === 'state')) return [];
    if (evidence.kind === 'mandate')
      return [
        (await mandates.add(evidence.chain, entry, evidence.granted || inOpening !== undefined))?.leaf.claims
          .iss,
      ];
    if (evidence.kind === 'approval') return [approvals.add(evidence, entry), evidence.audience];
    if (evidence.kind === 'rejections') {
      for (const count of Object.values(evidence.counts)) context.notes.counts.rejections += count;
      showRejections(context, entry, evidence);
      return [evidence.audience];
    }
    if (evidence.kind === 'state') {
      this.#checks.carried.add(evidence, entry);
      if (inOpening || this.#sourceState.verdict.kind === 'bundle')
        this.#checks.carried.addUnfinished(evidence, entry);
      restrictions.addCarried(evidence, entry);
      return [];
    }
    if (evidence.kind === 'directive') {
      const { token, audience, store, order } = evidence;
      return [await restrictions.addDirective(token, { ...entry, audience, store, order })];
    }
    if (evidence.kind === 'rebuild') {
      context.notes.notice(
        'AUDIT_STORE_REBUILT',
        entry,
        `the guards' store was rebuilt from the ledger (${quote(evidence.cause)})`,
      );
      return [];
    }
    if (evidence.kind === 'recovery') {
      const message = `this log continues ${quote(evidence.log)}, which was set aside after damage or a restore; earlier calls are in that log`;
      context.notes.notice('AUDIT_RECOVERED', entry, message);
      return [];
    }
    const chain = mandates.cited(evidence.chain, entry);
    if (!chain) return [];
    if (evidence.kind === 'revocation') {
      const { audience, store, order } = evidence;
      return [await revocations.add(evidence, chain, { ...entry, audience, store, order })];
    }
    // An agent's entries are compared with the calls only at the end.
    this.#maySettle = false;
    if (evidence.kind === 'ect') await calls.addToken(evidence, chain, entry);
    else if (evidence.kind === 'receipt') await receipts.add(evidence.token, entry);
    else await records.add(evidence.token, chain, entry);
    return [chain.leaf.claims.sub];
  }

  #close(
    { outcome, outputHash, textHash, task }: OutcomeEvidence,
    event: JEPEvent,
    entry: Entry,
    call: OpenCall | undefined,
  ): void {
    if (!call) {
      const { unfinished, earlierCallEnds } = this.#sourceState;
      const ect = unfinished.calls.get(event.call_id);
      if (ect !== undefined && outcome === 'input_required') unfinished.rounds.add(ect);
      if (unfinished.calls.delete(event.call_id)) earlierCallEnds.add(event.sequence);
      else this.#misfit(entry, 'the outcome belongs to no decision');
      return;
    }
    const { id, verdict, decision } = call;
    const site = { source: entry.source, line: entry.line, id };
    const went = outcome === 'succeeded' || outcome === 'input_required';
    if (event.execution_state !== (went ? 'succeeded' : 'failed')) {
      this.#misfit(site, `the event's state is "${event.execution_state}", and its outcome "${outcome}"`);
    }
    const isStopped = (word: string) => word === 'refused' || word === 'pending';
    if ((isStopped(verdict) || isStopped(outcome)) && verdict !== outcome) {
      this.#misfit(site, `the call's verdict is "${verdict}", and its outcome "${outcome}"`);
    }
    if (decision) {
      decision.closing = {
        line: entry.line,
        time: entry.time,
        sequence: event.sequence,
        hash: event.event_hash,
        outcome,
        outputHash,
        textHash,
      };
      // A bundle may have been made while the call still ran, and a later source hold its end.
      const first = decision.task.decision;
      if (first?.id === id && !first.closing) first.closing = decision.closing;
    }
    const shown = this.#checks.context.shown.get(id);
    if (shown) Object.assign(shown, { outcome, outputHash, endedAt: entry.time });
    if (task) this.#followTask(task, shown);
  }

  #followTask({ id, state }: NonNullable<OutcomeEvidence['task']>, call: RunCall | undefined): void {
    const start = state === 'started' ? call : this.#startedTasks.get(id);
    if (!start) return;
    if (state === 'started') {
      // An earlier source may have told the end already.
      start.task ??= state;
      this.#startedTasks.set(id, start);
    } else {
      start.task = state;
      this.#startedTasks.delete(id);
    }
  }

  #readBare(event: JEPEvent, place: SourceLine, open: Open | undefined, ends: boolean): void {
    const { notes } = this.#checks.context;
    const { actor, tool_name, execution_state: state } = event;
    this.#openings.pass(event);
    if (ends && (open?.call || tool_name.startsWith(ENTRY_PREFIX))) {
      notes.error(
        'AUDIT_EVIDENCE_MISSING',
        { ...place, id: open?.call?.id },
        `${quote(tool_name)} ends without its evidence`,
      );
    }
    if (open?.plain) open.plain.state = state;
    if (open || ends) return;

    const isRepair = actor === 'jep-ledger' && tool_name === 'ledger.repair';
    if (isRepair)
      notes.notice('AUDIT_REPAIRED', place, 'a writer repaired a last line that a crash had torn');
    const plain = isRepair || tool_name.startsWith(ENTRY_PREFIX) ? undefined : this.#addPlain(event, place);
    this.open.set(event.call_id, { actor, tool_name, plain });
  }

  #addPlain(
    { actor, tool_name: name, delegation_lineage, execution_state: state }: JEPEvent,
    place: SourceLine,
  ): PlainCall {
    const { notes, run, settings } = this.#checks.context;
    const plain = { ...place, actor, lineage: [...delegation_lineage], state };
    notes.counts.plainCalls++;
    notes.caveat('PLAIN_CALLS');
    run?.plainCalls.push(plain);
    const isAction = name.startsWith('mcp.') || toolName(name) !== undefined;
    if (isAction && this.#bareActions.length <= settings.maxFindingsPerCode)
      this.#bareActions.push({ ...place, name });
    return plain;
  }

  /** A period's range is known before its events are read, and its dates are taken from them. */
  #date({ sequence }: JEPEvent, { time }: Entry): void {
    const { verdict } = this.#sourceState;
    if (!verdict.range || sequence < verdict.range.start || sequence >= verdict.range.end) return;
    const { since = time, until = time } = verdict.period ?? {};
    verdict.period = { since: Math.min(since, time), until: Math.max(until, time) };
  }

  #checkTime(entry: Entry): void {
    const { context } = this.#checks;
    const { latest } = this.#sourceState;
    const isReversed = entry.time < latest.time - context.settings.clockTolerance;
    // Each step back is reported once, and not again for the entries that follow while the clock catches up.
    const isNewStep = !this.#isReversed || entry.time < this.#lastTime - context.settings.clockTolerance;
    if (isReversed && isNewStep) noteClockStep(context, entry, describeStepBack(context, latest, entry));
    this.#isReversed = isReversed;
    this.#lastTime = entry.time;
    if (entry.time >= latest.time) this.#sourceState.latest = entry;
  }

  #misfit(site: FindingSite, message: string): void {
    this.#checks.context.notes.error('AUDIT_EVIDENCE_MISFIT', site, message);
  }
}
