// The Merkle tree of RFC 9162 §2.1.1. Hashes are lowercase hex, as `event_hash` is.
import { sha256Hex } from '@actect/core/internal';
import { concatBytes } from '../lines.js';

/** A tree's size and root. Take the two together from a verified checkpoint. */
export interface TreeHead {
  size: number;
  rootHash: string;
}

const HASH = /^[0-9a-f]{64}$/;

export function isHash(value: unknown): value is string {
  return typeof value === 'string' && HASH.test(value);
}

/** Sizes are numbers, so a tree ends at 2^53 - 1 leaves, and no 32-bit operator may touch one. */
export function isSize(value: unknown): value is number {
  return Number.isSafeInteger(value) && (value as number) >= 0;
}

export function leafHash(entry: Uint8Array): string {
  return sha256Hex(concatBytes([Uint8Array.of(0x00), entry]));
}

// Every event costs one leaf and one node, and allocating their inputs would cost as much as hashing them.
const leafInput = new Uint8Array(1 + 32);
const nodeInput = new Uint8Array(1 + 64).fill(0x01, 0, 1);

/** An event's entry in the tree is the 32 bytes of its `event_hash`. */
export function eventLeafHash(eventHash: string): string {
  putHash(eventHash, leafInput, 1);
  return sha256Hex(leafInput);
}

export function nodeHash(left: string, right: string): string {
  putHash(left, nodeInput, 1);
  putHash(right, nodeInput, 33);
  return sha256Hex(nodeInput);
}

/** The value of a character that is known to be a lowercase hex digit. */
const hexDigit = (code: number) => (code & 0x0f) + (code >> 6) * 9;

function putHash(hash: string, target: Uint8Array, offset: number): void {
  for (let index = 0; index < 32; index++) {
    target[offset + index] =
      (hexDigit(hash.charCodeAt(2 * index)) << 4) | hexDigit(hash.charCodeAt(2 * index + 1));
  }
}

/** A perfect subtree over the leaves from `start` up to `end`, linked to the larger ones on its left. */
interface Peak {
  readonly hash: string;
  readonly start: number;
  readonly end: number;
  readonly left: Frontier;
}

/** All that a growing tree must remember (RFC 9162 §2.1.2). It is immutable, so old ones stay valid. */
export type Frontier = Peak | undefined;

export type SubtreeVisitor = (start: number, end: number, hash: string) => void;

export function grow(frontier: Frontier, leaf: string, visit?: SubtreeVisitor): Frontier {
  let left = frontier;
  let hash = leaf;
  let start = left?.end ?? 0;
  const end = start + 1;
  visit?.(start, end, hash);
  while (left && left.end - left.start === end - start) {
    hash = nodeHash(left.hash, hash);
    start = left.start;
    left = left.left;
    visit?.(start, end, hash);
  }
  return { hash, start, end, left };
}

export function rootOf(frontier: Frontier, visit?: SubtreeVisitor): string {
  if (!frontier) return sha256Hex('');
  let { hash } = frontier;
  for (let peak = frontier.left; peak; peak = peak.left) {
    hash = nodeHash(peak.hash, hash);
    visit?.(peak.start, frontier.end, hash);
  }
  return hash;
}

export function treeHead(leafHashes: Iterable<string>): TreeHead {
  let frontier: Frontier;
  for (const leaf of leafHashes) frontier = grow(frontier, leaf);
  return { size: frontier?.end ?? 0, rootHash: rootOf(frontier) };
}

/** The largest power of two that is at most `count`. */
export function floorPowerOfTwo(count: number): number {
  let power = 1;
  while (power * 2 <= count) power *= 2;
  return power;
}

/** The frontier's hashes, from left to right. */
export function peakHashes(frontier: Frontier): string[] {
  return frontier ? [...peakHashes(frontier.left), frontier.hash] : [];
}

/** Undoes {@link peakHashes}. With too few or too many hashes, the result does not end at `size`. */
export function restoreFrontier(hashes: readonly string[], size: number): Frontier {
  let left: Frontier;
  for (const hash of hashes) {
    const start: number = left?.end ?? 0;
    left = { hash, start, end: start + floorPowerOfTwo(size - start), left };
  }
  return left;
}

/** Gives the hash of the perfect subtree over the leaves from `start` up to `end`. */
export type SubtreeSource = (start: number, end: number) => string;

/** The frontier of the leaves from `start` up to `end`, from stored hashes. */
export function frontierOf(end: number, subtree: SubtreeSource, start = 0): Frontier {
  let left: Frontier;
  for (let from = start; from < end; from = left.end) {
    const to = from + floorPowerOfTwo(end - from);
    left = { hash: subtree(from, to), start: from, end: to, left };
  }
  return left;
}
