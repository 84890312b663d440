export { ActectError, type JsonValue, type ReplayStore } from '@actect/core';
export type { GuardStore, StateRow, StateTransaction } from '@actect/guard';
export type { LedgerStorage } from '@actect/jep-ledger';
export { StoreError, type StoreErrorCode } from './errors.js';
export { createReplayStore } from './replay.js';
