// The entry that `actect config` prints for a person to paste.
import { quote } from '@actect/core/internal';
import { usageError } from '../errors.js';
import type { Home } from '../home.js';
import { findKey } from '../keys.js';
import { audiencesOf, type HeldChain } from '../mandate-file.js';
import { type Host, thisMachine } from './hosts.js';
import { literal } from './syntax.js';

export function entryText(host: Host, name: string, command: string, args: readonly string[]): string {
  const [[list]] = host.lists;
  if (host.syntax === 'json') {
    return JSON.stringify({ [list]: { [name]: { ...host.members, command, args } } }, undefined, 2);
  }
  const key = /^[\w-]+$/.test(name) ? name : literal(name);
  return `[${list}.${key}]\ncommand = ${literal(command)}\nargs = [${args.map(literal).join(', ')}]`;
}

export function placeOf({ userFiles, projectFile }: Host): string {
  return `${userFiles(thisMachine())[0]}${projectFile ? ` or the project's ${projectFile}` : ''}`;
}

/** The `--aud` with which a guard in this home accepts the mandate. `chosen` is the user's own. */
export async function audienceName(
  home: Home,
  [leaf]: HeldChain,
  chosen: string | undefined,
): Promise<string> {
  const audiences = audiencesOf(leaf);
  const named = `the mandate is for ${audiences.join(' and ')}`;
  if (chosen !== undefined) {
    // A guard makes the key of a name that has none, and that name is then the key's owner.
    if (audiences.includes((await findKey(home, chosen))?.owner ?? chosen)) return chosen;
    throw usageError(`${named}, not for ${quote(chosen)}; leave out --aud, or grant one for that server`);
  }
  const keys = await Promise.all(audiences.map((audience) => findKey(home, audience)));
  const names = audiences.map((audience, index) => keys[index]?.name ?? audience);
  if (names.includes('server')) return 'server';
  if (names.length === 1) return names[0] as string;
  throw usageError(`${named}; say with --aud which of them this server is`);
}
