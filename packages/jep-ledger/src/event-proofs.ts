import { LedgerError } from './errors.js';
import { type ByteSource, DEFAULT_MAX_LINE_BYTES } from './lines.js';
import { assertHash, JEPEvent } from './record.js';
import { readEvents } from './replay/chain-reader.js';
import { segmentStartOf } from './segment.js';
import { assertRoot, type ConsistencyProof, verifyConsistency, verifyInclusion } from './tlog/proofs.js';
import { Prover } from './tlog/prover.js';
import { eventLeafHash, type TreeHead } from './tlog/tree.js';

export interface EventProof {
  event: JEPEvent;
  /** The inclusion path of the event, whose `sequence` is its index in the tree. */
  path: readonly string[];
}

export interface ProveOptions {
  /** The tree to prove against, usually a checkpoint. The archive may have grown past it. */
  head: TreeHead;
  /** Default 1 MiB. */
  maxLineBytes?: number | undefined;
}

/** Proves that the chosen events are in a tree, in one pass. The proofs come in the archive's order. */
export async function proveEvents(
  archive: ByteSource,
  options: ProveOptions & { sequences: Iterable<number> },
): Promise<EventProof[]> {
  const prover = new Prover(options.head.size);
  const paths = new Map([...options.sequences].map((sequence) => [sequence, prover.inclusion(sequence)]));
  const chosen: { event: JEPEvent; path: () => string[] }[] = [];
  for await (const event of feed(archive, prover, options)) {
    const path = paths.get(event.sequence);
    if (path) chosen.push({ event, path });
  }
  if (chosen.length < paths.size)
    throw new LedgerError(
      'LEDGER_INDEX_OUT_OF_RANGE',
      'an event lies in an earlier segment than those given',
    );
  return chosen.map(({ event, path }) => ({ event, path: path() }));
}

/** Proves that a tree extends an earlier one, to someone who holds only the two checkpoints. */
export async function proveConsistency(
  archive: ByteSource,
  options: ProveOptions & { first: TreeHead },
): Promise<ConsistencyProof> {
  const { size, rootHash } = options.first;
  const prover = new Prover(options.head.size);
  const path = prover.consistency(size);
  for await (const _ of feed(archive, prover, options));
  const proof = { first: { size, rootHash }, path: path() };
  // The pass checked only the later root.
  verifyConsistency(proof, options.head);
  return proof;
}

/** Returns only if the event's hash is right and the tree holds it. The head must be a verified one. */
export function verifyEventProof({ event, path }: EventProof, head: TreeHead): void {
  assertHash(event, JEPEvent.computeHash(JEPEvent.fromRecord(event)));
  verifyInclusion(eventLeafHash(event.event_hash), { index: event.sequence, path }, head);
}

async function* feed(archive: ByteSource, prover: Prover, options: ProveOptions): AsyncGenerator<JEPEvent> {
  const { head, maxLineBytes = DEFAULT_MAX_LINE_BYTES } = options;
  let isFirst = true;
  for await (const event of prover.full ? [] : readEvents(archive, maxLineBytes, { mayBeginLater: true })) {
    if (isFirst) prover.skipTo(segmentStartOf(event)?.tip.tree);
    isFirst = false;
    prover.add(eventLeafHash(event.event_hash));
    yield event;
    if (prover.full) break;
  }
  const { size, rootHash } = prover.finish();
  if (size < head.size) {
    throw new LedgerError('LEDGER_TRUNCATED', `the archive has ${size} events, and the tree ${head.size}`);
  }
  assertRoot(rootHash, head);
}
