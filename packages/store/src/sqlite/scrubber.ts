import { StoreError } from '../errors.js';
import type { Connection } from './connection.js';
import type { FileWatch } from './file-watch.js';

const SCRUB_DELAY_MS = 1000;

/**
 * `secure_delete` zeroes a deleted row in the newest copy of its pages. Older copies stay in the file
 * and in the write-ahead log until the log is written back and emptied, which this does soon after.
 */
export class Scrubber {
  readonly #connection: Connection;
  readonly #watch: FileWatch;
  #timer: NodeJS.Timeout | undefined;

  constructor(connection: Connection, watch: FileWatch) {
    this.#connection = connection;
    this.#watch = watch;
  }

  schedule(): void {
    this.#timer ??= setTimeout(() => {
      this.#timer = undefined;
      try {
        this.#emptyLog();
      } catch {
        this.schedule();
      }
    }, SCRUB_DELAY_MS).unref();
  }

  /** Rejects if deleted rows may still be readable. With none, a busy file is left to its other users. */
  async finish(): Promise<void> {
    const owed = this.#timer !== undefined;
    clearTimeout(this.#timer);
    await this.#connection.whenFree(() => {
      try {
        this.#emptyLog();
      } catch (error) {
        if (owed) throw error;
      }
    });
  }

  #emptyLog(): void {
    try {
      this.#watch.check();
    } catch (error) {
      // The log belongs to another file by now, and whoever opens that one empties it.
      if (error instanceof StoreError) return;
      throw error;
    }
    const [status] = this.#connection.rows<[busy: number]>('PRAGMA wal_checkpoint(TRUNCATE)');
    if (status?.[0] === 0) return;
    throw new Error('the database is locked by a process that keeps deleted rows in the log');
  }
}
