// Writes the address of the repository that GITHUB_REPOSITORY names into each package that is about to be published.
// npm refuses provenance unless the manifest has it, and a README's links need it to lead anywhere from a tarball.
import { execSync } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { mapLinks, pathInRepository } from './readme-links.js';
import { published, root } from './workspace.js';

const { GITHUB_SERVER_URL = 'https://github.com', GITHUB_REPOSITORY } = process.env;

if (!GITHUB_REPOSITORY) {
  console.error('Set GITHUB_REPOSITORY to OWNER/NAME, so that the packages can link to their repository.');
  process.exit(2);
}

const address = `${GITHUB_SERVER_URL}/${GITHUB_REPOSITORY}`;
// A version's README keeps leading to that version's manual.
const commit = execSync('git rev-parse HEAD', { cwd: root, encoding: 'utf8' }).trim();
for (const { folder } of published) {
  const [file, readme] = [join(folder, 'package.json'), join(folder, 'README.md')];
  const repository = { type: 'git', url: `git+${address}.git`, directory: pathInRepository(folder) };
  const manifest = { ...JSON.parse(readFileSync(file, 'utf8')), repository };
  writeFileSync(file, `${JSON.stringify(manifest, null, 2)}\n`);
  writeFileSync(
    readme,
    mapLinks(readme, (target) => `${address}/blob/${commit}/${pathInRepository(target)}`),
  );
}
