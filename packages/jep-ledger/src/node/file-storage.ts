import {
  closeSync,
  createReadStream,
  existsSync,
  fdatasync,
  fdatasyncSync,
  fstatSync,
  mkdirSync,
  openSync,
  realpathSync,
  statSync,
  writeFileSync,
} from 'node:fs';
import { dirname, resolve } from 'node:path';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { sha256Hex } from '@actect/core/internal';
import { LedgerError } from '../errors.js';
import { assertAtLeast } from '../options.js';
import type { SegmentStart } from '../segment.js';
import type { LedgerStorage, Segment, StorageDecision, StorageQuery } from '../storage.js';
import { FileLock } from './file-lock.js';
import {
  appendWhole,
  cutBack,
  errorCode,
  flushFolderOf,
  ifPresent,
  isRegularFile,
  OWNER_ONLY,
  readRange,
} from './files.js';
import { peek } from './peek.js';
import { readCheckpointsFile, readSeal, writeSeal } from './seal-files.js';
import {
  assertNoSegments,
  closeLive,
  listSegments,
  replaceWithHashes,
  restoreLive,
  startOf,
  viewOf,
} from './segment-files.js';

export interface FileStorageOptions {
  /** How long to wait for another writer's lock. Default 30,000, as in Python. */
  lockTimeoutMs?: number | undefined;
  /**
   * Flushes on the calling thread, which saves each append a trip to a worker thread and back. It suits a
   * process that has nothing else to do meanwhile. Default false.
   */
  blockingFlush?: boolean | undefined;
  /** Takes no lock, creates no file and refuses every change, so it works in a read-only folder. Default false. */
  readOnly?: boolean | undefined;
}

interface OpenFile {
  fd: number;
  /**
   * For flushes off the main thread. Linux reports a failed write once to each descriptor, so of two
   * flushes that overlapped on one, the second would succeed.
   */
  backgroundFd: number;
  inode: bigint;
  /** Absent for a log's first segment. */
  start: SegmentStart | undefined;
}

/**
 * An archive in a JSONL file, with its lock, checkpoints, tree and closed segments beside it. Reading creates nothing.
 *
 * The lock covers the write but not the flush. A flush takes every earlier line to the disk with it,
 * whoever wrote it, so writers in several processes need not wait for each other's.
 */
export class FileStorage implements LedgerStorage {
  /** Absolute, and with links resolved once the file exists. */
  get path(): string {
    return this.#path;
  }

  #path: string;
  readonly #lockTimeoutMs: number;
  readonly #blockingFlush: boolean;
  readonly #readOnly: boolean;
  #lock: FileLock | undefined;
  #file: OpenFile | undefined;
  /** Those of `#file` come last. A flush may still be using that of a file that has been replaced. */
  readonly #descriptors: number[] = [];
  #transactions = 0;
  #turnAfterLast: Promise<void> | undefined;
  #flushFailure: LedgerError | undefined;

  constructor(
    path: string | URL,
    { lockTimeoutMs = 30_000, blockingFlush = false, readOnly = false }: FileStorageOptions = {},
  ) {
    const absolute = typeof path === 'string' ? resolve(path) : fileURLToPath(path);
    assertAtLeast(0, { lockTimeoutMs });
    this.#path = isRegularFile(absolute) ? realpathSync(absolute) : absolute;
    this.#lockTimeoutMs = lockTimeoutMs;
    this.#blockingFlush = blockingFlush;
    this.#readOnly = readOnly;
  }

