// The words by which a host starts a guard. Every path is absolute, since a host has a folder and a PATH of its own.
import { basename, dirname, isAbsolute } from 'node:path';
import which from 'which';
import type { Home } from '../home.js';
import { RUN } from './hosts.js';

/** Node, and the script of the `actect` command. */
export type Launcher = readonly [node: string, script: string];

/** Every host has these on its PATH. */
const SYSTEM_FOLDERS = ['/usr/bin', '/bin'];

/** The words that go between Node and the server's own command. */
export function guardWords(
  home: Home,
  launcher: Launcher,
  options: readonly string[],
  command: readonly string[],
): string[] {
  const words = [launcher[1], 'guard', '--home', home.path, ...options];
  if (command.length === 0) return words;
  // Node takes --env-file for itself wherever that stands before a "--", even after the script.
  const needsDashes = command.some((word) => word.startsWith('--env-file'));
  return [...words, ...pathOption(launcher, command), needsDashes ? '--' : RUN];
}

/** A desktop host's PATH lacks what a shell's profile adds. The guard knows Node's folder, and is told of any other. */
export function pathOption([node]: Launcher, [program = '']: readonly string[]): string[] {
  const found = program === basename(program) ? which.sync(program, { nothrow: true }) : null;
  if (found === null || !isAbsolute(found)) return [];
  return [dirname(node), ...SYSTEM_FOLDERS].includes(dirname(found)) ? [] : ['--path', dirname(found)];
}

/** What an entry that already starts `actect guard` or `actect connect` says. */
export interface GuardedLaunch {
  readonly home: string | undefined;
  readonly server: string | undefined;
  /** The index of the word that names `actect`. */
  readonly script: number;
  /** The index of the word that names the server's own program, if the entry has one. */
  readonly program: number | undefined;
}

/** `words` are an entry's command and arguments. They may start `actect` by itself, through Node or through `npx`. */
export function readLaunch(words: readonly string[]): GuardedLaunch | undefined {
  const script = words.findIndex((word) => /(^|[/\\])actect(\.js|\.cmd|@[^/\\]+)?$/.test(word));
  const separator = words.findIndex((word, index) => index > script && (word === '--' || word === RUN));
  const own = words.slice(script + 1, separator === -1 ? undefined : separator);
  if (script === -1 || !own.some((word) => word === 'guard' || word === 'connect')) return undefined;
  const option = (name: string) => (own.includes(name) ? own[own.indexOf(name) + 1] : undefined);
  const program = separator !== -1 && separator + 1 < words.length ? separator + 1 : undefined;
  return { home: option('--home'), server: option('--server'), script, program };
}
