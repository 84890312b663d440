// The rows that a guard keeps. They are stored data: a change of shape needs a new prefix, and a reader for the old.
import { digest, type JsonValue } from '@actect/core';
import { McpBindError } from '../errors.js';
import type { PendingApproval } from '../oversight/approval.js';
import type { Mark, Pause } from './restrictions.js';
import type { GuardStore, StateTransaction } from './store.js';
import type { Tally } from './tally.js';

/** What a mandate has paid. The key is the index of a capability, or `all` for the mandate as a whole. */
export type Spending = {
  calls?: Record<string, number>;
  rates?: Record<string, Tally>;
  /** Exact decimals. */
  totals?: Record<string, string>;
};

export type MandateRow = Spending & {
  /** The digest of the one payload that this identity may have. */
  payload: string;
  revoked?: true;
  /** When the earliest revocation was signed, by its signer's word. */
  revokedAt?: number;
  /** No guard accepts the mandate after this time. */
  until: number;
};

/** What one root mandate, with all its descendants, takes up in the store. */
export type QuotaRow = {
  requests: Tally;
  refusals: Tally;
  sessions: Tally;
  pending: Record<string, number>;
  /** The refusals of revoked mandates. */
  revoked?: Tally;
};

export type ApprovalRow = PendingApproval & { answer?: { token: string; approved: boolean; log?: string } };

/** Who opened a session or a task. */
export type OwnerRow = { subject: string; until: number };

/** One round of a call that takes several: the id of its ECT, and how many rounds the call has had. */
export type Round = { ect: string; count: number; passedMarks?: true };

/** The rounds that wait for the same continuation, oldest first. */
export type RoundsRow = Round[];

/** A request body, kept by choice so that an audit can check constraints. */
export type RequestRow = {
  /** The identities of the mandates in its chain. */
  mandates: string[];
  time: number;
  body: string;
  approvalSalt?: string;
};

/** A key that knows the shape of its row. */
export type RowKey<Row> = string & { readonly row?: Row };

const ECT_PREFIX = 'v1/ect/';
export const MANDATE_PREFIX = 'v1/mandate/';
export const MARKS_PREFIX = 'v1/marks/';
/** A SQL store that holds a row under `v2/` has version 2, so a 0.1.0 guard, which would ignore it, refuses the store. */
export const PAUSE_KEY: RowKey<Pause> = 'v2/pause';
export const APPROVAL_PREFIX = 'v1/approval/';
export const REQUEST_PREFIX = 'v1/request/';

/** The rows that no ledger can bring back, and that a rebuild drops. */
export const PASSING_PREFIXES = [
  APPROVAL_PREFIX,
  REQUEST_PREFIX,
  'v1/rounds/',
  'v1/session/',
  'v1/task/',
  'v1/quota/',
];

/** Hashing keeps a key short and printable, whatever a caller put in its parts. */
const hashed = (...parts: JsonValue[]) => digest(JSON.stringify(parts));

export const rowKeys = {
  ect: (identity: string): RowKey<true> => ECT_PREFIX + identity,
  mandate: (identity: string): RowKey<MandateRow> => MANDATE_PREFIX + identity,
  marks: (issuer: string, subject: string): RowKey<Mark[]> => MARKS_PREFIX + hashed(issuer, subject),
  quota: (rootIdentity: string): RowKey<QuotaRow> => `v1/quota/${rootIdentity}`,
  request: (ectIdentity: string): RowKey<RequestRow> => REQUEST_PREFIX + ectIdentity,
  approval: (callDigest: string): RowKey<ApprovalRow> => APPROVAL_PREFIX + callDigest,
  rounds: (callDigest: string, requestState: JsonValue | undefined): RowKey<RoundsRow> =>
    `v1/rounds/${hashed(callDigest, requestState ?? null)}`,
  session: (audience: string, id: string): RowKey<OwnerRow> => `v1/session/${hashed(audience, id)}`,
  task: (audience: string, session: string | undefined, id: string): RowKey<OwnerRow> =>
    `v1/task/${hashed(audience, session ?? null, id)}`,
};

export function getRow<Row>(rows: Pick<StateTransaction, 'get'>, key: RowKey<Row>): Row | undefined {
  return rows.get(key) as Row | undefined;
}

export async function* listRows<Row>(store: GuardStore, prefix: string, now: number) {
  try {
    for await (const { key, value } of store.list(prefix, now))
      yield { key: key as RowKey<Row>, row: value as Row };
  } catch (cause) {
    refuseIfUnavailable(cause);
  }
}

/** Gives every failure of a store one code. What a step throws on purpose passes as it is. */
export function refuseIfUnavailable(cause: unknown): never {
  if (cause instanceof McpBindError) throw cause;
  throw new McpBindError('MCP_STORE_UNAVAILABLE', "the guard's store is unavailable", { cause });
}
