// A segment opens with entries that restate what the earlier segments left. An audit that has read those works the
// entries out again. One that begins at the opening takes them on trust, and says so.
import { digestJson, type JsonValue } from '@actect/core';
import type { EctClaims } from '@actect/ect';
import type { EntryEvidence, Evidence } from '@actect/guard';
import { EVENTS_IN_AN_ENTRY, type SegmentEvidence, SegmentState } from '@actect/guard/internal';
import type { JEPEvent } from '@actect/jep-ledger';
import type { Context, Entry, SourceState } from '../context.js';
import { asRefusal } from '../errors.js';

const digestOf = (evidence: object) =>
  digestJson(JSON.parse(JSON.stringify({ ...evidence, version: undefined, time: undefined })) as JsonValue);

export class Openings {
  /** Absent where the events that are read are only a selection. */
  #state: SegmentState | undefined;
  /** The entries that the current opening has yet to show, last first. */
  #expected: EntryEvidence[] = [];
  /** The sequence of the latest opening's last event. */
  #end = -1;
  #isTrusted = false;
  /** Whether no evidence has been read, and the reading did not begin with the log. */
  #isFirst = true;
  readonly #context: Context;
  readonly #sourceState: SourceState;

  constructor(context: Context, sourceState: SourceState, { isSelection }: { isSelection: boolean }) {
    this.#context = context;
    this.#sourceState = sourceState;
    this.#state = isSelection ? undefined : new SegmentState();
  }

  /** Says whether an event is of an opening, and if so whether that is taken on trust or only repeats what was read. */
  roleOf({ sequence }: JEPEvent): 'trusted' | 'repeated' | undefined {
    if (sequence > this.#end) return undefined;
    return this.#isTrusted ? 'trusted' : 'repeated';
  }

  /** Takes each event that has no evidence. */
  pass(event: JEPEvent): void {
    if (event.sequence === 0) this.#isFirst = false;
    this.#state?.add(event, undefined);
  }

  /** A decision must also be given to `carry`, once its ECT has been read. */
  add(event: JEPEvent, evidence: Evidence, entry: Entry): void {
    if (event.sequence === 0) this.#isFirst = false;
    if (evidence.kind === 'segment') this.#begin(event, evidence, entry);
    this.#isFirst = false;
    const expected = this.#expected.pop();
    if (expected && digestOf(expected) !== digestOf(evidence)) {
      this.#expected = [];
      const message = `the segment's opening does not state what the events before it leave; they call for another ${expected.kind} entry here`;
      this.#context.notes.error('AUDIT_OPENING_MISMATCH', entry, message);
    }
    if (evidence.kind !== 'decision') this.carry(event, evidence);
  }

  /** Works evidence into what the next opening must state. */
  carry(event: JEPEvent, evidence: Evidence, ectClaims?: EctClaims): void {
    try {
      this.#state?.add(event, evidence, ectClaims);
    } catch (error) {
      // A token that cannot be read is reported by its own check.
      if (!(error instanceof TypeError)) asRefusal(error);
    }
  }

  #begin({ sequence }: JEPEvent, { entries, store, order }: SegmentEvidence, entry: Entry): void {
    this.#end = sequence + EVENTS_IN_AN_ENTRY * entries;
    this.#isTrusted = this.#isFirst;
    if (this.#isTrusted) {
      this.#sourceState.opening = { ...entry, store, order };
      this.#context.notes.caveat('EARLIER_SEGMENTS');
    } else this.#expected = this.#state?.opening(entry.time).reverse() ?? [];
    this.#state &&= new SegmentState();
  }
}
