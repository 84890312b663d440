import { readdirSync, readFileSync, statSync } from 'node:fs';
import { Client } from '@modelcontextprotocol/client';
import { describe, expect, test } from 'vitest';
import { full } from '../../../test/full.ts';
import { ConfiguredSite } from './configured.ts';
import { eventually, Host, Site } from './helpers.ts';
import { Authorization, MACHINE } from './remote/authorization.ts';
import { onPython, onSdk1, onSdk2, PYTHON, withKey } from './remote/servers.ts';
import { Team } from './team.ts';

const policy = { version: 2, tools: { count: {}, route: { args: { region: { max_length: 9 } } } } };

async function scene(start = onSdk2, stated = {}) {
  const authorization = await Authorization.start();
  const server = await start(authorization);
  const site = await ConfiguredSite.with({
    tracker: { url: server.url, policy, keep_requests: '1h', ...stated },
  });
  return { authorization, server, site, guard: () => site.guard('tracker', []).initialize() };
}

const asMachine = (site, secret = MACHINE.secret) => [
  ...['--client-credentials', '--client-id', MACHINE.id],
  ...['--client-secret-file', site.write('secret.txt', `\ufeff ${secret} \r\n`)],
];
const problems = async (site) =>
  (await site.json('status')).problems.filter(({ code }) => code === 'login_required');

/** The home's files, but for the logins, and what the processes printed. */
function assertNoneLeaked(secrets, site, ...runs) {
  const files = readdirSync(site.home, { recursive: true })
    .filter((name) => !name.startsWith('logins') && statSync(site.path('home', name)).isFile())
    .map((name) => readFileSync(site.path('home', name), 'latin1'));
  const everything = [...files, ...runs.flatMap(({ stdout, stderr }) => [stdout, stderr])].join('\n');
  expect(secrets).not.toEqual([]);
  expect(secrets.filter((secret) => everything.includes(secret))).toEqual([]);
}

describe.each([['SDK 1', onSdk1], ['SDK 2', onSdk2], ...(PYTHON ? [["Python's SDK", onPython]] : [])])(
  'a server on %s',
  (_name, start) => {
    test('is logged in to once, for guard and serve, and its tokens are renewed and go nowhere else', async () => {
      const authorization = await Authorization.start();
      const [{ url }, site] = await Promise.all([start(authorization), Site.create()]);
      const login = await authorization.logIn(site, url);
      expect(Object.fromEntries(login.page.searchParams)).toMatchObject({
        code_challenge_method: 'S256',
        resource: url,
      });
      await site.grant('m.act', '--allow', 'count', '--max-calls', '4', '--pin', '--upstream', url);

      const gateway = await site.serve('--upstream', url, '--no-pass-authorization', '--keep-requests', '1h');
      const hosts = [
        new Host(site.start('guard', '--mandate', 'm.act', '--upstream', url)),
        site.connect(gateway.url, 'm.act'),
      ];
      await Promise.all(hosts.map((host) => host.initialize()));
      const texts = [];
      for (const host of hosts) {
        texts.push((await host.call('count')).text);
        await authorization.expire();
        texts.push((await host.call('count')).text);
      }
      // Two of the four calls were sent twice, and each ran and was charged once.
      expect(texts).toEqual(['1', '2', '3', '4']);
      expect((await hosts[0].call('count')).code).toBe('MCP_BUDGET_SPENT');
      expect(authorization.requests).toEqual(['authorization_code', 'refresh_token', 'refresh_token']);

      await Promise.all(hosts.map((host) => host.close()));
      gateway.child.kill();
      await gateway.exited;
      await site.ok('verify');
      assertNoneLeaked(authorization.tokens, site, login, gateway, ...hosts.map(({ run }) => run));
      const modes = [
        '',
        ...readdirSync(site.path('home/logins')).filter((name) => name.endsWith('.json')),
      ].map((name) => statSync(site.path('home/logins', name)).mode & 0o777);
      if (process.platform !== 'win32') expect(modes).toEqual([0o700, 0o600]);
    });
  },
);

