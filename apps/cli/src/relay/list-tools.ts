import * as gateway from '@actect/gateway/internal';
import type { Home } from '@actect/home/internal/home';
import { VERSION } from '../version.js';
import { reporter } from './reporter.js';
import { assertOneServer, type ServerFlags } from './server-flags.js';
import { upstreamFor } from './upstream.js';

export type Tool = gateway.Tool;

/** Long enough for `npx` to fetch a server first. */
const OPTIONS = { maxMessageBytes: 16 * 1024 * 1024, callTimeout: 120, reporter };

export async function listTools(
  home: Home,
  flags: ServerFlags,
  command: readonly string[],
): Promise<gateway.ServerListing> {
  assertOneServer(flags, command);
  const { header, headerFile, headerCommand } = flags;
  const { upstream } = await upstreamFor(home, flags.upstream ?? command, {
    header,
    headerFile,
    headerCommand,
    ...OPTIONS,
  });
  return gateway.listTools(upstream, { name: 'actect', version: VERSION });
}
