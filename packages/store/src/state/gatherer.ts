import { setImmediate as nextTurn } from 'node:timers/promises';

const MAX_WAIT_MS = 3;
/** How much of the expectation is left after a smaller group. */
const DECAY = 0.9;

/**
 * Decides when a group of steps is committed. A commit costs far more than a step in it, and under load steps
 * arrive too evenly to meet by chance. So a group waits, briefly, to be as large as the recent ones, much as
 * with PostgreSQL's `commit_delay`. A caller who is always alone never waits.
 */
export class Gatherer {
  readonly #waiting: readonly unknown[];
  #expected = 1;
  #stopWaiting: (() => void) | undefined;

  /** `waiting` is the live list of steps. */
  constructor(waiting: readonly unknown[]) {
    this.#waiting = waiting;
  }

  /** Resolves when the group should be committed. */
  async gather(): Promise<void> {
    // Requests that arrived together reach the store in the same turn of the event loop.
    await nextTurn();
    if (!this.#isComplete) {
      let timer: NodeJS.Timeout | undefined;
      await new Promise<void>((resolve) => {
        this.#stopWaiting = resolve;
        timer = setTimeout(resolve, MAX_WAIT_MS);
      });
      clearTimeout(timer);
      await nextTurn();
    }
    this.#expected = Math.max(this.#waiting.length, this.#expected * DECAY);
  }

  stepArrived(): void {
    if (this.#isComplete) this.#stopWaiting?.();
  }

  get #isComplete(): boolean {
    return this.#waiting.length >= Math.round(this.#expected);
  }
}
