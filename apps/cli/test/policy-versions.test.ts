import { readFileSync } from 'node:fs';
import { decodeMandate, evaluateCall } from '@actect/act';
import * as capabilities from '@actect/home/internal/policy/capabilities';
import * as flags from '@actect/home/internal/policy/flags';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { releasedSource } from '../../../test/released-source.js';
import { PROBE, Site } from './helpers.js';

const site = await Site.create();
const policyFile = (text) => site.write('policy.yaml', text);
const grant = (text, ...more) =>
  site.run('grant', '--to', 'agent', '--out', 'm.act', '--policy', policyFile(text), ...more);

function outcomeOf(tool, args, file = 'm.act') {
  const chain = site
    .read(file)
    .trim()
    .split('\n')
    .map((token) => decodeMandate(token));
  const { allowed, approvalRequired } = evaluateCall(chain, { action: `mcp.${tool}`, arguments: args });
  return allowed ? (approvalRequired ? 'Waits' : 'Runs') : 'Refused';
}

const importReleased = releasedSource('apps/cli', 'packages/home');

test.runIf(importReleased)('a file of version 1, with any flags, grants what it did in 0.1.0', async () => {
  const released = {
    ...(await importReleased('policy/flags.ts')),
    ...(await importReleased('policy/capabilities.ts')),
  };
  async function grantedBy({ policyFrom, capabilitiesFor, chosenActions }, given) {
    const policy = await policyFrom(given);
    const { ask, ttl, maxCalls } = policy;
    try {
      const cap = capabilitiesFor([...chosenActions(policy), ...ask], policy);
      return JSON.parse(JSON.stringify({ cap, ask, ttl, maxCalls }));
    } catch (error) {
      return error.code;
    }
  }
  const some = (members) => fc.record(members, { requiredKeys: [] });
  const { constantFrom } = fc;
  const tool = constantFrom(
    'write_file',
    'directory_tree',
    'copy_file',
    'git_status',
    'fetch',
    'search_nodes',
  );
  const rules = constantFrom(
    { any: true },
    { glob: '**.md', optional: true },
    { subpath: '/q' },
    { each: { equals: 1 } },
  );
  const entry = some({
    ask: fc.boolean(),
    max_calls: fc.nat(2),
    args: fc.dictionary(constantFrom('path', 'depth'), rules),
  });
  const preset = constantFrom('fs-read', 'fs-write');
  const file = some({
    version: fc.constant(1),
    ttl: fc.constant('2h'),
    preset,
    root: constantFrom('/p', ['/p', 'docs']),
    session: fc.constant(['prompts']),
    tools: fc.dictionary(
      tool,
      fc.oneof(fc.constant(null), entry, fc.array(entry, { minLength: 1, maxLength: 3 })),
    ),
  });
  const given = some({
    allow: fc.tuple(tool),
    ask: fc.tuple(tool),
    preset: fc.tuple(preset),
    root: fc.constant(['/r']),
  });
  let granted = 0;
  await fc.assert(
    fc.asyncProperty(fc.option(file), given, async (stated, others) => {
      const all = { ...others, ...(stated && { policy: site.write('old.json', JSON.stringify(stated)) }) };
      const before = await grantedBy(released, all);
      expect(await grantedBy({ ...flags, ...capabilities }, all)).toEqual(before);
      if (before.cap?.length > 0) granted++;
    }),
    { numRuns: 150, seed: 1 },
  );
  expect(granted).toBeGreaterThan(100);
});

test.each([
  ['pattern', 'tools: { a: { args: { b: { pattern: x } } } }'],
  ['none_of', 'tools: { a: [{ args: { b: { each: { none_of: [x] } } } }] }'],
  ['nullable', 'tools: { a: { args: { b: { any: true, nullable: true } } } }'],
  ['fields', 'tools: { a: { args: { b: { fields: {} } } } }'],
  ['files_under', 'actions: { a: { args: { b: { files_under: /p } } } }'],
  ['origin', 'origin: https://example.org\ntools: { fetch: }'],
  ['memory-read', 'preset: memory-read'],
  ['git-read', 'preset: [fs-read, git-read]\nroot: /p'],
])('%s needs version 2', async (word, text) => {
  for (const first of ['', 'version: 1\n']) {
    const { code, stderr } = await grant(first + text);
    expect(code).toBe(2);
    expect(stderr).toContain(`"${word}" is new in version 2, so write "version: 2"`);
  }
  expect((await grant(`version: 2\n${text}`)).code).toBe(0);
});

