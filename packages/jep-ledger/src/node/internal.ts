// Shared with the @actect packages, which depend on one exact version of this one. Not public API.

export { FileLock } from './file-lock.js';
