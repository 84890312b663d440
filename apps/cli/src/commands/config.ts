import { existsSync } from 'node:fs';
import { parse } from 'node:path';
import { usageError } from '@actect/home/internal/errors';
import { absolutePath } from '@actect/home/internal/files';
import type { Home } from '@actect/home/internal/home';
import { HOSTS, type HostName } from '@actect/home/internal/hosts/hosts';
import { guardWords } from '@actect/home/internal/hosts/launch';
import { audienceName, entryText, placeOf } from '@actect/home/internal/hosts/printed';
import { readMandateFile } from '@actect/home/internal/mandate-file';
import { LAUNCHER } from '../launcher.js';
import { escapeInStrings, note } from '../output.js';
import type { GivenOption } from '../program/hosts.js';

interface ConfigFlags {
  readonly mandate: string;
  readonly url?: URL;
  readonly name?: string;
  readonly given: readonly GivenOption[];
}

/** The options that `connect` shares with `guard`. */
const FOR_CONNECT = ['mandate', 'aud', 'max-message-bytes'];

export async function config(
  home: Home,
  flags: ConfigFlags,
  host: HostName,
  command: string[],
): Promise<void> {
  const { url, given } = flags;
  if ((url === undefined) === (command.length === 0)) {
    throw usageError('name the server in one way: by --url URL, or by its command after "--"');
  }
  home.assertExists();
  const chain = await readMandateFile(absolutePath(flags.mandate));
  const [node, script] = LAUNCHER;
  const options = given.flatMap(wordsOf);
  let args: string[];
  if (url) {
    const misplaced = given.find(({ option }) => !FOR_CONNECT.includes(option.name()));
    if (misplaced)
      throw usageError(`${misplaced.option.long} is the guard's, so give it to "actect serve" at that URL`);
    args = [script, 'connect', url.href, '--home', home.path, ...options];
  } else {
    const chosen = given.findLast(({ option }) => option.name() === 'aud')?.text;
    const aud = await audienceName(home, chain, chosen);
    if (chosen === undefined && aud !== 'server') options.push('--aud', aud);
    const anchoredCommand = command.map(anchored);
    args = [...guardWords(home, LAUNCHER, options, anchoredCommand), ...anchoredCommand];
  }
  const name = flags.name ?? parse(flags.mandate).name;
  process.stdout.write(`${escapeInStrings(entryText(HOSTS[host], name, node, args))}\n`);
  note(`add this to ${placeOf(HOSTS[host])}, and remove any entry that runs the same server unguarded`);
  // Such a word may as well be a subcommand, as in "npm run test", so it is left as it is.
  for (const word of command.filter((word) => !looksLikePath(word) && existsSync(word))) {
    note(`if ${word} means the one in this folder, write ./${word}: the host starts the server elsewhere`);
  }
  if (home.postgres && !url) note('add ACTECT_POSTGRES_URL, and any schema, to the entry\'s "env"');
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
