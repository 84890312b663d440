import { execFileSync } from 'node:child_process';
import {
  appendFileSync,
  cpSync,
  existsSync,
  readFileSync,
  renameSync,
  rmSync,
  truncateSync,
  writeFileSync,
} from 'node:fs';
import { basename } from 'node:path';
import { LedgerTail } from '@actect/home/internal/log/tail';
import { FileStorage } from '@actect/jep-ledger/node';
import { describe, expect, test } from 'vitest';
import { newSchema, noPostgres, useCluster } from '../../../packages/store/test/support/cluster.js';
import { full } from '../../../test/full.js';
import { releasedSource } from '../../../test/released-source.js';
import { moveClock, openSegmentSite } from './segment-site.js';

const CLOSED = 'home/ledger.jsonl.segments';
const [REVOKED, SPENT] = ['MCP_MANDATE_REVOKED', 'MCP_BUDGET_SPENT'];
const codesOf = (list) => list.map(({ code }) => code);
const released = releasedSource('packages/jep-ledger');

/** Three closed segments with a call each, and a live one. */
async function openCutSite() {
  const site = await openSegmentSite();
  await site.grant('m.act');
  const guard = await site.guard();
  for (let count = 0; count < 3; count++) {
    await guard.call('m.act');
    await site.cut();
  }
  await guard.close();
  return site;
}

test('a home that asks for no segments keeps its single file', async () => {
  const site = await openSegmentSite();
  await site.grant('m.act');
  await site.calls('m.act', 10);
  expect(existsSync(site.path(CLOSED))).toBe(false);
});

test('segment_size closes segments by itself, and joined they are one archive', async () => {
  const site = await openSegmentSite({ size: '10kB' });
  await site.grant('m.act');
  await site.calls('m.act', 40);
  const closed = site.segmentsIn(CLOSED);
  expect(closed.length).toBeGreaterThan(1);
  expect(await site.json('verify')).toMatchObject({
    status: 'verified',
    findings: [],
    counts: { allowed: 40 },
  });
  const kinds = (await site.log()).map(({ kind }) => kind);
  expect(kinds.filter((kind) => kind !== 'call')).toEqual(['mandate', ...closed.map(() => 'segment')]);

  const joined = [...closed, site.path('home/ledger.jsonl')]
    .map((file) => readFileSync(file, 'utf8'))
    .join('');
  site.write('joined.jsonl', joined);
  cpSync(site.path('home/ledger.jsonl.checkpoints'), site.path('joined.jsonl.checkpoints'));
  expect(await site.json('verify', 'joined.jsonl')).toMatchObject({
    status: 'verified',
    counts: { allowed: 40 },
  });
});

test.runIf(process.env.ACTECT_TEST_PYTHON)(
  "the joined segments replay in Python's jep-mcp-wrapper",
  async () => {
    const site = await openCutSite();
    const files = [...site.segmentsIn(CLOSED), site.path('home/ledger.jsonl')];
    const joined = site.write('joined.jsonl', files.map((file) => readFileSync(file, 'utf8')).join(''));
    const replay = `import sys, jep_mcp_wrapper as jep
result = jep.ReplayVerifier(sys.argv[1]).replay()
print(result.verified, len(result.events))`;
    const { sources } = await site.json('verify');
    expect(
      execFileSync(process.env.ACTECT_TEST_PYTHON, ['-c', replay, joined], { encoding: 'utf8' }).trim(),
    ).toBe(`True ${sources[0].events}`);
  },
);

test('segment_size counts once it is applied, and outlasts a renewal', async () => {
  const site = await openSegmentSite();
  const applied = () => JSON.parse(site.read('home/applied.json')).segmentSize;
  site.write('home/actect.yaml', 'segment_size: 1.5 MiB\nservers:\n  docs: { mode: observe }\n');
  expect(await site.ok('apply', '--yes')).toContain('new segment after about 1,572,864 bytes');
  await site.ok('renew', '--server', 'docs');
  expect(applied()).toBe(1_572_864);
  site.write('home/actect.yaml', 'servers:\n  docs: { mode: observe }\n');
  expect((await site.json('status')).problems).toMatchObject([{ code: 'config_unapplied' }]);
  await site.ok('apply', '--yes');
  expect(applied()).toBeUndefined();
  site.write('home/actect.yaml', 'segment_size: 64\nservers:\n');
  expect((await site.run('apply', '--yes')).stderr).toContain('at least 10kB');
});

async function expectWholeLogVerifies(site) {
  expect((await site.json('verify')).status).toBe('verified');
  await site.archiveAll();
  const { status, sources } = await site.json('verify', 'archive');
  expect([status, sources[0].range]).toEqual(['verified', undefined]);
}

