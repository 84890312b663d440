// `actect learn` and `actect try`, on calls that went through a home's own guards.
import { existsSync, readFileSync } from 'node:fs';
import { openHome } from '@actect/home';
import { beforeAll, describe, expect, test } from 'vitest';
import { parse } from 'yaml';
import { Site } from './helpers.js';

const URL_OF_SERVER = 'https://mcp.test/mcp';

/** Makes each call, given as a tool and its arguments, through a guard that keeps requests. */
async function work(site, calls, { policy = {}, ...guardOptions } = {}) {
  const home = await openHome({ dir: site.home });
  try {
    const guard = await home.guard({ mode: 'observe', keepRequestsFor: 3600, ...guardOptions });
    const handle = guard.wrap(() => Response.json({ jsonrpc: '2.0', id: 1, result: { content: [] } }));
    const aud = guardOptions.audience ?? 'server';
    const mandate = await home.grant({ to: 'agent', policy: { version: 2, aud, ...policy } });
    const signer = await home.signer(mandate, { fetch: (url, init) => handle(new Request(url, init)) });
    for (const [name, args] of calls) {
      const body = JSON.stringify({
        jsonrpc: '2.0',
        id: 1,
        method: 'tools/call',
        params: { name, arguments: args },
      });
      const init = { method: 'POST', headers: { 'content-type': 'application/json' }, body };
      await (await signer.fetchFor(URL_OF_SERVER)(URL_OF_SERVER, init)).text();
    }
  } finally {
    await home.close();
  }
}