test('a host connects before the login, is told what to run, and gets its tools with no restart', async () => {
  const { authorization, site, guard } = await scene(onSdk1, { mode: 'observe', policy: undefined });
  const host = await guard();
  const command = `actect login tracker --home ${site.home}`;
  const [listed] = (await host.request('tools/list')).result.tools;
  expect(listed.description).toContain(command);
  expect(await host.call('count')).toMatchObject({
    code: 'MCP_LOGIN_REQUIRED',
    text: expect.stringContaining(command),
  });
  expect(await problems(site)).toMatchObject([{ server: 'tracker', remedy: `run "${command}"` }]);

  await authorization.logIn(site, 'tracker');
  await eventually(() =>
    expect(host.messages.map(({ method }) => method)).toContain('notifications/tools/list_changed'),
  );
  expect((await host.call('count')).text).toBe('1');
  expect(await problems(site)).toEqual([]);

  await authorization.revoke();
  expect(await host.call('count')).toMatchObject({
    code: 'MCP_LOGIN_REQUIRED',
    text: expect.stringMatching(/expired or was revoked/),
  });
  expect(await problems(site)).toHaveLength(1);
  await authorization.logIn(site, 'tracker');
  expect((await host.call('count')).text).toBe('2');

  expect(await site.ok('login', 'tracker', '--forget')).toMatch(/^Deleted/);
  expect((await host.call('count')).code).toBe('MCP_LOGIN_REQUIRED');
  await host.close();
  expect((await site.json('verify')).status).toBe('unenforced');
});

test.runIf(full)('so does a host of revision 2026-07-28, which falls back to a greeting', async () => {
  const { site } = await scene();
  const client = new Client({ name: 'test', version: '1' }, { versionNegotiation: { mode: 'auto' } });
  await client.connect(site.guard('tracker', []).transport());
  expect((await client.listTools()).tools[0].description).toContain('actect login tracker');
  await expect(client.callTool({ name: 'count' })).rejects.toThrow('actect login tracker');
  await site.ok('login', 'tracker', ...asMachine(site));
  expect((await client.listTools()).tools.map(({ description }) => description)).toEqual([
    undefined,
    undefined,
  ]);
  expect((await client.callTool({ name: 'count' })).content[0].text).toBe('1');
});

test('five guards that race for a rotating refresh token use it once', async () => {
  const { authorization, site, guard } = await scene();
  await authorization.logIn(site, 'tracker');
  const hosts = await Promise.all(Array.from({ length: 5 }, guard));
  const rounds = full ? 20 : 3;
  for (let round = 0; round < rounds; round++) {
    // The streams that each guard opens unasked must not be what renews the token.
    await Promise.all(hosts.map((host) => host.request('ping')));
    await authorization.expire();
    const outcomes = await Promise.all([...hosts, ...hosts].map((host) => host.call('count')));
    expect(outcomes.map(({ text }) => Number(text)).sort((a, b) => a - b)).toEqual(
      Array.from({ length: 10 }, (_, index) => round * 10 + index + 1),
    );
  }
  expect(authorization.requests).toEqual(['authorization_code', ...Array(rounds).fill('refresh_token')]);
});

test('an expired token is not sent, and an outage of the authorization server costs no login', async () => {
  const { authorization, server, site, guard } = await scene();
  authorization.lifetime = 1;
  await site.ok('login', 'tracker', ...asMachine(site));
  const [first] = authorization.tokens;
  authorization.lifetime = 3600;
  await new Promise((resolve) => setTimeout(resolve, 1000));
  const host = await guard();
  expect((await host.call('count')).text).toBe('1');
  expect(server.heard.map((headers) => headers.authorization)).not.toContain(`Bearer ${first}`);

  await authorization.expire();
  authorization.isAway = true;
  expect(await host.call('count')).toMatchObject({
    code: 'MCP_UPSTREAM_FAILED',
    text: expect.stringMatching(/could not be renewed/),
  });
  authorization.isAway = false;
  expect((await host.call('count')).text).toBe('2');
  assertNoneLeaked([MACHINE.secret, ...authorization.tokens], site, host.run);
});

