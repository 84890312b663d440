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
  createSigner,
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
export type {
  DecisionEvidence,
  EntryEvidence,
  Evidence,
  GuardStore,
  Ledger,
  Outcome,
  OutcomeEvidence,
  Profile,
  ServerOptions,
  SignedEct,
  StateRow,
  StateTransaction,
  TokenId,
} from '@actect/guard';
export {
  type Approval,
  type ApprovalClaims,
  type Directive,
  type EraseOptions,
  eraseKeptRequests,
  type ImportedTrust,
  importTrust,
  type KeptRequest,
  McpBindError,
  type McpBindErrorCode,
  MemoryStore,
  type MemoryStoreOptions,
  Overseer,
  type PendingApproval,
  type Receipt,
  type ReceiptStatement,
  type Refusal,
  type Restrictions,
  type Revocation,
  type RevocationClaims,
  readEvidence,
  readKeptRequest,
  type SignApprovalOptions,
  type SignDirectiveOptions,
  type SignRevocationOptions,
  signApproval,
  signDirective,
  signRevocation,
  type Trust,
  type VerifyApprovalOptions,
  type VerifyReceiptOptions,
  type VerifyRevocationOptions,
  verifyApproval,
  verifyReceipt,
  verifyRevocation,
} from '@actect/guard';
export type {
  Caller,
  CallToDecide,
  FactQuery,
  Facts,
  GuardOptions,
  Quotas,
  Ruling,
} from '@actect/guard/internal';
export type { WitSource } from '@actect/http-sig/wimse';
export { decide } from './decide.js';
export { type CallerAuthInfo, callerOf } from './guard/auth-info.js';
export type { ConnectionOptions, GuardedConnection } from './guard/connection.js';
export { Guard } from './guard/guard.js';
export type { GuardedHandler, McpHandler } from './http/fetch-adapter.js';
export type { HttpGuardOptions } from './http/receive.js';
export { CallSigner, type CallSignerOptions, type Fetch } from './signer/call-signer.js';
export { SESSION_ACTIONS, toolAction, toolName } from './wire/actions.js';
export { type Call, deriveCall } from './wire/call.js';
export { refusalOf } from './wire/reply.js';
export { verifyReply } from './wire/reply-receipt.js';
