export {
  generateKey,
  importPrivateKey,
  importPublicKey,
  type PrivateKey,
  type PublicKey,
} from '@actect/core';
export { AppendOnlyEventArchive, type ArchiveOptions } from './archive.js';
export { entryEvents } from './call.js';
export { validateEvents } from './chain.js';
export { ArchiveTamperError, LedgerError, type LedgerErrorCode } from './errors.js';
export { type NewEvent, newId, ToolExecutionState, type UnhashedEvent } from './event.js';
export { deterministicHash, type EncodedJson, encodeJEPJson } from './json/encode.js';
export { type ParseJEPJsonOptions, parseJEPJson } from './json/parse.js';
export { JEPFloat, type JEPObject, type JEPValue } from './json/value.js';
export type { ByteSource } from './lines.js';
export { MemoryStorage } from './memory-storage.js';
export { JEPEvent } from './record.js';
export type {
  LedgerStorage,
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
  signNote,
  type VerifiedNote,
  verifyNote,
} from './tlog/note.js';
export { leafHash, type TreeHead, treeHead } from './tlog/tree.js';
