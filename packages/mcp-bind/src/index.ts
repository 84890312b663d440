export type {
  EvaluateOptions,
  Execution,
  ExecutionRecord,
  Mandate,
  MandateChain,
  PathCheck,
  VerifiedMandate,
} from '@actect/act';
export {
  ActectError,
  type Clock,
  generateKey,
  importPrivateKey,
  importPublicKey,
  type JsonObject,
  type JsonValue,
  type KeyResolver,
  Keyring,
  type MaybePromise,
  type PrivateKey,
  type PublicKey,
  type Signer,
} from '@actect/core';
export type { EctGraph, SignedEctClaims } from '@actect/ect';
export type { WitSource } from '@actect/http-sig/wimse';
export { type CallToDecide, decide, type Facts, type Ruling } from './decide.js';
export { McpBindError, type McpBindErrorCode } from './errors.js';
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
  verifyReply,
} from './evidence/receipt.js';
export type { Ledger } from './evidence/recorder.js';
export { type Caller, type CallerAuthInfo, callerOf } from './guard/caller.js';
export type { ConnectionOptions, GuardedConnection } from './guard/connection.js';
export { Guard } from './guard/guard.js';
export type { FactQuery, GuardOptions, Quotas, ServerOptions } from './guard/options.js';
export type { GuardedHandler, McpHandler } from './http/fetch-adapter.js';
export type { HttpGuardOptions } from './http/receive.js';
export {
  type Approval,
  type ApprovalClaims,
  type PendingApproval,
  type SignApprovalOptions,
  signApproval,
  type VerifyApprovalOptions,
  verifyApproval,
} from './oversight/approval.js';
export { Overseer } from './oversight/overseer.js';
export {
  type Revocation,
  type RevocationClaims,
  type SignRevocationOptions,
  signRevocation,
  type VerifyRevocationOptions,
  verifyRevocation,
} from './oversight/revocation.js';
export { CallSigner, type CallSignerOptions, type Fetch } from './signer/call-signer.js';
export {
  type EraseOptions,
  eraseKeptRequests,
  type KeptRequest,
  readKeptRequest,
} from './state/kept-requests.js';
export { MemoryStore, type MemoryStoreOptions } from './state/memory-store.js';
export type { GuardStore, StateRow, StateTransaction } from './state/store.js';
export { type ImportedTrust, importTrust, type Trust } from './trust.js';
export { SESSION_ACTIONS, toolAction, toolName } from './wire/actions.js';
export { type Call, deriveCall } from './wire/call.js';
export type { Profile, SignedEct } from './wire/call-token.js';
export type { TokenId } from './wire/identity.js';
export { type Refusal, refusalOf } from './wire/reply.js';
