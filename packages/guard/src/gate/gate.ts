import { ActectError } from '@actect/core';
import type { SignedEctClaims } from '@actect/ect';
import { McpBindError, tell } from '../errors.js';
import type { OutcomeEvidence } from '../evidence/format.js';
import { signReceipt } from '../evidence/receipt.js';
import { type LedgerPosition, Recorder } from '../evidence/recorder.js';
import { Waits } from '../hold/waits.js';
import type { GuardSettings } from '../options.js';
import { type Refusal, treatmentOf } from '../refusals.js';
import { Intake } from '../wire/intake.js';
import { ChainCache } from './chains.js';
import { type LateRequest, Rejections } from './rejections.js';
import { MandateWatcher } from './watcher.js';

const CLOSED = { code: 'MCP_GUARD_CLOSED', reason: 'the guard is shutting down' } as const;

function withCode(cause: unknown): ActectError {
  return cause instanceof ActectError
    ? cause
    : new McpBindError('MCP_GUARD_FAILED', 'the guard failed', { cause });
}

/** What every call through one guard shares, whatever its protocol. A binding adds what its own protocol needs. */
export class Gate {
  readonly recorder: Recorder;
  readonly chains: ChainCache;
  readonly watcher: MandateWatcher;
  readonly waits: Waits;
  readonly intake: Intake;
  #settings: GuardSettings;
  readonly #admissions = new Set<Promise<unknown>>();
  readonly #calls = new Set<Promise<unknown>>();
  readonly #rejections: Rejections;
  #closed = false;

  constructor(settings: GuardSettings) {
    this.#settings = settings;
    this.recorder = new Recorder(settings.ledger);
    this.chains = new ChainCache(settings);
    this.watcher = new MandateWatcher(settings, this.chains);
    this.waits = new Waits(settings, this.watcher);
    this.intake = new Intake(settings.maxMessageBytes, settings.quotas.maxArrivingBytes);
    this.#rejections = new Rejections(settings, this.recorder);
  }

  /** The same object until `adjust` is called. */
  get settings(): GuardSettings {
    return this.#settings;
  }

  /** Changes these settings for the calls that come next. One that is being decided keeps those that it began with. */
  adjust(changed: Pick<GuardSettings, 'mode' | 'keepRequestsFor' | 'facts'>): void {
    this.#settings = { ...this.#settings, ...changed };
  }

  /** Runs an admission so that closing waits for it. */
  async admit<Result>(admission: () => Promise<Result>): Promise<Result> {
    if (this.#closed) throw new McpBindError(CLOSED.code, CLOSED.reason);
    const running = admission();
    this.#admissions.add(running);
    try {
      return await running;
    } finally {
      this.#admissions.delete(running);
    }
  }

  /** After a failed write, rejects until one succeeds, so that no call is charged that could not be recorded. */
  async assertLedgerWorks(): Promise<void> {
    if (this.recorder.isFailing) await this.#rejections.write();
  }

  /** Tells the operator of a failure, and gives it a code if it has none. */
  report(cause: unknown): ActectError {
    const error = withCode(cause);
    tell(this.settings.onError, error);
    return error;
  }

  /** Notes a request that was turned away without a recorded decision. `describe` is asked only if its mandate has expired. */
  reject(cause: unknown, describe?: () => LateRequest | undefined): ActectError {
    const error = withCode(cause);
    tell(treatmentOf(error.code).isOwnFault ? this.settings.onError : this.settings.onRefusal, error);
    if (this.#closed) return error;
    this.#rejections.count(error.code);
    const late = error.code === 'ACT_EXPIRED' && describe?.();
    if (late) this.#rejections.countExpired(late);
    return error;
  }

  signReceipt(
    call: SignedEctClaims,
    { outcome, outputHash, textHash }: OutcomeEvidence,
    enforced: boolean,
    position: LedgerPosition,
  ) {
    const { signer, audience: issuer, clock } = this.settings;
    const statement = {
      outcome,
      enforced,
      hashed: outputHash !== undefined,
      ...(textHash && { textHash }),
      ...position,
    };
    return signReceipt(call, signer, { issuer, statement, outputHash, now: clock() });
  }

  /** Makes closing wait for a call that ends by itself once the watcher tells it to. */
  track<Result>(call: Promise<Result>): Promise<Result> {
    this.#calls.add(call);
    return call.finally(() => this.#calls.delete(call));
  }

  /** For a binding whose open calls do not all hear from the watcher. */
  protected async interruptOpenCalls(_refusal: Refusal): Promise<unknown> {
    return undefined;
  }

  async close(): Promise<void> {
    this.#closed = true;
    await Promise.allSettled(this.#admissions);
    this.watcher.close(CLOSED);
    await this.interruptOpenCalls(CLOSED);
    await Promise.allSettled(this.#calls);
    await this.#rejections.summarize();
  }
}
