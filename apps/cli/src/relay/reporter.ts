import type { Reporter } from '@actect/gateway/internal';
import { formatDuration } from '@actect/home/internal/durations';
import { note, noteError } from '../output.js';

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

/** A server's program. It does not get our variables, which name the home and may hold a database's password. */
export function programOf(command: readonly string[]) {
  const env = Object.fromEntries(Object.entries(process.env).filter(([name]) => !/^ACTECT_/i.test(name)));
  return { command, env };
}

/** The host's side of `guard` and `connect`. */
export function stdio({ maxMessageBytes }: { maxMessageBytes: number }) {
  return { input: process.stdin, output: process.stdout, maxMessageBytes, reporter };
}
