// The hosts' own command lines on adopted files. ACTECT_TEST_HOSTS names the folder in which .ci/full has installed
// .ci/hosts/package.json. Only commands that need no account or network are run, each under a HOME of its own.
import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { start, stockServer } from './helpers.ts';
import { HostSite } from './host-site.ts';
import { withKey } from './remote/servers.ts';

const FOLDER = process.env.ACTECT_TEST_HOSTS;
const SERVER = stockServer('memory');

const PROGRAMS = {
  // This wrapper is its makers' way to start it when install scripts are off.
  claude: '@anthropic-ai/claude-code/cli-wrapper.cjs',
  gemini: '@google/gemini-cli/bundle/gemini.js',
  codex: '@openai/codex/bin/codex.js',
  inspector: '@modelcontextprotocol/inspector-cli/build/cli.js',
};

const QUIET_CLAUDE = {
  CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: '1',
  DISABLE_AUTOUPDATER: '1',
  DISABLE_TELEMETRY: '1',
  DISABLE_ERROR_REPORTING: '1',
  ENABLE_CLAUDEAI_MCP_SERVERS: 'false',
};

const QUIET_GEMINI = {
  general: { enableAutoUpdate: false, enableAutoUpdateNotification: false },
  privacy: { usageStatisticsEnabled: false },
  telemetry: { enabled: false },
};

const QUIET_CODEX = `check_for_update_on_startup = false
analytics.enabled = false
feedback.enabled = false
`;

function siteFor(program, env = {}) {
  const site = new HostSite();
  mkdirSync(site.env.HOME);
  Object.assign(site.env, env);
  async function host(...args) {
    const script = join(FOLDER, 'node_modules', PROGRAMS[program]);
    const run = start([process.execPath, script, ...args], { cwd: site.folder, env: site.env });
    run.child.stdin.end();
    expect(await run.exited, run.stderr).toBe(0);
    return program === 'gemini' ? run.stdout + run.stderr : run.stdout;
  }
  return { site, host };
}

describe.skipIf(!FOLDER)('the real hosts', { timeout: 240_000 }, () => {
  test('Claude Code connects to an adopted server of its default scope, and reads those of the other two', async () => {
    const { site, host } = siteFor('claude', QUIET_CLAUDE);
    site.env.CLAUDE_CONFIG_DIR = site.path('me', 'claude');
    for (const scope of ['user', 'local', 'project'])
      await host('mcp', 'add', '--scope', scope, scope, '--', ...SERVER);
    await site.adopt('claude-code');
    const list = await host('mcp', 'list');
    expect(list).toMatch(/--server local --run .* Connected/);
    // It starts these two only once a person has trusted the folder in an interactive session.
    for (const scope of ['user', 'project']) expect(list).toContain(`--server ${scope} --run`);

    await site.adopt('claude-code', '--undo');
    expect(await host('mcp', 'get', 'local')).toMatch(/^(?!.*--run).* Connected/s);
  });

  test('Claude Code and Gemini CLI connect to an adopted remote server, and expand their variables for it', async () => {
    const { url } = await withKey('hush');
    const claude = siteFor('claude', { ...QUIET_CLAUDE, KEY: 'hush' });
    const gemini = siteFor('gemini', { GEMINI_CLI_TRUST_WORKSPACE: 'true', TRACKER: 'hush' });
    claude.site.env.CLAUDE_CONFIG_DIR = claude.site.path('me', 'claude');
    gemini.site.write('me/.gemini/settings.json', JSON.stringify(QUIET_GEMINI));
    for (const [name, variable, { site, host }] of [
      ['claude-code', 'KEY', claude],
      ['gemini', 'TRACKER', gemini],
    ]) {
      await host(
        'mcp',
        'add',
        '--transport',
        'http',
        'web',
        url,
        '--header',
        `Authorization: Bearer \${${variable}}`,
      );
      await site.adopt(name);
      expect(await host('mcp', 'list')).toMatch(/--server web.* Connected/);
      // A guard whose server refuses it would be connected too.
      expect(site.read('home/ledger.jsonl')).toContain('mcp.session.initialize');
      expect(site.read('home/ledger.jsonl')).not.toContain('MCP_LOGIN_REQUIRED');
    }
  });

  test('Gemini CLI connects to adopted servers of the user and project scopes', async () => {
    const { site, host } = siteFor('gemini', { GEMINI_CLI_TRUST_WORKSPACE: 'true' });
    site.write('me/.gemini/settings.json', `// Mine\n${JSON.stringify(QUIET_GEMINI, undefined, 2)}`);
    for (const scope of ['user', 'project']) await host('mcp', 'add', '--scope', scope, scope, ...SERVER);
    await site.adopt('gemini');
    const list = await host('mcp', 'list');
    for (const scope of ['user', 'project'])
      expect(list).toMatch(new RegExp(`--server ${scope} --run .* Connected`));
  });

  test('Codex reads an adopted entry and a printed one', async () => {
    const { site, host } = siteFor('codex');
    site.env.CODEX_HOME = site.path('me', 'codex');
    site.write('me/codex/config.toml', QUIET_CODEX);
    await host('mcp', 'add', 'notes', '--env', 'KEY=value', '--', ...SERVER);
    const { url } = await withKey('hush');
    const remote = `[mcp_servers.web]\nurl = "${url}"\nhttp_headers = { Authorization = "Bearer hush" }\n`;
    site.write('me/codex/config.toml', site.read('me/codex/config.toml') + remote);
    await site.adopt('codex');
    const printed = await site.ok(
      'config',
      'codex',
      '--server',
      'notes',
      '--name',
      'printed',
      '--',
      ...SERVER,
    );
    site.write('me/codex/config.toml', site.read('me/codex/config.toml') + printed);

    const read = async (name) => JSON.parse(await host('mcp', 'get', name, '--json')).transport;
    const notes = await read('notes');
    expect(notes).toMatchObject({ env: { KEY: 'value' }, args: (await read('printed')).args });
    expect(notes.args.slice(-5)).toEqual(['--server', 'notes', '--run', ...SERVER]);
    expect((await site.hostOn(notes).call('read_graph')).text).toContain('entities');
    expect((await site.hostOn(await read('web')).call('count')).text).toBe('1');
  });

  test('Inspector 0.15 lists the tools of an adopted entry, and could not if it held "--"', async () => {
    const { site, host } = siteFor('inspector');
    const [command, ...args] = SERVER;
    site.write('mcp.json', JSON.stringify({ mcpServers: { notes: { command, args } } }));
    await site.adopt('cursor', '--file', 'mcp.json');
    const list = () => host('--cli', '--config', 'mcp.json', '--server', 'notes', '--method', 'tools/list');
    expect(await list()).toContain('read_graph');
    site.write('mcp.json', site.read('mcp.json').replace('"--run"', '"--"'));
    await expect(list()).rejects.toThrow('Method is required');
  });
});
