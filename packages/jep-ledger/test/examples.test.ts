import { dirname } from 'node:path';
import { fileURLToPath } from 'node:url';
import { expect, test } from 'vitest';
import { tempPath } from './helpers.js';
import { run } from './processes.js';

test.each([
  ['filesystem-tool.js', ['Read the whole file', 'verified: true']],
  ['browser-search-chain.js', ['search.query > browser.fetch', 'verified: true']],
])('%s runs', async (name, lines) => {
  const example = fileURLToPath(new URL(`../examples/${name}`, import.meta.url));
  const output = await run(process.execPath, [example], { cwd: dirname(tempPath()) });
  expect(output.split('\n')).toEqual(expect.arrayContaining(lines));
});
