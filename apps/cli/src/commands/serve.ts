import {
  assertStartable,
  type BridgeLimits,
  Bridges,
  endpointAt,
  Gateway,
  type GatewayOptions,
  isLoopback,
  processUpstream,
  proxyTo,
} from '@actect/gateway/internal';
import { usageError } from '@actect/home/internal/errors';
import type { Home } from '@actect/home/internal/home';
import { type GuardFlags, openGuard, serverKey } from '@actect/home/internal/open-guard';
import { closing } from '@actect/home/internal/storage';
import { note, print } from '../output.js';
import { notifierFor } from '../relay/notices.js';
import { programOf, reporter } from '../relay/reporter.js';
import { assertOneServer, type ServerFlags, type ServerLimits } from '../relay/server-flags.js';
import { exitSoon, stopSignal } from '../relay/waiting.js';

interface ServeFlags
  extends Omit<GuardFlags, 'maxMessageBytes'>,
    ServerLimits,
    ServerFlags,
    Omit<BridgeLimits & GatewayOptions, 'paths' | 'reporter' | 'desk'> {
  readonly oversight?: boolean;
  readonly maxTokenBytes: number;
  readonly drainTimeout: number;
}

export async function serve(home: Home, flags: ServeFlags, command: string[]): Promise<void> {
  assertOneServer(flags, command);
  const { upstream, publicUrl, maxTokenBytes } = flags;
  if (!upstream && flags.header) throw usageError('--header is for --upstream');
  if (!upstream) assertStartable(programOf(command), reporter);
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
    { command, publicUrl: publicUrl?.href, maxTokenBytes, notifier: notifierFor(flags.aud) },
  );
  await closing(opening, async (opened) => {
    const options = { ...flags, reporter };
    const backend = upstream
      ? proxyTo({ ...options, endpoint: endpointAt(upstream, reporter), headers: flags.header })
      : new Bridges(processUpstream(programOf(command), options), options);
    const paths = [upstream, publicUrl].flatMap((url) => url?.pathname ?? []);
    const desk = flags.oversight
      ? await (await import('@actect/home/internal/desk/endpoint')).openDeskEndpoint(home)
      : undefined;
    const gateway = new Gateway(opened, backend, { ...options, paths, desk });
    const url = await gateway.listen();
    note(`listening on ${url} as ${server.owner}`);
    print(url);

    const signal = await stopping;
    note(`${signal}: finishing the open calls; a second signal ends them now`);
    await Promise.race([gateway.drain(flags.drainTimeout), stopSignal()]);
    try {
      await opened.guard.close();
    } finally {
      await Promise.all([gateway.close(), backend.close?.(signal), desk?.close()]);
    }
  }).finally(exitSoon);
}
