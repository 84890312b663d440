// How long a mandate's row lives, and how two versions of it become one.
import type { Mandate } from '@actect/act';
import { digest } from '@actect/core';
import Big from 'big.js';
import { MAX_CLOCK_TOLERANCE } from '../limits.js';
import { type Renewed, renewedBy } from '../oversight/renewal.js';
import { identityOf } from '../tokens/identity.js';
import { getRow, type MandateRow, type RowKey, rowKeys } from './rows.js';
import type { StateTransaction } from './store.js';
import { countLive } from './tally.js';

export const FOR_GOOD = Number.MAX_SAFE_INTEGER;

/** A clock that runs ahead sweeps rows early. This much error refills no budget and lifts no mark, even without a ledger to ask. */
export const SECONDS_KEPT_PAST_THEIR_END = 400 * 24 * 3600;

/** One mandate of a chain, as the store knows it. */
export interface Link {
  readonly identity: string;
  readonly key: RowKey<MandateRow>;
  /** Its row before any use. */
  readonly blank: MandateRow;
  /** The mandates that it renews. */
  readonly renewed: readonly (Renewed & { readonly key: RowKey<MandateRow> })[];
}

export function linkOf({ token, claims }: Mandate): Link {
  const identity = identityOf(claims);
  const blank = {
    payload: digest(token.split('.')[1] as string),
    until: Math.min(claims.exp + MAX_CLOCK_TOLERANCE, FOR_GOOD),
  };
  // The claim holds ids alone, so it reaches no other issuer's mandates.
  const renewed = renewedBy(claims).map(({ jti, exp, at }) => {
    return { jti, exp, at, key: rowKeys.mandate(identityOf({ iss: claims.iss, jti })) };
  });
  return { identity, key: rowKeys.mandate(identity), blank, renewed };
}

/** Every row that bears on whether these mandates still stand. */
export function standingKeys(links: readonly Link[]): string[] {
  return links.flatMap((link) => [link, ...link.renewed]).map(({ key }) => key);
}

/** Merged into a mandate's row, this revokes it, whether or not the store has seen that mandate. */
export function revocationRow(revokedAt: number): MandateRow {
  return { payload: '', until: 0, revoked: true, revokedAt: Math.max(revokedAt, 0) };
}

export function expiryOf({ revoked, calls, totals, until }: MandateRow): number {
  if (revoked) return FOR_GOOD;
  return calls || totals ? until + SECONDS_KEPT_PAST_THEIR_END : until;
}

/** The row that allows no more than either: revoked if one is, and with the greater spending. */
export function stricter(first: MandateRow | undefined, second: MandateRow, now: number): MandateRow {
  if (!first) return second;
  const revokedAt = Math.min(first.revokedAt ?? Infinity, second.revokedAt ?? Infinity);
  const calls = greaterOfEach(first.calls, second.calls, (one, other) => one > other);
  const rates = greaterOfEach(
    first.rates,
    second.rates,
    (one, other) => countLive(one, now) > countLive(other, now),
  );
  const totals = greaterOfEach(first.totals, second.totals, (one, other) => new Big(one).gt(other));
  return {
    payload: first.payload || second.payload,
    until: Math.max(first.until, second.until),
    ...((first.revoked || second.revoked) && { revoked: true }),
    ...(revokedAt < Infinity && { revokedAt }),
    ...(calls && { calls }),
    ...(rates && { rates }),
    ...(totals && { totals }),
  };
}

export function tighten(
  state: StateTransaction,
  key: RowKey<MandateRow>,
  row: MandateRow,
  now: number,
): void {
  const merged = stricter(getRow(state, key), row, now);
  state.set(key, merged, expiryOf(merged));
}

function greaterOfEach<Value>(
  first: Record<string, Value> | undefined,
  second: Record<string, Value> | undefined,
  exceeds: (one: Value, other: Value) => boolean,
): Record<string, Value> | undefined {
  if (!first || !second) return first ?? second;
  const isGreater = ([name, value]: [string, Value]) =>
    first[name] === undefined || exceeds(value, first[name]);
  return { ...first, ...Object.fromEntries(Object.entries(second).filter(isGreater)) };
}
