// What a guard and a signer put in a ledger event's `metadata.actect`. docs/evidence.md describes it.
// It holds tokens, hashes, rule names and yes-or-no facts, and never a result, nor an argument but a total's amount.
import type { Facts } from '../decide.js';
import type { Mark, Pause } from '../state/restrictions.js';
import type { MandateRow } from '../state/rows.js';
import type { Profile } from '../tokens/call-token.js';

export const EVIDENCE_VERSION = 1;

/** An entry is a call of its own, with the evidence on its last event. */
export const EVENTS_IN_AN_ENTRY = 3;

/** How a call ended. `cancelled` and `interrupted` leave open whether the tool did its work. */
export const OUTCOMES = [
  'succeeded',
  'failed',
  'input_required',
  'refused',
  'pending',
  'cancelled',
  'interrupted',
] as const;
export type Outcome = (typeof OUTCOMES)[number];

/** A step's place in the store that took it. */
export type StorePosition = {
  store: string;
  order: number;
  /** In a home: a random name of the process that took the step, by which a restored store is found out. */
  writer?: string;
};

/** Why a store was rebuilt. */
export type RebuildCause = 'missing' | 'damaged' | 'behind' | 'recovered';

/** On the `requested` event of a call. */
export type DecisionEvidence = StorePosition & {
  kind: 'decision';
  audience: string;
  profile: Profile;
  /** The digest of the chain, which an earlier `mandate` entry holds. */
  chain: string;
  ect: string;
  wit?: string;
  action: string;
  inputActions?: string[];
  facts?: Facts;
  /** The digest of the tool's definition, if a mandate pins it and the server gave one. */
  definition?: string;
  verdict: 'allowed' | 'refused' | 'pending';
  /** False if observe mode let through what the verdict would have stopped. */
  enforced: boolean;
  refusal?: { code: string; hop?: number; rule?: string; argument?: string };
  /** By hop: the index of the capability that allows the call. Absent if none does, and from a 0.1.0 guard. */
  matched?: number[];
  /** The counters that the call was charged to. What a total counts is the one argument that a ledger holds. */
  charged?: { hop: number; capability?: number; amount?: number }[];
  /** The marks that the call set. Empty if observe mode set none of those that its mandates name. */
  marks?: string[];
  approvalId?: string;
  /** The digest of the approval or denial that was applied, which an earlier `approval` entry holds. */
  approval?: string;
  /** The `jti` of the ECT of the round that this call continues. */
  continues?: string;
};

/** A reply is hashed as canonical JSON if it has that form, and otherwise as text. */
export type ReplyHashes = { outputHash?: string; textHash?: string };

/** A server may answer a call with a task, which is work that goes on. A later call's reply tells how it ended. */
export const TASK_STATES = ['started', 'succeeded', 'failed', 'cancelled'] as const;

/** On the closing event of a call. */
export type OutcomeEvidence = {
  kind: 'outcome';
  outcome: Outcome;
  outputHash?: string;
  textHash?: string;
  /** What the reply said of a task. `id` is a digest, since the server's own id may be a secret. */
  task?: { id: string; state: (typeof TASK_STATES)[number] };
};

/** Requests under one expired mandate. `action` is known only where the guard signs for the agent. */
export type ExpiredCalls = { subject: string; mandate: string; exp: number; action?: string; count: number };

/** The first entry of a segment. Its step is the latest that the ledger had cited, and its times are of the segment before. */
export type SegmentEvidence = Partial<StorePosition> & {
  kind: 'segment';
  /** How many entries follow as the rest of the opening. */
  entries: number;
  /** The hash of the log's first event. */
  first: string;
  earliest?: number;
  latest?: number;
  lastCall?: number;
};

/** What an earlier segment began, and a later one may end or use. */
export type Unfinished = {
  /** The `jti` of the ECT of each call that has not ended, by its `call_id`. */
  calls?: Record<string, string>;
  /** When each round ended by asking for input, by the `jti` of its ECT. */
  rounds?: Record<string, number>;
  /** When each unused approval or denial was recorded, by its digest. */
  approvals?: Record<string, number>;
};

/** Each of these is an entry of its own, so that a bundle can take it without anyone's calls. */
export type EntryEvidence =
  // `granted` is set if the entry was written when the mandate was signed, and not for a use of it.
  | { kind: 'mandate'; chain: string[]; granted?: true }
  // Only a denial has a position: an approval is recorded before the store takes it.
  | (Partial<StorePosition> & { kind: 'approval'; audience: string; chain: string; token: string })
  // `renews` has the ids of the earlier mandates that ended with this one.
  | (StorePosition & {
      kind: 'revocation';
      audience: string;
      chain: string;
      token: string;
      renews?: string[];
    })
  | (StorePosition & { kind: 'directive'; audience: string; token: string })
  // From here on, steps are taken in the store with this id, and in no earlier one.
  | { kind: 'rebuild'; store: string; cause: RebuildCause }
  // Rows of a store that the earlier events do not account for.
  | {
      kind: 'state';
      mandates?: Record<string, MandateRow>;
      ects?: Record<string, number>;
      marks?: Mark[];
      pause?: Pause;
      unfinished?: Unfinished;
    }
  | SegmentEvidence
  // The damaged log that this one continues.
  | { kind: 'recovery'; log: string; bytes: number; digest: string }
  | {
      kind: 'rejections';
      audience: string;
      since: number;
      counts: Record<string, number>;
      expired?: ExpiredCalls[];
    }
  | { kind: 'ect'; chain: string; token: string; wit?: string }
  | { kind: 'receipt'; chain: string; token: string }
  | { kind: 'record'; chain: string; token: string };

export type Evidence = (DecisionEvidence | OutcomeEvidence | EntryEvidence) & {
  version: typeof EVIDENCE_VERSION;
  /** Unix seconds. A decision's tokens were verified as of this time. */
  time: number;
};
