// The mandates that a home knows: those that were signed in it, and those that its guards have seen.
import { verifyMandate } from '@actect/act';
import { quote, systemClock } from '@actect/core/internal';
import type { GuardStore } from '@actect/guard';
import {
  CHAIN_PREFIX,
  checkStanding,
  eventsOfEntry,
  identityOf,
  type KnownRow,
  linkOf,
  listRows,
  standingKeys,
} from '@actect/guard/internal';
import { describeError, usageError } from './errors.js';
import { absolutePath, STANDARD_STREAM } from './files.js';
import type { Home } from './home.js';
import { decodeChain, type HeldChain } from './mandate-file.js';
import { hasState, openState } from './state.js';
import { closing } from './storage.js';
import { readTrust } from './trust.js';

export interface KnownMandate {
  readonly chain: HeldChain;
  /** `revoked` includes a mandate whose ancestor or renewal was revoked. */
  readonly status: 'live' | 'expired' | 'revoked';
  /** Where it was written. This is not in the ledger, which outsiders read, so a lost store forgets it. */
  readonly file?: string;
}

const fileKey = ([{ claims }]: HeldChain) => `v1/file/${identityOf(claims)}`;
const SECONDS_FILE_IS_KNOWN = 31 * 24 * 3600;
const MIN_ID_LENGTH = 6;

/**
 * Records a mandate that was just signed, so that it can be listed and revoked before it is used. A mandate is good
 * without that, so a home whose ledger is out of reach only says so.
 */
export async function recordMandate(home: Home, chain: HeldChain, file?: string): Promise<void> {
  const now = Math.floor(systemClock());
  const [{ claims }] = chain;
  const { keys, issuers: trustedIssuers } = await readTrust(home);
  // This home's guards would refuse it, and its audit could not verify it.
  const options = { audience: 'unchecked', trustedIssuers, now: claims.iat } as const;
  if (!(await verifyMandate(chain, keys, options).catch(() => false))) return;
  const entry = { kind: 'mandate' as const, chain: chain.map(({ token }) => token), granted: true as const };
  await closing(openState(home), async (state) => {
    await state.appendGroup(eventsOfEntry(claims.iss, entry, now));
    if (file === undefined || file === STANDARD_STREAM) return;
    await state.transact([], now, (rows) =>
      rows.set(fileKey(chain), absolutePath(file), claims.exp + SECONDS_FILE_IS_KNOWN),
    );
  }).catch((error) =>
    home.notes.note(
      `the mandate works, but this home will not list it until it is used: ${describeError(error)}`,
    ),
  );
}

/** Oldest first. One that was signed here is known until 30 days after its expiry, and any other until it expires. */
export async function knownMandates(home: Home): Promise<KnownMandate[]> {
  home.assertExists();
  return hasState(home) ? closing(openState(home), mandatesIn) : [];
}

export async function mandatesIn(state: GuardStore): Promise<KnownMandate[]> {
  const now = Math.floor(systemClock());
  const chains: HeldChain[] = [];
  for await (const { row } of listRows<KnownRow>(state, CHAIN_PREFIX, now))
    chains.push(decodeChain(row.tokens));
  const known: KnownMandate[] = [];
  for (const chain of chains.sort(([left], [right]) => left.claims.iat - right.claims.iat)) {
    const links = chain.map(linkOf);
    const rows = await state.read([...standingKeys(links), fileKey(chain)], now);
    const isRevoked = checkStanding(rows, { links })?.code === 'MCP_MANDATE_REVOKED';
    const status = isRevoked ? 'revoked' : chain[0].claims.exp <= now ? 'expired' : 'live';
    known.push({ chain, status, file: rows.get(fileKey(chain)) as string | undefined });
  }
  return known;
}

/** The one known mandate whose id is this, or begins with it. */
export function findMandate(known: readonly KnownMandate[], id: string): HeldChain | undefined {
  const fits = (jti: string) => jti === id || (id.length >= MIN_ID_LENGTH && jti.startsWith(id));
  const [first, second] = known.filter(({ chain }) => fits(chain[0].claims.jti));
  if (second)
    throw usageError(
      `several mandates have an id that begins ${quote(id)}; give more of it, or the mandate's file`,
    );
  return first?.chain;
}
