import { copyFileSync, rmSync, statSync } from 'node:fs';
import { entryEvents } from '@actect/jep-ledger/internal';
import { AppendOnlyEventArchive, splitCheckpoints } from '@actect/jep-ledger/node';
import { beforeAll, describe, expect, test, vi } from 'vitest';
import { noPostgres, useCluster } from '../../../packages/store/test/support/cluster.js';
import { progressLine } from '../src/audit/progress.js';
import { PROBE, Site } from './helpers.js';

const SECRET = 'hunter2';
const LEDGER = 'home/ledger.jsonl';
const codesOf = (list) => list.map(({ code }) => code);

/** Two mandates' calls through a real guard, one of them refused. */
async function operate(site) {
  await site.grant('m.act', '--allow', 'count', '--purpose', 'count </script>');
  await site.grant('other.act', '--allow', 'pid');
  for (const [mandate, tools] of [
    ['m.act', ['count', 'crash']],
    ['other.act', ['pid']],
  ]) {
    const host = await (await site.host('guard', mandate, PROBE, ['--keep-requests', '1h'])).initialize();
    for (const tool of tools) await host.call(tool, { word: SECRET });
    await host.close();
  }
}

let site = null;
/** Has no home: only the files that it is handed. */
const auditor = new Site();

beforeAll(async () => {
  site = await Site.create();
  await operate(site);
  await site.ok('trust', 'export', '--out', auditor.path('trust.json'));
  await site.ok('checkpoint', '--out', auditor.path('held.note'));
});

function handOver(name, change = (text) => text, withCheckpoints = true) {
  if (withCheckpoints) copyFileSync(site.path(`${LEDGER}.checkpoints`), auditor.path(`${name}.checkpoints`));
  return auditor.write(name, change(site.read(LEDGER)));
}

test("verify checks the home's ledger, and prints its graph", async () => {
  const text = await site.ok('verify', '--graph');
  expect(text).toMatch(/^VERIFIED/);
  expect(text).toMatch(/complete +unknown/);
  expect(text).toContain('signed 7 calls in its place');
  expect(text).toMatch(/c\d crash: refused \(ACT_ACTION_NOT_GRANTED\), after c\d/);
  expect(await site.ok('verify', '--mermaid')).toMatch(/^flowchart TD\n/);
});

test('an outsider needs only public keys, and a checkpoint proves completeness', async () => {
  const ledger = handOver('honest.jsonl');
  const result = await auditor.json(
    'verify',
    ledger,
    '--trust',
    'trust.json',
    '--checkpoint',
    'held.note',
    '--strict',
  );
  expect(result).toMatchObject({ status: 'verified', sources: [{ complete: { status: 'complete' } }] });
  expect(await auditor.run('verify', ledger)).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('--trust'),
  });
});

test('an outsider who has a home, and forgets --trust, is told whose keys were used', async () => {
  const result = await (await Site.create()).run('verify', site.path(LEDGER));
  expect(result).toMatchObject({ code: 1, stderr: expect.stringMatching(/keys came from .*--trust FILE/) });
});

test('log says so when nothing matches', async () => {
  expect(await site.run('log', '--server', 'misspelt')).toMatchObject({
    code: 0,
    stdout: '',
    stderr: expect.stringContaining('no such entry'),
  });
});

test('tampering exits with 1 and names the line, and an unsealed ledger passes only on request', async () => {
  const verify = (...args) => auditor.run('verify', '--trust', 'trust.json', ...args);
  const edited = await verify(handOver('edited.jsonl', (text) => text.replace('"refused"', '"allowed"')));
  expect(edited).toMatchObject({
    code: 1,
    stdout: expect.stringMatching(/edited.jsonl, line 19: .*LEDGER_HASH_MISMATCH/),
  });
  const bare = handOver('bare.jsonl', undefined, false);
  const runs = await Promise.all([
    verify(bare),
    verify(bare, '--allow-unsealed'),
    verify(handOver('empty.jsonl', () => '', false)),
  ]);
  expect(runs.map(({ code }) => code)).toEqual([1, 0, 1]);
});

const exitsOf = async (...runs) => (await Promise.all(runs)).map(({ code }) => code);

async function appendPlainCall(path) {
  const archive = await AppendOnlyEventArchive.open(path);
  await archive.appendGroup(entryEvents({ actor: 'agent@test', tool_name: 'wire_money', metadata: {} }));
  await archive.close();
}

