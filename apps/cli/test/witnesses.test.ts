import { cpSync, rmSync } from 'node:fs';
import { sendHttp } from '@actect/gateway/internal';
import { closing } from '@actect/home/internal/storage';
import { Courier } from '@actect/home/internal/witnesses/courier';
import { splitCheckpoints } from '@actect/jep-ledger';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { cosigner, policyOf } from '../../../packages/jep-ledger/test/cosigner.js';
import { noPostgres, useCluster } from '../../../packages/store/test/support/cluster.js';
import { full } from '../../../test/full.js';
import { eventually, PROBE, Site } from './helpers.js';
import { moveClock } from './segment-site.js';
import {
  homeOf,
  makeCall,
  openGuarded,
  problemsOf,
  rewriteHistory,
  startWitness,
  verdictOf,
} from './witness-stage.js';

const POLICY = ['--witnesses', 'home/witnesses.policy'];

async function witnessedSite(env = {}) {
  const site = await Site.create({ env });
  const logKey = await site.ok('trust', 'export', '--vkey');
  const [a, b] = [await startWitness('a', logKey), await startWitness('b', logKey)];
  site.write('home/witnesses.policy', policyOf([a, b]));
  return { site, a, b };
}

function startCourier(site, options = {}) {
  const notes = [];
  const courier = new Courier(homeOf(site, notes), { intervalMs: 300, closingMs: 30_000, ...options });
  onTestFinished(() => courier.close());
  return { notes, courier };
}

const lagsOf = async (site) => (await site.json('status')).witnesses.map(({ lag }) => lag);
const never = () => new Promise(() => {});

async function survivesAnOutage({ site, a, b }) {
  await makeCall(site);
  // Two guards share the work and the record.
  const [{ notes, courier }, other] = [startCourier(site), startCourier(site)];
  await eventually(() => expect([a.head, b.head]).not.toContain(undefined));
  await other.courier.close();
  expect(await lagsOf(site)).toEqual([0, 0]);

  b.answer = () => [503];
  const before = b.head.size;
  await makeCall(site);
  await makeCall(site);
  const [{ events }] = (await site.json('verify')).sources;
  await eventually(() => expect([notes.length, a.head.size]).toEqual([1, events]));
  await eventually(async () => expect(await lagsOf(site)).toEqual([0, events - before]));
  expect(await problemsOf(site)).toEqual(['witness_unavailable']);
  expect(await site.ok('status')).toMatch(
    /Witnesses:\n {2}a +up to date .*\n {2}b +\d+ events behind +cosigned/,
  );
  expect(await verdictOf(site, ...POLICY)).toEqual([1, 'AUDIT_UNWITNESSED_TAIL']);
  expect(await verdictOf(site, ...POLICY, '--witnessed-since', '1h')).toEqual([0]);

  b.answer = undefined;
  await eventually(() => expect(notes.at(-1)).toBe('the witness "b" has caught up'));
  await courier.close();
  expect(notes).toEqual([
    expect.stringMatching(/"b" does not cosign, because it answered with HTTP 503/),
    notes[1],
  ]);
  expect([await lagsOf(site), await problemsOf(site)]).toEqual([[0, 0], []]);
  expect(await site.ok('verify', ...POLICY)).toMatch(
    /witnessed yes, through all \d+ events, by a at .* and b at/,
  );
}

test('a witness catches up after an outage', async () => survivesAnOutage(await witnessedSite()));

describe.skipIf(noPostgres || !full)('in PostgreSQL', () => {
  const cluster = useCluster();

  test('a witness catches up, another machine sees it, and the record goes with a recovered log', async () => {
    const stage = await witnessedSite({ ACTECT_POSTGRES_URL: cluster.url });
    const { site } = stage;
    await makeCall(site);
    expect((await site.json('status')).witnesses).toEqual(['a', 'b'].map((name) => ({ name, lag: 9 })));
    await survivesAnOutage(stage);
    const auditor = new Site({ env: { ACTECT_POSTGRES_URL: cluster.url } });
    const given = ['--trust', site.path('home/trust.json'), '--witnesses', site.path(POLICY[1])];
    cpSync(site.path('home/trust.json'), auditor.write('home/trust.json', ''));
    expect(await verdictOf(auditor, ...given)).toEqual([0]);

    const { keptIn } = await site.json('recover');
    expect(await verdictOf(site, ...POLICY)).toEqual([1, 'AUDIT_UNWITNESSED']);
    expect(await verdictOf(auditor, ...given, '--postgres-schema', keptIn)).toEqual([0]);
  });
});

