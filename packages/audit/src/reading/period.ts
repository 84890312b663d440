// A period of a ledger is the shortest unbroken range of events that holds all the evidence dated within it. With it
// come the events outside it that it needs. Only the segments that reach into the period are read.
import type { MaybePromise } from '@actect/core';
import { quote } from '@actect/core/internal';
import { type Evidence, readEvidence } from '@actect/guard';
import { EVENTS_IN_AN_ENTRY } from '@actect/guard/internal';
import { type Checkpoint, replayArchive, type Segment } from '@actect/jep-ledger';
import { DEFAULT_MAX_LINE_BYTES, readEvents } from '@actect/jep-ledger/internal';
import { Needs } from '../bundle/needs.js';
import { dateOf } from '../caveats.js';
import { AuditError, asRefusal } from '../errors.js';
import type { Source } from '../source.js';
import { MAX_CLOCK_STEP, MAX_WRITE_DELAY } from '../time-limits.js';
import { openBytes } from './bytes.js';
import { headOf } from './seals.js';
import { openSegments } from './segments.js';

/** In Unix seconds. Both ends belong to it. */
export interface Period {
  since?: number | undefined;
  until?: number | undefined;
}

export interface PeriodChoice {
  readonly start: number;
  readonly end: number;
  /** The sequences of the range, and of all that it needs. */
  readonly needed: ReadonlySet<number>;
  /** The sequence after the last of those. */
  readonly reach: number;
  /** Those from the first that reaches into the period. */
  readonly segments: readonly Segment[];
  /** The number of events in the ledger, if its last segment reaches into the period. */
  readonly size: number | undefined;
}

export const isPeriod = ({ since, until }: Period) => since !== undefined || until !== undefined;

const sizeOf = (note = '') => Number(note.split('\n', 2)[1]);

/** The first checkpoint that counts and covers the choice, else the last. Reading up to a later one would only take longer. */
export async function checkpointFor(
  { reach }: PeriodChoice,
  notes: readonly string[],
  counts: (note: string) => MaybePromise<boolean>,
): Promise<Checkpoint | undefined> {
  for (const note of notes) if (sizeOf(note) >= reach && (await counts(note))) return headOf(note);
  return headOf(notes.at(-1));
}

/** It checks no seal and no token. It gives nothing if the ledger is damaged, since it cannot tell what lies beyond. */
export async function choosePeriod(
  source: Source,
  all: readonly Segment[],
  checkpoints: readonly string[],
  {
    since = 0,
    until = Number.POSITIVE_INFINITY,
    maxLineBytes,
  }: Period & { maxLineBytes?: number | undefined },
): Promise<PeriodChoice | undefined> {
  if (since > until)
    throw new AuditError('AUDIT_OPTIONS', 'the period begins after it ends; swap its two times');
  const [first, last] = await overlapping(all, since, until);
  const { isBundle, bytes, joined } = await openSegments(source, all.slice(first, last + 1));
  if (isBundle) {
    for await (const _ of bytes) break;
    throw new AuditError(
      'AUDIT_OPTIONS',
      `${quote(source.name)} is a bundle, and only a ledger can be cut to a period`,
    );
  }

  const needs = new Needs();
  const standing: number[] = [];
  let range: { start: number; end: number } | undefined;
  let [openingEnd, isFirst, isRepeated, isReadable] = [-1, true, false, true];
  /** The latest time of any evidence in the segment before those that are read. */
  let earlier = -1;
  function take(sequence: number, evidence: Evidence): void {
    const { kind, time } = evidence;
    // The opening at which the reading begins says what stood by then. A later one only repeats what was read.
    if (kind === 'segment')
      [openingEnd, isRepeated] = [sequence + EVENTS_IN_AN_ENTRY * evidence.entries, !isFirst];
    if (kind === 'segment' && isFirst) earlier = Math.min(time, evidence.latest ?? -1);
    // An opening that overstates its length must hide no call.
    const isOfOpening = sequence <= openingEnd && OF_AN_OPENING.includes(kind);
    if (!(isOfOpening && isRepeated) && BEAR_ON_LATER_CALLS.includes(kind)) standing.push(sequence);
    isFirst = false;
    if (!isOfOpening && since <= time && time <= until)
      range = { start: range?.start ?? sequence, end: sequence + 1 };
  }
  const { intact, size: reached } = await replayArchive(bytes, {
    earlierSegments: 'unchecked',
    maxLineBytes,
    onEvent(event) {
      joined?.pass(event.sequence);
      try {
        const evidence = readEvidence(event);
        needs.add(event, evidence);
        if (evidence) take(event.sequence, evidence);
      } catch (error) {
        asRefusal(error);
        isReadable = false;
      }
    },
  });
  const size = last >= all.length - 1 ? reached : undefined;
  const isCut = size !== undefined && size < sizeOf(checkpoints.at(-1));
  if (!intact || !isReadable || isCut || joined?.faults.length) return undefined;
  if (!range)
    throw new AuditError(
      'AUDIT_PERIOD_EMPTY',
      `${quote(source.name)} holds nothing from that period${all[0]?.start ? ', though its archived segments may' : ''}`,
    );
  if (since > 0 && since <= earlier)
    throw new AuditError(
      'AUDIT_PERIOD_PARTIAL',
      `${quote(source.name)} lacks the start of that period, which is in earlier segments; give their folder too, or begin after ${dateOf(earlier)}`,
    );

  const { start, end } = range;
  const needed = new Set(standing.filter((sequence) => sequence < start));
  for (let sequence = start; sequence < end; sequence++) needed.add(sequence);
  let reach = end;
  for (const sequence of needs.complete(needed)) reach = Math.max(reach, sequence + 1);
  return { start, end, needed, reach, segments: all.slice(first), size };
}

const OF_AN_OPENING: readonly Evidence['kind'][] = ['segment', 'mandate', 'state'];
const BEAR_ON_LATER_CALLS: readonly Evidence['kind'][] = ['segment', 'state', 'revocation', 'directive'];

/** The indexes of the first and the last segment that may reach into a period. Each opening dates the segment before it. */
async function overlapping(
  segments: readonly Segment[],
  since: number,
  until: number,
): Promise<[number, number]> {
  const found: number[] = [];
  let own = await openingOf(segments[0]);
  for (const [index, { end }] of segments.entries()) {
    const following = segments[index + 1];
    const next = following?.start === end ? await openingOf(following) : undefined;
    const earliest = next?.earliest ?? (own?.time ?? 0) - MAX_CLOCK_STEP - MAX_WRITE_DELAY;
    if (earliest <= until && (next?.latest ?? since) >= since) {
      found.push(index);
      // What should follow is missing or misplaced, and only reading on names it.
      if (following && !next) found.push(index + 1);
    }
    own = next;
  }
  return [found[0] ?? 0, found.at(-1) ?? 0];
}

/** Whatever is wrong with a segment's start is reported by whoever then reads all of it. */
async function openingOf(segment: Segment | undefined) {
  if (!segment?.read || segment.start === 0) return undefined;
  try {
    const { bytes } = await openBytes({ name: segment.name, readArchive: segment.read });
    for await (const event of readEvents(bytes, DEFAULT_MAX_LINE_BYTES, { mayBeginLater: true })) {
      const evidence = readEvidence(event);
      const isInPlace = event.sequence === segment.start + EVENTS_IN_AN_ENTRY - 1;
      if (evidence) return evidence.kind === 'segment' && isInPlace ? evidence : undefined;
    }
  } catch (error) {
    asRefusal(error);
  }
  return undefined;
}
