// Shared with the @actect packages, which depend on one exact version of this one. Not public API.

export { FileLock } from './file-lock.js';
export { flushFolderOf } from './files.js';
export { segmentsIn } from './segment-files.js';
