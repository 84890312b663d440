import { hex } from '@scure/base';
import { LedgerError } from './errors.js';
import { DEFAULT_MAX_LINE_BYTES } from './lines.js';
import { ChainReader, readEvents } from './replay/chain-reader.js';
import { segmentStartOf } from './segment.js';
import type { LedgerStorage, Segment } from './storage.js';
import { look } from './tail.js';
import { assertRoot } from './tlog/proofs.js';
import { Prover } from './tlog/prover.js';
import { eventLeafHash, type Frontier, type TreeHead } from './tlog/tree.js';
import { type Cursor, restoreTree } from './writer/cursor.js';

export interface GrowthOptions {
  /** The size of the earlier tree. */
  readonly from: number;
  readonly head: TreeHead;
  /** The saved trees of earlier seals. They only save time, so any that is unusable is passed over. */
  readonly trees: readonly (string | undefined)[];
  readonly signal?: AbortSignal;
}

/** The hashes of a run of events. It begins with the tree over the earlier ones, if there are any. */
type Run = AsyncIterable<string | Frontier>;

const PAGE_BYTES = 256 * 1024;
const HASH_BYTES = 32;
/** Hashing this many takes a few milliseconds, after which the guard's calls get their turn. */
const HASHES_AT_ONCE = 2048;

/**
 * The consistency path from an earlier size to `head`. With the saved tree of a seal no later than that size, it
 * reads only the events since that seal, so its cost follows the growth and not the length of the log.
 */
export async function proveGrowth(storage: LedgerStorage, options: GrowthOptions): Promise<string[]> {
  const { from, head, trees } = options;
  if (from === 0 || from === head.size) return [];
  const [nearest] = trees
    .flatMap((tree) => restoreTree(tree) ?? [])
    .filter(({ tip }) => tip.size < from)
    .sort((left, right) => right.tip.size - left.tip.size);
  try {
    if (nearest) return await prove(runFromSeal(storage, nearest), options);
  } catch (error) {
    // The events may have been archived since, and an editor can move their byte offsets.
    if (!(error instanceof LedgerError)) throw error;
  }
  return prove(runOfSegments(storage, from), options);
}

async function prove(run: Run, { from, head, signal }: GrowthOptions): Promise<string[]> {
  const prover = new Prover(head.size);
  const path = prover.consistency(from);
  for await (const item of run) {
    signal?.throwIfAborted();
    if (typeof item === 'string') prover.add(eventLeafHash(item));
    else prover.skipTo(item);
    if (!prover.full) continue;
    assertRoot(prover.finish().rootHash, head);
    return path();
  }
  throw new LedgerError('LEDGER_TRUNCATED', `the archive ends before the tree of ${head.size} events does`);
}

async function* runFromSeal(storage: LedgerStorage, { tip, offset }: Cursor): Run {
  yield tip.tree;
  const reader = Object.assign(new ChainReader(DEFAULT_MAX_LINE_BYTES), {
    size: tip.size,
    lastHash: tip.hash,
  });
  for await (const events of reader.read(pagesFrom(storage, offset)))
    for (const event of events) yield event.event_hash;
}

async function* pagesFrom(storage: LedgerStorage, start: number): AsyncGenerator<Uint8Array> {
  for (let offset = start; ; ) {
    const { bytes } = await look(storage, { offset, maxBytes: PAGE_BYTES });
    if (bytes.length === 0) return;
    offset += bytes.length;
    yield bytes;
  }
}

/** Begins at the last segment before `from` that states its tree. An archived one has left only its hashes. */
async function* runOfSegments(storage: LedgerStorage, from: number): Run {
  const listed = (await storage.readSegments?.()) ?? [];
  const segments: Pick<Segment, 'start' | 'read' | 'readHashes'>[] =
    listed.length > 0 ? listed : [{ start: 0, read: () => storage.readArchive() }];
  const first = segments.findLastIndex(({ start, read }) => read && start < from);
  for (const { start, read, readHashes } of segments.slice(Math.max(first, 0))) {
    for await (const event of readEvents(read?.() ?? [], DEFAULT_MAX_LINE_BYTES, { mayBeginLater: true })) {
      if (event.sequence === start && start === segments[first]?.start) yield segmentStartOf(event)?.tip.tree;
      yield event.event_hash;
    }
    const hashes = (await readHashes?.()) ?? new Uint8Array();
    for (let index = 0; index * HASH_BYTES < hashes.length; index++) {
      if (index % HASHES_AT_ONCE === 0) await new Promise((resolve) => setTimeout(resolve));
      yield hex.encode(hashes.subarray(index * HASH_BYTES, (index + 1) * HASH_BYTES));
    }
  }
}