test('evidence from someone else is no success with a forged tail, stripped checkpoints or no tokens', async () => {
  const verify = (...args) => auditor.run('verify', '--trust', 'trust.json', ...args);
  const [forged, stripped, plain] = [
    handOver('forged.jsonl'),
    handOver('stripped.jsonl'),
    auditor.path('plain.jsonl'),
  ];
  auditor.write('stripped.jsonl.checkpoints', splitCheckpoints(site.read(`${LEDGER}.checkpoints`))[0]);
  for (const path of [forged, plain]) await appendPlainCall(path);
  for (const run of await Promise.all([forged, stripped, plain].map((path) => verify(path)))) {
    expect(run).toMatchObject({ code: 1, stderr: expect.stringContaining('--allow-unsealed') });
  }
  expect(
    await exitsOf(
      verify(stripped, '--checkpoint', 'held.note'),
      auditor.run('verify', plain, '--allow-unsealed'),
    ),
  ).toEqual([0, 0]);
});

test("a crash and observe mode pass in the home's own ledger, and elsewhere on request", async () => {
  const own = await Site.create();
  expect(await own.run('verify')).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('nothing to verify'),
  });
  await own.grant('m.act', '--allow', 'count');
  const host = await (await own.host('guard', 'm.act', PROBE, ['--observe'])).initialize();
  await host.call('pid');
  host.run.child.kill('SIGKILL');
  await host.run.exited;
  // On a slow machine the guard's timer may have sealed the tail.
  own.write(`${LEDGER}.checkpoints`, splitCheckpoints(own.read(`${LEDGER}.checkpoints`))[0]);
  rmSync(own.path(`${LEDGER}.tree`), { force: true });
  const outside = (...flags) =>
    auditor.run('verify', own.path(LEDGER), '--trust', own.path('home/trust.json'), ...flags);
  expect(await exitsOf(own.run('verify'), own.run('verify', LEDGER), own.run('verify', '--strict'))).toEqual([
    0, 0, 1,
  ]);
  expect(
    await exitsOf(
      outside('--allow-unsealed'),
      outside('--allow-unenforced'),
      outside('--allow-unsealed', '--allow-unenforced'),
    ),
  ).toEqual([1, 1, 0]);
  await appendPlainCall(own.path(LEDGER));
  expect((await own.run('verify')).code).toBe(1);
  // Only the mandate's entry is left, and nothing says that a guard wrote it.
  own.write(LEDGER, `${own.read(LEDGER).split('\n', 3).join('\n')}\n`);
  rmSync(own.path(`${LEDGER}.checkpoints`));
  expect((await own.run('verify', LEDGER)).code).toBe(1);
});

test('unreadable input exits with 2 and names the file', async () => {
  const ledger = handOver('input.jsonl');
  auditor.write('junk.txt', 'not what it should be');
  for (const [args, name] of [
    [['missing.jsonl'], 'missing.jsonl'],
    [[ledger, '--checkpoint', 'junk.txt'], 'junk.txt'],
    [[ledger, '--receipts', 'junk.txt'], 'junk.txt'],
  ]) {
    expect(await auditor.run('verify', '--trust', 'trust.json', ...args)).toMatchObject({
      code: 2,
      stderr: expect.stringContaining(name),
    });
  }
});

test('export writes one mandate, with arguments only on request', async () => {
  await site.ok('export', '--mandate', 'm.act', '--out', auditor.path('m.bundle'));
  expect(auditor.read('m.bundle')).not.toMatch(new RegExp(`${SECRET}|mcp.pid`));
  expect(statSync(auditor.path('m.bundle')).mode & 0o777).toBe(0o600);
  const result = await auditor.json('verify', 'm.bundle', '--trust', 'trust.json');
  expect(result).toMatchObject({ status: 'verified', counts: { mandates: 1, toolCalls: 2 } });
  expect(codesOf(result.unchecked)).toContain('SELECTION');
  expect(await site.ok('export', '--mandate', 'm.act', '--with-arguments', '--out', '-')).toContain(SECRET);
});

