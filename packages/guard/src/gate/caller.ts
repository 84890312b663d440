import type { VerifiedMandate } from '@actect/act';
import { ActectError } from '@actect/core';
import type { Refusal } from '../refusals.js';
import type { SignedEct } from '../tokens/call-token.js';

/** Who made a call, as the guard verified it. */
export interface Caller {
  /** The mandate's `sub`. */
  readonly subject: string;
  readonly mandate: VerifiedMandate;
  /** Give it to a `CallSigner` as `follows`, and the calls that a tool makes continue the same graph. */
  readonly ect: SignedEct;
  /** False if observe mode let this call through. */
  readonly enforced: boolean;
  /** Aborts when the guard cuts the call off, as on expiry or revocation. Its reason is an error with the code. */
  readonly signal: AbortSignal;
}

/** Makes its signal on first use, since that is costly and most handlers never ask. */
export class VerifiedCaller implements Caller {
  readonly subject: string;
  readonly mandate: VerifiedMandate;
  readonly ect: SignedEct;
  readonly enforced: boolean;
  #aborter: AbortController | undefined;

  constructor(mandate: VerifiedMandate, ect: SignedEct, enforced: boolean) {
    this.subject = mandate.claims.sub;
    this.mandate = mandate;
    this.ect = ect;
    this.enforced = enforced;
  }

  get signal(): AbortSignal {
    this.#aborter ??= new AbortController();
    return this.#aborter.signal;
  }

  abort({ code, reason }: Refusal): void {
    this.#aborter ??= new AbortController();
    this.#aborter.abort(new ActectError(code, reason));
  }
}
