import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { full } from '../../test/full.js';
import { useCommand } from './first-session.js';
import { emptyProject, repository, withCommands } from './project.js';
import { shell } from './shell.js';

/** Runs the README's own line in the clone, and then the command that it installed. */
async function installAsReadmeSays(env) {
  const [line] = /^npm install --global .*$/m.exec(await readFile(join(repository, 'README.md'), 'utf8'));
  const project = await emptyProject();
  const own = { npm_config_prefix: join(project.folder, 'global'), npm_config_audit: 'false' };
  await shell(repository, { ...own, ...env })('sh', '-c', line);
  await useCommand(project, 'global/bin/actect');
}

// The full run builds the clone from nothing, as a user's machine does.
test('the command works when installed globally from git', () =>
  installAsReadmeSays({ TURBO_FORCE: String(full) }));

// npm 12 does not run on Node 20.
test.runIf(full).for([['10'], ['11'], ['12', 'node@24']])(
  'the same with npm %s',
  { tags: ['once'] },
  async ([major, ...node]) => {
    const env = await withCommands(`npm@${major}`, ...node);
    expect(await shell(repository, env)('npm', '--version')).toMatch(new RegExp(`^${major}\\.`));
    await installAsReadmeSays(env);
  },
);
