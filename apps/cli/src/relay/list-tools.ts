import * as gateway from '@actect/gateway/internal';
import { VERSION } from '../version.js';
import { programOf, reporter } from './reporter.js';
import { assertOneServer, type ServerFlags } from './server-flags.js';

export type Tool = gateway.Tool;

export async function listTools(flags: ServerFlags, command: readonly string[]): Promise<Tool[]> {
  assertOneServer(flags, command);
  const { upstream: url, header: headers = [] } = flags;
  return gateway.listTools(url ? { url, headers } : programOf(command), { version: VERSION, reporter });
}
