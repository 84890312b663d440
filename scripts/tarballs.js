// Builds and packs the named packages (default: all) and those of ours that they need, into tarballs/.
import { execFileSync, execSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, readdirSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { carryLinkedPages } from './readme-links.js';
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

const packed = [...wanted].sort().map((name) => {
  const { folder, version } = ours.get(name);
  return { name, folder, file: `${name.replace('@', '').replace('/', '-')}-${version}.tgz` };
});
for (const { folder, file } of packed) {
  addManual(folder, file);
  console.log(join(destination, file));
}

// pnpm and Yarn look in the registry for what one tarball needs of another, unless the project says where it is.
const resolutions = packed.map(({ name, file }) => `"resolutions.${name}=file:${join(destination, file)}"`);
console.log(`\nFor pnpm or Yarn, first run this in your project:\nnpm pkg set ${resolutions.join(' ')}`);

function addManual(folder, file) {
  const unpacked = mkdtempSync(join(tmpdir(), 'actect-tarball-'));
  // Without the variable, the tar of macOS adds a file for each file's attributes.
  const options = { cwd: destination, env: { ...process.env, COPYFILE_DISABLE: '1' } };
  try {
    execFileSync('tar', ['-xzf', file, '-C', unpacked], options);
    carryLinkedPages(folder, join(unpacked, 'package'));
    execFileSync('tar', ['-czf', file, '-C', unpacked, 'package'], options);
  } finally {
    rmSync(unpacked, { recursive: true, force: true });
  }
}
