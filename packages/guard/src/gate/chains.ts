import { assertMandateCurrent, type VerifiedMandate, verifyMandate } from '@actect/act';
import QuickLRU from 'quick-lru';
import type { ServerSettings } from '../options.js';
import { type Link, linkOf, standingKeys } from '../state/mandate-rows.js';
import { chainDigest } from '../tokens/identity.js';
import type { Trust } from '../trust.js';

/** A verified chain, with all that the guard derives from it worked out once. */
export interface Chain {
  readonly mandate: VerifiedMandate;
  readonly tokens: string[];
  readonly digest: string;
  /** Leaf first. */
  readonly links: readonly Link[];
  readonly keys: readonly string[];
  readonly verifiedAt: number;
}

export async function verifyChain(
  tokens: readonly string[],
  settings: ServerSettings,
  now: number,
): Promise<Chain> {
  const { audience, clockTolerance, maxChainDepth, maxTokenBytes, rules } = settings;
  const { keys, issuers: trustedIssuers } = settings.trust();
  const mandate = await verifyMandate(tokens, keys, {
    audience,
    trustedIssuers,
    now,
    clockTolerance,
    maxChainDepth,
    maxTokenBytes,
    rules,
  });
  const links = mandate.chain.map(linkOf);
  return {
    mandate,
    tokens: [...tokens],
    digest: chainDigest(tokens),
    links,
    keys: standingKeys(links),
    verifiedAt: now,
  };
}

const MAX_CACHED_CHAINS = 1000;
/** A resolver such as did:web may change its answer, so signatures are checked again this often. */
const SECONDS_CACHED = 60;

/** The end of the leaf's signature. It only finds the entry: hashing a whole chain costs far more than comparing it. */
function cacheKey(sent: string): string {
  const comma = sent.indexOf(',');
  return (comma === -1 ? sent : sent.slice(0, comma)).slice(-48);
}

/** Saves checking a chain's signatures on every call. Times are checked on every use all the same. */
export class ChainCache {
  readonly #settings: ServerSettings;
  readonly #chains = new QuickLRU<string, { sent: string; chain: Chain }>({ maxSize: MAX_CACHED_CHAINS });
  #trust: Trust | undefined;

  constructor(settings: ServerSettings) {
    this.#settings = settings;
  }

  /** `sent` is the chain's text as it arrived. It is taken apart only if it is not known. */
  async verify(sent: string, split: (sent: string) => readonly string[], now: number): Promise<Chain> {
    const trust = this.#settings.trust();
    if (trust !== this.#trust) this.#chains.clear();
    this.#trust = trust;

    const key = cacheKey(sent);
    const entry = this.#chains.get(key);
    const known = entry?.sent === sent ? entry.chain : undefined;
    if (known && Math.abs(now - known.verifiedAt) < SECONDS_CACHED) {
      assertMandateCurrent(known.mandate, { now, clockTolerance: this.#settings.clockTolerance });
      return known;
    }
    const chain = await verifyChain(split(sent), this.#settings, now);
    if (trust === this.#trust) this.#chains.set(key, { sent, chain });
    return chain;
  }

  verifyTokens(tokens: readonly string[], now: number): Promise<Chain> {
    return this.verify(tokens.join(','), () => tokens, now);
  }
}
