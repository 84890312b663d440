import { CoreError, KEY_RULES, type KeyRule } from './errors.js';
import type { JwsHeader } from './jws.js';
import type { PublicKey } from './keys.js';
import { quote } from './text.js';
import { systemClock } from './time.js';
import type { MaybePromise } from './types.js';

/** A public key bound to the one identity that may sign with it. Times are Unix seconds. */
export interface OwnedKey {
  readonly owner: string;
  readonly key: PublicKey;
  readonly notBefore?: number;
  /** When the key is retired. What it signed still verifies as of an earlier time. */
  readonly notAfter?: number;
  /**
   * The latest date that a ledger already held when the key was retired, if that is past `notAfter`, as after a
   * clock was set back. Only an audit reads it: no new signature is accepted after `notAfter`.
   */
  readonly usedUntil?: number;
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
  /** Gives `undefined` for a key that it does not know. It checks nothing: {@link resolveKey} does. */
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

export interface ResolveKeyOptions {
  /** The id that the message names. A message without one is refused. */
  kid: string | undefined;
  /** The identity that the key must belong to. Without one, every key is refused. */
  owner: string | undefined;
  /** Unix seconds. Default: the system's time. */
  now?: number;
  header?: JwsHeader;
}

/** Finds a key, and gives it only if it belongs to `owner`, is valid at `now` and is not compromised. */
export async function resolveKey(
  keys: KeyResolver,
  { kid, owner, now = systemClock(), header }: ResolveKeyOptions,
): Promise<OwnedKey> {
  if (typeof kid !== 'string') throw new CoreError('KEY_UNKNOWN', 'no key is named');
  if (typeof owner !== 'string') throw new CoreError('KEY_OWNER', `no owner is named for key ${quote(kid)}`);
  const query = { kid, owner, now, header };
  const found = await keys.resolve(query);
  assertKeyUsable(found, query, (rule, detail) => new CoreError(rule, detail));
  return found;
}

/** Tells a refusal of {@link resolveKey} from a resolver's own failure. */
export function isKeyRefusal(error: unknown): error is CoreError {
  return error instanceof CoreError && KEY_RULES.includes(error.code as KeyRule);
}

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
