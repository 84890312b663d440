// Tells a person of the calls that wait for approval. No call ever waits for this, or depends on how it goes.
import type { Signer } from '@actect/core';
import { pause } from '@actect/guard/internal';
import type { PendingApproval } from '@actect/mcp-bind';
import type { Reporter } from '../report.js';
import type { Program } from '../upstream/child.js';
import { within } from '../within.js';
import { type Channel, programChannel, webhookChannel } from './channels.js';
import { noticeOf } from './notice.js';

/** Where a guard's notices go. */
export interface NoticeSettings {
  /** A program and its arguments. */
  readonly onPending?: readonly string[];
  readonly webhook?: string;
  readonly noticeArguments?: boolean;
}

export interface NotifierOptions {
  /** The name by which a person knows the server. */
  readonly server: string;
  readonly reporter: Reporter;
  programOf(command: readonly string[]): Program;
  readonly limits?: Partial<typeof LIMITS>;
}

const LIMITS = {
  /** This many notices can go at once, and then one in each period. That also bounds how many are under way. */
  burst: 10,
  periodSeconds: 15,
  attemptSeconds: 10,
  secondsBeforeRetries: [1, 5],
  /** Hosts allow two seconds between SIGTERM and SIGKILL. */
  closingSeconds: 1,
};

export class Notifier {
  readonly #options: NotifierOptions;
  readonly #limits: typeof LIMITS;
  readonly #underWay = new Map<Promise<void>, { retries: AbortController; attempts: AbortController }>();
  #allowance: number;
  #refill: NodeJS.Timeout | undefined;
  /** The calls that came when no notice could go. One notice, of the latest, will count the others. */
  #folded: { count: number; send(more: number): void } | undefined;

  constructor(options: NotifierOptions) {
    this.#options = options;
    this.#limits = { ...LIMITS, ...options.limits };
    this.#allowance = this.#limits.burst;
  }

  /** `signer` is the server's key. */
  notify(call: PendingApproval, settings: NoticeSettings, signer: Signer): void {
    if (!settings.onPending && !settings.webhook) return;
    const send = (more: number) => this.#send(call, settings, signer, more);
    if (this.#allowance === 0) this.#folded = { count: (this.#folded?.count ?? 0) + 1, send };
    else {
      this.#allowance--;
      send(0);
    }
    this.#refill ??= setInterval(() => this.#endPeriod(), this.#limits.periodSeconds * 1000).unref();
  }

  /** Gives the notices that are left a moment to arrive, and then ends their programs and requests. */
  async close(): Promise<void> {
    clearInterval(this.#refill);
    this.#sendFolded();
    for (const { retries } of this.#underWay.values()) retries.abort();
    const delivered = Promise.all(this.#underWay.keys());
    await within(this.#limits.closingSeconds, delivered);
    for (const { attempts } of this.#underWay.values()) attempts.abort();
    await delivered;
  }

  #endPeriod(): void {
    if (!this.#sendFolded()) this.#allowance = Math.min(this.#allowance + 1, this.#limits.burst);
  }

  #sendFolded(): boolean {
    const folded = this.#folded;
    this.#folded = undefined;
    folded?.send(folded.count - 1);
    return folded !== undefined;
  }

  #send(call: PendingApproval, settings: NoticeSettings, signer: Signer, more: number): void {
    const { server, reporter, programOf } = this.#options;
    const { onPending, webhook, noticeArguments = false } = settings;
    const json = JSON.stringify(noticeOf(call, server, noticeArguments, more));
    if (onPending) this.#start('onPending', programChannel(programOf(onPending), reporter), call.id, json);
    if (webhook) this.#start('webhook', webhookChannel(webhook, signer), call.id, json);
  }

  #start(setting: keyof NoticeSettings, channel: Channel, id: string, json: string): void {
    const { note, nameOf } = this.#options.reporter;
    const stops = { retries: new AbortController(), attempts: new AbortController() };
    const report = (detail: string) =>
      note(`the notice of call ${id} did not get through ${nameOf(setting)}: ${detail}`);
    const delivery = this.#deliver(
      channel,
      json,
      stops.retries.signal,
      stops.attempts.signal,
      report,
    ).finally(() => this.#underWay.delete(delivery));
    this.#underWay.set(delivery, stops);
  }

  async #deliver(
    channel: Channel,
    json: string,
    closing: AbortSignal,
    closed: AbortSignal,
    report: (detail: string) => void,
  ) {
    const { attemptSeconds, secondsBeforeRetries } = this.#limits;
    for (const seconds of [...secondsBeforeRetries, undefined]) {
      const late = AbortSignal.timeout(attemptSeconds * 1000);
      const failure = await channel(json, AbortSignal.any([late, closed]));
      if (!failure) return;
      if (closed.aborted) break;
      const reason = late.aborted ? `it did not finish in ${attemptSeconds}s` : failure.reason;
      if (failure.isFinal || seconds === undefined)
        return report(`${reason}; it is not tried again, and the call still waits`);
      report(`${reason}; trying again in ${seconds}s`);
      if (!(await pause(seconds, closing))) break;
    }
    report('the guard has stopped; the call still waits');
  }
}
