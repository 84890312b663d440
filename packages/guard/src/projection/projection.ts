import type { Clock, JsonValue } from '@actect/core';
import { systemClock } from '@actect/core/internal';
import type {
  AppendOnlyEventArchive,
  JEPEvent,
  JEPObject,
  LedgerStorage,
  NewEvent,
} from '@actect/jep-ledger';
import { tailOf } from '@actect/jep-ledger/internal';
import { McpBindError } from '../errors.js';
import type { Evidence } from '../evidence/format.js';
import type { Ledger } from '../evidence/recorder.js';
import { addKnownChains, knownChainsIn } from '../state/known-chains.js';
import { FOR_GOOD } from '../state/mandate-rows.js';
import { getRow, refuseIfUnavailable } from '../state/rows.js';
import type { GuardStore, StateRow, StateTransaction } from '../state/store.js';
import { ANCHOR_KEY, type Anchor, holds, withStep } from './anchor.js';
import { FollowedLedger, stepIn } from './followed-ledger.js';
import { hasGoneBack, Keeper, type KeeperOptions, needsReopening } from './keeper.js';
import { Segmenter, type SegmentOptions } from './segmenter.js';

export interface ProjectionOptions extends KeeperOptions, SegmentOptions {
  clock?: Clock;
}

const MAX_REPAIRS = 4;

const OUT_OF_STEP = new McpBindError(
  'MCP_STORE_UNAVAILABLE',
  'the store does not agree with the ledger; try again',
);

/**
 * A store that is a projection of a ledger: the ledger is the truth, and the store only makes it quick to ask. Give
 * it to guards and overseers as both their `store` and their `ledger`. It takes no step in a store that lacks
 * something of the ledger, records no step of such a store, and repairs the store while its callers wait.
 */
export class Projection implements GuardStore, Ledger {
  readonly #archive: AppendOnlyEventArchive;
  readonly #ledger: FollowedLedger;
  readonly #keeper: Keeper;
  readonly #segmenter: Segmenter;
  readonly #clock: Clock;
  readonly #writer = crypto.randomUUID().slice(-10);
  /** As of the last step or read that found the store in order. */
  #anchor: Anchor | undefined;
  #repairing: Promise<void> | undefined;
  #isClosed = false;

