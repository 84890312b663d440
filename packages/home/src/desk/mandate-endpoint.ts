// Hands an agent on another machine the mandate that `apply` or `renew` signed for it. It signs nothing itself.
import { ActectError } from '@actect/core';
import { quote } from '@actect/core/internal';
import type { SideEndpoint } from '@actect/gateway/internal';
import { McpBindError } from '@actect/guard';
import type { AppliedServers } from '../config/served.js';
import { type AppliedServer, DEFAULT_HOLD_SECONDS, mandatesOf, subjectOf } from '../config/snapshot.js';
import type { Home } from '../home.js';
import { followTrust } from '../trust.js';
import { assertMeantForUs, authenticate, reply, STRANGER } from './asked.js';
import type { AppliedMandate } from './wire.js';

/**
 * Gives the endpoint of a server by its name. It keeps no record of requests against replay: a mandate is of no use
 * without its agent's key, and whoever could copy the request could also read the mandate in that agent's calls.
 */
export async function openMandateEndpoints(
  home: Home,
  applied: AppliedServers,
): Promise<(name: string) => SideEndpoint> {
  const trustFile = await followTrust(home);
  const indexes = new WeakMap<AppliedServer, Map<string, string>>();
  function mandateOf(agent: string, server: AppliedServer): string | undefined {
    if (!indexes.has(server))
      indexes.set(server, new Map(mandatesOf(server).map((mandate) => [subjectOf(mandate), mandate])));
    return indexes.get(server)?.get(agent);
  }
  function answer(agent: string, name: string, server: AppliedServer | undefined): AppliedMandate {
    const mandate = server && mandateOf(agent, server);
    if (mandate)
      return { mandate, mode: server.settings.mode, hold: server.settings.hold ?? DEFAULT_HOLD_SECONDS };
    throw new McpBindError(
      'MCP_MANDATE_MISSING',
      `${quote(agent)} has no mandate for a server named ${quote(name)}; list it under "agents" in the gateway's actect.yaml, and run "actect apply" there`,
    );
  }

  return (name) => ({
    async handle(request, isOwnUrl) {
      const [trust, servers] = await Promise.all([trustFile.latest(), applied.latest()]).catch(() => []);
      if (!trust || !servers) return reply(503, { error: UNREADABLE });
      const known = await authenticate(request, trust).catch(() => undefined);
      if (!known) return reply(403, { error: STRANGER });
      try {
        assertMeantForUs(known.asked, isOwnUrl);
        return reply(200, { result: answer(known.asked.iss, name, servers.get(name)) });
      } catch (error) {
        if (!(error instanceof ActectError)) throw error;
        return reply(403, { error: { code: error.code, message: error.message } });
      }
    },
  });
}

const UNREADABLE = {
  code: 'MCP_GUARD_FAILED',
  message: 'it cannot read its trust file or its configuration',
};
