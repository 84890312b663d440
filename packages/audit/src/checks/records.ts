import { decodeRecord, type RecordClaims, RecordGraph, verifyRecord } from '@actect/act';
import { quote } from '@actect/core/internal';
import { checkEctGraph } from '@actect/ect';
import { describeStepBack, maxLead, noteClockStep } from '../clock.js';
import { type Chain, type Context, type Entry, obtain, payloadOf } from '../context.js';
import { withStandIns } from './stand-ins.js';
import type { Tasks } from './tasks.js';

interface HeldRecord extends Entry {
  readonly id: string;
  readonly claims: Pick<RecordClaims, 'sub' | 'jti' | 'pred' | 'exec_ts' | 'wid'>;
}

/** ACT's execution records. They form a graph of their own, and may also name the ECTs that they sum up. */
export class Records {
  readonly #ids = new Map<string, string>();
  readonly #byIdentity = new Map<string, HeldRecord>();
  readonly #context: Context;

  constructor(context: Context) {
    this.#context = context;
  }

  async add(token: string, { tokens, leaf }: Chain, entry: Entry): Promise<void> {
    const { notes, trust, settings, run } = this.#context;
    let id: string | undefined;
    try {
      const { claims } = decodeRecord(token, settings);
      id = obtain(this.#ids, payloadOf(token), () => {
        const item = { ...entry, id: `r${++notes.counts.records}`, valid: true };
        run?.records.push({ ...item, token, claims, mandate: leaf.id });
        return item.id;
      });
      const verifyWithin = (clockTolerance: number) =>
        verifyRecord(token, trust.keys, {
          mandate: tokens,
          audience: 'unchecked',
          trustedIssuers: trust.issuers,
          now: entry.time,
          clockTolerance,
          maxChainDepth: settings.maxChainDepth,
          maxTokenBytes: settings.maxTokenBytes,
          rules: withStandIns(settings).rules,
        });
      const { late } = await verifyWithin(settings.clockTolerance).catch(async () => {
        // Only the record's date can be what a wider tolerance lets pass.
        const verified = await verifyWithin(maxLead(this.#context));
        const message = 'the record is dated before its mandate or after its entry: a clock was set back';
        noteClockStep(this.#context, entry, message);
        return verified;
      });
      const { sub, jti, pred, exec_ts, wid } = claims;
      const record = { ...entry, id, claims: { sub, jti, pred, exec_ts, wid } };
      if (late)
        notes.notice('AUDIT_RECORD_LATE', record, 'the record is of an execution after its mandate expired');
      const first = obtain(this.#byIdentity, leaf.identity, () => record);
      if (first.id !== id) {
        const message = `the mandate ${quote(jti)} has another record, on ${this.#context.where(first, record)}`;
        notes.report('error', 'AUDIT_GRAPH', record, message, 'ACT_DUPLICATE');
      }
    } catch (error) {
      notes.refusal('AUDIT_RECORD_INVALID', { ...entry, id }, 'the record does not verify', error);
    }
  }

  finish(tasks: Tasks): void {
    const { notes, run } = this.#context;
    const records = [...this.#byIdentity.values()];
    // Ids are the issuers' own, so where two issuers chose the same one, it means the first.
    const byJti = new Map(records.toReversed().map((record) => [record.claims.jti, record]));
    const vertices = records.map((record) => {
      const { sub, jti, pred } = record.claims;
      for (const named of pred) {
        const from = byJti.get(named)?.id ?? tasks.predecessor(sub, named)?.id;
        if (from === undefined) notes.caveat('PREDECESSORS');
        else run?.edges.push({ kind: 'precedes', from, to: record.id });
      }
      const name = byJti.get(jti) === record ? jti : record.id;
      return {
        record,
        claims: { jti: name, iat: 0, pred: pred.filter((named) => byJti.has(named)) },
        level: 2 as const,
      };
    });

    // ACT's check of a whole run stops at its first fault, so ECT's walk sorts the records and each is added in turn.
    const { order, faults } = checkEctGraph(vertices);
    for (const { task } of faults) {
      notes.report(
        'error',
        'AUDIT_GRAPH',
        task.record,
        'the record is on a cycle, or follows one',
        'ACT_CYCLE',
      );
    }
    const graph = new RecordGraph({ clockTolerance: Number.POSITIVE_INFINITY });
    for (const {
      record,
      claims: { jti, pred },
    } of order) {
      for (const named of pred) this.#checkDates(byJti.get(named) as HeldRecord, record);
      try {
        graph.add({ claims: { ...record.claims, jti, pred: pred.filter((named) => graph.has(named)) } });
      } catch (error) {
        notes.refusal('AUDIT_GRAPH', record, 'the record breaks the graph', error);
      }
    }
  }

  /** The draft's rule that a predecessor was executed first, with room for a corrected clock. */
  #checkDates(earlier: HeldRecord, record: HeldRecord): void {
    const context = this.#context;
    const lead = earlier.claims.exec_ts - record.claims.exec_ts;
    if (lead <= context.settings.clockTolerance) return;
    const dated = (held: HeldRecord) => ({ ...held, time: held.claims.exec_ts });
    const message = `the record is dated before one that it follows; ${describeStepBack(context, dated(earlier), dated(record))}`;
    if (lead <= maxLead(context)) noteClockStep(context, record, message);
    else context.notes.report('error', 'AUDIT_GRAPH', record, message, 'ACT_PREDECESSOR_ORDER');
  }
}
