import type { MaybePromise } from '@actect/core';
import type { KeptRequest, TokenId } from '@actect/guard';
import type { ByteSource, LedgerStorage, Segment } from '@actect/jep-ledger';

/** A ledger or a bundle. Its first line tells which. */
export interface Source {
  /** For the verdict: a file's name, say. */
  readonly name: string;
  /** An audit reads it once, and an export twice. */
  readArchive(): ByteSource;
  /** The checkpoints stored beside a ledger. */
  readCheckpoints?(): MaybePromise<string>;
  /** The parts that `readArchive` joins, if the log has been cut. With them, an audit can name one that is at fault. */
  readSegments?(): MaybePromise<readonly Segment[]>;
  /** The cosigned checkpoints that the log's keeper got from its witnesses. */
  readCosignatures?(): MaybePromise<string>;
  /** The body that came with an ECT, if it was kept. It is believed only if the ECT holds its hash. */
  readRequest?(ect: TokenId): MaybePromise<KeptRequest | undefined>;
  /** The log that this must be. It must then be sealed, whatever it holds. */
  readonly origin?: string;
  /** `false` if whoever gave the other sources gave this one too. Its receipts then never show those to be complete. */
  readonly heldElsewhere?: boolean;
}

/** Any ledger storage as a source, such as PostgreSQL's. */
export function storageSource(
  name: string,
  storage: Pick<LedgerStorage, 'readArchive' | 'readCheckpoints' | 'readSegments'>,
): Source {
  return {
    name,
    readArchive: () => storage.readArchive(),
    readCheckpoints: () => storage.readCheckpoints(),
    readSegments: () => storage.readSegments?.() ?? [],
  };
}
