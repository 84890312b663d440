// Held calls and notices, through the command.
import { once } from 'node:events';
import { chmodSync } from 'node:fs';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import { fileURLToPath } from 'node:url';
import { Client as Client2 } from '@modelcontextprotocol/client';
import { StdioClientTransport as Transport2 } from '@modelcontextprotocol/client/stdio';
import { Client as Client1 } from '@modelcontextprotocol/sdk/client/index.js';
import { StdioClientTransport as Transport1 } from '@modelcontextprotocol/sdk/client/stdio.js';
import { describe, expect, onTestFinished, test } from 'vitest';
import { full } from '../../../test/full.ts';
import { ConfiguredSite } from './configured.ts';
import { eventually, Host, MODERN, outcomeOf, PROBE, Site, start } from './helpers.ts';

const PYTHON = process.env.ACTECT_TEST_PYTHON;
const HOLD = ['--hold', '50s'];
const policy = { version: 2, tools: { count: { ask: true } } };

async function askingSite(options?) {
  const site = await Site.create(options);
  await site.grant('m.act', '--ask', 'count');
  return site;
}
const waitingId = (site) => eventually(async () => (await site.json('pending'))[0].id);
const noneWaits = (site) => eventually(async () => expect(await site.json('pending')).toEqual([]));
const callWithProgress = (host) =>
  host.request('tools/call', { name: 'count', _meta: { progressToken: 'p' } }).then(outcomeOf);
const isHeld = (host) => eventually(() => expect(host.lines.join()).toContain('Waiting for approval'));

async function webhookReceiver() {
  const notices = [];
  const server = createServer(async (request, response) =>
    response.end(String(notices.push(await json(request)))),
  );
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  return { notices, webhook: `http://127.0.0.1:${server.address().port}/secret-path` };
}

test('a server of actect.yaml holds calls by default, and follows its notices without a restart', async () => {
  const site = await ConfiguredSite.with({ probe: { policy } });
  const { notices, webhook } = await webhookReceiver();
  const host = await site.guard('probe').initialize();
  const shown = await site.apply(
    JSON.stringify({ webhook, notice_arguments: true, servers: { probe: { policy } } }),
  );
  expect(shown).toMatch(/post to 127/);
  expect(shown).not.toContain('secret-path');

  const reply = host.call('count');
  await eventually(() =>
    expect(notices).toMatchObject([{ action: 'mcp.count', server: 'probe', arguments: {} }]),
  );
  await site.ok('approve', notices[0].id);
  expect(await reply).toEqual({ text: '1' });

  await site.apply(JSON.stringify({ hold: '1m', servers: { probe: { policy, hold: 0 } } }));
  expect((await host.call('count')).code).toBe('MCP_APPROVAL_PENDING');
  expect(await host.close()).toBe(0);
  expect([notices.length, (await site.json('verify')).status]).toEqual([1, 'verified']);

  site.edit({ probe: { webhook: 'hooks.example/secret-path' } });
  const { stderr } = await site.run('apply', '--yes');
  expect([/expected a URL/.test(stderr), /secret-path/.test(stderr)]).toEqual([true, false]);
});

