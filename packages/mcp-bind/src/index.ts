export { McpBindError, type McpBindErrorCode } from './errors.js';
export { MemoryStore, type MemoryStoreOptions } from './state/memory-store.js';
export type { GuardStore, StateRow, StateTransaction } from './state/store.js';
