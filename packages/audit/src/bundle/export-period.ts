import { quote } from '@actect/core/internal';
import { type Checkpoint, type JEPEvent, splitCheckpoints } from '@actect/jep-ledger';
import {
  DEFAULT_MAX_LINE_BYTES,
  eventLeafHash,
  Prover,
  readEvents,
  segmentStartOf,
} from '@actect/jep-ledger/internal';
import { AuditError } from '../errors.js';
import { checkpointFor, choosePeriod, type Period } from '../reading/period.js';
import { openSegments, segmentsOf } from '../reading/segments.js';
import type { Source } from '../source.js';
import { bestWitnessed, type Seals, signerOf } from './cosigned.js';
import { needsProof, type Range } from './range.js';

/** The events of a bundle, each with its proof if it needs one. */
export interface Proven {
  readonly head: Checkpoint;
  readonly events: readonly { event: JEPEvent; path?: readonly string[] }[];
  readonly range?: Range;
  /** How many events were left out because `head` does not cover them. */
  readonly unsealed: number;
}

export const notSealedYet = ({ name }: Source) =>
  new AuditError('AUDIT_EXPORT_UNSEALED', `no checkpoint of ${quote(name)} covers those events yet`);

export async function provePeriod(
  source: Source,
  seals: Seals,
  options: Period & { maxLineBytes?: number | undefined },
): Promise<Proven> {
  const damaged = () =>
    new AuditError(
      'AUDIT_EXPORT_DAMAGED',
      `${quote(source.name)} is not a sound ledger; an audit names the fault`,
    );
  const stored = splitCheckpoints(seals.checkpoints);
  const choice = await choosePeriod(source, await segmentsOf(source), stored, options);
  if (!choice) throw damaged();
  const currentKey = signerOf(stored.at(-1));
  const nearest = await checkpointFor(choice, stored, (note) => signerOf(note) === currentKey);
  const head = nearest && bestWitnessed(nearest, seals, choice.reach);
  if (!head || head.size <= choice.start) throw notSealedYet(source);

  const range = { start: choice.start, end: Math.min(choice.end, head.size) };
  const prover = new Prover(head.size);
  const paths = new Map<number, () => string[]>();
  for (const sequence of choice.needed) {
    if (sequence < head.size && needsProof(sequence, range)) paths.set(sequence, prover.inclusion(sequence));
  }
  const { bytes, joined } = await openSegments(source, choice.segments);
  const chosen: JEPEvent[] = [];
  let isFirst = true;
  for await (const event of readEvents(bytes, options.maxLineBytes ?? DEFAULT_MAX_LINE_BYTES, {
    mayBeginLater: true,
  })) {
    if (isFirst) prover.skipTo(segmentStartOf(event)?.tip.tree);
    isFirst = false;
    joined?.pass(event.sequence);
    prover.add(eventLeafHash(event.event_hash));
    if (choice.needed.has(event.sequence)) chosen.push(event);
    if (prover.full) break;
  }
  if (prover.finish().rootHash !== head.rootHash) throw damaged();
  const events = chosen.map((event) => ({ event, path: paths.get(event.sequence)?.() }));
  return { head, events, range, unsealed: choice.needed.size - events.length };
}
