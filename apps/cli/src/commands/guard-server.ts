// `actect guard --server NAME`: one server of actect.yaml, as `apply` signed it last.
import { relayStdio } from '@actect/gateway/internal';
import { openServerGuard } from '@actect/home/internal/config/server-guard';
import type { Home } from '@actect/home/internal/home';
import { headersInEnvironment, urlInEnvironment } from '@actect/home/internal/remote/headers';
import { closing } from '@actect/home/internal/storage';
import { notifierFor } from '../relay/notices.js';
import { memberName, reporter, stdio } from '../relay/reporter.js';
import type { ServerLimits } from '../relay/server-flags.js';
import { upstreamFor } from '../relay/upstream.js';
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
  const opening = openServerGuard(home, name, {
    ...defaults,
    command,
    url: urlInEnvironment(),
    blockingFlush: true,
    notifier,
  });
  await closing(opening, async (opened) => {
    const { guard, started, mandate, signer, explain, hold } = opened;
    const limits = { ...defaults, ...started, reporter: { ...reporter, nameOf } };
    const { upstream, credentialsStamp } = await upstreamFor(
      home,
      started.command ?? new URL(started.url as string),
      {
        ...limits,
        path,
        header: headersInEnvironment(),
        name: opened.isOwnUrl ? name : undefined,
        folder: home.path,
      },
    );
    return relayStdio(upstream, {
      credentialsStamp,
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
  return setting === 'command' ? `"--", or as ${memberName(setting)}` : memberName(setting);
}
