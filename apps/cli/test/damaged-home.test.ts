// What the commands that only read make of a home that is damaged, read-only, or was passed through an editor.
import { execFileSync, spawnSync } from 'node:child_process';
import { cpSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { splitCheckpoints } from '@actect/jep-ledger';
import { beforeAll, expect, onTestFinished, test } from 'vitest';
import { PROBE, Site } from './helpers.js';

const LEDGER = 'home/ledger.jsonl';
const CHECKPOINTS = `${LEDGER}.checkpoints`;
const TREE = `${LEDGER}.tree`;

let original = null;
beforeAll(async () => {
  original = await Site.create();
  await original.grant('m.act', '--allow', 'count');
  await original.grant('other.act', '--allow', 'pid');
  const host = await (await original.host('guard', 'm.act', PROBE, ['--keep-requests', '1h'])).initialize();
  await host.call('count', { word: 'kept' });
  await host.close();
  await original.ok('revoke', 'other.act');
});

function copy() {
  const site = new Site();
  cpSync(original.folder, site.folder, { recursive: true });
  return site;
}

const edit = (name, change) => (site) => site.write(name, change(site.read(name)));
const remove = (name) => (site) => rmSync(site.path(name));
const editTree = (change) => edit(TREE, (text) => JSON.stringify({ ...JSON.parse(text), ...change }));
const cutCheckpoint = edit(CHECKPOINTS, (text) => splitCheckpoints(text).slice(0, -1).join(''));
const filesOf = (site) =>
  readdirSync(site.home)
    .filter((name) => name.startsWith('ledger'))
    .map((name) => [name, site.read(`home/${name}`)]);

test.each([
  ['the last checkpoint cut', false, cutCheckpoint],
  ['the last checkpoint torn', false, edit(CHECKPOINTS, (text) => text.slice(0, -20))],
  ['no checkpoints', false, remove(CHECKPOINTS)],
  ['an older checkpoint last', false, edit(CHECKPOINTS, (text) => text + splitCheckpoints(text)[0])],
  [
    'a long run of rubbish after the checkpoints',
    false,
    edit(CHECKPOINTS, (text) => text + 'x'.repeat(70_000)),
  ],
  ["another log's checkpoints", false, edit(CHECKPOINTS, (text) => text.replaceAll('log@test', 'log@else'))],
  ['the last event cut', false, edit(LEDGER, (text) => text.replace(/[^\n]*\n$/, ''))],
  ['no ledger', false, remove(LEDGER)],
  ['a line of rubbish after the events', false, edit(LEDGER, (text) => `${text}rubbish\n`)],
  ['no tree', true, remove(TREE)],
  ['a tree with a wrong offset', true, editTree({ offset: 7 })],
  ['a tree with a wrong hash', true, editTree({ lastHash: '0'.repeat(64) })],
  ['CRLF', true, edit(LEDGER, (text) => text.replaceAll('\n', '\r\n'))],
  ['a torn line', true, edit(LEDGER, (text) => `${text}{"actor": "ag`)],
  ['the last checkpoint cut, and no tree', true, (site) => [cutCheckpoint(site), remove(TREE)(site)]],
])('verify and a writer agree on a home with %s', async (_name, isSound, damage) => {
  const site = copy();
  damage(site);
  const before = filesOf(site);
  const verified = await site.run('verify', '--allow-unsealed');
  expect(filesOf(site)).toEqual(before);
  expect(verified.code, verified.stderr).toBe(isSound ? 0 : 1);
  expect(verified.stderr.includes('actect recover')).toBe(!isSound);
  expect((await site.run('checkpoint', '--out', 'held.note')).code === 0).toBe(isSound);
});

test('report, and verify by the path of the ledger, also name the remedy', async () => {
  const site = copy();
  cutCheckpoint(site);
  for (const command of [
    ['report', '--out', 'r.html'],
    ['verify', LEDGER],
  ])
    expect(await site.run(...command)).toMatchObject({
      code: 1,
      stderr: expect.stringContaining('actect recover'),
    });
});

test.each([
  ['is no database', (bytes) => bytes.fill('x')],
  ['has lost all but its first page', (bytes) => bytes.fill('x', 4096)],
])('a store that %s only leaves the arguments unchecked', async (_name, damage) => {
  const site = copy();
  const spoil = () =>
    writeFileSync(site.path('home/state.db'), damage(readFileSync(original.path('home/state.db'))));
  for (const command of [
    ['verify'],
    ['report', '--out', 'r.html'],
    ['export', '--with-arguments', '--out', 'b'],
  ]) {
    spoil();
    const { code, stderr } = await site.run(...command);
    expect(code, stderr).toBe(0);
    expect(stderr.match(/kept arguments were not available/g)).toHaveLength(1);
  }
  expect(await site.json('verify', 'b')).toMatchObject({ status: 'verified' });
  expect(await site.ok('log')).toContain('count');
  expect(await site.ok('inspect', 'other.act')).toMatch(/^mandate: (unverified|revoked)/);
});

const UTF16 = {
  'with a byte order mark': (text) => Buffer.from(`\ufeff${text}`, 'utf16le'),
  'without one': (text) => Buffer.from(text, 'utf16le'),
  'big-endian': (text) => Buffer.from(`\ufeff${text}`, 'utf16le').swap16(),
};

test.each(Object.entries(UTF16))('UTF-16, %s, is unreadable and not tampered with', async (_name, encode) => {
  const unreadable = { code: 2, stdout: '', stderr: expect.stringContaining('UTF-16') };
  for (const file of [LEDGER, CHECKPOINTS]) {
    const site = copy();
    edit(file, encode)(site);
    const commands = [
      ['verify'],
      ['verify', LEDGER],
      ['report', '--out', 'r.html'],
      ['export', '--out', 'b'],
    ];
    for (const command of file === LEDGER ? [...commands, ['log']] : commands)
      expect(await site.run(...command), `${command} ${file}`).toMatchObject(unreadable);
  }
});

test.skipIf(process.platform === 'win32')('a read-only home verifies and exports', () => {
  const site = copy();
  onTestFinished(() => void execFileSync('chmod', ['-R', 'u+w', site.folder]));
  execFileSync('chmod', ['-R', 'a=rX', site.folder]);
  execFileSync('chmod', ['a=', site.path('home/keys/log.jwk')]);
  // Root may write anywhere, so it becomes another user, once it has loaded what that user may be unable to read.
  const script = `
    const { main } = await import(${JSON.stringify(new URL('../dist/main.js', import.meta.url).href)});
    const commands = [['verify'], ['report', '--out', '-'], ['export', '--out', '-'], ['log'], ['inspect', 'm.act']];
    if (process.getuid() === 0) {
      for (const command of commands) await main([...command, '--home', ${JSON.stringify(original.home)}]);
      process.setuid(65534);
    }
    const codes = [];
    for (const command of commands) codes.push(await main(command));
    console.error('codes', codes.join());`;
  const options = { cwd: site.folder, env: site.env, encoding: 'utf8', maxBuffer: 2 ** 26 };
  const { stderr } = spawnSync(process.execPath, ['--input-type=module', '-e', script], options);
  expect(stderr).toContain('codes 0,0,0,0,0');
  expect(stderr).toContain('the ledger could not be sealed first');
});
