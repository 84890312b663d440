import { fileURLToPath } from 'node:url';
import { getPackagesSync } from '@manypkg/get-packages';

export const root = fileURLToPath(new URL('..', import.meta.url));

/** Every package that a release of the workspace in `folder` publishes, by name: its manifest, and its `folder`. */
export function publishedIn(folder) {
  return getPackagesSync(folder)
    .packages.map(({ packageJson, dir }) => ({ ...packageJson, folder: dir }))
    .filter((found) => !found.private)
    .sort((a, b) => (a.name < b.name ? -1 : 1));
}

export const published = publishedIn(root);

/** A package's JavaScript entry points: what a user imports, and the file that it names. A pattern is none. */
export function entryPoints({ name, exports = {} }) {
  return Object.entries(exports)
    .filter(([subpath, file]) => file.endsWith('.js') && !subpath.includes('*'))
    .map(([subpath, file]) => ({ specifier: name + subpath.slice(1), file }));
}
