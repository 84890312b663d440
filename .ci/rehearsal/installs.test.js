// Each way to install that docs/releasing.md gives, followed by a user's first session with the command.
import { mkdir, readFile, realpath, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StdioClientTransport } from '@modelcontextprotocol/sdk/client/stdio.js';
import { expect, test } from 'vitest';
import { emptyProject, registryEnv, repository } from './project.js';
import { shell, tool, userEnv } from './shell.js';

const gitUrl = `git+${pathToFileURL(repository)}`;
const LOCAL = 'node_modules/.bin/actect';
const GLOBAL = 'global/bin/actect';

test('the command works when installed globally from the registry', async () => {
  const project = await emptyProject(registryEnv);
  await project.run('npm', 'install', '--global', '--prefix=global', 'actect');
  await useCommand(project, GLOBAL);
});

test('the command works when installed from tarballs', async () => {
  const project = await emptyProject();
  await project.run('npm', 'install', ...(await tarballs('actect')));
  await useCommand(project, LOCAL);
});

test('a single package works when installed from tarballs', async () => {
  const project = await emptyProject();
  const files = await tarballs('@actect/ect');
  expect(files).toEqual([expect.stringContaining('actect-core-'), expect.stringContaining('actect-ect-')]);
  await project.run('npm', 'install', ...files);
  await project.copyExample('@actect/ect');
  await project.run('node', 'example.js');
});

test('the command works when installed from git', async () => {
  const project = await emptyProject();
  await project.run('npm', 'install', gitUrl);
  await useCommand(project, LOCAL);
});

test('the command works when installed globally from git', { tags: ['once'] }, async () => {
  const project = await emptyProject();
  await project.run('npm', 'install', '--global', `--prefix=${join(project.folder, 'global')}`, gitUrl);
  await useCommand(project, GLOBAL);
});

async function tarballs(name) {
  const printed = await shell(repository)('pnpm', 'tarballs', name);
  return printed.split('\n').filter((line) => line.endsWith('.tgz'));
}

async function useCommand(project, path) {
  const folder = await realpath(project.folder);
  const command = join(folder, path);
  const env = { ACTECT_HOME: join(folder, 'home') };
  const actect = (...args) => shell(folder, env)(command, ...args);
  const [granted, other] = [join(folder, 'files/granted'), join(folder, 'files/other.txt')];
  await mkdir(granted, { recursive: true });
  await writeFile(join(granted, 'note.txt'), 'allowed');
  await writeFile(other, 'secret');

  await actect('init');
  await actect('grant', '--to', 'agent', '--preset', 'fs-read', '--root', granted, '--out', 'mandate');

  const client = new Client({ name: 'rehearsal', version: '1.0.0' });
  const server = [tool('mcp-server-filesystem'), join(folder, 'files')];
  const args = ['guard', '--mandate', 'mandate', '--', ...server];
  const options = { command, args, cwd: folder, env: { ...userEnv, ...env }, stderr: 'ignore' };
  try {
    await client.connect(new StdioClientTransport(options));
    const read = (file) => client.callTool({ name: 'read_text_file', arguments: { path: file } });
    expect((await read(join(granted, 'note.txt'))).content).toEqual([{ type: 'text', text: 'allowed' }]);
    const refused = await read(other);
    expect(refused.isError).toBe(true);
    expect(JSON.stringify(refused.content)).not.toContain('secret');
  } finally {
    await client.close();
  }

  expect(JSON.parse(await actect('verify', '--json'))).toMatchObject({ status: 'verified' });
  await actect('report', '--out', 'report.html');
  expect(await readFile(join(folder, 'report.html'), 'utf8')).toContain('read_text_file');

  const ledger = join(env.ACTECT_HOME, 'ledger.jsonl');
  await writeFile(ledger, (await readFile(ledger, 'utf8')).replace('read_text_file', 'read_text_fila'));
  await expect(actect('verify')).rejects.toMatchObject({ status: 1 });
}
