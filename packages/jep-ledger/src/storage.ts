import type { MaybePromise } from '@actect/core';
import type { ByteSource } from './lines.js';

/**
 * Where an archive lives. A storage holds one run of bytes, the JSONL file, and a list of seals. It
 * need not understand either.
 */
export interface LedgerStorage {
  /**
   * Takes the lock that all writers share, reads what `query` asks for, calls `decide` once, applies
   * the change that it returns, and releases the lock. It resolves when the change is durable. If
   * `decide` throws, it changes nothing and rejects with that error. If the change fails, no part of
   * it may be left unless all of it is.
   */
  transact(query: StorageQuery, decide: StorageDecision): Promise<void>;
  /** The same without the event loop, for synchronous tools. It may run while `transact` is pending. */
  transactSync?(query: StorageQuery, decide: StorageDecision): void;
  /** The JSONL file, read without holding up writers. Of a log in segments, it is those that are still here, joined. */
  readArchive(): ByteSource;
  /** Every seal's checkpoint, oldest first, joined with nothing between them. */
  readCheckpoints(): Promise<string>;
  close(): MaybePromise<void>;
  /** The log's segments, oldest first, or none if it was never cut. A storage without this is never asked to cut it. */
  readSegments?(): Promise<Segment[]>;
  /** Gives up the events of a closed segment, and keeps in their place the 32 bytes of each one's hash. */
  dropSegment?(segment: Segment, hashes: Uint8Array): Promise<void>;
}

/** A part of a log. Only the last one, which is called live, still grows. */
export interface Segment {
  /** For messages: a file's path, say. */
  readonly name: string;
  /** The sequence of its first event, by its name or place. Only reading it shows whether that is so. */
  readonly start: number;
  /** The sequence after its last event. The live segment has none. */
  readonly end?: number | undefined;
  readonly bytes?: number | undefined;
  /** Absent if its events were dropped or are lost. */
  readonly read?: (() => ByteSource) | undefined;
  /** Present if its events were dropped. */
  readonly readHashes?: (() => Promise<Uint8Array>) | undefined;
}

export interface StorageQuery {
  /** The first byte wanted. It may lie past the end. */
  offset: number;
  maxBytes: number;
  /** Whether the latest seal is wanted. */
  seal: boolean;
}

export type StorageDecision = (view: StorageView) => StorageChange | undefined;

export interface StorageView {
  /** The length of the whole archive, in bytes. */
  size: number;
  /** The bytes from `offset` to the end, or `maxBytes` of them if that is fewer. The archive keeps them. */
  bytes: Uint8Array;
  /** The latest seal, if it was wanted and there is one. */
  seal?: Partial<StoredSeal> | undefined;
  /** Where the live segment begins, if the log has been cut. Offsets and `size` count all segments, also dropped ones. */
  segmentOffset?: number | undefined;
  /** If the bytes at `offset` are gone, `bytes` is empty, and this begins with the next line that is still here. */
  resumesWith?: Uint8Array | undefined;
}

export interface StorageChange {
  /**
   * First sets aside the bytes from this offset on. It is asked only of a storage that ends in part
   * of a line, which one with atomic writes never does.
   */
  cutAt?: number | undefined;
  /** Whole lines, to add at the end. */
  lines?: Uint8Array;
  /** Closes the live segment first, so that `lines` begin the next. */
  opensSegment?: boolean | undefined;
  /** A new latest seal. It must not become durable before the lines that are already stored. */
  seal?: StoredSeal;
}

export interface StoredSeal {
  /** A signed note. All of them are kept. */
  checkpoint: string;
  /** What lets a writer resume without reading the archive again. Only the latest is kept. */
  tree: string;
}
