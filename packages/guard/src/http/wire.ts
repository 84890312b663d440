// The fields of the binding for plain HTTP. docs/plain-http.md describes them.
import { digest, digestJson } from '@actect/core';
import { malformed } from '../errors.js';
import type { Refusal } from '../refusals.js';
import type { Dialect } from '../wire/profiles.js';

export const DIALECT: Dialect = { tag: 'actect-http', fieldPrefix: 'actect-' };

/** The ledger holds hashes. Without a random value in each, a short secret could be guessed from one. */
export const NONCE_FIELD = 'actect-nonce';
export const RECEIPT_FIELD = 'actect-receipt';
export const HOLD_FIELD = 'actect-hold';

/** What a receipt's `out_hash` is of. */
export function hashResponse(status: number, body: Uint8Array | string, nonce: string): string {
  return digestJson({ status, body: digest(body), nonce });
}

/** A request to the guard itself, about the waiting call that it otherwise repeats. */
export interface HoldAsk {
  readonly action: 'actect.wait' | 'actect.withdraw';
  readonly approvalId: string;
  readonly seconds: number;
}

export function formatHold({ action, approvalId, seconds }: HoldAsk): string {
  return `"${approvalId}";${action === 'actect.wait' ? `wait=${seconds}` : 'withdraw'}`;
}

export function parseHold(field: string): HoldAsk {
  const [, approvalId, seconds] = /^"([\w-]+)";(?:wait=(\d{1,6})|withdraw)$/.exec(field) ?? [];
  if (approvalId === undefined) throw malformed('Actect-Hold must be "ID";wait=SECONDS or "ID";withdraw');
  return { action: seconds ? 'actect.wait' : 'actect.withdraw', approvalId, seconds: Number(seconds ?? 0) };
}

export const PROBLEM_TYPE = 'application/problem+json';

/** RFC 9457. */
export function problemText(status: number, { reason, ...members }: Refusal): string {
  return JSON.stringify({ status, detail: reason, ...members });
}
