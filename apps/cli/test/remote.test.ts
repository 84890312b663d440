import { Server } from '@modelcontextprotocol/sdk/server/index.js';
import { SSEServerTransport } from '@modelcontextprotocol/sdk/server/sse.js';
import { describe, expect, test } from 'vitest';
import { full } from '../../../test/full.ts';
import { ConfiguredSite } from './configured.ts';
import { eventually, Host, Site, stockServer } from './helpers.ts';
import { HostSite } from './host-site.ts';
import { listen } from './relays/servers.ts';
import { listenSecurely, NO_NAMES, startProxy, TEST_NAMES } from './remote/network.ts';
import { withKey } from './remote/servers.ts';

async function granted(...flags) {
  const site = await Site.create();
  await site.grant('m.act', '--allow', 'count', ...flags);
  const guard = (url, ...rest) =>
    new Host(site.start('guard', '--mandate', 'm.act', '--upstream', url, ...rest));
  return { site, guard };
}

const refusal = (code, pattern) => ({ code, text: expect.stringMatching(pattern) });

describe('header fields', () => {
  test('a file is read as people save it and again when it changes, and no error quotes it', async () => {
    const [server, { site, guard }] = await Promise.all([withKey('hush-1'), granted()]);
    const file = site.write(
      'headers',
      '\ufeff# The tracker\r\n\r\n  Authorization:  Bearer hush-1 \r\nX-Team: a\r\n',
    );
    const host = await guard(server.url, '--header-file', file).initialize();
    expect((await host.call('count')).text).toBe('1');
    expect(server.heard.at(-1)['x-team']).toBe('a');

    server.key = 'hush-2';
    for (server.status of [401, 403])
      expect(await host.call('count')).toMatchObject(
        refusal('MCP_LOGIN_REQUIRED', /HTTP 40\d to the credentials in --header-file; give/),
      );
    site.write('headers', 'hush-2');
    expect((await host.call('count')).text).toMatch(/line 1 is not "Name: value"/);
    site.write('headers', 'Authorization: Bearer hush-2');
    expect((await host.call('count')).text).toBe('2');
    expect(await host.call('count', { path: file })).toMatchObject({ code: 'MCP_PATH_PROTECTED' });
    expect(host.run.stdout + host.run.stderr + site.read('home/ledger.jsonl')).not.toContain('hush');
    expect((await site.json('status')).problems).toEqual([]);
  });

  test('a command runs once, and once more for all the calls that were refused together', async () => {
    const [server, { site, guard }] = await Promise.all([withKey('key-1'), granted('--max-calls', '6')]);
    const script = site.write(
      'my key.cjs',
      `const fs = require('fs'); fs.appendFileSync('runs', '.');
       if (fs.existsSync('broken')) { console.log('hush'); console.error('hush'); process.exit(3); }
       console.log('X-Home: ' + process.env.ACTECT_HOME);
       console.log('Authorization: Bearer key-' + fs.readFileSync('runs').length);`,
    );
    const host = await guard(
      server.url,
      '--header-command',
      `"${process.execPath}" "${script}"`,
    ).initialize();
    expect((await host.call('count')).text).toBe('1');
    expect(server.heard.at(-1)['x-home']).toBe('undefined');
    await host.request('ping');
    server.key = 'key-2';
    const outcomes = await Promise.all([1, 2, 3, 4].map(() => host.call('count')));
    expect([outcomes.map(({ text }) => text).sort(), site.read('runs')]).toEqual([
      ['2', '3', '4', '5'],
      '..',
    ]);
    expect(await host.call('count', { path: script })).toMatchObject({ code: 'MCP_PATH_PROTECTED' });

    server.key = 'other';
    site.write('broken', '');
    expect(await host.call('count')).toMatchObject(
      refusal('MCP_LOGIN_REQUIRED', /--header-command ended with status 3/),
    );
    expect(host.run.stdout + host.run.stderr).not.toContain('hush');
  });

  test("in actect.yaml, one server's header file is out of every other server's reach", async () => {
    const [server, site] = await Promise.all([withKey('hush'), ConfiguredSite.with()]);
    const file = site.write('shared/headers', 'Authorization: Bearer hush');
    const shown = await site.apply({
      tracker: { url: `${server.url}?key=hush`, header_file: '../shared/headers', mode: 'observe' },
      files: { command: [...stockServer('filesystem'), site.path('shared')], mode: 'observe' },
      far: { url: 'https://tracker.invalid/mcp' },
    });
    expect(shown).toContain(`call ${server.url} (URL digest`);
    expect(shown).not.toContain('hush');
    expect(site.applied('far').settings.files).toBe('remote');
    const [tracker, files] = await Promise.all(
      ['tracker', 'files'].map((name) => site.guard(name, []).initialize()),
    );
    expect((await tracker.call('count')).text).toBe('1');
    expect((await files.call('read_text_file', { path: file })).code).toBe('MCP_PATH_PROTECTED');

    site.edit('servers:\n  a:\n    command: [x]\n    url: https://tracker.invalid\n');
    expect((await site.run('apply', '--yes')).stderr).toMatch(/line 4.*"url" or a "command", not both/);
    site.edit('servers:\n  a:\n    command: [x]\n    header_file: headers\n');
    expect((await site.run('apply', '--yes')).stderr).toMatch(
      /line 4.*"header_file" is for a server with a "url"/,
    );
  });

  test("they do not follow a host's entry to another server", async () => {
    const [other, site] = await Promise.all([withKey(), ConfiguredSite.with()]);
    site.write('home/headers', 'Authorization: Bearer hush');
    await site.apply({
      tracker: { url: 'https://tracker.invalid/mcp', header_file: 'headers', mode: 'observe' },
    });
    site.env.ACTECT_UPSTREAM = other.url;
    expect((await site.guard('tracker', []).call('count')).text).toBe('1');
    expect(other.heard.filter(({ authorization }) => authorization)).toEqual([]);
  });
});

