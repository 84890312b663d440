// Real SDK clients see the same of a real server with the guard in between as without it.
import { Client as ModernClient } from '@modelcontextprotocol/client';
import { StdioClientTransport as ModernTransport } from '@modelcontextprotocol/client/stdio';
import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StdioClientTransport } from '@modelcontextprotocol/sdk/client/stdio.js';
import * as types from '@modelcontextprotocol/sdk/types.js';
import { beforeAll, describe, expect, test } from 'vitest';
import { atEnd, eventually, ON_LOOPBACK, Site, startHttpServer, stockServer } from './helpers.js';

let site: Site;
beforeAll(async () => {
  site = await Site.create();
});

function parameters([command, ...args]) {
  return { command, args, cwd: site.folder, env: site.env, stderr: 'ignore' };
}

/** The command that a host would run, for each way to put the guard in front of a server. */
function ways(mandate, stdio, http) {
  const connect = async (...server) =>
    site.command('connect', (await site.serve(...server)).url, '--mandate', mandate);
  return [
    ['guard', async () => site.command('guard', '--mandate', mandate, '--', ...stdio)],
    ['connect and serve', () => connect('--', ...stdio)],
    ['connect and serve --upstream', async () => connect('--upstream', await startHttpServer(http))],
  ];
}

describe('server-everything', () => {
  const server = stockServer('everything');
  let alone: object;

  async function exercise(command) {
    const capabilities = { sampling: {}, elicitation: {}, roots: { listChanged: true } };
    const client = new Client({ name: 'test', version: '1' }, { capabilities });
    const sampled = { role: 'assistant', model: 'none', content: { type: 'text', text: 'sampled' } };
    client.setRequestHandler(types.CreateMessageRequestSchema, () => sampled);
    client.setRequestHandler(types.ElicitRequestSchema, () => ({
      action: 'accept',
      content: { name: 'Ada' },
    }));
    client.setRequestHandler(types.ListRootsRequestSchema, () => ({
      roots: [{ uri: 'file:///work', name: 'work' }],
    }));
    const updated = new Set();
    client.setNotificationHandler(
      types.ResourceUpdatedNotificationSchema,
      ({ params }) => void updated.add(params.uri),
    );
    await client.connect(new StdioClientTransport(parameters(command)));
    atEnd(() => client.close());

    const call = (name, args = {}, options = {}) =>
      client.callTool({ name, arguments: args }, undefined, options);
    const { resources } = await client.listResources();
    const [{ uri }] = resources;
    const progress = [];
    const onprogress = (step) => progress.push(step);
    const seen = {
      server: [client.getServerVersion(), client.getServerCapabilities(), client.getInstructions()],
      lists: [
        await client.listTools(),
        resources,
        await client.listResourceTemplates(),
        await client.listPrompts(),
      ],
      resource: await client.readResource({ uri }),
      prompt: await client.getPrompt({ name: 'args-prompt', arguments: { city: 'Oslo' } }),
      completion: await client.complete({
        ref: { type: 'ref/prompt', name: 'completable-prompt' },
        argument: { name: 'department', value: 'E' },
      }),
      plumbing: [
        await client.ping(),
        await client.setLoggingLevel('debug'),
        await client.subscribeResource({ uri }),
      ],
      missing: await client
        .readResource({ uri: 'demo://nothing' })
        .catch(({ code, message }) => ({ code, message })),
      calls: [
        await call('echo', { message: 'line\nbreak / home . 😀' }),
        await call('get-sum', { a: 1.5, b: 'not a number' }),
        await call('get-tiny-image'),
        await call('get-structured-content', { location: 'Chicago' }),
        await call('get-annotated-message', { messageType: 'error' }),
        await call('trigger-sampling-request', { prompt: 'hello' }),
        await call('trigger-elicitation-request'),
        await call('get-roots-list'),
        await call('trigger-long-running-operation', { duration: 0.4, steps: 4 }, { onprogress }),
      ],
      // The SDK may drop the last step, which comes together with the result.
      progress: progress[0],
    };
    await call('toggle-subscriber-updates');
    await eventually(() => expect([...updated]).toEqual([uri]));
    await client.close();
    return JSON.parse(JSON.stringify(seen, withoutReceipts));
  }

  function withoutReceipts(name, value) {
    if (name !== '_meta') return value;
    const rest = Object.entries(value).filter(([key]) => !key.startsWith('actect/'));
    return rest.length > 0 ? Object.fromEntries(rest) : undefined;
  }

  beforeAll(async () => {
    const granting = site.grant('all.act', '--allow-all', '--session', 'roots,sampling', '--', ...server);
    [alone] = await Promise.all([exercise(server), granting]);
    expect(JSON.stringify(alone.calls)).toMatch(/sampled.*Ada.*file:\/\/\/work/);
  });

  const overHttp = [server[0], ...ON_LOOPBACK, server[1], 'streamableHttp'];
  test.concurrent.each(ways('all.act', server, overHttp))('is the same through %s', async (_way, command) => {
    expect(await exercise(await command())).toEqual(alone);
  });
});

test('a client of revision 2026-07-28 falls back to the handshake for an older server', async () => {
  await site.grant('modern.act', '--allow', 'echo');
  const { url } = await site.serve('--', ...stockServer('everything'));
  const client = new ModernClient({ name: 'test', version: '1' }, { versionNegotiation: { mode: 'auto' } });
  await client.connect(
    new ModernTransport(parameters(site.command('connect', url, '--mandate', 'modern.act'))),
  );
  atEnd(() => client.close());
  expect((await client.callTool({ name: 'echo', arguments: { message: 'old' } })).content[0].text).toBe(
    'Echo: old',
  );
});
