// A segment of a ledger opens with all that later calls depend on, so that neither a rebuild nor an audit needs the
// segments before it. The writer and the auditor both work it out here, from the segment that has just ended.
// An audit compares the two, so any change to what this file carries needs a new version of the evidence.
import { digest } from '@actect/core';
import { decodeEct, type EctClaims } from '@actect/ect';
import type { JEPEvent } from '@actect/jep-ledger';
import type { EntryEvidence, Evidence, SegmentEvidence, Unfinished } from '../evidence/format.js';
import { MAX_CLOCK_TOLERANCE } from '../limits.js';
import { knownChainsIn } from '../state/known-chains.js';
import { expiryOf, SECONDS_KEPT_PAST_THEIR_END } from '../state/mandate-rows.js';
import { marksKeyOf } from '../state/restrictions.js';
import { chainDigest } from '../tokens/identity.js';
import { laterOf, stepOf } from './anchor.js';
import { Authority } from './authority.js';
import { inPortions } from './portions.js';
import { stateEntries } from './state-entries.js';

/** No store keeps an unused approval, or a call that waits for input, as long as this. */
const SECONDS_AWAITED = 7 * 24 * 3600;

/** What cites a mandate may be written this long after the mandate's own entry, even if that has expired. */
const SECONDS_CITED = 600;

const UNFINISHED_IN_AN_ENTRY = 1000;

const sorted = <Value>(pairs: Iterable<[string, Value]>) =>
  [...pairs].sort(([first], [second]) => Number(first > second) - Number(first < second));

/** What the events of one segment, from its first, leave for the next to open with. */
export class SegmentState {
  /** Whether the segment holds anything besides its opening. */
  hasNews = false;
  /** Filled as of no time, since that of the next opening is not known yet. */
  readonly #authority = new Authority(0);
  /** By digest. */
  readonly #chains = new Map<string, { chain: string[]; granted?: true; until: number }>();
  readonly #unfinished = {
    calls: new Map<string, string>(),
    rounds: new Map<string, number>(),
    approvals: new Map<string, number>(),
  };
  readonly #summary: Pick<SegmentEvidence, 'earliest' | 'latest' | 'lastCall'> = {};
  #first = '';
  #step: ReturnType<typeof stepOf>;
  #openingEntriesLeft = 0;
  #nextSweep = 0;

  /** `ectClaims` are those of a decision's ECT, if the caller has decoded it already. */
  add(event: JEPEvent, evidence: Evidence | undefined, ectClaims?: EctClaims): void {
    if (event.sequence === 0) this.#first = event.event_hash;
    if (!evidence) return;
    this.#authority.add(evidence, ectClaims);
    this.#step = laterOf(this.#step, stepOf(evidence));
    if (evidence.kind === 'segment') {
      [this.#first, this.#openingEntriesLeft] = [evidence.first, evidence.entries];
      return;
    }
    const isOfOpening = this.#openingEntriesLeft-- > 0;
    if (!isOfOpening) this.#date(evidence);
    if (evidence.kind === 'mandate')
      this.#addChain(evidence, isOfOpening ? 0 : evidence.time + SECONDS_CITED);
    else this.#follow(event.call_id, evidence, ectClaims);
  }

  /** The next segment's first entries. */
  opening(now: number): EntryEvidence[] {
    // A clock that is far ahead when an idle ledger is cut must not make anything seem to have ended.
    const since = Math.min(now, this.#summary.lastCall ?? this.#summary.latest ?? 0) - MAX_CLOCK_TOLERANCE;
    const { mandates, marks, pause, ects } = this.#authority;
    const lastingMarks = [...marks.values()]
      .flat()
      .filter(({ until }) => until + SECONDS_KEPT_PAST_THEIR_END >= since);
    const entries: EntryEvidence[] = [
      ...sorted(this.#chains)
        .filter(([, { until }]) => until >= since)
        .map(([, { chain, granted }]) => ({ kind: 'mandate' as const, chain, granted })),
      ...stateEntries(
        sorted(mandates).filter(([, row]) => expiryOf(row) >= since),
        {
          marks: sorted(lastingMarks.map((mark) => [marksKeyOf(mark) + mark.name, mark])).map(
            ([, mark]) => mark,
          ),
          pause,
        },
        sorted(ects).filter(([, until]) => until >= since),
      ),
      ...this.#unfinishedEntries(since - SECONDS_AWAITED),
    ];
    return [
      { kind: 'segment', entries: entries.length, first: this.#first, ...this.#summary, ...this.#step },
      ...entries,
    ];
  }

  #date({ kind, time }: Evidence): void {
    const summary = this.#summary;
    this.hasNews = true;
    summary.earliest = Math.min(summary.earliest ?? time, time);
    summary.latest = Math.max(summary.latest ?? time, time);
    if (kind !== 'decision') return;
    summary.lastCall = time;
    if (time < this.#nextSweep) return;
    this.#nextSweep = time + 2 * MAX_CLOCK_TOLERANCE;
    const { ects } = this.#authority;
    for (const [identity, until] of ects) if (until < time - 2 * MAX_CLOCK_TOLERANCE) ects.delete(identity);
  }

  /** An ancestor may outlive the mandate, so each is kept as a chain of its own. */
  #addChain(entry: EntryEvidence & { kind: 'mandate' }, citedUntil: number): void {
    for (const { tokens: chain, until } of knownChainsIn(entry)) {
      const known = this.#chains.get(chainDigest(chain));
      this.#chains.set(chainDigest(chain), {
        chain,
        granted: known?.granted ?? entry.granted,
        until: Math.max(known?.until ?? 0, until, chain.length === entry.chain.length ? citedUntil : 0),
      });
    }
  }

  #follow(callId: string, evidence: Evidence, ectClaims: EctClaims | undefined): void {
    const { calls, rounds, approvals } = this.#unfinished;
    if (evidence.kind === 'approval') approvals.set(digest(evidence.token), evidence.time);
    if (evidence.kind === 'decision') {
      calls.set(callId, String((ectClaims ?? decodeEct(evidence.ect).claims).jti));
      if (evidence.verdict !== 'allowed' && evidence.enforced) return;
      if (evidence.approval !== undefined) approvals.delete(evidence.approval);
      if (evidence.continues !== undefined) rounds.delete(evidence.continues);
    }
    if (evidence.kind === 'outcome') {
      const ect = calls.get(callId);
      if (ect !== undefined && evidence.outcome === 'input_required') rounds.set(ect, evidence.time);
      calls.delete(callId);
    }
    if (evidence.kind !== 'state') return;
    for (const [id, ect] of Object.entries(evidence.unfinished?.calls ?? {})) calls.set(id, ect);
    for (const name of ['rounds', 'approvals'] as const)
      for (const [id, time] of Object.entries(evidence.unfinished?.[name] ?? {}))
        this.#unfinished[name].set(id, time);
  }

  *#unfinishedEntries(since: number): Generator<EntryEvidence> {
    for (const [name, found] of Object.entries(this.#unfinished)) {
      const awaited = sorted<string | number>(found).filter(
        ([, time]) => typeof time !== 'number' || time >= since,
      );
      for (const portion of inPortions(awaited, UNFINISHED_IN_AN_ENTRY))
        yield { kind: 'state', unfinished: { [name]: Object.fromEntries(portion) } as Unfinished };
    }
  }
}
