import { readFileSync, writeFileSync } from 'node:fs';
import { expect, onTestFinished, test, vi } from 'vitest';
import { createProgram } from '../dist/main.js';
import { ConfiguredSite } from './configured.ts';

const DAY = 86_400_000;
const counting = (rules = {}) => ({ policy: { version: 2, tools: { count: rules } } });
const problemsAt = async (site) =>
  (await site.json('status')).problems.map(({ code, server }) => [code, server]);

function travel(ms) {
  vi.useFakeTimers({ toFake: ['Date'], now: Date.now() + ms });
  onTestFinished(() => vi.useRealTimers());
}

test('the help leads with the everyday commands', () => {
  const [, first] = createProgram()
    .helpInformation()
    .split(/\n\n(?=\w[\w ]*:\n {2}[a-z])/);
  expect(first).toMatch(/^Everyday:\n {2}adopt .*\n {2}apply .*\n {2}status .*\n {2}pause /s);
});

test('a new home has nothing to show, and is healthy', async () => {
  const site = await ConfiguredSite.with();
  const empty = { servers: [], mandates: [], pending: [], marks: [], witnesses: [], problems: [] };
  expect(await site.json('status')).toEqual({ home: site.home, healthy: true, ...empty });
});

test('it shows servers, mandates, waiting calls, marks and the pause', async () => {
  const tools = { count: { marks: ['private'] }, pid: { ask: true } };
  const site = await ConfiguredSite.with({
    a: { pin: false, hold: 0, policy: { version: 2, tools } },
    b: { mode: 'observe' },
  });
  await site.grant('m.act', '--allow', 'x');
  const host = await site.guard('a').initialize();
  await host.call('count');
  const { approvalId } = await host.call('pid');
  await host.close();
  await site.ok('pause');

  const status = await site.json('status');
  expect(status).toMatchObject({
    servers: [
      { name: 'a', mode: 'enforce', standing: 'live' },
      { name: 'b', mode: 'observe' },
    ],
    pending: [{ id: approvalId, tool: 'pid' }],
    marks: [{ name: 'private' }],
    pause: { by: 'user@test' },
    problems: [
      { code: 'paused', remedy: expect.stringContaining('actect resume') },
      { code: 'calls_waiting' },
    ],
  });
  const { jti: id, exp: expires } = site.applied('a').claims;
  expect(status.mandates).toContainEqual(expect.objectContaining({ id, subject: 'agent@test', expires }));
  expect(status.mandates.map(({ server, file }) => server ?? file).sort()).toEqual([
    site.path('m.act'),
    'a',
    'b',
  ]);
  expect(await site.ok('status')).toMatch(
    /PAUSED.*private.*calls, not data.*observed sets none.*actect resume/s,
  );
});

test('it warns days before an expiry, and a renewal signs what was applied and no edit', async () => {
  const site = await ConfiguredSite.with({ a: counting(), b: counting() });
  const before = site.applied('a').claims;
  travel(24 * DAY);
  expect(await problemsAt(site)).toEqual(['a', 'b'].map((name) => ['mandate_expiring', name]));
  await site.ok('renew', '--server', 'b');
  vi.setSystemTime(Date.now() + 7 * DAY);
  expect(await problemsAt(site)).toEqual([['mandate_expired', 'a']]);

  site.edit({ a: counting({ max_calls: 1 }), b: counting() });
  expect((await site.json('renew', '--all')).map(({ server }) => server)).toEqual(['a', 'b']);
  expect(site.applied('a').claims).toMatchObject({
    cap: before.cap,
    jti: expect.not.stringMatching(before.jti),
  });
  expect(await problemsAt(site)).toEqual([['config_unapplied', 'a']]);
  site.edit('servers: [');
  expect(await problemsAt(site)).toEqual([['config_unusable', undefined]]);
});

test('revoke --all ends even a mandate that expired long ago, and no renewal brings it back', async () => {
  const site = await ConfiguredSite.with({ a: counting() });
  travel(90 * DAY);
  await site.ok('revoke', '--all');
  expect(await site.json('renew', '--all')).toEqual([]);
  expect((await site.run('renew', '--all')).stderr).toContain('actect apply');
  const { code, stderr } = await site.run('renew', '--server', 'a');
  expect([code, stderr]).toEqual([1, expect.stringMatching(/actect apply.*MCP_MANDATE_REVOKED/)]);
  expect(await problemsAt(site)).toEqual([['mandate_revoked', 'a']]);
});

test('an apply that was killed after its one step is reported, and finished by the next', async () => {
  const site = await ConfiguredSite.with({ a: counting() });
  const { mandate } = site.applied('a');
  site.edit({});
  const killed = { version: 1, servers: [], unfinished: { record: [], revoke: [mandate] } };
  site.write('home/applied.json', JSON.stringify(killed));
  expect(await site.json('status')).toMatchObject({
    mandates: [{}],
    problems: [{ code: 'apply_unfinished' }],
  });
  await site.ok('apply');
  expect(await site.json('status')).toMatchObject({ mandates: [], problems: [] });
});

test.each([
  ['applied.json', () => '{', /applied configuration.*revoke --all/],
  ['ledger.jsonl', () => '', /actect recover/],
])('a damaged %s is named with its remedy', async (name, damage, message) => {
  const site = await ConfiguredSite.with({ a: counting() });
  writeFileSync(site.path('home', name), damage());
  const { code, stdout } = await site.run('status', '--json');
  const problems = [{ code: 'home_damaged', message: expect.stringMatching(message) }];
  expect([code, JSON.parse(stdout)]).toMatchObject([1, { healthy: false, problems }]);
});

test('it does not read the old part of the ledger', async () => {
  const site = await ConfiguredSite.with({ a: counting() });
  for (const max_calls of [1, 2]) await site.apply({ a: counting({ max_calls }) });
  const [first, ...rest] = readFileSync(site.path('home/ledger.jsonl'), 'utf8').split('\n');
  site.write(
    'home/ledger.jsonl',
    [first, 'x'.repeat(Buffer.byteLength(rest[0])), ...rest.slice(1)].join('\n'),
  );
  expect((await site.json('status')).healthy).toBe(true);
  expect((await site.run('verify')).code).toBe(1);
});
