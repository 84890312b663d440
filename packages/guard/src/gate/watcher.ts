import { ActectError } from '@actect/core';
import type { ServerSettings } from '../options.js';
import type { Refusal } from '../refusals.js';
import { PAUSE_KEY } from '../state/rows.js';
import { checkStanding, PAUSED } from './admission.js';
import type { Chain, ChainCache } from './chains.js';
import { inBackground } from './timers.js';

const SECONDS_BETWEEN_CHECKS = 1;
/** A check that has not ended by then no longer keeps the next one from beginning. */
const MAX_SECONDS_FOR_A_CHECK = 10;
/** A database that restarts should not cut every stream, but a revocation must not go unseen for long. */
const MAX_SECONDS_UNCHECKED = 30;

const STORE_UNAVAILABLE: Refusal = {
  code: 'MCP_STORE_UNAVAILABLE',
  reason: "the guard's store is unavailable",
};

interface Watch {
  readonly chain: Chain;
  readonly onEnd: (refusal: Refusal) => void;
  /** Has the watch end itself, in the context of the request that began it. */
  readonly lapse: (refusal: Refusal) => void;
  cancelTimer?: () => void;
}

/**
 * Tells open streams when their mandate expires, is revoked, or loses its key.
 *
 * One check serves all watches, but each has a timer of its own and is ended through a promise of its own. That is
 * for workerd, which drops a request's timers and reads when it ends, and lets no request touch another's streams.
 */
export class MandateWatcher {
  readonly #settings: ServerSettings;
  readonly #chains: ChainCache;
  readonly #watches = new Set<Watch>();
  /** In milliseconds of `performance.now`. */
  #nextCheckAt = 0;
  #storeFailingSince: number | undefined;
  #closedFor: Refusal | undefined;

  constructor(settings: ServerSettings, chains: ChainCache) {
    this.#settings = settings;
    this.#chains = chains;
  }

  /** Calls `onEnd` at most once, and never before returning. Gives a way to stop watching. */
  watch(chain: Chain, onEnd: Watch['onEnd']): () => void {
    let lapse!: Watch['lapse'];
    void new Promise<Refusal>((resolve) => {
      lapse = resolve;
    }).then((refusal) => this.#end(watch, refusal));
    const watch: Watch = { chain, onEnd, lapse };
    this.#watches.add(watch);
    if (this.#closedFor) lapse(this.#closedFor);
    else this.#schedule(watch);
    return () => void this.#drop(watch);
  }

  /**
   * Checks a mandate again if a while has passed since the time of a call's step, as when the process was stopped or
   * the machine slept. Gives the reason why the call may no longer start, if there is one. Plumbing goes on
   * during a pause.
   */
  async recheck(chain: Chain, checkedAt: number, isPlumbing: boolean): Promise<Refusal | undefined> {
    const now = this.#settings.clock();
    if (Math.abs(now - checkedAt) <= SECONDS_BETWEEN_CHECKS) return undefined;
    const rows = await this.#settings.store.read([PAUSE_KEY, ...chain.keys], now).catch(() => undefined);
    const refusal =
      (await this.#checkValidity(chain, now)) ?? (rows ? checkStanding(rows, chain) : STORE_UNAVAILABLE);
    return refusal ?? (!isPlumbing && rows?.has(PAUSE_KEY) ? PAUSED : undefined);
  }

  close(refusal: Refusal): void {
    this.#closedFor = refusal;
    for (const watch of this.#watches) this.#end(watch, refusal);
  }

  #schedule(watch: Watch): void {
    watch.cancelTimer = inBackground(SECONDS_BETWEEN_CHECKS, async () => {
      if (performance.now() >= this.#nextCheckAt) {
        this.#nextCheckAt = performance.now() + MAX_SECONDS_FOR_A_CHECK * 1000;
        await this.#check();
        // Short of a whole period, so that a timer which fires a little early does not miss its turn.
        this.#nextCheckAt = performance.now() + SECONDS_BETWEEN_CHECKS * 900;
      }
      if (this.#watches.has(watch)) this.#schedule(watch);
    });
  }

  async #check(): Promise<void> {
    const watches = [...this.#watches];
    const now = this.#settings.clock();
    const chains = new Map(watches.map(({ chain }) => [chain.digest, chain]));
    const keys = new Set([...chains.values()].flatMap((chain) => chain.keys));
    const rows = await this.#settings.store.read([...keys], now).catch(() => undefined);
    this.#storeFailingSince = rows ? undefined : (this.#storeFailingSince ?? now);

    const refusals = new Map<string, Refusal | undefined>();
    for (const [digest, chain] of chains) {
      refusals.set(
        digest,
        (await this.#checkValidity(chain, now)) ??
          (rows ? checkStanding(rows, chain) : this.#checkPatience(now)),
      );
    }
    for (const watch of watches) {
      const refusal = refusals.get(watch.chain.digest);
      if (refusal) watch.lapse(refusal);
    }
  }

  async #checkValidity({ tokens }: Chain, now: number): Promise<Refusal | undefined> {
    try {
      await this.#chains.verifyTokens(tokens, now);
      return undefined;
    } catch (error) {
      if (error instanceof ActectError) return { code: error.code, reason: error.message };
      return { code: 'MCP_GUARD_FAILED', reason: 'the mandate could not be checked' };
    }
  }

  #checkPatience(now: number): Refusal | undefined {
    return now - (this.#storeFailingSince ?? now) > MAX_SECONDS_UNCHECKED ? STORE_UNAVAILABLE : undefined;
  }

  #end(watch: Watch, refusal: Refusal): void {
    if (this.#drop(watch)) watch.onEnd(refusal);
  }

  #drop(watch: Watch): boolean {
    watch.cancelTimer?.();
    return this.#watches.delete(watch);
  }
}
