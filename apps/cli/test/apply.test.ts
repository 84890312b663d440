import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { applyConfig } from '@actect/home/internal/config/apply';
import { withoutServer, withPolicy, withServer } from '@actect/home/internal/config/edit';
import { configJsonSchema } from '@actect/home/internal/config/schema';
import { chainOf } from '@actect/home/internal/config/snapshot';
import { Home } from '@actect/home/internal/home';
import { isRevoked } from '@actect/home/internal/state';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { parse, parseDocument } from 'yaml';
import { ConfiguredSite } from './configured.ts';

const allowing = (...tools) => ({ policy: { tools: Object.fromEntries(tools.map((tool) => [tool, true])) } });
const homeOf = (site) => new Home({ home: site.home });
const revoked = (site, server) => isRevoked(homeOf(site), chainOf(server));

const SAMPLE = `# My servers
version: 1
ttl: 7d
servers:
  docs: # the wiki
    command: [node, server.js, --port, 8080, --scale, 1.10]
    policy: { version: 2, preset: fs-read, root: ../docs }
  mail:
    mode: observe
    keep_requests: 2d
`;

test('the published schema is the one that files are read by', () => {
  const published = readFileSync(new URL('../config.schema.json', import.meta.url), 'utf8');
  expect(JSON.parse(published)).toEqual(configJsonSchema());
});

test('with no terminal and no --yes, it shows the change and makes none', async () => {
  const site = await ConfiguredSite.with();
  const trust = site.read('home/trust.json');
  site.edit(SAMPLE);
  const { code, stdout, stderr } = await site.run('apply');
  expect([code, stderr]).toEqual([2, expect.stringMatching(/no terminal.*--yes.*CLI_USAGE/)]);
  expect(stdout).toMatch(/^docs: added\n.*\+ run node server.js --port 8080 --scale 1.10\n/s);
  expect(stdout).toMatch(/\+ may call read_text_file: .*docs/);
  expect(stdout).toMatch(/\+ keep requests for 2d; they may hold secrets/);
  expect([existsSync(site.path('home/applied.json')), site.read('home/trust.json')]).toEqual([false, trust]);
});

test('it signs only for the servers that change, and revokes what it replaces or removes', async () => {
  const site = await ConfiguredSite.with({ a: allowing('x', 'y'), b: allowing('x'), c: allowing('x') });
  const [a, b, c] = ['a', 'b', 'c'].map((name) => site.applied(name));
  expect([a, b].map(({ claims }) => claims.aud)).toEqual(['server/a@test', 'server/b@test']);
  expect(a.claims.exp - a.claims.iat).toBe(30 * 86_400);
  expect(await site.ok('apply')).toMatch(/^Nothing to change/);

  const shown = await site.apply({ b: allowing('z'), a: allowing('y', 'x') });
  expect(shown).toMatch(
    /^b: its policy has changed.*\n {2}- may call x: any arguments\n {2}\+ may call z.*\nc: removed/,
  );
  expect(site.applied('a').mandate).toBe(a.mandate);
  const standing = [a, b, c, site.applied('b')].map((server) => revoked(site, server));
  expect(await Promise.all(standing)).toEqual([false, true, true, false]);
  expect((await site.json('verify')).status).toBe('verified');
});

test('it signs anew for another ttl, and once a mandate has expired', async () => {
  const site = await ConfiguredSite.with(SAMPLE);
  expect(await site.apply(SAMPLE.replace('7d', '1h'))).toMatch(
    /"ttl" has changed.*- Lasts: 7d\n {2}\+ Lasts: 1h/s,
  );
  vi.useFakeTimers({ toFake: ['Date'], now: Date.now() + 2 * 3600_000 });
  onTestFinished(() => vi.useRealTimers());
  expect(await site.apply()).toMatch(/^docs: its mandate has expired/);
  expect(site.applied('docs').claims.exp).toBeGreaterThan(Date.now() / 1000);
});

