import { mkdirSync, mkdtempSync, realpathSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { homedir, tmpdir } from 'node:os';
import { dirname, join, relative } from 'node:path';
import { pathToFileURL } from 'node:url';
import fc from 'fast-check';
import { afterAll, describe, expect, onTestFinished, test } from 'vitest';
import { localFiles } from '../src/node/local-files.js';
import { fold, isUnknownShare, systemSpellings } from '../src/node/local-files-systems.js';

const base = realpathSync(mkdtempSync(join(tmpdir(), 'actect-files-')));
afterAll(() => rmSync(base, { recursive: true }));
const at = (path) => `${base}/${path}`;

const FILES = [
  'p/a',
  'p/sub/b',
  'p/tidy/deep/c',
  'q/secret',
  'p/nest/home/keys/k',
  'p/lone/m.act',
  'p/e\u0301te\u0301/d',
  'two/\u00e9/a',
  'two/e\u0301/a',
];
const LINKS = {
  'p/out': '../q',
  'p/in': 'sub',
  'p/chain': 'out',
  'p/dangling': '../q/new',
  'p/dangling-in': 'sub/new',
  'p/loop': 'loop',
  'p/unsure': 'missing/../out',
  'p/cafe\u0301': '../q',
  'p/\u212a': '../q',
  'p/no\u00a0break': '../q',
  'p/box/out': at('q'),
  'p/climber/deep/up': '../../a',
  'p/tidy/deep/up': '../deep/c',
  'p/to-keys': 'nest/home/keys',
  'p/way/home': '../nest/home',
  'root-link': 'p',
  'p/relay/on': at('p/box'),
  'p/friend/tidy': at('p/tidy'),
  'p/friend/self': '.',
  'p/spy/nest': at('p/nest'),
};
for (const name of [...FILES, ...Object.keys(LINKS)]) mkdirSync(dirname(at(name)), { recursive: true });
for (const name of FILES) writeFileSync(at(name), '');
for (const [name, target] of Object.entries(LINKS)) symlinkSync(target, at(name));

describe('pathsStayInside', () => {
  async function staysInside(path, { root = 'p', tool = 'read_file', ...options } = {}) {
    const paths = [{ hop: 0, argument: 'path', path: at(path), root: at(root) }];
    return (await localFiles(options)({ action: `mcp.${tool}`, arguments: { path: at(path) }, paths }))
      .pathsStayInside;
  }

  test.each([
    'p',
    'p/a',
    'p/./sub//b/',
    'p/in/b',
    'p/new/deeper/file',
    'p/a/below-a-file',
    'p/dangling-in',
    'p/\u00e9t\u00e9/d',
  ])('is true of %s', async (path) => expect(await staysInside(path)).toBe(true));

  test.each([
    'out',
    'out/secret',
    'out/new/file',
    'chain/secret',
    'dangling',
    'dangling/x',
    'loop',
    'unsure/secret',
    'caf\u00e9/secret',
    'caf\u00e9/new',
    'K/secret',
    'no break/secret',
  ])('is false of p/%s', async (path) => expect(await staysInside(`p/${path}`)).toBe(false));

  test('follows a granted root that is itself a link', async () => {
    expect(await staysInside('root-link/a', { root: 'root-link' })).toBe(true);
    expect(await staysInside('root-link/out/secret', { root: 'root-link' })).toBe(false);
  });

  test('takes a root in another Unicode form only where both forms name one folder', async () => {
    expect(await staysInside('p/\u00e9t\u00e9/d', { root: 'p/e\u0301te\u0301' })).toBe(true);
    expect(await staysInside('p/e\u0301te\u0301/d', { root: 'p/\u00e9t\u00e9' })).toBe(true);
    expect(await staysInside('two/\u00e9/a', { root: 'two/e\u0301' })).toBe(false);
  });

  test('is false of a move that would carry a way out', async () => {
    const move = (path, options) => staysInside(path, { tool: 'move_file', ...options });
    expect(await Promise.all(['p/a', 'p/new', 'p/tidy'].map((path) => move(path)))).toEqual([
      true,
      true,
      true,
    ]);
    expect(await Promise.all(['p/box', 'p/climber'].map((path) => move(path)))).toEqual([false, false]);
    expect(await move('p/tidy', { maxMovedEntries: 2 })).toBe(false);
  });

  test('is false of a move whose links lead on to a way out, or to a protected place', async () => {
    const move = (path) => staysInside(path, { tool: 'move_file', protect: [at('p/nest/home')] });
    expect(await Promise.all(['p/relay', 'p/spy', 'p/friend'].map(move))).toEqual([false, false, true]);
  });

  test('agrees with the system on every path that exists', async () => {
    const segment = fc.constantFrom('in', 'out', 'chain', 'sub', 'box', 'way', 'home', 'keys', '.');
    await fc.assert(
      fc.asyncProperty(fc.array(segment, { maxLength: 2 }), async (segments) => {
        const path = ['p', ...segments].join('/');
        const real = await (async () => realpathSync.native(at(path)))().catch(() => undefined);
        fc.pre(real !== undefined);
        expect(await staysInside(path)).toBe(!relative(at('p'), real).startsWith('..'));
      }),
    );
  });
});

describe('guardFilesUntouched', () => {
  const facts = localFiles({ protect: [at('p/way/home'), at('p/lone/m.act')], serverFolders: [at('p')] });
  const isUntouched = async (tool, args) =>
    (await facts({ action: `mcp.${tool}`, arguments: args, paths: [] })).guardFilesUntouched;
  const key = at('p/nest/home/keys/k');

  test.each([
    ['read_file', { path: key }],
    ['read_file', { path: at('p/to-keys/k') }],
    ['read_file', { path: 'to-keys/k' }],
    ['read_file', { path: 'home/keys/k' }],
    ['read_file', { path: `~/${relative(homedir(), key)}` }],
    ['read_file', { path: ` "${key}" ` }],
    ['read_file', { path: at(`${'./'.repeat(20_000)}p/nest/home/keys/k`) }],
    ['read_file', { path: at('p/out/../nest/home/keys/k') }],
    ['read_file', { path: at('p/to-keys/../trust.json') }],
    ['fetch', { url: pathToFileURL(key).href }],
    ['anything', { jobs: [{ input: key }] }],
    ['write_file', { path: at('p/nest/home/new') }],
    ['write_file', { path: at('p/lone/m.act') }],
    ['list_directory', { path: at('p/nest/home') }],
    ['move_file', { source: at('p/nest'), destination: at('p/new') }],
    ['move_file', { source: 'way', destination: 'new' }],
    ['move_file', { source: at('p/lone'), destination: at('p/new') }],
    ['directory_tree', { path: '.' }],
    ['search_files', { path: at('p'), pattern: '*' }],
    ['glob', { pattern: at('p/nest/home/**') }],
    ['grepFiles', { directory: at('p/lone') }],
    ['list', { dir: at('p'), recursive: true }],
    ['delete', { item: at('p') }],
    ['move', { from: at('p/nest'), to: at('p/new') }],
    ['search_nodes', { query: '/', path: at('p') }],
    ['search_nodes', { query: { file: key } }],
    ['grep', { query: key }],
    ['send_message', { message_attachment: key }],
    ['session.read_resource', { uri: `file://${key.replace('home', '%68ome')}` }],
    ['session.read_resource', { uri: `file://elsewhere${key.replace('home', '%68ome')}` }],
    ['session.read_resource', { uri: `fi\tle://${key}` }],
  ])('is false for %s, case %#', async (tool, args) => expect(await isUntouched(tool, args)).toBe(false));

  test.each([
    ['read_file', { path: at('p/nest/home-made') }],
    ['list_directory', { path: at('p/nest') }],
    ['search_files', { path: at('p/lone'), pattern: '*' }],
    ['move_file', { source: at('p/sub'), destination: at('p/nest/sub') }],
    ['search_files', { path: at('p/sub'), pattern: 'nest/home' }],
    ['write_file', { path: at('p/a'), content: key }],
    ['search', { query: '/' }],
    ['search_files', { path: at('p/sub'), searchTerm: base }],
    ['grep', { path: at('p/sub'), pattern: '/' }],
    ['delete_entities', { entityNames: ['/', base] }],
    ['move_message', { to: '/' }],
    ['git_status', { repo_path: at('p') }],
    ['post', { text: `see/${'x'.repeat(50_000)}` }],
  ])('is true for %s, case %#', async (tool, args) => expect(await isUntouched(tool, args)).toBe(true));

  test('names the argument that is refused', async () => {
    const call = { action: 'mcp.copy_file', arguments: { source: at('p/a'), destination: key }, paths: [] };
    expect((await facts(call)).refusedArgument).toBe('destination');
  });

  test('is not looked into when nothing could be a path', async () => {
    expect(await isUntouched('search', { query: 'home', limit: 3 })).toBeUndefined();
    expect(await isUntouched('search_nodes', { query: key })).toBeUndefined();
  });
});

describe('on an imitated system', () => {
  function imitate(value) {
    const original = Object.getOwnPropertyDescriptor(process, 'platform');
    Object.defineProperty(process, 'platform', { value });
    onTestFinished(() => void Object.defineProperty(process, 'platform', original));
  }

  test.each([
    'C:\\Home. \\keys',
    'c:/home::$INDEX_ALLOCATION/keys',
    '\\\\?\\C:\\home\\keys',
    '/c/home/keys',
    '/mnt/c/home/keys',
  ])('Windows reads %s as C:\\home\\keys', (text) => {
    imitate('win32');
    expect(systemSpellings(text).map((path) => fold(path).replaceAll('/', '\\'))).toContain('c:\\home\\keys');
  });

  test('Windows looks only at the shares that the operator named', () => {
    imitate('win32');
    const paths = ['//NAS/docs/a', 'C:\\a', '\\\\nas\\other\\a', '\\\\localhost\\C$\\home'];
    expect(paths.map((path) => isUnknownShare(path, ['\\\\nas\\docs\\team']))).toEqual([
      false,
      false,
      true,
      true,
    ]);
  });

  test('macOS ignores case, Unicode form and the data volume', () => {
    imitate('darwin');
    expect(fold('/System/Volumes/Data/Users/Rene\u0301')).toBe(fold('/users/ren\u00e9'));
  });
});
