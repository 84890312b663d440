import { appendFileSync } from 'node:fs';
import { appendReceipt, readReceipts } from '@actect/home/internal/receipts';
import { beforeAll, expect, test } from 'vitest';
import { full } from '../../../test/full.js';
import { PROBE, Site } from './helpers.js';

let site: Site;
let a: string;
let b: string;

beforeAll(async () => {
  site = await Site.create();
  await site.grant('m.act', '--allow', 'echo');
  const host = await site.host('connect and serve', 'm.act', PROBE);
  await host.initialize();
  await host.call('echo');
  await host.call('echo');
  await host.close();
  host.gateway.child.kill();
  await host.gateway.exited;
  [a, b] = site.read('home/receipts.txt').split('\n');
});

test('wherever a line is torn, every whole receipt is read, also one that follows on the same line', () => {
  const cuts = Array.from({ length: a.length - 1 }, (_, index) => a.slice(0, index + 1));
  const lines = cuts.flatMap((torn) => [torn, torn + b, b + torn]);
  const found = readReceipts(
    site.write('torn.txt', `${lines.join('\n')}\n${a}${b}\r\n${a.slice(0, 200)}`),
    () => {},
  );
  expect([...found]).toEqual([...cuts.flatMap(() => [b, b]), a, b]);
});

test('a receipt after a torn one starts a line of its own', () => {
  const path = site.path('kept.txt');
  appendReceipt(path, a);
  appendFileSync(path, b.slice(0, 50));
  appendReceipt(path, b);
  expect(site.read('kept.txt')).toBe(`${a}\n${b.slice(0, 50)}\n${b}\n`);
});

test('verify names the torn line, and checks the receipts around it', async () => {
  const verify = (text) => site.run('verify', '--receipts', site.write('held.txt', text));
  const { code, stderr } = await verify(`${a}\n${b.slice(0, -9)}`);
  expect(code, stderr).toBe(0);
  expect(stderr).toMatch(/cut short.* line 2/);
  const misSigned = b.slice(0, -86) + a.slice(-86);
  expect((await verify(`${a.slice(0, 300)}${misSigned}\n`)).code).toBe(1);
  for (const text of [`${a}\nnotes\n`, `${a.slice(0, 76)}\n${a.slice(76)}\n`, '\n']) {
    expect((await verify(text)).code).toBe(2);
  }
});

test.runIf(full)(
  'a file of receipts is read to its end, though no string could hold it',
  () => {
    const path = site.path('years.txt');
    const blocks = Math.ceil(2 ** 29 / (10_000 * a.length));
    for (let block = 0; block < blocks; block++) appendFileSync(path, `${a}\n`.repeat(10_000));
    appendReceipt(path, b);
    let [count, last] = [0, ''];
    for (last of readReceipts(path, expect.unreachable)) count++;
    expect([count, last]).toEqual([blocks * 10_000 + 1, b]);
  },
  300_000,
);
