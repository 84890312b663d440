import type { MandateClaims } from '@actect/act';
import QuickLRU from 'quick-lru';
import type { ExpiredCalls } from '../evidence/format.js';
import type { Recorder } from '../evidence/recorder.js';
import type { ServerSettings } from '../options.js';
import { identityOf } from '../tokens/identity.js';
import { inBackground } from './timers.js';

const SECONDS_BETWEEN_SUMMARIES = 60;
const MAX_EXPIRED_LISTED = 32;
const MAX_ACTION_LENGTH = 200;

/** A request under a mandate whose signatures hold, and which has only expired. */
export type LateRequest = { claims: MandateClaims; action?: string };

/** Counts the requests that are turned away undecided. An entry for each would let strangers fill the disk. */
export class Rejections {
  readonly #settings: ServerSettings;
  readonly #recorder: Recorder;
  #counts: Record<string, number> = {};
  #expired = new Map<string, ExpiredCalls>();
  /** The expired mandates of which the ledger has been told. */
  readonly #told = new QuickLRU<string, true>({ maxSize: 1000 });
  #period: { since: number; dueAt: number; cancel(): void } | undefined;

  constructor(settings: ServerSettings, recorder: Recorder) {
    this.#settings = settings;
    this.#recorder = recorder;
  }

  count(code: string, times = 1, since = this.#settings.clock()): void {
    this.#counts[code] = (this.#counts[code] ?? 0) + times;
    this.#period ??= {
      since,
      dueAt: performance.now() + SECONDS_BETWEEN_SUMMARIES * 1000,
      cancel: inBackground(SECONDS_BETWEEN_SUMMARIES, () => this.summarize()),
    };
    // workerd drops a timer when the request that set it ends.
    if (performance.now() > this.#period.dueAt) void this.summarize();
  }

  /** Follows `count`. The operator is the one to mend this, so the first word of each mandate does not wait a minute. */
  countExpired({ claims, action }: LateRequest): void {
    const identity = identityOf(claims);
    const calls = {
      subject: claims.sub,
      mandate: claims.jti,
      exp: claims.exp,
      action: action?.slice(0, MAX_ACTION_LENGTH),
    };
    const key = `${identity} ${calls.action}`;
    const count = (this.#expired.get(key)?.count ?? 0) + 1;
    if (count > 1 || this.#expired.size < MAX_EXPIRED_LISTED) this.#expired.set(key, { ...calls, count });
    if (this.#told.has(identity) || !this.#period) return;
    this.#told.set(identity, true);
    this.#period.cancel();
    this.#period.cancel = inBackground(1, () => this.summarize());
  }

  /** Writes the counts so far, if there are any. */
  async summarize(): Promise<void> {
    if (this.#period) await this.write().catch(() => {});
  }

  /** Writes a summary, even an empty one. If the ledger is down it rejects, and the counts go into the next. */
  async write(): Promise<void> {
    const { audience, clock } = this.#settings;
    const since = this.#period?.since ?? clock();
    const counts = this.#counts;
    this.#period?.cancel();
    this.#period = undefined;
    const expired = this.#expired.size > 0 ? [...this.#expired.values()] : undefined;
    this.#counts = {};
    this.#expired = new Map();
    await this.#recorder
      .entry(audience, { kind: 'rejections', audience, since, counts, expired }, clock())
      .catch((error) => {
        for (const [code, times] of Object.entries(counts)) this.count(code, times, since);
        throw error;
      });
  }
}