  /** The projection closes the archive, also if it fails to open. */
  static async open(archive: AppendOnlyEventArchive, options: ProjectionOptions): Promise<Projection> {
    const projection = new Projection(archive, options);
    await projection.#repair(projection.#clock()).catch(async (error) => {
      await projection.close().catch(() => {});
      throw error;
    });
    return projection;
  }

  private constructor(
    archive: AppendOnlyEventArchive,
    { clock = systemClock, ...options }: ProjectionOptions,
  ) {
    this.#archive = archive;
    this.#ledger = new FollowedLedger(archive);
    this.#keeper = new Keeper(this.#ledger, options);
    this.#clock = () => Math.floor(clock());
    this.#segmenter = new Segmenter(archive, this.#clock, options);
  }

  get origin(): string | undefined {
    return this.#archive.origin;
  }

  /** The ledger's bytes, for one who only reads them. */
  get storage(): LedgerStorage {
    return this.#archive.storage;
  }

  /** Changes whenever a segment is closed. */
  get segmentOffset(): number {
    return tailOf(this.#archive).segmentOffset();
  }

  closeSegment(): Promise<void> {
    return this.#segmenter.close();
  }

  transact<Result>(keys: readonly string[], now: number, step: (state: StateTransaction) => Result) {
    return this.#use(now, async (store) => {
      const taken = await store.transact([ANCHOR_KEY, ...keys], now, (state) => {
        const before = anchorIn(state, this.#keeper.expected);
        if (before.store !== state.storeId || hasGoneBack(now, before)) throw OUT_OF_STEP;
        const result = step(state);
        const own = { store: state.storeId, order: state.order, writer: this.#writer };
        const { durable } = this.#ledger;
        const applied = durable.size > before.applied.size ? durable : before.applied;
        const anchor = withStep({ ...before, applied, time: Math.max(before.time, now) }, own);
        state.set(ANCHOR_KEY, anchor, FOR_GOOD);
        return { result, own, anchor };
      });
      this.#keeper.ownStep = taken.own;
      this.#anchor = taken.anchor;
      return taken.result;
    });
  }

  read(keys: readonly string[], now: number): Promise<Map<string, JsonValue>> {
    return this.#use(this.#clock(), async (store) => {
      const { expected } = this.#keeper;
      const rows = await store.read([ANCHOR_KEY, ...keys], now);
      this.#anchor = anchorIn(rows, expected);
      rows.delete(ANCHOR_KEY);
      return rows;
    });
  }

  /** If the store fails part of the way, the list goes on with the other rows of the repaired one. */
  async *list(prefix: string, now: number): AsyncIterable<StateRow> {
    const given = new Set<string>();
    for (let repairs = 0; ; repairs++) {
      await this.read([], now);
      try {
        for await (const row of this.#keeper.store?.list(prefix, now) ?? []) {
          if (given.has(row.key)) continue;
          given.add(row.key);
          yield row;
        }
        return;
      } catch (error) {
        if (!needsReopening(error) || repairs === MAX_REPAIRS || this.#isClosed) throw error;
        await this.#repair(this.#clock(), error);
      }
    }
  }

  /** A group that cites a step is appended only if the store that took it also took the ledger's latest. */
  async appendGroup(events: readonly NewEvent[]): Promise<JEPEvent[]> {
    const placed = await this.#append(events);
    if (!this.#isClosed) this.#segmenter.closeIfFull();
    return placed;
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    await this.#repairing?.catch(() => {});
    await this.#segmenter.idle();
    await this.#closeStore().finally(() => this.#archive.close());
  }

  /** Closing can be the first to find damage. The damaged store may still hold erased rows, so it must not stay. */
  async #closeStore(): Promise<void> {
    await this.#keeper.store?.close().catch(async (error) => {
      if (!needsReopening(error)) throw error;
      await this.#repair(this.#clock(), error);
      await this.#keeper.store?.close();
    });
  }

  async #append(events: readonly NewEvent[]): Promise<JEPEvent[]> {
    const ledger = this.#ledger;
    const step = events.map(stepIn).find(Boolean);
    if (!step) return this.#appendEntry(events);
    const named = events.map((event) => (stepIn(event) ? withWriter(event, this.#writer) : event));
    // Once the store is known to hold a later step too, the writers of still later ones have compared for us.
    let isOvertaken = false;
    const admit = () => {
      const [anchor, { latest }] = [this.#anchor, ledger];
      if (anchor?.store !== step.store || (latest && latest.store !== step.store)) return false;
      return isOvertaken || holds(anchor, latest);
    };
    for (;;) {
      const placed = await ledger.appendIf(named, admit);
      // An operator's step may be the last for a while, and the store must notice if the ledger loses it.
      if (placed.length > 0 && events[0]?.tool_name.startsWith('actect.'))
        await this.transact([], this.#clock(), () => {}).catch(() => {});
      if (placed.length > 0) return placed;
      const { latest } = ledger;
      await this.read([], this.#clock());
      if (this.#anchor?.store !== step.store) {
        throw new McpBindError(
          'MCP_STORE_UNAVAILABLE',
          'the store was rebuilt meanwhile, so nothing was done; try again',
        );
      }
      isOvertaken = latest !== undefined && latest.order > step.order;
    }
  }

  async #appendEntry(events: readonly NewEvent[]): Promise<JEPEvent[]> {
    const placed = await this.#ledger.appendIf(events, () => true);
    const evidence = events.at(-1)?.metadata?.actect as Evidence | undefined;
    if (evidence?.kind !== 'mandate') return placed;
    const chains = knownChainsIn(evidence);
    await this.transact(
      chains.map(({ key }) => key),
      this.#clock(),
      (state) => addKnownChains(state, chains),
    ).catch(refuseIfUnavailable);
    return placed;
  }

  async #use<Result>(now: number, work: (store: GuardStore) => Promise<Result>): Promise<Result> {
    // A step would be charged even if the ledger then refused it, so the ledger is asked first.
    await this.#ledger.glance().catch(async (error) => {
      // If both are down, as when they share a database, callers are told of the store.
      await this.#keeper.store?.read([ANCHOR_KEY], now);
      throw error;
    });
    for (let repairs = 0; ; repairs++) {
      while (this.#repairing) await this.#repairing;
      const { store } = this.#keeper;
      try {
        if (!store) throw OUT_OF_STEP;
        return await work(store);
      } catch (error) {
        const isReopened = store !== this.#keeper.store;
        const isMendable = isReopened || error === OUT_OF_STEP || needsReopening(error);
        if (!isMendable || repairs === MAX_REPAIRS || this.#isClosed) throw error;
        if (!isReopened) await this.#repair(now, error);
      }
    }
  }

  #repair(now: number, fault?: unknown): Promise<void> {
    this.#repairing ??= this.#keeper.repair(now, fault).finally(() => {
      this.#repairing = undefined;
    });
    return this.#repairing;
  }
}

function anchorIn(rows: Pick<StateTransaction, 'get'>, expected: Keeper['expected']): Anchor {
  const anchor = getRow(rows, ANCHOR_KEY);
  if (!anchor || !expected.every((step) => holds(anchor, step))) throw OUT_OF_STEP;
  return anchor;
}

function withWriter(event: NewEvent, writer: string): NewEvent {
  return { ...event, metadata: { actect: { ...(event.metadata?.actect as JEPObject), writer } } };
}
