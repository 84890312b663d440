import { usageError } from '../errors.js';
import type { Home } from '../home/home.js';
import { closing } from '../home/storage.js';
import { note, print } from '../output.js';
import { assertStartable } from '../relay/child.js';
import { isLoopback } from '../relay/http-client.js';
import { type GuardFlags, openGuard, serverKey } from '../relay/open-guard.js';
import { assertOneServer, type ServerFlags } from '../relay/server-flags.js';
import { exitSoon, stopSignal } from '../relay/waiting.js';
import { type BridgeLimits, Bridges } from '../serve/bridges.js';
import { type Backend, Gateway, type GatewayOptions } from '../serve/gateway.js';
import { upstreamBackend } from '../serve/upstream.js';

interface ServeFlags extends GuardFlags, ServerFlags, BridgeLimits, Omit<GatewayOptions, 'paths'> {
  readonly publicUrl?: URL;
  readonly maxTokenBytes: number;
  readonly drainTimeout: number;
}

export async function serve(home: Home, flags: ServeFlags, command: string[]): Promise<void> {
  assertOneServer(flags, command);
  const { upstream, publicUrl, maxTokenBytes } = flags;
  if (!upstream && flags.header) throw usageError('--header is for --upstream');
  if (!upstream) assertStartable(command);
  const server = await serverKey(home, flags.aud);
  const files = flags.files ?? (upstream && !isLoopback(upstream.hostname) ? 'remote' : 'local');
  if (files === 'remote' && !flags.files) {
    note(
      'the upstream is elsewhere, so paths are checked by their spelling alone; if its files are here, add --files local',
    );
  }

  const stopping = stopSignal();
  const opening = openGuard(
    home,
    server,
    { ...flags, files },
    { command, publicUrl: publicUrl?.href, maxTokenBytes },
  );
  await closing(opening, async (opened) => {
    const backend: Backend = upstream ? upstreamBackend(upstream, flags) : new Bridges(command, flags);
    const paths = [upstream, publicUrl].flatMap((url) => url?.pathname ?? []);
    const gateway = new Gateway(opened, backend, { ...flags, paths });
    const url = await gateway.listen();
    note(`listening on ${url} as ${server.owner}`);
    print(url);

    const signal = await stopping;
    note(`${signal}: finishing the open calls; a second signal ends them now`);
    await Promise.race([gateway.drain(flags.drainTimeout), stopSignal()]);
    try {
      await opened.guard.close();
    } finally {
      await Promise.all([gateway.close(), backend.close?.(signal)]);
    }
  }).finally(exitSoon);
}
