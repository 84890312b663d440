import { assertHash, assertLink, JEPEvent } from './record.js';
import { eventLeafHash, type Frontier, grow } from './tlog/tree.js';

/** The end of a verified chain: all that is needed to check or add the next event. */
export interface Tip {
  readonly size: number;
  readonly hash: string | null;
  readonly tree: Frontier;
}

export const EMPTY_TIP: Tip = { size: 0, hash: null, tree: undefined };

export function extend({ size, tree }: Tip, hash: string): Tip {
  return { size: size + 1, hash, tree: grow(tree, eventLeafHash(hash)) };
}

/** Returns only if the events are a whole chain, from sequence 0, with the right hashes. */
export function validateEvents(events: Iterable<JEPEvent>): void {
  let size = 0;
  let lastHash: string | null = null;
  for (const event of events) {
    assertLink(event, size++, lastHash);
    assertHash(event, JEPEvent.computeHash(event));
    lastHash = event.event_hash;
  }
}
