// A server to speak messages with: a process that is started for it, or a URL.
import { type OpenUpstream, processUpstream, urlUpstream } from '@actect/gateway/internal';
import type { Home } from '@actect/home/internal/home';
import { openRemote, type RemoteOptions } from './remote.js';
import { programOf } from './reporter.js';
import type { ServerLimits } from './server-flags.js';

export async function upstreamFor(
  home: Home,
  server: URL | readonly string[],
  options: ServerLimits & RemoteOptions,
): Promise<{ upstream: OpenUpstream; credentialsStamp?(): string }> {
  if (!(server instanceof URL))
    return { upstream: processUpstream(programOf(server, options.path), options) };
  const { endpoint, credentialsStamp } = await openRemote(home, server, options);
  return { upstream: urlUpstream({ ...options, endpoint }), credentialsStamp };
}
