const MAX_MESSAGES = 256;
const MAX_BYTES = 64 * 1024 * 1024;

/** Lets messages be worked on together, and holds up their reader when too many are. */
export class Window {
  readonly #work = new Set<Promise<unknown>>();
  #bytes = 0;
  #onRoom: (() => void) | undefined;

  get isFull(): boolean {
    return this.#work.size >= MAX_MESSAGES || this.#bytes > MAX_BYTES;
  }

  /** `work` must not reject. */
  add(work: Promise<unknown>, bytes: number): void {
    this.#work.add(work);
    this.#bytes += bytes;
    void work.then(() => {
      this.#work.delete(work);
      this.#bytes -= bytes;
      this.#onRoom?.();
    });
  }

  /** Resolves when there is room for another message. */
  async room(): Promise<void> {
    while (this.isFull) {
      await new Promise<void>((resolve) => {
        this.#onRoom = resolve;
      });
    }
  }

  drained(): Promise<unknown> {
    return Promise.all(this.#work);
  }
}
