// Renews the mandates of the snapshot. It signs what was applied, and never reads actect.yaml.
import { ActectError } from '@actect/core';
import { quote } from '@actect/core/internal';
import { lastSeen } from '../definitions.js';
import { renewChain } from '../delegating.js';
import { describeError } from '../errors.js';
import type { Home } from '../home.js';
import type { HeldChain } from '../mandate-file.js';
import { revokedAmong } from '../state.js';
import { commitSnapshot, settledSnapshot } from './commit.js';
import { lastPins, pinnedAs } from './pinning.js';
import { type AppliedServer, chainOf, mandatesOf, requireServer, withConfigLock } from './snapshot.js';

export interface RenewedServer {
  readonly server: string;
  readonly chain: HeldChain;
  /** The token whose place it takes. */
  readonly former: string;
}

/** Renews the mandate of each of the server's agents, unless it is revoked. */
export function renewServer(home: Home, name: string, ttl?: number): Promise<RenewedServer[]> {
  return withConfigLock(home, async () => {
    const snapshot = await settledSnapshot(home);
    const renewed: RenewedServer[] = [];
    for (const held of await unrevoked(home, [requireServer(home, snapshot, name)]))
      renewed.push(await renewalOf(home, held, ttl));
    if (renewed.length === 0) {
      const advice = `to allow it again, run "${home.command('apply')}"`;
      throw new ActectError('MCP_MANDATE_REVOKED', `the mandate of ${quote(name)} is revoked; ${advice}`);
    }
    await commit(home, snapshot.servers, renewed);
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
    const renewed: RenewedServer[] = [];
    for (const held of await unrevoked(home, servers)) {
      try {
        renewed.push(await renewalOf(home, held, ttl));
      } catch (error) {
        onFailure();
        const agent = held.chain[0].claims.sub;
        home.notes.note(
          `the server ${quote(held.server.name)} is NOT renewed for ${agent}: ${describeError(error)}`,
        );
      }
    }
    if (renewed.length > 0) await commit(home, servers, renewed);
    return renewed;
  });
}

interface HeldMandate {
  readonly server: AppliedServer;
  readonly chain: HeldChain;
}

async function unrevoked(home: Home, servers: readonly AppliedServer[]): Promise<HeldMandate[]> {
  const held = servers.flatMap((server) =>
    mandatesOf(server).map((mandate) => ({ server, chain: chainOf({ mandate }) })),
  );
  const revoked = await revokedAmong(
    home,
    held.map(({ chain }) => chain),
  );
  return held.filter((_, index) => !revoked[index]);
}

/** It pins the definitions that were first seen since the mandate was signed, and never replaces a pin. */
async function renewalOf(home: Home, { server, chain }: HeldMandate, ttl?: number): Promise<RenewedServer> {
  const { aud, cap } = chain[0].claims;
  const seen = server.settings.pin === false ? undefined : lastSeen(home, aud as string);
  const pinned = seen ? pinnedAs(cap, seen, lastPins(cap, seen), []) : cap;
  return {
    server: server.name,
    former: chain[0].token,
    chain: await renewChain(home, chain, { ttl, cap: pinned }),
  };
}

function commit(
  home: Home,
  servers: readonly AppliedServer[],
  renewed: readonly RenewedServer[],
): Promise<void> {
  const tokens = new Map(renewed.map(({ former, chain }) => [former, chain[0].token]));
  const latest = (mandate: string) => tokens.get(mandate) ?? mandate;
  return commitSnapshot(
    home,
    servers.map((server) => ({
      ...server,
      mandate: latest(server.mandate),
      agentMandates: server.agentMandates?.map(latest),
    })),
    { record: [...tokens.values()], revoke: [] },
  );
}
