// Reads one source in one pass: its chain or its proofs, its seal, and the evidence in its events.
import { replayArchive, splitCheckpoints } from '@actect/jep-ledger';
import { readBundle } from '../bundle/read.js';
import type { Checks } from '../checks/checks.js';
import type { SourceState } from '../context.js';
import type { Source } from '../source.js';
import { openBytes } from './bytes.js';
import { checkpointsOf } from './encoding.js';
import { EvidenceReader } from './evidence-reader.js';
import type { Reading } from './reading.js';
import { checkCoverage, type HeldCheckpoint, LogKeys, originOf } from './seals.js';

export interface ReadOptions {
  readonly held: readonly HeldCheckpoint[];
  /** If so, every held checkpoint is meant for it, whatever log it now says it is. */
  readonly isOnlySource: boolean;
  readonly requireSeal: boolean;
  onBytes(bytes: number, events: number): void;
}

export async function readSource(checks: Checks, source: Source, options: ReadOptions): Promise<void> {
  const { context } = checks;
  // Read first: a checkpoint signed after the events were read would make the ledger look cut.
  const checkpoints = await checkpointsOf(source);
  const { isBundle, bytes } = await openBytes(source, (count) => options.onBytes(count, verdict.events));
  const lines = new LineIndex();
  const sourceState: SourceState = {
    index: context.sourceStates.length,
    verdict: {
      name: source.name,
      kind: isBundle ? 'bundle' : 'ledger',
      events: 0,
      intact: true,
      complete: { status: 'unknown' },
    },
    lineOf: (sequence) => lines.lineOf(sequence, isBundle),
    heldElsewhere: source.heldElsewhere ?? true,
    audiences: new Set(),
    chains: new Set(),
    decisions: new Map(),
    latest: { source: context.sourceStates.length, line: 0, time: 0 },
  };
  const { verdict } = sourceState;
  context.sourceStates.push(sourceState);

  const reader = new EvidenceReader(checks, sourceState);
  let log: LogKeys | undefined;
  const reading: Reading = {
    checks,
    sourceState,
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
      const pending = reader.read(event, line, readRequest);
      log?.advance(event.sequence, sourceState.latest.time);
      return pending;
    },
  };
  if (isBundle) await readBundle(reading, bytes, source);
  else await readLedger(reading, bytes, checkpoints);
  reader.finish();
  log?.checkSeal(sourceState);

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
  for (const { call } of isBundle ? reader.open.values() : []) {
    if (call)
      context.notes.notice(
        'LEDGER_OUTCOME_UNKNOWN',
        call,
        'outcome unknown: the bundle does not hold the end of this call',
      );
  }
}

async function readLedger(
  { checks, sourceState, begin, take }: Reading,
  bytes: AsyncIterable<Uint8Array>,
  checkpoints: string,
) {
  const { notes, settings } = checks.context;
  const { log, held } = begin(originOf(splitCheckpoints(checkpoints).at(-1)));
  const queue = checks.lookahead.queue(take);
  const { intact, sealed, complete, findings } = await replayArchive(bytes, {
    checkpoints,
    heldCheckpoints: held,
    keys: log.keys,
    origin: sourceState.verdict.origin,
    maxLineBytes: settings.maxLineBytes,
    maxFindings: settings.maxFindingsPerCode,
    onEvent(event, line) {
      sourceState.verdict.events++;
      return queue.add(event, line);
    },
  });
  await queue.drain();
  for (const { severity, code, line, message } of findings) {
    // That the log has no trusted key at all is said better by AUDIT_UNSEALED.
    if (code !== 'LEDGER_NOTE_UNKNOWN_KEY' || severity === 'error')
      notes.report(severity, code, { source: sourceState.index, line }, message);
  }
  Object.assign(sourceState.verdict, {
    intact,
    complete,
    sealed: sealed && { size: sealed.size, rootHash: sealed.rootHash, kid: sealed.kid },
  });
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
