// Renews the mandates of the snapshot. It signs what was applied, and never reads actect.yaml.
import { ActectError } from '@actect/core';
import { quote } from '@actect/core/internal';
import { lastSeen } from '../definitions.js';
import { renewChain } from '../delegating.js';
import { describeError } from '../errors.js';
import type { Home } from '../home.js';
import type { HeldChain } from '../mandate-file.js';
import { isRevoked, revokedAmong } from '../state.js';
import { commitSnapshot, settledSnapshot } from './commit.js';
import { lastPins, pinnedAs } from './pinning.js';
import { type AppliedServer, chainOf, requireServer, withConfigLock } from './snapshot.js';

export interface RenewedServer {
  readonly server: string;
  readonly chain: HeldChain;
}

export function renewServer(home: Home, name: string, ttl?: number): Promise<RenewedServer> {
  return withConfigLock(home, async () => {
    const snapshot = await settledSnapshot(home);
    const server = requireServer(home, snapshot, name);
    if (await isRevoked(home, chainOf(server))) {
      const advice = `to allow it again, run "${home.command('apply')}"`;
      throw new ActectError('MCP_MANDATE_REVOKED', `the mandate of ${quote(name)} is revoked; ${advice}`);
    }
    const renewed = await renewalOf(home, server, ttl);
    await commit(home, snapshot.servers, [renewed]);
    return renewed;
  });
}

/** Passes over a revoked mandate. One that cannot be renewed does not hold up the rest. */
export function renewServers(
  home: Home,
  ttl: number | undefined,
  onFailure: () => void,
): Promise<RenewedServer[]> {
  return withConfigLock(home, async () => {
    const { servers } = await settledSnapshot(home);
    const revoked = await revokedAmong(home, servers.map(chainOf));
    const renewed: RenewedServer[] = [];
    for (const server of servers.filter((_, index) => !revoked[index])) {
      try {
        renewed.push(await renewalOf(home, server, ttl));
      } catch (error) {
        onFailure();
        home.notes.note(`the server ${quote(server.name)} is NOT renewed: ${describeError(error)}`);
      }
    }
    if (renewed.length > 0) await commit(home, servers, renewed);
    return renewed;
  });
}

/** It pins the definitions that were first seen since the mandate was signed, and never replaces a pin. */
async function renewalOf(home: Home, server: AppliedServer, ttl?: number): Promise<RenewedServer> {
  const chain = chainOf(server);
  const { aud, cap } = chain[0].claims;
  const seen = server.settings.pin === false ? undefined : lastSeen(home, aud as string);
  const pinned = seen ? pinnedAs(cap, seen, lastPins(cap, seen), []) : cap;
  return { server: server.name, chain: await renewChain(home, chain, { ttl, cap: pinned }) };
}

function commit(
  home: Home,
  servers: readonly AppliedServer[],
  renewed: readonly RenewedServer[],
): Promise<void> {
  const tokens = new Map(renewed.map(({ server, chain }) => [server, chain[0].token]));
  return commitSnapshot(
    home,
    servers.map((server) => ({ ...server, mandate: tokens.get(server.name) ?? server.mandate })),
    { record: [...tokens.values()], revoke: [] },
  );
}
