import { existsSync } from 'node:fs';
import { parse } from 'node:path';
import { fileURLToPath } from 'node:url';
import { usageError } from '@actect/home/internal/errors';
import { absolutePath } from '@actect/home/internal/files';
import type { Home } from '@actect/home/internal/home';
import { readMandateFile } from '@actect/home/internal/mandate-file';
import { note, printJson } from '../output.js';
import type { Host } from '../program/relays.js';

const FORMATS: Record<Host, { member: string; place: string; entry?: object }> = {
  'claude-desktop': {
    member: 'mcpServers',
    place: 'claude_desktop_config.json (Settings, Developer, Edit Config)',
  },
  'claude-code': { member: 'mcpServers', place: '.mcp.json in the project' },
  cursor: { member: 'mcpServers', place: '~/.cursor/mcp.json, or .cursor/mcp.json in the project' },
  vscode: { member: 'servers', place: '.vscode/mcp.json in the workspace', entry: { type: 'stdio' } },
};

interface ConfigFlags {
  readonly mandate: string;
  readonly url?: URL;
  readonly aud?: string;
  readonly name?: string;
}

/** Every path is absolute, since a host starts its servers in a folder and with a PATH of its own. */
export async function config(home: Home, flags: ConfigFlags, host: Host, command: string[]): Promise<void> {
  const { url, aud } = flags;
  if ((url === undefined) === (command.length === 0)) {
    throw usageError('name the server in one way: by --url URL, or by its command after "--"');
  }
  home.assertExists();
  const mandate = absolutePath(flags.mandate);
  await readMandateFile(mandate);

  const options = ['--home', home.path, '--mandate', mandate, ...(aud === undefined ? [] : ['--aud', aud])];
  const args = url
    ? ['connect', url.href, ...options]
    : ['guard', ...options, '--', ...command.map(anchored)];
  const { member, place, entry } = FORMATS[host];
  const script = fileURLToPath(new URL('../../bin/actect.js', import.meta.url));
  const name = flags.name ?? parse(mandate).name;
  printJson({ [member]: { [name]: { ...entry, command: process.execPath, args: [script, ...args] } } });
  note(`add this to ${place}, and remove any entry that runs the same server unguarded`);
  // Such a word may as well be a subcommand, as in "npm run test", so it is left as it is.
  for (const word of command.filter((word) => !looksLikePath(word) && existsSync(word))) {
    note(`if ${word} means the one in this folder, write ./${word}: the host starts the server elsewhere`);
  }
  if (home.postgres && !url) note('add ACTECT_POSTGRES_URL, and any schema, to the entry\'s "env"');
}

/** A word that looks like a relative path, and is one, becomes absolute. */
function anchored(word: string): string {
  return looksLikePath(word) && existsSync(word) ? absolutePath(word) : word;
}

function looksLikePath(word: string): boolean {
  return /[./\\]/.test(word);
}
