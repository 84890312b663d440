import { entryEvents } from '@actect/jep-ledger/internal';
import axe from 'axe-core';
import { beforeAll, describe, expect, test } from 'vitest';
import { CHROMIUM, drop, overflowOf, rowsOf, textOf, useBrowser } from './browser.js';
import { makeEvidence } from './evidence.js';

const NARROW = { viewport: { width: 320, height: 640 } };

describe.skipIf(!CHROMIUM)('in Chromium', () => {
  const open = useBrowser();
  let honest = {};
  beforeAll(async () => {
    honest = await makeEvidence();
  });

  describe('a report', () => {
    test('gives the verdict, the delegations, the graph and the timeline, in that order', async () => {
      const page = await open(honest.audit);
      const order = await page.$$eval('section', (sections) => sections.map(({ id }) => id));
      expect(order).toEqual(['verdict', 'mandates', 'graph', 'timeline', 'evidence', 'verify']);
      expect(await textOf(page, '#verdict')).toMatch(
        /^✓ Verified .* whoever wrote this file.* Not checked Whether/,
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
      const audit = structuredClone(honest.audit);
      for (const name of ['list_prompts', 'cancel_task', 'roots']) {
        audit.run.mandates[0].grants.capabilities.push({ action: `mcp.session.${name}`, conditions: [] });
      }
      const text = await textOf(await open(audit), '#mandates');
      expect(text).toMatch(/May use mcp.session.roots Also 2 routine session actions/);
      expect(text).not.toContain('list_prompts');
    });

    test('says so when it holds only the verdict', async () => {
      const page = await open({ ...honest.audit, run: undefined });
      expect(await textOf(page, '#verdict')).toMatch(/Verified .* holds only the verdict on \d+ calls/);
    });

    test('shows the marks that a call set, why a call was held, and the rule of a total', async () => {
      const { audit } = await makeEvidence({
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
      const page = await open(audit);
      const rowOf = (text) => page.locator('.timeline tbody tr', { hasText: text }).first();
      expect(await rowOf('Marked the agent: private.').innerText()).toContain('read');

      await rowOf('held because of the marks').click();
      expect(await textOf(page, 'dialog')).toMatch(
        /needs an approval once the mark "private" is set.* Marks private, set by read /,
      );
      await page.locator('dialog li', { hasText: 'set by' }).getByText('read').click();
      const { line } = audit.run.calls.find(({ tool }) => tool === 'read');
      expect(await textOf(page, 'dialog')).toMatch(new RegExp(`Marks that it set private .*line ${line} `));
      await page.keyboard.press('Escape');

      await rowOf("would pass the mandate's total").click();
      expect(await textOf(page, 'dialog')).toMatch(
        /"amount" may add up to at most 50 over all calls.*MCP_TOTAL_EXCEEDED/,
      );
    });

    test('filters its timeline', async () => {
      const page = await open(honest.audit);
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
      const page = await open(honest.audit);
      const focused = () => page.evaluate(() => document.activeElement.textContent);
      const tabTo = async (pattern) => {
        for (let presses = 0; presses < 40 && !pattern.test(await focused()); presses++)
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
      const { ect } = honest.audit.run.calls.find(({ verdict }) => verdict === 'refused');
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
      const page = await open(honest.audit, { colorScheme, ...size });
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
      const page = await open((await makeEvidence({ mode: 'observe' })).audit);
      expect(await textOf(page, '.banner.warn h1')).toBe('Mandates not enforced');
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
      const { audit } = await makeEvidence({
        async more({ ledger }) {
          await ledger.appendGroup(entryEvents({ actor: 'cron', tool_name: 'backup' }));
          for await (const { metadata } of ledger.readEvents())
            if (metadata.actect?.kind === 'decision') actect.chain = metadata.actect.chain;
          await ledger.appendGroup(
            entryEvents({ actor: 'user', tool_name: 'actect.approval', metadata: { actect } }),
          );
        },
      });
      const page = await open(audit);
      expect(await textOf(page, '#verdict')).toMatch(
        /Verification failed.*ledger\.jsonl, line \d+ AUDIT_APPROVAL_INVALID/,
      );
      expect(await textOf(page, '#plain-calls')).toContain('cron backup succeeded');
      await page.getByRole('button', { name: 'Open Approval of a call' }).click();
      expect(await textOf(page, 'dialog')).toMatch(/Fails the audit.*Do not rely on it/);
    });

    test('shows hostile text as text, and keeps it inside a narrow screen', async () => {
      const markup = '</script><!--<img src=x onerror=alert(1)><b>';
      const text = `${markup}\u001b[2J\u202e${'W'.repeat(300)}`;
      const { audit } = await makeEvidence({ scout: markup, search: `__proto__${markup}`, text });
      const page = await open(audit, NARROW);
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
      const audit = structuredClone(honest.audit);
      const ids = audit.run.calls.filter(({ tool }) => tool).map(({ id }) => id);
      audit.run.edges = ids.flatMap((from, a) =>
        ids.filter((_, b) => follows(a, b)).map((to) => ({ kind: 'precedes', from, to })),
      );
      expect(await (await open(audit)).locator('.arrow').count()).toBe(expected);
    });

    test('has a policy that stops requests and markup', async () => {
      const page = await open(honest.audit);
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
      page.problems = [];
    });

    test('groups 10,000 calls, and leads to the one that was refused', async () => {
      const audit = structuredClone(honest.audit);
      const [refused, allowed] = audit.run.calls.filter(({ tool }) => tool === 'search');
      audit.run.calls = Array.from({ length: 10_000 }, (_, index) => ({
        ...(index === 7000 ? refused : allowed),
        id: `n${index}`,
      }));
      audit.run.edges = audit.run.calls
        .slice(1)
        .map(({ id }, index) => ({ kind: 'precedes', from: `n${index}`, to: id }));
      const page = await open(audit);
      expect(await page.locator('main *').count()).toBeLessThan(1500);
      expect(await page.locator('.box').count()).toBe(4);

      await page.getByRole('button', { name: 'search Allowed · 9,999 calls' }).click();
      await page.getByLabel('Page').fill('9999');
      await page.keyboard.press('Enter');
      expect(await textOf(page, '.pager [role=status]')).toBe('Showing 9,951 to 9,999 of 9,999');

      await page.getByRole('button', { name: 'search Refused · 1 call' }).click();
      await page.getByRole('button', { name: 'Show in the graph' }).click();
      expect(await page.locator('.box').count()).toBe(15);
      expect(await textOf(page, '.box:focus')).toContain('Refused');
    });
  });

  describe('dropped files', () => {
    const verdictOn = async (page) => {
      await page.getByText('Checked just now').waitFor();
      return textOf(page, '#verdict');
    };

    test('a bundle verifies against a trust file saved on Windows', async () => {
      const page = await open(undefined);
      await drop(page, { 'bundle.jsonl': honest.bundle });
      await page.getByText('Now add your trust file').waitFor();
      const buffer = Buffer.from(`\ufeff${honest.trustFile.replaceAll('\n', '\r\n')}`);
      await page.setInputFiles('[type=file]', { name: 'mine.json', mimeType: 'application/json', buffer });
      expect(await verdictOn(page)).toMatch(
        /^✓ Verified .*bundle\.jsonl against mine\.json.*presence, not completeness/,
      );
      await page.locator('.box.stop').click();
      expect(await textOf(page, 'dialog')).toContain('They were withheld');
    });

    test('a mandate with the newer rules is verified and described in the page', async () => {
      const args = {
        query: { pattern: '[\\w ]+', none_of: ['secrets'] },
        limit: { range: { max: 3 }, nullable: true },
        filter: { fields: { year: { equals: 2026 } }, optional: true },
      };
      const { bundle, trustFile } = await makeEvidence({ constraints: { args, ask: true } });
      const page = await open(undefined);
      await drop(page, { 'bundle.jsonl': bundle, 'trust.json': trustFile });
      expect(await verdictOn(page)).toMatch(/^✓ Verified/);
      expect(await textOf(page, '#mandates')).toMatch(
        /search, with approval .*regular expression .*other than "secrets".*null, or else .*"year" must be .*no other fields/,
      );
    });

    test("an edited bundle replaces the file's own verdict, until it is removed", async () => {
      const page = await open(honest.audit);
      await drop(page, {
        'bundle.jsonl': honest.bundle.replace('refused', 'allowed'),
        'trust.json': honest.trustFile,
      });
      expect(await verdictOn(page)).toMatch(
        /^✕ Verification failed .*bundle\.jsonl, line \d+.* may be false or incomplete/,
      );
      expect(await page.title()).toMatch(/^Verification failed/);
      await page.getByRole('button', { name: 'Remove' }).first().click();
      expect(await textOf(page, '#verdict')).toContain('whoever wrote this file');
    });

    test("someone else's keys fail, and a second trust file does not take over", async () => {
      const page = await open(undefined);
      await drop(page, { 'bundle.jsonl': honest.bundle, 'trust.json': (await makeEvidence()).trustFile });
      expect(await verdictOn(page)).toContain('Verification failed');
      await drop(page, { 'trust.json': honest.trustFile });
      await page.getByText('More than one of these is a trust file').waitFor();
      expect(await page.locator('#verdict').count()).toBe(0);
    });

    test('a ledger is sealed by its own checkpoints, and complete only by what was held elsewhere', async () => {
      const page = await open(undefined);
      await drop(page, {
        'a.jsonl': honest.archive,
        'a.jsonl.checkpoints': honest.checkpoints,
        'trust.json': honest.trustFile,
      });
      expect(await verdictOn(page)).toMatch(/^✓ Verified/);
      expect(await textOf(page, '[data-label=Complete]')).toContain('Unknown');
      await drop(page, { 'receipts.txt': honest.receipts.join('\n') });
      await page.locator('[data-label=Complete]', { hasText: 'For the first' }).waitFor();
      await drop(page, { 'held.txt': honest.checkpoints });
      await page.locator('[data-label=Complete]', { hasText: 'Yes, through all' }).waitFor();
    });

    test('a broken trust file is named, and nothing is called verified', async () => {
      const page = await open(undefined);
      await drop(page, { 'bundle.jsonl': honest.bundle, 'trust.json': honest.trustFile.slice(0, -20) });
      expect(await textOf(page, '.problem')).toMatch(
        /^Nothing was verified\. The file trust\.json cannot be used/,
      );
    });
  });
});
