import type { VerifiedMandate } from '@actect/act';
import { ActectError } from '@actect/core';
import type { SignedEct } from '../wire/call-token.js';
import type { Refusal } from '../wire/reply.js';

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

/** The `AuthInfo` of both MCP SDKs, which hand it on to every handler. */
export interface CallerAuthInfo {
  token: string;
  clientId: string;
  scopes: string[];
  extra?: Record<string, unknown>;
}

/** Adds the caller to what an OAuth layer found, if there is one. A mandate is no bearer token, so `token` is empty. */
export function withCaller(caller: Caller, authInfo: CallerAuthInfo | undefined): CallerAuthInfo {
  return {
    token: '',
    clientId: caller.subject,
    scopes: [],
    ...authInfo,
    extra: { ...authInfo?.extra, actect: caller },
  };
}

/** The verified caller, from a handler's `extra.authInfo` (SDK 1) or `context.http.authInfo` (SDK 2). */
export function callerOf(authInfo: Pick<CallerAuthInfo, 'extra'> | undefined): Caller | undefined {
  return authInfo?.extra?.actect as Caller | undefined;
}
