import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import type { AppendOnlyEventArchive } from '@actect/jep-ledger';
import { type ActectError, Guard, type GuardOptions } from '@actect/mcp-bind';
import { type GuardedRequest, guardMiddleware } from '@actect/mcp-bind/node';
import { openSqliteStore } from '@actect/store/sqlite';
import { toNodeHandler } from '@modelcontextprotocol/node';
import { createMcpHandler } from '@modelcontextprotocol/server';
import { type Folder, SERVER } from '../folder.js';
import { createToolServer } from './tools.js';

/** The server's own log. A caller that fails authentication is never told the code. */
export type ServerEvent =
  | { kind: 'listening'; url: string }
  | { kind: 'ran'; tool: string; subject: string | undefined }
  | { kind: 'rejected'; code: string; message: string };

const DAY = 24 * 3600;

/** Serves the tools behind the guard until `stopped` resolves, then seals the audit ledger. */
export async function serve(
  folder: Folder,
  { port, log, stopped }: { port: number; log(event: ServerEvent): void; stopped: Promise<unknown> },
): Promise<void> {
  const [signer, trust] = [await folder.key(SERVER), await folder.trust()];
  const store = await openSqliteStore(folder.file('state'));
  const ledger = await folder.openLedger('server');
  try {
    const http = createServer().listen(port, '127.0.0.1');
    await once(http, 'listening');
    const url = `http://127.0.0.1:${(http.address() as AddressInfo).port}/mcp`;

    const logRejection = ({ code, message }: ActectError) => log({ kind: 'rejected', code, message });
    const guard = new Guard({
      audience: SERVER,
      publicUrl: url,
      profiles: ['poc', 'standard'],
      signer,
      trust,
      store,
      ledger: sealingEachWrite(ledger),
      keepRequestsFor: DAY,
      onRefusal: logRejection,
      onError: logRejection,
    });
    const guarded = guardMiddleware(guard);
    const mcp = toNodeHandler(
      createMcpHandler(() => createToolServer((tool, subject) => log({ kind: 'ran', tool, subject }))),
    );
    http.on('request', (request: GuardedRequest, response) =>
      guarded(request, response, () => mcp(request, response, request.body)),
    );
    log({ kind: 'listening', url });

    await stopped;
    http.close();
    await guard.close();
    http.closeAllConnections();
  } finally {
    await ledger.close();
    await store.close();
  }
}

/** A busy server would seal every few seconds. This one is verified the moment that a run ends. */
function sealingEachWrite(archive: AppendOnlyEventArchive): GuardOptions['ledger'] {
  return {
    origin: archive.origin,
    async appendGroup(events) {
      const appended = await archive.appendGroup(events);
      await archive.checkpoint();
      return appended;
    },
  };
}