function testStorage(open, loseStore) {
  test('budgets, revocations and a pause hold across segments, after archiving, and with the store rebuilt', async () => {
    const site = await open();
    await site.grant('three.act', '--max-calls', '3');
    await site.grant('revoked.act');
    await site.ok('revoke', 'revoked.act');
    await site.calls('three.act');
    await site.cut();
    await site.calls('three.act');
    await site.ok('pause');
    await site.archiveAll();
    await loseStore(site);
    expect(await site.calls('three.act')).toEqual(['MCP_PAUSED']);
    await site.ok('resume');
    await site.archiveAll();
    await loseStore(site);
    expect(await site.calls('three.act', 2)).toEqual(['ran', SPENT]);
    expect(await site.calls('revoked.act')).toEqual([REVOKED]);
    expect((await site.json('status')).mandates).toHaveLength(1);
    await expectWholeLogVerifies(site);
  });

  test('a guard that was idle while its segments were closed and archived goes on', async () => {
    const site = await open();
    await site.grant('m.act');
    const idle = await site.guard();
    await idle.call('m.act');
    await site.cut();
    await site.ok('revoke', 'm.act');
    await site.archiveAll();
    await loseStore(site);
    expect(await idle.call('m.act')).toBe(REVOKED);
    await idle.close();
    await expectWholeLogVerifies(site);
  });
}

describe('in files', () => testStorage(openSegmentSite, (site) => site.loseStore()));