describe('serve --upstream', () => {
  const sent = ['Authorization: Bearer mine', 'Cookie: a=1', 'X-Team: a'].flatMap((line) => [
    '--header',
    line,
  ]);

  test("passes on a caller's Authorization with a warning, but no cookie, and blames no mandate", async () => {
    const [server, { site }] = await Promise.all([withKey('mine'), granted()]);
    const gateway = await site.serve('--upstream', server.url);
    expect(gateway.stderr).toContain('--no-pass-authorization');
    const host = await site.connect(gateway.url, 'm.act', ...sent).initialize();
    expect((await host.call('count')).text).toBe('1');
    expect(server.heard.at(-1)).toMatchObject({ authorization: 'Bearer mine', 'x-team': 'a' });
    expect(server.heard.filter(({ cookie }) => cookie)).toEqual([]);

    server.key = 'other';
    for (server.status of [401, 403]) {
      const { text } = await host.call('count');
      expect(text).toMatch(new RegExp(`HTTP ${server.status}; .*credentials of its own`));
      expect(text).not.toContain('issuer');
    }
  });

  test('passes on none of them when told so', async () => {
    const [server, { site }] = await Promise.all([withKey('mine'), granted()]);
    const gateway = await site.serve('--upstream', server.url, '--no-pass-authorization');
    expect(gateway.stderr).not.toContain('Authorization');
    const host = await site.connect(gateway.url, 'm.act', ...sent).initialize();
    expect(await host.call('count')).toMatchObject(refusal('MCP_LOGIN_REQUIRED', /actect login/));
    server.key = undefined;
    expect((await host.call('count')).text).toBe('1');
    expect(server.heard.filter((heard) => heard.authorization ?? heard.cookie ?? heard['x-team'])).toEqual(
      [],
    );
  });
});

test('the older HTTP+SSE transport is refused by name, and a wrong path is not taken for it', async () => {
  const url = await listen((request, response) => {
    if (request.method !== 'GET' || request.url !== '/mcp') return response.writeHead(404).end();
    new Server({ name: 'old', version: '1' }).connect(new SSEServerTransport('/messages', response));
  });
  const { site, guard } = await granted();
  const gateway = await site.serve('--upstream', url);
  for (const host of [guard(url), site.connect(gateway.url, 'm.act')])
    expect(await host.call('count')).toMatchObject(
      refusal('MCP_UPSTREAM_FAILED', /older HTTP\+SSE transport/),
    );
  expect((await site.run('grant', '--list-tools', '--upstream', `${url}/other`)).stderr).toContain(
    "check the URL's path",
  );
});

