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
  /** The JSONL file, read without holding up writers. */
  readArchive(): ByteSource;
  /** Every seal's checkpoint, oldest first, joined with nothing between them. */
  readCheckpoints(): Promise<string>;
  close(): MaybePromise<void>;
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
}

export interface StorageChange {
  /**
   * First sets aside the bytes from this offset on. It is asked only of a storage that ends in part
   * of a line, which one with atomic writes never does.
   */
  cutAt?: number | undefined;
  /** Whole lines, to add at the end. */
  lines?: Uint8Array;
  /** A new latest seal. It must not become durable before the lines that are already stored. */
  seal?: StoredSeal;
}

export interface StoredSeal {
  /** A signed note. All of them are kept. */
  checkpoint: string;
  /** What lets a writer resume without reading the archive again. Only the latest is kept. */
  tree: string;
}
