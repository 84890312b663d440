import { chmodSync, readFileSync } from 'node:fs';
import { delimiter } from 'node:path';
import { pathToFileURL } from 'node:url';
import { evaluateCall, generateKey, issueMandate } from '@actect/act';
import { Home } from '@actect/home/internal/home';
import { capabilitiesFor, chosenActions } from '@actect/home/internal/policy/capabilities';
import { draftPolicy } from '@actect/home/internal/policy/draft';
import { policyFrom } from '@actect/home/internal/policy/flags';
import { heldTools, toolsOf } from '@actect/home/internal/policy/presets';
import { policyJsonSchema } from '@actect/home/internal/policy/schema';
import { describe, expect, test } from 'vitest';
import { listTools } from '../src/relay/list-tools.js';
import { BIN, PROBE, Site, start, stockServer } from './helpers.js';

const site = new Site();
const read = (content, name = 'policy.yaml', flags = {}) =>
  policyFrom({ ...flags, policy: site.write(name, content) });

async function allows(policy, tool, args) {
  const cap = capabilitiesFor(chosenActions(policy), policy);
  const mandate = await issueMandate(
    { iss: 'a', sub: 'b', task: { purpose: 'Test' }, cap },
    await generateKey(),
  );
  return evaluateCall([mandate], { action: `mcp.${tool}`, arguments: args }).allowed;
}

test('the published schema is the one in force', () => {
  expect(JSON.parse(readFileSync(new URL('../policy.schema.json', import.meta.url), 'utf8'))).toEqual(
    policyJsonSchema(),
  );
});

describe('the manual', () => {
  const page = readFileSync(new URL('../../../docs/policy.md', import.meta.url), 'utf8');
  const blocks = [...page.matchAll(/^```(\w+)\n([\s\S]*?)^```/gm)];
  const examplesIn = (wanted) => blocks.flatMap(([, language, text]) => (language === wanted ? text : []));
  const [policies, scripts] = [examplesIn('yaml'), examplesIn('sh')];

  test('has policies and shell examples', () => {
    expect(policies.length).toBeGreaterThan(0);
    expect(scripts.length).toBeGreaterThan(0);
  });

  test('every policy is accepted', async () => {
    for (const text of policies) expect(await allows(await read(text), 'unlisted', {})).toBe(false);
  });

  test.each(scripts)('shell example %$ runs as written', async (script) => {
    const reader = await Site.create();
    chmodSync(reader.write('bin/actect', `#!/bin/sh\nexec "${process.execPath}" "${BIN}" "$@"\n`), 0o755);
    reader.write('server.js', `import(${JSON.stringify(pathToFileURL(PROBE[1]))});`);
    if (script.includes('--policy')) reader.write('policy.yaml', policies[0]);

    const env = { ...reader.env, PATH: reader.path('bin') + delimiter + reader.env.PATH };
    const run = start(['sh', '-ec', script], { cwd: reader.folder, env });
    expect(await run.exited, run.stderr).toBe(0);
    expect(await reader.ok('inspect', 'm.act')).toContain('agent@test');
  });
});

describe('against the real filesystem server', async () => {
  const { tools } = await listTools(new Home({ home: site.home }), {}, [
    ...stockServer('filesystem'),
    site.folder,
  ]);

  test('the presets know every tool and argument, and confine every path', () => {
    expect(Object.keys(toolsOf('fs-write', 1)).sort()).toEqual(tools.map(({ name }) => name).sort());
    expect(Object.keys(toolsOf('fs-read', 1)).sort()).toEqual(
      tools.flatMap(({ name, readOnly }) => (readOnly ? name : [])).sort(),
    );
    for (const { name, inputSchema } of tools) {
      const rules = heldTools({ version: 1, presets: [], roots: ['/p'], origins: [] }).get(name);
      expect(Object.keys(rules).sort()).toEqual(Object.keys(inputSchema.properties ?? {}).sort());
      for (const [argument, rule] of Object.entries(rules)) {
        expect((rule.each ?? rule).subpath).toBe(/path|source|destination/.test(argument) ? '/p' : undefined);
      }
    }
  });

  test.each(['draft.yaml', 'draft.json'])(
    '%s allows each tool, and asks for those that write',
    async (name) => {
      const policy = await read(draftPolicy(tools, { json: name.endsWith('json') }), name, { root: ['/p'] });
      expect(policy.ask.toSorted()).toEqual(
        ['create_directory', 'edit_file', 'move_file', 'write_file'].map((tool) => `mcp.${tool}`),
      );
      expect(await allows(policy, 'read_text_file', { path: '/p/a', head: 1 })).toBe(true);
      expect(await allows(policy, 'read_text_file', { path: '/q/a' })).toBe(false);
      expect(await allows(policy, 'read_multiple_files', { paths: ['/q/a'] })).toBe(false);
    },
  );
});

