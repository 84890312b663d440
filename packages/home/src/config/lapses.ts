import { type Mandate, verifyMandate } from '@actect/act';
import { systemClock } from '@actect/core/internal';
import type { ImportedTrust } from '@actect/mcp-bind';
import type { Home } from '../home.js';
import { revokedAmong } from '../state.js';
import { readTrust } from '../trust.js';
import { type AppliedServer, chainOf, mandatesOf } from './snapshot.js';

/** Why a mandate can no longer be used. `unverifiable` is for one whose key was retired or lost its trust. */
export type Lapse = 'revoked' | 'expired' | 'unverifiable';

/** For each of the servers' mandates, by its token, why it can no longer be used. One that is in force is left out. */
export async function lapsesOf(home: Home, servers: readonly AppliedServer[]): Promise<Map<string, Lapse>> {
  const trust = await readTrust(home);
  const chains = servers.flatMap(mandatesOf).map((mandate) => chainOf({ mandate }));
  const revoked = await revokedAmong(home, chains);
  const lapses = new Map<string, Lapse>();
  for (const [index, [mandate]] of chains.entries()) {
    const lapse = revoked[index] ? 'revoked' : await lapseOf(mandate, trust);
    if (lapse) lapses.set(mandate.token, lapse);
  }
  return lapses;
}

async function lapseOf(mandate: Mandate, { keys, issuers }: ImportedTrust): Promise<Lapse | undefined> {
  if (mandate.claims.exp <= systemClock()) return 'expired';
  return verifyMandate([mandate], keys, { audience: 'unchecked', trustedIssuers: issuers }).then(
    () => undefined,
    () => 'unverifiable',
  );
}
