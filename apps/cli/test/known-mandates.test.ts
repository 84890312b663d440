// A home knows its mandates before they are used, and its log tells what an agent was told.
import { rmSync } from 'node:fs';
import { decodeMandate } from '@actect/act';
import { beforeAll, describe, expect, test } from 'vitest';
import { eventually } from './helpers.js';
import { Stage } from './stage.js';

const REVOKED = 'MCP_MANDATE_REVOKED';
let [stage, gateway] = [null, null];
const claimsOf = (file) => decodeMandate(stage.site.read(file).split('\n')[0]).claims;
const calls = (...files) => Promise.all(files.map((file) => stage.call(gateway, file)));
const log = async (...flags) =>
  (await stage.ok('log', '--json', ...flags))
    .split('\n')
    .filter(Boolean)
    .map((line) => JSON.parse(line));

beforeAll(async () => {
  stage = await Stage.create();
  await stage.ok('keygen', 'helper');
  gateway = await stage.site.serve('--keep-requests', '1h', '--upstream', stage.upstream);
});

describe('revoke', () => {
  test('finds a mandate that was never used by its id, when its file and the store are gone', async () => {
    await stage.grant('lost.act');
    stage.site.write('copy.act', stage.site.read('lost.act'));
    const { jti } = claimsOf('lost.act');
    rmSync(stage.site.path('lost.act'));
    stage.mishaps.deleted();
    await stage.ok('revoke', jti.slice(0, 8));
    expect(await calls('copy.act')).toEqual([REVOKED]);
    expect(await stage.run('revoke', 'abcdefabcdef')).toMatchObject({
      code: 2,
      stderr: expect.stringMatching(/no mandate known here has that id/),
    });
  });

  test("ends one agent's mandates, or all, with those that have expired", async () => {
    await stage.grant('brief.act', '--ttl', '1m');
    stage.moveClock(1000);
    await stage.grant('parent.act', '--delegable', '1');
    await stage.ok('delegate', 'parent.act', '--to', 'helper', '--out', 'child.act');
    await stage.ok('revoke', '--subject', 'helper');
    expect(await calls('child.act', 'parent.act')).toEqual([REVOKED, 'ran']);
    await stage.ok('revoke', '--all');
    expect(await calls('parent.act')).toEqual([REVOKED]);
    expect((await stage.run('renew', 'brief.act')).stderr).toMatch(REVOKED);
    expect(await stage.ok('revoke', '--all')).toMatch(/No mandate known here was left/);
  });

  test.each([[[]], [['m.act', '--all']], [['--all', '--out', 'r.jwt']]])(
    'takes one target, and not %j',
    async (args) => {
      expect((await stage.run('revoke', ...args)).code).toBe(2);
    },
  );

  test('withdraws the calls that wait under the mandate', async () => {
    await stage.grant('asks.act', '--ask', 'pay');
    await stage.call(gateway, 'asks.act', 'pay');
    const [{ id }] = JSON.parse(await stage.ok('pending', '--json'));
    await stage.ok('revoke', 'asks.act');
    expect(JSON.parse(await stage.ok('pending', '--json'))).toEqual([]);
    expect((await stage.run('approve', id)).stderr).toMatch(/revoked.*MCP_APPROVAL_UNKNOWN/);
  });
});

describe('renew', () => {
  test('--all renews each file that still holds its mandate, a child under its new parent, and none that is revoked', async () => {
    await stage.grant('a.act', '--delegable', '1');
    await stage.ok('delegate', 'a.act', '--to', 'helper', '--out', 'b.act');
    await stage.grant('replaced.act');
    stage.site.write('replaced.act', 'something else');
    stage.moveClock(2 * 3600);
    const renewed = JSON.parse(await stage.ok('renew', '--all', '--json'));
    expect(renewed.map(({ out }) => out)).toEqual(['a.act', 'b.act'].map((file) => stage.site.path(file)));
    expect(await calls('a.act', 'b.act')).toEqual(['ran', 'ran']);
    expect(stage.site.read('replaced.act')).toBe('something else');
  });

  test('reports an approval that stays with the old mandate', async () => {
    await stage.grant('asks.act', '--ask', 'pay');
    await stage.call(gateway, 'asks.act', 'pay');
    const [{ id }] = JSON.parse(await stage.ok('pending', '--json'));
    await stage.ok('approve', id);
    expect((await stage.run('renew', 'asks.act')).stderr).toContain(
      `the unused approval ${id}, for "pay", is under the old mandate`,
    );
  });
});

