// Makes a release as .github/workflows/release.yml does, but from a copy of the working tree and to a
// registry on loopback. The tests beside this file then install it.
import { mkdtemp, readdir, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { AUTHOR, copyWorkingTree } from './copy.js';
import { startRegistry } from './registry.js';
import { shell } from './shell.js';

const ACTIONS = { GITHUB_SERVER_URL: 'https://git.example', GITHUB_REPOSITORY: 'owner/actect' };

export default async function rehearse(project) {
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
    // Straight after a release there is no changeset, and the workflow publishes the versions as they are.
    const changesets = await readdir(join(repository, '.changeset'));
    if (changesets.some((name) => name.endsWith('.md'))) await run('pnpm', 'version-packages');
    await shell(repository, { ...AUTHOR, ...ACTIONS, ...registry.env })('pnpm', 'release');
  } catch (error) {
    await cleanUp();
    throw error;
  }
  project.provide('rehearsal', { scratch, repository, registryEnv: registry.env });
  return cleanUp;
}
