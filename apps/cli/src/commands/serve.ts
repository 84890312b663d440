import {
  assertStartable,
  type BridgeLimits,
  Bridges,
  Gateway,
  type GatewayOptions,
  oneServer,
  processUpstream,
  proxyTo,
  type RouteOptions,
  type Routes,
  startTelemetry,
  type Telemetry,
  type TelemetryOptions,
} from '@actect/gateway/internal';
import { usageError } from '@actect/home/internal/errors';
import type { Home } from '@actect/home/internal/home';
import { type GuardFlags, openGuard, serverKey } from '@actect/home/internal/open-guard';
import { credentialFiles } from '@actect/home/internal/remote/headers';
import { openStateToGuard } from '@actect/home/internal/state';
import { closing } from '@actect/home/internal/storage';
import { note, print } from '../output.js';
import { notifierFor } from '../relay/notices.js';
import { filesAt, openRemote } from '../relay/remote.js';
import { programOf, reporter } from '../relay/reporter.js';
import { assertOneServer, type ServerFlags, type ServerLimits } from '../relay/server-flags.js';
import { exitSoon, stopSignal } from '../relay/waiting.js';
import { VERSION } from '../version.js';

interface ServeFlags
  extends Omit<GuardFlags, 'maxMessageBytes'>,
    ServerLimits,
    ServerFlags,
    Omit<BridgeLimits & GatewayOptions & RouteOptions, 'reporter' | 'desk'> {
  readonly all?: boolean;
  readonly metrics?: TelemetryOptions['metrics'];
  readonly oversight?: boolean;
  readonly passAuthorization: boolean;
  readonly maxTokenBytes: number;
  readonly drainTimeout: number;
}

export async function serve(home: Home, flags: ServeFlags, command: string[]): Promise<void> {
  await closing(startTelemetry({ metrics: flags.metrics, version: VERSION, reporter }), (telemetry) =>
    flags.all ? serveAll(home, flags, command, telemetry) : serveOne(home, flags, command),
  ).finally(exitSoon);
}

async function serveAll(
  home: Home,
  flags: ServeFlags,
  command: string[],
  telemetry: Telemetry,
): Promise<void> {
  if (command.length > 0) throw usageError("--all takes each server's command from actect.yaml");
  home.assertExists();
  const stopping = stopSignal();
  const { allServers } = await import('./serve-all.js');
  await closing(openStateToGuard(home), (state) =>
    run(home, flags, {
      stopping,
      path: '/',
      open: (desk) => allServers(home, state, { ...flags, desk, telemetry }),
    }),
  );
}

async function serveOne(home: Home, flags: ServeFlags, command: string[]): Promise<void> {
  assertOneServer(flags, command);
  const { upstream, publicUrl, maxTokenBytes } = flags;
  if (!upstream) assertStartable(programOf(command), reporter);
  const server = await serverKey(home, flags.aud);
  const files = filesAt(upstream, flags.files, reporter);
  const remote = upstream && (await openRemote(home, upstream, { ...flags, reporter }));
  if (remote && flags.passAuthorization) {
    note(
      "a caller's Authorization field is passed on to the upstream, which MCP forbids; --no-pass-authorization stops that",
    );
  }

  const stopping = stopSignal();
  const options = { ...flags, reporter };
  const backend = remote
    ? proxyTo({ ...options, endpoint: remote.endpoint })
    : new Bridges(processUpstream(programOf(command), options), options);
  const paths = [upstream, publicUrl].flatMap((url) => url?.pathname ?? []);
  async function open(desk: RouteOptions['desk']) {
    const opened = await openGuard(
      home,
      server,
      { ...flags, files, protect: [...(flags.protect ?? []), ...credentialFiles(flags)] },
      { command, publicUrl: publicUrl?.href, maxTokenBytes, notifier: notifierFor(flags.aud) },
    );
    return oneServer({ opened, backend }, { paths, publicUrl, desk });
  }
  await run(home, flags, { stopping, path: '/mcp', audience: server.owner, open });
}

interface Service {
  readonly stopping: Promise<NodeJS.Signals>;
  /** The path of the URL that is printed. */
  readonly path: string;
  readonly audience?: string;
  open(desk: RouteOptions['desk']): Promise<Routes>;
}

async function run(
  home: Home,
  flags: ServeFlags,
  { stopping, path, audience, open }: Service,
): Promise<void> {
  const desk = flags.oversight
    ? await (await import('@actect/home/internal/desk/endpoint')).openDeskEndpoint(home)
    : undefined;
  const routes = await open(desk);
  const gateway = new Gateway(routes, { ...flags, reporter });
  let signal: NodeJS.Signals = 'SIGTERM';
  try {
    const url = (await gateway.listen()) + path;
    note(`listening on ${url}${audience ? ` as ${audience}` : ''}`);
    print(url);

    signal = await stopping;
    note(`${signal}: finishing the open calls; a second signal ends them now`);
    await Promise.race([gateway.drain(flags.drainTimeout), stopSignal()]);
  } finally {
    await routes.close(signal).finally(() => Promise.all([gateway.close(), desk?.close()]));
  }
}
