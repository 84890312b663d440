import { existsSync, readFileSync } from 'node:fs';
import { decodeMandate, evaluateCall, issueMandate } from '@actect/act';
import { Home } from '@actect/home/internal/home';
import { readKey } from '@actect/home/internal/keys';
import { expect, test } from 'vitest';
import { Site } from './helpers.js';

const site = await Site.create();
const LIMIT = { range: { max: 5 }, optional: true };
const argsWith = (key) => ({ lines: { any: true }, [key]: LIMIT });
const policyWith = (args) => site.write('policy.json', JSON.stringify({ tools: { order: { args } } }));
const grant = (policy, out) => site.run('grant', '--to', 'agent', '--policy', policy, '--out', out);

test.each([
  ...['*', '**', '[*]', '[]', '-', '#', '{i}', ':i', '0-9', ''].map((segment) => `/lines/${segment}/qty`),
  ...['/lines/*', '/lines[]/qty', '/lines[0]/qty', '/lines[].qty', '*'],
  ...['lines.*.qty', 'lines[*].qty', 'lines[].qty', '$.lines..qty', 'lines.qty', 'lines/0/qty', 'lines[]'],
])('%s is not signed', async (key) => {
  const { code, stderr } = await grant(policyWith(argsWith(key)), 'never.act');
  expect(code).toBe(2);
  expect(stderr).toMatch(/would limit nothing.*each: \{ fields:/);
  expect(existsSync(site.path('never.act'))).toBe(false);
});

test.each(['/lines/0/qty', 'ids[]', 'filter[name]', 'user.name', '$top', '/lines.qty', '_'])(
  '%s can be a real name, and is signed',
  async (key) => expect((await grant(policyWith(argsWith(key)), 'm.act')).code).toBe(0),
);

test('nor is a wildcard inside fields', async () => {
  const args = { orders: { each: { fields: argsWith('/lines/*/qty') } } };
  const policy = site.write('policy.json', JSON.stringify({ version: 2, tools: { order: { args } } }));
  expect((await grant(policy, 'never.act')).stderr).toContain('would limit nothing');
});

test('a mandate that has a wildcard is shown as it is, and neither renewed nor delegated', async () => {
  const { key, owner } = await readKey(new Home({ home: site.home }), 'user');
  const cap = [{ action: 'mcp.order', constraints: { args: argsWith('/lines/*/qty') } }];
  const input = {
    iss: owner,
    sub: 'agent@test',
    aud: 'server@test',
    task: { purpose: 'Order' },
    cap,
    maxDepth: 1,
  };
  const { token } = await issueMandate(input, key);
  site.write('old.act', token);
  expect(await site.ok('inspect', 'old.act')).toContain('no wildcard');
  for (const command of [['renew'], ['delegate', '--to', 'user', '--out', 'old.act']]) {
    expect((await site.run(...command, 'old.act')).stderr).toContain('has no wildcards');
  }
  expect(site.read('old.act')).toBe(token);
});

test("the manual's way to limit every item does", async () => {
  const page = readFileSync(new URL('../../../docs/policy.md', import.meta.url), 'utf8');
  await grant(
    site.write('order.yaml', /```yaml\n(version: 2\ntools:\n {2}order:.*?)```/s.exec(page)[1]),
    'm.act',
  );
  const chain = [decodeMandate(site.read('m.act').trim())];
  const allows = (amounts) =>
    evaluateCall(chain, {
      action: 'mcp.order',
      arguments: { lines: amounts.map((qty) => ({ sku: 'A', qty })) },
    }).allowed;
  expect([[5], [1, 5], [999], [1, 999], [1, 1, 999]].map(allows)).toEqual([true, true, false, false, false]);
});
