// What an audit returns. It is plain JSON data, and docs/audit-checks.md describes each code.
import type { LedgerErrorCode } from '@actect/jep-ledger';
import type { Run } from './run.js';
import type { SourceLine } from './source-line.js';

export const AUDIT_VERSION = 1;

/**
 * - `verified`: no error, every event is sealed, and every call that ran was allowed.
 * - `unsealed`: no error, but no trusted checkpoint covers some events, so anyone may have written those.
 * - `unenforced`: no error, but observe mode let calls run that their mandates forbade.
 * - `failed`: some finding is an error.
 */
export type AuditStatus = 'verified' | 'unsealed' | 'unenforced' | 'failed';

export interface Audit {
  version: typeof AUDIT_VERSION;
  status: AuditStatus;
  /** The verdict in a sentence or two. */
  summary: string;
  /** In the order given. */
  sources: SourceVerdict[];
  /** Errors first, then by source and line. Past `maxFindingsPerCode` they are only counted. */
  findings: Finding[];
  unchecked: Caveat<UncheckedCode>[];
  restsOn: Caveat<AssumptionCode>[];
  counts: Counts;
  /** Only on request. */
  run?: Run;
}

export interface SourceVerdict {
  name: string;
  /** A bundle is a selection from a ledger. */
  kind: 'ledger' | 'bundle';
  /** The log that its checkpoints name. It is authentic only if `sealed` is there. */
  origin?: string;
  /** How many events were read, up to the end or to a break in the chain. For a ledger, those before `range` count too. */
  events: number;
  /** If only part of the log was audited: its events from `start` up to, and without, `end`. */
  range?: { start: number; end: number };
  /** If that part is a period: the earliest and the latest date in it, by the guard's word. */
  period?: { since: number; until: number };
  /** The segments that were read, each with the number that its first line has among them all. */
  segments?: { name: string; line: number }[];
  /** Whether a ledger's chain and lifecycles hold, or all of a bundle's proofs. */
  intact: boolean;
  /** The largest checkpoint that a trusted key signed and the events match. */
  sealed?: { size: number; rootHash: string; kid: string };
  /** Whether the first `size` events are all there, which only a checkpoint or receipt held elsewhere can tell. */
  complete: { status: 'complete'; size: number } | { status: 'unknown' | 'contradicted' };
  /** Only under a witness policy, and only if its quorum was met. */
  witnessed?: Witnessed;
}

export interface Witnessed {
  /** A quorum of witnesses cosigned a history that begins with the log's first `size` events. */
  size: number;
  /** The latest time at or after which a quorum did so, by the witnesses' clocks. */
  time: number;
  /** Those witnesses, under the policy's names, each with its latest cosignature. */
  by: { name: string; size: number; time: number }[];
}

export interface Finding extends Partial<SourceLine> {
  code: FindingCode;
  /** An error fails the audit. A notice is something that honest parties can leave behind. */
  severity: 'error' | 'notice';
  /** One printable line. A page must still escape it. */
  message: string;
  /** The code of the rule underneath, such as `ACT_SIGNATURE`. */
  cause?: string;
  /** The `id`, in the run, of the mandate, call, approval, revocation or record concerned. */
  about?: string;
}

export interface Caveat<Code extends string = string> {
  code: Code;
  /** How many calls, tokens or sources it concerns. */
  count: number;
  message: string;
}

export interface Counts {
  errors: number;
  notices: number;
  mandates: number;
  /** Every decision, and every ECT that has none. It includes the session's plumbing. */
  calls: number;
  toolCalls: number;
  allowed: number;
  refused: number;
  pending: number;
  unenforced: number;
  approvals: number;
  revocations: number;
  receipts: number;
  records: number;
  /** Requests that a guard says it turned away before any decision. */
  rejections: number;
  /** JEP calls that carry no evidence. */
  plainCalls: number;
}

