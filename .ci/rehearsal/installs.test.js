// The other ways to install that docs/releasing.md gives, each followed by a first session with the command.
import { existsSync, readFileSync, statSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { expect, test } from 'vitest';
import { useCommand } from './first-session.js';
import { emptyProject, linksIn, registryEnv, repository, scratch, withCommands } from './project.js';
import { shell } from './shell.js';

const gitUrl = `git+${pathToFileURL(repository)}`;
const ONCE = { tags: ['once'] };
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

test.for([
  ['pnpm', 'pnpm@10', 'pnpm-lock.yaml'],
  ['yarn', 'yarn@1', 'yarn.lock'],
])(
  'tarballs work under %s, with none of ours from the registry',
  ONCE,
  async ([manager, release, lockFile]) => {
    const printed = (await shell(repository)('pnpm', 'tarballs', '@actect/home', '@actect/act')).split('\n');
    const project = await emptyProject({
      ...registryEnv,
      ...(await withCommands(release)),
      YARN_REGISTRY: registryEnv.npm_config_registry,
      // Yarn would keep an earlier tarball of the same name and version.
      YARN_CACHE_FOLDER: join(scratch, 'yarn-cache'),
    });
    await project.run(
      'sh',
      '-c',
      printed.find((line) => line.startsWith('npm pkg set')),
    );
    await project.run(manager, 'add', ...printed.filter((line) => line.endsWith('.tgz')));

    // The rehearsal's registry has our packages too, and so would hide a request for one.
    const locked = readFileSync(join(project.folder, lockFile), 'utf8');
    expect(locked).toMatch(/file:.*actect-core-/);
    expect(locked).not.toMatch(/@actect\/[\w-]+\/-\/|^ {2}'@actect\/[\w-]+@\d/m);
    await project.run('node', '--input-type=module', '--eval', "import '@actect/act/x509';");
    await project.copyExample('@actect/home');
    await project.run('node', 'example.js');
  },
);

test("the links of a README from a tarball lead to pages, and so do those pages' links", ONCE, async () => {
  const project = await emptyProject();
  // The release has given its own READMEs public addresses, which a clone does not have.
  await shell(repository)('git', 'checkout', '--', '*/README.md');
  const file = (await tarballs('@actect/store')).find((path) => path.includes('actect-store-'));
  await project.run('tar', '-xzf', file);
  const pages = new Set([join(project.folder, 'package/README.md')]);
  for (const page of pages) {
    for (const link of linksIn(readFileSync(page, 'utf8')).filter((target) => !/^\w+:/.test(target))) {
      const target = join(dirname(page), link);
      expect(existsSync(target), `${link} in ${page}`).toBe(true);
      if (statSync(target).isFile() && target.endsWith('.md')) pages.add(target);
    }
  }
  expect([...pages]).toContainEqual(expect.stringContaining('package/manual/docs/deployment.md'));
});

test('the command works when installed from git', async () => {
  const project = await emptyProject();
  await project.run('npm', 'install', '--allow-git=all', gitUrl);
  await useCommand(project, LOCAL);
});

async function tarballs(name) {
  const printed = await shell(repository)('pnpm', 'tarballs', name);
  return printed.split('\n').filter((line) => line.endsWith('.tgz'));
}
