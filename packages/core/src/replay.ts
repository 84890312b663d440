import { sha256Hex } from './bytes.js';
import { CoreError } from './errors.js';
import type { MaybePromise } from './types.js';

/** Remembers single-use identifiers. Verifiers that must not accept the same message twice share one. */
export interface ReplayStore {
  /**
   * Records `id` until `expiresAt` inclusive, and says whether this was its first use. The test and the
   * record must be one atomic step. A store that cannot record throws; it never forgets early.
   */
  claim(id: string, expiresAt: number, now: number): MaybePromise<boolean>;
}

export interface MemoryReplayStoreOptions {
  /** The most unexpired identifiers held at once. Default 1,000,000. */
  maxEntries?: number;
}

/** Longer identifiers are kept as hashes, so that `maxEntries` bounds memory as well. */
const MAX_PLAIN_ID_LENGTH = 160;

export class MemoryReplayStore implements ReplayStore {
  readonly #maxEntries: number;
  readonly #ids = new Set<string>();
  /** Grouped by second, so that a sweep visits only what has expired. */
  readonly #idsByExpiry = new Map<number, string[]>();
  #sweptAt = Number.NEGATIVE_INFINITY;
  #forgottenThrough = Number.NEGATIVE_INFINITY;

  constructor({ maxEntries = 1_000_000 }: MemoryReplayStoreOptions = {}) {
    this.#maxEntries = maxEntries;
  }

  claim(id: string, expiresAt: number, now: number): boolean {
    this.#sweep(Math.floor(now));
    const key = id.length > MAX_PLAIN_ID_LENGTH ? sha256Hex(id) : id;
    const second = Math.ceil(expiresAt);
    // A slow verification can arrive with a `now` from before the sweep that forgot its first use.
    if (this.#ids.has(key) || !(second > this.#forgottenThrough)) return false;
    if (!(this.#ids.size < this.#maxEntries)) {
      throw new CoreError(
        'REPLAY_STORE_FULL',
        `the replay store holds its limit of ${this.#maxEntries} entries`,
      );
    }
    this.#ids.add(key);
    const group = this.#idsByExpiry.get(second);
    if (group) group.push(key);
    else this.#idsByExpiry.set(second, [key]);
    return true;
  }

  #sweep(now: number): void {
    if (now === this.#sweptAt) return;
    this.#sweptAt = now;
    for (const [second, keys] of this.#idsByExpiry) {
      if (!(second < now)) continue;
      this.#forgottenThrough = Math.max(this.#forgottenThrough, second);
      for (const key of keys) this.#ids.delete(key);
      this.#idsByExpiry.delete(second);
    }
  }
}
