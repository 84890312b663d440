// Trust tier 3, draft-nennemann-act-01 §5: an identifier that is its own key.
import type { KeyResolver, OwnedKey, PrivateKey, PublicKey, Signer } from '@actect/core';
import { quote } from '@actect/core/internal';
import QuickLRU from 'quick-lru';
import { ActError } from '../errors.js';
import { decodeMultikey, encodeMultikey } from './multikey.js';

const PREFIX = 'did:key:';

export function didKey(key: PublicKey): string {
  return PREFIX + encodeMultikey(key);
}

const keyIdOf = (did: string) => `${did}#${did.slice(PREFIX.length)}`;

export interface DidKeySigner extends Signer {
  /** The name to put in `sub` or `iss`. */
  readonly did: string;
}

/** The same key under the `kid` that {@link didKeyResolver} expects. */
export function didKeySigner(key: Signer & Pick<PrivateKey, 'publicKey'>): DidKeySigner {
  const did = didKey(key.publicKey);
  return { did, alg: key.alg, kid: keyIdOf(did), sign: (message) => key.sign(message) };
}

export interface DidKeyResolverOptions {
  /** The most keys kept ready for use. Default 1,000. */
  maxEntries?: number;
}

/** Resolves any `did:key`. That says who signed; only a mandate gives the signer authority. */
export function didKeyResolver({ maxEntries = 1000 }: DidKeyResolverOptions = {}): KeyResolver {
  const cache = new QuickLRU<string, OwnedKey>({ maxSize: maxEntries });

  async function decode(did: string, kid: string): Promise<OwnedKey> {
    const key = await decodeMultikey(did.slice(PREFIX.length), kid);
    if (!key) throw new ActError('ACT_DID_MALFORMED', `${quote(did)} is not an Ed25519 or P-256 key`);
    const found = { owner: did, key };
    cache.set(did, found);
    return found;
  }

  return {
    resolve({ kid }) {
      const did = kid.slice(0, kid.indexOf('#'));
      // One spelling only, so that a keyring's entry for this `kid` cannot be sidestepped.
      if (!did.startsWith(PREFIX) || kid !== keyIdOf(did)) return undefined;
      return cache.get(did) ?? decode(did, kid);
    },
  };
}
