// The mandates that a home knows: those that were signed in it, and those that its guards have seen.
import { existsSync } from 'node:fs';
import { verifyMandate } from '@actect/act';
import { quote, systemClock } from '@actect/core/internal';
import type { GuardStore } from '@actect/guard';
import {
  CHAIN_PREFIX,
  checkStanding,
  eventsOfEntry,
  identitiesEndedWith,
  identityOf,
  type KnownRow,
  linkOf,
  listRows,
  standingKeys,
} from '@actect/guard/internal';
import { chainOf, mandatesOf, readSnapshot } from './config/snapshot.js';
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
  /** The server of actect.yaml that runs under it. */
  readonly server?: string;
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

/**
 * Oldest first. One that was signed here is known until 30 days after its expiry, and any other until it expires. That
 * of an applied server is known for as long as it could be renewed, even if `apply` was killed before it recorded it.
 */
export async function knownMandates(home: Home): Promise<KnownMandate[]> {
  home.assertExists();
  return hasMandates(home) ? closing(openState(home), (state) => mandatesIn(home, state)) : [];
}

/** False for a home in which nothing was signed or used, where a command that only looks should create nothing. */
export function hasMandates(home: Home): boolean {
  return hasState(home) || existsSync(home.snapshotPath);
}

export async function mandatesIn(home: Home, state: GuardStore): Promise<KnownMandate[]> {
  // No guard runs from a damaged snapshot, and the way to mend one begins with revoking what the ledger knows.
  const { servers } = await readSnapshot(home).catch(() => ({ servers: [] }));
  const now = Math.floor(systemClock());
  const applied = new Map(
    servers.flatMap((server) => mandatesOf(server).map((mandate) => [mandate, server.name] as const)),
  );
  const chains = [...applied.keys()].map((mandate) => chainOf({ mandate }));
  for await (const { row } of listRows<KnownRow>(state, CHAIN_PREFIX, now))
    if (!applied.has(row.tokens[0] as string)) chains.push(decodeChain(row.tokens));
  const known: KnownMandate[] = [];
  for (const chain of chains.sort(([left], [right]) => left.claims.iat - right.claims.iat)) {
    const links = chain.map(linkOf);
    const rows = await state.read([...standingKeys(links), fileKey(chain)], now);
    const isRevoked = checkStanding(rows, { links })?.code === 'MCP_MANDATE_REVOKED';
    const status = isRevoked ? 'revoked' : chain[0].claims.exp <= now ? 'expired' : 'live';
    const file = rows.get(fileKey(chain)) as string | undefined;
    known.push({ chain, status, file, server: applied.get(chain[0].token) });
  }
  return known;
}

/** The one known mandate whose id is this, or begins with it. */
export function findMandate(known: readonly KnownMandate[], id: string): HeldChain | undefined {
  const fits = (jti: string) => jti === id || (id.length >= MIN_ID_LENGTH && jti.startsWith(id));
  const found = known.filter(({ chain }) => fits(chain[0].claims.jti));
  if (new Set(found.map(({ chain }) => identityOf(chain[0].claims))).size > 1)
    throw usageError(
      `several mandates have an id that begins ${quote(id)}; give more of it, or the mandate's file`,
    );
  return found[0]?.chain;
}

/** Whether a later renewal of this mandate is revoked. Each renewal names only its latest few forerunners. */
export async function isLineRevoked(home: Home, [{ claims }]: HeldChain): Promise<boolean> {
  const line = new Set([identityOf(claims)]);
  for (const { chain, status } of await knownMandates(home)) {
    const [own, ...renewed] = identitiesEndedWith(chain[0].claims);
    if (!renewed.some((identity) => line.has(identity))) continue;
    if (status === 'revoked') return true;
    line.add(own as string);
  }
  return false;
}
