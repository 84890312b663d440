// Which checkpoints count, and what a source's seal leaves uncovered.
import type { OwnedKey, PublicKey } from '@actect/core';
import { quote } from '@actect/core/internal';
import { type Checkpoint, decodeCheckpoint, splitCheckpoints, verifyCheckpoint } from '@actect/jep-ledger';
import { plural } from '../caveats.js';
import type { Context, SourceState } from '../context.js';
import { asRefusal } from '../errors.js';

export interface HeldCheckpoint {
  readonly note: string;
  readonly origin: string | undefined;
  isMatched: boolean;
}

export function headOf(note: string | undefined): Checkpoint | undefined {
  try {
    return note === undefined ? undefined : decodeCheckpoint(note);
  } catch (error) {
    // Whoever verifies the note reports what is wrong with it.
    return void asRefusal(error);
  }
}

export function isSignedBy(note: string, keys: readonly PublicKey[]): Promise<boolean> {
  return verifyCheckpoint(note, keys).then(
    () => true,
    (error) => !asRefusal(error),
  );
}

export function readHeldCheckpoints(texts: readonly string[]): HeldCheckpoint[] {
  return texts
    .flatMap((text) => {
      const notes = splitCheckpoints(text);
      // An empty file must be refused, not passed over.
      return notes.length > 0 ? notes : [''];
    })
    .map((note) => ({ note, origin: headOf(note)?.origin, isMatched: false }));
}

/** One log's keys, and the point at which its own entries show each to have been retired. */
export class LogKeys {
  readonly keys: PublicKey[];
  readonly #owned: OwnedKey[];
  readonly #retiredFrom = new Map<string, number>();
  readonly #context: Context;

  constructor(context: Context, origin: string | undefined) {
    const { keyring, logs } = context.trust;
    const isLogKey = ({ owner, key, compromised }: OwnedKey) =>
      owner === origin && logs.includes(owner) && key.alg === 'EdDSA' && !compromised;
    this.#owned = [...keyring].filter(isLogKey);
    this.keys = this.#owned.map(({ key }) => key);
    this.#context = context;
  }

  /** Takes the ledger's latest time as of each event. */
  advance(sequence: number, time: number): void {
    for (const { key, notAfter } of this.#owned) {
      const isRetired = notAfter !== undefined && time >= notAfter + this.#context.settings.clockTolerance;
      if (isRetired && !this.#retiredFrom.has(key.kid)) this.#retiredFrom.set(key.kid, sequence);
    }
  }

  /** A checkpoint bears no date, but it cannot be older than the events under it. */
  checkSeal({ verdict: { sealed }, index: source, lineOf }: SourceState): void {
    if (!sealed) return;
    this.#context.noteKey(this.#owned.find(({ key }) => key.kid === sealed.kid));
    const from = this.#retiredFrom.get(sealed.kid);
    if (from === undefined || from >= sealed.size) return;
    const message = `the log key ${quote(sealed.kid)} sealed events from after it was retired`;
    this.#context.notes.error('AUDIT_SEAL_KEY_RETIRED', { source, line: lineOf(from) }, message);
  }
}

/** Reports what no trusted checkpoint covers. Anyone who can write the file could have written that part. */
export function checkCoverage(
  { notes }: Context,
  sourceState: SourceState,
  { mustBeSealed }: { mustBeSealed: boolean },
): void {
  const { index: source, verdict } = sourceState;
  const { sealed, origin, events, kind } = verdict;
  if (!sealed) {
    const lack =
      origin === undefined
        ? 'has no checkpoint'
        : `matches no checkpoint by a trusted key of the log ${quote(origin)}`;
    notes.report(
      mustBeSealed ? 'error' : 'notice',
      'AUDIT_UNSEALED',
      { source },
      `the ${kind} ${lack}, so anyone could have written or rewritten it`,
    );
  } else if (kind === 'ledger' && sealed.size < events) {
    const message = `no checkpoint covers the last ${plural(events - sealed.size, 'event')}: the writer is still running or has died, or someone else wrote them`;
    notes.notice('AUDIT_UNSEALED_TAIL', { source, line: sourceState.lineOf(sealed.size) }, message);
  }
}
