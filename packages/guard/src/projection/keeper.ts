import { ActectError } from '@actect/core';
import type { RebuildCause, StorePosition } from '../evidence/format.js';
import { MAX_CLOCK_TOLERANCE } from '../limits.js';
import { FOR_GOOD } from '../state/mandate-rows.js';
import { readStoredRestrictions } from '../state/restrictions.js';
import { getRow, type MandateRow } from '../state/rows.js';
import type { GuardStore, StateTransaction } from '../state/store.js';
import { ANCHOR_KEY, type Anchor, holds, readAnchor, UNRECORDED_KEY, withStep } from './anchor.js';
import type { FollowedLedger } from './followed-ledger.js';
import { readMandates, rebuild, topUp } from './merge.js';
import { stateEntries } from './state-entries.js';

export interface KeeperOptions {
  /** Opens the store, creating it if need be. With `discard`, it first throws away what is there. */
  openStore(options: { discard: boolean }): Promise<GuardStore>;
  /** Told when a rebuild begins. */
  onRebuild?(cause: RebuildCause): void;
}

/** Stores sweep a row this long after it has expired. A clock that went back further may miss rows. */
export const hasGoneBack = (now: number, { time }: Anchor) => now < time - MAX_CLOCK_TOLERANCE;

/** A store's own code, also where a guard's error has it as its cause. */
function codeOf(error: unknown): string | undefined {
  if (!(error instanceof ActectError)) return undefined;
  return error.code === 'MCP_STORE_UNAVAILABLE' ? codeOf(error.cause) : error.code;
}

const isDamage = (error: unknown) => codeOf(error) === 'STORE_CORRUPT';
export const needsReopening = (error: unknown) => isDamage(error) || codeOf(error) === 'STORE_REPLACED';

/** Others may delete or rebuild the store while it is repaired, but not for ever. */
const MAX_ATTEMPTS = 8;

/** Opens a store, compares it with its ledger, and repairs it if they disagree. */
export class Keeper {
  /** Absent while it is opened anew, or if that failed. */
  store: GuardStore | undefined;
  /** This process's last step, which the store must hold even if the ledger does not cite it yet. */
  ownStep: StorePosition | undefined;
  readonly #ledger: FollowedLedger;
  readonly #options: KeeperOptions;
  /** What could still be read of a damaged store. */
  readonly #salvaged = new Map<string, MandateRow>();
  #wasDamaged = false;
  #isFollowing = false;
  /** The store has applied a ledger that has since been moved away. */
  #isLedgerNew = false;

  constructor(ledger: FollowedLedger, options: KeeperOptions) {
    this.#ledger = ledger;
    this.#options = options;
  }

  /** The steps that the store must hold. One in a store that the ledger has left behind no longer counts. */
  get expected(): (StorePosition | undefined)[] {
    const { latest } = this.#ledger;
    return [latest, latest && latest.store !== this.ownStep?.store ? undefined : this.ownStep];
  }

