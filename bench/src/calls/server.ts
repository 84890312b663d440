// A process that serves MCP over HTTP on loopback, with or without a guard.
import { once } from 'node:events';
import { createServer, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { json } from 'node:stream/consumers';
import { AppendOnlyEventArchive } from '@actect/jep-ledger/node';
import { Guard, importPrivateKey, importTrust } from '@actect/mcp-bind';
import { type GuardedRequest, guardMiddleware } from '@actect/mcp-bind/node';
import { cpuTime, memoryInUse, offer } from '../worker.js';
import { AUDIENCE, type Parties } from './parties.js';
import { CALL, inputSchema, SERVER_INFO, search } from './tool.js';

export type Setup = 'stream' | 'json' | 'stateless';
export type Storage = { folder: string } | { home: string } | { postgres: string; schema: string };

type Handler = (request: GuardedRequest, response: ServerResponse, body: unknown) => Promise<void>;

/** SDK 1 with a transport for each session, as its own examples have it. */
async function sessionHandler(enableJsonResponse: boolean): Promise<Handler> {
  const { McpServer } = await import('@modelcontextprotocol/sdk/server/mcp.js');
  const { StreamableHTTPServerTransport } = await import(
    '@modelcontextprotocol/sdk/server/streamableHttp.js'
  );
  const sessions = new Map<unknown, InstanceType<typeof StreamableHTTPServerTransport>>();
  async function openSession() {
    const id = crypto.randomUUID();
    const transport = new StreamableHTTPServerTransport({ sessionIdGenerator: () => id, enableJsonResponse });
    const server = new McpServer(SERVER_INFO);
    server.registerTool(CALL.name, { inputSchema }, search);
    await server.connect(transport);
    sessions.set(id, transport);
    return transport;
  }
  return async (request, response, body) => {
    const transport = sessions.get(request.headers['mcp-session-id']) ?? (await openSession());
    await transport.handleRequest(request, response, body);
  };
}

/** SDK 2's `createMcpHandler`, which builds a server for each request. */
async function statelessHandler(): Promise<Handler> {
  const { createMcpHandler, McpServer } = await import('@modelcontextprotocol/server');
  const { toNodeHandler } = await import('@modelcontextprotocol/node');
  return toNodeHandler(
    createMcpHandler(() => {
      const server = new McpServer(SERVER_INFO);
      server.registerTool(CALL.name, { inputSchema }, search);
      return server;
    }),
  );
}

async function openStorage(storage: Exclude<Storage, { home: string }>) {
  if ('folder' in storage) {
    const { openSqliteStore } = await import('@actect/store/sqlite');
    const store = await openSqliteStore(join(storage.folder, 'state.db'));
    return { store, archive: join(storage.folder, 'ledger.jsonl') };
  }
  const { openPostgresLedgerStorage, openPostgresStore } = await import('@actect/store/postgres');
  const { postgres, schema } = storage;
  const store = await openPostgresStore(postgres, { schema });
  return { store, archive: await openPostgresLedgerStorage(postgres, { schema }) };
}

let close = async () => {};

/** Every option that is not named here has its default. */
async function openGuard(parties: Parties, storage: Storage): Promise<Guard> {
  if ('home' in storage) {
    const home = await (await import('@actect/home')).openHome({ dir: storage.home });
    close = home.close;
    return home.guard();
  }
  const { store, archive } = await openStorage(storage);
  const ledger = await AppendOnlyEventArchive.open(archive, { key: await importPrivateKey(parties.logKey) });
  const signer = await importPrivateKey(parties.serverKey);
  const guard = new Guard({
    audience: AUDIENCE,
    trust: await importTrust(parties.trust),
    signer,
    store,
    ledger,
  });
  close = async () => {
    await guard.close();
    await Promise.all([ledger.close(), store.close()]);
  };
  return guard;
}

export const server = offer({
  /** Gives the endpoint's URL. */
  async listen({ setup, guard }: { setup: Setup; guard?: { parties: Parties; storage: Storage } }) {
    const handle = await (setup === 'stateless' ? statelessHandler() : sessionHandler(setup === 'json'));
    const guarded = guard && guardMiddleware(await openGuard(guard.parties, guard.storage));
    const listener = createServer(async (request: GuardedRequest, response) => {
      if (guarded) await guarded(request, response, () => handle(request, response, request.body));
      else await handle(request, response, request.method === 'POST' ? await json(request) : undefined);
    });
    // Connections must outlast the other contenders' turns.
    listener.keepAliveTimeout = 600_000;
    await once(listener.listen(0, '127.0.0.1'), 'listening');
    return `http://127.0.0.1:${(listener.address() as AddressInfo).port}/mcp`;
  },
  cpuTime,
  memoryInUse,
  close: () => close(),
});
