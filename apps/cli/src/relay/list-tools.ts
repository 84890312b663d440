import * as gateway from '@actect/gateway/internal';
import { VERSION } from '../version.js';
import { programOf, reporter } from './reporter.js';
import { assertOneServer, type ServerFlags } from './server-flags.js';

export type Tool = gateway.Tool;

/** Long enough for `npx` to fetch a server first. */
const OPTIONS = { maxMessageBytes: 16 * 1024 * 1024, callTimeout: 120, reporter };

export async function listTools(
  flags: ServerFlags,
  command: readonly string[],
): Promise<gateway.ServerListing> {
  assertOneServer(flags, command);
  const upstream = flags.upstream
    ? gateway.urlUpstream({
        ...OPTIONS,
        endpoint: gateway.endpointAt(flags.upstream, reporter),
        headers: flags.header,
      })
    : gateway.processUpstream(programOf(command), OPTIONS);
  return gateway.listTools(upstream, { name: 'actect', version: VERSION });
}
