import type { LedgerStorage, StorageDecision, StorageQuery, StoredSeal } from './storage.js';

/** Keeps an archive in memory, for tests and short-lived pages. Several archives may share one. */
export class MemoryStorage implements LedgerStorage {
  #buffer = new Uint8Array();
  #size = 0;
  #checkpoints = '';
  #seal: StoredSeal | undefined;

  /** Starts from the bytes of an existing archive, or empty. */
  constructor(archive?: Uint8Array) {
    if (archive) this.#add(archive);
  }

  async transact(query: StorageQuery, decide: StorageDecision): Promise<void> {
    // Lets the callers of one turn share a batch.
    await undefined;
    this.transactSync(query, decide);
  }

  transactSync({ offset, maxBytes, seal }: StorageQuery, decide: StorageDecision): void {
    const bytes = this.#buffer.slice(offset, Math.min(this.#size, offset + maxBytes));
    const change = decide({ size: this.#size, bytes, seal: seal ? this.#seal : undefined });
    this.#size = change?.cutAt ?? this.#size;
    if (change?.lines) this.#add(change.lines);
    if (change?.seal) {
      this.#checkpoints += change.seal.checkpoint;
      this.#seal = change.seal;
    }
  }

  readArchive(): Uint8Array[] {
    return [this.#buffer.slice(0, this.#size)];
  }

  async readCheckpoints(): Promise<string> {
    return this.#checkpoints;
  }

  close(): void {}

  #add(bytes: Uint8Array): void {
    const size = this.#size + bytes.length;
    if (size > this.#buffer.length) {
      const larger = new Uint8Array(2 * size);
      larger.set(this.#buffer);
      this.#buffer = larger;
    }
    this.#buffer.set(bytes, this.#size);
    this.#size = size;
  }
}
