// Carries a guard's checkpoints to the home's witnesses in the background. No call waits for it.
import { quote, systemClock } from '@actect/core/internal';
import type { Checkpoint } from '@actect/jep-ledger';
import type { Witness } from '@actect/jep-ledger/tlog';
import { describeError } from '../errors.js';
import type { Home } from '../home.js';
import { hasWitnesses } from './policy.js';
import type { Standing } from './record.js';
import type { Answer, Rounds } from './rounds.js';

export interface CourierOptions {
  /** The longest pause between two looks at the ledger. */
  readonly intervalMs?: number;
  /** How long `close` waits for the witnesses. MCP hosts end a server that takes about two seconds to leave. */
  readonly closingMs?: number;
  readonly clock?: () => number;
}

/** An idle log is cosigned again this often, so that an auditor can tell it from an old copy. */
const REFRESH_SECONDS = 3600;
const MAX_RETRY_SECONDS = 300;

export class Courier {
  readonly #home: Home;
  readonly #options: Required<CourierOptions>;
  /** By name, the witnesses that have been asked. One that fails has the time at which that began. */
  readonly #asked = new Map<string, { at: number; failingSince?: number; reason?: string }>();
  #rounds: Rounds | undefined;
  #timer: NodeJS.Timeout | undefined;
  #current = { done: Promise.resolve(), stop: new AbortController() };
  #lastFault: string | undefined;
  #closing: Promise<void> | undefined;

  constructor(home: Home, { intervalMs = 5000, closingMs = 1500, clock = systemClock }: CourierOptions = {}) {
    this.#home = home;
    this.#options = { intervalMs, closingMs, clock };
    this.#schedule();
  }

  /** Sends the last checkpoint, so close the ledger first. What is missed now goes out with the next guard. */
  close(): Promise<void> {
    this.#closing ??= this.#close();
    return this.#closing;
  }

  async #close(): Promise<void> {
    clearTimeout(this.#timer);
    this.#current.stop.abort();
    await this.#current.done;
    await this.#round(AbortSignal.timeout(this.#options.closingMs));
    await this.#rounds?.close();
  }

  /** The pause is random, so that the many guards of one host do not all send the same checkpoint. */
  #schedule(): void {
    if (this.#closing) return;
    const start = () => {
      const stop = new AbortController();
      this.#current = { stop, done: this.#round(stop.signal).then(() => this.#schedule()) };
    };
    this.#timer = setTimeout(start, Math.random() * this.#options.intervalMs).unref();
  }

  /** It never rejects. A home without witnesses pays one `stat` for it. */
  async #round(signal: AbortSignal): Promise<void> {
    const home = this.#home;
    try {
      if (!hasWitnesses(home)) return;
      const { Rounds, describeFailure, remedyFor } = await import('./rounds.js');
      this.#rounds ??= await Rounds.open(home);
      const answers = await this.#rounds.run({ signal, isDue: this.#isDue });
      this.#lastFault = undefined;
      for (const { witness, failure } of answers.filter((answer) => this.#isNews(answer))) {
        home.notes.note(
          failure
            ? `${describeFailure(witness, failure)}; ${remedyFor(home, failure)}`
            : `the witness ${quote(witness.name)} has caught up`,
        );
      }
    } catch (error) {
      const fault = describeError(error);
      if (fault !== this.#lastFault) home.notes.note(`no checkpoint goes to the witnesses: ${fault}`);
      this.#lastFault = fault;
    }
  }

  readonly #isDue = ({ name }: Witness, { cosigned, failure }: Standing, { note }: Checkpoint): boolean => {
    const now = this.#options.clock();
    const last = this.#asked.get(name);
    // After a clock is set back, the last time lies in the future.
    const hasWaited = (seconds: number) =>
      !last || this.#closing !== undefined || Math.abs(now - last.at) >= seconds;
    // The longer an outage has lasted, the longer the pause.
    if (failure) return hasWaited(Math.min((now - (last?.failingSince ?? now)) / 4, MAX_RETRY_SECONDS));
    if (!cosigned?.note.startsWith(note)) return true;
    // By a witness's slow clock, even a fresh cosignature is old.
    return now - cosigned.time >= REFRESH_SECONDS && hasWaited(REFRESH_SECONDS);
  };

  /** Remembers an answer, and says whether it differs from the one before. */
  #isNews({ witness: { name }, failure }: Answer): boolean {
    const at = this.#options.clock();
    const last = this.#asked.get(name);
    this.#asked.set(name, {
      at,
      failingSince: failure && (last?.failingSince ?? at),
      reason: failure?.reason,
    });
    return failure?.reason !== last?.reason;
  }
}
