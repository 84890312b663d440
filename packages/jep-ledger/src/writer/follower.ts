import type { PublicKey } from '@actect/core';
import { equalBytes } from '@actect/core/internal';
import { extend, type Tip } from '../chain.js';
import { ArchiveTamperError, asLedgerError, type LedgerErrorCode } from '../errors.js';
import { concatBytes, LF, type Line, LineSplitter, lineText, lineTooLong } from '../lines.js';
import { assertHash, assertLink, type JEPEvent, readRecord } from '../record.js';
import { segmentStartIn } from '../segment.js';
import type { StorageQuery, StorageView, StoredSeal } from '../storage.js';
import { assertOrigin, type Checkpoint, decodeCheckpoint, namesSigner } from '../tlog/checkpoint.js';
import { rootOf } from '../tlog/tree.js';
import { isTorn } from '../torn.js';
import { type Cursor, restoreTree, START } from './cursor.js';

/** The end of the archive, with everything before it verified. */
export interface ArchiveEnd {
  cursor: Cursor;
  /** The offset at which new lines will begin. */
  size: number;
  /** What a crash left after the last line ending: part of an event, or all of one. */
  damage?: { kind: 'torn_line' | 'missing_newline'; bytes: Uint8Array };
}

/** The log that a writer means to continue. */
export interface ExpectedLog {
  origin: string | undefined;
  /** Those that may have signed its last checkpoint. A writer that signs nothing has none. */
  keys: (() => readonly PublicKey[]) | undefined;
}

/** Reading stops after about this much, so that catching up never holds the lock for long. */
const STEP_BYTES = 256 * 1024;

/** A writer's knowledge of the archive, kept up with what other writers add. */
export class Follower {
  cursor = START;
  /** The latest checkpoint seen. Its signature is for the sealer to check. */
  checkpoint: Checkpoint | undefined;
  /** Where the live segment began when the storage was last asked. */
  segmentOffset = 0;
  readonly #log: ExpectedLog;
  readonly #maxLineBytes: number;
  /** What this writer had verified or written before its cursor went back. The chain must pass through it. */
  #known: Tip = START.tip;
  #started = false;
  #wantsSeal = true;
  #refusal: ArchiveTamperError | undefined;
  /** Whether the cursor comes from a saved tree, and has not been borne out by the archive yet. */
  #restsOnTree = false;
  /** What was wrong by the saved tree, while the archive is read from its start instead. */
  #treeRefusal: ArchiveTamperError | undefined;
  /** `next` is the sequence of the first event that a watcher has not been given. */
  #watchers: { next: number; visit(event: JEPEvent): void; needsAll: boolean }[] = [];

  constructor(log: ExpectedLog, maxLineBytes: number) {
    this.#log = log;
    this.#maxLineBytes = maxLineBytes;
  }

  /** The furthest point verified. The cursor is behind it while it reads part of the archive again. */
  get tip(): Tip {
    return this.cursor.tip.size > this.#known.size ? this.cursor.tip : this.#known;
  }

  /** Hands over every event from the first, or from the cursor on, once and in order, until the result is called. */
  watch(visit: (event: JEPEvent) => void, from: 'start' | 'cursor'): () => void {
    if (from === 'start') this.#moveTo(START);
    const watcher = { next: this.cursor.tip.size, visit, needsAll: from === 'start' };
    this.#watchers.push(watcher);
    return () => {
      this.#watchers = this.#watchers.filter((other) => other !== watcher);
    };
  }

