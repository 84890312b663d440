// Assurance levels. Levels 2 and 3 use the same token; only a ledger can tell them apart.
import type { MaybePromise } from '@actect/core';
import { EctError } from './errors.js';

/** 1 is unsigned, 2 is signed, and 3 is signed and recorded in a ledger. */
export type EctLevel = 1 | 2 | 3;

export const DEFAULT_MIN_LEVEL = 2;

/** What a level 3 verifier needs of a ledger, or of the proofs that came from one. */
export interface EctLedger {
  /** True only once it has checked that exactly this token is recorded. Throws if it cannot tell. */
  hasToken(token: string): MaybePromise<boolean>;
}

/** What a level 3 issuer needs of a ledger. */
export interface EctRecorder {
  /** Settles once the token is durably recorded. */
  recordToken(token: string): MaybePromise<unknown>;
}

/** Base64url has no dot, so a damaged JWS can never be taken for an unsigned token. */
export const isUnsigned = (token: string) => typeof token === 'string' && !token.includes('.');

/** The level of a token whose signature holds. */
export async function levelInLedger(token: string, ledger: EctLedger, minLevel: EctLevel): Promise<2 | 3> {
  try {
    if ((await ledger.hasToken(token)) === true) return 3;
  } catch (cause) {
    if (minLevel === 3) throw new EctError('ECT_LEDGER_UNAVAILABLE', 'the ledger gave no answer', { cause });
  }
  if (minLevel === 3) throw new EctError('ECT_NOT_RECORDED', 'the ledger does not hold the token');
  return 2;
}

export async function record(token: string, ledger: EctRecorder): Promise<void> {
  try {
    await ledger.recordToken(token);
  } catch (cause) {
    throw new EctError('ECT_LEDGER_UNAVAILABLE', 'the ledger did not record the token', { cause });
  }
}
