import { outOfRange } from './proofs.js';
import {
  type Frontier,
  floorPowerOfTwo,
  frontierOf,
  grow,
  isSize,
  rootOf,
  type SubtreeSource,
  type TreeHead,
} from './tree.js';

/** A subtree whose hash a proof needs. */
interface Slot {
  hash: string;
}

/**
 * Builds any number of proofs for a tree of a known size in one pass over its leaves, keeping only the
 * hashes that they need. Ask for the proofs, add the leaves, finish, and then read the paths.
 */
export class Prover {
  readonly #size: number;
  /** By a subtree's end, then its start. */
  readonly #slots = new Map<number, Map<number, Slot>>();
  #frontier: Frontier;

  constructor(size: number) {
    this.#size = size;
  }

  /** Stands in for adding the leaves under `frontier`. The proofs must be about later leaves, and asked for already. */
  skipTo(frontier: Frontier): void {
    this.#frontier = frontier;
    for (let peak = frontier; peak; peak = peak.left) this.#fill(peak.start, peak.end, peak.hash);
  }

  get full(): boolean {
    return (this.#frontier?.end ?? 0) >= this.#size;
  }

  /** PATH of RFC 9162 §2.1.3.1. */
  inclusion(index: number): () => string[] {
    if (!isSize(index) || index >= this.#size) throw outOfRange(`the tree has no leaf ${index}`);
    const { slots } = this.#descend(index, (start, end) => end - start === 1);
    return () => slots.map(({ hash }) => hash);
  }

  /** SUBPROOF of RFC 9162 §2.1.4.1. */
  consistency(firstSize: number): () => string[] {
    if (!isSize(firstSize) || firstSize > this.#size)
      throw outOfRange(`the tree never had ${firstSize} leaves`);
    if (firstSize === 0) return () => [];
    const { slots, start } = this.#descend(firstSize - 1, (_, end) => end === firstSize);
    // A subtree that starts at zero is the first tree, whose root the verifier has.
    if (start > 0) slots.unshift(this.#slot(start, firstSize));
    return () => slots.map(({ hash }) => hash);
  }

  /** Stands in for adding every leaf and finishing, where the hashes of the perfect subtrees are stored. */
  lookUp(subtree: SubtreeSource): void {
    for (const [end, byStart] of this.#slots)
      for (const [start, slot] of byStart) slot.hash = rootOf(frontierOf(end, subtree, start));
  }

  add(leafHash: string): void {
    this.#frontier = grow(this.#frontier, leafHash, this.#fill);
  }

  finish(): TreeHead {
    return { size: this.#frontier?.end ?? 0, rootHash: rootOf(this.#frontier, this.#fill) };
  }

  /** Walks from the root towards a leaf, and lists the subtrees passed by, the lowest first. */
  #descend(leaf: number, arrived: (start: number, end: number) => boolean) {
    const slots: Slot[] = [];
    let start = 0;
    let end = this.#size;
    while (!arrived(start, end)) {
      const split = start + floorPowerOfTwo(end - start - 1);
      slots.unshift(leaf < split ? this.#slot(split, end) : this.#slot(start, split));
      if (leaf < split) end = split;
      else start = split;
    }
    return { slots, start };
  }

  #slot(start: number, end: number): Slot {
    const byStart = this.#slots.get(end) ?? new Map<number, Slot>();
    const slot = byStart.get(start) ?? { hash: '' };
    this.#slots.set(end, byStart.set(start, slot));
    return slot;
  }

  readonly #fill = (start: number, end: number, hash: string): void => {
    const slot = this.#slots.get(end)?.get(start);
    if (slot) slot.hash = hash;
  };
}

/** The path from one leaf to the root of the tree over all the given leaves. */
export function inclusionPath(leafHashes: readonly string[], index: number): string[] {
  return prove(leafHashes, (prover) => prover.inclusion(index));
}

/** The path that shows the tree over all the given leaves to extend the one over the first `firstSize`. */
export function consistencyPath(leafHashes: readonly string[], firstSize: number): string[] {
  return prove(leafHashes, (prover) => prover.consistency(firstSize));
}

function prove(leafHashes: readonly string[], ask: (prover: Prover) => () => string[]): string[] {
  const prover = new Prover(leafHashes.length);
  const path = ask(prover);
  for (const leaf of leafHashes) prover.add(leaf);
  prover.finish();
  return path();
}
