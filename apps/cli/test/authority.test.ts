// What was revoked, spent or used stays so, whatever happens to the store, the ledger or the clock.
import { cpSync, existsSync, readFileSync, rmSync, truncateSync, writeFileSync } from 'node:fs';
import { beforeAll, describe, expect, test } from 'vitest';
import { noPostgres, useCluster } from '../../../packages/store/test/support/cluster.js';
import { hasFaketime, Stage } from './stage.js';

const HOUR = 3600;

/** Revokes one mandate, spends another and uses up an ECT. Gives a check that all of that still holds. */
async function useUp(stage, gateway, name) {
  const [revoked, spent] = [`${name} revoked.act`, `${name} spent.act`];
  await stage.grant(revoked);
  await stage.grant(spent, '--max-calls', '2');
  expect(await stage.call(gateway, spent)).toBe('ran');
  const copy = stage.copyStore();
  const used = await stage.sign('live.act');
  expect(await stage.send(gateway, used)).toBe('ran');
  expect(await stage.call(gateway, spent)).toBe('ran');
  await stage.ok('revoke', revoked);
  const expectItHolds = async (current = gateway) => {
    expect(await stage.call(current, revoked)).toBe('MCP_MANDATE_REVOKED');
    expect(await stage.call(current, spent)).toBe('MCP_BUDGET_SPENT');
    expect(await stage.send(current, used)).toBe('MCP_NOT_AUTHENTICATED');
    expect(await stage.call(current, 'live.act')).toBe('ran');
  };
  return { copy, expectItHolds };
}

async function openStage(options?) {
  const stage = await Stage.create(options);
  await stage.grant('live.act', '--ask', 'pay', '--ttl', '30d');
  return stage;
}

const verify = async (stage, ...args) => JSON.parse((await stage.run('verify', '--json', ...args)).stdout);

describe('a home with a running gateway', () => {
  let [stage, gateway] = [null, null];
  beforeAll(async () => {
    stage = await openStage();
    gateway = await stage.serve();
  });

  test.each(Object.keys(new Stage().mishaps))('rebuilds a store that is %s, and says so', async (mishap) => {
    const { copy, expectItHolds } = await useUp(stage, gateway, mishap);
    gateway.stderr = '';
    stage.mishaps[mishap](copy);
    await expectItHolds();
    expect(gateway.stderr).toMatch(/so it is rebuilt from the ledger/);
  });

  test.each([
    ['used', () => stage.call(gateway, 'live.act', 'pay', { n: 1 }), { n: 1 }],
    ['denied', () => stage.ok('submit', 'denial.jwt'), { n: 2 }],
  ])('does not bring back an approval that was %s', async (_how, end, args) => {
    expect(await stage.call(gateway, 'live.act', 'pay', args)).toBe('MCP_APPROVAL_PENDING');
    const waiting = await stage.ok('pending', '--json');
    const { id } = JSON.parse(waiting).at(-1);
    await stage.ok('deny', id, '--from', stage.site.write('pending.json', waiting), '--out', 'denial.jwt');
    await stage.ok('approve', id);
    const copy = stage.copyStore();
    await end();
    stage.mishaps['restored with its log'](copy);
    expect(await stage.call(gateway, 'live.act', 'pay', args)).toBe('MCP_APPROVAL_PENDING');
  });

  test('ends the mandates that a revoked one renews, with their children, and renews no revoked one', async () => {
    await stage.ok('keygen', 'helper');
    await stage.grant('m.act', '--delegable', '1');
    await stage.ok('delegate', 'm.act', '--to', 'helper', '--out', 'child.act');
    for (let times = 0; times < 6; times++) await stage.ok('renew', 'm.act');
    expect(await stage.call(gateway, 'child.act')).toBe('ran');
    await stage.ok('revoke', 'm.act');
    expect(await stage.call(gateway, 'child.act')).toBe('MCP_MANDATE_REVOKED');
    stage.mishaps.deleted();
    for (const file of ['m.act', 'child.act'])
      expect((await stage.run('renew', file)).stderr).toMatch(/MCP_MANDATE_REVOKED/);
    expect(await stage.call(gateway, 'child.act')).toBe('MCP_MANDATE_REVOKED');
  });

  test('lets a renewal work on when the old mandate is revoked afterwards', async () => {
    await stage.grant('old.act');
    await stage.ok('renew', 'old.act', '--out', 'new.act');
    await stage.ok('revoke', 'old.act');
    stage.moveClock(2);
    await stage.ok('renew', 'new.act');
    expect(await stage.call(gateway, 'new.act')).toBe('ran');
  });

  test('refuses a renewal that was made in another home after the revocation', async () => {
    await stage.grant('far.act');
    for (const part of ['keys', 'trust.json'])
      cpSync(stage.site.path('home', part), stage.site.path('laptop', part), { recursive: true });
    await stage.ok('revoke', 'far.act');
    stage.moveClock(2);
    for (let times = 0; times < 2; times++) {
      await stage.ok('renew', 'far.act', '--home', 'laptop');
      expect(await stage.call(gateway, 'far.act')).toBe('MCP_MANDATE_REVOKED');
    }
  });

  test('says when a renewal has no room to name a live mandate', async () => {
    await stage.grant('often.act');
    for (let times = 0; times < 16; times++) expect((await stage.run('renew', 'often.act')).stderr).toBe('');
    expect((await stage.run('renew', 'often.act')).stderr).toMatch(/no room to name the earlier mandate/);
  });

  test('leaves a ledger that verifies, and that tells of each rebuild', async () => {
    const { status, findings } = await verify(stage);
    expect(status).toBe('verified');
    expect(new Set(findings.map(({ code }) => code))).toEqual(new Set(['AUDIT_STORE_REBUILT']));
    expect(await stage.ok('log')).toMatch(/rebuild .* the store was rebuilt from the ledger \(behind\)/);
  });

  test('finds an older copy under the log that a killed gateway left', async () => {
    const { copy, expectItHolds } = await useUp(stage, gateway, 'killed');
    await stage.call(gateway, 'live.act');
    await stage.kill(gateway);
    stage.mishaps['overwritten with an older copy'](copy);
    gateway = await stage.serve();
    await expectItHolds(gateway);
  });

  test('neither renews a revoked mandate hours later, nor advises it', async () => {
    await stage.grant('late.act');
    await stage.grant('later.act');
    await stage.ok('revoke', 'late.act');
    stage.moveClock(2 * HOUR);
    await stage.ok('revoke', 'later.act');
    expect(await stage.call(gateway, 'live.act')).toBe('ran');
    for (const file of ['late.act', 'later.act']) {
      expect(await stage.run('renew', file)).toMatchObject({
        code: 1,
        stderr: expect.stringMatching(/MCP_MANDATE_REVOKED/),
      });
    }
    const { stderr } = await stage.site.run(
      'guard',
      '--mandate',
      'late.act',
      '--',
      process.execPath,
      '-e',
      '',
    );
    expect(stderr).toMatch(/it was revoked/);
    expect(stderr).not.toMatch(/renew/);
  });
});