test('a step-up in scope is asked for at the next login, with the scopes and the client of the first', async () => {
  const { authorization, site, guard } = await scene();
  await authorization.logIn(site, 'tracker', '--client-id', 'desk');
  const host = await guard();
  expect(await host.call('route', { region: 'eu' })).toMatchObject({
    code: 'MCP_LOGIN_REQUIRED',
    text: expect.stringMatching(/wider scope/),
  });
  expect((await host.call('count')).text).toBe('1');
  expect(await problems(site)).toMatchObject([{ message: expect.stringContaining('"write"') }]);

  const { page } = await authorization.logIn(site, 'tracker');
  expect(page.searchParams.get('client_id')).toBe('desk');
  expect(page.searchParams.get('scope').split(' ').sort()).toEqual(['offline_access', 'read', 'write']);
  expect((await host.call('route', { region: 'eu' })).text).toBe('eu');
});

test('with no browser here, the address is pasted, and no other answer counts', async () => {
  const { authorization, site } = await scene();
  const run = await authorization.beginLogin(site, 'tracker');
  const answer = await authorization.browse(run.page);
  const forged = new URL(answer);
  forged.searchParams.set('state', 'other');
  expect((await fetch(forged)).status).toBe(400);
  run.child.stdin.write(`\r\n${forged}\r\n  ${answer}  \r\n`);
  expect(await run.exited, run.stderr).toBe(0);
  expect(run.stderr).toContain("not this login's answer");
});

test.runIf(full)('an answer from another issuer is refused, and a denial is told', async () => {
  const { authorization, site } = await scene();
  const mixedUp = await authorization.beginLogin(site, 'tracker');
  const elsewhere = await authorization.browse(mixedUp.page);
  elsewhere.searchParams.set('iss', 'https://other.example');
  mixedUp.child.stdin.end(`${elsewhere}\n`);
  expect([await mixedUp.exited, mixedUp.stderr]).toEqual([
    1,
    expect.stringMatching(/other\.example.*CLI_LOGIN_FAILED/),
  ]);

  authorization.denies = true;
  const denied = await authorization.beginLogin(site, 'tracker');
  denied.child.stdin.end();
  await fetch(await authorization.browse(denied.page));
  expect([await denied.exited, denied.stderr]).toEqual([
    1,
    expect.stringMatching(/access_denied.*CLI_LOGIN_FAILED/),
  ]);
  expect(authorization.requests).toEqual([]);
});

test.runIf(full)('a guard that is stopped while it renews a token saves the new one first', async () => {
  const { authorization, site, guard } = await scene();
  await authorization.logIn(site, 'tracker');
  const host = await guard();
  await host.request('ping');
  await authorization.expire();
  authorization.beforeToken = () => {
    authorization.beforeToken = null;
    host.run.child.kill();
    // Longer than a guard otherwise lingers.
    return new Promise((resolve) => setTimeout(resolve, 4000));
  };
  void host.call('count');
  await host.run.exited;
  await eventually(() => expect(authorization.requests).toContain('refresh_token'));
  expect((await (await guard()).call('count')).code).toBeUndefined();
  expect(authorization.requests).toEqual(['authorization_code', 'refresh_token']);
});

test('a login tells of the scope that it got, and not of the one that it asked for', async () => {
  const { site } = await scene();
  expect(await site.ok('login', 'tracker', ...asMachine(site), '--scope', 'read wirte')).toContain(
    'scope "read".',
  );
});

test("a client's secret goes to no other authorization server than at its first login", async () => {
  const { authorization, site } = await scene();
  await site.ok('login', 'tracker', ...asMachine(site));
  const [name] = readdirSync(site.path('home/logins')).filter((file) => file.endsWith('.json'));
  const login = JSON.parse(site.read(`home/logins/${name}`));
  login.grant.issuer = 'https://first.test';
  site.write(`home/logins/${name}`, JSON.stringify(login));
  expect((await site.run('login', 'tracker', ...asMachine(site))).stderr).toMatch(/first\.test.*--issuer/);
  expect(authorization.requests).toHaveLength(1);
  await site.ok('login', 'tracker', ...asMachine(site), '--issuer', authorization.issuer);
});

