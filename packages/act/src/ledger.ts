// The audit ledger interface, draft-nennemann-act-01 §10.
import type { MaybePromise } from '@actect/core';
import type { ExecutionRecord } from './claims.js';
import { assertFollows, duplicateRecord, type GraphOptions } from './dag.js';
import { ActError } from './errors.js';
import { isVerifiedRecord, type VerifiedRecord } from './record.js';
import { decodeRecord } from './token.js';

export interface LedgerEntry {
  readonly jti: string;
  readonly wid?: string;
  /** The record in compact form. */
  readonly token: string;
}

/** Append-only, ordered storage for records. Checking its own integrity is the ledger's business. */
export interface RecordLedger {
  /**
   * Stores the entry and gives its sequence number. Gives `undefined`, and stores nothing, if the `jti` is
   * already there. The test and the write must be one atomic step.
   */
  append(entry: LedgerEntry): MaybePromise<number | undefined>;
  get(jti: string): MaybePromise<Pick<LedgerEntry, 'token'> | undefined>;
  /** A workflow's entries, in the order of their appending. */
  list(wid: string): MaybePromise<readonly Pick<LedgerEntry, 'token'>[]>;
}

/** Checks the DAG rules against the ledger, appends the record, and gives its sequence number. */
export async function appendRecord(
  record: VerifiedRecord,
  ledger: RecordLedger,
  options: GraphOptions = {},
): Promise<number> {
  if (!isVerifiedRecord(record)) {
    throw new ActError('ACT_RECORD_UNVERIFIED', 'only a result of verifyRecord can be appended');
  }
  const { token, claims } = record;
  // The ledger holds only records that passed here, so this one cannot close a cycle.
  for (const jti of claims.pred) {
    const entry = await ledger.get(jti);
    assertFollows(claims, jti, entry && readEntry(entry).claims, options);
  }
  const sequence = await ledger.append({ jti: claims.jti, wid: claims.wid, token });
  if (sequence === undefined) throw duplicateRecord(claims.jti);
  return sequence;
}

/** A workflow's records as the ledger holds them. They are not verified again. */
export async function listRecords(wid: string, ledger: RecordLedger): Promise<ExecutionRecord[]> {
  return (await ledger.list(wid)).map(readEntry);
}

// The size was checked, against the verifier's own limit, before the record was stored.
const readEntry = ({ token }: Pick<LedgerEntry, 'token'>) =>
  decodeRecord(token, { maxTokenBytes: token.length });

/** A ledger for tests and short-lived processes. It is neither durable nor tamper-evident. */
export class MemoryRecordLedger implements RecordLedger {
  readonly #byJti = new Map<string, LedgerEntry>();
  readonly #byWid = new Map<string | undefined, LedgerEntry[]>();

  append(entry: LedgerEntry): number | undefined {
    if (this.#byJti.has(entry.jti)) return undefined;
    const stored = Object.freeze({ ...entry });
    const workflow = this.#byWid.get(entry.wid) ?? [];
    workflow.push(stored);
    this.#byWid.set(entry.wid, workflow);
    return this.#byJti.set(entry.jti, stored).size - 1;
  }

  get(jti: string): LedgerEntry | undefined {
    return this.#byJti.get(jti);
  }

  list(wid: string): LedgerEntry[] {
    return [...(this.#byWid.get(wid) ?? [])];
  }
}
