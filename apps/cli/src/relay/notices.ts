import { Notifier, type Reporter } from '@actect/gateway/internal';
import { reporter as byFlags, programOf } from './reporter.js';

/** A hook is started like a server, but also without the variables from which the PostgreSQL driver takes a password. */
export function notifierFor(
  server: string,
  path?: readonly string[],
  reporter: Reporter = byFlags,
): Notifier {
  return new Notifier({
    server,
    reporter,
    programOf(command) {
      const variables = Object.entries(programOf(command, path).env);
      return { command, env: Object.fromEntries(variables.filter(([name]) => !/^PG/i.test(name))) };
    },
  });
}
