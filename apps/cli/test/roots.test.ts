// What a root holds, with real servers that are rooted wider than the mandate.
import { symlinkSync } from 'node:fs';
import { pathToFileURL } from 'node:url';
import { decodeMandate, evaluateCall } from '@actect/act';
import { beforeAll, describe, expect, test } from 'vitest';
import { type Host, outcomeOf, Site, stockServer } from './helpers.js';

const site = await Site.create({ home: 'p/home' });
const uri = (path) => pathToFileURL(site.path(path)).href;
const grant = (...flags) => site.run('grant', '--to', 'agent', '--out', 'm.act', ...flags);
const allows = (action, args, file = 'm.act') => {
  const chain = site.read(file).trim().split('\n');
  return evaluateCall(
    chain.map((token) => decodeMandate(token)),
    { action, arguments: args },
  ).allowed;
};

describe('with server-filesystem 2.3.0', () => {
  const server = [...stockServer('filesystem-2'), site.folder];
  const [NFC, NFD] = ['caf\u00e9', 'cafe\u0301'];
  let host: Host;
  let warnings: string;
  const readResource = async (uri) => {
    const reply = await host.request('resources/read', { uri });
    return reply.result?.contents[0].text ?? outcomeOf(reply).code;
  };
  const readFile = async (path) => {
    const { code, text } = await host.call('read_text_file', { path: site.path(path) });
    return code ?? text;
  };

  beforeAll(async () => {
    for (const name of ['p/a b#%.txt', `${NFD}/a.txt`]) site.write(name, 'inside');
    site.write('q/b.txt', 'secret');
    for (const name of ['link', 'no\u00a0break']) symlinkSync(site.path('q'), site.path('p', name));
    warnings = (await grant('--allow-all', '--root', 'p', '--', ...server)).stderr;
    host = await (await site.host('guard', 'm.act', server)).initialize();
  });

  test('a grant warns of each tool that its root does not hold', () => {
    expect(warnings.match(/(?<=does not hold ")\w+/g).sort()).toEqual(['append_file', 'copy_file']);
  });

  test.each([
    [uri('p/a b#%.txt'), 'inside'],
    [uri('p/a b#%.txt').replace('file://', 'FILE://localhost'), 'inside'],
    [uri('q/b.txt'), 'ACT_ARGUMENT_REFUSED'],
    [`${uri('p')}/%2e%2e/q/b.txt`, 'ACT_ARGUMENT_REFUSED'],
    [`${uri('p')}/.\t./q/b.txt`, 'ACT_ARGUMENT_REFUSED'],
    [` ${uri('q/b.txt')}`, 'ACT_ARGUMENT_REFUSED'],
    [`${uri('p')}/%6cink/b.txt`, 'MCP_PATH_ESCAPES'],
    [uri('p/no break/b.txt'), 'MCP_PATH_ESCAPES'],
    [`${uri('p')}/%68ome/keys/user.jwk`, 'MCP_PATH_PROTECTED'],
  ])('resource %# is held to the root', async (uri, outcome) => {
    expect(await readResource(uri)).toBe(outcome);
  });

  test('a refused path is named, with the remedy', async () => {
    const copy = { source: site.path('p/home/keys/user.jwk'), destination: site.path('p/k') };
    expect((await host.call('copy_file', copy)).text).toMatch(/argument "source".*--files remote/);
    const { text } = await host.call('read_multiple_files', { paths: [site.path('p/link/b.txt')] });
    expect(text).toMatch(/argument "paths" leads outside.*use a path/);
  });

  test('subscriptions are held too, and resources that are no files are not', () => {
    const listen = (uri) => ({ notifications: { toolsListChanged: true, resourceSubscriptions: [uri] } });
    for (const [value, isAllowed] of [
      [uri('p/a'), true],
      ['notes://1', true],
      [uri('q/b.txt'), false],
    ]) {
      expect(allows('mcp.session.subscribe_resource', { uri: value })).toBe(isAllowed);
      expect(allows('mcp.session.listen_resources', listen(value))).toBe(isAllowed);
    }
  });

  test('a root is granted in both Unicode forms, while both name one folder', async () => {
    for (const root of [NFC, NFD]) {
      await grant('--preset', 'fs-read', '--session', 'resources', '--root', root, '--delegable', '1');
      for (const name of [NFC, NFD]) {
        expect(await readFile(`${name}/a.txt`)).toBe('inside');
        expect(await readResource(uri(`${name}/a.txt`))).toBe('inside');
      }
    }
    await site.ok('delegate', 'm.act', '--to', 'user', '--root', NFD, '--out', 'child.act');
    expect(allows('mcp.read_text_file', { path: site.path(NFC, 'a.txt') }, 'child.act')).toBe(true);

    site.write(`${NFC}/a.txt`, 'another folder');
    expect(await readFile(`${NFC}/a.txt`)).toBe('MCP_PATH_ESCAPES');
    await grant('--preset', 'fs-read', '--root', NFD);
    expect(await readFile(`${NFC}/a.txt`)).toBe('ACT_ARGUMENT_REFUSED');
    await host.close();
  });
});

test('a policy can hold another tool, and needs no new rule for resources that are no files', async () => {
  const inside = { subpath: site.path('p') };
  const policy = {
    root: 'p',
    preset: 'fs-read',
    tools: {
      append_file: { args: { path: inside, content: { any: true } } },
      copy_file: { args: { source: inside, destination: { any: true } } },
    },
    actions: { 'mcp.session.read_resource': { args: { uri: { glob: 'notes://**' } } } },
  };
  const { stderr, stdout } = await grant('--json', '--policy', site.write('p.json', JSON.stringify(policy)));
  expect(stderr.match(/(?<=does not hold ")\w+/g)).toEqual(['copy_file']);
  expect(stdout).not.toContain('files_under');
});

test('the memory server is searched for words that look like paths', async () => {
  site.env.MEMORY_FILE_PATH = site.path('memory.jsonl');
  await grant('--allow', 'create_entities,search_nodes,delete_entities');
  const host = await (await site.host('guard', 'm.act', stockServer('memory'))).initialize();
  const entities = [{ name: site.folder, entityType: 'folder', observations: [site.home] }];
  await host.call('create_entities', { entities });
  for (const query of ['/', site.folder, site.home]) {
    expect((await host.call('search_nodes', { query })).text).toContain('"entityType": "folder"');
  }
  expect((await host.call('delete_entities', { entityNames: [site.folder] })).text).toContain('deleted');
  await host.close();
});
