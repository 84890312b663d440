import {
  type AppendOnlyEventArchive,
  ArchiveTamperError,
  type JEPEvent,
  type LedgerStorage,
  type NewEvent,
} from '@actect/jep-ledger';
import { BEGINNING, type Position, segmentAt, type Tail, tailOf } from '@actect/jep-ledger/internal';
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
  /** The hash of the first event, once the live segment has been read. */
  first: string | undefined;
  /** Release 0.1.0 lets a revocation's row lapse with its mandate, so such a row must be written anew. */
  hasOldRevocation = false;
  readonly #tail: Tail;
  readonly #storage: LedgerStorage;
  #catchingUp: Promise<void> | undefined;
  #appending = 0;

  constructor(archive: AppendOnlyEventArchive) {
    this.#tail = tailOf(archive);
    this.#storage = archive.storage;
  }

  /**
   * Reads from the place that a store has applied to the end, and follows from there. Says false if this is a new
   * ledger, which does not pass through that place, and throws if it is an older copy of the store's own.
   */
  async follow(anchor: Anchor | undefined): Promise<boolean> {
    const applied = anchor?.applied ?? BEGINNING;
    const [start, end] = await this.#liveSegment();
    const note = (event: JEPEvent) => {
      const step = stepIn(event);
      this.latest = laterOf(this.latest, step);
      this.#noteFirst(event);
      if (step && step.writer === undefined && event.tool_name === 'actect.revocation')
        this.hasOldRevocation = true;
    };
    // The live segment's opening speaks for all before it, and names the log by its first event.
    const isEarlier = start.size > 0 && applied.size <= start.size;
    let isPassed = true;
    await this.#tail.read(isEarlier ? start : applied, end, note).catch((error) => {
      if (isEarlier || applied.size === 0 || !(error instanceof ArchiveTamperError)) throw error;
      // The place is a byte offset, which a change of line endings spoils.
      [this.latest, isPassed] = [undefined, false];
      return this.#tail.read(start, end, (event) => {
        note(event);
        isPassed ||= event.event_hash === applied.hash;
      });
    });
    if (isEarlier && anchor?.first !== undefined) isPassed = anchor.first === this.first;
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

  /** Reads the whole live segment. */
  async readAuthority(now: number): Promise<Authority> {
    const authority = new Authority(now);
    const [start, end] = await this.#liveSegment();
    await this.#tail.read(start, end, (event) => {
      this.#noteFirst(event);
      authority.add(readEvidence(event));
    });
    return authority;
  }

  async #liveSegment(): Promise<[Position, Position]> {
    for (;;) {
      await this.catchUp();
      const offset = this.#tail.segmentOffset();
      const start =
        offset === 0 ? BEGINNING : await segmentAt(this.#storage, offset).catch(refuseIfUnwritable);
      const end = this.#tail.position();
      // Otherwise another writer has just closed it.
      if (start.size === 0 || start.size < end.size) return [start, end];
    }
  }

  #noteFirst({ sequence, event_hash, metadata }: JEPEvent): void {
    const evidence = metadata.actect as Evidence | undefined;
    if (sequence === 0) this.first = event_hash;
    else if (evidence?.kind === 'segment') this.first = evidence.first;
  }
}

/** Throws, as a guard would at its start, if the store has seen events that its ledger has lost. It changes neither. */
export async function assertLedgerIsWhole(archive: AppendOnlyEventArchive, store: GuardStore): Promise<void> {
  const anchor = await readAnchor(store);
  if (anchor) await new FollowedLedger(archive).follow(anchor);
}
