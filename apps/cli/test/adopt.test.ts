import {
  chmodSync,
  existsSync,
  lstatSync,
  readdirSync,
  readFileSync,
  rmSync,
  statSync,
  symlinkSync,
} from 'node:fs';
import { Home } from '@actect/home/internal/home';
import { adoptHost } from '@actect/home/internal/hosts/adopt';
import { describe, expect, test } from 'vitest';
import { LAUNCHER } from '../dist/launcher.js';
import { BIN, PROBE } from './helpers.ts';
import { HostSite } from './host-site.ts';

const FILE = 'me/.cursor/mcp.json';
const json = (mcpServers, rest = {}) => JSON.stringify({ ...rest, mcpServers }, undefined, 2);
const probe = (rest = {}) => ({ command: PROBE[0], args: [PROBE[1]], ...rest });
const failure = (pattern) => expect.objectContaining({ code: 2, stderr: expect.stringMatching(pattern) });

function siteWith(servers) {
  const site = new HostSite();
  site.write(FILE, json(servers));
  return site;
}

test("an adopted server runs as before, and the host's secrets are only in the backup", async () => {
  const docs = probe({
    args: [PROBE[1], '--token', 'hush-1'],
    env: { KEY: 'hush-2' },
    cwd: '/',
    disabled: false,
  });
  const site = siteWith({ docs, web: { url: 'https://example.org/sse?key=hush-3' } });
  const original = site.read(FILE);
  const { stdout, stderr } = await site.run('adopt', 'cursor', '--yes');
  expect(stdout).toMatch(
    /web: left alone, since it uses the older HTTP\+SSE.*kept for 7d.*may hold secrets/s,
  );
  const entry = site.entries(FILE).docs;
  const args = [BIN, 'guard', '--home', site.home, '--server', 'docs', '--run', PROBE[0], ...docs.args];
  expect(entry).toEqual({ ...docs, command: process.execPath, args });
  expect(site.servers()).toEqual({ docs: { mode: 'observe', keep_requests: '7d' } });

  const host = site.hostOn(entry);
  expect((await host.call('count')).text).toBe('1');
  await host.close();
  expect(stdout + stderr).not.toContain('hush');
  const files = readdirSync(site.home, { recursive: true }).map((name) => site.path('home', name));
  const holders = files.filter((file) => statSync(file).isFile() && readFileSync(file).includes('hush'));
  expect(holders).toEqual([expect.stringMatching(/\.backup$/)]);
  if (process.platform !== 'win32') expect(statSync(holders[0]).mode & 0o777).toBe(0o600);

  await site.ok('adopt', 'cursor', '--undo', '--yes');
  expect(site.read(FILE)).toBe(original);
  expect(existsSync(holders[0])).toBe(false);
  expect(await site.ok('adopt', 'cursor', '--undo', '--yes')).toMatch(/^Nothing to undo/);
});

test('without an answer it shows the change, and makes neither that nor a home', async () => {
  const site = siteWith({ docs: probe() });
  const original = site.read(FILE);
  const run = await site.run('adopt', 'cursor');
  expect(run).toEqual(failure(/add --yes/));
  expect(run.stdout).toContain('docs: "actect guard --server docs" goes in front');
  expect([site.read(FILE), existsSync(site.home)]).toEqual([original, false]);
});

test('a second run changes nothing, and a third takes the server that was added', async () => {
  const site = siteWith({ docs: probe() });
  await site.adopt('cursor');
  const state = () => [FILE, 'home/actect.yaml', 'home/applied.json'].map((file) => site.read(file));
  const before = state();
  expect(await site.ok('adopt', 'cursor')).toMatch(/docs: adopted already\nNothing to change/);
  expect(state()).toEqual(before);

  site.write(FILE, json({ ...site.entries(FILE), mail: probe() }));
  await site.adopt('cursor');
  expect(site.applied()).toEqual([
    JSON.parse(before[2]).servers[0],
    expect.objectContaining({ name: 'mail' }),
  ]);
  await site.adopt('cursor', '--undo');
  expect(site.read(FILE)).toBe(json({ docs: probe(), mail: probe() }));
});

test("undoing keeps the user's edits, also those inside an adopted entry", async () => {
  const site = siteWith({ docs: probe({ args: [PROBE[1], 'old-token'] }), gone: probe() });
  await site.adopt('cursor');
  const { docs } = site.entries(FILE);
  site.write(
    FILE,
    json({ renamed: docs, own: probe() }, { theme: 'dark' }).replace('old-token', 'new-token'),
  );
  expect(await site.adopt('cursor', '--undo')).toContain('those edits stay');
  expect(site.read(FILE)).toBe(
    json({ renamed: probe({ args: [PROBE[1], 'new-token'] }), own: probe() }, { theme: 'dark' }),
  );
});

