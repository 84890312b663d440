import type { PublicKey } from '@actect/core';
import { asLedgerError } from '../errors.js';
import { newId } from '../id.js';
import { assertAtLeast } from '../options.js';
import { type Checkpoint, signCheckpoint, verifyCheckpoint } from '../tlog/checkpoint.js';
import { keyId, type LogKey } from '../tlog/note.js';
import { rootOf } from '../tlog/tree.js';
import { saveTree } from './cursor.js';
import type { Session } from './session.js';

export interface SealOptions {
  /** The Ed25519 key that signs checkpoints. Without one, the archive is a plain hash chain. */
  key?: LogKey | undefined;
  /** Names the log in its checkpoints. Default: the name that it already has, else a random one. */
  origin?: string | undefined;
  /** Keys that signed before `key` did. The last checkpoint must be by one of these, or by `key`. */
  previousKeys?: readonly PublicKey[] | undefined;
  /** A checkpoint is signed once this many events are unsealed. Default 10,000. */
  checkpointEvery?: number | undefined;
  /** A checkpoint is signed this many seconds after the first unsealed event. Default 10. */
  checkpointInterval?: number | undefined;
  /** Told when a periodic checkpoint fails. It is tried again, and `close` rejects if it still fails. */
  onCheckpointError?: ((error: unknown) => void) | undefined;
}

/** Signs checkpoints, each one an extension of the last that any writer stored. */
export class Sealer {
  readonly #session: Session;
  readonly #key: LogKey;
  readonly #options: SealOptions;
  readonly #newOrigin: string;
  /** The latest note known to be signed by the current key. */
  #ownNote: string | undefined;
  #last: Promise<unknown> = Promise.resolve();
  #timer: ReturnType<typeof setTimeout> | undefined;
  /** When that timer should fire, by `performance.now`. */
  #dueAt = 0;
  /** The archive's size when a periodic checkpoint was last tried. */
  #triedAt = 0;
  #stopped = false;

  constructor(session: Session, key: LogKey, options: SealOptions) {
    assertAtLeast(1, { checkpointEvery: options.checkpointEvery });
    assertAtLeast(0, { checkpointInterval: options.checkpointInterval });
    this.#session = session;
    this.#key = key;
    this.#options = options;
    this.#newOrigin = options.origin ?? `jep-ledger/${newId()}`;
    // Refuses a bad origin or the wrong kind of key now, not at the first checkpoint.
    keyId({ name: this.#newOrigin, key: key.publicKey });
  }

  /** Resolves with a stored checkpoint that covers every event written before the call. */
  seal(): Promise<Checkpoint> {
    const result = this.#last.then(() => this.#seal());
    this.#last = result.catch(() => {});
    return result;
  }

  /** Called after each write. */
  schedule(): void {
    if (this.#stopped) return;
    const { tip, checkpoint } = this.#session.follower;
    const { checkpointEvery = 10_000, checkpointInterval = 10 } = this.#options;
    // workerd drops a timer when the request that set it ends.
    const isOverdue = this.#timer !== undefined && performance.now() > this.#dueAt;
    if (isOverdue || tip.size - Math.max(checkpoint?.size ?? 0, this.#triedAt) >= checkpointEvery) {
      this.#sealInBackground();
    } else if (this.#timer === undefined) {
      this.#dueAt = performance.now() + checkpointInterval * 1000;
      this.#timer = setTimeout(
        () => this.#sealInBackground(),
        Math.min(checkpointInterval * 1000, MAX_DELAY_MS),
      );
      // An open archive must not keep a Node process alive. A browser's timer has no such method.
      this.#timer.unref?.();
    }
  }

  stop(): void {
    this.#stopped = true;
    clearTimeout(this.#timer);
  }

  #sealInBackground(): void {
    clearTimeout(this.#timer);
    this.#timer = undefined;
    this.#triedAt = this.#session.follower.tip.size;
    this.seal().catch((error) => {
      this.schedule();
      this.#options.onCheckpointError?.(error);
    });
  }

  /** The lock is not held while signing, which may be remote. If another writer seals first, it starts over. */
  async #seal(): Promise<Checkpoint> {
    const session = this.#session;
    await session.run({ readSeal: true });
    const wanted = session.follower.tip.size;
    for (;;) {
      const { cursor, checkpoint: latest } = session.follower;
      if (latest && (await this.#isOwn(latest)) && latest.size >= wanted) return latest;
      const origin = latest?.origin ?? this.#newOrigin;
      const { size, tree } = cursor.tip;
      const checkpoint = await signCheckpoint({ origin, size, rootHash: rootOf(tree) }, this.#key);
      this.#ownNote = checkpoint.note;
      const seal = { checkpoint, tree: saveTree(cursor) };
      const follows = (current: Checkpoint | undefined) => current === latest && size >= (latest?.size ?? 0);
      await session.run({ readSeal: true, seal: (current) => (follows(current) ? seal : undefined) });
    }
  }

  /** Whether the current key signed. A checkpoint that no trusted key signed proves nothing of the tree. */
  async #isOwn({ note }: Checkpoint): Promise<boolean> {
    if (note === this.#ownNote) return true;
    const { publicKey } = this.#key;
    try {
      const { kid } = await verifyCheckpoint(note, [publicKey, ...(this.#options.previousKeys ?? [])]);
      return kid === publicKey.kid;
    } catch (error) {
      const reason = 'its last checkpoint has no valid signature by this log key or one of previousKeys';
      return this.#session.follower.refuse(asLedgerError(error).code, reason);
    }
  }
}

/** A longer delay overflows, and the timer fires at once. */
const MAX_DELAY_MS = 2 ** 31 - 1;
