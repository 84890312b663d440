// Reads one source in one pass: its chain or its proofs, its seal, and the evidence in its events.
import { splitCheckpoints } from '@actect/jep-ledger';
import { readBundle } from '../bundle/read.js';
import type { Checks } from '../checks/checks.js';
import type { SourceState } from '../context.js';
import type { Source } from '../source.js';
import { checkpointsOf } from './encoding.js';
import { EvidenceReader } from './evidence-reader.js';
import { choosePeriod, isPeriod, type Period } from './period.js';
import { readLedger } from './read-ledger.js';
import type { Reading } from './reading.js';
import { checkCoverage, type HeldCheckpoint, LogKeys } from './seals.js';
import { openSegments, segmentsOf } from './segments.js';
import { type WitnessDemand, Witnessing } from './witnessing.js';

export interface ReadOptions {
  readonly held: readonly HeldCheckpoint[];
  readonly witnesses: WitnessDemand | undefined;
  /** If so, every held checkpoint is meant for it, whatever log it now says it is. */
  readonly isOnlySource: boolean;
  /** Whether the older calls may be judged and forgotten at each new segment. */
  readonly maySettle: boolean;
  readonly requireSeal: boolean;
  readonly period: Period;
  onBytes(bytes: number, events: number): void;
}

export async function readSource(checks: Checks, source: Source, options: ReadOptions): Promise<void> {
  const { context } = checks;
  // Read first: a checkpoint signed after the events were read would make the ledger look cut.
  const cosigned = (options.witnesses && (await source.readCosignatures?.())) || '';
  const checkpoints = await checkpointsOf(source);
  const segments = await segmentsOf(source);
  const { maxLineBytes } = context.settings;
  // A ledger that is too damaged for a period to be found in it is audited whole.
  const choice = isPeriod(options.period)
    ? await choosePeriod(source, segments, splitCheckpoints(checkpoints), { ...options.period, maxLineBytes })
    : undefined;
  const { isBundle, bytes, joined } = await openSegments(source, choice?.segments ?? segments, (count) =>
    options.onBytes(count, verdict.events),
  );
  const isSelection = isBundle || choice !== undefined;
  const lines = new LineIndex();
  const sourceState: SourceState = {
    index: context.sourceStates.length,
    verdict: {
      name: source.name,
      kind: isBundle ? 'bundle' : 'ledger',
      events: 0,
      ...(joined && { segments: joined.begun }),
      intact: true,
      complete: { status: 'unknown' },
    },
    lineOf: (sequence) => lines.lineOf(sequence, isBundle),
    heldElsewhere: source.heldElsewhere ?? true,
    periodEnd: choice?.size === undefined ? undefined : { size: choice.size, until: options.period.until },
    unfinished: { calls: new Map(), rounds: new Set(), approvals: new Set() },
    earlierCallEnds: new Set(),
    audiences: new Set(),
    chains: new Set(),
    decisions: new Map(),
    latest: { source: context.sourceStates.length, line: 0, time: 0 },
  };
  const { verdict } = sourceState;
  context.sourceStates.push(sourceState);

  const reader = new EvidenceReader(checks, sourceState, { isSelection, maySettle: options.maySettle });
  let log: LogKeys | undefined;
  const witnessing = options.witnesses && new Witnessing(context, sourceState, options.witnesses);
  const reading: Reading = {
    checks,
    sourceState,
    witnessing,
    begin(named) {
      const held = options.held.filter(
        ({ origin }) => options.isOnlySource || (origin && origin === (source.origin ?? named)),
      );
      for (const checkpoint of held) checkpoint.isMatched = true;
      verdict.origin = source.origin ?? named ?? held[0]?.origin;
      log = new LogKeys(context, verdict.origin);
      return { log, held: held.map(({ note }) => note) };
    },
    take(event, line, readRequest = source.readRequest?.bind(source)) {
      lines.add(event.sequence, line);
      witnessing?.see(event);
      const pending = reader.read(event, line, readRequest);
      log?.advance(event.sequence, sourceState.latest.time);
      return pending;
    },
  };
  if (isBundle) await readBundle(reading, bytes, source);
  else await readLedger(reading, bytes, { checkpoints, cosigned, joined, choice });
  reader.finish();
  log?.checkSeal(sourceState);
  witnessing?.finish();

  const site = { source: sourceState.index };
  if (verdict.events === 0 && verdict.intact) {
    context.notes.error(
      'AUDIT_EMPTY',
      { ...site, line: 1 },
      `the ${verdict.kind} holds no event: nothing was recorded, or it was emptied`,
    );
  } else if (verdict.intact) {
    // An agent's ledger and a plain archive need no seal, but one that has checkpoints must have trusted ones.
    const mustBeSealed =
      options.requireSeal && (sourceState.audiences.size > 0 || verdict.origin !== undefined);
    checkCoverage(context, sourceState, { mustBeSealed });
  }
  const retired = reader.lastRetiredUse;
  if (retired && retired.sequence >= (verdict.sealed?.size ?? 0)) {
    context.notes.notice(
      'AUDIT_RETIRED_KEY_UNDATED',
      retired,
      'it rests on a retired key, and no checkpoint shows that it came before the retirement',
    );
  }
  for (const { call } of isSelection ? reader.open.values() : []) {
    if (call)
      context.notes.notice(
        'LEDGER_OUTCOME_UNKNOWN',
        call,
        `outcome unknown: the ${isBundle ? 'bundle' : 'period'} does not hold the end of this call`,
      );
  }
}

/** Finds an event's line. It remembers only where blank lines, or a bundle's gaps, shift the count. */
class LineIndex {
  readonly #shifts = [{ sequence: 0, line: 1 }];
  #size = 0;

  add(sequence: number, line: number): void {
    const last = this.#shifts.at(-1) as { sequence: number; line: number };
    if (line - sequence !== last.line - last.sequence) this.#shifts.push({ sequence, line });
    this.#size = sequence + 1;
  }

  /** An event past a ledger's end is placed where the next one should have been. A bundle's gaps have no line. */
  lineOf(wanted: number, hasGaps: boolean): number | undefined {
    const sequence = Math.min(wanted, this.#size);
    const shift = this.#shifts.findLast((candidate) => candidate.sequence <= sequence);
    return shift && (!hasGaps || shift.sequence === wanted)
      ? shift.line + sequence - shift.sequence
      : undefined;
  }
}
