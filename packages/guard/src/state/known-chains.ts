// The mandates that a home's ledger holds, as rows, so that listing them does not take the whole ledger.
import type { EntryEvidence } from '../evidence/format.js';
import { MAX_CLOCK_TOLERANCE } from '../limits.js';
import { decodeHeld } from '../tokens/identity.js';
import { linkOf } from './mandate-rows.js';
import { getRow, type RowKey } from './rows.js';
import type { StateTransaction } from './store.js';

export const CHAIN_PREFIX = 'v1/chain/';

/** A mandate that was signed in the home can still be renewed, and so must still be found to be revoked. */
const SECONDS_KNOWN_PAST_EXPIRY = 30 * 24 * 3600;

export type KnownRow = Pick<KnownChain, 'tokens' | 'until'>;

export interface KnownChain {
  readonly key: RowKey<KnownRow>;
  /** Leaf first. */
  readonly tokens: string[];
  readonly until: number;
}

/** One for the entry's mandate, and one for each of its ancestors. */
export function knownChainsIn({ chain, granted }: EntryEvidence & { kind: 'mandate' }): KnownChain[] {
  return chain.map((token, index) => {
    const { claims } = decodeHeld(token);
    const until = claims.exp + (granted ? SECONDS_KNOWN_PAST_EXPIRY : MAX_CLOCK_TOLERANCE);
    // By payload, so that a second mandate under the same id cannot take the place of the first.
    return { key: CHAIN_PREFIX + linkOf({ token, claims }).blank.payload, tokens: chain.slice(index), until };
  });
}

/** Runs in a step that has named the rows. */
export function addKnownChains(state: StateTransaction, chains: readonly KnownChain[]): void {
  for (const { key, tokens, until } of chains)
    if (until > (getRow(state, key)?.until ?? 0)) state.set(key, { tokens, until }, until);
}
