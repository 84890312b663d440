import { digest } from '@actect/core';
import { decodeEct } from '@actect/ect';
import type { Evidence, OutcomeEvidence } from '@actect/guard';
import { chainDigest } from '@actect/guard/internal';
import type { JEPEvent } from '@actect/jep-ledger';
import { obtain } from '../context.js';

/** Which other events each one cannot be audited without. Events are known by their sequences. */
export class Needs {
  readonly #needs = new Map<number, number[]>();
  /** The first event that holds a mandate or an approval, by its digest, or that ends a round, by its ECT's `jti`. */
  readonly #holders = new Map<string, number>();
  /** By `call_id`. `decision` is absent if only an opening tells of the call. */
  readonly #open = new Map<string, { sequence: number; ect(): string; decision?: number[] }>();

  add({ sequence, call_id: callId }: JEPEvent, evidence: Evidence | undefined): void {
    const hold = (key: string) => obtain(this.#holders, key, () => sequence);
    if (evidence?.kind === 'mandate') hold(chainDigest(evidence.chain));
    else if (evidence?.kind === 'outcome') this.#close(callId, sequence, evidence);
    else if (evidence?.kind === 'state') {
      const { calls = {}, rounds, approvals } = evidence.unfinished ?? {};
      for (const key of Object.keys({ ...rounds, ...approvals })) hold(key);
      for (const [id, ect] of Object.entries(calls))
        obtain(this.#open, id, () => ({ sequence, ect: () => ect }));
    } else if (evidence && 'chain' in evidence) {
      const cited = evidence.kind === 'decision' ? [evidence.approval, evidence.continues] : [];
      const needs = [evidence.chain, ...cited].flatMap((key) => this.#holders.get(key ?? '') ?? []);
      this.#needs.set(sequence, needs);
      if (evidence.kind === 'approval') hold(digest(evidence.token));
      if (evidence.kind !== 'decision') return;
      this.#open.set(callId, {
        sequence,
        ect: () => String(decodeEct(evidence.ect).claims.jti),
        decision: needs,
      });
    }
  }

  /** Adds to a set all that its events need. A set's iterator also visits what is added meanwhile. */
  complete(sequences: Set<number>): Set<number> {
    for (const sequence of sequences)
      for (const needed of this.#needs.get(sequence) ?? []) sequences.add(needed);
    return sequences;
  }

  #close(callId: string, sequence: number, { outcome }: OutcomeEvidence): void {
    const call = this.#open.get(callId);
    if (!call) return;
    this.#open.delete(callId);
    this.#needs.set(sequence, [call.sequence]);
    call.decision?.push(sequence);
    if (outcome === 'input_required') this.#holders.set(call.ect(), sequence);
  }
}
