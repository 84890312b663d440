import type { PublicKey } from '@actect/core';
import { EMPTY_TIP, type Tip } from '../chain.js';
import { asLedgerError, LedgerError, type LedgerErrorCode } from '../errors.js';
import type { JEPEvent } from '../event.js';
import { segmentStartOf } from '../segment.js';
import {
  assertOrigin,
  type Checkpoint,
  decodeCheckpoint,
  splitCheckpoints,
  type VerifiedCheckpoint,
  verifyCheckpoint,
} from '../tlog/checkpoint.js';
import { eventLeafHash, type Frontier, grow, isSize, rootOf } from '../tlog/tree.js';
import type { Finding, Report } from './findings.js';

/** An event's place and hash, as a receipt gives them. */
export type HeldEvent = Pick<JEPEvent, 'sequence' | 'event_hash'>;

export interface SealEvidence {
  /** The log keys that the verifier trusts. Without any, nothing counts as sealed. */
  keys?: readonly PublicKey[] | undefined;
  /** The log that this must be. Default: the one that its latest checkpoint names. */
  origin?: string | undefined;
  /** The checkpoints stored with the archive. Read them first if it is being written to. */
  checkpoints?: string | undefined;
  /** Checkpoints kept out of the writer's reach. Each text holds one or more. */
  heldCheckpoints?: readonly string[] | undefined;
  /** Events known from elsewhere. Verifying the receipts that name them is the caller's job. */
  heldEvents?: readonly HeldEvent[] | undefined;
}

/** Whether anything was removed or rewritten, which only evidence held elsewhere can tell. */
export type Completeness = { status: 'complete'; size: number } | { status: 'contradicted' | 'unknown' };

export interface SealVerdict {
  /** The name in the archive's checkpoints. It is authentic only if `sealed` is there. */
  origin: string | undefined;
  /** The largest checkpoint that a trusted key signed and the archive matches. */
  sealed: VerifiedCheckpoint | undefined;
  complete: Completeness;
}

/** What someone says that the archive's first `size` events were. */
type Claim = { size: number; held: boolean } & (
  | { checkpoint: Checkpoint; kid?: string }
  | { eventHash: string }
);

/** Compares checkpoints and held events with the chain as it streams past. */
export class SealChecker {
  readonly #verdict: SealVerdict = { origin: undefined, sealed: undefined, complete: { status: 'unknown' } };
  readonly #report: Report;
  /** The largest first, so that the next one due is at the end. */
  readonly #claims: Claim[] = [];
  /** The tree is not needed past the largest checkpoint. */
  #treeLimit = 0;
  #tree: Frontier;
  #size: number;

  private constructor(report: Report, { size, tree }: Tip) {
    this.#report = report;
    this.#size = size;
    this.#tree = tree;
  }

  /** If the chain begins at a later segment, what speaks only of earlier events is passed over. */
  static async create(evidence: SealEvidence, report: Report, start = EMPTY_TIP): Promise<SealChecker> {
    const checker = new SealChecker(report, start);
    await checker.#load(evidence);
    checker.#claims.sort((left, right) => right.size - left.size);
    checker.#settle('', 1);
    return checker;
  }

