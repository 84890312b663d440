// A host's three real servers, from their own entries to enforced policies and back. Each server is started once.
import { existsSync } from 'node:fs';
import { expect, test } from 'vitest';
import { eventually, stockServer } from './helpers.ts';
import { HostSite } from './host-site.ts';

const FILE = 'me/.cursor/mcp.json';

function entryOf(server, args = [], env = {}) {
  const [command, script] = stockServer(server);
  return { command, args: [script, ...args], env };
}

test('a whole host is adopted, learned, enforced, stopped, verified and given back', {
  timeout: 180_000,
}, async () => {
  const site = new HostSite();
  const [plan, notes] = ['plan', 'notes'].map((name) => site.write(`work/docs/${name}.md`, `The ${name}`));
  const salaries = site.write('work/private/salaries.md', 'Not for the agent');
  const mcpServers = {
    docs: entryOf('filesystem', [site.path('work'), site.path('me')]),
    memory: entryOf('memory', [], { MEMORY_FILE_PATH: site.path('memory.jsonl') }),
    everything: entryOf('everything', ['stdio'], { API_KEY: 'hush' }),
  };
  const original = `${JSON.stringify({ mcpServers }, undefined, '\t')}\n`;
  site.write(FILE, original);

  await site.adopt('cursor');
  const hosts = await Promise.all(
    Object.values(site.entries(FILE)).map((entry) => site.hostOn(entry).initialize()),
  );
  const [docs, memory, everything] = hosts;
  const toolsOf = async (host) => (await host.request('tools/list')).result.tools.map(({ name }) => name);
  const usualCalls = async () => [
    await docs.call('read_text_file', { path: plan }),
    await docs.call('read_text_file', { path: notes }),
    await memory.call('read_graph'),
    await everything.call('get-sum', { a: 1, b: 2 }),
  ];
  const usualCodes = async () => [...new Set((await usualCalls()).map(({ code }) => code))];
  const modes = async () => (await site.json('status')).servers.map(({ name, mode }) => `${name} ${mode}`);

  // The guards only watch.
  expect((await Promise.all(hosts.map(toolsOf))).flat()).toEqual(
    expect.arrayContaining(['write_file', 'get-env']),
  );
  const replies = await usualCalls();
  expect(replies.map(({ text }) => text)).toEqual([
    'The plan',
    'The notes',
    expect.stringContaining('entities'),
    expect.stringContaining('3'),
  ]);
  expect(await modes()).toEqual(['docs observe', 'memory observe', 'everything observe']);
  expect((await docs.call('write_file', { path: site.path(FILE), content: original })).code).toBe(
    'MCP_PATH_PROTECTED',
  );

  // A learned policy is a proposal until it is applied.
  for (const name of Object.keys(mcpServers)) await site.ok('learn', name);
  expect(await modes()).toEqual(['docs observe', 'memory observe', 'everything observe']);
  await site.ok('apply', '--yes');
  expect(await usualCalls()).toEqual(replies);
  expect(await toolsOf(docs)).toEqual(['read_text_file']);
  await eventually(() =>
    expect(docs.messages.map(({ method }) => method)).toContain('notifications/tools/list_changed'),
  );
  const refusals = [
    await docs.call('read_text_file', { path: salaries }),
    await docs.call('write_file', { path: site.path('work/docs/new.md'), content: 'x' }),
    await everything.call('get-env'),
  ];
  expect(refusals.map(({ code }) => code)).toEqual([
    'ACT_ARGUMENT_REFUSED',
    'ACT_ACTION_NOT_GRANTED',
    'ACT_ACTION_NOT_GRANTED',
  ]);
  expect(existsSync(site.path('work/docs/new.md'))).toBe(false);
  expect(await modes()).toEqual(['docs enforce', 'memory enforce', 'everything enforce']);
  expect(await site.json('status')).toMatchObject({ mandates: { length: 3 }, problems: [] });

  await site.ok('pause');
  expect(await usualCodes()).toEqual(['MCP_PAUSED']);
  await site.ok('resume');
  expect(await usualCalls()).toEqual(replies);
  await site.ok('revoke', '--all');
  expect(await usualCodes()).toEqual(['MCP_MANDATE_REVOKED']);
  expect((await site.json('status')).mandates).toEqual([]);

  await Promise.all(hosts.map((host) => host.close()));
  // The evidence is sound, and it says that the first calls ran before any policy allowed them.
  expect(await site.json('verify')).toMatchObject({ status: 'unenforced', counts: { errors: 0 } });
  await site.adopt('cursor', '--undo');
  expect(site.read(FILE)).toBe(original);
});