test('"guard" has its checkpoints cosigned, and the files and a bundle verify elsewhere', async () => {
  const { site, a, b } = await witnessedSite();
  await site.grant('m.act', '--allow', 'count');
  const host = await (await site.host('guard', 'm.act', PROBE)).initialize();
  await host.call('count');
  await eventually(() => expect([a.head, b.head]).not.toContain(undefined));
  expect(await host.close(), host.run.stderr).toBe(0);
  await site.ok('export', '--out', 'run.bundle');

  const auditor = new Site();
  auditor.write('mine.policy', policyOf([a, b].map(({ name, vkey }) => ({ name, vkey }))));
  for (const end of ['', '.checkpoints', '.cosignatures'])
    auditor.write(`copy.jsonl${end}`, site.read(`home/ledger.jsonl${end}`).replaceAll('\n', '\r\n'));
  const given = ['--trust', site.path('home/trust.json'), '--witnesses', 'mine.policy', '--witnessed-since'];
  for (const source of ['copy.jsonl', site.path('run.bundle')]) {
    expect(await verdictOf(auditor, source, ...given, '1h')).toEqual([0]);
    expect(await verdictOf(auditor, source, ...given, '2999-01-01')).toEqual([1, 'AUDIT_WITNESS_STALE']);
  }
  expect((await site.ok('checkpoint')).match(/^\u2014 \S+/gm).sort()).toEqual(
    ['a.test', 'b.test', 'log@test'].map((name) => `\u2014 ${name}`),
  );
});

test('a guard that closes sends the checkpoint with which it has sealed its last call', async () => {
  const { site } = await witnessedSite();
  const fetch = vi.fn(async () => new Response(null, { status: 503 }));
  await closing(openGuarded(site, { fetch }), ({ call }) => call());
  const sealed = splitCheckpoints(site.read('home/ledger.jsonl.checkpoints')).at(-1);
  expect(sealed).not.toMatch(/^log@test\n0\n/);
  expect(fetch.mock.lastCall[1].body).toBe(`old 0\n\n${sealed}`);
});

test('a silent witness holds up no call, no other witness and no exit', async () => {
  const { site, a, b } = await witnessedSite();
  let isWaiting = false;
  b.answer = () => {
    isWaiting = true;
    return never();
  };
  const guarded = await openGuarded(site, { fetch: sendHttp });
  const { courier } = startCourier(site, { closingMs: 1 });
  await eventually(() => expect([isWaiting, a.head !== undefined]).toEqual([true, true]));
  expect((await guarded.call()).result.content).toEqual([]);
  await courier.close();
  await guarded.close();
  expect(b.head).toBeUndefined();
});

test('an idle log is cosigned again once an hour, and no more often', async () => {
  const { site, a } = await witnessedSite();
  await makeCall(site);
  await startCourier(site).courier.close();
  await startCourier(site).courier.close();
  expect(a.olds).toEqual(['old 0']);
  await startCourier(site, { clock: () => Date.now() / 1000 + 3601 }).courier.close();
  expect(a.olds).toEqual(['old 0', `old ${a.head.size}`]);
});

test('a lost answer, a lost record and a witness that forgot are all made good', async () => {
  const { site, a } = await witnessedSite();
  const mishaps = [
    () => {
      a.answer = (body, judge) => judge(body).then(() => [502]);
      return site.ok('checkpoint').finally(() => (a.answer = undefined));
    },
    () => rmSync(site.path('home/ledger.jsonl.witnesses')),
    () => site.write('home/ledger.jsonl.witnesses', '{"version":1,\0\0'),
    () =>
      site.write(
        'home/ledger.jsonl.witnesses',
        site.read('home/ledger.jsonl.witnesses').replaceAll('\u2014', '-'),
      ),
    () => (a.head = undefined),
  ];
  for (const mishap of mishaps) {
    await makeCall(site);
    await mishap();
    await makeCall(site);
    expect(await site.run('checkpoint')).toMatchObject({ code: 0, stderr: '' });
    expect(await verdictOf(site, ...POLICY)).toEqual([0]);
  }
});

test('a witness catches up past archived segments, and each part of the log verifies', async () => {
  const { site, a, b } = await witnessedSite();
  await makeCall(site);
  await site.ok('checkpoint');
  b.answer = () => [503];
  for (let segment = 0; segment < 2; segment++) {
    await makeCall(site);
    await site.ok('archive', '--before', '2999-01-01', '--to', 'old');
  }
  await makeCall(site);
  await site.ok('checkpoint');
  expect(await verdictOf(site, ...POLICY)).toEqual([1, 'AUDIT_UNWITNESSED']);

  b.answer = undefined;
  rmSync(site.path('home/ledger.jsonl.witnesses'));
  moveClock(7200);
  await makeCall(site);
  expect((await site.run('export', '--since', '1h', '--out', 'hour.bundle')).stderr).toBe('');
  expect(b.head).toEqual(a.head);
  for (const part of [[], ['--since', '1h'], ['old', 'home/ledger.jsonl'], ['hour.bundle']])
    expect(await verdictOf(site, ...part, ...POLICY), String(part)).toEqual([0]);
  expect(await site.ok('verify', 'hour.bundle', ...POLICY)).toContain('lacks no event of the witnessed log');
  expect((await site.run('verify', 'old', ...POLICY)).stdout).toContain('together with the live ledger');
  const { counts, unchecked } = await site.json('verify', '--receipts', 'home/receipts.txt');
  expect([counts.receipts, unchecked.find(({ code }) => code === 'RECEIPTS').count]).toEqual([5, 3]);
});

