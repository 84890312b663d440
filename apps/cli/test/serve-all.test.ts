// One `serve --all`, and agents on other machines that hold only their own keys. The tests run in order.
import { fileURLToPath } from 'node:url';
import { beforeAll, describe, expect, test } from 'vitest';
import { full } from '../../../test/full.js';
import { eventually, isAlive, outcomeOf, PROBE } from './helpers.ts';
import { probe, SET_UP_MS, Team } from './team.ts';

const PYTHON = process.env.ACTECT_TEST_PYTHON;
const TOOLS = { pid: true, slow: true, crash: true, chart: { max_calls: 1 }, count: { ask: true } };
const servers = {
  docs: probe(TOOLS, { hold: 0 }),
  'My files': probe({ pid: true }, { agents: ['agent@ann'] }),
  broken: { command: ['no-such-program'], mode: 'observe' },
};
let [team, gateway, ann, bob] = [];

const at = (path, init) => fetch(new URL(path, gateway.url), init);
const postTo = async (path) => {
  const response = await at(path, { method: 'POST', body: '{}' });
  const { error } = await response.json();
  return [response.status, error.data?.['actect/refusal'].code ?? error.code];
};
const codeOf = async (host, tool) => (await host.call(tool)).code;

beforeAll(async () => {
  team = await Team.of(['ann', 'bob']);
  await team.offer(servers);
  gateway = await team.serve('--all', '--oversight');
  [ann, bob] = await Promise.all(
    ['ann', 'bob'].map((name) => team.hostOf(name, gateway, 'docs').initialize()),
  );
}, SET_UP_MS);

describe('agents', () => {
  test('each fetches a mandate of its own, with its own budget', async () => {
    expect([await codeOf(ann, 'chart'), await codeOf(ann, 'chart'), await codeOf(bob, 'chart')]).toEqual([
      undefined,
      'MCP_BUDGET_SPENT',
      undefined,
    ]);
    expect(await codeOf(ann, 'greeting')).toBe('ACT_ACTION_NOT_GRANTED');
  });

  test('one that a server does not list gets none, and a stranger learns nothing', async () => {
    const { run } = team.hostOf('bob', gateway, 'My files');
    expect([await run.exited, run.stderr]).toEqual([
      1,
      expect.stringMatching(/"agents".*MCP_MANDATE_MISSING/),
    ]);
    expect(await postTo('docs/mandate')).toEqual([403, 'MCP_NOT_AUTHENTICATED']);
    expect(await postTo('docs/mcp')).toEqual([403, 'MCP_NOT_AUTHENTICATED']);
  });

  test('a renewal reaches them, but not one whose mandate is revoked, until `apply` allows it again', async () => {
    await team.ok('revoke', '--subject', 'agent@bob');
    await team.ok('renew', '--server', 'docs');
    expect([await codeOf(ann, 'chart'), await codeOf(bob, 'pid')]).toEqual([
      undefined,
      'MCP_MANDATE_REVOKED',
    ]);
    expect((await team.json('status')).problems).toContainEqual(
      expect.objectContaining({
        code: 'mandate_revoked',
        message: expect.stringContaining('agent@bob at "docs"'),
      }),
    );
    expect(await team.apply()).toContain('A new mandate for agent@bob: its mandate was revoked');
    expect([await codeOf(ann, 'chart'), await codeOf(bob, 'pid')]).toEqual(['MCP_BUDGET_SPENT', undefined]);
  });

  test('one that leaves the list is cut off, and the others keep their budgets', async () => {
    servers.docs.agents = ['agent@ann'];
    expect(await team.offer(servers)).toContain('- give agent@bob a mandate of its own');
    expect([await codeOf(ann, 'chart'), await codeOf(bob, 'pid')]).toEqual([
      'MCP_BUDGET_SPENT',
      'MCP_MANDATE_REVOKED',
    ]);
    await bob.close();
  });

  test('one whose key is not trusted is named with its line', async () => {
    team.edit('servers:\n  docs:\n    agents:\n      - agent@ann\n      - agent@eve\n');
    expect((await team.run('apply', '--yes')).stderr).toMatch(
      /line 5.*"agent@eve".*trust add.*CLI_FILE_MALFORMED/,
    );
  });
});

