import type { Recorder } from '../evidence/recorder.js';
import type { ServerSettings } from '../options.js';
import { inBackground } from './timers.js';

const SECONDS_BETWEEN_SUMMARIES = 60;

/** Counts the requests that are turned away undecided. An entry for each would let strangers fill the disk. */
export class Rejections {
  readonly #settings: ServerSettings;
  readonly #recorder: Recorder;
  #counts: Record<string, number> = {};
  #period: { since: number; cancel(): void } | undefined;

  constructor(settings: ServerSettings, recorder: Recorder) {
    this.#settings = settings;
    this.#recorder = recorder;
  }

  count(code: string, times = 1, since = this.#settings.clock()): void {
    this.#counts[code] = (this.#counts[code] ?? 0) + times;
    this.#period ??= { since, cancel: inBackground(SECONDS_BETWEEN_SUMMARIES, () => this.summarize()) };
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
    this.#counts = {};
    await this.#recorder
      .entry(audience, { kind: 'rejections', audience, since, counts }, clock())
      .catch((error) => {
        for (const [code, times] of Object.entries(counts)) this.count(code, times, since);
        throw error;
      });
  }
}
