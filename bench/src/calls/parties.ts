// The keys and the mandate of a guarded call, as plain JSON that can be sent to another process.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { issueMandate } from '@actect/act';
import { generateKey, Keyring } from '@actect/core';
import { openHome } from '@actect/home';
import { SESSION_ACTIONS } from '@actect/mcp-bind';
import { CALL } from './tool.js';

export const AUDIENCE = 'https://tools.example.org/mcp';
export const ISSUER = 'mailto:ada@example.org';
export const AGENT = 'spiffe://example.org/agents/researcher';

const args = { query: { max_length: 200 }, limit: { range: { min: 1, max: 50 } } };

export type Parties = Awaited<ReturnType<typeof createParties>>;

export async function createParties() {
  const [user, agent, server] = [await generateKey(), await generateKey(), await generateKey()];
  const keyring = new Keyring([
    { owner: ISSUER, key: user.publicKey },
    { owner: AGENT, key: agent.publicKey },
    { owner: AUDIENCE, key: server.publicKey },
  ]);
  const { token } = await issueMandate(
    {
      iss: ISSUER,
      sub: AGENT,
      aud: AUDIENCE,
      task: { purpose: 'Summarise the quarterly reports' },
      lifetime: 24 * 3600,
      cap: [
        SESSION_ACTIONS.initialize,
        SESSION_ACTIONS.other,
        { action: `mcp.${CALL.name}`, constraints: { args, max_calls: 1e6 } },
      ],
    },
    user,
  );
  return {
    mandate: token,
    trust: { ...keyring.toJSON(), issuers: [ISSUER] },
    agentKey: agent.exportJwk(),
    serverKey: server.exportJwk(),
    logKey: (await generateKey('EdDSA')).exportJwk(),
  };
}

/** The same terms, in a new home. */
export async function createHomeParties(dir: string): Promise<Parties> {
  const home = await openHome({ dir, create: true });
  const policy = { version: 1, tools: { [CALL.name]: { args, max_calls: 1e6 } } };
  const { token } = await home.grant({ to: 'agent', policy });
  await home.close();
  const read = (name: string) => JSON.parse(readFileSync(join(dir, name), 'utf8'));
  const [agentKey, serverKey, logKey] = ['agent', 'server', 'log'].map((name) => read(`keys/${name}.jwk`));
  return { mandate: token, trust: read('trust.json'), agentKey, serverKey, logKey };
}
