import type { Tip } from './chain.js';
import { ArchiveTamperError, asLedgerError, LedgerError } from './errors.js';
import type { EventTemplate, NewEvent, UnhashedEvent } from './event.js';
import { DEFAULT_MAX_LINE_BYTES } from './lines.js';
import { assertAtLeast, assertNotPath } from './options.js';
import { assertLink, type JEPEvent } from './record.js';
import { readEvents } from './replay/chain-reader.js';
import type { LedgerStorage } from './storage.js';
import { positionOf, readBetween, type Tail } from './tail.js';
import type { Checkpoint } from './tlog/checkpoint.js';
import { TokenLedger } from './token-ledger.js';
import { prepare } from './writer/batch.js';
import { Follower } from './writer/follower.js';
import { AppendQueue } from './writer/queue.js';
import { Sealer, type SealOptions } from './writer/sealer.js';
import { Session } from './writer/session.js';

export interface ArchiveOptions extends SealOptions {
  /** The longest line written or read. Default 1 MiB. */
  maxLineBytes?: number | undefined;
}

const tails = new WeakMap<AppendOnlyEventArchive, Tail>();

export const tailOf = (archive: AppendOnlyEventArchive) => tails.get(archive) as Tail;

/** A hash chain of events that any number of writers, in any number of processes, may extend at once. */
export class AppendOnlyEventArchive {
  readonly storage: LedgerStorage;
  readonly maxLineBytes: number;
  readonly #session: Session;
  readonly #queue: AppendQueue;
  readonly #sealer: Sealer | undefined;
  #tokens: TokenLedger | undefined;
  #closing: Promise<void> | undefined;

