import { isJsonObject } from '@actect/core/internal';
import { EMPTY_TIP, type Tip } from '../chain.js';
import { isHash, isSize, peakHashes, restoreFrontier } from '../tlog/tree.js';

/** How far a writer has verified the archive. Immutable, so a failed write leaves nothing to undo. */
export interface Cursor {
  readonly tip: Tip;
  /** The chain just before `line`. */
  readonly previous: Tip;
  /** Where `line` begins. */
  readonly offset: number;
  /** The last event's line and its ending, which must still be there. Empty before the first read. */
  readonly line: Uint8Array;
}

export const START: Cursor = { tip: EMPTY_TIP, previous: EMPTY_TIP, offset: 0, line: new Uint8Array() };

const VERSION = 1;

/**
 * Saves the state from just before the last event. Whoever resumes must read that event again to reach
 * the checkpoint's root, which checks the saved tree and the archive's tail in one step.
 */
export function saveTree({ previous, offset }: Cursor): string {
  const { size, hash, tree } = previous;
  return `${JSON.stringify({ version: VERSION, size, offset, lastHash: hash, peaks: peakHashes(tree) })}\n`;
}

/** Gives `undefined` for anything unreadable: the tree is a cache, and the archive can be read instead. */
export function restoreTree(text: string | undefined): Cursor | undefined {
  const saved = parseOrUndefined(text ?? '');
  if (!isJsonObject(saved) || saved.version !== VERSION) return undefined;
  const { size, offset, lastHash, peaks } = saved;
  if (!isSize(size) || !isSize(offset) || !(lastHash === null || isHash(lastHash))) return undefined;
  if (!Array.isArray(peaks) || !peaks.every(isHash)) return undefined;
  const tip = { size, hash: lastHash, tree: restoreFrontier(peaks, size) };
  return (tip.tree?.end ?? 0) === size ? { ...START, tip, previous: tip, offset } : undefined;
}

function parseOrUndefined(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}
