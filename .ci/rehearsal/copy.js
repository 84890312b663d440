// Makes a repository of the working tree, for tests that install from it.
import { existsSync } from 'node:fs';
import { cp, mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { root } from '../../scripts/workspace.js';
import { shell } from './shell.js';

export const AUTHOR = {
  GIT_AUTHOR_NAME: 'rehearsal',
  GIT_AUTHOR_EMAIL: 'rehearsal@localhost',
  GIT_COMMITTER_NAME: 'rehearsal',
  GIT_COMMITTER_EMAIL: 'rehearsal@localhost',
};

export default async function setUp(project) {
  const scratch = await mkdtemp(join(tmpdir(), 'actect-rehearsal-'));
  const repository = join(scratch, 'repository');
  await copyWorkingTree(repository);
  project.provide('rehearsal', { scratch, repository });
  return () => rm(scratch, { recursive: true, force: true });
}

/** Commits the copy, so that `npm install git+file://` sees uncommitted work too. */
export async function copyWorkingTree(destination) {
  const listed = await shell(root)('git', 'ls-files', '-z', '--cached', '--others', '--exclude-standard');
  for (const file of listed.split('\0').filter((name) => name && existsSync(join(root, name)))) {
    await cp(join(root, file), join(destination, file));
  }
  const run = shell(destination, AUTHOR);
  await run('git', 'init', '--initial-branch=main');
  await run('git', 'add', '.');
  await run('git', 'commit', '--no-gpg-sign', '--no-verify', '--message=Copy the working tree');
}
