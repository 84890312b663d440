// The source of version 0.1.0, from the repository's history, for tests that ask what that release does.
import { execFileSync, spawnSync } from 'node:child_process';
import { mkdtempSync, rmSync, symlinkSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { afterAll } from 'vitest';

/**
 * Gives a function that imports a file from the `src` of a package, such as `packages/act`. That file's own
 * imports of other packages get today's, from that package or from `heir`, to which its code has moved.
 * The result is `undefined` where the history is missing, as in a shallow clone.
 */
export function releasedSource(path, heir = path) {
  const inWorkspace = (name) => fileURLToPath(new URL(`../${name}`, import.meta.url));
  const cwd = inWorkspace(path);
  const archive = spawnSync('git', ['archive', '35720a1', 'src'], { cwd, maxBuffer: 2 ** 24 });
  if (archive.status !== 0) return undefined;
  const folder = mkdtempSync(join(tmpdir(), 'actect-released-'));
  afterAll(() => rmSync(folder, { recursive: true }));
  execFileSync('tar', ['-x', '-f', '-'], { cwd: folder, input: archive.stdout });
  symlinkSync(join(cwd, 'node_modules'), join(folder, 'node_modules'), 'junction');
  symlinkSync(inWorkspace(`${heir}/node_modules`), join(folder, 'src/node_modules'), 'junction');
  return (file) => import(join(folder, 'src', file));
}
