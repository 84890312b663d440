// What happened, as data for a page or a graph. All text in it comes from the evidence, so escape it.
// An `id` is unique within one audit, and means nothing outside it.
import type { MandateClaims, MandateDescription, RecordClaims } from '@actect/act';
import type { JsonObject } from '@actect/core';
import type { SignedEctClaims } from '@actect/ect';
import type { ApprovalClaims, Outcome, ReceiptStatement, RevocationClaims } from '@actect/guard';
import type { Facts } from '@actect/guard/internal';
import type { ToolExecutionState } from '@actect/jep-ledger';
import type { SourceLine } from './source-line.js';

export interface Run {
  /** Parents come before their children. */
  mandates: RunMandate[];
  /** By time, then in the order read. */
  calls: RunCall[];
  approvals: RunApproval[];
  revocations: RunRevocation[];
  records: RunRecord[];
  edges: RunEdge[];
  plainCalls: PlainCall[];
  /** Absent if there are none. */
  rejections?: RunRejections[];
}

export interface RunItem extends SourceLine {
  id: string;
  /** Unix seconds, as the ledger gives them. */
  time: number;
  /** False if some error is about it. Its claims may then be anyone's word. */
  valid: boolean;
}

export interface RunMandate extends RunItem {
  token: string;
  claims: MandateClaims;
  /** The mandate that it was delegated from. */
  parent?: string;
  /** What it grants, in plain words. */
  grants: MandateDescription;
}

/** `unenforced` ran in observe mode against its mandate. `unknown` is an ECT whose guard's ledger was not given. */
export type CallVerdict = 'allowed' | 'refused' | 'pending' | 'unenforced' | 'unknown';

export interface RunCall extends RunItem {
  mandate?: string;
  subject: string;
  audience: string;
  action: string;
  /** The tool's name, if the call is to one. */
  tool?: string;
  /** Whether it only opens, lists or keeps up a session. */
  plumbing: boolean;
  /** Set if `maxDetailedCalls` left no room for its token, which is then empty, or for its arguments and facts. */
  brief?: true;
  /** `claims` is absent if the token cannot be read. */
  ect: { token: string; claims?: SignedEctClaims };
  /** Whether a gateway signed in the agent's place. */
  gateway: boolean;
  /** What the guard did. Whether it was right to is `valid`. */
  verdict: CallVerdict;
  /** The rule that decided it. */
  rule?: DecidingRule;
  /** Absent if the call is still running, or its process died. */
  outcome?: Outcome;
  /** If the server answered with a task, `outcome` is only of its creation, and this is what became of it. */
  task?: 'started' | 'succeeded' | 'failed' | 'cancelled';
  endedAt?: number;
  outputHash?: string;
  /** Only if the body was supplied, and is the one that was signed. */
  arguments?: JsonObject;
  facts?: Facts;
  /** The marks that it set, by which later calls are judged. */
  marks?: string[];
  /** The id under which it waited for approval. */
  approvalId?: string;
  /** The approval or denial that was applied. */
  approval?: string;
  receipt?: { token: string; statement: ReceiptStatement };
}

export interface DecidingRule {
  /** In plain words. */
  text: string;
  /** The mandate that holds the rule. */
  mandate?: string;
  /** For a refusal: its code, the rule's name, and the argument at fault. */
  code?: string;
  name?: string;
  argument?: string;
  /** False if the audit could not apply the rule in full itself, and repeats the guard. */
  confirmed: boolean;
}

/** An approval or a denial. */
export interface RunApproval extends RunItem {
  token: string;
  claims: ApprovalClaims;
  mandate?: string;
}

export interface RunRevocation extends RunItem {
  token: string;
  claims: RevocationClaims;
  mandate: string;
  /** The `jti` of each earlier mandate of the same issuer that ended with this one, which had renewed it. */
  renews?: string[];
}

export interface RunRecord extends RunItem {
  token: string;
  claims: RecordClaims;
  mandate: string;
}

/**
 * - `delegates`: from a mandate to its child.
 * - `authorizes`: from a mandate to a call that follows no other known call under it, or to its record.
 * - `precedes`: from a call or record to one that names it in `pred`.
 * - `continues`: from one round of a call to the next.
 */
export interface RunEdge {
  kind: 'delegates' | 'authorizes' | 'precedes' | 'continues';
  from: string;
  to: string;
}

/** A guard's count of the requests that it turned away before any decision, from `since` until `time`. */
export interface RunRejections extends SourceLine {
  time: number;
  since: number;
  audience: string;
  /** By the code of the refusal. */
  counts: Record<string, number>;
  /** Those among them whose mandate was genuine, and had only expired. */
  expired?: { subject: string; exp: number; action?: string; count: number }[];
}

/** A JEP call without evidence, such as jep-mcp-wrapper writes. */
export interface PlainCall extends SourceLine {
  actor: string;
  /** Tool names, from the outermost call to this one. */
  lineage: string[];
  state: ToolExecutionState;
}
