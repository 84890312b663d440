// The signer's side of a held call: it keeps the caller waiting until there is an answer, and then sends the call again.
import { ActectError } from '@actect/core';
import { McpBindError, tell } from '../errors.js';
import { pause } from '../gate/timers.js';
import { MAX_WAIT_SECONDS, PENDING_SECONDS } from '../limits.js';
import type { WaitState } from './waits.js';

/** What came of sending a call once. `waiting` is present if `reply` says that the call waits for approval. */
export interface Attempt<Reply> {
  readonly reply?: Reply;
  readonly waiting?: WaitingCall<Reply>;
}

/** `unreachable`: it is worth asking again. `declined`: this server will not hold the call. */
export type WaitOutcome = WaitState | 'unreachable' | 'declined';

/** What a binding can do about one call that waits. */
export interface WaitingCall<Reply> {
  readonly approvalId: string;
  secondsToExpiry(): number;
  /** It never rejects, and neither does `withdraw`. */
  wait(seconds: number, signal: AbortSignal): Promise<WaitOutcome>;
  withdraw(): Promise<void>;
  /** An answer belongs to the mandate of the waiting call, so an answered call goes under that even if it is replaced. */
  sendAgain(isAnswered: boolean, cancelled: AbortSignal): Promise<Attempt<Reply>>;
}

export interface HoldOptions {
  /** The name by which the call can be cancelled. */
  readonly key: string;
  readonly seconds: number;
  /** The size of the call, which stays in memory. */
  readonly bytes: number;
  /** Cancels the call. If its reason is an `ActectError`, we gave up and the caller did not, so the call stays pending. */
  readonly signal?: AbortSignal | null;
  /** Called now and then while the call is held, with a count that rises. */
  onProgress(count: number, approvalId: string): void;
}

const SECONDS_BETWEEN_PROGRESS = 2;
const MIN_SECONDS_BETWEEN_WAITS = 1;
/** Each is recorded. A call needs more than two only if identical calls take its approvals. */
const MAX_SENDS = 16;
/** The most memory for held calls, each counted as its size and an overhead. Further ones return as pending. */
const MAX_HELD_BYTES = 64 * 1024 * 1024;
const OVERHEAD_BYTES = 64 * 1024;

/** The calls of one signer that are held, or may come to be. */
export class Holds {
  readonly #open = new Map<Hold, string>();
  #heldBytes = 0;

  get isEmpty(): boolean {
    return this.#open.size === 0;
  }

  /** Holds a call if its first attempt says that it waits. Gives its last reply, or none if it was cancelled before it ran. */
  run<Reply>(first: Promise<Attempt<Reply>>, options: HoldOptions): Promise<Reply | undefined> {
    const hold = new Hold(options);
    this.#open.set(hold, options.key);
    return this.#run(hold, first, options.bytes + OVERHEAD_BYTES).finally(() => this.#open.delete(hold));
  }

