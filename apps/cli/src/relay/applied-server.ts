// The guard and the relay of `actect guard --server NAME`.
import { type OpenUpstream, type Reporter, relayStdio } from '@actect/gateway/internal';
import { openServerGuard } from '@actect/home/internal/config/server-guard';
import type { ServerStart } from '@actect/home/internal/config/server-start';
import type { Home } from '@actect/home/internal/home';
import { headersInEnvironment } from '@actect/home/internal/remote/headers';
import { closing } from '@actect/home/internal/storage';
import { notifierFor } from './notices.js';
import { stdio } from './reporter.js';
import type { ServerLimits } from './server-flags.js';

interface Relay {
  readonly flags: ServerLimits & { readonly path?: readonly string[] };
  /** The flags, and over them the server's own settings. */
  readonly options: ServerLimits & { readonly reporter: Reporter };
  readonly stopping: Promise<NodeJS.Signals>;
  /** The server's process. A server at a URL has none. */
  readonly upstream?: OpenUpstream;
}

export function relayServer(home: Home, start: ServerStart, relay: Relay): Promise<void> {
  const { flags, options, stopping, upstream } = relay;
  const { reporter } = options;
  const opening = openServerGuard(home, start, {
    maxMessageBytes: flags.maxMessageBytes,
    // The one client is waiting for the flush, so a worker thread would only delay its answer.
    blockingFlush: true,
    notifier: notifierFor(start.name, flags.path, reporter),
  });
  return closing(opening, async ({ guard, mandate, signer, explain, hold, isObserving }) => {
    const server = upstream ? { upstream } : await atUrl(home, start, relay);
    return relayStdio(server.upstream, {
      credentialsStamp: server.credentialsStamp,
      ...stdio(options),
      reporter,
      stopping,
      mandate,
      explain,
      showsAllTools: isObserving,
      outlastsRevocation: true,
      connect: (ends) => guard.connect({ ...ends, mandate, signer, explain, hold }),
    });
  });
}

async function atUrl(home: Home, { name, started, isOwnUrl }: ServerStart, { options }: Relay) {
  const { upstreamFor } = await import('./upstream.js');
  return upstreamFor(home, new URL(started.url as string), {
    ...options,
    header: headersInEnvironment(),
    name: isOwnUrl ? name : undefined,
    folder: home.path,
  });
}
