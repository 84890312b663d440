import type { Tip } from '../chain.js';
import type { EventTemplate, JEPEvent } from '../event.js';
import type { Batch } from './batch.js';
import type { Session } from './session.js';

/** Asked with the lock held. If it says no, or throws, its group alone is left out. */
export type Admission = (tip: Tip) => boolean;

/** One caller's group, until its batch is durable. */
interface Waiter {
  templates: readonly EventTemplate[];
  admit: Admission | undefined;
  events: JEPEvent[] | undefined;
  resolve(events: JEPEvent[]): void;
  reject(error: unknown): void;
}

/** A batch closes at about this size, which bounds the time under the lock. A group is never split. */
const MAX_BATCH_LENGTH = 4 * 1024 * 1024;

/** Group commit: all who are waiting when the lock is won share one write and one flush. */
export class AppendQueue {
  readonly #session: Session;
  readonly #onWritten: () => void;
  #waiting: Waiter[] = [];
  #draining: Promise<void> | undefined;

  constructor(session: Session, onWritten: () => void) {
    this.#session = session;
    this.#onWritten = onWritten;
  }

  /** Resolves with the stored events, or with none if they were not admitted. */
  add(templates: readonly EventTemplate[], admit?: Admission): Promise<JEPEvent[]> {
    return new Promise((resolve, reject) => {
      this.#waiting.push({ templates, admit, events: undefined, resolve, reject });
      this.#draining ??= this.#drain();
    });
  }

  /** Resolves when every append so far has succeeded or failed. */
  async settled(): Promise<void> {
    await this.#draining;
  }

  async #drain(): Promise<void> {
    while (this.#waiting.length > 0) {
      let taken: Waiter[] | undefined;
      const fill = (batch: Batch) => {
        taken = this.#take(batch);
      };
      try {
        await this.#session.run({ fill });
        for (const { resolve, events } of taken ?? []) resolve(events ?? []);
        this.#onWritten();
      } catch (error) {
        for (const { reject } of taken ?? this.#waiting.splice(0)) reject(error);
      }
    }
    this.#draining = undefined;
  }

  #take(batch: Batch): Waiter[] {
    let count = 0;
    for (const waiter of this.#waiting) {
      count++;
      if (isAdmitted(waiter, batch.tip))
        waiter.events = waiter.templates.map((template) => batch.add(template));
      if (batch.length >= MAX_BATCH_LENGTH) break;
    }
    return this.#waiting.splice(0, count);
  }
}

function isAdmitted({ admit, reject }: Waiter, tip: Tip): boolean {
  try {
    return admit?.(tip) ?? true;
  } catch (error) {
    reject(error);
    return false;
  }
}
