// Shared with the @actect packages, which depend on one exact version of this one. Not public API.
export { CallEvents, type CallFields, entryEvents } from './call.js';
