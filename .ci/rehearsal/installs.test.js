// The other ways to install that docs/releasing.md gives, each followed by a first session with the command.
import { pathToFileURL } from 'node:url';
import { expect, test } from 'vitest';
import { useCommand } from './first-session.js';
import { emptyProject, registryEnv, repository } from './project.js';
import { shell } from './shell.js';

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

test('the front door works when installed from tarballs, which hold nothing of the command', async () => {
  const project = await emptyProject();
  const files = await tarballs('@actect/home');
  expect(files).toContainEqual(expect.stringContaining('actect-guard-'));
  expect(files).not.toContainEqual(expect.stringContaining('actect-gateway-'));
  await project.run('npm', 'install', ...files);
  await project.copyExample('@actect/home');
  await project.run('node', 'example.js');
});

test('the command works when installed from git', async () => {
  const project = await emptyProject();
  await project.run('npm', 'install', gitUrl);
  await useCommand(project, LOCAL);
});

async function tarballs(name) {
  const printed = await shell(repository)('pnpm', 'tarballs', name);
  return printed.split('\n').filter((line) => line.endsWith('.tgz'));
}
