import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { test } from 'vitest';
import { full } from '../../test/full.js';
import { useCommand } from './first-session.js';
import { emptyProject, repository } from './project.js';

test('the command works when installed globally from git', async () => {
  // The full run builds the clone from nothing, as a user's machine does.
  const project = await emptyProject({ TURBO_FORCE: String(full) });
  const gitUrl = `git+${pathToFileURL(repository)}`;
  await project.run('npm', 'install', '--global', `--prefix=${join(project.folder, 'global')}`, gitUrl);
  await useCommand(project, 'global/bin/actect');
});
