// A server with one session on each SDK, over loopback, and clients that can attach to it again.
import { Client as Client2, StreamableHTTPClientTransport as Transport2 } from '@modelcontextprotocol/client';
import { toNodeHandler } from '@modelcontextprotocol/node';
import { Client as Client1 } from '@modelcontextprotocol/sdk/client/index.js';
import { StreamableHTTPClientTransport as Transport1 } from '@modelcontextprotocol/sdk/client/streamableHttp.js';
import { McpServer as McpServer1 } from '@modelcontextprotocol/sdk/server/mcp.js';
import { WebStandardStreamableHTTPServerTransport as ServerTransport1 } from '@modelcontextprotocol/sdk/server/webStandardStreamableHttp.js';
import { McpServer, WebStandardStreamableHTTPServerTransport } from '@modelcontextprotocol/server';
import { onTestFinished } from 'vitest';
import { callerOf } from '../src/index.js';
import { guardMiddleware } from '../src/node/index.js';
import { createWorld, eventStore, listen } from './world.js';

const INFO = { name: 'test', version: '1' };
const say = (text) => ({ content: [{ type: 'text', text }] });

export const SDKS = {
  'SDK 1': {
    Server: McpServer1,
    ServerTransport: ServerTransport1,
    Client: Client1,
    Transport: Transport1,
    contextOf: (extra) => extra,
    call: (client, name, options) => client.callTool({ name }, undefined, options),
  },
  'SDK 2': {
    Server: McpServer,
    ServerTransport: WebStandardStreamableHTTPServerTransport,
    Client: Client2,
    Transport: Transport2,
    contextOf: ({ mcpReq, http }) => ({ signal: mcpReq.signal, authInfo: http.authInfo }),
    call: (client, name, options) => client.callTool({ name }, options),
  },
};

export const ADAPTERS = {
  wrap: (guard, fetch, options) => toNodeHandler({ fetch: guard.wrap(fetch, options) }),
  middleware: (guard, fetch, options) => (request, response) =>
    guardMiddleware(guard, options)(request, response, () =>
      toNodeHandler({ fetch })(request, response, request.body),
    ),
};

/** The tool `wait` runs until the test finishes it. `intercept` may answer in the server's place. */
export async function startSession(
  sdk,
  { adapter = 'wrap', resumable = false, json = false, intercept, options } = {},
) {
  const world = await createWorld();
  const waiting = [];
  const server = new sdk.Server(INFO);
  server.registerTool('pay', {}, () => say('paid'));
  server.registerTool('wait', {}, (context) => {
    const { signal, authInfo } = sdk.contextOf(context);
    return new Promise((resolve) =>
      waiting.push({ signal, caller: callerOf(authInfo), finish: () => resolve(say('waited')) }),
    );
  });
  const serverTransport = new sdk.ServerTransport({
    sessionIdGenerator: () => crypto.randomUUID(),
    eventStore: resumable ? eventStore() : undefined,
    enableJsonResponse: json,
  });
  await server.connect(serverTransport);
  onTestFinished(() => server.close());
  const handle = async (request, more) =>
    intercept?.(request) ?? serverTransport.handleRequest(request, more);
  const url = await listen(ADAPTERS[adapter](world.guard, handle, options));
  const mandate = await world.grant(['mcp.wait', { action: 'mcp.pay', constraints: { max_calls: 100 } }]);
  const signer = world.signerFor(mandate);

  async function attach(sessionId?) {
    const client = new sdk.Client(INFO);
    const transport = new sdk.Transport(url, { fetch: signer.fetchFor(url), sessionId });
    await client.connect(transport);
    onTestFinished(() => client.close());
    return { client, transport, call: (name, more?) => sdk.call(client, name, more) };
  }
  return { world, mandate, waiting, attach, ...(await attach()) };
}
