import type { JwsHeader } from './jws.js';
import type { PublicKey } from './keys.js';
import { quote } from './text.js';
import type { MaybePromise } from './types.js';

/** A public key bound to the one identity that may sign with it. Times are Unix seconds. */
export interface OwnedKey {
  readonly owner: string;
  readonly key: PublicKey;
  readonly notBefore?: number;
  /** When the key is retired. What it signed still verifies as of an earlier time. */
  readonly notAfter?: number;
  /** Nothing that a compromised key signed verifies as of any time, since a thief can backdate. */
  readonly compromised?: boolean;
}

/** What a message says about its signer. None of it is verified yet. */
export interface KeyQuery {
  readonly kid: string;
  /** The identity that the key must belong to. */
  readonly owner: string;
  /** The time of verification, in Unix seconds. */
  readonly now: number;
  /** The JOSE header, when the message is a token. */
  readonly header?: JwsHeader;
}

export interface KeyResolver {
  /** Gives `undefined` for a key that it does not know. The caller checks owner and validity. */
  resolve(query: KeyQuery): MaybePromise<OwnedKey | undefined>;
  /** Whether this key is known to be stolen, under whatever `kid` and owner. For {@link combineResolvers}. */
  isCompromised?(key: PublicKey): boolean;
}

/**
 * Asks each resolver in turn. A key that any of them knows to be compromised comes back marked so, since
 * a thief chooses the `kid` and with it the resolver.
 */
export function combineResolvers(...resolvers: KeyResolver[]): KeyResolver {
  const isCompromised = (key: PublicKey) => resolvers.some((resolver) => resolver.isCompromised?.(key));
  return {
    isCompromised,
    async resolve(query) {
      for (const resolver of resolvers) {
        const found = await resolver.resolve(query);
        if (found) return isCompromised(found.key) ? { ...found, compromised: true } : found;
      }
      return undefined;
    },
  };
}

export type KeyRule = 'KEY_UNKNOWN' | 'KEY_OWNER' | 'KEY_COMPROMISED' | 'KEY_NOT_YET_VALID' | 'KEY_RETIRED';

/**
 * Returns only if the key speaks for the query's owner at its time. The verifier's time counts and
 * the message's own does not, because whoever holds a retired key can write any date.
 */
export function assertKeyUsable(
  found: OwnedKey | undefined,
  { kid, owner, now }: KeyQuery,
  refuse: (rule: KeyRule, detail: string) => Error,
): asserts found is OwnedKey {
  if (!found) throw refuse('KEY_UNKNOWN', `no trusted key has the id ${quote(kid)}`);
  if (found.owner !== owner)
    throw refuse('KEY_OWNER', `key ${quote(kid)} does not belong to ${quote(owner)}`);
  if (found.compromised) throw refuse('KEY_COMPROMISED', `key ${quote(kid)} is marked as compromised`);
  if (found.notBefore !== undefined && !(now >= found.notBefore)) {
    throw refuse('KEY_NOT_YET_VALID', `key ${quote(kid)} is not valid yet`);
  }
  if (found.notAfter !== undefined && !(now < found.notAfter)) {
    throw refuse('KEY_RETIRED', `key ${quote(kid)} is retired`);
  }
}
