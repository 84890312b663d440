import type { JsonValue } from '@actect/core';
import type { GuardStore, StateRow, StateTransaction } from '@actect/guard';
import { replaced, StoreError } from '../errors.js';
import { assertKey, Batch, parseValue } from './batch.js';
import { Gatherer } from './gatherer.js';
import { type Changes, PAGE_ROWS, type Snapshot, type StateTables } from './tables.js';

interface WaitingStep {
  readonly keys: readonly string[];
  readonly now: number;
  readonly step: (state: StateTransaction) => unknown;
  resolve(result: unknown): void;
  reject(error: unknown): void;
}

type Position = Pick<Snapshot, 'storeId' | 'lastOrder'>;

// Together these bound how long one transaction keeps other processes waiting.
const MAX_BATCH_STEPS = 512;
const MAX_BATCH_SIZE = 4 * 1024 * 1024;

const SECONDS_BETWEEN_SWEEPS = 10;
/** A sweep removes this many more rows than its transaction writes, so it gains on any backlog. */
const SWEEP_SURPLUS = 128;

/** A store over SQL tables. The steps that wait together share one transaction (group commit). */
export class SqlStore implements GuardStore {
  readonly #tables: StateTables;
  readonly #sweepMargin: number;
  readonly #waiting: WaitingStep[] = [];
  readonly #gatherer = new Gatherer(this.#waiting);
  #draining: Promise<void> | undefined;
  #closing: Promise<void> | undefined;
  #sweptAt = Number.NEGATIVE_INFINITY;
  /** Where the last commit left the store. */
  #reached: Position | undefined;
  #replaced: StoreError | undefined;

  constructor(tables: StateTables, sweepMargin: number) {
    this.#tables = tables;
    this.#sweepMargin = sweepMargin;
  }

  transact<Result>(
    keys: readonly string[],
    now: number,
    step: (state: StateTransaction) => Result,
  ): Promise<Result> {
    return new Promise((resolve, reject) => {
      this.#admit(keys, now);
      this.#waiting.push({ keys, now, step, resolve, reject });
      this.#gatherer.stepArrived();
      this.#draining ??= this.#drain();
    });
  }

  async read(keys: readonly string[], now: number): Promise<Map<string, JsonValue>> {
    this.#admit(keys, now);
    const live = (await this.#tables.read(keys)).filter(([, expiresAt]) => expiresAt >= now);
    return new Map(live.map(([key, , json]) => [key, parseValue(key, json)]));
  }

  async *list(prefix: string, now: number): AsyncIterable<StateRow> {
    // Keys are printable ASCII, which runs from the space to just below DEL.
    const range = { from: prefix, to: `${prefix}\x7f` };
    for (let more = true; more; ) {
      this.#admit(prefix === '' ? [] : [prefix], now);
      const page = await this.#tables.page(range, now);
      for (const [key, json] of page) {
        const value = json === null ? (await this.read([key], now)).get(key) : parseValue(key, json);
        if (value !== undefined) yield { key, value };
        range.from = `${key} `;
      }
      more = page.length === PAGE_ROWS;
    }
  }

  /** Commits the steps that are waiting, and refuses later ones. */
  close(): Promise<void> {
    this.#closing ??= Promise.resolve(this.#draining).then(() => this.#tables.close());
    return this.#closing;
  }

  #admit(keys: readonly string[], now: number): void {
    if (this.#closing) throw new StoreError('STORE_CLOSED', 'the store is closed');
    if (this.#replaced) throw this.#replaced;
    if (!Number.isFinite(now)) throw new StoreError('STORE_OPTIONS', 'now must be Unix seconds');
    for (const key of keys) assertKey(key);
  }

  async #drain(): Promise<void> {
    do {
      await this.#gatherer.gather();
      await this.#commitNext();
    } while (this.#waiting.length > 0);
    this.#draining = undefined;
  }

  async #commitNext(): Promise<void> {
    const steps = this.#waiting.slice(0, MAX_BATCH_STEPS);
    const keys = [...new Set(steps.flatMap((step) => step.keys))];
    const now = Math.min(...steps.map((step) => step.now));
    let answers: (() => void)[] = [];
    let sweep: Changes['sweep'];
    let reached: Position | undefined;
    try {
      const swept = await this.#tables.update(keys, steps.length, (snapshot) => {
        this.#assertContinues(snapshot);
        const batch = new Batch(snapshot);
        answers = [];
        for (const step of steps) if (batch.size < MAX_BATCH_SIZE) answers.push(attempt(batch, step));
        const changes = batch.changes();
        // A step that throws cannot note its time, and so nobody could tell later that its clock was wrong.
        if (batch.hasSteps && Math.abs(now - this.#sweptAt) >= SECONDS_BETWEEN_SWEEPS) {
          sweep = { now, margin: this.#sweepMargin, limit: changes.written.length + SWEEP_SURPLUS };
        }
        reached = { storeId: changes.storeId, lastOrder: snapshot.lastOrder + steps.length };
        return { ...changes, sweep };
      });
      this.#reached = reached;
      if (sweep && swept < sweep.limit) this.#sweptAt = now;
    } catch (error) {
      // Those behind are refused too, so that nobody waits through one timeout after another.
      for (const { reject } of this.#waiting.splice(0)) reject(error);
      return;
    }
    this.#waiting.splice(0, answers.length);
    for (const answer of answers) answer();
  }

  /** The refusal is for good, since other processes can take a restored store past the order that it had. */
  #assertContinues({ storeId, lastOrder }: Snapshot): void {
    const reached = this.#reached;
    if (!reached || (storeId === reached.storeId && lastOrder >= reached.lastOrder)) return;
    this.#replaced = replaced('the store', storeId === reached.storeId ? 'went backwards' : 'was replaced');
    throw this.#replaced;
  }
}

/** Runs a step and holds back its outcome, which may rest on earlier steps that are not committed yet. */
function attempt(batch: Batch, { keys, now, step, resolve, reject }: WaitingStep): () => void {
  try {
    const result = batch.run(keys, now, step);
    return () => resolve(result);
  } catch (error) {
    return () => reject(error);
  }
}
