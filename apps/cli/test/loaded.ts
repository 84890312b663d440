import { readFileSync } from 'node:fs';

/** For NODE_OPTIONS. */
export const LIST_LOADED = `--import ${new URL('fixtures/list-loaded.js', import.meta.url).href}`;

/** The libraries that a command under `LIST_LOADED` has loaded. In the bundle, a comment gives each module's path. */
export function librariesIn(stderr) {
  const urls = JSON.parse([...stderr.matchAll(/^loaded: (.*)/gm)].at(-1)[1]);
  const paths = urls.flatMap((url) =>
    /^file:.*\/bundle\/[^/]+$/.test(url)
      ? (readFileSync(new URL(url), 'utf8').match(/^\/\/ .*/gm) ?? [])
      : url,
  );
  const names = paths.flatMap((path) => /.*node_modules\/((?:@[^/]+\/)?[^/]+)/.exec(path)?.[1] ?? []);
  return [...new Set(names)].sort();
}
