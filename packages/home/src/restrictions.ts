// Marks and the pause, which restrict every guard of a home until an operator lifts them.
import { systemClock } from '@actect/core/internal';
import { type Directive, type Restrictions, signDirective } from '@actect/guard';
import { readRestrictions } from '@actect/guard/internal';
import type { Home } from './home.js';
import { requireIdentity } from './identities.js';
import { type LocalKey, requireKey } from './keys.js';
import { oversee } from './oversight.js';
import { hasState, openState } from './state.js';
import { closing } from './storage.js';
import { readTrust } from './trust.js';

export async function restrictionsIn(home: Home): Promise<Restrictions> {
  home.assertExists();
  if (!hasState(home)) return { marks: [] };
  return closing(openState(home), (state) => readRestrictions(state, Math.floor(systemClock())));
}

/** Signs with the key `as`, or else with an operator's. `aud` names the server of the home that is to take it. */
export async function signDirectiveIn(
  home: Home,
  directive: Directive,
  { as, aud = 'server' }: { as?: string; aud?: string } = {},
): Promise<string> {
  const { owner, key } = await operatorKey(home, as);
  const audience = await requireIdentity(home, await readTrust(home), aud);
  return signDirective(directive, key, { iss: owner, audience });
}

export async function operatorKey(home: Home, as: string | undefined): Promise<LocalKey> {
  const { operators = [] } = await readTrust(home);
  return requireKey(home, as ? [as] : operators, 'act as an operator');
}

/** A home takes only those for its own `server`, so that one for another home does nothing here. */
export async function submitDirectiveIn(home: Home, token: string): Promise<void> {
  const audience = await requireIdentity(home, await readTrust(home), 'server');
  await oversee(home, audience, (overseer) => overseer.submitDirective(token));
}
