// Makes a release as .github/workflows/release.yml does, but from a copy of the working tree and to a
// registry on loopback. The tests beside this file then install it.
import { existsSync } from 'node:fs';
import { cp, mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { root } from '../../scripts/workspace.js';
import { startRegistry } from './registry.js';
import { shell } from './shell.js';

const AUTHOR = {
  GIT_AUTHOR_NAME: 'rehearsal',
  GIT_AUTHOR_EMAIL: 'rehearsal@localhost',
  GIT_COMMITTER_NAME: 'rehearsal',
  GIT_COMMITTER_EMAIL: 'rehearsal@localhost',
};
const ACTIONS = { GITHUB_SERVER_URL: 'https://git.example', GITHUB_REPOSITORY: 'owner/actect' };

export default async function rehearse({ provide }) {
  const scratch = await mkdtemp(join(tmpdir(), 'actect-rehearsal-'));
  const repository = join(scratch, 'repository');
  const registry = await startRegistry(scratch);
  const cleanUp = async () => {
    registry.close();
    await rm(scratch, { recursive: true, force: true });
  };

  try {
    await copyWorkingTree(repository);
    const run = shell(repository, AUTHOR);
    await run('pnpm', 'install', '--frozen-lockfile');
    await run('pnpm', 'version-packages');
    await shell(repository, { ...AUTHOR, ...ACTIONS, ...registry.env })('pnpm', 'release');
  } catch (error) {
    await cleanUp();
    throw error;
  }
  provide('rehearsal', { scratch, repository, registryEnv: registry.env });
  return cleanUp;
}

/** Commits the copy, so that `npm install git+file://` sees uncommitted work too. */
async function copyWorkingTree(destination) {
  const listed = await shell(root)('git', 'ls-files', '-z', '--cached', '--others', '--exclude-standard');
  for (const file of listed.split('\0').filter((name) => name && existsSync(join(root, name)))) {
    await cp(join(root, file), join(destination, file));
  }
  const run = shell(destination, AUTHOR);
  await run('git', 'init', '--initial-branch=main');
  await run('git', 'add', '.');
  await run('git', 'commit', '--no-gpg-sign', '--no-verify', '--message=Copy the working tree');
}
