// Shared with the @actect packages, which depend on one exact version of this one. Not public API.

export { tailOf } from './archive.js';
export { CallEvents, type CallFields, entryEvents } from './call.js';
export { DEFAULT_MAX_LINE_BYTES, LineSplitter, lineText } from './lines.js';
export { BEGINNING, type Position, type Tail } from './tail.js';
