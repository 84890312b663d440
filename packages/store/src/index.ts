export { ActectError, type JsonValue } from '@actect/core';
export type { GuardStore, StateRow, StateTransaction } from '@actect/guard';
export type { LedgerStorage } from '@actect/jep-ledger';
export { StoreError, type StoreErrorCode } from './errors.js';
