// DAG validation, draft-nennemann-act-01 §7.1. Its step 5, the capability, is part of `verifyRecord`.
import { DEFAULT_CLOCK_TOLERANCE, quote } from '@actect/core/internal';
import type { RecordClaims } from './claims.js';
import { ActError } from './errors.js';

/** What the graph reads of a record. It checks no signature: give it verified records. */
export interface GraphRecord {
  readonly claims: Pick<RecordClaims, 'jti' | 'pred' | 'exec_ts' | 'wid'>;
}

export interface GraphOptions {
  /** A predecessor that is later than its successor must be so by less than this many seconds. Default 30. */
  clockTolerance?: number;
  /** Refuses a predecessor with another `wid`. */
  sameWorkflow?: boolean;
}

type GraphClaims = GraphRecord['claims'];
type Predecessor = Pick<GraphClaims, 'exec_ts' | 'wid'>;

/** The records accepted so far. Each one is added after its predecessors, at a cost of one look-up for each. */
export class RecordGraph {
  readonly #records = new Map<string, Predecessor>();
  readonly #options: GraphOptions;

  constructor(options: GraphOptions = {}) {
    this.#options = options;
  }

  get size(): number {
    return this.#records.size;
  }

  has(jti: string): boolean {
    return this.#records.has(jti);
  }

  /** Throws, and leaves the graph as it was, if the record breaks a rule. */
  add({ claims }: GraphRecord): void {
    // Step 1: the identifier is new.
    if (this.#records.has(claims.jti)) throw duplicateRecord(claims.jti);
    // Steps 2 and 3: every predecessor is here, and came first.
    for (const jti of claims.pred) {
      if (jti !== claims.jti) assertFollows(claims, jti, this.#records.get(jti), this.#options);
    }
    // Step 4: no cycle. Nothing accepted can name a record that is only now arriving, so no walk is needed.
    assertPredecessorList(claims);
    this.#records.set(claims.jti, { exec_ts: claims.exec_ts, wid: claims.wid });
  }
}

/** Checks a whole run, given in any order, in linear time. Returns it with predecessors first. */
export function verifyRecordGraph<T extends GraphRecord>(
  records: Iterable<T>,
  options: GraphOptions = {},
): T[] {
  const nodes = new Map<string, { record: T; waiting: number; successors: string[] }>();
  for (const record of records) {
    const { jti, pred } = record.claims;
    if (nodes.has(jti)) throw duplicateRecord(jti);
    assertPredecessorList(record.claims);
    nodes.set(jti, { record, waiting: pred.length, successors: [] });
  }
  const ordered: T[] = [];
  for (const [jti, { record, waiting }] of nodes) {
    if (waiting === 0) ordered.push(record);
    for (const name of record.claims.pred) {
      const predecessor = nodes.get(name);
      assertFollows(record.claims, name, predecessor?.record.claims, options);
      predecessor?.successors.push(jti);
    }
  }
  // Kahn's algorithm: the loop also visits what it appends, and never reaches a record on a cycle.
  for (const { claims } of ordered) {
    for (const jti of nodes.get(claims.jti)?.successors ?? []) {
      const successor = nodes.get(jti);
      if (successor && --successor.waiting === 0) ordered.push(successor.record);
    }
  }
  for (const [jti, { waiting }] of nodes) {
    if (waiting > 0) throw new ActError('ACT_CYCLE', `record ${quote(jti)} is on a cycle, or follows one`);
  }
  return ordered;
}

export const duplicateRecord = (jti: string) =>
  new ActError('ACT_DUPLICATE', `there is already a record ${quote(jti)}`);

export function assertPredecessorList({ jti, pred }: GraphClaims): void {
  if (pred.includes(jti))
    throw new ActError('ACT_CYCLE', `record ${quote(jti)} names itself as a predecessor`);
  if (pred.length > 1 && new Set(pred).size < pred.length) {
    throw new ActError('ACT_PREDECESSOR_REPEATED', `record ${quote(jti)} names a predecessor twice`);
  }
}

export function assertFollows(
  claims: GraphClaims,
  jti: string,
  predecessor: Predecessor | undefined,
  { clockTolerance = DEFAULT_CLOCK_TOLERANCE, sameWorkflow }: GraphOptions,
): void {
  const link = () => `predecessor ${quote(jti)} of record ${quote(claims.jti)}`;
  if (!predecessor) throw new ActError('ACT_PREDECESSOR_UNKNOWN', `${link()} is unknown`);
  const lead = predecessor.exec_ts - claims.exec_ts;
  // Times are whole seconds, so equal ones are in order even without a tolerance.
  if (!(lead <= 0 || lead < clockTolerance)) {
    throw new ActError('ACT_PREDECESSOR_ORDER', `${link()} was not executed before it`);
  }
  if (sameWorkflow && predecessor.wid !== claims.wid) {
    throw new ActError('ACT_PREDECESSOR_WORKFLOW', `${link()} belongs to another workflow`);
  }
}