/** One call with the clock two hours fast sweeps the rows that have expired by that clock. */
async function expectClockChangesNothing(stage) {
  const gateway = await stage.serve();
  const { expectItHolds } = await useUp(stage, gateway, 'clock');
  stage.moveClock(2 * HOUR);
  expect(await stage.call(gateway, 'live.act')).toBe('ran');
  stage.moveClock(-2 * HOUR);
  await expectItHolds();
  expect(gateway.stderr).not.toMatch(/rebuilt/);
  return gateway;
}

// Without faketime the stage lies in the past, so that SQLite's own clock holds no sweep back.
test('a fast clock brings nothing back once it is corrected', async () => {
  await expectClockChangesNothing(await openStage({ offset: hasFaketime ? 0 : -24 * HOUR }));
});

describe('a ledger that is cut', () => {
  let [stage, gateway, expectItHolds] = [null, null, null];
  const ledger = () => stage.site.path('home/ledger.jsonl');

  test('makes a running gateway report ill health, and charge nothing', async () => {
    stage = await openStage();
    gateway = await stage.serve();
    ({ expectItHolds } = await useUp(stage, gateway, 'cut'));
    await stage.grant('once.act', '--max-calls', '1');
    await stage.call(gateway, 'live.act');
    truncateSync(ledger(), readFileSync(ledger()).length - 5000);
    for (let times = 0; times < 3; times++)
      expect(await stage.call(gateway, 'once.act')).toBe('MCP_LEDGER_UNAVAILABLE');
    const health = await fetch(new URL('/healthz', gateway.url));
    expect([health.status, await health.json()]).toEqual([503, { status: 'ledger unavailable' }]);
    expect(gateway.stderr).toMatch(/actect recover/);
  });

  test('stops a new gateway, which names the remedy, and does not stop a revocation', async () => {
    await stage.kill(gateway);
    const started = await stage.site.run('serve', '--listen', '127.0.0.1:0', '--upstream', stage.upstream);
    expect(started).toMatchObject({ code: 1, stderr: expect.stringMatching(/actect recover/) });
    await stage.grant('meanwhile.act');
    expect((await stage.run('revoke', 'meanwhile.act')).stderr).toMatch(/the revocation holds in the store/);
  });

  test('is kept as evidence by recover, and continued under a new origin with all its state', async () => {
    const before = readFileSync(ledger());
    const recovery = JSON.parse(await stage.ok('recover', '--json'));
    expect(recovery).toMatchObject({ oldLog: 'log@test', newLog: 'log-2@test', unreadable: 1 });
    expect(readFileSync(recovery.keptIn)).toEqual(before);
    // From here on, only the successor knows.
    stage.mishaps['deleted with its log']();
    gateway = await stage.serve();
    await expectItHolds(gateway);
    expect(await stage.call(gateway, 'meanwhile.act')).toBe('MCP_MANDATE_REVOKED');
    expect(await stage.call(gateway, 'once.act')).toBe('ran');
    const { sources, findings, counts } = await verify(stage);
    expect([sources[0].origin, findings[0].code, counts.errors]).toEqual([
      'log-2@test',
      'AUDIT_RECOVERED',
      0,
    ]);
  });
});

