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

export type ResponseHead = Pick<Response, 'status' | 'headers'>;

/** What a receipt's `out_hash` is of. `Location` is left out, since a reverse proxy must be free to rewrite it. */
export function hashResponse({ status, headers }: ResponseHead, body: Uint8Array, nonce: string): string {
  // Servers drop the type of a response that has no body.
  const type = body.length > 0 ? normalType(headers.get('content-type') ?? '') : '';
  return digestJson({ status, type, body: digest(body), nonce });
}

/** Proxies respell a `Content-Type`, and add UTF-8 as its charset, without changing what it means. */
function normalType(field: string): string {
  const parts = field.toLowerCase().replaceAll('"', '').split(';');
  return parts
    .map((part) => part.trim())
    .filter((part) => part !== 'charset=utf-8')
    .join(';');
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
