import { LedgerError } from '../errors.js';
import type { LedgerStorage, StorageChange, StorageQuery, StorageView } from '../storage.js';
import type { Checkpoint } from '../tlog/checkpoint.js';
import { Batch, type Written } from './batch.js';
import type { Follower } from './follower.js';

/** What to do at the end of the archive, with the lock held. */
export interface Work {
  /** Reads the latest seal first. */
  readSeal?: boolean;
  fill?(batch: Batch): void;
  /** A seal to store, given the latest one. */
  seal?(latest: Checkpoint | undefined): { checkpoint: Checkpoint; tree: string } | undefined;
}

/** Runs a writer's transactions: catches up with the archive, then does the work at its end. */
export class Session {
  readonly follower: Follower;
  readonly #storage: LedgerStorage;
  #last: Promise<unknown> = Promise.resolve();

  constructor(storage: LedgerStorage, follower: Follower) {
    this.#storage = storage;
    this.follower = follower;
  }

  /** Waits for earlier work, then resolves when this work is durable. */
  run(work: Work): Promise<void> {
    const result = this.#last.then(async () => {
      for (let done = false; !done; ) {
        const attempt = new Attempt(this.follower, work);
        await this.#storage.transact(attempt.query, (view) => attempt.decide(view));
        done = attempt.confirm();
      }
    });
    // The failure belongs to the caller of that work alone.
    this.#last = result.catch(() => {});
    return result;
  }

  async idle(): Promise<void> {
    await this.#last;
  }

  runSync(work: Work): void {
    if (!this.#storage.transactSync) {
      throw new LedgerError(
        'LEDGER_SYNC_UNSUPPORTED',
        'this storage is asynchronous; use an async tool or method',
      );
    }
    for (let done = false; !done; ) {
      const attempt = new Attempt(this.follower, work);
      this.#storage.transactSync(attempt.query, (view) => attempt.decide(view));
      done = attempt.confirm();
    }
  }
}

/**
 * One transaction. The follower learns of a write only once it has succeeded. If the outcome is lost,
 * as when a connection drops at commit, the next attempt finds the lines like any other writer's.
 */
class Attempt {
  readonly query: StorageQuery;
  readonly #follower: Follower;
  readonly #work: Work;
  // Data and not a callback: V8 puts a closure that is assigned to a property in the old generation,
  // where it would keep its whole batch alive and double the cost of an append.
  #decided: Decided | undefined;

  constructor(follower: Follower, work: Work) {
    this.query = follower.query(work.readSeal ?? false);
    this.#follower = follower;
    this.#work = work;
  }

  decide(view: StorageView): StorageChange | undefined {
    const end = this.#follower.follow(this.query, view);
    if (!end) return undefined;
    const { cursor, checkpoint } = this.#follower;
    const batch = new Batch(end);
    this.#work.fill?.(batch);
    const written = batch.finish();
    const sealed = written ? undefined : this.#work.seal?.(checkpoint);
    this.#decided = { cursor, checkpoint, written, sealed: sealed?.checkpoint };
    return sealed ? { seal: { checkpoint: sealed.checkpoint.note, tree: sealed.tree } } : written?.change;
  }

  /** Says whether the work was done, or the attempt only caught up part of the way. */
  confirm(): boolean {
    if (!this.#decided) return false;
    const follower = this.#follower;
    const { cursor, checkpoint, written, sealed } = this.#decided;
    if (written) follower.advance(cursor, written.cursor, written.events);
    if (sealed && follower.checkpoint === checkpoint) follower.checkpoint = sealed;
    return true;
  }
}

/** Where the follower stood, and what was then stored. */
interface Decided extends Pick<Follower, 'cursor' | 'checkpoint'> {
  written: Written | undefined;
  sealed: Checkpoint | undefined;
}
