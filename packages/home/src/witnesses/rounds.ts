// A round brings the home's witnesses up to the ledger's latest checkpoint, and records how each one answered.
import { quote, systemClock } from '@actect/core/internal';
import { type Checkpoint, decodeCheckpoint, type LedgerStorage } from '@actect/jep-ledger';
import { look, proveGrowth } from '@actect/jep-ledger/internal';
import type { Witness } from '@actect/jep-ledger/tlog';
import { describeError } from '../errors.js';
import type { Home } from '../home.js';
import { closing, openLedgerStorage } from '../storage.js';
import { type ExchangeOptions, requestCosignature, type Seal, WitnessFailure } from './exchange.js';
import { hasWitnesses, readWitnessPolicy } from './policy.js';
import { type Failure, keyOf, type Standing, standingsIn, WitnessRecord } from './record.js';

/** How one witness answered. Without a failure, it cosigned. */
export interface Answer {
  readonly witness: Witness;
  readonly failure?: Failure;
}

export interface RoundOptions {
  readonly signal: AbortSignal;
  /** Whether to ask a witness, given where it stands and the latest checkpoint. */
  isDue(witness: Witness, standing: Standing, checkpoint: Checkpoint): boolean;
}

/** The ledger and the record, open for any number of rounds. */
export class Rounds {
  readonly #home: Home;
  readonly #ledger: LedgerStorage;
  readonly #record: WitnessRecord;

  private constructor(home: Home, ledger: LedgerStorage, record: WitnessRecord) {
    this.#home = home;
    this.#ledger = ledger;
    this.#record = record;
  }

  static async open(home: Home): Promise<Rounds> {
    // A reader of files takes no lock, so that no call waits for a proof.
    const ledger = await openLedgerStorage(home, { create: false, readOnly: true });
    try {
      return new Rounds(home, ledger, await WitnessRecord.open(home));
    } catch (error) {
      await ledger.close();
      throw error;
    }
  }

  /** Asks the witnesses at the same time, so that a slow one holds up no other's cosignature. */
  async run({ signal, isDue }: RoundOptions): Promise<Answer[]> {
    const { witnesses } = await readWitnessPolicy(this.#home.witnessesPath);
    // The record comes first: one that was written after the checkpoint was read would seem to be ahead of it.
    const stored = await this.#record.read();
    const seal = await latestSeal(this.#ledger);
    if (!seal) return [];
    const { checkpoint } = seal;
    const standings = standingsIn(stored, checkpoint.origin);
    const trees = Object.values(standings).map(({ cosigned }) => cosigned?.tree);
    const proofs = new Map<string, Promise<string[]>>();
    const exchange = {
      send: this.#home.fetch,
      signal,
      latestSeal: async () => (await latestSeal(this.#ledger)) ?? seal,
      prove: (from: number, head: Checkpoint) => {
        const span = `${from} ${head.size}`;
        const proof = proofs.get(span) ?? proveGrowth(this.#ledger, { from, head, trees, signal });
        proofs.set(span, proof);
        return proof;
      },
    };
    const asked = witnesses.flatMap((witness) => {
      const standing = standings[keyOf(witness)] ?? {};
      if (witness.url === undefined || !isDue(witness, standing, checkpoint)) return [];
      return this.#ask(witness, checkpoint.origin, standing, {
        ...exchange,
        from: standing.cosigned?.size ?? 0,
      });
    });
    // Each must have ended before the caller closes the record.
    await Promise.allSettled(asked);
    return (await Promise.all(asked)).flat();
  }

  async close(): Promise<void> {
    await Promise.all([this.#ledger.close(), this.#record.close()]);
  }

  async #ask(
    witness: Witness,
    origin: string,
    before: Standing,
    options: ExchangeOptions,
  ): Promise<Answer[]> {
    const answer = await requestCosignature(witness, options).catch((error) =>
      error instanceof WitnessFailure
        ? error
        : new WitnessFailure('unavailable', `no proof could be made for it: ${describeError(error)}`),
    );
    if (!(answer instanceof WitnessFailure)) {
      // Another guard may have got a later one meanwhile.
      await this.#record.update(origin, witness, ({ cosigned }) => ({
        cosigned: cosigned && cosigned.size > answer.size ? cosigned : answer,
      }));
      return [{ witness }];
    }
    if (options.signal.aborted) return [];
    const since = before.failure?.since ?? Math.floor(systemClock());
    const failure = { kind: answer.kind, reason: answer.message, since };
    if (failure.reason !== before.failure?.reason)
      await this.#record.update(origin, witness, (standing) => ({ ...standing, failure }));
    return [{ witness, failure }];
  }
}

export async function latestSeal(ledger: LedgerStorage): Promise<Seal | undefined> {
  const { checkpoint, tree } = (await look(ledger, { seal: true })).seal ?? {};
  return checkpoint ? { checkpoint: decodeCheckpoint(checkpoint), tree } : undefined;
}

/** Asks every witness now, even one that is up to date, for a person who waits. A failure is only noted. */
export async function askWitnesses(home: Home): Promise<void> {
  if (!hasWitnesses(home)) return;
  const options = { signal: new AbortController().signal, isDue: () => true };
  const answers = await closing(Rounds.open(home), (rounds) => rounds.run(options)).catch((error) =>
    home.notes.note(`no checkpoint goes to the witnesses: ${describeError(error)}`),
  );
  for (const { witness, failure } of answers ?? []) {
    if (failure) home.notes.note(`${describeFailure(witness, failure)}; ${remedyFor(home, failure)}`);
  }
}

export function describeFailure({ name }: Witness, { reason }: Failure): string {
  return `the witness ${quote(name)} does not cosign, because ${reason}`;
}

export function remedyFor(home: Home, { kind }: Failure): string {
  if (kind === 'unenrolled')
    return `check its URL, and give its operator the line that "${home.command('trust', 'export', '--vkey')}" prints`;
  if (kind === 'conflict')
    return `the ledger was restored or rewritten, or another log has its name; put the true ledger back, or run "${home.command('recover')}" and enrol the new log`;
  return `check its line in ${home.witnessesPath}; a running guard tries again by itself, and "${home.command('checkpoint')}" does so now`;
}
