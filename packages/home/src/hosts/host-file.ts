// One file of a host, and the servers that it lists.
import { accessSync, constants, existsSync, realpathSync, statSync } from 'node:fs';
import { dirname, isAbsolute } from 'node:path';
import { CliError, messageOf } from '../errors.js';
import { absolutePath, malformedFile, readExactText, replaceFile, writing } from '../files.js';
import type { CommandTrees } from './edits.js';
import { HOSTS, type Host, type HostName, thisMachine } from './hosts.js';
import { adoptedUrlIn, obstacleIn, urlIn } from './remote-entries.js';
import { parseSyntax, type Tree } from './syntax.js';

const WHAT = "the host's file";

/** Claude Code keeps its history in the file that lists its servers. */
const MAX_HOST_FILE_BYTES = 64 * 1024 * 1024;

interface Named {
  /** The host's name for the server. */
  readonly name: string;
  /** Tells the entry from the file's others, which may share its name. */
  readonly id: string;
  /** The project that it holds for, in a file that lists several. */
  readonly project: string | undefined;
}

export interface CommandEntry extends Named, CommandTrees {
  readonly kind: 'command';
  /** The program and its arguments. They may hold secrets. */
  readonly words: readonly string[];
  /** Set for a remote server that `adopt` has put a guard in front of. */
  readonly url: string | undefined;
  readonly members: NonNullable<Tree['members']>;
}

export interface RemoteEntry extends Named {
  readonly kind: 'remote';
  /** As it is written, with any secret and any of the host's variables. */
  readonly url: string;
  readonly members: NonNullable<Tree['members']>;
}

/** An entry that no guard can be put in front of. */
export interface OtherEntry extends Named {
  readonly kind: 'unusable';
  readonly reason: string;
}

export type Entry = CommandEntry | RemoteEntry | OtherEntry;

export function readHostFile(path: string): string {
  return readExactText(path, WHAT, MAX_HOST_FILE_BYTES);
}

export function entriesOf(host: Host, path: string, text: string): Entry[] {
  try {
    const root = parseSyntax(text, host);
    return host.lists.flatMap((list) =>
      treesAt(root, [...list, '*']).map(([names, tree]) => ({
        name: names.at(-1) as string,
        id: JSON.stringify(names),
        project: names[list.indexOf('*')],
        ...classify(tree),
      })),
    );
  } catch (error) {
    throw malformedFile(
      path,
      WHAT,
      error instanceof RangeError ? 'it is nested too deeply' : messageOf(error),
    );
  }
}

function treesAt(tree: Tree, [step, ...rest]: readonly string[], names: string[] = []): [string[], Tree][] {
  if (step === undefined) return [[names, tree]];
  if (tree.items && rest.length === 0)
    throw new Error(`${names.at(-1)} should hold servers by name, not a list`);
  return [...(tree.members ?? [])]
    .filter(([name]) => step === '*' || name === step)
    .flatMap(([name, member]) => treesAt(member, rest, [...names, name]));
}

function classify({
  members = new Map(),
}: Tree): Omit<CommandEntry, keyof Named> | Omit<RemoteEntry, keyof Named> | Omit<OtherEntry, keyof Named> {
  const unusable = (reason: string) => ({ kind: 'unusable' as const, reason });
  const value = (name: string) => members.get(name)?.value;
  const [command, args] = [members.get('command'), members.get('args')];
  if ((value('environment_id') ?? value('experimental_environment') ?? 'local') !== 'local') {
    return unusable('the host runs it on another machine');
  }
  const url = urlIn(members) ?? value('tcp');
  if (url) {
    const obstacle = obstacleIn(members, urlIn(members) ?? '');
    return obstacle ? unusable(obstacle) : { kind: 'remote', url: String(url), members };
  }
  if (typeof command?.value !== 'string' || command.value === '') return unusable('it has no command');
  if (args && !args.items) return unusable('its "args" is not a list');
  if (command.value !== command.value.trim())
    return unusable('its "command" has spaces around it; remove them');
  if (isCommandLine(command.value)) return unusable('its "command" holds arguments too; move them to "args"');
  if (value('sandboxEnabled') === true) {
    return unusable('the host runs it in a sandbox, from which a guard could not reach its home');
  }
  const words = [command, ...(args?.items ?? [])].map((word) => String(word.value));
  return { kind: 'command', command, args, words, url: adoptedUrlIn(members), members };
}

/** Some hosts split such a command at its spaces, and a guard does not. A path may have spaces of its own. */
function isCommandLine(command: string): boolean {
  if (!/\s/.test(command) || existsSync(command)) return false;
  return isAbsolute(command) || /^[^\s/\\]*\s|\s-/.test(command);
}

/** Replacing a file needs only its folder's permission, and would pass over a file that was made read-only. */
export function assertWritable(path: string): void {
  for (const needed of [path, dirname(path)]) writing(path, () => accessSync(needed, constants.W_OK));
}

export function writeHostFile(path: string, text: string): void {
  replaceFile(path, text, statSync(path));
}

/** The host's files that exist, by their real paths. `file` is the user's own choice, which must exist. */
export function hostFiles(name: HostName, file: string | undefined): string[] {
  const { userFiles, projectFile }: Host = HOSTS[name];
  const places =
    file === undefined ? [...userFiles(thisMachine()), ...(projectFile ? [projectFile] : [])] : [file];
  const paths = places.map((place) => absolutePath(place));
  const found = paths.filter((path) => existsSync(path)).map((path) => realpathSync.native(path));
  if (found.length > 0) return [...new Set(found)];
  const advice = file === undefined ? `; add a server in ${name} first, or name its file with --file` : '';
  throw new CliError('CLI_FILE_UNREADABLE', `there is no ${paths.join(' and no ')}${advice}`);
}