test("the manual's example gives the draft that it shows", async () => {
  const page = readFileSync(new URL('../../../docs/learning.md', import.meta.url), 'utf8').replaceAll(
    '\r\n',
    '\n',
  );
  const [commands, calls, draft] = [...page.matchAll(/```\w+\n([^`]+)```/g)].map(([, block]) => block.trim());
  const site = await Site.create();
  for (const line of commands.split('\n')) {
    const [, ...args] = line.match(/'[^']*'|\S+/g).map((word) => word.replaceAll("'", ''));
    const made = calls
      .split('\n')
      .map((call) => [call.split(' ')[0], JSON.parse(call.slice(call.indexOf(' ')))]);
    await (args[0] === 'guard' ? work(site, made) : site.ok(...args));
  }
  expect(site.read('policy.yaml')).toContain(draft);
  expect(await site.ok('inspect', 'm.act')).toContain('a path inside "/srv/docs"');
});

test('with nothing kept, both commands say how to keep requests, and make no store', async () => {
  const site = await Site.create();
  const advice = { code: 2, stderr: expect.stringMatching(/restart the host.*--observe --keep-requests 7d/) };
  expect(await site.run('learn')).toMatchObject(advice);
  expect(await site.run('try', '--policy', site.write('p.yaml', 'version: 2'))).toMatchObject(advice);
  expect(['state.db', 'ledger.jsonl'].filter((name) => existsSync(site.path('home', name)))).toEqual([]);
  await work(site, [['read', {}]], { keepRequestsFor: undefined });
  expect(await site.run('learn')).toMatchObject(advice);
});

describe('in a home with two servers', () => {
  const site = new Site();
  beforeAll(async () => {
    await site.ok('init');
    const refunds = [30, 30, 5].map((amount) => ['refund', { amount }]);
    await work(site, [['mail', {}], ['notes', {}], ['mail', {}], ...refunds], { audience: 'shop' });
    const policy = { tools: { read: true, publish: { ask: true } } };
    const calls = [
      ['read', {}],
      ['publish', {}],
      ['erase', {}],
    ];
    await work(site, calls, { audience: 'docs', mode: 'enforce', policy });
  });

  const tried = async (policy, ...args) => {
    const file = site.write('p.json', JSON.stringify({ version: 2, ...policy }));
    const { code, stdout, stderr } = await site.run('try', '--policy', file, '--json', ...args);
    expect(stderr).toBe('');
    return { code, ...JSON.parse(stdout) };
  };

  test('learn takes one server by name, and nothing from a call that was refused or held', async () => {
    expect(parse(await site.ok('learn', 'docs'))).toEqual({
      version: 2,
      aud: 'docs',
      tools: { read: { args: {} } },
    });
    const both = await site.run('learn');
    expect(Object.keys(parse(both.stdout).tools)).toEqual(['mail', 'notes', 'read', 'refund']);
    expect(both.stderr).toContain('joins the calls to docs and shop');
    expect(await site.run('learn', 'dogs')).toMatchObject({
      code: 2,
      stderr: expect.stringContaining('server dogs'),
    });
  });

  test('learn overwrites no file, and writes no YAML under the name of JSON', async () => {
    expect((await site.run('learn', '--out', site.write('mine.yaml', 'edited'))).code).toBe(2);
    expect(site.read('mine.yaml')).toBe('edited');
    expect((await site.run('learn', '--out', 'new.json')).code).toBe(2);
  });

  test('try counts budgets, totals and marks in order, and leaves the home as it was', async () => {
    const files = () =>
      ['ledger.jsonl', 'state.db'].map((name) => readFileSync(site.path('home', name), 'base64'));
    const before = files();
    const tools = {
      mail: { ask_after: ['private'] },
      notes: { marks: ['private'] },
      refund: { total: { argument: 'amount', max: 50 } },
    };
    expect(await tried({ aud: 'shop', tools })).toMatchObject({
      code: 1,
      allowed: 4,
      stops: [
        { tool: 'mail', verdict: 'pending', rule: 'ask_after', calls: 1 },
        { tool: 'refund', code: 'MCP_TOTAL_EXCEEDED', calls: 1 },
      ],
    });
    expect(files()).toEqual(before);
  });

  test('try fails for a spent budget, and not for a call that would wait', async () => {
    const tools = { mail: { ask: true }, notes: true, refund: true };
    expect(await tried({ tools }, '--aud', 'shop')).toMatchObject({ code: 0, calls: 6, pending: 2 });
    const { code, stops } = await tried({ tools, max_calls: 4 }, '--aud', 'shop');
    expect([code, stops[1]]).toMatchObject([1, { code: 'MCP_BUDGET_SPENT', calls: 2 }]);
  });

  test('try says in words what it would stop, and what did not run at the time', async () => {
    const policy = site.write('p.yaml', 'aud: docs\ntools: { read: true, publish: { ask: true } }');
    const { code, stdout } = await site.run('try', '--policy', policy);
    expect(code).toBe(1);
    expect(stdout).toMatch(
      /^erase would be refused in 1 call, .*; 1 did not run then either\n.*ACT_ACTION_NOT_GRANTED/m,
    );
    expect(stdout).toContain(
      'Of 3 kept calls, 1 would run, 1 would wait for approval and 1 would be refused.',
    );
  });

  test('learn names a line of the ledger that was edited', async () => {
    site.write(
      'home/ledger.jsonl',
      site.read('home/ledger.jsonl').replace('"action": "mcp.mail"', '"action": "mcp.mall"'),
    );
    expect(await site.run('learn')).toMatchObject({
      code: 1,
      stderr: expect.stringMatching(/line \d+ .* damaged/),
    });
  });
});

test('try decides one call without a home, and explains arguments that it cannot read', async () => {
  const site = new Site();
  const policy = site.write('p.yaml', 'version: 2\npreset: fs-read\nroot: /srv/docs');
  const tried = (json) => site.run('try', '--policy', policy, 'read_file', json);
  expect(await tried('{"path":"/srv/docs/a"}')).toMatchObject({ code: 0, stdout: 'read_file would run\n' });
  expect(await tried('{"path":"/etc/a"}')).toMatchObject({
    code: 1,
    stdout: expect.stringContaining('ACT_ARGUMENT_REFUSED'),
  });
  for (const json of ['{path: 1}', '[]'])
    expect(await tried(json)).toMatchObject({ code: 2, stderr: expect.stringContaining('one JSON object') });
  expect(existsSync(site.home)).toBe(false);
});

test("try takes a server's policy from actect.yaml before it is applied, and a misspelt name gets the right ones", async () => {
  const site = await Site.create();
  site.write('home/actect.yaml', 'servers: { docs: { mode: observe } }');
  await site.ok('apply', '--yes');
  const [{ audience }] = (await site.json('status')).servers;
  await work(
    site,
    [
      ['read', {}],
      ['erase', {}],
    ],
    { audience },
  );
  await work(site, [['other', {}]]);
  site.write('home/actect.yaml', 'servers: { docs: { policy: { version: 2, tools: { read: true } } } }');
  const { code, stdout } = await site.run('try', '--server', 'docs', '--json');
  expect([code, JSON.parse(stdout)]).toMatchObject([1, { calls: 2, stops: [{ tool: 'erase' }] }]);

  expect((await site.run('try', '--server', 'doc')).stderr).toMatch(/it has "docs".*CLI_NAME_UNKNOWN/);
  expect((await site.run('learn', 'doc')).stderr).toMatch(/servers are "docs".*CLI_USAGE/);
  expect((await site.run('try')).stderr).toMatch(/--policy FILE.*--server NAME.*CLI_USAGE/);
});