test('it signs no edit of actect.yaml but its own, and keeps the comments there', async () => {
  const site = siteWith({ docs: probe() });
  await site.ok('init');
  site.write(
    'home/actect.yaml',
    'servers:\n  kept: { policy: { version: 2, tools: { a: {} } } }\n  dropped:\n',
  );
  await site.ok('apply', '--yes');
  const before = site.applied();
  site.write('home/actect.yaml', '# Mine\nservers:\n  kept: { mode: observe }\n  draft: { mode: observe }\n');
  await site.adopt('cursor');
  expect(site.applied()).toEqual([...before, expect.objectContaining({ name: 'docs' })]);
  expect(site.read('home/actect.yaml')).toMatch(/^# Mine\n.*draft.*docs/s);
});

test("an entry takes up the policy that was written for it, which is shown, and never another command's", async () => {
  const site = siteWith({ docs: probe(), mail: probe() });
  await site.ok('init');
  site.write(
    'home/actect.yaml',
    'servers:\n  docs: { policy: { version: 2, tools: { count: {} } } }\n  mail: { command: [other] }\n',
  );
  expect(await site.adopt('cursor')).toMatch(/not applied yet:\ndocs: added\n.*may call count/s);
  expect(site.applied().map(({ name, settings }) => [name, settings.mode])).toEqual([
    ['docs', 'enforce'],
    ['mail-cursor', 'observe'],
  ]);
});

test('servers of one name get a policy each, and get it back after an undo', async () => {
  const site = siteWith({ docs: probe() });
  site.write(
    'me/.claude.json',
    json({ docs: probe() }, { projects: { '/a': { mcpServers: { docs: probe() } }, '/b': {} } }),
  );
  site.write('.mcp.json', json({ docs: probe() }));
  await site.adopt('cursor');
  expect(await site.adopt('claude-code')).toMatch(/docs \(in \/a\).*\.mcp\.json\n.*do not commit/s);
  const names = ['docs', 'docs-claude-code', 'docs-claude-code-2', 'docs-claude-code-3'];
  expect(Object.keys(site.servers())).toEqual(names);

  const adopted = site.read('.mcp.json');
  await site.adopt('claude-code', '--undo', '--file', '.mcp.json');
  expect([site.read('.mcp.json'), site.read('me/.claude.json')]).toEqual([
    json({ docs: probe() }),
    expect.stringContaining('--run'),
  ]);
  await site.adopt('claude-code');
  expect([site.read('.mcp.json'), Object.keys(site.servers())]).toEqual([adopted, names]);
});

test('a new entry does not share the server of one that was renamed', async () => {
  const site = siteWith({ docs: probe() });
  await site.adopt('cursor');
  site.write(FILE, json({ older: site.entries(FILE).docs, docs: probe() }));
  await site.adopt('cursor');
  expect(Object.keys(site.servers())).toEqual(['docs', 'docs-cursor']);
});

test('entries that cannot be guarded, or are guarded already, are named and left alone', async () => {
  const site = new HostSite();
  const servers = {
    released: {
      command: 'node',
      args: ['/lib/actect/bin/actect.js', 'guard', '--mandate', 'm.act', '--', 'x'],
    },
    fetched: { command: 'npx', args: ['-y', 'actect@0.1.0', 'connect', 'https://example.org'] },
    elsewhere: { command: 'actect', args: ['guard', '--home', '/other', '--server', 'a', '--run', 'x'] },
    remote: { command: 'x', httpUrl: 'https://example.org' },
    older: { type: 'sse', url: 'https://example.org/mcp' },
    socket: { type: 'http', url: 'unix:///run/mcp.sock' },
    client: { url: 'https://example.org/mcp', oauth: { clientId: 'mine' } },
    fields: { url: 'https://example.org/mcp', headers: { a: null } },
    boxed: probe({ sandboxEnabled: true }),
    line: { command: 'npx -y server' },
    spaced: { command: 'npx ' },
    odd: { command: 'x', args: 'y' },
    empty: null,
  };
  site.write('file.json', JSON.stringify({ servers }));
  const stdout = await site.adopt('vscode', '--file', 'file.json');
  expect([...stdout.matchAll(/(\w+): left alone/g)].map(([, name]) => name)).toEqual(Object.keys(servers));
  expect(stdout).toMatch(/spaced: .*spaces around it/);
  expect([site.read('file.json'), existsSync(site.home)]).toEqual([JSON.stringify({ servers }), false]);
});

test('an entry outlasts an upgrade of Node and the loss of the home', async () => {
  const site = siteWith({ docs: probe() });
  await site.adopt('cursor');
  const adopted = site.read(FILE);
  site.write(FILE, adopted.replace(JSON.stringify(process.execPath), '"/gone/node"'));
  rmSync(site.home, { recursive: true });
  await site.adopt('cursor');
  expect([site.read(FILE), Object.keys(site.servers())]).toEqual([adopted, ['docs']]);
  await site.adopt('cursor', '--undo');
  expect(site.read(FILE)).toBe(json({ docs: probe() }));
});

test.skipIf(process.platform === 'win32')('a link stays a link, and its target keeps its mode', async () => {
  const site = new HostSite();
  chmodSync(site.write('dotfiles/mcp.json', json({ docs: probe() })), 0o664);
  symlinkSync('dotfiles/mcp.json', site.path('link.json'));
  for (const flags of [[], ['--undo']]) {
    await site.adopt('cursor', '--file', 'link.json', ...flags);
    expect(site.read('dotfiles/mcp.json').includes('--run')).toBe(flags.length === 0);
    expect([
      lstatSync(site.path('link.json')).isSymbolicLink(),
      statSync(site.path('link.json')).mode & 0o777,
    ]).toEqual([true, 0o664]);
  }
  expect(readdirSync(site.path('dotfiles'))).toEqual(['mcp.json']);
});

describe('a host that saves its file while the question is open', () => {
  function adoptWhile(site, text) {
    const confirm = () => Boolean(site.write(FILE, text));
    return adoptHost(new Home({ home: site.home }), 'cursor', {
      launcher: LAUNCHER,
      file: site.path(FILE),
      show() {},
      confirm,
    });
  }

  test('keeps what it saved', async () => {
    const site = siteWith({ docs: probe() });
    await adoptWhile(site, json({ docs: probe() }, { starts: 2 }));
    expect(site.read(FILE)).toMatch(/"starts": 2.*--run/s);
  });

  test('stops the command if it changed a server', async () => {
    const site = siteWith({ docs: probe() });
    const saved = json({ docs: { command: 'other' } });
    await expect(adoptWhile(site, saved)).rejects.toMatchObject({ code: 'CLI_FILE_UNWRITABLE' });
    expect(site.read(FILE)).toBe(saved);
  });
});

test.each([
  ['cursor', '{\n"mcpServers": {"a": {"command": "hush" "args": []}}}', /line 2: comma expected/],
  ['cursor', '{“mcpServers”: {}}', /line 1: .*curly quotes/],
  ['cursor', '{\u00a0"mcpServers": {}}', /no-break spaces/],
  ['cursor', '```json\n{}\n```', /remove the ```/],
  ['cursor', '{"mcpServers": [{"command": "hush"}]}', /servers by name, not a list/],
  ['cursor', `{"history": ${'['.repeat(100_000)}`, /nested too deeply/],
  ['cursor', Buffer.from('\ufeff{}', 'utf16le'), /save it as UTF-8/],
  ['codex', '[mcp_servers.a]\ncommand = hush', /line 2: /],
  ['codex', '[mcp_servers.a]\ncommand = “hush”', /line 2: .*curly quotes/],
])(
  'a file of %s that it cannot read is named with the cause, and not quoted (%#)',
  async (host, text, pattern) => {
    const site = new HostSite();
    const run = await site.run('adopt', host, '--yes', '--file', site.write('file', text));
    expect(run).toEqual(failure(pattern));
    expect(run.stderr).toMatch(/^(?!.*hush).*CLI_FILE_MALFORMED/s);
  },
);

test('a host with no file gets the places that were tried', async () => {
  expect(await new HostSite().run('adopt', 'gemini')).toEqual(
    failure(/settings\.json and no .*--file.*CLI_FILE_UNREADABLE/),
  );
});

test.each(['', '{}', '{"mcpServers": {'])(
  'undoing keeps and names the backup of a file that became %j',
  async (text) => {
    const site = siteWith({ docs: probe() });
    const original = site.read(FILE);
    await site.adopt('cursor');
    site.write(FILE, text);
    const { stdout, stderr } = await site.run('adopt', 'cursor', '--undo', '--yes');
    expect(stdout).not.toContain('Undone');
    const [, backup] = /copy its backup (.*\.backup)/.exec(stderr);
    expect([site.read(FILE), readFileSync(backup, 'utf8')]).toEqual([text, original]);

    site.write(FILE, original);
    await site.adopt('cursor', '--undo');
    expect([site.read(FILE), existsSync(backup)]).toEqual([original, false]);
  },
);

test.each([
  ['ttl: 3650d', /Lasts: 3650d/],
  ['on_pending: tell-me', /run tell-me/],
  ['ttl: 30d', /^(?!.*not applied yet)/s],
])(
  'a new server takes "%s" from the top of actect.yaml only if that is shown, or the default',
  async (line, shown) => {
    const site = siteWith({ docs: probe() });
    await site.ok('init');
    site.write('home/actect.yaml', `${line}\nservers:\n`);
    expect(await site.adopt('cursor')).toMatch(shown);
  },
);