describe('ask on one alternative', () => {
  const refunds = (free, most) =>
    `delegable: 1\ntools: { refund: [{ args: { n: { range: { max: ${free} } } } }, { args: { n: { range: { max: ${most} } } }, ask: true }] }`;
  const outcomes = (file) => [20, 50, 100, 9999].map((n) => outcomeOf('refund', { n }, file));

  test('applies to the whole tool in version 1, and with --ask', async () => {
    await grant(refunds(50, 5000));
    expect(outcomes()).toEqual(['Waits', 'Waits', 'Waits', 'Refused']);
    await grant(`version: 2\n${refunds(50, 5000)}`, '--ask', 'refund');
    expect(outcomes()).toEqual(['Waits', 'Waits', 'Waits', 'Refused']);
  });

  test('applies to that alternative in version 2, also when renewed or delegated', async () => {
    const { stdout } = await grant(`version: 2\n${refunds(50, 5000)}`);
    expect(stdout).toMatch(/call refund: .* 50;.*\n.*call refund, with approval for each call: .* 5000;/);
    await site.ok('renew', 'm.act');
    expect(outcomes()).toEqual(['Runs', 'Runs', 'Waits', 'Refused']);
    const narrower = policyFile(`version: 2\n${refunds(20, 50).replace('delegable: 1', '')}`);
    await site.ok('delegate', 'm.act', '--to', 'user', '--policy', narrower, '--out', 'child.act');
    expect(outcomes('child.act')).toEqual(['Runs', 'Waits', 'Refused', 'Refused']);
  });

  test('holds a call at a guard until it is approved', async () => {
    await grant('version: 2\ntools: { count: [{ args: { n: { equals: 1 } } }, { ask: true }] }');
    const host = await (await site.host('guard', 'm.act', PROBE)).initialize();
    expect((await host.call('count', { n: 1 })).code).toBeUndefined();
    const { code, approvalId } = await host.call('count', { n: 2 });
    expect(code).toBe('MCP_APPROVAL_PENDING');
    await site.ok('approve', approvalId);
    expect((await host.call('count', { n: 2 })).code).toBeUndefined();
    await host.close();
    await site.ok('verify');
  });
});

test('a preset of version 2 can be delegated under the same one of version 1', async () => {
  await grant('preset: fs-read\nroot: /p\ndelegable: 1');
  const narrower = policyFile('version: 2\npreset: fs-read\nroot: /p/a');
  await site.ok('delegate', 'm.act', '--to', 'user', '--policy', narrower, '--out', 'child.act');
  expect(['/p/a', '/p'].map((path) => outcomeOf('directory_tree', { path }, 'child.act'))).toEqual([
    'Runs',
    'Refused',
  ]);
});

test.each([
  ['preset: git-read', 'needs --root DIR'],
  ['preset: fetch', 'needs --origin URL'],
  ['preset: memory-read\nroot: /p', 'a root holds only'],
  ['preset: memory-read\norigin: https://example.org', 'an origin holds only'],
  ['tools: { a: { args: { b: { pattern: "(a{99}){99}" } } } }', 'size of over 2048'],
])('%j is not signed', async (text, cause) => {
  expect((await grant(`version: 2\n${text}`)).stderr).toContain(cause);
});

test('a mandate for observe mode needs no tool', async () => {
  const bare = ['grant', '--to', 'agent', '--out', 'm.act'];
  expect(await site.run(...bare)).toMatchObject({ code: 2, stderr: expect.stringContaining('--allow-none') });
  expect((await site.run(...bare, '--allow-none', '--allow', 'count')).code).toBe(2);
  expect(await grant('version: 2')).toMatchObject({ code: 0, stderr: expect.stringContaining('--observe') });

  await site.ok(...bare, '--allow-none');
  expect(outcomeOf('count', {})).toBe('Refused');
  const host = await (await site.host('guard', 'm.act', PROBE, ['--observe'])).initialize();
  expect((await host.request('tools/list')).result.tools.map(({ name }) => name)).toContain('count');
  expect((await host.call('count', { n: 1 })).code).toBeUndefined();
  await host.close();
});

describe('the recipes', () => {
  const page = readFileSync(new URL('../../../docs/recipes.md', import.meta.url), 'utf8');
  const recipes = page
    .split('```yaml\n')
    .slice(1)
    .map((part) => part.split('```'));

  test.each(recipes)('recipe %$ is signed, and its calls end as the page says', async (policy, rest) => {
    const { code, stderr } = await grant(policy);
    expect([code, stderr.replace(/.*does not exist on this machine\n/, '')]).toEqual([0, '']);
    const rows = rest
      .match(/^\| `.*/gm)
      .map((row) => row.split('|').map((cell) => cell.trim().replaceAll('`', '')));
    for (const [, tool, args, outcome] of rows) expect(outcomeOf(tool, JSON.parse(args)), args).toBe(outcome);
  });
});
