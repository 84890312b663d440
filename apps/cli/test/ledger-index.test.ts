// The index only saves time: whatever a command gives with it, it also gives by reading the whole ledger.
import { cpSync, existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { Home } from '@actect/home/internal/home';
import { closing, openLedger } from '@actect/home/internal/storage';
import { entryEvents } from '@actect/jep-ledger/internal';
import { describe, expect, test } from 'vitest';
import { newSchema, noPostgres, useCluster } from '../../../packages/store/test/support/cluster.js';
import { full } from '../../../test/full.js';
import { moveClock, openSegmentSite } from './segment-site.js';

/** Takes the ledger past the size from which it is indexed. */
function pad({ home, env }) {
  const options = { home, postgres: env.ACTECT_POSTGRES_URL, postgresSchema: env.ACTECT_POSTGRES_SCHEMA };
  const entry = () =>
    entryEvents({ actor: 'test', tool_name: 'pad', metadata: { text: 'x'.repeat(40_000) } });
  return closing(openLedger(new Home(options)), (ledger) =>
    ledger.appendGroup(Array.from({ length: 30 }, entry).flat()),
  );
}

async function openLongSite(env = {}) {
  const site = await openSegmentSite({ env });
  const guard = await site.guard();
  await site.grant('old.act', '--ask', 'send', '--delegable', '1');
  await site.grant('other.act');
  await site.ok('delegate', 'old.act', '--to', 'agent', '--out', 'child.act');
  for (const file of ['old.act', 'other.act', 'child.act']) await guard.call(file);
  await guard.call('old.act', 'send');
  await site.ok('approve', (await site.json('pending'))[0].id);
  await site.cut();
  await pad(site);
  moveClock(600);
  await guard.call('old.act', 'send');
  await guard.call('child.act', 'delete');
  await site.ok('revoke', 'old.act');
  await guard.call('other.act');
  await guard.close();
  return site;
}

const QUERIES = [
  ['log', '--json', '--last', '2'],
  ['log', '--json', '--last', '0'],
  ['log', '--json', '--last', '2', '--mandate', 'child.act'],
  ['log', '--json', '--after', '25'],
  ['log', '--json', '--since', '5m'],
  ['export', '--mandate', 'old.act', '--out', 'run.bundle', '--json'],
];

async function answers(site) {
  const found = [];
  for (const query of QUERIES) found.push(await site.run(...query));
  for (const file of ['old.act', 'child.act']) {
    const { stderr } = await site.run('export', '--mandate', file, '--out', 'run.bundle');
    found.push({ stdout: site.read('run.bundle'), stderr });
  }
  return found;
}

async function expectSameAnswers(site) {
  const index = site.path('home/index.db');
  const indexed = await answers(site);
  expect([existsSync(index), indexed.some(({ stderr }) => stderr.includes('index'))]).toEqual([true, false]);
  expect((await site.json('verify', 'run.bundle')).status).toBe('verified');

  cpSync(index, site.path('index.db'));
  rmSync(index);
  mkdirSync(index);
  const whole = await answers(site);
  for (const { stderr } of whole) expect(stderr).toContain('the whole ledger is read');
  expect(indexed.map(({ stdout }) => stdout)).toEqual(whole.map(({ stdout }) => stdout));
  rmSync(index, { recursive: true });
  cpSync(site.path('index.db'), index);
}

async function testIndex(env) {
  const site = await openLongSite(env);
  await expectSameAnswers(site);
  // The approval is now in an archived segment, and the call that used it is not.
  expect((await site.json('archive', '--before', '5m', '--to', 'archive')).segments).toHaveLength(1);
  await site.calls('other.act');
  await expectSameAnswers(site);
}

test('log and export give the same with the index as without, also after archiving', () => testIndex({}));

describe.skipIf(noPostgres || !full)('in PostgreSQL', () => {
  const cluster = useCluster();
  test('they do too', { timeout: 300_000 }, () =>
    testIndex({ ACTECT_POSTGRES_URL: cluster.url, ACTECT_POSTGRES_SCHEMA: newSchema() }),
  );
});

test('an index follows its ledger, reads little of it, and is made again if it is damaged or of another log', async () => {
  const site = await openLongSite();
  const last = async () => (await site.log('--last', '1'))[0];
  await last();
  await site.calls('other.act', 1, 'newest');
  const ledger = site.path('home/ledger.jsonl');
  const text = readFileSync(ledger, 'utf8');
  writeFileSync(ledger, text.replace('xxxx', 'yyyy'));
  expect([(await last()).tool, (await site.run('log')).code]).toEqual(['newest', 1]);
  writeFileSync(ledger, text);

  for (const end of ['', '-wal', '-shm']) rmSync(site.path(`home/index.db${end}`), { force: true });
  site.write('home/index.db', 'junk'.repeat(2000));
  expect((await site.run('log', '--last', '1')).stderr).toContain('STORE_CORRUPT');
  expect(await site.run('log', '--last', '1')).toMatchObject({
    stdout: expect.stringContaining('newest'),
    stderr: '',
  });

  await site.ok('recover');
  await pad(site);
  expect((await last()).action).toBe('pad');
});
