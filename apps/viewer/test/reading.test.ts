// What an auditor does with a report: read it, look for calls, follow a story, and print it.
import { beforeAll, describe, expect, test } from 'vitest';
import { BROWSER, printedText, rowsOf, textOf, useBrowser } from './browser.js';
import { ENDPOINT, makeEvidence, withSearches } from './evidence.js';

const PHONE = { viewport: { width: 390, height: 700 } };
const NEW_YEAR = Date.UTC(2030, 0, 1) / 1000;

describe.skipIf(!BROWSER)(`reading in ${BROWSER}`, () => {
  const open = useBrowser();
  let honest = {};
  beforeAll(async () => {
    honest = await makeEvidence({
      revoked: 'root',
      async more({ asAgent, answer, handler }) {
        await asAgent('publish', { text: 'A draft' });
        await answer({ approved: false, reason: 'Not yet' });
        const unsigned = { method: 'POST', headers: { 'content-type': 'application/json' }, body: '{}' };
        for (let times = 0; times < 2; times++) await handler(new Request(ENDPOINT, unsigned));
      },
      afterwards: ({ asScout }) => asScout('search', { query: 'late', limit: 1 }),
    });
  });
  const press = (page, name, within = 'body') =>
    page.locator(within).getByRole('button', { name }).first().click();

  test('the first screen has plain words, the files, the date and the trust file', async () => {
    const report = { ...honest.report, provenance: { ...honest.report.provenance, time: NEW_YEAR } };
    const text = await textOf(await open(report), '#verdict');
    expect(text).toMatch(/No sign of tampering was found in ledger\.jsonl.* Written 2030-01-01 00:00:00 UTC/);
    expect(text).toMatch(
      /Trust file trust\.json, which accepts mandates from user\. Its fingerprint is [\w-]{16}\./,
    );
    expect(text).toContain('Whether lines were cut off the end of ledger.jsonl');
    for (const word of ['Mandate A signed', 'Guard The program', 'Ledger The file', 'Sealed Covered'])
      expect(text).toContain(word);
    expect(text).not.toMatch(/\b(ECT|ACT|JEP|1 ledger|hash)\b/);
  });

  test('the timeline is filtered by whole names and by time, and a shown time is found', async () => {
    const cast = [
      ['agent', 'docs'],
      ['research-agent', 'docs'],
      ['agent', 'docs-2'],
    ];
    const page = await open(
      withSearches(honest, 6, (index) => ({
        subject: cast[index % 3][0],
        audience: cast[index % 3][1],
        tool: `t${index}`,
        time: NEW_YEAR + index * 43_200,
      })),
    );
    const tools = async () => (await rowsOf(page)).flatMap((row) => row.match(/t\d/) ?? []).join(' ');
    const field = (label) => page.locator('.field', { hasText: label }).locator('select, input');
    await field(/^Agent/).selectOption('agent');
    expect(await tools()).toBe('t0 t2 t3 t5');
    expect(await rowsOf(page)).toContain('user, Approval of publish, Approved');
    await field(/^Server/).selectOption('docs');
    expect(await rowsOf(page)).toEqual(['agent, t0, Allowed', 'agent, t3, Allowed']);

    await press(page, '6 Calls');
    await field('From').fill(' 2030-01-01 12:00:00 UTC');
    await field('Through').fill('2030-01-02');
    expect(await tools()).toBe('t1 t2 t3');
    await field('Through').fill('2030-02-31');
    expect([await tools(), await textOf(page, '.filters .problem')]).toEqual([
      't1 t2 t3 t4 t5',
      expect.stringContaining('not used'),
    ]);
    await page.getByRole('searchbox').fill(await page.locator('.timeline time').nth(2).innerText());
    expect(await tools()).toBe('t3');
  });

  test('a revoked mandate, a held call and a request that was turned away each tell their whole story', async () => {
    const page = await open(honest.report);
    await press(page, 'Mandate for scout', '.timeline');
    expect(await textOf(page, 'dialog')).toMatch(
      /Revoked by user at .* along with the mandate of agent What happened .* Revocation of a mandate .* scout search ⊘ Refused/,
    );
    await press(page, 'Revocation of a mandate', 'dialog');
    expect(await textOf(page, '.history')).toMatch(
      /Mandate for agent .* Mandate for scout .* Revocation .* Refused/,
    );
    await press(page, 'Close');

    const held = page.locator('.timeline tr', { hasText: 'Held for approval' });
    expect(await held.first().innerText()).toMatch(/Denied by user at/);
    await held.last().click();
    expect(await textOf(page, '.history')).toMatch(
      /Held for approval Approved by user at .* user Approval of publish .* Ran with approval It ran and succeeded\.$/,
    );
    await press(page, 'Close');

    await press(page, '2 Turned away');
    expect(await textOf(page, '#turned-away:focus')).toMatch(
      /2 requests to server\. Cause: no mandate\. Between .* Counted in ledger\.jsonl, line \d+/,
    );
    await press(page, '2 Refused');
    expect(await rowsOf(page)).toEqual(['scout, search, Refused', 'scout, search, Refused']);
  });

  test('a mandate is shown as revoked with the one that renewed it, and not by a forged revocation', async () => {
    const report = structuredClone(honest.report);
    const [[root], [revocation]] = [report.run.mandates, report.run.revocations];
    const copy = (id) => ({ ...root, id, claims: { ...root.claims, jti: id, task: { purpose: id } } });
    report.run.mandates.push(copy('renewed'), copy('untouched'));
    revocation.renews = ['renewed'];
    report.run.revocations.push({ ...revocation, id: 'forged', mandate: 'untouched', valid: false });
    const page = await open(report);
    const cardOf = (purpose) =>
      page.locator('.card', { has: page.getByText(purpose, { exact: true }) }).innerText();
    expect(await cardOf('renewed')).toContain('along with a later mandate of agent');
    expect(await cardOf('untouched')).not.toContain('Revoked');
  });

  test('Back closes the panel, and closing it otherwise leaves nothing to go back through', async () => {
    const page = await open(honest.report, PHONE);
    const isClosed = () =>
      page.waitForFunction(() => history.state === null && !document.querySelector('dialog[open]'));
    await page.getByRole('link', { name: 'Timeline' }).click();
    await press(page, 'publish', '.timeline');
    await press(page, 'Denial of publish', 'dialog');
    await page.evaluate(() => history.back());
    await isClosed();
    expect(await page.evaluate(() => location.hash)).toBe('#timeline');

    await press(page, 'publish', '.timeline');
    await press(page, 'Show in the graph');
    await isClosed();
    await page.waitForFunction(() => history.scrollRestoration === 'auto');
    const { y } = await page.locator('.box[aria-current]').boundingBox();
    expect(y > 0 && y < PHONE.viewport.height).toBe(true);
    await page.evaluate(() => history.back());
    await page.waitForFunction(() => location.hash === '');
  });

  test('a graph that does not fit says that it scrolls', async () => {
    const page = await open(honest.report, PHONE);
    await page.getByText('Scroll sideways').waitFor();
    await page.setViewportSize({ width: 1400, height: 700 });
    await page.getByText('Scroll sideways').waitFor({ state: 'hidden' });
  });

  test('every row, finding and rule is printed, and so is an open panel', async () => {
    const numbered = (name, length) => Array.from({ length }, (_, index) => `${name}-${index}-`);
    const [tools, messages, rules] = [numbered('tool', 78), numbered('finding', 24), numbered('rule', 15)];
    const report = structuredClone(withSearches(honest, 78, (index) => ({ tool: tools[index] })));
    report.findings = messages.map((message) => ({
      code: 'LEDGER_HASH_MISMATCH',
      severity: 'error',
      message,
    }));
    report.counts.errors = 24;
    report.run.mandates[1].grants.capabilities = rules.map((action) => ({ action, conditions: [] }));
    const page = await open(report, { colorScheme: 'dark' });
    await press(page, 'tool-7-', '.timeline');
    const text = await printedText(page);
    expect([...tools, ...messages, ...rules].filter((name) => !text.includes(name))).toEqual([]);
    expect(text).toMatch(
      /^actectauditreport.*Storedverdict.*Evidence.*Selected:tool-7-.*Therulethatdecidedit/,
    );
    expect(text).not.toMatch(/Showmore|Previous|Dropthe/);

    await expect.poll(() => page.locator('.timeline tbody tr').count(), { timeout: 30_000 }).toBe(50);
    expect(await page.locator('#verdict .findings > li').count()).toBe(5);
    expect(await page.locator('dialog').isVisible()).toBe(true);
  });

  test('every box of a wide graph is printed, and a filter is named', async () => {
    const report = withSearches(honest, 30, (index) => ({ tool: `wide-${index}-` }));
    report.run.edges = report.run.calls.map(({ id, mandate }) => ({
      kind: 'authorizes',
      from: mandate,
      to: id,
    }));
    const page = await open(report);
    await page.getByRole('searchbox').fill('revocation');
    const text = await printedText(page);
    expect(report.run.calls.filter(({ tool }) => !text.includes(tool))).toEqual([]);
    expect(text).toContain('Showing1to1of1.Search:revocation.');
  });

  test('a large report counts its calls by period, and lists each of them', async () => {
    const report = withSearches(honest, 0);
    const { id: _, ...search } = honest.report.run.calls.find(
      ({ verdict, tool }) => tool && verdict === 'allowed',
    );
    const refused = honest.report.run.calls.find(({ verdict }) => verdict === 'refused');
    report.run.kinds = [{ ...search, brief: true, ect: { token: '' }, arguments: undefined }];
    // One call every 4 s, so 21,600 a day.
    report.run.calls = Array.from({ length: 60_000 }, (_, index) => [
      `n${index}`,
      NEW_YEAR + 4 * index,
      index + 1,
      0,
    ]);
    report.run.calls[30_000] = { ...refused, time: NEW_YEAR + 120_000 };
    const page = await open(report);
    expect(await textOf(page, '#periods')).toMatch(
      /^Calls by day .* of 59,999 calls .* 2030-01-01 21,600 21,600 0 2030-01-02 21,600 21,599 1 2030-01-03 16,800 16,800 0$/,
    );
    expect(await page.locator('main *').count()).toBeLessThan(1500);

    await page.getByRole('searchbox').pressSequentially('refused\n');
    expect(await rowsOf(page)).toEqual(['scout, search, Refused']);

    await press(page, '16,800', '#periods');
    expect(await textOf(page, '#timeline')).toMatch(/Only: Calls in the day 2030-01-03 .* of 16,800 /);
    await press(page, 'search', '.timeline');
    expect(await textOf(page, 'dialog')).toMatch(
      /line 43,201 .* --since 2030-01-02T23:59:00Z --until 2030-01-03T00:01:00Z/,
    );
  });
});
