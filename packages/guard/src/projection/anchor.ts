// The anchor is the one row in which a store notes how it stands to its ledger. A step is one atomic change to a
// store, and a writer is a process that takes steps.
import type { Position } from '@actect/jep-ledger/internal';
import type { Evidence, StorePosition } from '../evidence/format.js';
import { FOR_GOOD } from '../state/mandate-rows.js';
import { getRow, type RowKey } from '../state/rows.js';
import type { GuardStore } from '../state/store.js';

export type Anchor = {
  /** The store's id when it was last built. */
  store: string;
  /** The store holds every step that the ledger cites before this place. */
  applied: Position;
  /** The hash of the ledger's first event, if it had one, which tells an older copy of the ledger from a new ledger. */
  first?: string;
  /**
   * The order of each recent writer's last step. The store's own order cannot show a restore, since later steps
   * take it past where it was. A writer's can, since one that misses its last step takes no other.
   */
  writers: Record<string, number>;
  /** The highest order among the writers that have been dropped from that list. */
  floor: number;
  /** The latest time of any step, by which rows may have been swept. */
  time: number;
};

export const ANCHOR_KEY: RowKey<Anchor> = 'v1/anchor';

export async function readAnchor(store: GuardStore): Promise<Anchor | undefined> {
  return getRow(await store.read([ANCHOR_KEY], 0), ANCHOR_KEY);
}

/** Stands for the guards of release 0.1.0, which name no writer and keep no anchor. */
const UNNAMED = '';
const MAX_WRITERS = 16;

/** Whether the store took this step, and has not been put back to before it. */
export function holds(anchor: Anchor, step: StorePosition | undefined): boolean {
  if (!step) return true;
  return (
    step.store === anchor.store && step.order <= (anchor.writers[step.writer ?? UNNAMED] ?? anchor.floor)
  );
}

export function withStep(anchor: Anchor, { writer = UNNAMED, order }: StorePosition): Anchor {
  const writers = { ...anchor.writers, [writer]: order };
  const known = Object.entries(writers);
  if (known.length <= MAX_WRITERS) return { ...anchor, writers };
  const [oldest, ...recent] = known.sort(([, first], [, second]) => first - second);
  return { ...anchor, writers: Object.fromEntries(recent), floor: Math.max(anchor.floor, oldest?.[1] ?? 0) };
}

/** The step that a piece of evidence cites. A rebuild counts as the first step of its store. */
export function stepOf(evidence: Evidence | undefined): StorePosition | undefined {
  const { store, order = 0, writer } = (evidence ?? {}) as Partial<StorePosition>;
  return store === undefined ? undefined : { store, order, writer };
}

/** Steps can reach the ledger out of order. A store that holds the later of two holds the earlier one too. */
export function laterOf(known: StorePosition | undefined, next: StorePosition | undefined) {
  return !next || (next.store === known?.store && next.order < known.order) ? known : next;
}

/** Present while the store holds a revocation that the ledger could not take. */
export const UNRECORDED_KEY: RowKey<true> = 'v1/unrecorded';

/** Has whoever next opens the store with its ledger write to that ledger what only the store knows. */
export function noteUnrecorded(store: GuardStore, now: number): Promise<void> {
  return store.transact([], now, (state) => state.set(UNRECORDED_KEY, true, FOR_GOOD));
}
