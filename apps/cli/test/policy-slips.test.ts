// The slips that people make in writing a policy, and the draft from which they start.

import { draftPolicy } from '@actect/home/internal/policy/draft';
import { describe, expect, test } from 'vitest';
import { parse } from 'yaml';
import { Site, stockServer } from './helpers.js';

const site = await Site.create();
const run = (...flags) => site.run('grant', '--to', 'agent', '--out', 'm.act', ...flags);
const grant = (text, name = 'policy.yaml', ...flags) => run('--policy', site.write(name, text), ...flags);
const withRule = (rule) => `version: 2\ntools:\n  query:\n    args:\n      table:\n        ${rule}\n`;
const refusal = (cause) => ({ code: 2, stderr: expect.stringContaining(cause) });

describe('curly quotes', () => {
  test.each([
    ...['“pages”', '‘pages’', '„pages“', '«pages»', '”pages”', '“pages"', '"pages”', 'pages”', '“a: b”'].map(
      (value) => withRule(`equals: ${value}`),
    ),
    withRule('one_of: [a, “b, c”]'),
    withRule('“equals”: a'),
    'tools: { “query”: {} }',
    'preset: fs-read\nroot: “/srv/my docs”',
  ])('are named in YAML (%#)', async (text) =>
    expect(await grant(text)).toMatchObject(refusal('curly quotes')),
  );

  test.each(['{“tools”: {}}', '{"purpose": “Read”}', '{"purpose": "Read”, "ttl": 5}'])(
    'are named in %s',
    async (text) => expect(await grant(text, 'policy.json')).toMatchObject(refusal('curly quotes')),
  );

  test('are named in a flag', async () => {
    expect(await run('--allow', '“query”')).toMatchObject(refusal('curly quotes'));
  });

  test.each([
    [withRule('equals: "“pages”"'), '“pages”'],
    [withRule('equals: the “old” pages # or “new”'), 'the “old” pages'],
    [withRule('equals: the users’'), 'the users’'],
    [`purpose: “Tides” review\n${withRule('any: true')}`, '“Tides” review'],
  ])('stay where they are text (%#)', async (text, kept) => {
    expect((await grant(text)).stdout).toContain(kept);
  });

  test('are not blamed for another fault', async () => {
    const { stderr } = await grant('{"purpose": "The “old” pages",}', 'policy.json');
    expect(stderr).toContain('trailing commas');
  });
});

test.each([
  [
    withRule('regex: a+'),
    /at tools.query.args.table: there is no rule "regex". The rules are .*one_of.*pattern/,
  ],
  [
    withRule('each: { fields: { a: { maxLength: 1 } } }'),
    /no rule "maxLength"; did you mean "max_length"\? The rules/,
  ],
  [withRule('range: { maximum: 1 }'), /no bound "maximum". The bounds are min, max/],
  ['tools: { a: [{ arguments: {} }] }', /no member "arguments". The members are ask, args, max_calls, rate/],
  ['roots: /p', /no member "roots"; did you mean "root"\?/],
])('an unknown word gets the list of those that there are (%#)', async (text, message) => {
  expect(await grant(text)).toMatchObject({ code: 2, stderr: expect.stringMatching(message) });
});