describe.skipIf(noPostgres)('in PostgreSQL', () => {
  const cluster = useCluster();
  async function open(options = {}) {
    const env = { ACTECT_POSTGRES_URL: cluster.url, ACTECT_POSTGRES_SCHEMA: newSchema() };
    const site = await openSegmentSite({ ...options, env });
    // The first guard creates the tables.
    await (await site.guard()).close();
    return site;
  }
  const sql = (site, text) => cluster.sql(text.replaceAll('$', site.env.ACTECT_POSTGRES_SCHEMA));
  describe.runIf(full)('as in files', () =>
    testStorage(open, (site) => sql(site, 'DROP TABLE $.state, $.state_head')),
  );

  test('segments close by themselves, under a version that 0.1.0 refuses, and a lost one is named', async () => {
    const site = await open({ size: '10kB' });
    await site.grant('m.act');
    expect(await sql(site, 'SELECT version FROM $.ledger_head')).toEqual([{ version: 1 }]);
    await site.calls('m.act', 20);
    expect(await sql(site, 'SELECT version FROM $.ledger_head')).toEqual([{ version: 2 }]);
    expect(await site.json('verify')).toMatchObject({ status: 'verified', counts: { allowed: 20 } });
    expect((await site.json('verify', '--since', '1h')).counts.allowed).toBe(20);
    await sql(site, 'DELETE FROM $.ledger WHERE start = 0');
    expect((await site.run('verify')).stdout).toMatch(
      /events 0 to \d+ .* is missing \[AUDIT_SEGMENT_MISSING/,
    );
  });
});

test('a segment that is closed under a clock far ahead loses no revocation and no spending', async () => {
  const site = await openSegmentSite();
  await site.grant('once.act', '--max-calls', '1');
  await site.grant('revoked.act');
  await site.calls('once.act');
  await site.ok('revoke', 'revoked.act');
  const year = 365 * 86_400;
  moveClock(year);
  await site.grant('later.act');
  await site.calls('later.act');
  await site.archiveAll();
  moveClock(-year);
  site.loseStore();
  expect([...(await site.calls('once.act')), ...(await site.calls('revoked.act'))]).toEqual([SPENT, REVOKED]);
});

describe('archive', () => {
  test('moves the segments whose last call is old enough, and each verifies by itself', async () => {
    const site = await openCutSite();
    await site.ok('checkpoint', '--out', 'held.note');
    moveClock(7200);
    await site.grant('new.act');
    await site.calls('new.act');
    const { segments } = await site.json('archive', '--before', '1h', '--to', 'archive');
    expect(segments.map(({ file }) => file)).toEqual(site.segmentsIn('archive'));
    expect([segments.length, site.segmentsIn(CLOSED).length]).toEqual([3, 1]);
    expect(await site.ok('archive', '--before', '1h', '--to', 'archive')).toContain('Nothing was archived');

    const trusts = async (calls, ...sources) => {
      const { status, restsOn, counts } = await site.json('verify', ...sources);
      expect([status, counts.allowed]).toEqual(['verified', calls]);
      return codesOf(restsOn).includes('EARLIER_SEGMENTS');
    };
    expect(await trusts(3, 'archive')).toBe(false);
    expect(await trusts(1, segments[1].file)).toBe(true);
    expect(await trusts(1)).toBe(true);
    const [first, second, third] = segments.map(({ file }) => file);
    expect(await trusts(4, third, 'home/ledger.jsonl', first, second)).toBe(false);
    expect((await site.run('verify', first, third)).stdout).toContain('AUDIT_SEGMENT_MISSING');
    expect(await trusts(4, 'home/ledger.jsonl', 'archive', '--checkpoint', 'held.note')).toBe(false);
    expect(await site.ok('verify')).toMatch(/intact +yes, events \d+ to \d+ of the log/);
  });

  test('signs and moves nothing of a ledger that was changed', async () => {
    const site = await openCutSite();
    const [first] = site.segmentsIn(CLOSED);
    writeFileSync(first, readFileSync(first, 'utf8').replace('"allowed"', '"refused"'));
    const { code, stderr } = await site.run('archive', '--before', '2999-01-01', '--to', 'archive');
    expect([code, site.segmentsIn('archive')]).toEqual([1, []]);
    expect(stderr).toContain('LEDGER_HASH_MISMATCH');
  });

  test('keeps a segment whose name is taken by another file, and goes on after an interruption', async () => {
    const site = await openCutSite();
    const [first, second] = site.segmentsIn(CLOSED);
    cpSync(first, site.path('archive', basename(first)));
    const stranger = site.write(`archive/${basename(second)}`, 'something else\n');
    expect((await site.run('archive', '--before', '2999-01-01', '--to', 'archive')).stderr).toContain(
      'not a true copy',
    );
    expect(site.segmentsIn(CLOSED)).toContain(second);
    rmSync(stranger);
    expect((await site.archiveAll()).segments).toHaveLength(2);
  });

  test("refuses the segments' own folder, and that of another log", async () => {
    const [site, other] = [await openCutSite(), await openCutSite()];
    await other.ok('recover');
    await other.archiveAll();
    for (const folder of [CLOSED, other.path('archive')])
      expect((await site.run('archive', '--before', '2999-01-01', '--to', folder)).code).toBe(2);
    expect(site.segmentsIn(CLOSED)).toHaveLength(3);
  });
});

describe.each([
  ['the home', CLOSED, []],
  ['an archive', 'archive', ['archive']],
])('in %s', (_where, folder, sources) => {
  function swap([, second, third]) {
    renameSync(second, `${second}.old`);
    renameSync(third, second);
    renameSync(`${second}.old`, third);
  }
  const dropLastLine = (file) => writeFileSync(file, readFileSync(file, 'utf8').replace(/[^\n]*\n$/, ''));

  test('a missing, swapped or cut segment is named, and line endings change nothing', async () => {
    const site = await openCutSite();
    if (folder === 'archive') await site.archiveAll();
    const files = site.segmentsIn(folder);
    const [, start, end] = /(\d+)-(\d+)\.jsonl$/.exec(files[1]).map(Number);
    const texts = files.map((file) => readFileSync(file, 'utf8'));
    for (const [spoil, code, named] of [
      [() => rmSync(files[0]), 'MISSING', `events 0 to ${start - 1}`],
      [() => rmSync(files[1]), 'MISSING', `events ${start} to ${end}`],
      [() => rmSync(files[2]), 'MISSING', `events ${end + 1} to`],
      [() => swap(files), 'MISPLACED', files[1]],
      [() => dropLastLine(files[1]), 'CUT', `${files[1]} was cut: it lacks its events ${end} to ${end}`],
      [() => truncateSync(files[2], 3000), 'CUT', files[2]],
    ]) {
      spoil();
      const { code: exit, stdout } = await site.run('verify', '--json', ...sources);
      const found = JSON.parse(stdout).findings.find((finding) => finding.code === `AUDIT_SEGMENT_${code}`);
      expect([exit, found?.message], stdout).toEqual([
        1,
        expect.stringContaining(named.replace(`${site.folder}/`, '')),
      ]);
      for (const [index, file] of files.entries()) writeFileSync(file, texts[index]);
    }
    for (const [index, file] of files.entries())
      writeFileSync(file, `\ufeff${texts[index].trimEnd().replaceAll('\n', '\r\n')}`);
    expect((await site.json('verify', ...sources)).status).toBe('verified');
    expect(await site.calls('m.act')).toEqual(['ran']);
  });
});

test('an edit is placed by its segment and its line there', async () => {
  const site = await openCutSite();
  const [, second] = site.segmentsIn(CLOSED);
  const lines = readFileSync(second, 'utf8').split('\n');
  const line = lines.findIndex((text) => text.includes('"allowed"')) + 1;
  writeFileSync(second, lines.join('\n').replace('"allowed"', '"refused"'));
  expect((await site.run('verify')).stdout).toContain(`${second}, line ${line}: `);
});

test('a writer that died between the two renames is finished by the next', async () => {
  const site = await openCutSite();
  renameSync(site.path('home/ledger.jsonl'), site.path('home/ledger.jsonl.next'));
  expect((await site.json('verify')).status).toBe('verified');
  expect(await site.calls('m.act')).toEqual(['ran']);
  expect((await site.json('verify')).counts.allowed).toBe(4);
});

test('without its live segment no guard starts, and recovery carries what the others hold', async () => {
  const site = await openCutSite();
  await site.ok('revoke', 'm.act');
  await site.cut();
  for (const end of ['', '.checkpoints', '.tree']) rmSync(site.path(`home/ledger.jsonl${end}`));
  site.loseStore();
  await expect(site.calls('m.act')).rejects.toMatchObject({ code: 'LEDGER_SEGMENT_MISMATCH' });
  expect((await site.run('verify')).stdout).toContain('the live segment');
  await site.ok('recover');
  expect(await site.calls('m.act')).toEqual([REVOKED]);
});

test('recovery works after archiving', async () => {
  const site = await openCutSite();
  await site.ok('revoke', 'm.act');
  await site.archiveAll();
  site.loseStore();
  await site.ok('recover');
  expect(await site.calls('m.act')).toEqual([REVOKED]);
});

test.runIf(released)(
  'release 0.1.0 refuses a ledger in segments, whose openings it would ignore',
  async () => {
    const site = await openCutSite();
    const { AppendOnlyEventArchive } = await released('node/index.ts');
    const open = () => AppendOnlyEventArchive.open(site.path('home/ledger.jsonl'));
    await expect(open()).rejects.toMatchObject({ name: 'ArchiveTamperError' });
    for (const end of ['checkpoints', 'tree']) rmSync(site.path(`home/ledger.jsonl.${end}`));
    await expect(open()).rejects.toMatchObject({ code: 'LEDGER_SEQUENCE_MISMATCH' });
  },
);

test('verify, report and export take a period, also from an archive', async () => {
  const site = await openCutSite();
  moveClock(7200);
  await site.grant('new.act');
  await site.calls('new.act', 2);
  const allowed = async (...args) => (await site.json(...args)).counts.allowed;
  expect(await allowed('verify', '--since', '1h')).toBe(2);
  expect(await allowed('report', '--until', '1h', '--out', 'run.html')).toBe(3);
  await site.archiveAll();
  expect(await site.json('export', 'archive', '--since', '1h', '--out', 'hour.bundle')).toMatchObject({
    calls: 2,
  });
  expect(await site.ok('verify', 'hour.bundle')).toMatch(
    /events \d+ to \d+ of the log, dated 2\S+Z to 2\S+Z/,
  );
  expect((await site.run('verify', '--until', '1h')).stderr).toContain('its archived segments may');
});

test('a period from before a compromised log key was withdrawn still verifies, and can be exported', async () => {
  const site = await openCutSite();
  moveClock(7200);
  await site.ok('rotate', 'log', '--compromised');
  await site.ok('checkpoint');
  await site.ok('export', '--until', '1h', '--out', 'old.bundle');
  for (const args of [['--until', '1h'], ['old.bundle']])
    expect(await site.json('verify', ...args)).toMatchObject({ status: 'verified', counts: { allowed: 3 } });
});

test('export says what is archived, and takes the folder together with the ledger', async () => {
  const site = await openCutSite();
  await site.archiveAll();
  await site.calls('m.act');
  const flags = ['--mandate', 'm.act', '--out', 'run.bundle'];
  expect((await site.run('export', ...flags)).stderr).toContain('are in earlier segments');
  expect(await site.json('export', 'archive', 'home/ledger.jsonl', ...flags)).toMatchObject({ calls: 4 });
  expect((await site.json('verify', 'run.bundle')).status).toBe('verified');

  cpSync(site.path('archive'), site.path('copy'), { recursive: true });
  truncateSync(site.segmentsIn('copy')[1], 3000);
  expect((await site.run('verify', 'archive', 'copy')).stdout).toContain('AUDIT_SEGMENT_CUT');
  expect((await site.run('export', 'archive', 'copy', ...flags)).code).toBe(2);
});

test('a torn line in a later segment is repaired there, before the segment is closed', async () => {
  const site = await openCutSite();
  await site.calls('m.act');
  appendFileSync(site.path('home/ledger.jsonl'), '{"actor": "age');
  await site.archiveAll();
  expect(await site.json('verify', 'archive')).toMatchObject({
    status: 'verified',
    findings: [{ code: 'AUDIT_REPAIRED' }],
  });
});

test("the console's latest calls go on past an archived segment", async () => {
  const site = await openCutSite();
  const tail = new LedgerTail(
    new FileStorage(site.path('home/ledger.jsonl'), { readOnly: true }),
    async function* () {},
  );
  expect((await tail.read()).calls).toHaveLength(3);
  await site.calls('m.act');
  await site.archiveAll();
  await site.calls('m.act', 1, 'latest');
  const { calls, isWhole } = await tail.read();
  expect([calls[0].entry.tool, isWhole]).toEqual(['latest', false]);
});