  /** Resolves once the store is in step with the ledger. `fault` is how the store last failed, if it did. */
  async repair(now: number, fault?: unknown): Promise<void> {
    for (let attempt = 1; ; attempt++) {
      try {
        if (!this.store || needsReopening(fault)) await this.#reopen(isDamage(fault));
        fault = undefined;
        if (await this.#align(this.store as GuardStore, now)) return;
      } catch (error) {
        if (!needsReopening(error) || attempt >= MAX_ATTEMPTS) throw error;
        fault = error;
      }
    }
  }

  async #reopen(discard: boolean): Promise<void> {
    const { store } = this;
    this.store = undefined;
    this.#wasDamaged ||= discard;
    if (store && discard) await readMandates(store, this.#salvaged).catch(() => {});
    await store?.close().catch(() => {});
    this.store = await this.#options.openStore({ discard });
  }

  /** Says false if another writer got in the way, and the comparison must be made again. */
  async #align(store: GuardStore, now: number): Promise<boolean> {
    const ledger = this.#ledger;
    if (!this.#isFollowing) this.#isLedgerNew = !(await ledger.follow(await readAnchor(store)));
    this.#isFollowing = true;
    await ledger.catchUp();
    const { latest } = ledger;
    const { expected } = this;
    const { id, anchor, isFirst, isEmpty, hasUnrecorded } = await store.transact(
      [ANCHOR_KEY, UNRECORDED_KEY],
      now,
      (state) => this.#inspect(state, latest, now),
    );

    if (anchor && expected.every((step) => holds(anchor, step))) {
      const carries = isFirst || this.#isLedgerNew || hasUnrecorded === true;
      if (carries || ledger.hasOldRevocation || hasGoneBack(now, anchor)) {
        const authority = await this.#readAuthority(store, now, carries);
        await topUp(store, authority, { ...anchor, applied: ledger.durable, first: ledger.first, time: now });
      }
    } else {
      // A rebuild that the ledger announces and nobody has finished is finished here, under the same id.
      const isAnnounced = latest?.order === 0 && latest.store !== id && latest.store !== this.ownStep?.store;
      const storeId = isAnnounced ? latest.store : crypto.randomUUID();
      const cause = this.#wasDamaged
        ? 'damaged'
        : id === (latest ?? this.ownStep)?.store
          ? 'behind'
          : 'missing';
      // The entry shuts out every step of the old store, so what is read after it is complete.
      const entry = { kind: 'rebuild', store: storeId, cause } as const;
      if (!isAnnounced && !(await ledger.enter(entry, now, () => ledger.latest === latest))) return false;
      if (!isAnnounced || isEmpty) this.#options.onRebuild?.(cause);
      await rebuild(store, await this.#readAuthority(store, now, true), this.#newAnchor(storeId, now));
    }
    if (hasUnrecorded) await store.transact([], now, (state) => state.delete(UNRECORDED_KEY));
    this.#wasDamaged = this.#isLedgerNew = false;
    return true;
  }

  /** The store's anchor. A store without one may be new, or of release 0.1.0, unless the ledger shows otherwise. */
  #inspect(state: StateTransaction, latest: StorePosition | undefined, now: number) {
    const { storeId: id, order } = state;
    const stored = getRow(state, ANCHOR_KEY);
    const isUnnamed =
      latest?.store === id && latest.writer === undefined && 0 < latest.order && latest.order < order;
    const isFirst = stored?.store !== id;
    if (isFirst && latest && !isUnnamed) return { id, isEmpty: !stored };
    // The time is noted because this step may sweep rows too.
    const found =
      stored && !isFirst ? { ...stored, time: Math.max(stored.time, now) } : this.#newAnchor(id, now);
    const anchor = isUnnamed ? withStep(found, latest) : found;
    if (!isFirst) state.set(ANCHOR_KEY, anchor, FOR_GOOD);
    return { id, anchor, isFirst, hasUnrecorded: getRow(state, UNRECORDED_KEY) };
  }

  #newAnchor(store: string, time: number): Anchor {
    return { store, applied: this.#ledger.durable, first: this.#ledger.first, writers: {}, floor: 0, time };
  }

  /** The ledger's authority, tightened by the store's. With `carries`, what only the store knew is recorded. */
  async #readAuthority(store: GuardStore, now: number, carries: boolean) {
    this.#ledger.hasOldRevocation = false;
    const authority = await this.#ledger.readAuthority(now);
    if (!carries) return authority;
    const rows = new Map<string, MandateRow>();
    await readMandates(store, rows);
    const unrecorded = [...this.#salvaged, ...rows].filter(([identity, row]) =>
      authority.tighten(identity, row),
    );
    const restrictions = authority.restrict(await readStoredRestrictions(store, now));
    for (const entry of stateEntries(unrecorded, restrictions)) await this.#ledger.enter(entry, now);
    this.#salvaged.clear();
    return authority;
  }
}
