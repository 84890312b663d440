// How far the auditor's witnesses vouch for one source. docs/witnesses.md says what that proves.
import { quote } from '@actect/core/internal';
import { type Checkpoint, decodeCheckpoint, type JEPEvent } from '@actect/jep-ledger';
import { cosignaturesOn, isQuorum } from '@actect/jep-ledger/internal';
import type { Cosignature, WitnessPolicy } from '@actect/jep-ledger/tlog';
import { dateOf, plural } from '../caveats.js';
import type { Context, SourceState } from '../context.js';
import { asRefusal } from '../errors.js';
import type { FindingCode, SourceVerdict, Witnessed } from '../result.js';
import { isSignedBy, type LogKeys } from './seals.js';

export interface WitnessDemand {
  readonly policy: WitnessPolicy;
  /** Only a cosignature from this time on is recent enough. */
  readonly since: number | undefined;
}

type SizedCosignature = Cosignature & { readonly size: number };

/** A witness whose clock is further ahead than this could make an old state pass for a recent one. */
const MAX_SECONDS_AHEAD = 300;

/** An agent's own ledger may be given beside the server's, and need not be sealed or witnessed. */
export const needsWitnesses = ({ verdict, audiences }: SourceState) =>
  verdict.origin !== undefined || audiences.size > 0;

export class Witnessing {
  readonly #context: Context;
  readonly #sourceState: SourceState;
  readonly #demand: WitnessDemand;
  readonly #cosignatures: SizedCosignature[] = [];
  /** Why some cosignatures do not count. */
  readonly #doubts = new Set<string>();
  /** What the cosignatures show, if the events turn out to match them. */
  #claim: Witnessed | undefined;
  #isRecent = false;
  /** The earliest time that an event after the witnessed ones gives. */
  #tailTime: number | undefined;

  constructor(context: Context, sourceState: SourceState, demand: WitnessDemand) {
    this.#context = context;
    this.#sourceState = sourceState;
    this.#demand = demand;
  }

