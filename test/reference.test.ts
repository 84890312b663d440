import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { PAGES } from '../scripts/reference/pages.js';

const read = (path) => readFileSync(new URL(`../${path}`, import.meta.url), 'utf8');

/** Without the padding with which Biome aligns a table. */
const unaligned = (text) => text.replace(/ +/g, ' ').replace(/-{3,}/g, '---').split(/\r?\n/);

test.for(Object.entries(PAGES))('%s is current', ([path, generate]) => {
  const advice = `${path} is out of date; run "npx pnpm@10 reference"`;
  expect(unaligned(read(path)), advice).toEqual(unaligned(generate()));
});
