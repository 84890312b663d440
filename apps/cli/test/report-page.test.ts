// The report's own verifier, on what the command really writes: a home, a folder of segments and a period's bundle.
import { cpSync, readFileSync, rmSync } from 'node:fs';
import { basename } from 'node:path';
import { openDesk } from '@actect/home/internal/desk/desk';
import { Home } from '@actect/home/internal/home';
import { closing } from '@actect/home/internal/storage';
import { beforeAll, describe, expect, test } from 'vitest';
import { full } from '../../../test/full.js';
import { BROWSER, chooseFolder, drop, FIREFOX, textOf, useBrowser } from '../../viewer/test/browser.js';
import { freshReport } from '../dist/console/requests.js';
import { openSegmentSite } from './segment-site.js';

const reportIn = (page) => JSON.parse(page.match(/id="audit">([^<]*)/)[1]);

// These start the command a dozen times, so only .ci/full runs them, once in each browser.
describe.runIf(BROWSER && (full || FIREFOX))(`segments and periods in ${BROWSER}`, () => {
  const open = useBrowser();
  let [site, stored, trust] = [null, null, {}];

  // Three segments are archived, a fourth is closed in the home, and the fifth is live. Each has one call.
  beforeAll(async () => {
    site = await openSegmentSite();
    await site.grant('m.act');
    for (const next of [site.cut, site.cut, site.archiveAll, site.cut, () => {}]) {
      await site.calls('m.act');
      await next();
    }
    const page = await site.ok('report', 'archive', 'home/ledger.jsonl', '--out', '-');
    stored = reportIn(page);
    trust = { 'trust.json': await site.ok('trust', 'export') };
  });

  async function verdictOn(page, giving, lastName) {
    await giving;
    await page.getByRole('group', { name: lastName }).first().waitFor();
    await page.getByText('The report above is now about these files').waitFor();
    return textOf(page, '#verdict');
  }

  test("a home verifies alone as a part, and with its archive as the whole log of the command's report", async () => {
    const page = await open(stored);
    await drop(page, trust);
    expect(await verdictOn(page, chooseFolder(page, site.home), 'home/ledger.jsonl')).toMatch(
      /^✓ Verified .* Only part The check of ledger\.jsonl covers .* 2 Calls .* summed up the older part/,
    );
    const whole = await verdictOn(page, chooseFolder(page, site.path('archive')), 'archive/');
    expect(whole).toMatch(/^✓ Verified .* in archive \+ ledger\.jsonl.* Your check agrees .* UTC 5 Calls/);
    expect(whole).not.toMatch(/Only part|older part/);
  });

  test('segments verify without their folder, and one that is missing is named', async () => {
    const paths = site.segmentsIn('archive').flatMap((path) => [path, `${path}.checkpoints`]);
    const loose = Object.fromEntries(paths.map((path) => [basename(path), readFileSync(path, 'utf8')]));
    let page = await open(undefined);
    expect(await verdictOn(page, drop(page, { ...loose, ...trust }), 'trust.json')).toMatch(
      /^✓ Verified .* 3 Calls/,
    );

    cpSync(site.path('archive'), site.path('holed'), { recursive: true });
    rmSync(site.segmentsIn('holed')[1]);
    page = await open(undefined);
    await drop(page, trust);
    expect(await verdictOn(page, chooseFolder(page, site.path('holed')), 'holed/')).toMatch(
      new RegExp(`^✕ Verification failed .* ${basename(paths[2])} is missing`),
    );
  });

  test("a period's bundle verifies as that period, and fails without one of its events", async () => {
    const bundle = await site.ok('export', 'archive', '--since', '1h', '--out', '-');
    let page = await open(undefined);
    const verdict = await verdictOn(page, drop(page, { 'day.bundle': bundle, ...trust }), 'trust.json');
    expect(verdict).toMatch(
      /^✓ Verified .* Only part The check of day\.bundle covers 20\d\d-.* before or after this period/,
    );

    page = await open(undefined);
    const holed = bundle.split('\n').toSpliced(4, 1).join('\n');
    expect(await verdictOn(page, drop(page, { 'day.bundle': holed, ...trust }), 'trust.json')).toMatch(
      /^✕ Verification failed/,
    );
  });
});

test.runIf(full)(
  'the command and the console report every call of a long ledger, with the tokens of the refused and the latest',
  async () => {
    const site = await openSegmentSite({ size: '8MB' });
    await site.grant('m.act', '--ttl', '1d');
    const { call, close } = await site.guard();
    await call('m.act', 'forbidden');
    for (let batch = 0; batch < 202; batch++)
      await Promise.all(Array.from({ length: 50 }, () => call('m.act')));
    await close();

    const { stderr } = await site.run('report', '--out', 'run.html');
    expect(stderr).toContain('lists every call, but has tokens and arguments for only 10,000');
    const fresh = await closing(openDesk(new Home({ home: site.home })), freshReport);
    for (const { status, run } of [site.read('run.html'), fresh].map(reportIn)) {
      expect([status, run.calls.length, run.calls.filter(({ ect }) => ect).length]).toEqual([
        'verified',
        10_101,
        10_000,
      ]);
      expect([run.calls[0].verdict, Array.isArray(run.calls[1])]).toEqual(['refused', true]);
    }
  },
  600_000,
);
