import { chmodSync, mkdirSync } from 'node:fs';
import { delimiter, dirname, join } from 'node:path';
import { HOSTS } from '@actect/home/internal/hosts/hosts';
import { describe, expect, test } from 'vitest';
import { Host, PROBE, Site, start } from './helpers.js';

const site = await Site.create();
await site.grant('probe.act', '--allow', 'count');
await site.grant('notes.act', '--allow', 'count', '--aud', 'notes');
await site.grant('both.act', '--allow', 'count', '--aud', 'notes', '--aud', 'mail');

async function entryFor(...args) {
  return Object.values(JSON.parse(await site.ok('config', 'cursor', ...args)).mcpServers)[0];
}

const hostOn = ({ command, args }, env = {}) => new Host(start([command, ...args], { cwd: '/', env }));

test("an entry has the mandate's audience and the guard's flags, with paths that hold anywhere", async () => {
  const flags = ['--observe', '--keep-requests', '7d', '--protect', 'a', '--protect=b'];
  const entry = await entryFor('--mandate', 'notes.act', ...flags, '--', ...PROBE);
  expect(entry.args.slice(1)).toEqual([
    ...[
      'guard',
      '--home',
      site.home,
      '--mandate',
      site.path('notes.act'),
      '--observe',
      '--keep-requests',
      '7d',
    ],
    ...['--protect', site.path('a'), '--protect', site.path('b'), '--aud', 'notes', '--run', ...PROBE],
  ]);
  expect((await hostOn(entry).call('count')).text).toBe('1');
});

test('an entry for a server of actect.yaml needs only its name', async () => {
  site.write(
    'home/actect.yaml',
    JSON.stringify({ servers: { docs: { command: PROBE, mode: 'observe' }, bare: {} } }),
  );
  await site.ok('apply', '--yes');
  expect((await hostOn(await entryFor('--server', 'docs')).call('count')).text).toBe('1');
  expect((await site.run('config', 'cursor', '--server', 'bare')).stderr).toContain('bare has no "command"');
});

test.each([
  ['--server absent', /no server named "absent"/],
  ['--server docs --observe', /cannot be used with/],
  ['--mandate both.act -- server', /is for notes and mail; say with --aud/],
  ['--mandate notes.act --aud mail -- server', /is for notes, not for "mail"/],
  ['--mandate probe.act --observe --url https://example.org/mcp', /--observe is the guard's/],
  ['--mandate probe.act --keep-requests soon -- server', /Give a duration/],
])('"config %s" prints no entry that would fail', async (line, pattern) => {
  const stderr = expect.stringMatching(pattern);
  expect(await site.run('config', 'cursor', ...line.split(' '))).toEqual({ code: 2, stdout: '', stderr });
});

test.skipIf(process.platform === 'win32')(
  "an entry finds a program, and that finds Node, on a host's bare PATH",
  async () => {
    const program = site.write('tools/launch', `#!/usr/bin/env node\nimport(${JSON.stringify(PROBE[1])});\n`);
    chmodSync(program, 0o755);
    site.env.PATH = `${dirname(program)}${delimiter}${site.env.PATH}`;
    const entry = await entryFor(
      '--mandate',
      'probe.act',
      '--',
      'launch',
      '--home',
      'its-own',
      '--',
      '--run',
    );
    expect((await hostOn(entry, { PATH: site.path('nothing') }).call('count')).text).toBe('1');
  },
);

test("Node does not take a server's --env-file for its own", async () => {
  const entry = await entryFor(
    '--mandate',
    'probe.act',
    '--',
    PROBE[0],
    '--',
    PROBE[1],
    '--env-file',
    'absent',
  );
  expect((await hostOn(entry).call('count')).text).toBe('1');
});

test("Codex's entry is TOML", async () => {
  const text = await site.ok('config', 'codex', '--mandate', 'probe.act', '--name', 'my docs', '--', 'a"b');
  expect(text).toMatch(/^\[mcp_servers\."my docs"\]\ncommand = ".*"\nargs = \[".*", "--run", "a\\"b"\]\n$/);
});

describe("a host's own files", () => {
  const userHome = site.path('me');
  const at = (...names) => join(userHome, ...names);
  const DESKTOP = 'Claude/claude_desktop_config.json';
  mkdirSync(at('Local/Packages/Claude_pzs8sxrjxfjjc'), { recursive: true });
  mkdirSync(at('Local/Packages/Other'));
  mkdirSync(at('portable/user-data/User/profiles/5a1'), { recursive: true });
  site.write('me/older/.config.json', '{}');

  test.each([
    ['claude-desktop', 'darwin', {}, [`Library/Application Support/${DESKTOP}`]],
    ['claude-desktop', 'linux', {}, [`.config/${DESKTOP}`]],
    [
      'claude-desktop',
      'win32',
      { APPDATA: 'Roaming', LOCALAPPDATA: 'Local' },
      [`Local/Packages/Claude_pzs8sxrjxfjjc/LocalCache/Roaming/${DESKTOP}`, `Roaming/${DESKTOP}`],
    ],
    ['claude-code', 'linux', {}, ['.claude.json']],
    ['claude-code', 'linux', { CLAUDE_CONFIG_DIR: 'work' }, ['work/.claude.json']],
    ['claude-code', 'linux', { CLAUDE_CONFIG_DIR: 'older' }, ['older/.config.json']],
    ['cursor', 'win32', {}, ['.cursor/mcp.json']],
    ['vscode', 'linux', { XDG_CONFIG_HOME: 'xdg' }, ['xdg/Code/User/mcp.json']],
    ['vscode', 'win32', {}, ['AppData/Roaming/Code/User/mcp.json']],
    [
      'vscode',
      'darwin',
      { VSCODE_PORTABLE: 'portable' },
      ['portable/user-data/User/mcp.json', 'portable/user-data/User/profiles/5a1/mcp.json'],
    ],
    ['codex', 'darwin', {}, ['.codex/config.toml']],
    ['codex', 'darwin', { CODEX_HOME: 'codex' }, ['codex/config.toml']],
    ['gemini', 'linux', { GEMINI_CLI_HOME: 'job' }, ['job/.gemini/settings.json']],
  ])('%s on %s with %o', (host, platform, folders, files) => {
    const env = Object.fromEntries(Object.entries(folders).map(([name, folder]) => [name, at(folder)]));
    expect(HOSTS[host].userFiles({ platform, env, userHome })).toEqual(files.map((file) => at(file)));
  });
});
