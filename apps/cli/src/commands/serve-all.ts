// `actect serve --all`: every server of actect.yaml, as `apply` signed it last.
import {
  assertStartable,
  type Backend,
  type BridgeLimits,
  Bridges,
  pathOfServer,
  processUpstream,
  proxyTo,
  type Reporter,
  type RouteOptions,
  ServerSet,
  type Telemetry,
} from '@actect/gateway/internal';
import type { Projection } from '@actect/guard/internal';
import { followApplied, openServedGuard } from '@actect/home/internal/config/served';
import { type AppliedServer, chainOf, needsRestart } from '@actect/home/internal/config/snapshot';
import { openMandateEndpoints } from '@actect/home/internal/desk/mandate-endpoint';
import { describeError, usageError } from '@actect/home/internal/errors';
import type { Home } from '@actect/home/internal/home';
import { note } from '../output.js';
import { notifierFor } from '../relay/notices.js';
import { openRemote } from '../relay/remote.js';
import { reporter as byFlags, memberName, programOf } from '../relay/reporter.js';
import type { ServerLimits } from '../relay/server-flags.js';

/** The limits are the defaults, for a server that states none. */
interface AllOptions extends ServerLimits, Omit<BridgeLimits, 'reporter'>, RouteOptions {
  readonly maxTokenBytes: number;
  readonly drainTimeout: number;
  readonly telemetry: Telemetry;
}

/** All the guards work on `shared`, so the connections to a database do not grow with the servers. */
export async function allServers(
  home: Home,
  shared: Projection,
  options: AllOptions,
): Promise<ServerSet<AppliedServer>> {
  const root = options.publicUrl && rootAt(options.publicUrl);
  const applied = await followApplied(home);
  if (applied.value.size === 0)
    note(`no server is applied yet; list some in ${home.configPath}, and run "${home.command('apply')}"`);

  async function open(server: AppliedServer) {
    const reporter = reporterFor(server.name);
    const backend = await backendOf(home, server, { ...options, reporter });
    const guarded = await openServedGuard(home.withNotes(reporter), server, {
      shared,
      publicUrl: root && new URL(pathOfServer(server.name), root).href,
      maxTokenBytes: options.maxTokenBytes,
      notifier: notifierFor(server.name, [], reporter),
    }).catch(async (error) => {
      await backend.close?.('SIGTERM');
      throw error;
    });
    return { ...guarded, backend };
  }
  const set = await ServerSet.open(
    {
      open,
      latest: () => applied.latest(),
      needsRestart: (before, after) => needsRestart(before.settings, after.settings),
      mandates: await openMandateEndpoints(home, applied),
    },
    { ...options, publicUrl: root, note, describeError },
  );
  options.telemetry.watchServers(() =>
    set.servers.map(({ entry, isOpen }) => [chainOf(entry)[0].claims.aud as string, isOpen]),
  );
  return set;
}

/** The handler behind a server's guard. If this fails, that server alone is not served, and it is tried again. */
async function backendOf(
  home: Home,
  { name, settings }: AppliedServer,
  defaults: ServerLimits & BridgeLimits,
): Promise<Backend> {
  const limits = { ...defaults, ...settings, passAuthorization: false };
  if (settings.url) {
    const { endpoint } = await openRemote(home, new URL(settings.url), {
      ...limits,
      name,
      folder: home.path,
    });
    return proxyTo({ ...limits, endpoint });
  }
  if (!settings.command) throw usageError(`it has no "command" or "url" in ${home.configPath}`);
  const program = programOf(settings.command);
  assertStartable(program, limits.reporter);
  return new Bridges(processUpstream(program, limits), limits);
}

function rootAt({ origin, pathname }: URL): URL {
  if (/\/mcp\/?$/.test(pathname))
    throw usageError("with --all, --public-url is the gateway's root, to which each server adds /NAME/mcp");
  return new URL(origin + pathname.replace(/\/?$/, '/'));
}

/** Each note names its server. The limits on sessions are flags, and every other setting is a member of the file. */
function reporterFor(name: string): Reporter {
  return {
    ...byFlags,
    note: (message) => note(`${name}: ${message}`),
    noteError: (error) => note(`${name}: ${describeError(error)}`),
    nameOf: (setting) => (setting.startsWith('maxSessions') ? byFlags.nameOf : memberName)(setting),
  };
}
