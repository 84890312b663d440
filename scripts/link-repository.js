// Under GitHub Actions, writes the repository's address into each manifest that is about to be published.
// npm refuses provenance unless the two match, and resolves a README's relative links through it.
import { readFileSync, writeFileSync } from 'node:fs';
import { join, relative } from 'node:path';
import { published, root } from './workspace.js';

const { GITHUB_SERVER_URL, GITHUB_REPOSITORY } = process.env;

if (GITHUB_REPOSITORY) {
  const url = `git+${GITHUB_SERVER_URL}/${GITHUB_REPOSITORY}.git`;
  for (const { folder } of published) {
    const file = join(folder, 'package.json');
    const repository = { type: 'git', url, directory: relative(root, folder) };
    const manifest = { ...JSON.parse(readFileSync(file, 'utf8')), repository };
    writeFileSync(file, `${JSON.stringify(manifest, null, 2)}\n`);
  }
}
