import type { AppendOnlyEventArchive, JEPEvent, NewEvent } from '@actect/jep-ledger';
import { CallEvents, entryEvents } from '@actect/jep-ledger/internal';
import QuickLRU from 'quick-lru';
import { McpBindError } from '../errors.js';
import {
  type DecisionEvidence,
  type EntryEvidence,
  EVIDENCE_VERSION,
  type OutcomeEvidence,
} from './format.js';

export type Ledger = Pick<AppendOnlyEventArchive, 'appendGroup' | 'origin'>;

/** Where a call's closing event lies. A receipt carries it, and so exposes a later cut or rewrite. */
export type LedgerPosition = { log?: string; sequence: number; hash: string };

const REMEMBERED_ENTRIES = 10_000;

/** Writes evidence as JEP calls, so that the Python package can replay the ledger too. */
export class Recorder {
  /** Whether the last write failed. */
  isFailing = false;
  readonly #ledger: Ledger;
  readonly #written = new QuickLRU<string, Promise<void>>({ maxSize: REMEMBERED_ENTRIES });
  #segmentOffset: number | undefined;

  constructor(ledger: Ledger) {
    this.#ledger = ledger;
  }

  get log(): string | undefined {
    return this.#ledger.origin;
  }

  async entry(actor: string, evidence: EntryEvidence, time: number): Promise<void> {
    await this.#append(eventsOfEntry(actor, evidence, time));
  }

  /** Writes an entry unless this process remembers doing so. A repeat is harmless; a gap is not. */
  entryOnce(digest: string, actor: string, evidence: EntryEvidence, time: number): Promise<void> {
    // An opening leaves out the mandates that seem to have expired, and a clock can be wrong.
    const { segmentOffset } = this.#ledger as { segmentOffset?: number };
    if (segmentOffset !== this.#segmentOffset) this.#written.clear();
    this.#segmentOffset = segmentOffset;
    let writing = this.#written.get(digest);
    if (!writing) {
      writing = this.entry(actor, evidence, time);
      writing.catch(() => this.#written.delete(digest));
      this.#written.set(digest, writing);
    }
    return writing;
  }

  async open(actor: string, decision: DecisionEvidence, time: number): Promise<CallEvents> {
    const call = new CallEvents({ actor, tool_name: decision.action });
    await this.#append(opening(call, decision, time));
    return call;
  }

  close(call: CallEvents, outcome: OutcomeEvidence, time: number): Promise<LedgerPosition> {
    return this.#append([closing(call, outcome, time)]);
  }

  /** A call that never ran still passes through `running`: the format has no shorter path. */
  refuse(
    actor: string,
    decision: DecisionEvidence,
    outcome: OutcomeEvidence,
    time: number,
  ): Promise<LedgerPosition> {
    const call = new CallEvents({ actor, tool_name: decision.action });
    return this.#append([...opening(call, decision, time), closing(call, outcome, time)]);
  }

  async #append(events: NewEvent[]): Promise<LedgerPosition> {
    try {
      const last = (await this.#ledger.appendGroup(events)).at(-1) as JEPEvent;
      this.isFailing = false;
      return { log: this.#ledger.origin, sequence: last.sequence, hash: last.event_hash };
    } catch (cause) {
      this.isFailing = true;
      return refuseIfUnwritable(cause);
    }
  }
}

/** Gives every failure of a ledger one code. */
export function refuseIfUnwritable(cause: unknown): never {
  if (cause instanceof McpBindError) throw cause;
  throw new McpBindError('MCP_LEDGER_UNAVAILABLE', 'the ledger could not be written', { cause });
}

export function eventsOfEntry(actor: string, evidence: EntryEvidence, time: number): NewEvent[] {
  return entryEvents({ actor, tool_name: `actect.${evidence.kind}`, metadata: metadataOf(evidence, time) });
}

function metadataOf(evidence: DecisionEvidence | OutcomeEvidence | EntryEvidence, time: number) {
  return { actect: { version: EVIDENCE_VERSION, time, ...evidence } };
}

function opening(call: CallEvents, decision: DecisionEvidence, time: number): NewEvent[] {
  return [{ ...call.requested, metadata: metadataOf(decision, time) }, call.running];
}

function closing(call: CallEvents, evidence: OutcomeEvidence, time: number): NewEvent {
  const went = evidence.outcome === 'succeeded' || evidence.outcome === 'input_required';
  return went ? call.succeeded(metadataOf(evidence, time)) : call.failed(metadataOf(evidence, time));
}
