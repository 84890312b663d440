export type { GuardStore } from '@actect/mcp-bind';
export { StoreError, type StoreErrorCode } from './errors.js';
