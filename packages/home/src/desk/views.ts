// What `look` is asked and what it answers: all that the console shows besides the waiting calls and the mandates.
// These shapes also travel to and from a gateway, as JSON. Times are Unix seconds.
import type { Report } from '@actect/audit/internal';
import type { LogEntry } from '../log/entries.js';

export type OverviewQuery = {
  readonly about: 'overview';
  /** The ids of waiting calls. */
  readonly calls: string[];
  /** The identities of mandates, as `identityOf` gives them. */
  readonly mandates: string[];
  readonly recent: RecentFilter;
};

export interface Overview {
  /** By id, for those of the calls that still wait and that the viewer may see. */
  readonly calls: Record<string, CallContext>;
  /** Absent for a viewer who is no operator. */
  readonly home?: HomeView;
}

/** The answer to `{ about: 'report' }`, which is for operators alone. */
export type ReportView = Report;

export interface CallContext {
  /** The server's own words for the tool, if a guard has seen them. */
  readonly description?: string;
  /** The marks that made the call wait, if they are still set. */
  readonly marks: readonly MarkView[];
}

export interface HomeView {
  /** The server to which a pause or another directive must be addressed. */
  readonly audience?: string;
  readonly pause?: { readonly by: string; readonly since: number };
  readonly marks: readonly MarkView[];
  /** By the mandate's identity. */
  readonly budgets: Record<string, readonly BudgetView[]>;
  readonly changes: readonly ChangedTool[];
  readonly recent?: Recent;
  /** Why a part of this could not be read. */
  readonly problems: readonly string[];
}

/** A mark, with the call that set it last. */
export interface MarkView {
  readonly name: string;
  readonly subject: string;
  readonly tool: string;
  readonly server: string;
  readonly setAt: number;
  readonly until: number;
}

/** It counts calls in all, calls within `seconds`, or the total of an `argument`. */
export interface BudgetView {
  /** Absent for a limit on the mandate as a whole. */
  readonly tool?: string;
  /** An exact decimal. */
  readonly left: string;
  readonly max: number;
  readonly seconds?: number;
  readonly argument?: string;
}

export interface ChangedTool {
  readonly server: string;
  readonly summary: string;
  /** The lines of a unified diff. */
  readonly diff: readonly string[];
  readonly isCut: boolean;
}

/** An empty string chooses every call. */
export type RecentFilter = { readonly text: string; readonly outcome: string; readonly limit: number };

export interface Recent {
  /** Newest first. */
  readonly calls: readonly RecentCall[];
  /** How many calls fit the filter, and among how many. */
  readonly matching: number;
  readonly searched: number;
  /** Whether those are all the calls in the ledger. */
  readonly isWhole: boolean;
}

export interface RecentCall {
  readonly time: number;
  readonly subject: string;
  readonly server: string;
  readonly tool: string;
  /** `unenforced` is a call that observe mode let through. */
  readonly outcome: NonNullable<LogEntry['outcome']> | 'unenforced';
  readonly marks: readonly string[];
  /** `value` is the refused argument as JSON, if the request was kept. */
  readonly refusal?: {
    readonly code: string;
    readonly rule?: string;
    readonly reason?: string;
    readonly value?: string;
  };
}