  /** A segment's first event states the tree so far, on which a reader without the earlier segments relies. */
  checkSegment(event: JEPEvent, line: number): void {
    const start = this.#size <= this.#treeLimit ? segmentStartOf(event) : undefined;
    if (!start || rootOf(start.tip.tree) === rootOf(this.#tree)) return;
    const message = 'a segment begins here, and states another tree than that of the events before it';
    this.#report({ code: 'LEDGER_SEGMENT_MISMATCH', severity: 'error', line, message });
  }

  add(eventHash: string, line: number): void {
    if (this.#size++ < this.#treeLimit) this.#tree = grow(this.#tree, eventLeafHash(eventHash));
    this.#settle(eventHash, line);
  }

  /** `endLine` is where the next event should have been. A chain that broke early has none. */
  finish(endLine: number | undefined): SealVerdict {
    for (const held of [false, true]) {
      const unmet = this.#claims.find((claim) => claim.held === held);
      if (unmet && held) this.#verdict.complete = { status: 'contradicted' };
      if (!unmet || endLine === undefined) continue;
      const message = `the archive ends after ${this.#size} events, but ${describe(unmet)} covers ${unmet.size}`;
      this.#report({ code: 'LEDGER_TRUNCATED', severity: 'error', line: endLine, message });
    }
    return this.#verdict;
  }

  async #load({ keys = [], origin, checkpoints = '', heldCheckpoints = [], heldEvents = [] }: SealEvidence) {
    // Newest first: a trusted checkpoint vouches for the events under older ones by a key that has gone.
    let vouched = -1;
    let unvouched: Checkpoint | undefined;
    const stored = splitCheckpoints(checkpoints);
    for (const [index, note] of [...stored.entries()].reverse()) {
      await this.#attempt(`checkpoint ${index + 1} of the archive`, async () => {
        const checkpoint = this.#decode(note, origin);
        if (this.#isPassed(checkpoint.size)) return;
        const kid = keys.length > 0 ? await signerOf(note, keys) : undefined;
        this.#addCheckpoint(checkpoint, kid, false);
        if (kid !== undefined) vouched = Math.max(vouched, checkpoint.size);
        else if (checkpoint.size > vouched) unvouched ??= checkpoint;
      });
    }
    if (unvouched) this.#report(untrusted(unvouched, keys.length > 0));

    for (const [index, text] of heldCheckpoints.entries()) {
      const notes = splitCheckpoints(text);
      // An empty file is refused as a malformed note, not passed over.
      for (const note of notes.length > 0 ? notes : ['']) {
        await this.#attempt(`held checkpoint ${index + 1}`, async () => {
          const checkpoint = this.#decode(note, origin);
          const { kid } = await verifyCheckpoint(note, keys);
          // One that ends where the segment begins can be compared with the tree that the segment states.
          if (checkpoint.size >= this.#size)
            this.#addCheckpoint(checkpoint, this.#isPassed(checkpoint.size) ? undefined : kid, true);
        });
      }
    }
    for (const { sequence, event_hash: eventHash } of heldEvents) {
      if (!isSize(sequence))
        throw new LedgerError('LEDGER_INDEX_OUT_OF_RANGE', 'a held event needs a sequence');
      if (sequence >= this.#size) this.#claims.push({ size: sequence + 1, held: true, eventHash });
    }
  }

  /** Whether a checkpoint covers none of the events that are about to be read. */
  #isPassed(size: number): boolean {
    return this.#size > 0 && size <= this.#size;
  }

  async #attempt(subject: string, action: () => Promise<void>): Promise<void> {
    try {
      await action();
    } catch (error) {
      const { code, message } = asLedgerError(error);
      this.#report({ code, severity: 'error', message: `${subject}: ${message}` });
    }
  }

  #decode(note: string, origin: string | undefined): Checkpoint {
    const checkpoint = decodeCheckpoint(note);
    this.#verdict.origin ??= checkpoint.origin;
    assertOrigin(checkpoint, origin ?? this.#verdict.origin);
    return checkpoint;
  }

  #addCheckpoint(checkpoint: Checkpoint, kid: string | undefined, held: boolean): void {
    this.#claims.push({ size: checkpoint.size, held, checkpoint, kid });
    this.#treeLimit = Math.max(this.#treeLimit, checkpoint.size);
  }

  #settle(lastHash: string, line: number): void {
    while (this.#claims.at(-1)?.size === this.#size) {
      const claim = this.#claims.pop() as Claim;
      const isEvent = 'eventHash' in claim;
      const matches = isEvent
        ? claim.eventHash === lastHash
        : claim.checkpoint.rootHash === rootOf(this.#tree);
      if (!matches) {
        const code: LedgerErrorCode = isEvent ? 'LEDGER_HELD_EVENT_MISMATCH' : 'LEDGER_CHECKPOINT_MISMATCH';
        const message = `the first ${claim.size} events are not those that ${describe(claim)} covers`;
        this.#report({ code, severity: 'error', line, message });
      } else if (!isEvent && claim.kid !== undefined) {
        this.#verdict.sealed = { ...claim.checkpoint, kid: claim.kid };
      }
      if (claim.held && this.#verdict.complete.status !== 'contradicted') {
        this.#verdict.complete = matches
          ? { status: 'complete', size: claim.size }
          : { status: 'contradicted' };
      }
    }
  }
}

async function signerOf(note: string, keys: readonly PublicKey[]): Promise<string | undefined> {
  try {
    return (await verifyCheckpoint(note, keys)).kid;
  } catch (error) {
    if (asLedgerError(error).code === 'LEDGER_NOTE_UNKNOWN_KEY') return undefined;
    throw error;
  }
}

function untrusted({ size }: Checkpoint, hasKeys: boolean): Finding {
  const code = 'LEDGER_NOTE_UNKNOWN_KEY';
  return hasKeys
    ? { code, severity: 'error', message: `no trusted key signed the checkpoint of ${size} events` }
    : {
        code,
        severity: 'notice',
        message: 'the archive has checkpoints, but no log key was given to check them',
      };
}

function describe(claim: Claim): string {
  if ('eventHash' in claim) return 'an event hash held elsewhere';
  return claim.held ? 'a checkpoint held elsewhere' : 'its own checkpoint';
}
