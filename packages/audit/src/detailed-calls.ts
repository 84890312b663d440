import type { RunCall } from './run.js';

/** The latest calls get at least this share of the room, however many earlier ones need attention. */
const SHARE_OF_LATEST = 0.1;
const NO_TOKEN = Object.freeze({ token: '' });

/** Bounds how many calls of a run keep their tokens and arguments, which are nearly all of a run's size. */
export class DetailedCalls {
  readonly #latest: RunCall[] = [];
  /** Earlier calls that a reader is likely to open. */
  readonly #notable: RunCall[] = [];
  readonly #max: number;
  readonly #faulted: ReadonlySet<string>;

  constructor(max: number, faulted: ReadonlySet<string>) {
    this.#max = max;
    this.#faulted = faulted;
  }

  /** A call is judged only when its turn comes to make room, since its verdict is filled in after this. */
  add(call: RunCall): void {
    this.#latest.push(call);
    while (this.#latest.length + this.#notable.length > this.#max) {
      const hasSpare = this.#latest.length > Math.ceil(this.#max * SHARE_OF_LATEST);
      const oldest = (hasSpare ? this.#latest : this.#notable).shift() as RunCall;
      if (hasSpare && this.#isNotable(oldest)) this.#notable.push(oldest);
      else Object.assign(oldest, { brief: true, ect: NO_TOKEN, arguments: undefined, facts: undefined });
    }
  }

  #isNotable({ id, verdict, approval }: RunCall): boolean {
    return this.#faulted.has(id) || approval !== undefined || !['allowed', 'unknown'].includes(verdict);
  }
}
