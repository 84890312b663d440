// The page's own verifier, and the files that a reader may give it.
import { splitCheckpoints } from '@actect/jep-ledger';
import { beforeAll, describe, expect, test } from 'vitest';
import { cosigner, policyOf } from '../../../packages/jep-ledger/test/cosigner.js';
import { BROWSER, chooseFolder, drop, FIREFOX, folderOf, textOf, useBrowser } from './browser.js';
import { makeEvidence } from './evidence.js';

describe.skipIf(!BROWSER)(`dropped files in ${BROWSER}`, () => {
  const open = useBrowser();
  let [honest, other, files, edited] = [{}, {}, {}, ''];
  beforeAll(async () => {
    [honest, other] = await Promise.all([makeEvidence(), makeEvidence()]);
    files = {
      'a.jsonl': honest.archive,
      'a.jsonl.checkpoints': honest.checkpoints,
      'trust.json': honest.trustFile,
    };
    edited = honest.archive.replace('"refused"', '"allowed"');
  });

  const verdictOn = async (page) => {
    await page.getByText('The report above is now about these files').waitFor();
    return textOf(page, '#verdict');
  };
  const rowOf = (page, name) => page.getByRole('group', { name, exact: true });
  /** Drops files, and waits until the page has taken them in. */
  const add = async (page, added, name = Object.keys(added).at(-1)) => {
    await drop(page, added);
    await rowOf(page, name).waitFor();
  };
  const sayKept = async (page, name) => {
    await rowOf(page, name).getByLabel('I kept this myself').check();
    await verdictOn(page);
  };
  const completeness = async (page) =>
    (await page.locator('[data-label=Complete]').allInnerTexts()).join(' ');
  const firstLines = (text, count) => `${text.split('\n').slice(0, count).join('\n')}\n`;

  test('a bundle verifies against a trust file saved on Windows', async () => {
    const page = await open(undefined);
    await drop(page, { 'bundle.jsonl': honest.bundle });
    await page.getByText('Now add your trust file').waitFor();
    const buffer = Buffer.from(`\ufeff${honest.trustFile.replaceAll('\n', '\r\n')}`);
    await page.setInputFiles('.drop input', { name: 'mine.json', mimeType: 'application/json', buffer });
    expect(await verdictOn(page)).toMatch(
      /^✓ Verified .*bundle\.jsonl.* Trust file mine\.json.*not that there were no others/,
    );
    await page.locator('.box.stop').click();
    expect(await textOf(page, 'dialog')).toContain('They were withheld');
  });

  test("cosignatures count under the reader's witness policy, and not under the sender's", async () => {
    const [witness, stranger] = [cosigner('<b>partner</b>'), cosigner('stranger')];
    const note = splitCheckpoints(honest.checkpoints).at(-1);
    const policy = { 'witnesses.policy': `# Ours\r\n${policyOf([witness])}` };
    const page = await open(undefined);
    await add(page, { 'trust.json': honest.trustFile });
    const cosignatures = { 'a.jsonl.cosignatures': note + witness.cosign(note, 1_700_000_000) };
    await chooseFolder(page, folderOf({ ...files, ...cosignatures, ...policy }));
    await page.getByText("a witness policy from a folder may be the sender's").waitFor();
    expect(await verdictOn(page)).not.toContain('Witnessed');

    await add(page, policy);
    expect(await verdictOn(page)).toMatch(
      new RegExp(
        `^✓ Verified .* Witnessed The ledger a.jsonl was witnessed through line ${note.split('\n')[1]}, by <b>partner</b> at 2023-11-14 22:13:20 UTC.* an older witnessed state.* do not confirm that any is true`,
      ),
    );

    await add(page, { 'other.policy': policyOf([stranger]) });
    await page.getByText('More than one of these is a witness policy').waitFor();
    await rowOf(page, 'witnesses.policy').getByText('Remove').click();
    expect(await verdictOn(page)).toMatch(/^✕ Verification failed .* No witness of the policy cosigned it/);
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

  test('a broken trust file is named, and nothing is called verified', async () => {
    const page = await open(undefined);
    await drop(page, { 'bundle.jsonl': honest.bundle, 'trust.json': honest.trustFile.slice(0, -20) });
    expect(await textOf(page, '.problem')).toMatch(
      /^Nothing was verified\. The file trust\.json cannot be used/,
    );
  });

  test.each(['a (1).jsonl', 'a copy.jsonl'])(
    'a cut ledger named %s is held to the checkpoints that came with it',
    async (name) => {
      const page = await open(undefined);
      const { 'a.jsonl': whole, ...rest } = files;
      await drop(page, { [name]: firstLines(whole, 12), ...rest });
      expect(await verdictOn(page)).toMatch(/^✕ Verification failed .* The file was cut short/);
      expect(await completeness(page)).toContain('Unknown');
    },
  );

  test('nothing counts as held elsewhere until the reader says so', async () => {
    const page = await open(undefined);
    const { 'a.jsonl': renamed, ...rest } = files;
    const elsewhere = {
      'agent.jsonl': honest.agentArchive,
      'receipts.txt': honest.receipts[0],
      'monday.note': honest.checkpoints,
    };
    await drop(page, { 'renamed.jsonl': renamed, ...rest, ...elsewhere });
    expect(await verdictOn(page)).toMatch(/Left out monday\.note and receipts\.txt/);
    expect(await textOf(page, '#verify')).toContain('a.jsonl.checkpoints checkpoints of renamed.jsonl');
    expect(await completeness(page)).not.toContain('by evidence held elsewhere');

    const reach = async () => Number((await completeness(page)).match(/For the first (\d+)/)[1]);
    await sayKept(page, 'receipts.txt');
    const byOneReceipt = await reach();
    await sayKept(page, 'agent.jsonl');
    expect(await reach()).toBeGreaterThan(byOneReceipt);
    await sayKept(page, 'monday.note');
    expect(await completeness(page)).toContain('Yes, through all');
  });

  test('a failure stays until another check is complete, and a stored verdict is never green', async () => {
    const page = await open(honest.report);
    expect(await page.locator('#verdict .good, #evidence .good').count()).toBe(0);
    expect(await page.title()).toMatch(/^Stored verdict/);
    await drop(page, { ...files, 'a.jsonl': edited });
    expect(await verdictOn(page)).toMatch(/^✕ Verification failed .* may be false or incomplete/);

    await drop(page, { 'trust.json': honest.trustFile });
    await add(page, { 'trust (1).json': JSON.stringify(JSON.parse(honest.trustFile)), 'note.txt': 'Hello' });
    expect(await verdictOn(page)).toMatch(/^✕ Verification failed .* Checked just now/);
    await drop(page, { 'trust.json': other.trustFile });
    await page.getByText('More than one of these is a trust file').waitFor();
    expect(await textOf(page, '.banner')).toMatch(/^✕ Verification failed .* changed the files since/);
    await rowOf(page, 'a.jsonl').getByText('Remove').click();
    expect(await page.title()).toMatch(/^Verification failed/);

    await page.getByText('Start again').click();
    await drop(page, files);
    await verdictOn(page);
    expect(await textOf(page, '.banner.good h1')).toBe('Verified');
    await rowOf(page, 'trust.json').getByText('Remove').click();
    expect(await textOf(page, '.banner.stored h1')).toBe('Stored verdict: Verified');
  });

  test('each stray file is named and left out, but an emptied ledger is not one', async () => {
    const page = await open(undefined);
    const strays = {
      'photo.png': '\x89PNG\r\n\x1a\n\0\0\0\rIHDR',
      'empty.jsonl': '',
      'note.txt': 'The "keys": [ are in trust.json, and "event_hash": is a hash.\n12\n',
      'verdict.json': JSON.stringify({ ...honest.report, run: undefined }),
      'm.act': honest.report.run.mandates[0].token,
    };
    await drop(page, { ...files, ...strays });
    expect(await verdictOn(page)).toMatch(
      /^✓ Verified .* Left out empty\.jsonl, m\.act, note\.txt and 2 others/,
    );
    for (const name of Object.keys(strays))
      expect(await rowOf(page, name).innerText()).toContain('left out: it is');

    await add(page, { 'empty.jsonl.checkpoints': honest.checkpoints });
    expect(await verdictOn(page)).toMatch(/^✕ Verification failed .* cut short/);
  });

  /** As a Mac unpacks it. */
  const FOLDER = () => ({
    ...files,
    'keys/user.json': '{"kty":"EC"}',
    '__MACOSX/._a.jsonl': '\0\x05\x16\x07',
    '__MACOSX/._a.jsonl.checkpoints': '\0\x05\x16\x07',
  });

  test("a chosen folder verifies, and its trust file gives way to the reader's", async () => {
    const page = await open(undefined);
    await chooseFolder(page, folderOf(FOLDER()));
    expect(await verdictOn(page)).toMatch(
      /^✓ Verified .* It came inside a folder.* evidence\/keys\/user\.json/,
    );
    await add(page, { 'mine.json': other.trustFile });
    expect(await verdictOn(page)).toMatch(/^✕ Verification failed .* Trust file mine\.json/);
  });

  // Only Chromium lets a test drag a real folder.
  test.skipIf(FIREFOX)('a dropped folder verifies', async () => {
    const page = await open(undefined);
    const session = await page.context().newCDPSession(page);
    const data = { items: [], files: [folderOf(FOLDER())], dragOperationsMask: 1 };
    for (const type of ['dragEnter', 'dragOver', 'drop'])
      await session.send('Input.dispatchDragEvent', { type, x: 100, y: 100, data });
    expect(await verdictOn(page)).toMatch(/^✓ Verified .* evidence\/keys\/user\.json/);
  });

  test('a ledger without its checkpoints asks for them, and fails only if there are none', async () => {
    const page = await open(undefined);
    const { 'a.jsonl.checkpoints': checkpoints, ...rest } = files;
    await drop(page, rest);
    await page.getByText('Now add the .checkpoints file of a.jsonl,').waitFor();
    expect(await page.locator('#verdict').count()).toBe(0);
    await page.getByText('There are none').click();
    expect(await verdictOn(page)).toMatch(/^✕ Verification failed .* anyone could have written it/);
    await add(page, { 'a.jsonl.checkpoints': checkpoints });
    expect(await verdictOn(page)).toMatch(/^✓ Verified/);
  });

  test('two ledgers of one name are both kept, each with its own checkpoints, in whatever order they come', async () => {
    const page = await open(undefined);
    const { earlier } = honest;
    await add(page, { 'a.jsonl': earlier.archive, 'trust.json': honest.trustFile });
    await add(page, { 'a.jsonl': honest.archive }, 'a.jsonl #2');
    await add(page, { 'a.jsonl.checkpoints': honest.checkpoints });
    await page.getByText('Now add the .checkpoints file of a.jsonl,').waitFor();
    await add(page, { 'a.jsonl.checkpoints': earlier.checkpoints }, 'a.jsonl.checkpoints #2');
    expect(await verdictOn(page)).toMatch(/^✓ Verified .* in a\.jsonl and a\.jsonl #2/);
    expect(await textOf(page, '#verify')).toContain('a.jsonl.checkpoints checkpoints of a.jsonl #2');
  });

  test('an edit is told in plain words, with its file and line', async () => {
    const page = await open(honest.report);
    await drop(page, { ...files, 'a.jsonl': edited });
    const verdict = await verdictOn(page);
    expect(verdict).toMatch(/This line was changed after it was written\. a\.jsonl, line \d+/);
    expect(verdict).not.toMatch(/event_hash|ECT/);
    expect(await textOf(page, '#comparison')).toMatch(
      /does not agree .* is "Verified"\. The evidence differs.* damaged/,
    );
  });

  test("it says that a check of the report's own files agrees, and why less was checked", async () => {
    const page = await open(honest.report);
    await drop(page, files);
    await verdictOn(page);
    expect(await textOf(page, '#comparison')).toMatch(
      /^Your check agrees with .* UTC More is listed as not checked, because the writer had the arguments[^.]*\.[^.]*\.$/,
    );
  });

  test('it agrees with a report on fewer calls only if that report had less evidence', async () => {
    const report = structuredClone(honest.report);
    report.run.calls.pop();
    let page = await open(report);
    await drop(page, files);
    expect(await verdictOn(page)).toMatch(/does not agree .* was edited/);
    report.sources[0].events -= 3;
    page = await open(report);
    await drop(page, files);
    expect(await verdictOn(page)).toMatch(/Your check agrees .* and more besides\. The evidence differs/);
  });

  test('it says that a stored report was edited, or written against other keys', async () => {
    const report = structuredClone(honest.report);
    report.run.calls.find(({ verdict }) => verdict === 'refused').verdict = 'allowed';
    const page = await open(report);
    await drop(page, files);
    await verdictOn(page);
    expect(await textOf(page, '#comparison')).toMatch(
      /does not agree .* The evidence is the same.* was edited/,
    );
    await page.getByText('Start again').click();
    await drop(page, { ...files, 'trust.json': other.trustFile });
    expect(await verdictOn(page)).toMatch(/^✕ Verification failed .* lists other keys or roles than yours/);
  });
});
