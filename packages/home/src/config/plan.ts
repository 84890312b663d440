// Works out what `apply` would change, and changes nothing. The mandates that it signs exist only in memory.
import { isDeepStrictEqual } from 'node:util';
import { type Mandate, verifyMandate } from '@actect/act';
import { systemClock } from '@actect/core/internal';
import type { ImportedTrust } from '@actect/mcp-bind';
import { codeOf } from '../errors.js';
import { signMandate } from '../granting.js';
import type { Home } from '../home.js';
import { chosenActions } from '../policy/capabilities.js';
import { revokedAmong } from '../state.js';
import { readTrust } from '../trust.js';
import type { Config, ConfiguredServer } from './file.js';
import { serverAudience } from './server-keys.js';
import { type AppliedServer, chainOf, type Snapshot } from './snapshot.js';

/** Why a mandate can no longer be used. `unverifiable` is for one whose key was retired or lost its trust. */
export type Lapse = 'revoked' | 'expired' | 'unverifiable';

export interface ServerChange {
  readonly name: string;
  /** Absent for a server that is added. */
  readonly before?: AppliedServer;
  /** Absent for a server that is removed. */
  readonly after?: AppliedServer;
  /** Why a server that stays gets a new mandate, if it does. */
  readonly reason?: Lapse | 'policy' | 'ttl';
  /** What the policy's author probably did not mean. */
  readonly warnings: readonly string[];
}

export interface Plan {
  /** Every server of the file, as it would run. */
  readonly servers: readonly AppliedServer[];
  /** Empty if the guards already run what the file says. */
  readonly changes: readonly ServerChange[];
}

export async function planApply(
  home: Home,
  config: Config,
  snapshot: Snapshot,
  only?: readonly string[],
): Promise<Plan> {
  const isChosen = ({ name }: { name: string }) => only?.includes(name) ?? true;
  const applied = new Map(snapshot.servers.filter(isChosen).map((server) => [server.name, server]));
  const lapses = await lapsesOf(home, snapshot.servers);
  const planned: (ServerChange & { after: AppliedServer })[] = [];
  for (const server of config.servers.filter(isChosen)) {
    planned.push(await planServer(home, server, applied.get(server.name), lapses.get(server.name)));
    applied.delete(server.name);
  }
  const removed = [...applied.values()].map((before) => ({ name: before.name, before, warnings: [] }));
  return {
    servers: [
      ...snapshot.servers.filter((server) => !isChosen(server)),
      ...planned.map(({ after }) => after),
    ],
    changes: [...planned.filter(({ before, after }) => !isDeepStrictEqual(before, after)), ...removed],
  };
}

async function planServer(home: Home, server: ConfiguredServer, before?: AppliedServer, lapse?: Lapse) {
  const { name, policy, settings } = server;
  const warnings: string[] = [];
  const allowNone = chosenActions(policy).length + policy.ask.length === 0;
  const candidate = await signMandate(
    home.withNotes({ ...home.notes, note: (warning) => void warnings.push(warning) }),
    policy,
    {
      to: 'agent',
      allowNone,
      server: { audience: await serverAudience(home, name), hasLocalFiles: settings.files !== 'remote' },
    },
  ).catch((error) => {
    throw /^(CLI_USAGE$|ACT_)/.test(codeOf(error) ?? '') ? server.policyError(error) : error;
  });
  if (allowNone && settings.mode === 'enforce')
    warnings.push(
      'its policy allows no tool, so every call is refused; give it a "policy", or "mode: observe"',
    );
  const reason = before && reasonToSign(before, candidate, policy.ttl, lapse);
  const mandate = before && !reason ? before.mandate : candidate.token;
  return { name, before, after: { name, mandate, ttl: policy.ttl, settings }, reason, warnings };
}

function reasonToSign(before: AppliedServer, candidate: Mandate, ttl: number, lapse?: Lapse) {
  if (!isDeepStrictEqual(termsOf(chainOf(before)[0]), termsOf(candidate))) return 'policy' as const;
  return lapse ?? (before.ttl === ttl ? undefined : ('ttl' as const));
}

/** What a mandate says, apart from what differs each time that it is signed. */
function termsOf({ claims }: Mandate): unknown {
  const {
    jti: _jti,
    wid: _wid,
    iat: _iat,
    nbf: _nbf,
    exp: _exp,
    'actect.renews': _renews,
    ...terms
  } = claims;
  // The order of tools means nothing. That of one tool's alternatives does, and a stable sort keeps it.
  const cap = [...claims.cap].sort((a, b) => Number(a.action > b.action) - Number(a.action < b.action));
  const asked = [...(claims.oversight?.requires_approval_for ?? [])].sort();
  return JSON.parse(JSON.stringify({ ...terms, cap, oversight: asked }));
}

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
