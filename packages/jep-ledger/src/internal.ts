// Shared with the @actect packages, which depend on one exact version of this one. Not public API.

export { tailOf } from './archive.js';
export { CallEvents, type CallFields, entryEvents } from './call.js';
export { proveGrowth } from './growth.js';
export { DEFAULT_MAX_LINE_BYTES, LineSplitter, lineText } from './lines.js';
export { readEvents } from './replay/chain-reader.js';
export {
  MAX_FIRST_LINE_BYTES,
  rangeInName,
  type SegmentStart,
  segmentName,
  segmentStartIn,
  segmentStartOf,
} from './segment.js';
export { BEGINNING, look, type Position, segmentAt, type Tail } from './tail.js';
export { hashToBase64 } from './tlog/base64.js';
export { cosignaturesOn, mergeNotes } from './tlog/cosignature.js';
export { parseNote } from './tlog/note.js';
export { isQuorum } from './tlog/policy.js';
export { treeBefore } from './tlog/proofs.js';
export { Prover } from './tlog/prover.js';
export { eventLeafHash, type Frontier, frontierOf, grow, rootOf } from './tlog/tree.js';