describe('a store that has seen more than its ledger', () => {
  const FILES = ['ledger.jsonl', 'ledger.jsonl.checkpoints', 'ledger.jsonl.tree'].map(
    (name) => `home/${name}`,
  );

  test('tells a restored ledger from a new one', async () => {
    const stage = await openStage();
    await stage.ok('revoke', 'live.act');
    const older = FILES.map((file) => stage.site.read(file));
    for (const file of ['a.act', 'b.act']) {
      await stage.grant(file);
      await stage.ok('revoke', file);
    }
    for (const [index, file] of FILES.entries()) writeFileSync(stage.site.path(file), older[index]);
    expect((await stage.run('pending')).stderr).toMatch(
      /restored from an older copy.*actect recover.*LEDGER_TRUNCATED/,
    );
    expect(await stage.run('verify')).toMatchObject({
      code: 1,
      stderr: expect.stringMatching(/actect recover/),
    });

    for (const file of FILES) rmSync(stage.site.path(file));
    await stage.ok('pending');
    stage.mishaps['deleted with its log']();
    expect((await stage.run('renew', 'b.act')).stderr).toMatch(/MCP_MANDATE_REVOKED/);
  });

  test('has nothing to recover in a new home, and creates nothing by looking', async () => {
    const stage = await openStage();
    for (const file of FILES) rmSync(stage.site.path(file));
    stage.mishaps['deleted with its log']();
    expect(await stage.run('recover')).toMatchObject({
      code: 2,
      stderr: expect.stringMatching(/nothing to recover/),
    });
    for (const command of [['pending'], ['marks'], ['inspect', 'live.act']]) await stage.ok(...command);
    expect([stage.statePath, stage.site.path(FILES[0])].filter(existsSync)).toEqual([]);
  });
});

describe.skipIf(noPostgres)('on PostgreSQL', () => {
  const cluster = useCluster();
  let [stage, gateway] = [null, null];

  test('a fast clock, which the database shares, brings nothing back', async () => {
    stage = await openStage({
      offset: hasFaketime ? 0 : -24 * HOUR,
      env: { ACTECT_POSTGRES_URL: cluster.url },
    });
    await cluster.crash();
    await cluster.start(stage.clockEnv);
    gateway = await expectClockChangesNothing(stage);
  });

  test.each([
    ['emptied', 'DELETE FROM actect.state'],
    ['dropped', 'DROP TABLE actect.state, actect.state_head'],
    ['damaged', `UPDATE actect.state SET value = '{'`],
    ['restored', 'DELETE FROM actect.state; INSERT INTO actect.state SELECT * FROM older'],
  ])('a store that is %s is rebuilt', async (name, mishap) => {
    await cluster.sql('DROP TABLE IF EXISTS older; CREATE TABLE older AS SELECT * FROM actect.state');
    const { expectItHolds } = await useUp(stage, gateway, name);
    await cluster.sql(mishap);
    await expectItHolds();
  });

  test('recover moves the old log to a schema of its own', async () => {
    const { expectItHolds } = await useUp(stage, gateway, 'recovered');
    const { keptIn, newLog } = JSON.parse(await stage.ok('recover', '--json'));
    expect(newLog).toBe('postgres-log-2@test');
    expect(await stage.call(gateway, 'live.act')).toBe('MCP_LEDGER_UNAVAILABLE');
    await expectItHolds(await stage.serve());
    const { sources } = await verify(stage, '--postgres-schema', keptIn);
    expect(sources).toMatchObject([{ origin: 'postgres-log@test', intact: true }]);
  });
});
