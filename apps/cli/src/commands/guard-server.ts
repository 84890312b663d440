// `actect guard --server NAME`: one server of actect.yaml, as `apply` signed it last. The server's process starts
// before the rest of the guard loads, so keep this file's imports few.
import { startProcess } from '@actect/gateway/internal';
import { readServerStart } from '@actect/home/internal/config/server-start';
import type { Home } from '@actect/home/internal/home';
import { urlInEnvironment } from '@actect/home/internal/remote/headers';
import { memberName, programOf, reporter } from '../relay/reporter.js';
import type { ServerLimits } from '../relay/server-flags.js';
import { exitSoon, stopSignal } from '../relay/waiting.js';

export async function guardServer(
  home: Home,
  { server: name, ...flags }: ServerLimits & { server: string; path?: string[] },
  command: readonly string[],
): Promise<void> {
  const stopping = stopSignal();
  const start = await readServerStart(home, name, { command, url: urlInEnvironment() });
  const { started } = start;
  const options = { ...flags, ...started, reporter: { ...reporter, nameOf } };
  // A mandate governs messages, and none reaches the server until the guard is open. If it cannot open, the server ends.
  const server = started.command && (await startProcess(programOf(started.command, flags.path), options));
  try {
    const { relayServer } = await import('../relay/applied-server.js');
    await relayServer(home, start, { flags, options, stopping, upstream: server?.upstream });
  } finally {
    await server?.close();
    exitSoon();
  }
}

/** Here a setting is a member of the file, and no flag. */
function nameOf(setting: string): string {
  return setting === 'command' ? `"--", or as ${memberName(setting)}` : memberName(setting);
}
