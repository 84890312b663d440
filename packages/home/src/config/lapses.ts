import { type Mandate, verifyMandate } from '@actect/act';
import { systemClock } from '@actect/core/internal';
import type { ImportedTrust } from '@actect/mcp-bind';
import type { Home } from '../home.js';
import { revokedAmong } from '../state.js';
import { readTrust } from '../trust.js';
import { type AppliedServer, chainOf } from './snapshot.js';

/** Why a mandate can no longer be used. `unverifiable` is for one whose key was retired or lost its trust. */
export type Lapse = 'revoked' | 'expired' | 'unverifiable';

/** By a server's name, why its mandate can no longer be used. A server whose mandate is in force is left out. */
export async function lapsesOf(home: Home, servers: readonly AppliedServer[]): Promise<Map<string, Lapse>> {
  const trust = await readTrust(home);
  const revoked = await revokedAmong(home, servers.map(chainOf));
  const lapses = new Map<string, Lapse>();
  for (const [index, server] of servers.entries()) {
    const lapse = revoked[index] ? 'revoked' : await lapseOf(chainOf(server)[0], trust);
    if (lapse) lapses.set(server.name, lapse);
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