export type FindingCode =
  | LedgerErrorCode
  // Sources and seals
  | 'AUDIT_EMPTY'
  | 'AUDIT_UNSEALED'
  | 'AUDIT_UNSEALED_TAIL'
  | 'AUDIT_SEAL_KEY_RETIRED'
  | 'AUDIT_CHECKPOINT_UNMATCHED'
  | 'AUDIT_UNWITNESSED'
  | 'AUDIT_UNWITNESSED_TAIL'
  | 'AUDIT_WITNESS_STALE'
  | 'AUDIT_BUNDLE_MALFORMED'
  | 'AUDIT_BUNDLE_SCOPE'
  | 'AUDIT_BUNDLE_GAP'
  | 'AUDIT_REPAIRED'
  | 'AUDIT_STORE_REBUILT'
  | 'AUDIT_RECOVERED'
  | 'AUDIT_SEGMENT_MISSING'
  | 'AUDIT_SEGMENT_MISPLACED'
  | 'AUDIT_SEGMENT_CUT'
  | 'AUDIT_OPENING_MISMATCH'
  // Evidence and its events
  | 'AUDIT_EVIDENCE_MALFORMED'
  | 'AUDIT_EVIDENCE_MISSING'
  | 'AUDIT_EVIDENCE_MISFIT'
  | 'AUDIT_TIME_REVERSED'
  | 'AUDIT_BACKDATED'
  | 'AUDIT_RETIRED_KEY_UNDATED'
  | 'AUDIT_ORDER_REUSED'
  | 'AUDIT_ORDER_IMPOSSIBLE'
  // Tokens
  | 'AUDIT_MANDATE_MISSING'
  | 'AUDIT_MANDATE_INVALID'
  | 'AUDIT_MANDATE_CONFLICT'
  | 'AUDIT_ECT_INVALID'
  | 'AUDIT_ECT_CONFLICT'
  | 'AUDIT_ECT_REPLAYED'
  | 'AUDIT_BODY_MISMATCH'
  | 'AUDIT_RECORD_INVALID'
  | 'AUDIT_RECORD_LATE'
  | 'AUDIT_GRAPH'
  // Decisions
  | 'AUDIT_OUTSIDE_MANDATE'
  | 'AUDIT_OVER_BUDGET'
  | 'AUDIT_BUDGET_SPLIT'
  | 'AUDIT_CHARGE_MISMATCH'
  | 'AUDIT_CONTINUATION_INVALID'
  | 'AUDIT_REFUSAL_UNFOUNDED'
  | 'AUDIT_UNENFORCED'
  // Oversight
  | 'AUDIT_APPROVAL_MISSING'
  | 'AUDIT_APPROVAL_INVALID'
  | 'AUDIT_APPROVAL_REUSED'
  | 'AUDIT_RAN_DENIED'
  | 'AUDIT_REVOCATION_INVALID'
  | 'AUDIT_RAN_REVOKED'
  | 'AUDIT_REVOCATION_UNSHARED'
  | 'AUDIT_IN_FLIGHT'
  | 'AUDIT_DIRECTIVE_INVALID'
  | 'AUDIT_RAN_MARKED'
  | 'AUDIT_RAN_PAUSED'
  // Receipts
  | 'AUDIT_RECEIPT_INVALID'
  | 'AUDIT_RECEIPT_MISMATCH'
  | 'AUDIT_RECEIPT_UNMATCHED'
  | 'AUDIT_CALL_MISSING';

export type UncheckedCode =
  | 'COMPLETENESS'
  | 'AFTER_WITNESSING'
  | 'SELECTION'
  | 'PERIOD'
  | 'SHARED_BUDGETS'
  | 'HELD_CHECKPOINTS'
  | 'ARGUMENTS'
  | 'CUSTOM_RULES'
  | 'CAPABILITY_BUDGETS'
  | 'APPROVED_ARGUMENTS'
  | 'CONTINUED_ARGUMENTS'
  | 'LINKS'
  | 'PREDECESSORS'
  | 'DECISIONS'
  | 'RECEIPTS'
  | 'UNCOVERED_REPLIES'
  | 'APPROVALS'
  | 'PLAIN_CALLS';

export type AssumptionCode =
  'GUARD_RECORDS' | 'GUARD_FACTS' | 'GATEWAY' | 'RETIRED_KEYS' | 'EARLIER_SEGMENTS' | 'WITNESSES';
