export { ActectError } from '@actect/core';
export { McpBindError } from './errors.js';
export type {
  DecisionEvidence,
  EntryEvidence,
  Evidence,
  Outcome,
  OutcomeEvidence,
} from './evidence/format.js';
export { readEvidence } from './evidence/read.js';
export {
  type Receipt,
  type ReceiptStatement,
  type VerifyReceiptOptions,
  verifyReceipt,
} from './evidence/receipt.js';
export type { Ledger } from './evidence/recorder.js';
export type { ServerOptions } from './options.js';
export {
  type Approval,
  type ApprovalClaims,
  type PendingApproval,
  type SignApprovalOptions,
  signApproval,
  type VerifyApprovalOptions,
  verifyApproval,
} from './oversight/approval.js';
export { type Directive, type SignDirectiveOptions, signDirective } from './oversight/directive.js';
export { Overseer } from './oversight/overseer.js';
export {
  type Revocation,
  type RevocationClaims,
  type SignRevocationOptions,
  signRevocation,
  type VerifyRevocationOptions,
  verifyRevocation,
} from './oversight/revocation.js';
export type { McpBindErrorCode, Refusal } from './refusals.js';
export {
  type EraseOptions,
  eraseKeptRequests,
  type KeptRequest,
  readKeptRequest,
} from './state/kept-requests.js';
export { MemoryStore, type MemoryStoreOptions } from './state/memory-store.js';
export type { Restrictions } from './state/restrictions.js';
export type { GuardStore, StateRow, StateTransaction } from './state/store.js';
export type { Profile, SignedEct } from './tokens/call-token.js';
export type { TokenId } from './tokens/identity.js';
export { type ImportedTrust, importTrust, type Trust } from './trust.js';