test("a stated rule adds to the root's, and a flag never drops a file's rule", async () => {
  const text =
    'preset: fs-write\nroot: docs\ntools:\n  write_file:\n    args: { path: { glob: "**/*.md" } }\n';
  const policy = await read(text, 'policy.yaml', { allow: ['write_file'] });
  const write = (path) => allows(policy, 'write_file', { path: site.path(path), content: '' });
  expect([await write('docs/a.md'), await write('docs/a.sh'), await write('else/a.md')]).toEqual([
    true,
    false,
    false,
  ]);
});

test('a file as Windows saves it reads the same', async () => {
  const text = 'ttl: 1h30m\ntools:\n  echo:\n\n  add: { max_calls: 2 }\n';
  const clean = await read(text);
  expect(clean).toMatchObject({
    ttl: 5400,
    entries: new Map([
      ['mcp.echo', [{}]],
      ['mcp.add', [{ max_calls: 2 }]],
    ]),
  });
  expect({ ...(await read(`\ufeff${text.replaceAll('\n', '\r\n')}`)) }).toEqual(clean);
});

test.each([
  ['tool: {}', 'there is no member "tool"'],
  ['tools: { a: { args: { p: { subpth: /p } } } }', 'at tools.a.args.p: there is no rule "subpth"'],
  ['tools: { a: { ask: no } }', 'at tools.a.ask: expected boolean'],
  ['tools: { a: false }', 'at tools.a: expected null or true or object or array'],
  ['tools: { a: {}, a: {} }', 'Map keys must be unique at line 1'],
  ['tools: { "read_*": {} }', 'no wildcards'],
  ['tools:\n\ta: {}', 'Tabs are not allowed'],
  ['ttl: soon', 'at ttl: expected a duration'],
  ['preset: fs', 'at preset: expected fs-read or fs-write or git-read'],
  ['\nmax_calls: 9007199254740993', 'the number on line 2'],
  ['max_calls: 010', 'the number on line 1'],
  ['version: 3', 'at version: expected 1 or 2'],
  ['a: 1\n---\nb: 2', 'a second document begins on line 2'],
  ['tools:\n  a:\n    args:\n      p:\n        glob: *.md', 'on line 5, a value that begins with *'],
  ['root: "C:\\docs"', 'use single quotes or forward slashes'],
  ['purpose: Note: be brief', 'put text that holds ": " in quotes'],
  [Buffer.from('ttl: 1h', 'utf16le'), 'save it as UTF-8'],
  ['ttl: 1h\rversion: 3', 'at version: expected 1 or 2'],
  ['```yaml\nttl: 1h\n```', 'remove the ``` lines'],
  ['ttl:\u00a01h', 'no-break spaces'],
  ['# to do', 'it states nothing'],
  [' \n', 'it is empty'],
  [Buffer.from('\ufeffttl: 1h', 'utf16le'), 'save it as UTF-8'],
])('%j is refused with its cause', async (text, cause) => {
  await expect(read(text)).rejects.toMatchObject({
    code: 'CLI_FILE_MALFORMED',
    message: expect.stringContaining(cause),
  });
});