  async transact(query: StorageQuery, decide: StorageDecision): Promise<void> {
    // Every request that arrived in this turn of the event loop gets to join the batch. Where flushes block, a lone
    // caller need not wait for that, as long as the loop gets a turn between one transaction and the next.
    await (this.#blockingFlush ? this.#turnAfterLast : nextTurn());
    if (this.#blockingFlush) this.#turnAfterLast = nextTurn();
    this.#transactions++;
    try {
      if (this.#readOnly) return peek(this.#path, query, decide);
      const file = await this.#openLock().hold(() => this.#apply(query, decide));
      if (!file) return;
      if (this.#blockingFlush) return this.#flushSync(file.fd);
      const failure = (await new Promise((done) => fdatasync(file.backgroundFd, done))) ?? this.#flushFailure;
      if (failure) this.#failFlush(failure);
    } catch (error) {
      throw this.#explain(error);
    } finally {
      // An old segment's space on the disk is freed only once nobody has it open.
      if (--this.#transactions === 0)
        for (const fd of this.#descriptors.splice(0, this.#descriptors.length - 2)) closeSync(fd);
    }
  }

  transactSync(query: StorageQuery, decide: StorageDecision): void {
    try {
      if (this.#readOnly) return void peek(this.#path, query, decide);
      const file = this.#openLock().holdSync(() => this.#apply(query, decide));
      if (file) this.#flushSync(file.fd);
    } catch (error) {
      throw this.#explain(error);
    }
  }

  /** A missing file is an empty archive. Reading stops at the size that the file had at the start. */
  async *readArchive(): AsyncGenerator<Uint8Array> {
    try {
      const segments = await this.readSegments();
      for (const { read } of segments) yield* read?.() ?? [];
      const stats = segments.length > 0 ? undefined : ifPresent(() => statSync(this.#path));
      // A pipe has a size of zero, and must not pass for an empty archive.
      const size = stats && (stats.isFile() ? stats.size : Infinity);
      if (size) yield* createReadStream(this.#path, { end: size - 1, highWaterMark: 256 * 1024 });
    } catch (error) {
      throw this.#explain(error);
    }
  }

  async readCheckpoints(): Promise<string> {
    try {
      return readCheckpointsFile(this.#path);
    } catch (error) {
      throw this.#explain(error);
    }
  }

  async readSegments(): Promise<Segment[]> {
    try {
      // Looking into a pipe would take bytes from its reader.
      return existsSync(this.#path) && !isRegularFile(this.#path) ? [] : listSegments(this.#path);
    } catch (error) {
      throw this.#explain(error);
    }
  }

  async dropSegment(segment: Segment, hashes: Uint8Array): Promise<void> {
    try {
      replaceWithHashes(segment, hashes);
    } catch (error) {
      throw this.#explain(error);
    }
  }

  close(): void {
    this.#file = undefined;
    for (const fd of this.#descriptors.splice(0)) closeSync(fd);
    this.#lock?.close();
  }

  #openLock(): FileLock {
    if (this.#flushFailure) throw this.#flushFailure;
    if (!this.#lock) {
      mkdirSync(dirname(this.#path), { recursive: true, mode: 0o700 });
      this.#openFile();
      // Writers that reach the file by different links must still meet at one lock.
      this.#path = ifPresent(() => realpathSync(this.#path)) ?? this.#path;
      this.#lock = new FileLock(`${this.#path}.lock`, this.#lockTimeoutMs);
    }
    return this.#lock;
  }

  #openFile(): { file: OpenFile; size: number } {
    const fd = this.#open();
    const { ino, size } = fstatSync(fd, { bigint: true });
    const file = { fd, backgroundFd: this.#open(), inode: ino, start: startOf(fd) };
    flushFolderOf(this.#path);
    this.#file = file;
    return { file, size: Number(size) };
  }

  #open(): number {
    const fd = openSync(this.#path, 'a+', OWNER_ONLY);
    this.#descriptors.push(fd);
    return fd;
  }

  /** Goes by the path: lines added to a file that was removed or replaced would be acknowledged and lost. */
  #currentFile(): { file: OpenFile; size: number } {
    const look = () => statSync(this.#path, { bigint: true, throwIfNoEntry: false });
    let stats = look();
    if (!stats?.size) {
      restoreLive(this.#path);
      stats = look();
    }
    return stats && stats.ino === this.#file?.inode
      ? { file: this.#file, size: Number(stats.size) }
      : this.#openFile();
  }

  /** Runs under the lock, and returns the file to flush if there is one. */
  #apply(query: StorageQuery, decide: StorageDecision): OpenFile | undefined {
    const { file, size } = this.#currentFile();
    const { fd, start } = file;
    const view = viewOf(this.#path, { fd, size, start }, query);
    if (query.seal) view.seal = readSeal(this.#path);
    const change = decide(view);
    if (!change) return undefined;
    if (size === 0) assertNoSegments(this.#path);
    if (change.lines && change.opensSegment) {
      this.#flushSync(fd);
      return void closeLive(this.#path, start, change.lines);
    }
    const end = change.cutAt === undefined ? size : change.cutAt - (start?.offset ?? 0);
    if (end < size) this.#setAside(file, end, size);
    if (change.lines) appendWhole(this.#path, fd, end, change.lines);
    if (!change.seal) return file;
    // The checkpoint may cover lines that their writer has not flushed yet.
    this.#flushSync(fd);
    writeSeal(this.#path, change.seal);
    return undefined;
  }

  #setAside({ fd, start: segment }: OpenFile, start: number, end: number): void {
    const torn = readRange(fd, start, end);
    // Named by content, so that trying again on a full disk makes no more files.
    const path = `${this.#path}.torn-${(segment?.offset ?? 0) + start}-${sha256Hex(torn).slice(0, 8)}`;
    writeFileSync(path, torn, { mode: OWNER_ONLY, flush: true });
    flushFolderOf(path);
    cutBack(this.#path, fd, start);
  }

  #flushSync(fd: number): void {
    try {
      fdatasyncSync(fd);
    } catch (error) {
      this.#failFlush(error);
    }
  }

  /** After a failed flush the kernel may drop the data and report success next time, so there is no next time. */
  #failFlush(error: unknown): never {
    this.#flushFailure = this.#explain(error) as LedgerError;
    throw this.#flushFailure;
  }

  /** Gives an operating system's error a code of ours, and leaves any other as it is. */
  #explain(cause: unknown): unknown {
    if (!(cause instanceof Error && 'syscall' in cause)) return cause;
    const code = errorCode(cause);
    return code === 'ENOSPC' || code === 'EDQUOT' || code === 'EFBIG'
      ? new LedgerError('LEDGER_STORAGE_FULL', `no room is left for ${this.#path} (${code})`, { cause })
      : new LedgerError('LEDGER_STORAGE_FAILED', `cannot use ${this.#path}: ${cause.message}`, { cause });
  }
}