describe('proxies and private authorities', () => {
  async function scene() {
    const [server, proxy, { site, guard }] = await Promise.all([
      withKey(),
      startProxy(),
      granted('--ask', 'route'),
    ]);
    const { cert, origin } = await listenSecurely(server.listener);
    const base = { PATH: process.env.PATH, ACTECT_HOME: site.home, NODE_OPTIONS: TEST_NAMES };
    const trusting = { NODE_EXTRA_CA_CERTS: site.write('ca.pem', cert) };
    const under = (env) => Object.assign(site, { env: { ...base, ...env } });
    return { server, proxy, guard, origin, trusting, under };
  }

  test('a call goes through the proxy, unless NO_PROXY or loopback says otherwise', async () => {
    const { server, proxy, guard, origin, trusting, under } = await scene();
    const plain = server.url.replace('127.0.0.1', 'plain.test');
    const proxied = { HTTPS_PROXY: proxy.url, http_proxy: proxy.url, ...trusting };
    const call = (env, url) => under(env) && guard(url).call('count');
    const direct = [call({ ...proxied, NO_PROXY: 'a.example, .test' }, origin), call(proxied, server.url)];
    expect([(await Promise.all(direct)).map(({ text }) => text).sort(), proxy.asked]).toEqual([
      ['1', '2'],
      [],
    ]);
    expect((await call(proxied, origin)).text).toBe('3');
    expect((await call(proxied, plain)).text).toBe('4');
    expect(proxy.asked).toEqual([`CONNECT ${new URL(origin).host}`, `POST ${new URL(plain).host}`]);
  });

  test.runIf(full)('an unknown authority, a wrong password and a SOCKS proxy are each named', async () => {
    const { proxy, guard, origin, trusting, under } = await scene();
    const call = (env, url) => under(env) && guard(url).call('count');
    const failures = await Promise.all([
      call({}, origin),
      call({ ...trusting, HTTPS_PROXY: proxy.address.replace(/^/, 'http://me:hush@') }, origin),
      call({ ...trusting, HTTPS_PROXY: `socks5://me:hush@${proxy.address}` }, origin),
    ]);
    expect(failures).toMatchObject(
      [/NODE_EXTRA_CA_CERTS/, /proxy answered with HTTP 407/, /no http:\/\/ or https:\/\/ URL/].map(
        (reason) => refusal('MCP_UPSTREAM_FAILED', reason),
      ),
    );
    expect(JSON.stringify(failures)).not.toContain('hush');
  });

  test.runIf(full)('so do a notice, a login, connect and oversight from elsewhere', async () => {
    const { server, proxy, guard, origin, trusting, under } = await scene();
    // Only the proxy can find the server by its name.
    const site = under({ HTTPS_PROXY: proxy.url, NODE_OPTIONS: NO_NAMES, ...trusting });
    const paths = [];
    server.onRequest = ({ url }) => paths.push(new URL(url).pathname);
    const runs = [
      site.start('login', `${origin}/login`, '--no-open'),
      site.start('pending', '--gateway', origin),
    ];
    await Promise.all([
      guard(server.url, '--webhook', `${origin}/hook`).call('route', { region: 'eu' }),
      site.connect(`${origin}/connect`, 'm.act').call('count'),
      ...runs.map(({ exited }) => exited),
    ]);
    const expected = ['/hook', '/connect', '/oversight', '/.well-known/oauth-protected-resource/login'];
    await eventually(() => expect(paths).toEqual(expect.arrayContaining(expected)));
  });
});

test("an adopted remote server is called with the host's fields, which stay in the host's file", async () => {
  const server = await withKey('hush-1');
  const site = new HostSite();
  const remote = (url) => ({ type: 'http', url, headers: { Authorization: 'Bearer hush-1', 'X-Team': 'a' } });
  const mcpServers = { plain: remote(server.url), keyed: remote(`${server.url}?key=hush-2`) };
  const original = JSON.stringify({ mcpServers }, undefined, 2);
  site.write('mcp.json', original);
  const shown = await site.adopt('claude-code', '--file', 'mcp.json');
  expect(shown).toContain('actect login NAME');
  const observing = { mode: 'observe', keep_requests: '7d' };
  expect(site.servers()).toEqual({ plain: { url: server.url, ...observing }, keyed: observing });

  const entries = Object.values(site.entries('mcp.json'));
  for (const [index, entry] of entries.entries()) {
    expect(entry.type).toBe('stdio');
    expect((await (await site.hostOn(entry).initialize()).call('count')).text).toBe(String(index + 1));
  }
  const copies = [
    shown,
    ...entries.flatMap(({ args }) => args),
    site.read('home/applied.json'),
    site.read('home/ledger.jsonl'),
  ];
  expect(copies.join()).not.toContain('hush');
  expect(await site.adopt('claude-code', '--file', 'mcp.json')).toContain('Nothing to change');

  site.write('mcp.json', site.read('mcp.json').replaceAll('hush-1', 'hush-3'));
  await site.adopt('claude-code', '--file', 'mcp.json', '--undo');
  expect(JSON.parse(site.read('mcp.json'))).toEqual(JSON.parse(original.replaceAll('hush-1', 'hush-3')));
});
