import { setTimeout as sleep } from 'node:timers/promises';
import { LedgerError } from '../errors.js';
import { type LockableFile, loadFlock } from './flock.js';

const MAX_PAUSE_MS = 8;

/**
 * flock(2) on a file, which the kernel releases when its holder dies. It must be this kind of lock:
 * Python's `filelock` takes it, and on Linux an fcntl lock does not exclude it.
 */
export class FileLock {
  readonly #open = loadFlock();
  readonly #path: string;
  readonly #timeoutMs: number;
  #file: LockableFile | undefined;

  constructor(path: string, timeoutMs: number) {
    this.#path = path;
    this.#timeoutMs = timeoutMs;
  }

  /** Waits without blocking, then runs `work` in one turn: the lock is never held across an await. */
  async hold<Result>(work: () => Result): Promise<Result> {
    if (!this.#tryLock()) for (const pauseMs of this.#pauses()) await sleep(pauseMs);
    return this.#run(work);
  }

  /** Waits without blocking, and keeps the lock until `close`. Each holder then needs a `FileLock` of its own. */
  async take(): Promise<void> {
    for (const pauseMs of this.#pauses()) await sleep(pauseMs);
  }

  holdSync<Result>(work: () => Result): Result {
    for (const pauseMs of this.#pauses())
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, pauseMs);
    return this.#run(work);
  }

  close(): void {
    this.#file?.close();
    this.#file = undefined;
  }

  /** Yields how long to wait after each failed try, and ends with the lock held. */
  *#pauses(): Generator<number> {
    const deadline = performance.now() + this.#timeoutMs;
    for (let pauseMs = 1; !this.#tryLock(); pauseMs = Math.min(pauseMs + 1, MAX_PAUSE_MS)) {
      if (performance.now() >= deadline) {
        const message = `could not lock ${this.#path} in ${this.#timeoutMs} ms; another writer may be stuck`;
        throw new LedgerError('LEDGER_LOCK_TIMEOUT', message);
      }
      yield pauseMs;
    }
  }

  #tryLock(): boolean {
    this.#file ??= this.#open(this.#path);
    if (!this.#file.tryLock()) return false;
    if (!this.#file.isRemoved()) return true;
    // Someone removed the file, so this lock would exclude nobody who comes later.
    this.close();
    return this.#tryLock();
  }

  #run<Result>(work: () => Result): Result {
    try {
      return work();
    } finally {
      this.#file?.unlock();
    }
  }
}
