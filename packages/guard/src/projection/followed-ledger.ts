import {
  type AppendOnlyEventArchive,
  ArchiveTamperError,
  type JEPEvent,
  type NewEvent,
} from '@actect/jep-ledger';
import { BEGINNING, type Position, type Tail, tailOf } from '@actect/jep-ledger/internal';
import type { EntryEvidence, Evidence, StorePosition } from '../evidence/format.js';
import { readEvidence } from '../evidence/read.js';
import { eventsOfEntry, refuseIfUnwritable } from '../evidence/recorder.js';
import type { GuardStore } from '../state/store.js';
import { type Anchor, laterOf, readAnchor, stepOf } from './anchor.js';
import { Authority } from './authority.js';

/** The actor of the entries that keep a store and its ledger in step. */
export const KEEPER = 'actect';

/** Evidence of a later release is for an audit to refuse. Its step still counts. */
export const stepIn = ({ metadata }: NewEvent) => stepOf(metadata?.actect as Evidence | undefined);

/** A ledger, with the latest step that any of its writers has cited in it. */
export class FollowedLedger {
  latest: StorePosition | undefined;
  /** A place that a power cut cannot take back. */
  durable: Position = BEGINNING;
  /** The hash of the first event, once the whole ledger has been read. */
  first: string | undefined;
  /** Release 0.1.0 lets a revocation's row lapse with its mandate, so such a row must be written anew. */
  hasOldRevocation = false;
  readonly #tail: Tail;
  #catchingUp: Promise<void> | undefined;
  #appending = 0;

  constructor(archive: AppendOnlyEventArchive) {
    this.#tail = tailOf(archive);
  }

  /**
   * Reads from the place that a store has applied to the end, and follows from there. Says false if this is a new
   * ledger, which does not pass through that place, and throws if it is an older copy of the store's own.
   */
  async follow(anchor: Anchor | undefined): Promise<boolean> {
    const applied = anchor?.applied ?? BEGINNING;
    await this.catchUp();
    const end = this.#tail.position();
    const note = (event: JEPEvent) => {
      const step = stepIn(event);
      this.latest = laterOf(this.latest, step);
      if (event.sequence === 0) this.first = event.event_hash;
      if (step && step.writer === undefined && event.tool_name === 'actect.revocation')
        this.hasOldRevocation = true;
    };
    let isPassed = true;
    await this.#tail.read(applied, end, note).catch((error) => {
      if (applied.size === 0 || !(error instanceof ArchiveTamperError)) throw error;
      // The place is a byte offset, which a change of line endings spoils.
      [this.latest, isPassed] = [undefined, false];
      return this.#tail.read(BEGINNING, end, (event) => {
        note(event);
        isPassed ||= event.event_hash === applied.hash;
      });
    });
    const isOwnLedger =
      (this.first !== undefined && this.first === anchor?.first) ||
      (this.latest?.writer !== undefined && this.latest.store === anchor?.store);
    if (!isPassed && isOwnLedger) {
      throw new ArchiveTamperError(
        'LEDGER_TRUNCATED',
        `the ledger lacks its event ${applied.size - 1}, which the store has seen: it was cut, or restored from an older copy`,
      );
    }
    this.#tail.watch(note, 'cursor');
    this.durable = end;
    return isPassed;
  }

  catchUp(): Promise<void> {
    this.#catchingUp ??= this.#tail
      .catchUp({ readSeal: false })
      .catch(refuseIfUnwritable)
      .finally(() => {
        this.#catchingUp = undefined;
      });
    return this.#catchingUp;
  }

  /** Catches up unless an append is doing so anyway, in which case waiting would only cost a flush. */
  async glance(): Promise<void> {
    if (this.#appending === 0) await this.catchUp();
  }

  /** Gives no events if `admit`, which is asked with the lock held and `latest` up to date, says no. */
  async appendIf(events: readonly NewEvent[], admit: () => boolean): Promise<JEPEvent[]> {
    this.#appending++;
    try {
      const placed = await this.#tail.appendIf(events, admit);
      if (placed.length > 0) this.durable = this.#tail.position();
      return placed;
    } finally {
      this.#appending--;
    }
  }

  async enter(evidence: EntryEvidence, now: number, admit = () => true): Promise<boolean> {
    const placed = await this.appendIf(eventsOfEntry(KEEPER, evidence, now), admit).catch(refuseIfUnwritable);
    return placed.length > 0;
  }

  /** Reads the whole ledger. */
  async readAuthority(now: number): Promise<Authority> {
    const authority = new Authority(now);
    await this.#tail.read(BEGINNING, this.#tail.position(), (event) => {
      this.first ??= event.event_hash;
      authority.add(readEvidence(event));
    });
    return authority;
  }
}

/** Throws, as a guard would at its start, if the store has seen events that its ledger has lost. It changes neither. */
export async function assertLedgerIsWhole(archive: AppendOnlyEventArchive, store: GuardStore): Promise<void> {
  const anchor = await readAnchor(store);
  if (anchor) await new FollowedLedger(archive).follow(anchor);
}
