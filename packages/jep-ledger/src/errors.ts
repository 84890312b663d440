import { ActectError } from '@actect/core';

export type LedgerErrorCode =
  // Events and the chain
  | 'LEDGER_NOT_ENCODABLE'
  | 'LEDGER_LINE_TOO_LONG'
  | 'LEDGER_INVALID_RECORD'
  | 'LEDGER_UNHASHED_CONTENT'
  | 'LEDGER_SEQUENCE_MISMATCH'
  | 'LEDGER_PREV_HASH_MISMATCH'
  | 'LEDGER_HASH_MISMATCH'
  | 'LEDGER_TORN_TAIL'
  // Calls and parents
  | 'LEDGER_MISSING_INITIAL_REQUEST'
  | 'LEDGER_LINEAGE_CHANGED'
  | 'LEDGER_INVALID_TRANSITION'
  | 'LEDGER_OUTCOME_UNKNOWN'
  | 'LEDGER_DUPLICATE_EVENT_ID'
  | 'LEDGER_MISSING_PARENT'
  | 'LEDGER_PARENT_NOT_EARLIER'
  | 'LEDGER_PARENT_LINEAGE'
  // Trees and proofs
  | 'LEDGER_PROOF_MALFORMED'
  | 'LEDGER_INDEX_OUT_OF_RANGE'
  | 'LEDGER_PATH_LENGTH'
  | 'LEDGER_ROOT_MISMATCH'
  // Notes and checkpoints
  | 'LEDGER_KEY_INVALID'
  | 'LEDGER_NOTE_MALFORMED'
  | 'LEDGER_NOTE_UNKNOWN_KEY'
  | 'LEDGER_NOTE_SIGNATURE'
  | 'LEDGER_CHECKPOINT_MALFORMED'
  | 'LEDGER_ORIGIN_MISMATCH'
  | 'LEDGER_CHECKPOINT_MISMATCH'
  | 'LEDGER_HELD_EVENT_MISMATCH'
  | 'LEDGER_TRUNCATED'
  // Witnesses
  | 'LEDGER_POLICY_MALFORMED'
  | 'LEDGER_QUORUM_UNMET'
  // The writer and its storage
  | 'LEDGER_TAIL_CHANGED'
  | 'LEDGER_TREE_MISMATCH'
  | 'LEDGER_SEGMENT_MISMATCH'
  | 'LEDGER_CHECKPOINT_ROLLBACK'
  | 'LEDGER_OPTIONS'
  | 'LEDGER_MISSING'
  | 'LEDGER_NO_KEY'
  | 'LEDGER_CLOSED'
  | 'LEDGER_SYNC_UNSUPPORTED'
  | 'LEDGER_SERVER_UNSUPPORTED'
  | 'LEDGER_LOCK_TIMEOUT'
  | 'LEDGER_LOCK_UNAVAILABLE'
  | 'LEDGER_STORAGE_FULL'
  | 'LEDGER_STORAGE_FAILED';

export class LedgerError extends ActectError<LedgerErrorCode> {
  override readonly name: string = 'LedgerError';
}

/** The archive contradicts itself or its last checkpoint, so a writer will not continue it. */
export class ArchiveTamperError extends LedgerError {
  override readonly name = 'ArchiveTamperError';
}

/** Narrows a caught value to a refusal of this package. Anything else is a fault, and is thrown on. */
export function asLedgerError(error: unknown): LedgerError {
  if (error instanceof LedgerError) return error;
  throw error;
}
