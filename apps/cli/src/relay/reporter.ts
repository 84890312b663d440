import { delimiter, dirname } from 'node:path';
import type { Reporter } from '@actect/gateway/internal';
import { formatDuration } from '@actect/home/internal/durations';
import { note, noteError } from '../output.js';

/** Where a program is looked for when there is no PATH. */
const DEFAULT_PATH = ['/usr/bin', '/bin'].join(delimiter);

/** The relays' words, in the command's terms: notes go to stderr, and a setting is a flag. */
export const reporter: Reporter = {
  note,
  noteError,
  formatDuration,
  nameOf: (setting) =>
    setting === 'command'
      ? '"--"'
      : `--${setting.replace(/[A-Z]/g, (capital) => `-${capital.toLowerCase()}`)}`,
};

/** For a server of actect.yaml, whose settings are members of that file. */
export function memberName(setting: string): string {
  const member =
    setting === 'upstream' ? 'url' : setting.replace(/[A-Z]/g, (capital) => `_${capital.toLowerCase()}`);
  return `"${member}" in actect.yaml`;
}

/**
 * A server's program. It does not get our variables, which name the home and may hold a database's password.
 * Its PATH ends with `folders` and with Node's own, since a desktop host's often has neither `npx` nor `node`.
 */
export function programOf(command: readonly string[], folders: readonly string[] = []) {
  const env = Object.fromEntries(Object.entries(process.env).filter(([name]) => !/^ACTECT_/i.test(name)));
  // On Windows it is usually spelt Path.
  const name =
    (process.platform === 'win32' && Object.keys(env).find((key) => /^path$/i.test(key))) || 'PATH';
  const known = (env[name] || DEFAULT_PATH).split(delimiter);
  env[name] = [...new Set([...known, ...folders, dirname(process.execPath)])].join(delimiter);
  return { command, env };
}

/** A hook or a header command gets a server's variables, less those from which the PostgreSQL driver takes a password. */
export function hookEnvironment(folders?: readonly string[]): NodeJS.ProcessEnv {
  return Object.fromEntries(
    Object.entries(programOf([], folders).env).filter(([name]) => !/^PG/i.test(name)),
  );
}

/** The host's side of `guard` and `connect`. */
export function stdio({ maxMessageBytes }: { maxMessageBytes: number }) {
  return { input: process.stdin, output: process.stdout, maxMessageBytes, reporter };
}
