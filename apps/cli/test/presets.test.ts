// The presets of version 2, each against its real server, which is given wider bounds than the mandate.
import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, symlinkSync } from 'node:fs';
import { createServer } from 'node:http';
import { PRESETS } from '@actect/home/internal/policy/presets';
import { describe, expect, onTestFinished, test } from 'vitest';
import { outcomeOf, Site, stockServer } from './helpers.js';

const PYTHON = process.env.ACTECT_TEST_PYTHON_SERVERS;
const REFUSED = 'ACT_ARGUMENT_REFUSED';
const site = await Site.create({ env: { NO_PROXY: '127.0.0.1', no_proxy: '127.0.0.1' } });
const grant = (policy) =>
  site.grant('m.act', '--policy', site.write('p.json', JSON.stringify({ version: 2, ...policy })));

async function hostOf(server) {
  const host = await (await site.host('guard', 'm.act', server)).initialize();
  onTestFinished(() => host.close());
  return host;
}

/** The tools that the host is shown, in the form of a preset's. */
async function shownTo(host) {
  const { tools } = (await host.request('tools/list')).result;
  return Object.fromEntries(
    tools.map(({ name, inputSchema }) => [name, Object.keys(inputSchema.properties ?? {}).sort()]),
  );
}

/** Checks that a preset has exactly the server's tools, or those that it declares read-only, with all their arguments. */
async function expectComplete(server, presets) {
  const listed = JSON.parse((await site.run('grant', '--list-tools', '--json', '--', ...server)).stdout);
  for (const preset of presets) {
    const offered = listed.filter(({ readOnly }) => readOnly || !preset.endsWith('-read'));
    expect(
      Object.fromEntries(
        Object.entries(PRESETS[preset].tools).map(([name, args]) => [name, Object.keys(args).sort()]),
      ),
    ).toEqual(
      Object.fromEntries(
        offered.map(({ name, inputSchema }) => [name, Object.keys(inputSchema.properties ?? {}).sort()]),
      ),
    );
  }
}

describe('server-filesystem 2.3.0', () => {
  const server = [...stockServer('filesystem-2'), site.folder];
  const [inside, outside] = [site.write('p/a.txt', 'a'), site.write('q/b.txt', 'secret')];
  symlinkSync(site.path('q'), site.path('p/link'));

  test('the presets know every tool and argument', () => expectComplete(server, ['fs-read', 'fs-write']));

  test('the newer tools are held to the root, and so is a path in a field', async () => {
    const edits = { each: { fields: { oldText: { any: true }, newText: { subpath: site.path('p') } } } };
    await grant({ preset: 'fs-write', root: 'p', tools: { edit_file: { args: { edits } } } });
    const host = await hostOf(server);
    const codeOf = async (...call) => (await host.call(...call)).code;
    const copy = site.path('p/copy.txt');
    await host.call('append_file', { path: inside, content: 'b' });
    await host.call('copy_file', { source: inside, destination: copy });
    expect(site.read('p/copy.txt')).toBe('ab');
    expect((await host.call('directory_tree', { path: site.path('p'), depth: 1 })).text).toContain(
      'copy.txt',
    );

    expect(await codeOf('append_file', { path: outside, content: 'b' })).toBe(REFUSED);
    expect(await codeOf('copy_file', { source: outside, destination: copy })).toBe(REFUSED);
    expect(await codeOf('copy_file', { source: inside, destination: site.path('q/c') })).toBe(REFUSED);
    const editTo = (path) =>
      codeOf('edit_file', { path: copy, edits: [{ oldText: 'ab', newText: site.path(path) }] });
    expect([await editTo('p/link/b.txt'), await editTo('p/b.txt')]).toEqual(['MCP_PATH_ESCAPES', undefined]);
    expect([site.read('q/b.txt'), site.read('p/copy.txt')]).toEqual(['secret', site.path('p/b.txt')]);
  });
});

describe('server-memory', () => {
  const server = stockServer('memory');
  const entity = JSON.stringify({
    type: 'entity',
    name: 'Ada',
    entityType: 'person',
    observations: ['tides'],
  });
  site.env.MEMORY_FILE_PATH = site.write('memory.jsonl', entity);

  test('the preset knows every tool that reads', () => expectComplete(server, ['memory-read']));

  test('the graph is read, and not changed', async () => {
    await grant({ preset: 'memory-read' });
    const host = await hostOf(server);
    expect(Object.keys(await shownTo(host))).toEqual(['read_graph', 'search_nodes', 'open_nodes']);
    for (const call of [
      ['read_graph'],
      ['search_nodes', { query: 'tides' }],
      ['open_nodes', { names: ['Ada'] }],
    ]) {
      expect((await host.call(...call)).text).toContain('"person"');
    }
    expect((await host.call('delete_entities', { entityNames: ['Ada'] })).code).toBe(
      'ACT_ACTION_NOT_GRANTED',
    );
    expect(site.read('memory.jsonl')).toBe(entity);
  });
});