test('report writes the page whatever the verdict, with arguments only on request', async () => {
  await site.ok('report', '--out', 'run.html');
  expect(site.read('run.html')).toMatch(/^<!doctype html>/i);
  expect(site.read('run.html')).not.toMatch(new RegExp(`${SECRET}|count </script>`));
  expect(await site.ok('verify', '--json', '--graph')).not.toContain(SECRET);
  expect(await site.ok('verify', '--json', '--graph', '--with-arguments')).toContain(SECRET);
  const cut = handOver('cut.jsonl', (text) => text.slice(0, text.indexOf('\n') + 1));
  expect((await auditor.run('report', cut, '--trust', 'trust.json', '--out', 'cut.html')).code).toBe(1);
  expect(auditor.read('cut.html')).toContain('LEDGER_TRUNCATED');
});

test('--out never overwrites the evidence', async () => {
  const before = site.read(LEDGER);
  expect((await site.run('export', '--out', LEDGER)).code).toBe(2);
  expect((await site.run('report', '--out', `${LEDGER}.checkpoints`)).code).toBe(2);
  expect(site.read(LEDGER)).toBe(before);
});

test.each(['definitions', 'hosts', 'logins'])('--out overwrites nothing in %s', async (folder) => {
  const file = `home/${folder}/kept`;
  site.write(file, 'kept');
  expect([(await site.run('export', '--out', file)).code, site.read(file)]).toEqual([2, 'kept']);
});

test('erase removes the kept requests, and the ledger still verifies', async () => {
  expect((await site.run('erase')).code).toBe(2);
  expect(await site.json('erase', '--before', '1d')).toEqual({ erased: 0 });
  expect(await site.json('erase', '--mandate', 'm.act')).toEqual({ erased: 4 });
  const { stdout, stderr } = await site.run('export', '--mandate', 'm.act', '--with-arguments', '--out', '-');
  expect(stdout).not.toContain(SECRET);
  expect(stderr).toContain('--keep-requests');
  expect(await site.json('erase', '--all')).toEqual({ erased: 3 });
  expect(site.read('home/state.db')).not.toContain(SECRET);
  expect((await site.json('verify')).status).toBe('verified');
});

test("receipts from connect expose a server that has started afresh, and a home's lost ledger fails", async () => {
  const server = await Site.create();
  await server.grant('m.act', '--allow', 'count');
  const host = await (await server.host('connect and serve', 'm.act', PROBE)).initialize();
  await host.call('count');
  await host.close();
  // The gateway is still running, so export has to seal the tail itself.
  expect(await server.json('export', '--out', 'live.bundle')).toMatchObject({ unsealed: 0 });
  host.gateway.child.kill();
  await host.gateway.exited;
  const verify = () => server.run('verify', '--receipts', 'home/receipts.txt', '--json');
  expect(JSON.parse((await verify()).stdout).sources[0].complete.status).toBe('complete');

  for (const suffix of ['', '.checkpoints', '.tree']) rmSync(server.path(LEDGER + suffix));
  const { code, stdout } = await verify();
  expect(code).toBe(1);
  expect(codesOf(JSON.parse(stdout).findings)).toEqual(
    expect.arrayContaining(['AUDIT_EMPTY', 'AUDIT_CALL_MISSING']),
  );
});

describe.skipIf(noPostgres)('with PostgreSQL', () => {
  const cluster = useCluster();

  test('the ledger and the kept requests are read from the database', async () => {
    const replica = await Site.create({ env: { ACTECT_POSTGRES_URL: cluster.url } });
    await operate(replica);
    expect(await replica.json('verify')).toMatchObject({ status: 'verified', counts: { toolCalls: 3 } });
    expect(await replica.json('export', '--with-arguments', '--out', 'all.bundle')).toMatchObject({
      calls: 7,
      requests: 7,
    });
    expect((await replica.json('verify', 'all.bundle')).status).toBe('verified');
    expect((await replica.run('verify', '--postgres-schema', 'mistyped')).code).toBe(2);
  });
});

test.each([true, false])('progress is drawn and cleared only on a terminal (%s)', (isTTY) => {
  const now = vi.spyOn(Date, 'now').mockReturnValue(0);
  const write = vi.fn();
  const progress = progressLine([{ size: 200 }], { isTTY, write });
  now.mockReturnValue(1000);
  progress.show({ source: 0, bytes: 50, events: 1200 });
  progress.clear();
  now.mockRestore();
  expect(write.mock.calls.flat()).toEqual(
    isTTY ? ['\r\u001b[Kverifying: 1,200 events, 25%', '\r\u001b[K'] : [],
  );
});