  /** Verifies the cosignatures on some notes. It gives those notes that count, which the events must then match. */
  async gather(notes: readonly string[], log: LogKeys): Promise<string[]> {
    const counted: string[] = [];
    for (const note of notes) {
      try {
        if (await this.#add(decodeCheckpoint(note), log)) counted.push(note);
      } catch (error) {
        const { code, message } = asRefusal(error);
        this.#report('error', code as FindingCode, `a cosigned checkpoint: ${message}`);
      }
    }
    const { policy, since = 0 } = this.#demand;
    const recent = reachOf(
      policy,
      this.#cosignatures.filter(({ time }) => time >= since),
    );
    this.#isRecent = recent !== undefined;
    this.#claim = recent ?? reachOf(policy, this.#cosignatures);
    return counted;
  }

  see({ sequence, metadata }: JEPEvent): void {
    if (!this.#claim || sequence < this.#claim.size) return;
    const time = (metadata.actect as { time?: unknown } | null | undefined)?.time;
    if (typeof time === 'number') this.#tailTime = Math.min(time, this.#tailTime ?? time);
  }

  finish(): void {
    if (!needsWitnesses(this.#sourceState)) return;
    const claim = this.#claim;
    if (isQuorum(this.#demand.policy.quorum, [])) {
      this.#report(
        'notice',
        'AUDIT_UNWITNESSED',
        'the witness policy says "quorum none", so it asks for no witness',
      );
    } else if (!claim) {
      this.#report('error', 'AUDIT_UNWITNESSED', this.#describeLack());
    } else if (claim.size <= (this.#sourceState.verdict.range?.start ?? -1)) {
      const message = `a quorum cosigned only the log's first ${plural(claim.size, 'event')}, which come before these`;
      this.#report('error', 'AUDIT_UNWITNESSED', message);
    } else if (!claim.by.every(({ size }) => isMatched(this.#sourceState.verdict, size))) {
      const message = `these are not the events that ${namesOf(claim.by)} cosigned: the log was rewritten or cut since`;
      this.#report('error', 'AUDIT_UNWITNESSED', message);
    } else {
      this.#sourceState.verdict.witnessed = claim;
      this.#context.notes.caveat('AFTER_WITNESSING');
      this.#context.notes.caveat('WITNESSES');
      this.#checkRecency(claim);
    }
  }

  async #add({ note, origin, size }: Checkpoint, log: LogKeys): Promise<boolean> {
    const { policy } = this.#demand;
    const cosignatures = await cosignaturesOn(note, policy.witnesses);
    if (cosignatures.length === 0) return false;
    if (origin !== this.#sourceState.verdict.origin)
      return this.#doubt(`a cosigned checkpoint is of another log, ${quote(origin)}`);
    if (!(await isSignedBy(note, log.keys)))
      return this.#doubt('no trusted log key signed a cosigned checkpoint');
    const listed = policy.logs.filter(({ name }) => name === origin).map(({ key }) => key);
    if (policy.logs.length > 0 && !(await isSignedBy(note, listed)))
      return this.#doubt('no "log" line of the policy has the key that signed a cosigned checkpoint');
    for (const { witness, time } of cosignatures) {
      if (time <= this.#context.settings.now + MAX_SECONDS_AHEAD)
        this.#cosignatures.push({ witness, time, size });
      else this.#doubt(`a cosignature by ${quote(witness.name)} is dated in the future`);
    }
    return true;
  }

  /**
   * A keeper can have one old checkpoint cosigned again and again, and keep all later events from its witnesses. So
   * a recent cosignature excuses only those later events that are recent themselves.
   */
  #checkRecency({ size, time }: Witnessed): void {
    const { since } = this.#demand;
    const { verdict, lineOf } = this.#sourceState;
    if (since !== undefined && !this.#isRecent) {
      const message = `it was last witnessed at ${dateOf(time)}, and not since ${dateOf(since)}; it may be an old state of the log`;
      this.#report('error', 'AUDIT_WITNESS_STALE', message);
    }
    if (verdict.kind === 'bundle' || size >= verdict.events) return;
    const tail = `too few witnesses cosigned the last ${plural(verdict.events - size, 'event')}`;
    if (since !== undefined && this.#tailTime !== undefined && this.#tailTime >= since) {
      const message = `${tail}, from ${dateOf(this.#tailTime)} on, so the log's keeper could still rewrite that part`;
      this.#report('notice', 'AUDIT_UNWITNESSED_TAIL', message, lineOf(size));
    } else {
      const message = `${tail}: a witness is behind, or has refused them because the log was rewritten from here`;
      this.#report('error', 'AUDIT_UNWITNESSED_TAIL', message, lineOf(size));
    }
  }

  #describeLack(): string {
    const cosigners = this.#cosignatures.map(({ witness }) => witness);
    const lack =
      cosigners.length === 0
        ? 'no witness of the policy cosigned it'
        : `only ${namesOf(cosigners)} cosigned it, which is less than the policy's quorum`;
    const advice =
      'the cosignatures are in the file X.cosignatures beside a ledger X, so verify or export archived segments together with the live ledger';
    const hasNone = cosigners.length + this.#doubts.size === 0;
    return [lack, ...this.#doubts, ...(hasNone ? [advice] : [])].join('; ');
  }

  #doubt(reason: string): false {
    this.#doubts.add(reason);
    return false;
  }

  #report(severity: 'error' | 'notice', code: FindingCode, message: string, line?: number): void {
    this.#context.notes.report(severity, code, { source: this.#sourceState.index, line }, message);
  }
}

/** A ledger's cosigned checkpoints were compared with it as those held elsewhere are. A bundle has only its own. */
function isMatched({ kind, intact, sealed, complete }: SourceVerdict, size: number): boolean {
  return kind === 'bundle'
    ? intact && sealed?.size === size
    : complete.status === 'complete' && complete.size >= size;
}

/** Witnesses may stand at different sizes. One that cosigned a longer history has vouched for its beginning too. */
function reachOf(
  { quorum }: WitnessPolicy,
  cosignatures: readonly SizedCosignature[],
): Witnessed | undefined {
  /** The largest value that a quorum has reached. */
  const agreed = (among: readonly SizedCosignature[], measure: 'size' | 'time') => {
    const sorted = among.toSorted((left, right) => right[measure] - left[measure]);
    const cosigners = new Set<Cosignature['witness']>();
    return sorted.find(({ witness }) => isQuorum(quorum, [...cosigners.add(witness)]))?.[measure];
  };
  const size = agreed(cosignatures, 'size');
  if (size === undefined) return undefined;
  const covering = cosignatures.filter((cosignature) => cosignature.size >= size);
  const latest = new Map(
    covering.toSorted((a, b) => a.time - b.time).map((found) => [found.witness.name, found]),
  );
  const by = [...latest].map(([name, { size, time }]) => ({ name, size, time }));
  return {
    size,
    time: agreed(covering, 'time') as number,
    by: by.sort((a, b) => (a.name < b.name ? -1 : 1)),
  };
}

const namesOf = (named: readonly { name: string }[]) =>
  [...new Set(named.map(({ name }) => quote(name)))].join(' and ');
