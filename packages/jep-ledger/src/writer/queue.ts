import type { Tip } from '../chain.js';
import type { EventTemplate, JEPEvent } from '../event.js';
import type { Batch } from './batch.js';
import type { Session } from './session.js';

/** Asked with the lock held. If it says no, or throws, its group alone is left out. */
export type Admission = (tip: Tip) => boolean;

/** One caller's group, until its batch is durable. */
class Waiter {
  events: JEPEvent[] | undefined;
  readonly resolve: (events: JEPEvent[]) => void;
  readonly reject: (error: unknown) => void;
  readonly #templates: readonly EventTemplate[];
  readonly #admit: Admission | undefined;

  constructor(
    templates: readonly EventTemplate[],
    admit: Admission | undefined,
    resolve: Waiter['resolve'],
    reject: Waiter['reject'],
  ) {
    this.#templates = templates;
    this.#admit = admit;
    this.resolve = resolve;
    this.reject = reject;
  }

  join(batch: Batch): void {
    try {
      if (this.#admit && !this.#admit(batch.tip)) return;
    } catch (error) {
      this.reject(error);
      return;
    }
    this.events = this.#templates.map((template) => batch.add(template));
  }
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
      this.#waiting.push(new Waiter(templates, admit, resolve, reject));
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
      waiter.join(batch);
      if (batch.length >= MAX_BATCH_LENGTH) break;
    }
    return this.#waiting.splice(0, count);
  }
}
