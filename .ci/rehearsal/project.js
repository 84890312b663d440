import { mkdtemp, readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { inject } from 'vitest';
import { shell } from './shell.js';

export const { scratch, repository, registryEnv } = inject('rehearsal');

/** A user's new project. Only with `registryEnv` as its `env` can it find our packages by name. */
export async function emptyProject(env) {
  const folder = await mkdtemp(join(scratch, 'project-'));
  await writeFile(join(folder, 'package.json'), '{ "private": true, "type": "module" }\n');
  const read = (name, file) => readFile(join(folder, 'node_modules', name, file), 'utf8');
  const run = shell(folder, { npm_config_audit: 'false', ...env });

  /** Writes the first example in an installed package's README to example.js. */
  async function copyExample(name) {
    const example = /^```js\n([\s\S]*?)^```$/m.exec(await read(name, 'README.md'));
    if (!example) throw new Error(`The README of ${name} has no example`);
    await writeFile(join(folder, 'example.js'), example[1]);
  }
  return { folder, run, read, copyExample };
}
