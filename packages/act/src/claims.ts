// The claims of both phases, draft-nennemann-act-01 §4. The README lists the spellings that are our reading.
import type { JsonValue } from '@actect/core';

/** Members that this package does not know are kept as they are. */
interface Extensible {
  readonly [member: string]: unknown;
}

export interface Task extends Extensible {
  readonly purpose: string;
  readonly created_by?: string;
  /** Usually `public`, `internal`, `confidential` or `restricted`. A label: nothing here enforces it. */
  readonly data_sensitivity?: string;
}

/** At most `calls` calls in any period of `seconds`. */
export interface Rate {
  readonly calls: number;
  readonly seconds: number;
}

export interface Limits {
  readonly max_calls?: number;
  readonly rate?: Rate;
}

export interface MandateLimits extends Limits {
  /** Seconds after which a mark lapses. Only a root mandate's counts. Default 8 hours. */
  readonly marks_last?: number;
}

/** What one argument must satisfy: every rule that is present. Other names are an application's own rules. */
export interface ArgumentRules extends Extensible {
  readonly any?: true;
  readonly equals?: JsonValue;
  readonly one_of?: readonly JsonValue[];
  /** Plain values that are refused. So is every list and object. */
  readonly none_of?: readonly JsonValue[];
  /** Both bounds are inclusive. */
  readonly range?: { readonly min?: number; readonly max?: number };
  /** Code points of a string, or items of an array. */
  readonly max_length?: number;
  readonly glob?: string | readonly string[];
  /** A regular expression in RE2's syntax, which must match the whole string. */
  readonly pattern?: string;
  readonly subpath?: string | readonly string[];
  /** Folders to which a `file:` URI is held. A URI of another scheme passes. */
  readonly files_under?: string | readonly string[];
  readonly url?: string | readonly string[];
  readonly each?: ArgumentRules;
  /** Rules for the members of an object, as `args` has them for a call. What is not listed is refused. */
  readonly fields?: Readonly<Record<string, ArgumentRules>>;
  /** Whether `null` passes, whatever the other rules say. */
  readonly nullable?: boolean;
  readonly optional?: boolean;
}

export interface Constraints extends Limits, Extensible {
  /** By argument name, or by JSON Pointer if the key begins with `/`. What is not listed is refused. */
  readonly args?: Readonly<Record<string, ArgumentRules>>;
  /** Whether a call that this capability allows needs an approval. The action's other capabilities may not. */
  readonly ask?: boolean;
  /** The most that the amounts in one argument may add up to, over the calls of this mandate and its descendants. */
  readonly total?: { readonly argument: string; readonly max: number };
  /** Whether a call past the total needs an approval, instead of being refused. */
  readonly ask_over_total?: boolean;
  /** Names, such as `private`, that a call leaves behind for later calls to be judged by. */
  readonly marks?: readonly string[];
  /** The call needs an approval once all of these marks are set. */
  readonly ask_after?: readonly string[];
  /** The call is refused once all of these marks are set. */
  readonly refuse_after?: readonly string[];
  /** The digest that the tool's definition must have. */
  readonly pin?: string;
}

export interface Capability extends Extensible {
  readonly action: string;
  readonly constraints?: Constraints;
}

export interface Oversight extends Extensible {
  readonly requires_approval_for?: readonly string[];
  /** The Agent Authorization Profile's spelling, honoured on reading. */
  readonly requires_human_approval_for?: readonly string[];
  readonly approval_ref?: string;
}

export interface DelegationEntry {
  readonly delegator: string;
  /** The `jti` of the mandate that was delegated. */
  readonly jti: string;
  /** The delegator's signature over the SHA-256 of that mandate's compact form. */
  readonly sig: string;
}

export interface Delegation {
  readonly depth: number;
  readonly max_depth: number;
  /** One entry for each hop, root first. */
  readonly chain: readonly DelegationEntry[];
}

export interface MandateClaims extends Extensible {
  readonly iss: string;
  readonly sub: string;
  readonly aud: string | readonly string[];
  readonly iat: number;
  readonly nbf?: number;
  readonly exp: number;
  readonly jti: string;
  readonly wid?: string;
  readonly task: Task;
  readonly cap: readonly Capability[];
  /** Not in the draft: a budget over all of the mandate's actions. */
  readonly limits?: MandateLimits;
  readonly oversight?: Oversight;
  /** Absent from a mandate that cannot be delegated. */
  readonly del?: Delegation;
}

export type RecordStatus = 'completed' | 'failed' | 'partial';

export interface RecordClaims extends MandateClaims {
  readonly exec_act: string;
  readonly pred: readonly string[];
  readonly exec_ts: number;
  readonly status: RecordStatus;
  readonly inp_hash?: string;
  readonly out_hash?: string;
  readonly err?: { readonly code: string; readonly detail?: string };
}

/** A Phase 1 token and what it says. */
export interface Mandate {
  readonly token: string;
  readonly claims: MandateClaims;
}

/** A Phase 2 token and what it says. */
export interface ExecutionRecord {
  readonly token: string;
  readonly claims: RecordClaims;
}

export const asList = (value: string | readonly string[]): readonly string[] =>
  Array.isArray(value) ? value : [value as string];

export const depthOf = (claims: MandateClaims): number => claims.del?.depth ?? 0;

/** When a mandate comes into force. */
export const startOf = ({ iat, nbf = 0 }: MandateClaims): number => Math.max(iat, nbf);

export function actionsNeedingApproval({ oversight }: MandateClaims): Set<string> {
  return new Set([
    ...(oversight?.requires_approval_for ?? []),
    ...(oversight?.requires_human_approval_for ?? []),
  ]);
}