  /** From now on the call is not sent again. Once it is withdrawn, if it is known to wait, this says whether there was one. */
  async cancel(key: string): Promise<boolean> {
    const named = [...this.#open].filter(([, name]) => name === key);
    await Promise.all(named.map(([hold]) => hold.cancel()));
    return named.length > 0;
  }

  /** Returns every held call as pending. */
  release(): void {
    for (const hold of this.#open.keys()) hold.release();
  }

  async #run<Reply>(hold: Hold, sending: Promise<Attempt<Reply>>, bytes: number) {
    const first = await sending;
    if (!first.waiting) return first.reply;
    if (this.#heldBytes + bytes > MAX_HELD_BYTES) hold.release();
    this.#heldBytes += bytes;
    try {
      return await hold.keep(first);
    } finally {
      this.#heldBytes -= bytes;
    }
  }
}

class Hold {
  readonly #options: HoldOptions;
  readonly #cancelling = new AbortController();
  /** Aborted when the waiting is over, for whatever reason. */
  readonly #stop = new AbortController();
  #latest: { call: WaitingCall<unknown>; withdrawal?: Promise<void> } | undefined;
  #progress: ReturnType<typeof setInterval> | undefined;
  #count = 0;

  constructor(options: HoldOptions) {
    this.#options = options;
  }

  get cancelled(): AbortSignal {
    return this.#cancelling.signal;
  }

  release(): void {
    this.#stop.abort();
    this.#endProgress();
  }

  async cancel(): Promise<void> {
    this.#cancelling.abort();
    this.release();
    if (!this.#latest) return;
    this.#latest.withdrawal ??= this.#latest.call.withdraw();
    await this.#latest.withdrawal;
  }

  async keep<Reply>(first: Attempt<Reply>): Promise<Reply | undefined> {
    const { seconds, signal: given } = this.#options;
    const deadline = performance.now() + seconds * 1000;
    const timer = setTimeout(() => this.release(), Math.min(seconds, PENDING_SECONDS) * 1000);
    // A transport may give all its requests one signal, on which Node would take many listeners for a leak.
    const signal = AbortSignal.any(given ? [given] : []);
    const onAbort = () => (signal.reason instanceof ActectError ? this.release() : void this.cancel());
    signal.addEventListener('abort', onAbort);
    if (signal.aborted) onAbort();
    try {
      let attempt = first;
      for (let sends = 1; attempt.waiting; sends++) {
        this.#latest = { call: attempt.waiting };
        const state = sends < MAX_SENDS ? await this.#waitOut(attempt.waiting, deadline) : undefined;
        if (this.cancelled.aborted) return undefined;
        if (!state) break;
        this.#endProgress();
        attempt = await attempt.waiting.sendAgain(state === 'answered', this.cancelled);
      }
      return attempt.reply;
    } finally {
      signal.removeEventListener('abort', onAbort);
      clearTimeout(timer);
      this.release();
      // The cancellation may have crossed a reply that made the call wait anew.
      if (this.cancelled.aborted) await this.cancel();
    }
  }

  /** Gives the reason to send the call again, unless the waiting ends without one. */
  async #waitOut(call: WaitingCall<unknown>, deadline: number): Promise<'answered' | 'changed' | undefined> {
    const { signal } = this.#stop;
    // The first wait takes no time. It shows whether the server holds calls, before the caller hears of progress.
    for (let seconds = 0; !signal.aborted; ) {
      if (call.secondsToExpiry() <= 0) return 'changed';
      const began = performance.now();
      const outcome = await call.wait(seconds, signal);
      if (signal.aborted || outcome === 'declined') break;
      if (outcome === 'answered' || outcome === 'changed') return outcome;
      this.#showProgress();
      const rest = MIN_SECONDS_BETWEEN_WAITS - (performance.now() - began) / 1000;
      if (seconds > 0 && rest > 0) await pause(rest, signal);
      const left = Math.min((deadline - performance.now()) / 1000, call.secondsToExpiry(), MAX_WAIT_SECONDS);
      seconds = Math.max(1, Math.ceil(left));
    }
    return undefined;
  }

  #showProgress(): void {
    if (this.#progress) return;
    const show = () => this.#options.onProgress(++this.#count, this.#latest?.call.approvalId as string);
    this.#progress = setInterval(show, SECONDS_BETWEEN_PROGRESS * 1000);
    show();
  }

  #endProgress(): void {
    clearInterval(this.#progress);
    this.#progress = undefined;
  }
}

/** What a guard's answer to a wait over HTTP means. */
export function waitOutcomeOf(status: number, state: unknown): WaitOutcome {
  if (status >= 500) return 'unreachable';
  return status < 300 && (state === 'waiting' || state === 'answered' || state === 'changed')
    ? state
    : 'declined';
}

const WITHDRAWAL = { attempts: 3, secondsEach: 3, secondsBetween: 1 };

/** Tries a few times, and then tells `onError`. It never rejects. */
export async function withdrawPatiently(
  approvalId: string,
  ask: (signal: AbortSignal) => Promise<WaitOutcome>,
  onError: ((error: ActectError) => void) | undefined,
): Promise<void> {
  const { attempts, secondsEach, secondsBetween } = WITHDRAWAL;
  for (let attempt = 1; ; attempt++) {
    const outcome = await ask(AbortSignal.timeout(secondsEach * 1000));
    if (outcome === 'changed') return;
    if (outcome !== 'unreachable' || attempt === attempts) break;
    await pause(secondsBetween, new AbortController().signal);
  }
  const detail = `the cancelled call ${approvalId} could not be withdrawn; it is not sent again, but deny it so that no identical call runs on its approval`;
  tell(onError, new McpBindError('MCP_UPSTREAM_FAILED', detail));
}
