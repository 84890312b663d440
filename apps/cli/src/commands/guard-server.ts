// `actect guard --server NAME`: one server of actect.yaml, as `apply` signed it last.
import { processUpstream, relayStdio } from '@actect/gateway/internal';
import { openServerGuard } from '@actect/home/internal/config/server-guard';
import type { Home } from '@actect/home/internal/home';
import { closing } from '@actect/home/internal/storage';
import { notifierFor } from '../relay/notices.js';
import { programOf, reporter, stdio } from '../relay/reporter.js';
import type { ServerLimits } from '../relay/server-flags.js';
import { exitSoon, stopSignal } from '../relay/waiting.js';

export async function guardServer(
  home: Home,
  name: string,
  { path, ...defaults }: ServerLimits & { path?: string[] },
  command: readonly string[],
): Promise<void> {
  const stopping = stopSignal();
  const notifier = notifierFor(name, path, { ...reporter, nameOf });
  // The one client is waiting for the flush, so a worker thread would only delay its answer.
  const opening = openServerGuard(home, name, { ...defaults, command, blockingFlush: true, notifier });
  await closing(opening, (opened) => {
    const { guard, started, mandate, signer, explain, hold } = opened;
    const limits = { ...defaults, ...started, reporter: { ...reporter, nameOf } };
    return relayStdio(processUpstream(programOf(started.command, path), limits), {
      ...stdio(limits),
      reporter: limits.reporter,
      stopping,
      mandate,
      explain,
      showsAllTools: opened.isObserving,
      outlastsRevocation: true,
      connect: (ends) => guard.connect({ ...ends, mandate, signer, explain, hold }),
    });
  }).finally(exitSoon);
}

/** Here a setting is a member of the file, and no flag. */
function nameOf(setting: string): string {
  const member = `"${setting.replace(/[A-Z]/g, (capital) => `_${capital.toLowerCase()}`)}" in actect.yaml`;
  return setting === 'command' ? `"--", or as ${member}` : member;
}
