import { Notifier, type Reporter } from '@actect/gateway/internal';
import { reporter as byFlags, hookEnvironment } from './reporter.js';

export function notifierFor(
  server: string,
  path?: readonly string[],
  reporter: Reporter = byFlags,
): Notifier {
  return new Notifier({
    server,
    reporter,
    programOf: (command) => ({ command, env: hookEnvironment(path) }),
  });
}
