export type { MandateClaims, MandateDescription, RecordClaims } from '@actect/act';
export { ActectError, type JsonObject, Keyring, type MaybePromise } from '@actect/core';
export type { SignedEctClaims } from '@actect/ect';
export {
  type ApprovalClaims,
  type ImportedTrust,
  importTrust,
  type KeptRequest,
  type Outcome,
  type ReceiptStatement,
  type RevocationClaims,
  type TokenId,
  type Trust,
} from '@actect/guard';
export type { Facts } from '@actect/guard/internal';
export type { ByteSource, LedgerStorage, Segment, ToolExecutionState } from '@actect/jep-ledger';
export { importWitnessPolicy, type WitnessPolicy } from '@actect/jep-ledger/tlog';
export { type Bundle, type ExportOptions, exportBundle } from './bundle/export.js';
export { AuditError, type AuditErrorCode } from './errors.js';
export type {
  AssumptionCode,
  Audit,
  AuditStatus,
  Caveat,
  Counts,
  Finding,
  FindingCode,
  SourceVerdict,
  UncheckedCode,
  Witnessed,
} from './result.js';
export type {
  CallVerdict,
  DecidingRule,
  PlainCall,
  Run,
  RunApproval,
  RunCall,
  RunEdge,
  RunItem,
  RunMandate,
  RunRecord,
  RunRejections,
  RunRevocation,
} from './run.js';
export { type Source, storageSource } from './source.js';
export type { Place } from './source-line.js';
export { formatGraph, formatMermaid, type GraphOptions } from './text/graph.js';
export { describeSource, formatAudit } from './text/verdict.js';
export { type Progress, type VerifyOptions, verifyEvidence } from './verify.js';