test('a policy file starts at the home, counts only when applied, and is out of reach', async () => {
  const site = await ConfiguredSite.with();
  const path = site.write('policies/a.yaml', 'ttl: 2h\ntools: { x: true }');
  await site.apply({ a: { policy: '../policies/a.yaml' } });
  expect(site.applied('a')).toMatchObject({ ttl: 7200, settings: { protect: [path] } });
  site.write('policies/a.yaml', 'ttl: 2h\ntools: { y: true }');
  expect(await site.apply()).toMatch(/\+ may call y/);
});

test('two at once sign once', async () => {
  const site = await ConfiguredSite.with({ a: allowing('x') });
  site.edit({ a: allowing('y') });
  const plans = await Promise.all([1, 2].map(() => applyConfig(homeOf(site), { confirm: () => true })));
  expect(plans.map(({ changes }) => changes.length).sort()).toEqual([0, 1]);
  expect(await revoked(site, site.applied('a'))).toBe(false);
});

test('any name gets a key of its own, inside the home', async () => {
  const names = [
    'user',
    'log',
    'server',
    '__proto__',
    '<<',
    'My Files',
    'my files',
    'docs',
    'Docs',
    'a.b',
    '../up',
  ];
  names.push(
    'a/b',
    'a\\b',
    'a@test',
    'é',
    'e\u0301',
    '文档',
    '*',
    'unchecked',
    '007',
    'null',
    'x'.repeat(400),
  );
  const site = await ConfiguredSite.with();
  const keys = readdirSync(site.path('home/keys'));
  const edit = (text) => names.reduce((edited, name) => withServer(edited, name, { mode: 'observe' }), text);
  await applyConfig(homeOf(site), { confirm: () => true, edit });
  expect(site.snapshot().servers.map(({ name }) => name)).toEqual(names);
  const made = readdirSync(site.path('home/keys')).filter((file) => !keys.includes(file));
  expect(new Set(made.map((file) => file.toLowerCase())).size).toBe(names.length);
  for (const file of made) expect(file).toMatch(/^server%2F[a-z0-9._~-]{1,64}\.jwk$/);
  expect(await site.ok('apply')).toMatch(/^Nothing to change/);
});

