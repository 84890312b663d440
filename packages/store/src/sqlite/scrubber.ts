import type { Connection } from './connection.js';

const SCRUB_DELAY_MS = 1000;

/**
 * `secure_delete` zeroes a deleted row in the newest copy of its pages. Older copies stay in the file
 * and in the write-ahead log until the log is written back and emptied, which this does soon after.
 */
export class Scrubber {
  readonly #connection: Connection;
  #timer: NodeJS.Timeout | undefined;

  constructor(connection: Connection) {
    this.#connection = connection;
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
    const [status] = this.#connection.rows<[busy: number]>('PRAGMA wal_checkpoint(TRUNCATE)');
    if (status?.[0] === 0) return;
    throw Object.assign(new Error('another process keeps deleted rows in the log'), { code: 'SQLITE_BUSY' });
  }
}