describe.runIf(full)('with processes of its own', { timeout: 120_000 }, () => {
  async function commandFor(site, way, server) {
    const mandate = ['--home', site.home, '--mandate', site.path('m.act'), ...HOLD];
    if (way === 'guard') return site.command('guard', ...mandate, '--', ...server);
    return site.command('connect', (await site.serve('--', ...server)).url, ...mandate);
  }

  describe.each(['guard', 'connect'])('through %s', (way) => {
    test.for([
      ['SDK 1', Client1, Transport1, [undefined]],
      ['SDK 2', Client2, Transport2, []],
    ])(
      'a client of %s cancels one call, has one approved and one denied',
      async ([, Client, Transport, between]) => {
        const site = await askingSite();
        const [command, ...args] = await commandFor(site, way, MODERN);
        const client = new Client({ name: 'test', version: '1' }, { versionNegotiation: { mode: 'auto' } });
        await client.connect(new Transport({ command, args, env: site.env, stderr: 'ignore' }));
        onTestFinished(() => client.close());
        const call = (options?) => client.callTool({ name: 'count' }, ...between, options);

        const aborter = new AbortController();
        await expect(call({ signal: aborter.signal, onprogress: () => aborter.abort() })).rejects.toThrow();
        await noneWaits(site);
        const approved = call({ onprogress() {} });
        await site.ok('approve', await waitingId(site));
        expect(outcomeOf({ result: await approved })).toEqual({ text: '1' });
        const denied = call();
        await site.ok('deny', await waitingId(site));
        expect(outcomeOf({ result: await denied }).code).toBe('MCP_APPROVAL_DENIED');
        await client.close();
        // A `serve` that still runs has not sealed its latest events.
        expect(JSON.parse((await site.run('verify', '--json')).stdout).status).toMatch(
          /^(verified|unsealed)$/,
        );
      },
    );

    test.runIf(PYTHON)("Python's client cancels one call, and has one approved", async () => {
      const site = await askingSite();
      const script = fileURLToPath(new URL('fixtures/held-client.py', import.meta.url));
      const run = start([PYTHON, script, ...(await commandFor(site, way, MODERN))]);
      await Promise.race([once(run.child.stdout, 'data'), run.exited]);
      expect(run.stdout, run.stderr).toContain('cancelled');
      await noneWaits(site);
      run.child.stdin.end('\n');
      await site.ok('approve', await eventually(() => /Waiting for approval (\w+)/.exec(run.stdout)[1]));
      expect(await run.exited, run.stderr).toBe(0);
      expect(run.stdout).toMatch(/^result 1$/m);
    });

    test('a relay that is stopped answers its held call once, and leaves it waiting', async () => {
      const site = await askingSite();
      const host = await new Host(start(await commandFor(site, way, PROBE))).initialize();
      const reply = callWithProgress(host);
      await isHeld(host);
      host.run.child.kill();
      expect((await reply).code).toBe(way === 'guard' ? 'MCP_APPROVAL_PENDING' : 'MCP_UPSTREAM_FAILED');
      await host.run.exited;
      expect(host.messages.filter(({ id }) => id === 2)).toHaveLength(1);
      expect(await site.json('pending')).toHaveLength(1);
    });
  });

  test('a call that connect holds outlasts a restart of serve, and its session', async () => {
    const site = await askingSite();
    const first = await site.serve('--drain-timeout', '1h', '--', ...PROBE);
    const host = await site.connect(first.url, 'm.act', '--hold', '100s').initialize();
    const reply = callWithProgress(host);
    await isHeld(host);
    first.child.kill();
    expect(await first.exited).toBe(0);
    await site.serve('--listen', new URL(first.url).host, '--', ...PROBE);
    await site.ok('approve', await waitingId(site));
    expect(await reply).toEqual({ text: '1' });
  });

  test.skipIf(process.platform === 'win32').for(['guard', 'connect and serve'])(
    'a hook of %s gets the notice and no secret, and holds nothing up',
    async (way) => {
      const site = await askingSite({ env: { ACTECT_POSTGRES_SCHEMA: 'hunter2', PGPASSWORD: 'hunter2' } });
      const hook = site.write(
        'a hook.sh',
        '#!/bin/sh\nenv > env.txt; cat > notice.json; echo noise; sleep 500\n',
      );
      chmodSync(hook, 0o700);
      const host = await (await site.host(way, 'm.act', PROBE, ['--on-pending', hook])).initialize();
      const { approvalId } = await host.call('count', { note: 'hunter2' });
      const notice = await eventually(() => JSON.parse(site.read('notice.json')));
      expect(notice).toMatchObject({ id: approvalId, action: 'mcp.count', server: 'server' });
      expect(site.read('env.txt') + site.read('notice.json')).not.toContain('hunter2');
      expect((await host.call('count', { path: hook })).code).toBe('MCP_PATH_PROTECTED');
      expect(await host.close()).toBe(0);
      host.gateway?.child.kill();
      // The hook shares its guard's stderr, so this waits for every child too.
      expect(await (host.gateway ?? host.run).exited).toBe(0);
    },
  );

  test('a mistyped webhook is not repeated', async () => {
    const { code, stderr } = await new Site().run('guard', '--webhook', 'hooks.example/secret-path');
    expect([code, /--webhook needs a URL/.test(stderr), /secret-path/.test(stderr)]).toEqual([
      2,
      true,
      false,
    ]);
  });
});
