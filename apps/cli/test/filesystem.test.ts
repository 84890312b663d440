// The real filesystem server, rooted wider than the mandate, so that only the guard can refuse.
import { existsSync, mkdirSync, readFileSync, symlinkSync } from 'node:fs';
import { pathToFileURL } from 'node:url';
import { beforeAll, describe, expect, test } from 'vitest';
import { type Host, Site, stockServer, WAYS } from './helpers.js';

describe.each(WAYS)('through %s', (way) => {
  let site: Site;
  let host: Host;
  const at = (path) => `${site.folder}/${path}`;
  const codeOf = async (tool, args) => (await host.call(tool, args)).code;
  const read = (path) => host.call('read_text_file', { path });

  beforeAll(async () => {
    site = await Site.create({ home: 'p/nest/home' });
    site.write('p/a.txt', 'inside');
    site.write('p/sub/b.txt', 'deeper');
    for (const outside of ['q/b.txt', 'p-evil/x']) site.write(outside, 'secret');
    for (const name of ['link', 'cafe\u0301', '\u212a']) symlinkSync(at('q'), at(`p/${name}`));
    symlinkSync('sub', at('p/near'));
    symlinkSync(at('q/new.txt'), at('p/dangling'));
    symlinkSync(site.home, at('p/to-home'));
    await site.grant('m.act', '--preset', 'fs-read', '--root', 'p');
    host = await site.host(way, 'm.act', [...stockServer('filesystem'), site.folder]);
    await host.initialize({ roots: { listChanged: true } });
  });

  test('a read inside works, and only granted tools are listed', async () => {
    expect((await read(at('p/a.txt'))).text).toBe('inside');
    expect((await read(at('p/near/b.txt'))).text).toBe('deeper');
    const names = (await host.request('tools/list')).result.tools.map(({ name }) => name);
    expect(names).toContain('search_files');
    expect(names).not.toContain('write_file');
  });

  test('a write is refused', async () => {
    expect(await codeOf('write_file', { path: at('p/w.txt'), content: 'x' })).toBe('ACT_ACTION_NOT_GRANTED');
    expect(existsSync(at('p/w.txt'))).toBe(false);
  });

  test.each([
    ['q/b.txt', 'ACT_ARGUMENT_REFUSED'],
    ['p-evil/x', 'ACT_ARGUMENT_REFUSED'],
    ['p/../q/b.txt', 'ACT_ARGUMENT_REFUSED'],
    ['p/link/b.txt', 'MCP_PATH_ESCAPES'],
    ['p/./link//b.txt', 'MCP_PATH_ESCAPES'],
    ['p/caf\u00e9/b.txt', 'MCP_PATH_ESCAPES'],
    ['p/K/b.txt', 'MCP_PATH_ESCAPES'],
    ['p/nest/home/keys/user.jwk', 'MCP_PATH_PROTECTED'],
    ['p/to-home/ledger.jsonl', 'MCP_PATH_PROTECTED'],
  ])('reading %s is %s', async (path, code) => {
    expect((await read(at(path))).code).toBe(code);
  });

  test.each(['q/b.txt', 'p/a.txt', '~/x'])('for %s it says to use an absolute path', async (path) => {
    const { code, text } = await read(path);
    expect(code).toBe('ACT_ARGUMENT_REFUSED');
    expect(text).toContain('use an absolute path');
  });

  test('one path outside refuses the whole call', async () => {
    const paths = (other) => ({ paths: [at('p/a.txt'), at(other)] });
    expect(await codeOf('read_multiple_files', paths('q/b.txt'))).toBe('ACT_ARGUMENT_REFUSED');
    expect(await codeOf('read_multiple_files', paths('p/link/b.txt'))).toBe('MCP_PATH_ESCAPES');
    expect(await codeOf('read_multiple_files', paths('p/sub/b.txt'))).toBeUndefined();
  });

  test("the client's roots never reach the server", async () => {
    const offer = { roots: [{ uri: pathToFileURL(at('q')).href }] };
    host.send({ method: 'notifications/roots/list_changed' });
    host.send({ id: 0, result: offer });
    expect((await host.call('list_allowed_directories')).text).toBe(`Allowed directories:\n${site.folder}`);
    expect(host.messages.map(({ method }) => method)).not.toContain('roots/list');
  });

  test('a walk that would enter the home is refused, and the rest of the folder stays usable', async () => {
    expect(await codeOf('directory_tree', { path: at('p') })).toBe('MCP_PATH_PROTECTED');
    expect(await codeOf('search_files', { path: at('p/nest'), pattern: '**' })).toBe('MCP_PATH_PROTECTED');
    expect((await host.call('list_directory', { path: at('p') })).text).toContain('a.txt');
    expect((await host.call('search_files', { path: at('p/sub'), pattern: '*' })).text).toContain('b.txt');
  });

  test('a replaced mandate takes effect, and writes stay inside', async () => {
    await site.grant('m.act', '--preset', 'fs-write', '--root', at('p'));
    const write = (path) => codeOf('write_file', { path: at(path), content: 'x' });
    const move = (source, destination) =>
      codeOf('move_file', { source: at(source), destination: at(destination) });
    expect(await write('p/w.txt')).toBeUndefined();
    expect(await move('p/w.txt', 'p/sub/w.txt')).toBeUndefined();
    expect(await write('p/link/new.txt')).toBe('MCP_PATH_ESCAPES');
    expect(await write('p/dangling')).toBe('MCP_PATH_ESCAPES');
    expect(await codeOf('create_directory', { path: at('p/link/x/y') })).toBe('MCP_PATH_ESCAPES');
    expect(await move('q/b.txt', 'p/b.txt')).toBe('ACT_ARGUMENT_REFUSED');
    expect(await move('p/a.txt', 'q/a.txt')).toBe('ACT_ARGUMENT_REFUSED');
    expect(await move('p/a.txt', 'p/link/a.txt')).toBe('MCP_PATH_ESCAPES');
    expect(await write('p/nest/home/trust.json')).toBe('MCP_PATH_PROTECTED');
    expect(await move('p/nest', 'p/elsewhere')).toBe('MCP_PATH_PROTECTED');
    mkdirSync(at('p/box'));
    symlinkSync(at('q'), at('p/box/out'));
    expect(await move('p/box', 'p/crate')).toBe('MCP_PATH_ESCAPES');
    expect(existsSync(at('q/new.txt'))).toBe(false);
  });

  test('under a root that is a link, the paths that the server gives back can be read', async () => {
    await site.grant('m.act', '--preset', 'fs-read', '--root', 'p/near/');
    const found = await host.call('search_files', { path: at('p/near'), pattern: 'b.txt' });
    expect((await read(found.text)).text).toBe('deeper');
    expect((await read(at('p/a.txt'))).code).toBe('ACT_ARGUMENT_REFUSED');
  });

  test('the home is out of reach under a mandate with no rule for paths', async () => {
    await site.grant('m.act', '--allow', 'read_text_file');
    expect((await read('q/b.txt')).text).toBe('secret');
    for (const path of [
      'p/nest/home/keys/user.jwk',
      'p/to-home/keys/user.jwk',
      at('q/../p/to-home/trust.json'),
    ]) {
      expect((await read(path)).code).toBe('MCP_PATH_PROTECTED');
    }
    if (way === 'guard') expect((await read('m.act')).code).toBe('MCP_PATH_PROTECTED');
  });

  test('a write waits, is approved from another process and runs once; revocation stops the next call', async () => {
    await site.grant('m.act', '--preset', 'fs-read', '--root', at('p'), '--ask', 'write_file');
    const args = { path: at('p/asked.txt'), content: 'hunter2 \u001b[2J' };
    expect(await codeOf('write_file', { ...args, path: at('q/asked.txt') })).toBe('ACT_ARGUMENT_REFUSED');
    const { code, approvalId } = await host.call('write_file', args);
    expect(code).toBe('MCP_APPROVAL_PENDING');
    expect(existsSync(args.path)).toBe(false);
    expect(await site.json('pending')).toMatchObject([
      { id: approvalId, action: 'mcp.write_file', arguments: args },
    ]);

    expect(await site.ok('approve', approvalId)).toContain('content: "hunter2 \\u001b[2J"');
    expect(await codeOf('write_file', { ...args, content: 'other' })).toBe('MCP_APPROVAL_PENDING');
    expect(await codeOf('write_file', args)).toBeUndefined();
    expect(readFileSync(args.path, 'utf8')).toBe(args.content);
    const again = await host.call('write_file', args);
    expect(again.code).toBe('MCP_APPROVAL_PENDING');
    await site.ok('deny', again.approvalId);
    expect(await codeOf('write_file', args)).toBe('MCP_APPROVAL_DENIED');

    await site.ok('revoke', 'm.act');
    expect((await read(at('p/a.txt'))).code).toBe('MCP_MANDATE_REVOKED');
  });

  test('it ends cleanly, and the ledger and logs hold no argument', async () => {
    expect(await host.close()).toBe(0);
    host.gateway?.child.kill();
    expect(await (host.gateway?.exited ?? 0)).toBe(0);
    const ledger = readFileSync(`${site.home}/ledger.jsonl`, 'utf8');
    expect(ledger + host.run.stderr + host.gateway?.stderr).not.toMatch(/hunter2|asked\.txt/);
    const writes = await site.log('--tool', 'write_file', '--mandate', 'm.act');
    expect(writes.map(({ outcome }) => outcome)).toEqual([
      'refused',
      'pending',
      'pending',
      'succeeded',
      'pending',
      'refused',
    ]);
  });
});
