export { type ImportedTrust, importTrust } from '@actect/mcp-bind';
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
  Place,
  SourceVerdict,
  UncheckedCode,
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
  RunRevocation,
} from './run.js';
export { type Source, storageSource, type TokenId } from './source.js';
export { formatGraph, formatMermaid, type GraphOptions } from './text/graph.js';
export { describeSource, formatAudit } from './text/verdict.js';
export { type Progress, type VerifyOptions, verifyEvidence } from './verify.js';