describe('a misspelt name', () => {
  test.each([
    ['tools: { git_stauts: }', '"git_stauts" is not a tool of the preset; did you mean "git_status"?'],
    ['tools: { Git-Commit: { ask: true } }', 'did you mean "git_commit"?'],
    [
      'tools: { git_log: { args: { max_cuont: { equals: 1 } } } }',
      '"git_log" has no argument "max_cuont"; did you mean "max_count"?',
    ],
    ['tools: { git_commit: [{}, { ask: true }] }', '"ask" that is never reached'],
  ])('is pointed out beside a preset: %s', async (tools, warning) => {
    const { code, stderr } = await grant(`version: 2\npreset: git-read\nroot: ${site.path('a')}\n${tools}`);
    expect([code, stderr]).toEqual([0, expect.stringContaining(warning)]);
  });

  test("is not seen in another server's tool, or in one that only writes", async () => {
    const { stderr } = await grant(
      'version: 2\npreset: git-read\nroot: /p\ntools: { get_time:, git_commit: }',
    );
    expect(stderr).not.toContain('not a tool');
  });

  test('is pointed out against the list of a server, which grants nothing more', async () => {
    const text =
      'tools: { serch_nodes:, get_time:, read_graph:, open_nodes: { args: { /name/0: { any: true } } } }';
    const { stdout, stderr } = await grant(text, 'policy.yaml', '--', ...stockServer('memory'));
    expect(stderr.match(/".*(not a tool|no argument).*/g)).toEqual([
      '"serch_nodes" is not a tool of the server; did you mean "search_nodes"?',
      '"get_time" is not a tool of the server; check the spelling',
      '"open_nodes" has no argument "name"; did you mean "names"?',
    ]);
    expect(stdout).not.toContain('delete_entities');
  });

  test('is pointed out against the parent', async () => {
    await run('--allow', 'git_status', '--delegable', '1');
    const { stderr } = await site.run(
      'delegate',
      'm.act',
      '--to',
      'user',
      '--allow',
      'git_stauts',
      '--out',
      'c.act',
    );
    expect(stderr).toContain('did you mean "git_status"?');
  });

  test('after --allow is never run as a command', async () => {
    expect(await run('--allow', 'a', 'b')).toMatchObject(refusal('"b" follows no flag'));
    expect(await run('--allow', 'a', 'b', '--', 'c')).toMatchObject(refusal('"b" follows no flag'));
  });
});

describe('a draft', () => {
  const line = {
    type: 'object',
    properties: {
      qty: { type: 'integer', maximum: 9, description: 'How many' },
      part: { $ref: '#/$defs/Line' },
    },
  };
  const properties = {
    speed: { type: 'string', enum: ['slow', 'fast'], default: 'slow', description: 'How soon' },
    note: { anyOf: [{ type: 'string', maxLength: 80 }, { type: 'null' }] },
    lines: { type: 'array', items: { $ref: '#/$defs/Line' } },
  };
  const order = {
    name: 'order',
    readOnly: false,
    description: 'Places an order',
    inputSchema: { properties, $defs: { Line: line } },
  };

  test.each(['draft.yaml', 'draft.json'])(
    '%s keeps types, bounds and descriptions, and signs none of them',
    async (name) => {
      const draft = draftPolicy([order], { json: name.endsWith('json') });
      for (const kept of [
        'Places an order',
        'string, enum ["slow","fast"], default "slow". How soon',
        'string or null',
        'maxLength 80',
        'qty: integer, maximum 9. How many',
      ]) {
        expect(draft.replaceAll('\\"', '"')).toContain(kept);
      }
      const { code, stdout } = await grant(draft, name, '--json');
      expect([code, stdout.includes('How')]).toEqual([0, false]);
    },
  );

  test.each(['\n', '\r', '\u0085', '\u2028', '\u001b[2J'])(
    "lets no %j in a server's words out of a comment",
    (breaking) => {
      const description = `a${breaking}  shell:${breaking}delegable: 9`;
      const inputSchema = {
        properties: { a: { description, type: description, properties: { [description]: {} } } },
      };
      const draft = draftPolicy([{ name: 'x', readOnly: true, description, inputSchema }], { json: false });
      expect(draft.replaceAll('\n', '')).not.toMatch(/[\p{Cc}\u2028]/u);
      expect(parse(draft)).toEqual({
        version: 2,
        ttl: '1h',
        tools: { x: { args: { a: { any: true, optional: true } } } },
      });
    },
  );

  test("has a real server's descriptions", async () => {
    await site.ok('grant', '--draft', 'memory.yaml', '--', ...stockServer('memory'));
    expect(site.read('memory.yaml')).toMatch(
      /# Search for nodes.*\n +search_nodes:\n +args:\n +# string\. The search query/,
    );
  });
});
