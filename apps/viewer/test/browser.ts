import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { afterAll, beforeAll, expect, onTestFinished } from 'vitest';
import { renderReport } from '../dist/index.js';

export const CHROMIUM = process.env.ACTECT_TEST_CHROMIUM;

/** Gives `open`, which loads a report from a file. The test fails if the page asks for anything else, or logs an error. */
export function useBrowser() {
  const state = {};
  beforeAll(async () => {
    const { chromium } = await import('playwright-core');
    state.folder = mkdtempSync(join(tmpdir(), 'actect-viewer-'));
    state.browser = await chromium.launch({ executablePath: CHROMIUM, args: ['--disable-quic'] });
  });
  afterAll(async () => {
    await state.browser?.close();
    rmSync(state.folder, { recursive: true, force: true });
  });
  return async (audit, options = {}) => {
    const file = join(state.folder, `${crypto.randomUUID()}.html`);
    writeFileSync(file, renderReport(audit));
    const url = pathToFileURL(file).href;
    const page = await state.browser.newPage({ offline: true, ...options });
    page.problems = [];
    page.on('pageerror', (error) => page.problems.push(error.message));
    page.on('console', (message) => message.type() === 'error' && page.problems.push(message.text()));
    page.on('request', (request) => request.url() !== url && page.problems.push(request.url()));
    onTestFinished(async () => {
      await page.close();
      expect(page.problems).toEqual([]);
    });
    await page.goto(url);
    return page;
  };
}

export const textOf = async (page, selector) =>
  (await page.locator(selector).innerText()).replace(/\s+/g, ' ');

/** The timeline's rows as "who, what, verdict". */
export const rowsOf = (page) =>
  page.$$eval('.timeline tbody tr', (rows) =>
    rows.map(({ cells }) =>
      [cells[1].textContent, cells[2].textContent, cells[3].textContent.slice(1)].join(', '),
    ),
  );

export const overflowOf = (page, selector = 'html') =>
  page.$eval(selector, (element) => element.scrollWidth - element.clientWidth);

/** Drops files, given as name to text, on the page. */
export async function drop(page, files) {
  const dataTransfer = await page.evaluateHandle((entries) => {
    const transfer = new DataTransfer();
    for (const [name, text] of entries) transfer.items.add(new File([text], name));
    return transfer;
  }, Object.entries(files));
  await page.dispatchEvent('main', 'drop', { dataTransfer });
}