test.runIf(full)('a client proves itself with a key, also for later tokens', async () => {
  const { authorization, site, guard } = await scene();
  const key = site.write('key.pem', MACHINE.keys.privateKey.export({ format: 'pem', type: 'sec1' }));
  await site.ok('login', 'tracker', '--client-credentials', '--client-id', 'keyed', '--client-key', key);
  await authorization.expire();
  expect((await (await guard()).call('count')).text).toBe('1');
  expect(authorization.requests).toEqual(['client_credentials', 'client_credentials']);
});

test('a login that cannot be right says why, and keeps no token', async () => {
  const { authorization, server, site } = await scene();
  const failure = async (...args) => {
    const { code, stderr } = await site.run('login', ...args);
    expect([code, stderr]).toEqual([1, expect.stringContaining('CLI_LOGIN_FAILED')]);
    return stderr;
  };
  const impostor = await onSdk2(authorization, { resource: server.url });
  const mismatch = await failure(`${impostor.url}?key=hush`, ...asMachine(site));
  expect(mismatch).toContain(`${server.url} does not match`);
  expect(mismatch).not.toContain('hush');
  expect(await failure('tracker', ...asMachine(site), '--issuer', 'https://other.example')).toContain(
    'other.example',
  );
  expect(await failure('http://tracker.invalid/mcp')).toContain('needs https://');
  const keyed = await withKey('k');
  for (const client of [[], asMachine(site)])
    expect(await failure(keyed.url, ...client)).toMatch(/no OAuth.*--header-file/);
  expect(authorization.requests).toEqual([]);
  const wrong = await failure('tracker', ...asMachine(site, 'hush-wrong'));
  expect(wrong).toContain('invalid_client');
  expect(wrong).not.toContain('hush');
  expect(readdirSync(site.home)).not.toContain('logins');

  for (const [args, code] of [
    [['other'], 'CLI_NAME_UNKNOWN'],
    [['tracker', '--client-credentials'], 'CLI_USAGE'],
    [[`${server.url}/…`], 'CLI_USAGE'],
    [['tracker', '--client-id', 'a', '--client-key', site.write('no.pem', 'hush')], 'CLI_FILE_MALFORMED'],
  ])
    expect(await site.run('login', ...args)).toMatchObject({
      code: 2,
      stderr: expect.stringContaining(code),
    });
});

test('a token goes to no other server, even of the same origin, and a damaged login is named', async () => {
  const { server, site } = await scene();
  await site.ok('login', 'tracker', ...asMachine(site));
  server.heard.length = 0;
  const list = (url) => site.run('grant', '--list-tools', '--upstream', url);
  expect((await list(`${server.url}-other`)).stderr).toContain(`actect login ${server.url}-other`);
  expect(server.heard.map(({ authorization }) => authorization)).toEqual([undefined]);

  for (const name of readdirSync(site.path('home/logins'))) site.write(`home/logins/${name}`, '{"hush');
  const { stderr } = await list(server.url);
  expect(stderr).toMatch(/not JSON.*--forget/);
  expect((await site.run('status')).code).toBe(1);
  await site.ok('login', 'tracker', '--forget');
  await site.ok('login', 'tracker', ...asMachine(site));
  expect((await list(server.url)).stdout).toContain('count');
});

test("serve --all holds the login, so the agent's machine has none, and a caller's own token is not passed on", async () => {
  const authorization = await Authorization.start();
  const [server, team] = await Promise.all([onSdk2(authorization), Team.of(['ann'])]);
  await team.offer({ tracker: { url: server.url, policy } });
  const gateway = await team.serve('--all');
  const host = await team
    .hostOf('ann', gateway, 'tracker', '--header', 'Authorization: Bearer mine')
    .initialize();
  expect(await host.call('count')).toMatchObject({
    code: 'MCP_LOGIN_REQUIRED',
    text: expect.stringContaining('actect login tracker'),
  });
  expect(await problems(team)).toMatchObject([{ server: 'tracker' }]);
  await team.ok('login', 'tracker', ...asMachine(team));
  expect((await host.call('count')).text).toBe('1');
  expect(server.heard.map((headers) => headers.authorization)).not.toContain('Bearer mine');
  assertNoneLeaked(authorization.tokens, team, gateway, host.run);
  expect(readdirSync(team.path('ann'))).not.toContain('logins');
});