  /** Reads nothing until the first append. Prefer {@link open}, which finds a fault at once. */
  constructor(storage: LedgerStorage, options: ArchiveOptions = {}) {
    assertNotPath(storage);
    this.storage = storage;
    this.maxLineBytes = options.maxLineBytes ?? DEFAULT_MAX_LINE_BYTES;
    assertAtLeast(1, { maxLineBytes: this.maxLineBytes });
    const { key, origin } = options;
    // Read at each use, as the sealer does, so that a long-lived writer can follow a rotation.
    const keys = key && (() => [key.publicKey, ...(options.previousKeys ?? [])]);
    this.#session = new Session(storage, new Follower({ origin, keys }, this.maxLineBytes));
    this.#sealer = key && new Sealer(this.#session, key, options);
    this.#queue = new AppendQueue(this.#session, () => this.#sealer?.schedule());
    tails.set(this, this.#tail());
  }

  /**
   * Verifies the archive from its last checkpoint on and repairs a torn tail. With a key it also seals
   * what it found, which gives a new log its origin.
   */
  static async open(storage: LedgerStorage, options?: ArchiveOptions): Promise<AppendOnlyEventArchive> {
    const archive = new AppendOnlyEventArchive(storage, options);
    await archive.load();
    return archive;
  }

  /** The log's identity, from its checkpoints. It is `undefined` until there is one. */
  get origin(): string | undefined {
    return this.#session.follower.checkpoint?.origin;
  }

  /** As of this writer's last open or append. */
  get lastHash(): string | null {
    return this.#session.follower.tip.hash;
  }

  /** As of this writer's last open or append. */
  get nextSequence(): number {
    return this.#session.follower.tip.size;
  }

  /** This archive as a ledger of ACT records and level 3 ECTs. */
  get tokens(): TokenLedger {
    this.#tokens ??= new TokenLedger(tailOf(this));
    return this.#tokens;
  }

  /** Appends events with no other between them, and resolves once they are durable. */
  async appendGroup(events: readonly NewEvent[]): Promise<JEPEvent[]> {
    return await this.#queue.add(this.#prepare(events));
  }

  async appendNew(event: NewEvent): Promise<JEPEvent> {
    return (await this.#queue.add(this.#prepare([event])))[0] as JEPEvent;
  }

  /** Appends an event that names its own place, which must be the next one. Its hash is computed afresh. */
  async append(event: UnhashedEvent): Promise<JEPEvent> {
    const admit = ({ size, hash }: Tip) => {
      try {
        assertLink(event, size, hash);
        return true;
      } catch (error) {
        const { code, message } = asLedgerError(error);
        throw new ArchiveTamperError(code, message);
      }
    };
    return (await this.#queue.add(this.#prepare([event]), admit))[0] as JEPEvent;
  }

  /** Like {@link appendGroup}, but blocks the thread for a flush of its own. */
  appendGroupSync(events: readonly NewEvent[]): JEPEvent[] {
    const templates = this.#prepare(events);
    const placed: JEPEvent[] = [];
    this.#session.runSync({
      fill(batch) {
        for (const template of templates) placed.push(batch.add(template));
      },
    });
    this.#sealer?.schedule();
    return placed;
  }

  appendNewSync(event: NewEvent): JEPEvent {
    return this.appendGroupSync([event])[0] as JEPEvent;
  }

  /** Streams the events from the first, checking the chain on the way. */
  readEvents(): AsyncGenerator<JEPEvent> {
    return readEvents(this.storage.readArchive(), this.maxLineBytes);
  }

  /** Signs and stores a checkpoint of every event so far, unless the last one already covers them. */
  async checkpoint(): Promise<Checkpoint> {
    this.#assertOpen();
    if (!this.#sealer) throw new LedgerError('LEDGER_NO_KEY', 'a checkpoint needs the `key` option');
    return this.#sealer.seal();
  }

  /** Finishes the pending appends, seals them if there is a key, and closes the storage. */
  close(): Promise<void> {
    this.#closing ??= this.#close();
    return this.#closing;
  }

  protected async load(): Promise<void> {
    try {
      await (this.#sealer?.seal() ?? this.#session.run({}));
    } catch (error) {
      await this.storage.close();
      throw error;
    }
  }

  protected loadSync(): void {
    try {
      this.#session.runSync({});
    } catch (error) {
      void this.storage.close();
      throw error;
    }
  }

  async #close(): Promise<void> {
    this.#sealer?.stop();
    try {
      await this.#queue.settled();
      await this.#sealer?.seal();
    } finally {
      await this.#session.idle();
      await this.storage.close();
    }
  }

  #tail(): Tail {
    const { follower } = this.#session;
    return {
      position: () => positionOf(follower.cursor),
      watch: (visit, from) => follower.watch(visit, from),
      segmentOffset: () => follower.segmentOffset,
      openSegment: (opening) => this.#openSegment(opening),
      catchUp: async (work) => {
        this.#assertOpen();
        await this.#session.run(work);
      },
      appendIf: async (events, admit) => this.#queue.add(this.#prepare(events), admit),
      read: (from, to, visit) => readBetween(this, [from, to], visit),
    };
  }

  async #openSegment(opening: () => readonly NewEvent[] | undefined): Promise<void> {
    this.#assertOpen();
    if (!this.storage.readSegments) throw new LedgerError('LEDGER_OPTIONS', 'this storage keeps no segments');
    const { follower } = this.#session;
    for (let isDone = false; !isDone; ) {
      await this.#session.run({
        fill: (batch) => {
          isDone = !batch.isRepair;
          const events = isDone && opening();
          if (events) batch.openSegment(events, follower.segmentOffset, this.maxLineBytes);
        },
      });
    }
    // The new segment verifies by itself only once a checkpoint covers its opening.
    await (this.#sealer?.seal() ?? this.#session.run({}));
  }

  #prepare(events: readonly NewEvent[]): EventTemplate[] {
    this.#assertOpen();
    return events.map((event) => prepare(event, this.maxLineBytes));
  }

  #assertOpen(): void {
    if (this.#closing) throw new LedgerError('LEDGER_CLOSED', 'the archive is closed');
  }
}
