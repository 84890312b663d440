// A renewal is a new mandate with the same terms. It names those that it renews in a claim of our own, so that
// revoking it ends them too, and so that it is refused if one of them had been revoked before it was renewed.
import type { MandateClaims } from '@actect/act';
import type { JsonObject } from '@actect/core';
import { isJsonObject } from '@actect/core/internal';
import { identityOf } from '../tokens/identity.js';

const RENEWS_CLAIM = 'actect.renews';

/** An earlier mandate of the same issuer, with the time at which it was renewed. */
export type Renewed = { jti: string; exp: number; at: number };

/** The latest few are named even if they seem to have expired, since the issuer's clock may be wrong. */
const ALWAYS_NAMED = 4;
/** Each costs about 100 bytes in every request, and a row to read in every step. */
const MAX_NAMED = 16;

const isRenewed = (entry: unknown): entry is Renewed =>
  isJsonObject(entry) && typeof entry.jti === 'string' && [entry.exp, entry.at].every(Number.isSafeInteger);

/** Latest first. */
export function renewedBy(claims: MandateClaims): Renewed[] {
  const claim = claims[RENEWS_CLAIM];
  return Array.isArray(claim) ? claim.slice(0, MAX_NAMED).filter(isRenewed) : [];
}

/** The claim for a renewal of this mandate, and the live mandates for which it has no room. */
export function renewalOf(
  claims: MandateClaims,
  now: number,
): { extensions: JsonObject; unnamed: Renewed[] } {
  const earlier = [{ jti: claims.jti, exp: claims.exp, at: Math.floor(now) }, ...renewedBy(claims)];
  const needed = earlier.filter(({ exp }, index) => index < ALWAYS_NAMED || exp > now);
  return { extensions: { [RENEWS_CLAIM]: needed.slice(0, MAX_NAMED) }, unnamed: needed.slice(MAX_NAMED) };
}

/** The identities of a mandate and of those that it renews, all of which its revocation ends. */
export function identitiesEndedWith(claims: MandateClaims): string[] {
  return [claims, ...renewedBy(claims)].map(({ jti }) => identityOf({ iss: claims.iss, jti }));
}
