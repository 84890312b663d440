// The hosts that we know: the programs that start MCP servers for an agent, and where each lists its servers.
import { existsSync, readdirSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';

/**
 * Stands for `--` in a host's entry. MCP's Inspector 0.15 puts its own options after the entry's arguments,
 * and then reads none that follows a `--`.
 */
export const RUN = '--run';

/** What decides where a host keeps its files. */
export interface Machine {
  readonly platform: NodeJS.Platform;
  readonly env: NodeJS.ProcessEnv;
  readonly userHome: string;
}

export interface Host {
  readonly syntax: 'json' | 'toml';
  /** The paths to the objects that list servers by name, with `*` for any member. A printed entry goes in the first. */
  readonly lists: readonly [readonly [string], ...(readonly string[])[]];
  /** What a printed entry needs besides its command. */
  readonly members?: Readonly<Record<string, string>>;
  /** The files that hold for all of the user's projects. They need not exist. */
  userFiles(machine: Machine): string[];
  /** The file that holds for one project, from the project's folder. */
  readonly projectFile?: string;
}

export const HOSTS = {
  'claude-desktop': {
    syntax: 'json',
    lists: [['mcpServers']],
    userFiles: (machine) =>
      [...packagedSettings(machine), settingsFolder(machine)].map((folder) =>
        join(folder, 'Claude', 'claude_desktop_config.json'),
      ),
  },
  'claude-code': {
    syntax: 'json',
    // The second is the "local" scope, where "claude mcp add" puts a server by default.
    lists: [['mcpServers'], ['projects', '*', 'mcpServers']],
    userFiles({ env, userHome }) {
      const older = join(env.CLAUDE_CONFIG_DIR || join(userHome, '.claude'), '.config.json');
      return [existsSync(older) ? older : join(env.CLAUDE_CONFIG_DIR || userHome, '.claude.json')];
    },
    projectFile: '.mcp.json',
  },
  cursor: {
    syntax: 'json',
    lists: [['mcpServers']],
    userFiles: ({ userHome }) => [join(userHome, '.cursor', 'mcp.json')],
    projectFile: '.cursor/mcp.json',
  },
  vscode: {
    syntax: 'json',
    // The others are for --file: the format that it shares with Copilot, and an older settings.json.
    lists: [['servers'], ['mcpServers'], ['mcp', 'servers']],
    members: { type: 'stdio' },
    userFiles(machine) {
      const { VSCODE_PORTABLE: portable, VSCODE_APPDATA: appData } = machine.env;
      const data = portable ? join(portable, 'user-data') : join(appData || settingsFolder(machine), 'Code');
      const user = join(data, 'User');
      return [user, ...foldersIn(join(user, 'profiles'))].map((profile) => join(profile, 'mcp.json'));
    },
    projectFile: '.vscode/mcp.json',
  },
  codex: {
    syntax: 'toml',
    lists: [['mcp_servers']],
    userFiles: ({ env, userHome }) => [join(env.CODEX_HOME || join(userHome, '.codex'), 'config.toml')],
    projectFile: '.codex/config.toml',
  },
  gemini: {
    syntax: 'json',
    lists: [['mcpServers']],
    userFiles: ({ env, userHome }) => [join(env.GEMINI_CLI_HOME || userHome, '.gemini', 'settings.json')],
    projectFile: '.gemini/settings.json',
  },
} as const satisfies Record<string, Host>;

export type HostName = keyof typeof HOSTS;

export function thisMachine(): Machine {
  return { platform: process.platform, env: process.env, userHome: homedir() };
}

/** Where an Electron application keeps its settings. */
function settingsFolder({ platform, env, userHome }: Machine): string {
  if (platform === 'win32') return env.APPDATA || join(userHome, 'AppData', 'Roaming');
  if (platform === 'darwin') return join(userHome, 'Library', 'Application Support');
  return env.XDG_CONFIG_HOME || join(userHome, '.config');
}

/** Windows gives an application that was installed as an MSIX package its own copy of %APPDATA%. */
function packagedSettings({ platform, env, userHome }: Machine): string[] {
  if (platform !== 'win32') return [];
  const packages = join(env.LOCALAPPDATA || join(userHome, 'AppData', 'Local'), 'Packages');
  return foldersIn(packages, 'Claude_').map((folder) => join(folder, 'LocalCache', 'Roaming'));
}

function foldersIn(parent: string, prefix = ''): string[] {
  const names = existsSync(parent) ? readdirSync(parent).sort() : [];
  return names.filter((name) => name.startsWith(prefix)).map((name) => join(parent, name));
}
