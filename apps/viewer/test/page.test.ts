import { entryEvents } from '@actect/jep-ledger/internal';
import axe from 'axe-core';
import { beforeAll, describe, expect, test } from 'vitest';
import { BROWSER, overflowOf, rowsOf, textOf, useBrowser } from './browser.js';
import { makeEvidence } from './evidence.js';

const NARROW = { viewport: { width: 320, height: 640 } };

describe.skipIf(!BROWSER)(`a report in ${BROWSER}`, () => {
  const open = useBrowser();
  let honest = {};
  beforeAll(async () => {
    honest = await makeEvidence();
  });

  test('gives the verdict, the delegations, the graph and the timeline, in that order', async () => {
    const page = await open(honest.report);
    const order = await page.$$eval('section', (sections) => sections.map(({ id }) => id));
    expect(order).toEqual(['verdict', 'mandates', 'graph', 'timeline', 'evidence', 'verify']);
    expect(await textOf(page, '#verdict')).toMatch(
      /^• Stored verdict: Verified .* whoever wrote this file.* Not checked Whether/,
    );
    expect(await textOf(page, '#mandates')).toMatch(
      /user authorised agent .*May call publish, with approval.* agent delegated to scout Look into tides .*Revoked by user.*"limit" must be a number/,
    );
    expect(await page.locator('.box').count()).toBe(6);
    expect(await page.locator('.arrow').count()).toBe(5);
    expect(await rowsOf(page)).toEqual([
      'user, Mandate for agent, Granted',
      'agent, Mandate for scout, Delegated',
      'scout, search, Refused',
      'scout, search, Allowed',
      'agent, publish, Held for approval',
      'user, Approval of publish, Approved',
      'agent, publish, Ran with approval',
      'user, Revocation of a mandate, Revoked',
    ]);
  });

  test('counts routine session actions, and lists those that carry authority', async () => {
    const report = structuredClone(honest.report);
    for (const name of ['list_prompts', 'cancel_task', 'roots']) {
      report.run.mandates[0].grants.capabilities.push({ action: `mcp.session.${name}`, conditions: [] });
    }
    const text = await textOf(await open(report), '#mandates');
    expect(text).toMatch(/May use mcp.session.roots Also 2 routine session actions/);
    expect(text).not.toContain('list_prompts');
  });

  test('shows the marks that a call set, why a call was held, and the rule of a total', async () => {
    const { report } = await makeEvidence({
      moreCapabilities: [
        { action: 'mcp.read', constraints: { marks: ['private'] } },
        { action: 'mcp.mail', constraints: { ask_after: ['private'] } },
        { action: 'mcp.refund', constraints: { total: { argument: 'amount', max: 50 } } },
      ],
      async more({ asAgent }) {
        for (const tool of ['read', 'mail', 'read']) await asAgent(tool, {});
        for (const amount of [30, 30]) await asAgent('refund', { amount });
      },
    });
    const page = await open(report);
    const rowOf = (text) => page.locator('.timeline tbody tr', { hasText: text }).first();
    expect(await rowOf('Marked the agent: private.').innerText()).toContain('read');

    await rowOf(/mail.*Held/).click();
    expect(await textOf(page, 'dialog')).toMatch(
      /needs an approval once the mark "private" is set.* Marks private, set by read /,
    );
    await page.locator('dialog li', { hasText: 'set by' }).getByText('read').click();
    const { line } = report.run.calls.find(({ tool }) => tool === 'read');
    expect(await textOf(page, 'dialog')).toMatch(new RegExp(`Marks that it set private .*line ${line} `));
    await page.keyboard.press('Escape');

    await rowOf("would pass the mandate's total").click();
    expect(await textOf(page, 'dialog')).toMatch(
      /"amount" may add up to at most 50 over all calls.*MCP_TOTAL_EXCEEDED/,
    );
  });

  test('filters its timeline', async () => {
    const page = await open(honest.report);
    await page.getByLabel('Refusals').check();
    expect(await rowsOf(page)).toEqual(['scout, search, Refused']);
    await page.getByLabel('Approvals').check();
    expect(await rowsOf(page)).toHaveLength(3);
    await page.getByRole('searchbox').fill('HELD publish');
    expect(await rowsOf(page)).toEqual(['agent, publish, Held for approval']);
    await page.getByRole('searchbox').fill('no such thing');
    expect(await textOf(page, '.pager')).toBe('Nothing matches');

    await page.getByRole('button', { name: 'Calls: 1 refused, 1 allowed' }).click();
    expect(await rowsOf(page)).toEqual(['scout, search, Refused', 'scout, search, Allowed']);
    await page.getByRole('button', { name: 'Show everything' }).click();
    await page.getByLabel('Session messages').check();
    expect(await rowsOf(page)).toContain('agent, mcp.session.other, Allowed');
  });

  test("shows a call's rule and tokens, by keyboard alone", async () => {
    const page = await open(honest.report);
    const focused = () => page.evaluate(() => document.activeElement.textContent);
    const tabTo = async (pattern) => {
      for (let presses = 0; presses < 60 && !pattern.test(await focused()); presses++)
        await page.keyboard.press('Tab');
      expect(await focused()).toMatch(pattern);
    };
    await tabTo(/^.search Refused/);
    await page.keyboard.press('Enter');
    expect(await textOf(page, 'dialog')).toMatch(
      /"limit" must be a number.* Mandate for scout .*ACT_ARGUMENT_REFUSED.* It did not run .*"limit": 50/,
    );
    await tabTo(/^Call \(ECT\)$/);
    await page.keyboard.press('Enter');
    const { ect } = honest.report.run.calls.find(({ verdict }) => verdict === 'refused');
    expect(await textOf(page, 'details[open]')).toContain(`"jti": "${ect.claims.jti}"`);
    expect(await textOf(page, 'details[open]')).toContain(ect.token);
    await page.keyboard.press('Escape');
    expect(await focused()).toMatch(/^.search Refused/);

    await tabTo(/^$/);
    await page.keyboard.press('ArrowRight');
    expect(await rowsOf(page)).toEqual(['scout, search, Refused']);
    await tabTo(/^search$/);
    await page.keyboard.press('Enter');
    expect(await page.locator('dialog').isVisible()).toBe(true);
  });

  test.each([
    ['light', {}, 'rgb(246, 247, 249)'],
    ['dark', NARROW, 'rgb(15, 18, 23)'],
  ])('passes axe, contrast included, in %s', async (colorScheme, size, background) => {
    const page = await open(honest.report, { colorScheme, ...size });
    await page.evaluate(axe.source);
    const violations = async () =>
      (await page.evaluate('axe.run()')).violations.map(({ id, nodes }) => `${id}: ${nodes[0].html}`);
    expect(await page.$eval('html', (root) => getComputedStyle(root).backgroundColor)).toBe(background);
    expect(await overflowOf(page)).toBe(0);
    expect(await violations()).toEqual([]);
    await page.locator('.box.stop').click();
    expect(await violations()).toEqual([]);
  });

  test('does not show calls that ran unenforced as verified', async () => {
    const page = await open((await makeEvidence({ mode: 'observe' })).report);
    expect(await textOf(page, '.banner.warn h1')).toBe('Stored verdict: Mandates not enforced');
    expect(await rowsOf(page)).toContain('scout, search, Ran unenforced');
  });

  test('shows a forged approval of any shape as a fault, and a plain JEP call as unsigned', async () => {
    const forged = ['{}', '{"iss":"user","jti":"1","approved":1,"action":{"toString":1}}', ''].map((part) =>
      Buffer.from(part).toString('base64url'),
    );
    const actect = {
      version: 1,
      time: Math.floor(Date.now() / 1000),
      kind: 'approval',
      audience: 'server',
      token: forged.join('.'),
    };
    const { report } = await makeEvidence({
      async more({ ledger }) {
        await ledger.appendGroup(entryEvents({ actor: 'cron', tool_name: 'backup' }));
        for await (const { metadata } of ledger.readEvents())
          if (metadata.actect?.kind === 'decision') actect.chain = metadata.actect.chain;
        await ledger.appendGroup(
          entryEvents({ actor: 'user', tool_name: 'actect.approval', metadata: { actect } }),
        );
      },
    });
    const page = await open(report);
    expect(await textOf(page, '#verdict')).toMatch(
      /Verification failed.*An approval is forged.* ledger\.jsonl, line \d+/,
    );
    expect(await textOf(page, '#plain-calls')).toContain('cron backup succeeded');
    await page.getByRole('button', { name: 'Open Approval of a call' }).click();
    expect(await textOf(page, 'dialog')).toMatch(/Fails the audit.*Do not rely on it/);
  });

  test('shows hostile text as text, and keeps it inside a narrow screen', async () => {
    const markup = '</script><!--<img src=x onerror=alert(1)><b>';
    const text = `${markup}\u001b[2J\u202e${'W'.repeat(300)}`;
    const { report } = await makeEvidence({ scout: markup, search: `__proto__${markup}`, text });
    const page = await open(report, NARROW);
    await page.locator('.box.stop').click();
    for (const part of ['#mandates', '#graph', '#timeline', 'dialog'])
      expect(await textOf(page, part)).toContain(markup);
    expect(await textOf(page, '#mandates')).toContain('\\u{1b}[2J\\u{202e}W');
    expect(await page.$eval('main', (main) => main.textContent)).not.toContain('\u202e');
    expect(await page.locator('img, b').count()).toBe(0);
    expect([await overflowOf(page), await overflowOf(page, 'dialog')]).toEqual([0, 0]);
  });

  test.each([
    ['every earlier call', (from, to) => from < to, 3],
    ['itself and another, in a cycle', (from, to) => (from + 1) % 4 === to || from === to, 4],
  ])('draws no implied arrow when each call follows %s', async (_name, follows, expected) => {
    const report = structuredClone(honest.report);
    const ids = report.run.calls.filter(({ tool }) => tool).map(({ id }) => id);
    report.run.edges = ids.flatMap((from, a) =>
      ids.filter((_, b) => follows(a, b)).map((to) => ({ kind: 'precedes', from, to })),
    );
    expect(await (await open(report)).locator('.arrow').count()).toBe(expected);
  });

  test('has a policy that stops requests and markup', async () => {
    const page = await open(honest.report);
    const stopped = await page.evaluate(async () => {
      const violation = new Promise((resolve) =>
        document.addEventListener('securitypolicyviolation', resolve),
      );
      await fetch('data:,').catch(() => {});
      const { effectiveDirective } = await violation;
      try {
        document.body.innerHTML = '<b>';
      } catch (error) {
        return [effectiveDirective, error.name];
      }
    });
    expect(stopped).toEqual(['connect-src', 'TypeError']);
    // The browser logs both, some time later.
    await expect
      .poll(() => page.problems.join(), { timeout: 30_000 })
      .toMatch(/connect-src.*(Trusted|trusted-types)/s);
    page.problems.length = 0;
  });

  test('groups 10,000 calls, and leads to the one that was refused', async () => {
    const report = structuredClone(honest.report);
    const [refused, allowed] = report.run.calls.filter(({ tool }) => tool === 'search');
    report.run.calls = Array.from({ length: 10_000 }, (_, index) => ({
      ...(index === 7000 ? refused : allowed),
      id: `n${index}`,
    }));
    report.run.edges = report.run.calls
      .slice(1)
      .map(({ id }, index) => ({ kind: 'precedes', from: `n${index}`, to: id }));
    const page = await open(report);
    expect(await page.locator('main *').count()).toBeLessThan(1500);
    expect(await page.locator('.box').count()).toBe(4);

    await page.getByRole('button', { name: 'search Allowed · 9,999 calls' }).click();
    await page.getByLabel('Page').pressSequentially('9999');
    await page.keyboard.press('Enter');
    expect(await textOf(page, '.pager [role=status]')).toBe('Showing 9,951 to 9,999 of 9,999');

    await page.getByRole('button', { name: 'search Refused · 1 call' }).click();
    await page.getByRole('button', { name: 'Show in the graph' }).click();
    expect(await page.locator('.box').count()).toBe(15);
    expect(await textOf(page, '.box:focus')).toContain('Refused');
  });
});
