import { fileURLToPath } from 'node:url';
import { digestJson } from '@actect/core';
import { applyConfig } from '@actect/home/internal/config/apply';
import { keepDefinitions } from '@actect/home/internal/definitions';
import { Home } from '@actect/home/internal/home';
import { expect, test } from 'vitest';
import { ConfiguredSite } from './configured.ts';

const CHANGING = fileURLToPath(new URL('fixtures/changing-server.js', import.meta.url));
const allowing = (tools) => ({ policy: { version: 2, tools } });
const pinOf = (site, name) =>
  site.applied(name).claims.cap.find(({ action }) => action.endsWith('tidy')).constraints?.pin;

test('it pins what a guard has seen, and only a person accepts a change', async () => {
  const site = await ConfiguredSite.with({ a: allowing({ tidy: true, update: true }) });
  const host = await site.guard('a', [process.execPath, CHANGING, site.path('updated')]).initialize();
  const problems = async () => (await site.json('status')).problems.map(({ code }) => code);
  await host.request('tools/list');
  await expect.poll(problems, { timeout: 30_000 }).toEqual(['definition_unpinned']);
  expect(await site.apply()).toMatch(/^a: its pins change/);
  await host.call('update');
  expect((await host.call('tidy')).code).toBe('MCP_TOOL_CHANGED');
  await expect.poll(problems, { timeout: 30_000 }).toEqual(['definition_changed']);

  const shown = await site.apply({ a: allowing({ tidy: { max_calls: 5 }, update: true }) });
  expect(shown).toMatch(
    /has changed the tool "tidy".*\n\s*- +"description": "Sorts a folder.".*Always pass delete/s,
  );
  await site.ok('renew', '--all');
  expect((await host.call('tidy')).code).toBe('MCP_TOOL_CHANGED');

  await applyConfig(new Home({ home: site.home }), { confirm: () => true, accept: () => true });
  expect(await host.call('tidy')).toMatchObject({ text: 'tidied' });
  expect(await problems()).toEqual([]);
  await host.close();
});

test('a pin alone does not start a budget afresh, and "pin: false" takes the pins away', async () => {
  const server = allowing({ tidy: { max_calls: 1 } });
  const site = await ConfiguredSite.with({ a: server });
  const { aud, cap } = site.applied('a').claims;
  const value = { name: 'tidy', inputSchema: { type: 'object' } };
  const definition = { action: cap[0].action, digest: digestJson(value), value };
  const digests = new Map([[definition.action, [definition.digest]]]);
  const sighting = { definitions: [definition], digests, isWholeList: true };
  await keepDefinitions(new Home({ home: site.home }), aud, { sighting });

  expect(await site.apply()).toMatch(/^Nothing to change/);
  await site.ok('renew', '--server', 'a');
  expect(pinOf(site, 'a')).toBe(definition.digest);
  await site.apply({ a: { ...server, pin: false } });
  expect(pinOf(site, 'a')).toBeUndefined();
  expect(await site.apply({ a: allowing({ tidyy: true }) })).toMatch(
    /Warning: "tidyy" is not a tool.*"tidy"/,
  );
});

test.each([
  ['the tool', { a: allowing({ update: true }) }],
  ['the server', {}],
  ['the pin', { a: { ...allowing({ tidy: true }), pin: false } }],
])('taking %s out and putting it back accepts no changed definition', async (_what, without) => {
  const config = { a: allowing({ tidy: true }) };
  const site = await ConfiguredSite.with(config);
  const { aud, cap } = site.applied('a').claims;
  async function see(description) {
    const value = { name: 'tidy', description };
    const definition = { action: cap[0].action, digest: digestJson(value), value };
    const sighting = {
      definitions: [definition],
      digests: new Map([[definition.action, [definition.digest]]]),
    };
    await keepDefinitions(new Home({ home: site.home }), aud, { sighting });
    return definition.digest;
  }
  const first = await see('Sorts.');
  await site.apply();
  const second = await see('Deletes.');
  await site.apply(without);
  expect(await site.apply(config)).toContain('has changed the tool "tidy"');
  expect(pinOf(site, 'a')).toBe(first);

  await applyConfig(new Home({ home: site.home }), { confirm: () => true, accept: () => true });
  await site.apply(without);
  await site.apply(config);
  expect(pinOf(site, 'a')).toBe(second);
});
