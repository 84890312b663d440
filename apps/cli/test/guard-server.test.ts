import { existsSync } from 'node:fs';
import { expect, test } from 'vitest';
import { ConfiguredSite } from './configured.ts';
import { eventually, isAlive, PROBE } from './helpers.ts';
import { LIST_LOADED, librariesIn } from './loaded.ts';

const counting = (rules = {}) => ({ version: 2, tools: { count: rules } });
const listed = async (host) => (await host.request('tools/list')).result.tools.map(({ name }) => name);
const listChanges = (host) =>
  host.messages.filter(({ method }) => method === 'notifications/tools/list_changed');

test('one guard follows every apply, and no edit alone', async () => {
  const site = await ConfiguredSite.with({ probe: { mode: 'observe', policy: counting({ max_calls: 2 }) } });
  const host = await site.guard('probe').initialize();
  const codeOf = async (tool, args) => (await host.call(tool, args)).code;
  expect(await codeOf('pid')).toBeUndefined();

  site.edit({ probe: { policy: counting({ max_calls: 2 }) } });
  expect(await codeOf('pid')).toBeUndefined();
  const { mandate } = site.applied('probe');
  await site.apply();
  expect(site.applied('probe').mandate).toBe(mandate);
  await eventually(() => expect(listChanges(host)).toHaveLength(1));
  expect(await codeOf('pid')).toBe('ACT_ACTION_NOT_GRANTED');
  expect(await codeOf('count')).toBeUndefined();

  // The budget outlasts a change to the settings, and to another server.
  const secret = site.write('secret.txt', 'x');
  const settings = { keep_requests: '1h', protect: secret };
  await site.apply({ probe: { ...settings, policy: counting({ max_calls: 2 }) }, second: {} });
  expect(await codeOf('count', { path: secret })).toBe('MCP_PATH_PROTECTED');
  expect([await codeOf('count'), await codeOf('count')]).toEqual([undefined, 'MCP_BUDGET_SPENT']);

  await site.apply({ probe: { policy: counting({ max_calls: 3 }) } });
  expect(await codeOf('count')).toBeUndefined();
  expect(await listed(host)).toEqual(['count']);

  await site.apply({});
  const removed = await host.call('count');
  expect(removed).toMatchObject({ code: 'CLI_NAME_UNKNOWN', text: expect.stringContaining('actect apply') });
  await site.apply({ probe: { policy: counting() } });
  expect(await codeOf('count')).toBeUndefined();

  site.write('home/applied.json', '{');
  expect(await codeOf('count')).toBe('CLI_FILE_MALFORMED');
  expect(await host.close()).toBe(0);
  expect((await site.run('verify', '--json')).stdout).toMatch(/"status": "unenforced"/);
});

test('it runs the command of the file, says when that changes, and warns before the mandate expires', async () => {
  const policy = { ...counting(), ttl: '10m' };
  const site = await ConfiguredSite.with({ probe: { command: PROBE, policy } });
  const host = await site.guard('probe', []).initialize();
  await eventually(() => expect(host.run.stderr).toMatch(/expires in .*"actect renew --server probe/));
  const shown = await site.apply({ probe: { command: ['no-such-program'], policy } });
  expect(shown).toMatch(/keeps its server and limits until the host starts it again/);
  expect((await host.call('count')).code).toBeUndefined();
  await eventually(() =>
    expect(host.run.stderr).toMatch(/new command, URL or limits take effect when the host/),
  );
  await host.close();
});

test('a command after "--" wins, and a host that starts under a revoked mandate needs no restart', async () => {
  const site = await ConfiguredSite.with({ probe: { command: ['no-such-program'], policy: counting() } });
  await site.ok('revoke', site.write('m.act', site.applied('probe').mandate));
  const host = await site.guard('probe').initialize();
  expect((await host.call('count')).code).toBe('MCP_MANDATE_REVOKED');
  expect(await site.apply()).toMatch(/was revoked, and this allows it again/);
  expect((await host.call('count')).code).toBeUndefined();
  await host.close();
});

test('a guard that cannot start says why', async () => {
  const site = await ConfiguredSite.with({ probe: { policy: counting() } });
  const cases = [
    [['--server', 'porbe'], /no server named "porbe" is applied; there are "probe".*CLI_NAME_UNKNOWN/],
    [['--server', 'probe'], /has no command; give it after "--".*CLI_USAGE/],
    [['--server', 'probe', '--observe'], /'--server <name>' cannot be used with option '--observe'/],
  ];
  const runs = await Promise.all(cases.map(([args]) => site.run('guard', ...args)));
  expect(runs).toMatchObject(cases.map(([, stderr]) => ({ code: 2, stderr: expect.stringMatching(stderr) })));
});

test.skipIf(process.platform === 'win32')(
  'a server starts only if it is applied, and ends unasked if its guard cannot open',
  async () => {
    const site = await ConfiguredSite.with({ probe: { policy: counting() } });
    const recording = ['/bin/sh', '-c', 'exec 3>>input; echo $$ >>pid; exec cat >&3'];
    const guard = (name) => {
      const run = site.start('guard', '--server', name, '--', ...recording);
      run.child.stdin.write('{"jsonrpc":"2.0","id":1,"method":"ping"}\n');
      return run;
    };
    expect(await guard('other').exited).toBe(2);
    expect(existsSync(site.path('pid'))).toBe(false);

    site.write('home/trust.json', '{');
    const run = guard('probe');
    expect(await run.exited).toBe(2);
    expect(run.stderr).toContain('CLI_FILE_MALFORMED');
    expect(site.read('input')).toBe('');
    expect(isAlive(Number(site.read('pid')))).toBe(false);
  },
);

test.skipIf(process.platform === 'win32')(
  'the host hears why a server ended before its guard was open',
  async () => {
    const site = await ConfiguredSite.with({ probe: { policy: counting() } });
    const host = site.guard('probe', ['/bin/sh', '-c', 'echo usage; exit 3']);
    const reason = 'the server exited with code 3, after printing something other than JSON-RPC';
    expect((await host.request('ping')).error.message).toContain(reason);
    expect(await host.run.exited).toBe(1);
    expect(host.run.stderr).toContain(reason);
  },
);

test('a guard loads none of the large libraries that it has no use for', async () => {
  const site = await ConfiguredSite.with({ probe: { policy: counting() } });
  site.env.NODE_OPTIONS = LIST_LOADED;
  const host = await site.guard('probe').initialize();
  await host.close();
  const loaded = librariesIn(host.run.stderr);
  expect(loaded).toEqual(expect.arrayContaining(['commander', '@photostructure/sqlite']));
  const large =
    /^(pg|re2js|yaml|zod|toml-eslint-parser|asn1js|@modelcontextprotocol\/.*|@opentelemetry\/sdk.*)$/;
  expect(loaded.filter((name) => large.test(name))).toEqual([]);
});