  /** Takes note of this writer's own events, which it added at `from`, now that they are stored. */
  advance(from: Cursor, cursor: Cursor, events: readonly JEPEvent[]): void {
    if (this.cursor === from) {
      this.cursor = cursor;
      if (this.#watchers.length > 0) for (const event of events) this.#show(event);
    } else if (cursor.tip.size > this.tip.size) {
      // During the flush it was sent back, and not past these events as by a synchronous append.
      this.#known = cursor.tip;
    }
  }

  query(seal: boolean): StorageQuery {
    const { offset, line } = this.cursor;
    // Only the seal can say where to start reading.
    if (!this.#started) return { offset, maxBytes: 0, seal: true };
    return { offset, maxBytes: line.length + this.#maxLineBytes + STEP_BYTES, seal: seal || this.#wantsSeal };
  }

  /** Verifies what a query found. Gives `undefined` when another query is needed to reach the end. */
  follow(query: StorageQuery, view: StorageView): ArchiveEnd | undefined {
    if (this.#refusal) throw this.#refusal;
    try {
      const end = this.#follow(query, view);
      if (end) [this.#restsOnTree, this.#treeRefusal] = [false, undefined];
      return end;
    } catch (error) {
      if (error !== this.#refusal) throw error;
      if (!this.#restsOnTree) {
        this.#refusal = this.#treeRefusal ?? this.#refusal;
        throw this.#refusal;
      }
      // The tree is only a cache, and an editor or git can spoil its byte offset without touching an event. If the
      // whole archive leads to the checkpoint, nothing is wrong with it.
      [this.#treeRefusal, this.#refusal] = [this.#refusal, undefined];
      [this.#restsOnTree, this.#started, this.#wantsSeal] = [false, true, true];
      this.cursor = START;
      return undefined;
    }
  }

  #follow(query: StorageQuery, view: StorageView): ArchiveEnd | undefined {
    // A synchronous append may have moved the cursor while this query waited for its turn.
    if (query.offset !== this.cursor.offset) return undefined;
    if (query.maxBytes === 0) {
      this.#resumeFrom(view.seal);
      this.#started = true;
      return undefined;
    }
    this.segmentOffset = view.segmentOffset ?? 0;
    if (view.resumesWith) {
      this.#wantsSeal = true;
      if (query.seal && !this.#resumeFrom(view.seal)) this.#skipTo(view.resumesWith);
      return undefined;
    }
    const { line } = this.cursor;
    if (!equalBytes(view.bytes.subarray(0, line.length), line)) {
      this.refuse(
        'LEDGER_TAIL_CHANGED',
        'its last event was cut off or changed while this writer had it open',
      );
    }
    if (query.seal && this.#resumeFrom(view.seal)) return undefined;
    const end = this.#read(view);
    // Far behind, another writer's seal may offer a short cut.
    this.#wantsSeal = end === undefined;
    if (end) this.#assertReached(end.cursor.tip);
    return end;
  }

  /** Stops this writer for good. Going on would extend, and later sign, a history known to be false. */
  refuse(code: LedgerErrorCode, reason: string): never {
    this.#refusal = new ArchiveTamperError(code, `the archive cannot be continued: ${reason}`);
    throw this.#refusal;
  }

  /** Moves the cursor to a seal that this writer has not seen yet, and says whether there was one. */
  #resumeFrom(seal: Partial<StoredSeal> | undefined): boolean {
    const saved = restoreTree(seal?.tree);
    const note = seal?.checkpoint;
    if (note === undefined) {
      if (saved || this.checkpoint) this.refuse('LEDGER_CHECKPOINT_ROLLBACK', 'its checkpoints are gone');
      return false;
    }
    if (note === this.checkpoint?.note) return false;

    const checkpoint = this.#decode(note);
    // Found now, the wrong key does not add events that it could never seal.
    if (this.#log.keys && !namesSigner(checkpoint, this.#log.keys())) {
      this.refuse(
        'LEDGER_NOTE_UNKNOWN_KEY',
        'its last checkpoint is by neither `key` nor one of `previousKeys`',
      );
    }
    if (checkpoint.size < (this.checkpoint?.size ?? 0)) {
      this.refuse('LEDGER_CHECKPOINT_ROLLBACK', 'its latest checkpoints are gone');
    }
    if (saved && saved.offset + saved.tip.size > 0 && saved.tip.size >= checkpoint.size) {
      this.refuse('LEDGER_TREE_MISMATCH', 'its saved tree is ahead of its last checkpoint');
    }
    this.checkpoint = checkpoint;
    // A watcher must miss no event, so it reads its way to the checkpoint instead.
    const skipsEvents = saved && this.#watchers.some(({ next }) => saved.tip.size > next);
    if (!skipsEvents) {
      this.#moveTo(saved ?? START);
      this.#restsOnTree = saved !== undefined;
    }
    this.#assertExpected(this.cursor.tip);
    return true;
  }

  /** Passes over segments that are gone. The checkpoint must lie beyond them, so that it vouches for where it lands. */
  #skipTo(firstLine: Uint8Array): void {
    const start = segmentStartIn(firstLine);
    const size = start?.tip.size ?? 0;
    const isVouchedFor = size < (this.checkpoint?.size ?? 0);
    if (
      !start ||
      start.offset <= this.cursor.offset ||
      !isVouchedFor ||
      this.#watchers.some(({ needsAll }) => needsAll)
    )
      this.refuse('LEDGER_SEGMENT_MISMATCH', `a segment before event ${size} is missing or cut`);
    this.#moveTo({ ...START, tip: start.tip, previous: start.tip, offset: start.offset });
    for (const watcher of this.#watchers) watcher.next = Math.max(watcher.next, size);
    this.#assertExpected(start.tip);
  }

  #decode(note: string): Checkpoint {
    try {
      const checkpoint = decodeCheckpoint(note);
      assertOrigin(checkpoint, this.checkpoint?.origin ?? this.#log.origin);
      return checkpoint;
    } catch (error) {
      const { code, message } = asLedgerError(error);
      return this.refuse(code, `at the end of its checkpoints, ${message}`);
    }
  }

  #moveTo(cursor: Cursor): void {
    this.#known = this.tip;
    this.cursor = cursor;
  }

  #show(event: JEPEvent): void {
    for (const watcher of this.#watchers) {
      if (event.sequence !== watcher.next) continue;
      watcher.next++;
      watcher.visit(event);
    }
  }

  #read({ bytes, size }: StorageView): ArchiveEnd | undefined {
    const before = this.cursor;
    const unseenAt = before.offset + before.line.length;
    if (unseenAt >= size) return { cursor: before, size };
    const unseen = bytes.subarray(before.line.length);
    try {
      const splitter = new LineSplitter(this.#maxLineBytes);
      for (const line of splitter.split(unseen)) {
        const ended = unseen.subarray(line.offset, line.offset + line.bytes.length + 1);
        this.cursor = this.#after(line.bytes, unseenAt + line.offset, ended);
      }
      if (before.offset + bytes.length >= size) return this.#end(splitter.unterminated(), size);
      // Only a run of blank lines as long as the limit can fill a whole step without an event.
      if (this.cursor === before) throw lineTooLong(this.#maxLineBytes);
      return undefined;
    } catch (error) {
      if (error === this.#refusal) throw error;
      const { code, message } = asLedgerError(error);
      return this.refuse(code, `after ${this.cursor.tip.size} events, ${message}`);
    }
  }

  #end(rest: Line | undefined, size: number): ArchiveEnd {
    if (!rest) return { cursor: this.cursor, size };
    const { bytes } = rest;
    const offset = size - bytes.length;
    if (isTorn(bytes)) return { cursor: this.cursor, size: offset, damage: { kind: 'torn_line', bytes } };
    const cursor = this.#after(bytes, offset, concatBytes([bytes, Uint8Array.of(LF)]));
    return { cursor, size, damage: { kind: 'missing_newline', bytes } };
  }

  #after(bytes: Uint8Array, offset: number, line: Uint8Array): Cursor {
    const text = lineText(bytes);
    if (text === '') return this.cursor;
    const previous = this.cursor.tip;
    const { event, hash } = readRecord(text);
    assertLink(event, previous.size, previous.hash);
    assertHash(event, hash);
    const tip = extend(previous, hash);
    this.#assertExpected(tip);
    this.#show(event);
    return { tip, previous, offset, line };
  }

  #assertExpected({ size, hash, tree }: Tip): void {
    if (size === this.checkpoint?.size && rootOf(tree) !== this.checkpoint.rootHash) {
      this.refuse(
        'LEDGER_CHECKPOINT_MISMATCH',
        `it or its saved tree contradicts its checkpoint of ${size} events`,
      );
    }
    if (size === this.#known.size && hash !== this.#known.hash) {
      this.refuse('LEDGER_TAIL_CHANGED', 'it was rewritten while this writer had it open');
    }
  }

  #assertReached({ size }: Tip): void {
    const expected = Math.max(this.checkpoint?.size ?? 0, this.#known.size);
    if (size >= expected) return;
    this.refuse('LEDGER_TRUNCATED', `it had ${expected} events, and now ends earlier`);
  }
}
