import { execFileSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { basename, dirname, join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { afterAll, beforeAll, expect, onTestFinished } from 'vitest';
import { renderReport } from '../dist/index.js';

export const CHROMIUM = process.env.ACTECT_TEST_CHROMIUM;
/** If it is set, the page's tests run in Firefox instead. */
export const FIREFOX = process.env.ACTECT_TEST_FIREFOX;
export const BROWSER = FIREFOX ? 'Firefox' : CHROMIUM && 'Chromium';

// Playwright already turns off most updates, telemetry and background requests. These turn off the rest, and
// leave the browser no proxy and no way to look up a name.
const CHROMIUM_FLAGS = [
  '--disable-quic',
  '--disable-sync',
  '--disable-domain-reliability',
  '--no-pings',
  '--no-proxy-server',
  '--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost',
];
const FIREFOX_PREFERENCES = {
  'app.normandy.enabled': false,
  'browser.region.network.url': '',
  'dom.push.connection.enabled': false,
  'extensions.systemAddon.update.enabled': false,
  'network.captive-portal-service.enabled': false,
  'network.dns.disabled': true,
  'network.proxy.type': 0,
  'network.trr.mode': 5,
  'services.settings.server': 'data:,#remote-settings-dummy/v1',
  'toolkit.telemetry.enabled': false,
  'toolkit.telemetry.unified': false,
};

export async function launchChromium() {
  const { chromium } = await import('playwright-core');
  return chromium.launch({ executablePath: CHROMIUM, args: CHROMIUM_FLAGS });
}

/**
 * This channel drives an ordinary Firefox, over WebDriver BiDi. Playwright stays at 1.64, since later ones open each
 * page with `emulation.setMediaFeaturesOverride`, which Firefox ESR 153 does not know.
 */
async function launchFirefox() {
  const { firefox } = await import('playwright-core');
  return firefox.launch({
    channel: 'moz-firefox',
    executablePath: FIREFOX,
    firefoxUserPrefs: FIREFOX_PREFERENCES,
    // Without it, a released Firefox ignores the preference for its settings server.
    env: { ...process.env, MOZ_REMOTE_SETTINGS_DEVTOOLS: '1' },
  });
}

/** Gives `open`, which loads a report from a file. The test fails if the page asks for anything else, or logs an error. */
export function useBrowser() {
  // The tests of a file take turns in one tab, since a new one costs more than a test does.
  let [browser, page, url] = [null, null, ''];
  beforeAll(async () => {
    browser = await (FIREFOX ? launchFirefox() : launchChromium());
    page = await browser.newPage();
    page.problems = [];
    page.on('pageerror', (error) => page.problems.push(error.message));
    page.on('console', (message) => message.type() === 'error' && page.problems.push(message.text()));
    page.on('request', (request) => request.url() !== url && page.problems.push(request.url()));
  });
  afterAll(() => browser?.close());
  return async (report, { viewport = { width: 1280, height: 720 }, colorScheme = 'light' } = {}) => {
    url = pathToFileURL(join(folderOf({ 'report.html': renderReport(report) }), 'report.html')).href;
    onTestFinished(() => expect(page.problems.splice(0)).toEqual([]));
    await Promise.all([page.setViewportSize(viewport), page.emulateMedia({ colorScheme })]);
    await page.goto(url);
    // A test cannot tell Firefox which colours the reader prefers.
    if (FIREFOX)
      await page.$eval('html', ({ style }, scheme) => style.setProperty('color-scheme', scheme), colorScheme);
    return page;
  };
}

/** Writes files, given as path to content, into a folder named `evidence` that lasts for the test. */
export function folderOf(files) {
  const parent = mkdtempSync(join(tmpdir(), 'actect-viewer-'));
  onTestFinished(() => rmSync(parent, { recursive: true, force: true }));
  const folder = join(parent, 'evidence');
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    writeFileSync(join(folder, path), content);
  }
  return folder;
}

/** The text that the browser really puts on A4, without any white space, since lines break anywhere. */
export async function printedText(page) {
  // Playwright gives Firefox inches where it expects centimetres.
  const cm = (length) => `${length}${FIREFOX ? 'in' : 'cm'}`;
  const margin = { top: cm(1), right: cm(1), bottom: cm(1), left: cm(1) };
  const pdf = await page.pdf({ width: cm(21), height: cm(29.7), margin });
  const text = execFileSync('pdftotext', ['-raw', '-', '-'], { input: pdf, encoding: 'utf8' });
  return text.normalize('NFKC').replace(/\s+/g, '');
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
export function drop(page, files) {
  return page.evaluate((entries) => {
    const dataTransfer = new DataTransfer();
    for (const [name, text] of entries) dataTransfer.items.add(new File([text], name));
    document.body.dispatchEvent(new DragEvent('drop', { dataTransfer, bubbles: true, cancelable: true }));
  }, Object.entries(files));
}

/** Gives the page a folder's files, each with the path that a browser's folder picker would give it. */
export function chooseFolder(page, folder) {
  if (!FIREFOX) return page.setInputFiles('[webkitdirectory]', folder);
  // Firefox lets no test pick a folder.
  const files = readdirSync(folder, { recursive: true })
    .filter((path) => statSync(join(folder, path)).isFile())
    .map((path) => [`${basename(folder)}/${path}`, readFileSync(join(folder, path), 'latin1')]);
  return page.$eval(
    '[webkitdirectory]',
    (input, entries) => {
      const fileOf = ([path, text]) => {
        const file = new File([Uint8Array.from(text, (byte) => byte.charCodeAt(0))], path.split('/').at(-1));
        return Object.defineProperty(file, 'webkitRelativePath', { value: path });
      };
      Object.defineProperty(input, 'files', { value: entries.map(fileOf), configurable: true });
      input.dispatchEvent(new Event('change'));
    },
    files,
  );
}
