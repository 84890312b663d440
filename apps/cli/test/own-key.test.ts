import { expect, test } from 'vitest';
import { eventually, PROBE, Site } from './helpers.js';

test("a guard says at its start that its key is another owner's", async () => {
  const site = await Site.create();
  const agentKey = JSON.parse(site.read('home/keys/agent.jwk'));
  site.write('home/keys/server.jwk', JSON.stringify({ ...agentKey, owner: 'server@test' }));
  const gateway = await site.serve('--', ...PROBE);
  await eventually(() => expect(gateway.stderr).toMatch(/belongs to "agent@test".*MCP_OPTIONS/));
});
