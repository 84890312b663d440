// Builds and packs the named packages (default: all) and those of ours that they need, into tarballs/.
import { execSync } from 'node:child_process';
import { mkdirSync, readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { published, root } from './workspace.js';

const ours = new Map(published.map((found) => [found.name, found]));
const wanted = new Set(process.argv.length > 2 ? process.argv.slice(2) : ours.keys());

// Iterating a set also visits what is added to it meanwhile.
for (const name of wanted) {
  if (!ours.has(name)) {
    console.error(`No package is named ${JSON.stringify(name)}. Choose from: ${[...ours.keys()].join(', ')}`);
    process.exit(2);
  }
  for (const needed of Object.keys(ours.get(name).dependencies ?? {})) {
    if (ours.has(needed)) wanted.add(needed);
  }
}

const filters = [...wanted].map((name) => `--filter ${name}`).join(' ');
execSync(`pnpm build ${filters}`, { cwd: root, stdio: 'inherit' });

const destination = join(root, 'tarballs');
mkdirSync(destination, { recursive: true });
for (const file of readdirSync(destination)) {
  if (file.endsWith('.tgz')) rmSync(join(destination, file));
}

execSync(`pnpm ${filters} pack --pack-destination tarballs`, {
  cwd: root,
  stdio: ['ignore', 'ignore', 'inherit'],
});
for (const file of readdirSync(destination)) console.log(join(destination, file));