describe.runIf(PYTHON)('mcp-server-git', () => {
  const server = [PYTHON, '-m', 'mcp_server_git'];
  const git = (folder, ...args) =>
    execFileSync('git', ['-C', site.path(folder), ...args], { encoding: 'utf8' });
  function createRepository(folder) {
    site.write(`${folder}/a.txt`, 'first');
    git(folder, 'init', '--quiet', '--initial-branch', 'main');
    git(folder, 'config', 'user.name', 'Test');
    git(folder, 'config', 'user.email', 'test@example.org');
    git(folder, 'add', 'a.txt');
    git(folder, 'commit', '--quiet', '--no-gpg-sign', '--message', 'Begin');
    return site.path(folder);
  }

  test('the presets know every tool and argument', () => expectComplete(server, ['git-read', 'git-write']));

  test('git-read reads one repository', async () => {
    const [repo_path, nested, other] = ['repo', 'repo/nested', 'other'].map(createRepository);
    site.write('repo/a.txt', 'second');
    await grant({ preset: 'git-read', root: 'repo' });
    const host = await hostOf(server);
    for (const [tool, args, text] of [
      ['git_status', { repo_path: `${repo_path}/` }, 'a.txt'],
      ['git_diff_unstaged', { context_lines: 1 }, '+second'],
      ['git_diff_staged', {}, 'Staged changes'],
      ['git_diff', { target: 'main' }, '+second'],
      ['git_log', { start_timestamp: '2 weeks ago', end_timestamp: null }, 'Begin'],
      ['git_show', { revision: 'HEAD:a.txt' }, 'first'],
      ['git_branch', { branch_type: 'local', contains: 'HEAD' }, 'main'],
    ]) {
      expect((await host.call(tool, { repo_path, ...args })).text).toContain(text);
    }
    for (const path of [nested, other, `${repo_path}/../other`, '.']) {
      expect((await host.call('git_status', { repo_path: path })).code).toBe(REFUSED);
    }
    expect((await host.call('git_diff', { repo_path, target: '--stat' })).code).toBe(REFUSED);
    expect((await host.call('git_add', { repo_path, files: ['.'] })).code).toBe('ACT_ACTION_NOT_GRANTED');
  });

  test('git-write, given as a flag, commits to one repository', async () => {
    const [repo_path, other] = ['work', 'beside'].map(createRepository);
    site.write('work/src/b.txt', 'new');
    await site.grant('m.act', '--preset', 'git-write', '--root', 'work');
    const host = await hostOf(server);
    for (const [tool, args] of [
      ['git_create_branch', { branch_name: 'agent/b', base_branch: null }],
      ['git_checkout', { branch_name: 'agent/b' }],
      ['git_add', { files: ['.'] }],
      ['git_reset', {}],
      ['git_add', { files: ['src/b.txt'] }],
      ['git_commit', { message: 'Add b' }],
    ]) {
      expect((await host.call(tool, { repo_path, ...args })).code).toBeUndefined();
      expect((await host.call(tool, { repo_path: other, ...args })).code).toBe(REFUSED);
    }
    expect(git('work', 'show', 'agent/b:src/b.txt')).toBe('new');
    for (const file of ['../beside/a.txt', `${other}/a.txt`, '--force', ':/a.txt']) {
      expect((await host.call('git_add', { repo_path, files: [file] })).code).toBe(REFUSED);
    }
    expect(existsSync(site.path('beside/.git/refs/heads/agent'))).toBe(false);
  });
});

describe.runIf(PYTHON)('mcp-server-fetch', () => {
  // The pages of this test are on loopback, which the server otherwise refuses.
  const server = [PYTHON, '-m', 'mcp_server_fetch', '--allow-private-ips', '--ignore-robots-txt'];

  async function servePages(answer) {
    const pages = createServer(answer).listen(0, '127.0.0.1');
    onTestFinished(() => pages.close());
    await once(pages, 'listening');
    return `http://127.0.0.1:${pages.address().port}`;
  }

  test('the preset knows every tool and argument', () => expectComplete(server, ['fetch']));

  test('its tool and its prompt are held to the origin, and a redirect is not', async () => {
    const plain = { 'content-type': 'text/plain' };
    const other = await servePages((_, response) => response.writeHead(200, plain).end('elsewhere'));
    const origin = await servePages(({ url }, response) =>
      url === '/away'
        ? response.writeHead(302, { location: other }).end()
        : response.writeHead(200, plain).end('tides'),
    );
    await grant({ preset: 'fetch', origin, session: ['prompts'] });
    const host = await hostOf(server);
    const prompt = (url) => host.request('prompts/get', { name: 'fetch', arguments: { url } });
    expect((await host.call('fetch', { url: `${origin}/a`, max_length: 100 })).text).toContain('tides');
    expect((await prompt(origin)).result.messages[0].content.text).toContain('tides');
    expect((await host.call('fetch', { url: other })).code).toBe(REFUSED);
    expect(outcomeOf(await prompt(other)).code).toBe(REFUSED);
    expect((await host.call('fetch', { url: `${origin}/away` })).text).toContain('elsewhere');
  });
});