describe('the file', async () => {
  const site = await ConfiguredSite.with(SAMPLE);
  const snapshot = site.read('home/applied.json');

  test.each([
    ['a byte order mark and CRLF', `\ufeff${SAMPLE.replaceAll('\n', '\r\n')}`],
    ['lone carriage returns', SAMPLE.replaceAll('\n', '\r')],
    ['blank lines and trailing spaces', `\n---\n${SAMPLE.replaceAll('\n', ' \t\n\n')}`],
    ['trailing commas', SAMPLE.replace('1.10]', '1.10,]').replace('docs }', 'docs, }')],
  ])('means the same with %s', async (_name, text) => {
    expect(await site.apply(text)).toMatch(/^Nothing to change/);
  });

  test.each([
    [SAMPLE.replace('    mode', '\tmode'), /line 9.*indent with spaces/],
    [
      SAMPLE.replace('mode:', 'mdoe:'),
      /line 9, at servers.mail: there is no member "mdoe"; did you mean "mode"/,
    ],
    [SAMPLE.replace('observe', 'watch'), /line 9, at servers.mail.mode: expected enforce or observe/],
    [SAMPLE.replace('observe', '“observe”'), /line 9, curly quotes/],
    [SAMPLE.replace('mail:', 'docs:'), /line 8.*name each member once/],
    [SAMPLE.replace('7d', 'a week'), /line 3, at ttl: expected a duration/],
    [SAMPLE.replace('version: 1', 'version: 2'), /line 2, at version: expected 1/],
    [SAMPLE.replace(/\[node.*/, 'node server.js'), /line 6, .*expected a list of words/],
    [SAMPLE.replace('root:', 'rot:'), /line 7, at servers.docs.policy: there is no member "rot"/],
    [SAMPLE.replace(', root: ../docs', ''), /line 7, .*the preset fs-read needs/],
    [SAMPLE.replace('version: 2', 'aud: x'), /line 7, .*remove "aud"/],
    [SAMPLE.replace(/\{ version.*/, 'gone.yaml'), /line 7, .*cannot read the policy file .*gone.yaml/],
    [`${SAMPLE}    call_timeout: 30d\n`, /line 11, .*at most 24d/],
    [`${SAMPLE}  __proto__: { mode: off }\n`, /line 11, .*expected enforce or observe/],
    ['servers:\n  - docs\n', /line 1, at servers: expected the servers by name/],
    ['version: 1\n', /at servers: expected the servers by name/],
    ['# nothing yet\n', /it states nothing/],
    [Buffer.from(`\ufeff${SAMPLE}`, 'utf16le'), /save it as UTF-8/],
  ])('is refused, and changes nothing: %#', async (text, message) => {
    site.edit(text);
    const { code, stderr } = await site.run('apply', '--yes');
    expect(stderr).toMatch(message);
    expect([code, stderr]).toEqual([2, expect.stringMatching(/actect\.yaml.*CLI_FILE_MALFORMED/)]);
    expect(site.read('home/applied.json')).toBe(snapshot);
  });

  test('keeps its comments, line ends and numbers through an edit, which is saved only if agreed to', async () => {
    const saved = (text) => `\ufeff${text.replaceAll('\n', '\r\n')}`;
    site.edit(saved(SAMPLE));
    const edit = (text) =>
      withServer(withoutServer(text, 'mail'), 'new', { command: ['a', 'b'], mode: 'observe' });
    expect(await applyConfig(homeOf(site), { confirm: () => false, edit })).toBeUndefined();
    expect(site.read('home/actect.yaml')).toBe(saved(SAMPLE));
    await applyConfig(homeOf(site), { confirm: () => true, edit });
    const added = '  new:\n    command: [a, b]\n    mode: observe\n';
    expect(site.read('home/actect.yaml')).toMatch(/^\ufeff# My servers\r\n.*# the wiki\r\n.*1\.10/s);
    expect(site.read('home/actect.yaml')).toContain(added.replaceAll('\n', '\r\n'));
  });
});

test.each([
  'docs: &w { mode: observe }\n  other: *w',
  'docs: &w { mode: observe }\n  other: { <<: *w, pin: false }',
  'docs: { mode: &m observe }\n  other: { mode: *m }',
  'docs: { policy: &p { tools: { a: &t { max_calls: 1 }, b: *t } } }\n  other: { policy: *p }',
])('a learned policy changes no server that refers to its own: %j', (servers) => {
  const text = `servers:\n  ${servers}\n`;
  const draft = parseDocument('tools: { c: true }');
  const { edited } = withPolicy(withServer(text, 'docs', { mode: 'enforce' }), 'docs', draft);
  const { other } = parse(text, { merge: true }).servers;
  expect(parse(edited, { merge: true }).servers).toEqual({
    docs: { mode: 'enforce', policy: draft.toJS() },
    other,
  });
});

test("an edit keeps the words of a server's command as they are spelt", () => {
  const edited = withServer('servers:\n  a:\n    command: [x, 80, 1.10, +5, 1e3, 0x1F, .5]\n', 'b', {
    mode: 'observe',
  });
  expect(edited).toContain('[x, 80, 1.10, "+5", "1e3", "0x1F", ".5"]');
});

test("one server's policy file is out of reach of the others too", async () => {
  const site = await ConfiguredSite.with();
  const policy = site.write('mail.yaml', 'tools: { send: true }');
  await site.apply({ mail: { policy }, files: allowing('count') });
  const host = await site.guard('files').initialize();
  expect((await host.call('count', { path: policy })).text).toMatch(/out of reach/);
  await host.close();
});
