export type { Mandate, MandateChain } from '@actect/act';
export type { Audit } from '@actect/audit';
export { ActectError } from '@actect/core';
export type { CallSigner, Guard, PendingApproval } from '@actect/mcp-bind';
export type { HomeGuardOptions, OpenHome, OpenHomeOptions } from './front-door.js';
export { openHome } from './open-home.js';
