import { mkdtemp, readFile, writeFile } from 'node:fs/promises';
import { delimiter, join } from 'node:path';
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

/** Installs other people's commands, such as `npm@12`, and gives the environment in which they come first. */
export async function withCommands(...packages) {
  const { folder, run } = await emptyProject();
  await run('npm', 'install', '--prefer-offline', ...packages);
  return { PATH: join(folder, 'node_modules/.bin') + delimiter + process.env.PATH };
}

/** Where a Markdown page's links to other pages lead, less their anchors. */
export function linksIn(markdown) {
  const prose = markdown.replace(/```.*?```|`[^`\n]*`/gs, 'code');
  return [...prose.matchAll(/\]\(([^)#]+)/g)].map(([, target]) => target);
}
