export { ActectError, type JsonValue } from '@actect/core';
export type { LedgerStorage } from '@actect/jep-ledger';
export type { GuardStore, StateRow, StateTransaction } from '@actect/mcp-bind';
export { StoreError, type StoreErrorCode } from './errors.js';
