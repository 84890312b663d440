// Within a period's range, only the first and the last event have proofs. The chain alone would not do for the
// others: a log's keeper could put one history in the tree that its witnesses cosign, and link the last event to another.
import { type JEPEvent, LedgerError, type TreeHead } from '@actect/jep-ledger';
import { eventLeafHash, type Frontier, grow, rootOf, treeBefore } from '@actect/jep-ledger/internal';

export interface Range {
  readonly start: number;
  readonly end: number;
}

export const needsProof = (sequence: number, range: Range | undefined) =>
  !range || sequence <= range.start || sequence >= range.end - 1;

/** Grows the tree from the first event's proof, and compares it with what the last one's says. */
export class RangeChecker {
  readonly #range: Range;
  readonly #head: TreeHead;
  #tree: Frontier;
  /** Absent from the first fault on. */
  #last: JEPEvent | undefined;

  constructor(range: Range, head: TreeHead) {
    this.#range = range;
    this.#head = head;
  }

  /** Takes each event of the bundle once its proof holds, and gives what is wrong. A gap is for the caller to report. */
  add(event: JEPEvent, path: readonly string[] = []): LedgerError | undefined {
    const { sequence: index } = event;
    const { start, end } = this.#range;
    const last = this.#last;
    this.#last = undefined;
    const proven = () => treeBefore({ index, path }, this.#head);
    if (index === start) this.#tree = proven();
    else if (index >= end || last?.sequence !== index - 1) return undefined;
    else if (event.prev_hash !== last.event_hash)
      return new LedgerError('LEDGER_PREV_HASH_MISMATCH', 'the event before this one was changed');
    else if (index === end - 1 && rootOf(this.#tree) !== rootOf(proven()))
      return new LedgerError('LEDGER_ROOT_MISMATCH', "the period's events are not those that were sealed");
    this.#tree = grow(this.#tree, eventLeafHash(event.event_hash));
    this.#last = event;
    return undefined;
  }
}
