// Inclusion and consistency proofs, RFC 9162 §2.1.3 and §2.1.4.
import { LedgerError } from '../errors.js';
import { type Frontier, isHash, isSize, nodeHash, restoreFrontier, type TreeHead, treeHead } from './tree.js';

export interface InclusionProof {
  /** The leaf's position. For an event, its `sequence`. */
  index: number;
  /** From the leaf's sibling upwards. */
  path: readonly string[];
}

export interface ConsistencyProof {
  first: TreeHead;
  path: readonly string[];
}

/** Returns only if the proof places the leaf under the head's root. RFC 9162 §2.1.3.2. */
export function verifyInclusion(leafHash: string, { index, path }: InclusionProof, head: TreeHead): void {
  assertWellFormed([index, head.size], [leafHash, head.rootHash], path);
  // Step 1.
  if (index >= head.size) throw outOfRange('the leaf index is outside the tree');
  // Steps 2 to 4.
  let root = leafHash;
  climb({ fn: index, sn: head.size - 1 }, path, (hash, onLeft) => {
    root = onLeft ? nodeHash(hash, root) : nodeHash(root, hash);
  });
  // Step 5.
  assertRoot(root, head);
}

/** The tree of the leaves before a proven one. Its peaks are the hashes that the path has on its left. */
export function treeBefore({ index, path }: InclusionProof, head: TreeHead): Frontier {
  const peaks: string[] = [];
  climb({ fn: index, sn: head.size - 1 }, path, (hash, onLeft) => onLeft && peaks.unshift(hash));
  return restoreFrontier(peaks, index);
}

/** Returns only if the second tree begins with the proof's first tree. RFC 9162 §2.1.4.2. */
export function verifyConsistency({ first, path }: ConsistencyProof, second: TreeHead): void {
  assertWellFormed([first.size, second.size], [first.rootHash, second.rootHash], path);
  if (first.size > second.size) throw outOfRange('the first tree is larger than the second');
  // The RFC leaves out an empty first tree and equal sizes. These rules are those of c2sp.org/tlog-witness.
  if (first.size === 0 || first.size === second.size) {
    if (path.length > 0) throw wrongLength('long');
    if (first.size === 0) assertRoot(treeHead([]).rootHash, first);
    if (first.size === second.size) assertRoot(first.rootHash, second);
    return;
  }
  // Step 1.
  if (path.length === 0) throw wrongLength('short');
  // Steps 3 and 4.
  let fn = first.size - 1;
  let sn = second.size - 1;
  for (; isOdd(fn); fn = half(fn)) sn = half(sn);
  // Steps 2 and 5. Only a power of two has brought `fn` to zero.
  const [start, ...rest] = (fn === 0 ? [first.rootHash, ...path] : path) as [string, ...string[]];
  let firstRoot = start;
  let secondRoot = start;
  // Step 6.
  climb({ fn, sn }, rest, (hash, onLeft) => {
    if (onLeft) firstRoot = nodeHash(hash, firstRoot);
    secondRoot = onLeft ? nodeHash(hash, secondRoot) : nodeHash(secondRoot, hash);
  });
  // Step 7.
  assertRoot(firstRoot, first);
  assertRoot(secondRoot, second);
}

/** The walk that both proofs share. `fn` is the node's index on its level, and `sn` that of the last node. */
function climb(
  { fn, sn }: { fn: number; sn: number },
  path: readonly string[],
  combine: (hash: string, onLeft: boolean) => void,
): void {
  for (const hash of path) {
    if (sn === 0) throw wrongLength('long');
    const onLeft = isOdd(fn) || fn === sn;
    combine(hash, onLeft);
    if (onLeft) for (; !isOdd(fn) && fn !== 0; fn = half(fn)) sn = half(sn);
    fn = half(fn);
    sn = half(sn);
  }
  if (sn !== 0) throw wrongLength('short');
}

const isOdd = (value: number) => value % 2 === 1;
const half = (value: number) => Math.floor(value / 2);

/** Not in the RFC: its wire format fixes these types, and JSON does not. */
function assertWellFormed(sizes: number[], hashes: string[], path: readonly string[]): void {
  if (!sizes.every(isSize) || !Array.isArray(path) || ![...hashes, ...path].every(isHash)) {
    const message = 'a proof needs sizes from 0 to 2^53 - 1, and hashes of 64 lowercase hex digits';
    throw new LedgerError('LEDGER_PROOF_MALFORMED', message);
  }
}

export function assertRoot(root: string, head: TreeHead): void {
  if (root !== head.rootHash)
    throw new LedgerError('LEDGER_ROOT_MISMATCH', 'the hashes lead to another root');
}

export function outOfRange(message: string): LedgerError {
  return new LedgerError('LEDGER_INDEX_OUT_OF_RANGE', message);
}

function wrongLength(how: 'long' | 'short'): LedgerError {
  return new LedgerError('LEDGER_PATH_LENGTH', `the path is too ${how} for a tree of this size`);
}
