export {
  ActectError,
  createSigner,
  generateKey,
  importPrivateKey,
  importPublicKey,
  type MaybePromise,
  type PrivateKey,
  type PublicKey,
  type Signer,
} from '@actect/core';
export { AppendOnlyEventArchive, type ArchiveOptions } from './archive.js';
export { validateEvents } from './chain.js';
export { ArchiveTamperError, LedgerError, type LedgerErrorCode } from './errors.js';
export { type NewEvent, ToolExecutionState, type UnhashedEvent } from './event.js';
export {
  type EventProof,
  type ProveOptions,
  proveConsistency,
  proveEvents,
  verifyEventProof,
} from './event-proofs.js';
export { deterministicHash, type EncodedJson, encodeJEPJson } from './json/encode.js';
export { type ParseJEPJsonOptions, parseJEPJson } from './json/parse.js';
export { JEPFloat, type JEPObject, type JEPValue } from './json/value.js';
export type { ByteSource } from './lines.js';
export { MemoryStorage } from './memory-storage.js';
export { JEPEvent } from './record.js';
export type { Finding } from './replay/findings.js';
export { type ReplayOptions, type ReplayReport, replayArchive } from './replay/replay.js';
export type { Completeness, HeldEvent } from './replay/seals.js';
export {
  type ReplayResult,
  type ReplaySource,
  ReplayVerifier,
  type ReplayVerifierOptions,
} from './replay/verifier.js';
export type {
  LedgerStorage,
  Segment,
  StorageChange,
  StorageDecision,
  StorageQuery,
  StorageView,
  StoredSeal,
} from './storage.js';
export {
  type Checkpoint,
  decodeCheckpoint,
  signCheckpoint,
  splitCheckpoints,
  type VerifiedCheckpoint,
  type VerifyCheckpointOptions,
  verifyCheckpoint,
} from './tlog/checkpoint.js';
export {
  exportVerifierKey,
  importVerifierKey,
  type LogKey,
  type NoteSigner,
  type NoteVerifier,
} from './tlog/note.js';
export {
  type ConsistencyProof,
  type InclusionProof,
  verifyConsistency,
  verifyInclusion,
} from './tlog/proofs.js';
export type { TreeHead } from './tlog/tree.js';
export type { TokenEntry, TokenLedger } from './token-ledger.js';
