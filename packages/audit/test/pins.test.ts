// A guard that ran a changed tool is found out by the digest that it recorded, or failed to record.
import { digestJson } from '@actect/core';
import { expect, test } from 'vitest';
import { allow, audit, createWorld, errorsOf, TOOL } from './world.js';

async function callUnder(pinned) {
  const world = createWorld();
  const server = await world.server();
  const mandate = await world.grant([{ action: 'mcp.search', constraints: { pin: digestJson(pinned) } }]);
  await world.agent(mandate).call(server, 'search');
  return server.copy();
}
const EARLIER = { ...TOOL, description: 'Searched.' };

test.each([
  ['ran', TOOL, { text: expect.stringContaining('only while its definition is the pinned one') }],
  ['was refused', EARLIER, { code: 'MCP_TOOL_CHANGED', name: 'pin', confirmed: true }],
])('a pinned call that %s verifies, and the run says why', async (_how, pinned, rule) => {
  const { status, run } = await audit((await callUnder(pinned)).source(), { run: true });
  expect(status).toBe('verified');
  expect(run.calls).toMatchObject([{ rule }]);
});

test.each([
  ['its digest', {}],
  ['no digest', { definition: undefined }],
])('a guard that ran a changed tool and recorded %s is caught', async (_how, more) => {
  const cheated = await (await callUnder(EARLIER)).rewritten((events) => allow(events, 0, more));
  expect(errorsOf(await audit(cheated.source()))).toMatchObject([
    { code: 'AUDIT_OUTSIDE_MANDATE', message: expect.stringContaining('not the one that the mandate pins') },
  ]);
});
