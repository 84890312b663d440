export {
  ActectError,
  type Algorithm,
  combineResolvers,
  createSigner,
  digest,
  generateKey,
  importPrivateKey,
  importPublicKey,
  type JsonObject,
  type JsonValue,
  type KeyResolver,
  Keyring,
  type MaybePromise,
  type OwnedKey,
  type PrivateKey,
  type PublicKey,
  type Signer,
} from '@actect/core';
export { isActionName } from './claim-shapes.js';
export type {
  ArgumentRules,
  Capability,
  Constraints,
  Delegation,
  DelegationEntry,
  ExecutionRecord,
  Limits,
  Mandate,
  MandateClaims,
  MandateLimits,
  Oversight,
  Rate,
  RecordClaims,
  RecordStatus,
  Task,
} from './claims.js';
export {
  type CapabilityDescription,
  describeMandate,
  type MandateDescription,
} from './constraints/describe.js';
export {
  type AllowedCall,
  type Call,
  type EvaluateOptions,
  type Evaluation,
  evaluateCall,
  grantsAction,
  type MarkCondition,
  type RefusedCall,
} from './constraints/evaluate.js';
export type { Budget } from './constraints/policy.js';
export type { CustomRule, PathCheck, RuleOptions } from './constraints/rule.js';
export { type GraphOptions, type GraphRecord, RecordGraph, verifyRecordGraph } from './dag.js';
export { type DelegateOptions, type DelegationInput, delegateMandate } from './delegation.js';
export { ActError, type ActErrorCode, type CallRefusalCode } from './errors.js';
export { type FieldOptions, formatActField, MANDATE_FIELD, parseActField, RECORD_FIELD } from './fields.js';
export {
  appendRecord,
  type LedgerEntry,
  listRecords,
  MemoryRecordLedger,
  type RecordLedger,
} from './ledger.js';
export { type IssueOptions, issueMandate, type MandateInput } from './mandate.js';
export { type MandateChain, splitMandate } from './mandate-chain.js';
export {
  createRecord,
  type Execution,
  type VerifiedRecord,
  type VerifyRecordOptions,
  verifyRecord,
} from './record.js';
export { type DecodeOptions, decodeMandate, decodeRecord, type SignOptions } from './token.js';
export {
  type DidKeyResolverOptions,
  type DidKeySigner,
  didKey,
  didKeyResolver,
  didKeySigner,
} from './trust/did-key.js';
export { type DidWebResolverOptions, didWebResolver } from './trust/did-web.js';
export {
  assertMandateCurrent,
  type TimeOptions,
  type VerifiedLink,
  type VerifiedMandate,
  type VerifyMandateOptions,
  verifyMandate,
} from './verify.js';
