import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';

/** The name, version and licence of each library that one of a bundle's source files belongs to. */
export function noticesOf(paths) {
  const folders = paths.flatMap(
    (path) => path.match(/^.*node_modules[\\/](@[^\\/]+[\\/])?[^\\/]+/)?.[0] ?? [],
  );
  return [...new Set(folders)].sort().map((folder) => {
    const read = (name) => readFileSync(join(folder, name), 'utf8').trim();
    const { name, version } = JSON.parse(read('package.json'));
    const files = readdirSync(folder).filter((file) => /^(licen[cs]e|notice)/i.test(file));
    if (files.length === 0) throw new Error(`${name} has no licence file, so it cannot be bundled`);
    return [`${name} ${version}`, ...files.map(read)].join('\n\n');
  });
}
