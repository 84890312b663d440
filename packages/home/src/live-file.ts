import { statSync } from 'node:fs';

/** A file's parsed content, which follows the file when it is replaced. */
export class LiveFile<Value> {
  readonly path: string;
  readonly #load: () => Promise<Value>;
  #stamp: string | undefined;
  /** Of the file from which `#state` was read. */
  #loadedStamp: string | undefined;
  #loading: Promise<void> = Promise.resolve();
  #state: { value: Value } | { error: unknown } = { error: undefined };

  private constructor(path: string, load: () => Promise<Value>) {
    this.path = path;
    this.#load = load;
  }

  static async open<Value>(path: string, load: () => Promise<Value>): Promise<LiveFile<Value>> {
    const file = new LiveFile(path, load);
    await file.latest();
    return file;
  }

  /**
   * The content as of the last refresh: the same object for as long as the file is unchanged. It throws while the
   * file is broken, since the edit that broke it may have been meant to withdraw something.
   */
  get value(): Value {
    if ('error' in this.#state) throw this.#state.error;
    return this.#state.value;
  }

  get isUsable(): boolean {
    return 'value' in this.#state;
  }

  get isCurrent(): boolean {
    return stampOf(this.path) === this.#loadedStamp;
  }

  /** Costs one `stat` if nothing has changed. It never rejects. */
  refresh(): Promise<void> {
    const stamp = stampOf(this.path);
    if (stamp === this.#stamp) return this.#loading;
    this.#stamp = stamp;
    this.#loading = this.#loading.then(this.#load).then(
      (value) => {
        this.#state = { value };
        this.#loadedStamp = stamp;
      },
      (error) => {
        this.#state = { error };
        this.#loadedStamp = stamp;
        // The cause may pass, as a lack of descriptors does, with no change to the file.
        this.#stamp = undefined;
      },
    );
    return this.#loading;
  }

  async latest(): Promise<Value> {
    await this.refresh();
    return this.value;
  }
}

/** Changes whenever the file does. */
export function stampOf(path: string): string {
  try {
    const stats = statSync(path);
    // A pipe, as from a shell's <(…), can be read only once.
    return stats.isFile() ? `${stats.ino} ${stats.size} ${stats.mtimeMs} ${stats.ctimeMs}` : 'stream';
  } catch {
    return 'unreadable';
  }
}
