import { replayArchive, splitCheckpoints } from '@actect/jep-ledger';
import { checkpointFor, type PeriodChoice } from './period.js';
import type { Reading } from './reading.js';
import { headOf, isSignedBy } from './seals.js';
import type { JoinedSegments } from './segments.js';

interface LedgerParts {
  readonly checkpoints: string;
  /** The checkpoints that witnesses have cosigned. */
  readonly cosigned: string;
  readonly joined: JoinedSegments | undefined;
  /** If only a period is audited. The chain and the seal are still checked through all that is read. */
  readonly choice: PeriodChoice | undefined;
}

const FOLLOW_FROM_A_FAULT = ['LEDGER_TRUNCATED', 'LEDGER_TORN_TAIL', 'LEDGER_OUTCOME_UNKNOWN'];

export async function readLedger(
  { checks, sourceState, witnessing, begin, take }: Reading,
  bytes: AsyncIterable<Uint8Array>,
  { checkpoints, cosigned, joined, choice }: LedgerParts,
): Promise<void> {
  const { notes, settings } = checks.context;
  const { verdict, index: source } = sourceState;
  const stored = splitCheckpoints(checkpoints);
  const { log, held: given } = begin(headOf(stored.at(-1))?.origin);
  const witnessed = (await witnessing?.gather([...splitCheckpoints(cosigned), ...given], log)) ?? [];
  const held = [...given, ...witnessed.filter((note) => !given.includes(note))];
  const heldSizes = held.map((note) => headOf(note)?.size ?? Number.POSITIVE_INFINITY);
  const head = choice && (await checkpointFor(choice, stored, (note) => isSignedBy(note, log.keys)));
  if (choice) verdict.range = { start: choice.start, end: choice.end };

  let start: number | undefined;
  const queue = checks.lookahead.queue(take);
  const { intact, sealed, complete, findings } = await replayArchive(bytes, {
    checkpoints: head?.note ?? checkpoints,
    heldCheckpoints: held,
    keys: log.keys,
    origin: verdict.origin,
    earlierSegments: 'unchecked',
    maxEvents:
      choice &&
      heldSizes.reduce((most, size) => Math.max(most, size), Math.max(choice.reach, head?.size ?? 0)),
    maxLineBytes: settings.maxLineBytes,
    maxFindings: settings.maxFindingsPerCode,
    onEvent(event, line) {
      start ??= event.sequence;
      joined?.pass(event.sequence);
      if (choice && !choice.needed.has(event.sequence)) return undefined;
      verdict.events = event.sequence + 1;
      return queue.add(event, line);
    },
  });
  await queue.drain();

  if (findings.some(({ code }) => /^LEDGER_(SEQUENCE|PREV_HASH)_MISMATCH$/.test(code))) joined?.noteBreak();
  const faults = joined?.faults ?? [];
  for (const { code, message } of faults) notes.error(code, { source }, message);
  const saidBetter = faults.length > 0 ? FOLLOW_FROM_A_FAULT : choice ? ['LEDGER_OUTCOME_UNKNOWN'] : [];
  for (const { severity, code, line, message } of findings) {
    // That the log has no trusted key at all is said better by AUDIT_UNSEALED.
    if (code === 'LEDGER_NOTE_UNKNOWN_KEY' ? severity === 'error' : !saidBetter.includes(code))
      notes.report(severity, code, { source, line }, message);
  }
  if (choice) notes.caveat('PERIOD');
  if (start) {
    verdict.range ??= { start, end: verdict.events };
    if (!sourceState.opening) notes.caveat('EARLIER_SEGMENTS');
    notes.caveat('HELD_CHECKPOINTS', heldSizes.filter((size) => size < (start ?? 0)).length);
  }
  Object.assign(verdict, {
    intact: intact && faults.length === 0,
    complete,
    sealed: sealed && { size: sealed.size, rootHash: sealed.rootHash, kid: sealed.kid },
  });
}