describe('log', () => {
  test('names the server, the rule in words, and a refused value that was kept', async () => {
    const policy = stage.site.write(
      'p.yaml',
      'tools: { echo: { max_calls: 1, args: { /to/0: { equals: ann } } } }',
    );
    await stage.ok('grant', '--to', 'agent', '--policy', policy, '--out', 'm.act');
    for (const args of [{ to: ['b\u001bob'] }, { to: ['ann'], cc: 'eve' }, { to: ['ann'] }, { to: ['ann'] }])
      await stage.call(gateway, 'm.act', 'echo', args);
    await stage.call(gateway, 'm.act', 'erase');
    const lines = (await stage.ok('log', '--mandate', 'm.act', '--outcome', 'refused', '--server', 'server'))
      .trim()
      .split('\n');
    expect(lines.map((line) => line.split('at server@test  ')[1])).toEqual([
      'ACT_ARGUMENT_REFUSED: the argument "/to/0" must be exactly "ann"  it was "b\\u001bob"',
      'ACT_ARGUMENT_UNLISTED: the argument "cc" is not allowed; the mandate lists "to"  it was "eve"',
      expect.stringMatching(/^MCP_BUDGET_SPENT: .*at most 1 call in all/),
      'ACT_ACTION_NOT_GRANTED: the mandate does not grant "mcp.erase"',
    ]);
    expect(await log('--server', 'other')).toEqual([]);
  });

  test('resumes after an entry, stops at a time, and takes -n 0', async () => {
    const all = await log();
    expect(await log('--after', String(all.at(-3).end))).toEqual(all.slice(-2));
    expect(await log('--until', '1h')).toEqual(all.filter(({ time }) => time <= stage.now() - 3600));
    expect(await log('-n', '0')).toEqual([]);
  });

  test('says whose mandate had expired', async () => {
    await stage.grant('late.act', '--ttl', '1m');
    stage.moveClock(120);
    await calls('late.act', 'late.act');
    await eventually(async () =>
      expect(await stage.ok('log', '-n', '2')).toContain(
        `by agent@test under ${claimsOf('late.act').jti}, which expired at`,
      ),
    );
  });

  test('selects what observe mode would refuse', async () => {
    const observer = await stage.site.serve('--observe', '--upstream', stage.upstream);
    for (const tool of ['echo', 'erase']) expect(await stage.call(observer, 'a.act', tool)).toBe('ran');
    expect(await log('--outcome', 'unenforced')).toMatchObject([{ tool: 'erase', outcome: 'succeeded' }]);
  });
});

test('an unused mandate whose issuer is no longer trusted fails no audit', async () => {
  await stage.ok('keygen', 'intern');
  await stage.ok('trust', 'add', '--issuer', 'intern');
  await stage.grant('unused.act', '--as', 'intern');
  await stage.ok('trust', 'export', '--out', 'all.json');
  const trust = JSON.parse(stage.site.read('all.json'));
  stage.site.write('home/trust.json', JSON.stringify({ ...trust, issuers: ['user@test'] }));
  const { counts, findings } = JSON.parse(await stage.ok('verify', '--json'));
  expect(counts.errors).toBe(0);
  expect(findings).toContainEqual(
    expect.objectContaining({ code: 'AUDIT_MANDATE_INVALID', severity: 'notice' }),
  );
});