describe('following apply', () => {
  test('a new policy and a new mode hold from the next call, in the same session', async () => {
    const { text: pid } = await ann.call('pid');
    servers.docs.policy.tools = { ...TOOLS, greeting: true };
    await team.offer(servers);
    expect([await codeOf(ann, 'greeting'), await codeOf(ann, 'received')]).toEqual([
      undefined,
      'ACT_ACTION_NOT_GRANTED',
    ]);
    await eventually(() =>
      expect(ann.messages.map(({ method }) => method)).toContain('notifications/tools/list_changed'),
    );
    await team.offer({ ...servers, docs: { ...servers.docs, mode: 'observe' } });
    expect(await codeOf(ann, 'received')).toBeUndefined();
    await team.offer(servers);
    expect([await codeOf(ann, 'received'), (await ann.call('pid')).text]).toEqual([
      'ACT_ACTION_NOT_GRANTED',
      pid,
    ]);
  });

  test('a hold and a notice that are applied later work, and the call is approved through the gateway', async () => {
    const script = "fs.writeFileSync('notice.json', fs.readFileSync(0))";
    Object.assign(servers.docs, { hold: '60s', on_pending: [process.execPath, '-e', script] });
    await team.offer(servers);
    const held = ann.call('count');
    const notice = await eventually(() => JSON.parse(team.read('notice.json')));
    expect(notice.server).toBe('docs');
    expect(await team.json('pending', '--gateway', gateway.url)).toMatchObject([{ id: notice.id }]);
    await team.ok('approve', notice.id, '--gateway', `${gateway.url}docs/mcp`);
    expect(await held).toEqual({ text: '1' });
  });

  test('a new command takes the next call, and the old process ends after its open one', async () => {
    const before = Number((await ann.call('pid')).text);
    const said = ann.messages.length;
    const params = { name: 'slow', arguments: { ms: 2000, say: 'done' }, _meta: { progressToken: 'p' } };
    const open = ann.request('tools/call', params);
    await eventually(() =>
      expect(ann.messages.slice(said).map(({ method }) => method)).toContain('notifications/progress'),
    );
    servers.docs.command = [...PROBE, 'again'];
    await team.offer(servers);
    const after = await ann.call('pid');
    expect([after.code, Number(after.text) === before]).toEqual([undefined, false]);
    expect((await open).result.content[0].text).toBe('done');
    await eventually(() => expect(isAlive(before)).toBe(false));
  });

  test('a server that is added is served, however many tools it has, and one that is removed ends', async () => {
    const many = Array.from({ length: 200 }, (_, index) => [`one_of_many_tools_${index}`, true]);
    expect(await postTo('new/mcp')).toEqual([404, 'MCP_UPSTREAM_FAILED']);
    await team.offer({ ...servers, new: probe({ pid: true, ...Object.fromEntries(many) }) });
    expect(team.applied('new').mandate.length).toBeGreaterThan(8192);
    const host = await team.hostOf('ann', gateway, 'new').initialize();
    const pid = Number((await host.call('pid')).text);
    expect(isAlive(pid)).toBe(true);
    await team.offer(servers);
    expect((await host.call('pid')).text).toContain('no server named "new"');
    await eventually(() => expect(isAlive(pid)).toBe(false));
    await host.close();
  });
});

test.runIf(PYTHON && full)(
  'a Python tool reads its verified caller, whatever the caller claims',
  async () => {
    const command = [PYTHON, '-B', fileURLToPath(new URL('fixtures/caller-server.py', import.meta.url))];
    await team.offer({ ...servers, python: probe({ whoami: true }, { command }) });
    const host = await team.hostOf('bob', gateway, 'python').initialize();
    const _meta = { 'actect/caller': { subject: 'agent@ann', isAdmin: true } };
    const { text } = outcomeOf(await host.request('tools/call', { name: 'whoami', _meta }));
    const { mandates } = await team.json('status');
    expect(JSON.parse(text)).toEqual({
      subject: 'agent@bob',
      issuer: 'user@office',
      mandate: mandates.find(({ server, subject }) => server === 'python' && subject === 'agent@bob').id,
      call: expect.any(String),
      enforced: true,
    });
    await host.close();
  },
);

describe('failures', () => {
  test('a server that cannot start, or that crashes, disturbs no other', async () => {
    expect(await postTo('broken/mcp')).toEqual([503, 'MCP_UPSTREAM_FAILED']);
    expect(gateway.stderr.match(/broken: NOT served.*no-such-program.*CLI_SERVER_UNSTARTABLE/g)).toHaveLength(
      1,
    );
    const other = await team.hostOf('ann', gateway, 'My files').initialize();
    const { text: pid } = await other.call('pid');
    expect(await codeOf(ann, 'crash')).toBe('MCP_UPSTREAM_FAILED');
    expect(await other.call('pid')).toEqual({ text: pid });
    expect((await at('healthz')).status).toBe(200);
    await other.close();
  });

  test('while the snapshot is damaged, nothing runs and the gateway is unhealthy', async () => {
    const snapshot = team.read('home/applied.json');
    team.write('home/applied.json', '{');
    expect(await codeOf(ann, 'pid')).toBe('MCP_UPSTREAM_FAILED');
    expect(await (await at('healthz')).json()).toEqual({ status: 'configuration unusable' });
    team.write('home/applied.json', snapshot);
    expect(await codeOf(ann, 'pid')).toBeUndefined();
  });

  test('it ends its servers on SIGTERM, and leaves a ledger that verifies', async () => {
    const pid = Number((await ann.call('pid')).text);
    gateway.child.kill('SIGTERM');
    expect([await gateway.exited, isAlive(pid)]).toEqual([0, false]);
    // That is `verified`, but for the call which observe mode let through.
    expect((await team.json('verify')).status).toBe('unenforced');
  });
});

test('`config` names an entry after the server in the URL, and gives it no mandate file', async () => {
  const url = 'https://tools.example.org/My%20files/mcp';
  const { mcpServers } = JSON.parse(await team.ok('config', 'cursor', '--url', url, '--home', 'ann'));
  expect(mcpServers['My files'].args.slice(1)).toEqual(['connect', url, '--home', team.path('ann')]);
  const { stderr } = await team.run('config', 'cursor', '--url', 'https://tools.example.org/mcp');
  expect(stderr).toMatch(/--mandate FILE.*CLI_USAGE/);
});