test('a rewritten or restored history is refused, shows in the status, and fails the audit', async () => {
  const { site } = await witnessedSite();
  await makeCall(site);
  await site.ok('checkpoint');
  cpSync(site.home, site.path('backup'), { recursive: true });
  await makeCall(site);
  await site.ok('checkpoint');

  await rewriteHistory(site);
  expect(await verdictOf(site)).toEqual([0]);
  expect((await site.run('checkpoint')).stderr).toMatch(
    /"a" does not cosign, .* another history.*actect recover/,
  );
  expect(await problemsOf(site)).toEqual(['witness_conflict', 'witness_conflict']);
  expect(await verdictOf(site, ...POLICY)).toEqual([1, 'AUDIT_UNWITNESSED', 'LEDGER_CHECKPOINT_MISMATCH']);

  rmSync(site.home, { recursive: true });
  cpSync(site.path('backup'), site.home, { recursive: true });
  expect((await site.run('checkpoint')).stderr).toMatch(
    /has cosigned \d+ events, and the ledger has sealed only/,
  );
  await makeCall(site);
  await site.ok('checkpoint');
  expect(await verdictOf(site, ...POLICY)).toEqual([1, 'AUDIT_UNWITNESSED_TAIL']);
});

test('after a rotation or a recovery, the witnesses need the new verifier key', async () => {
  const { site, a, b } = await witnessedSite();
  await makeCall(site);
  await site.ok('checkpoint');
  for (const command of [['rotate', 'log'], ['rotate', 'log', '--compromised'], ['recover']]) {
    expect((await site.run(...command)).stderr).toMatch(/witnesses.*trust export --vkey/);
    await site.ok('checkpoint');
    expect(await problemsOf(site)).toEqual(['witness_unenrolled', 'witness_unenrolled']);
    const logKey = await site.ok('trust', 'export', '--vkey');
    for (const witness of [a, b])
      Object.assign(witness, { logKey, head: command[0] === 'recover' ? undefined : witness.head });
    await site.ok('checkpoint');
    expect([await problemsOf(site), await verdictOf(site, ...POLICY)]).toEqual([[], [0]]);
  }
  expect(a.logKey).toMatch(/^log-2@test\+[0-9a-f]{8}\+A\S{43}\n$/);
  expect((await site.run('trust', 'export', '--vkey', 'agent')).stderr).toMatch(/is no log.*CLI_USAGE/);
});

test('a bad answer is named, is not kept, and is not repeated to the terminal', async () => {
  const { site, a } = await witnessedSite();
  await makeCall(site);
  const noteIn = (body) => body.slice(body.indexOf('\n\n') + 2);
  let size = 0;
  for (const [answer, reason] of [
    [(body) => [200, cosigner('a').cosign(noteIn(body))], /no valid cosignature/],
    [() => [200, a.cosign('other text\n\n')], /no valid cosignature/],
    [() => [200, '<html>secret'], /no valid cosignature/],
    [() => [200, 'secret'.repeat(20_000)], /over 65536 bytes/],
    [() => [307, 'secret'], /HTTP 307, and no redirect is followed/],
    [() => [409, `${++size}\n`], /another size in each answer/],
  ]) {
    a.answer = answer;
    const { code, stdout, stderr } = await site.run('checkpoint');
    expect([code, stderr]).toEqual([0, expect.stringMatching(reason)]);
    expect(stdout + stderr).not.toMatch(/secret|a\.test|127\.0\.0\.1/);
  }
});

test("a home's broken policy stops no call, and an auditor's stops the audit", async () => {
  const { site, a } = await witnessedSite();
  site.write('home/witnesses.policy', `witness a ${a.vkey} ${a.url}\nquorum b\n`);
  await makeCall(site);
  const { notes, courier } = startCourier(site);
  await eventually(() => expect(notes).toEqual([expect.stringMatching(/line 2: no earlier line defines/)]));
  expect(await problemsOf(site)).toEqual(['witness_policy_unusable']);
  expect(await site.run('verify', ...POLICY)).toMatchObject({
    code: 2,
    stderr: expect.stringMatching(/line 2/),
  });
  expect((await site.run('verify', '--witnessed-since', '1h')).code).toBe(2);

  site.write('home/witnesses.policy', policyOf([a, cosigner('offline')], 'any'));
  await courier.close();
  expect(await verdictOf(site, ...POLICY)).toEqual([0]);
  expect(await problemsOf(site)).toEqual(['witness_unavailable']);
});
