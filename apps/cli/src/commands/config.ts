import { existsSync } from 'node:fs';
import { parse } from 'node:path';
import querystring from 'node:querystring';
import { readSnapshot, requireServer } from '@actect/home/internal/config/snapshot';
import { usageError } from '@actect/home/internal/errors';
import { absolutePath } from '@actect/home/internal/files';
import type { Home } from '@actect/home/internal/home';
import { HOSTS, type HostName } from '@actect/home/internal/hosts/hosts';
import { guardWords, pathOption } from '@actect/home/internal/hosts/launch';
import { audienceName, entryText, placeOf } from '@actect/home/internal/hosts/printed';
import { type HeldChain, readMandateFile } from '@actect/home/internal/mandate-file';
import { LAUNCHER } from '../launcher.js';
import { escapeInStrings, note } from '../output.js';
import type { GivenOption } from '../program/hosts.js';

interface ConfigFlags {
  readonly mandate?: string;
  readonly server?: string;
  readonly url?: URL;
  readonly upstream?: URL;
  readonly name?: string;
  readonly given: readonly GivenOption[];
}

/** The options that `connect` shares with `guard`. */
const FOR_CONNECT = ['mandate', 'aud', 'hold', 'header', 'max-message-bytes'];

export async function config(
  home: Home,
  flags: ConfigFlags,
  host: HostName,
  command: string[],
): Promise<void> {
  const { url, server, mandate } = flags;
  if (server === undefined && mandate === undefined && !url)
    throw usageError('give --server NAME, --mandate FILE or --url URL');
  const ways = [url, flags.upstream, command[0]].filter((way) => way !== undefined).length;
  if (ways > 1 || (ways === 0 && server === undefined)) {
    throw usageError(
      'name the server in one way: by --url URL, by --upstream URL, or by its command after "--"',
    );
  }
  home.assertExists();
  const chain = mandate === undefined ? undefined : await readMandateFile(absolutePath(mandate));
  const args = url
    ? connectArgs(home, url, flags)
    : await guardArgs(home, chain, flags, command.map(anchored));
  const name = flags.name ?? server ?? (mandate === undefined ? serverAt(url as URL) : parse(mandate).name);
  process.stdout.write(`${escapeInStrings(entryText(HOSTS[host], name, LAUNCHER[0], args))}\n`);
  note(`add this to ${placeOf(HOSTS[host])}, and remove any entry that runs the same server unguarded`);
  // Such a word may as well be a subcommand, as in "npm run test", so it is left as it is.
  for (const word of command.filter((word) => !looksLikePath(word) && existsSync(word))) {
    note(`if ${word} means the one in this folder, write ./${word}: the host starts the server elsewhere`);
  }
  if (home.postgres && !url) note('add ACTECT_POSTGRES_URL, and any schema, to the entry\'s "env"');
}

/** The name in the URL of a server of `serve --all`. */
function serverAt({ pathname }: URL): string {
  const [, name] = /\/([^/]+)\/mcp\/?$/.exec(pathname) ?? [];
  if (name !== undefined) return querystring.unescape(name);
  throw usageError('a server of "actect serve --all" is at /NAME/mcp; for any other, give --mandate FILE');
}

function connectArgs(home: Home, url: URL, { given }: ConfigFlags): string[] {
  const misplaced = given.find(({ option }) => !FOR_CONNECT.includes(option.name()));
  if (misplaced)
    throw usageError(
      `${misplaced.option.long} is the guard's, and with --url the guard is "actect serve" there`,
    );
  return [LAUNCHER[1], 'connect', url.href, '--home', home.path, ...given.flatMap(wordsOf)];
}

async function guardArgs(
  home: Home,
  chain: HeldChain | undefined,
  { server = '', given }: ConfigFlags,
  command: string[],
): Promise<string[]> {
  const options = given.flatMap(wordsOf);
  if (chain) {
    const chosen = given.findLast(({ option }) => option.name() === 'aud')?.text;
    const aud = await audienceName(home, chain, chosen);
    if (chosen === undefined && aud !== 'server') options.push('--aud', aud);
    return [...guardWords(home, LAUNCHER, options, command), ...command];
  }
  const { settings } = requireServer(home, await readSnapshot(home), server);
  if (command.length > 0 || settings.url)
    return [...guardWords(home, LAUNCHER, options, command), ...command];
  if (!settings.command)
    throw usageError(`${server} has no "command" in ${home.configPath}, so give it after "--"`);
  return [...guardWords(home, LAUNCHER, options, []), ...pathOption(LAUNCHER, settings.command)];
}

/** The host starts the entry in a folder of its own, so an option's path becomes absolute. */
function wordsOf({ option, text }: GivenOption): string[] {
  const flag = option.long as string;
  if (text === undefined) return [flag];
  return [flag, /<(file|path|dir)>/.test(option.flags) ? absolutePath(text) : text];
}

/** A word that looks like a relative path, and is one, becomes absolute. */
function anchored(word: string): string {
  return looksLikePath(word) && existsSync(word) ? absolutePath(word) : word;
}

function looksLikePath(word: string): boolean {
  return /[./\\]/.test(word);
}
