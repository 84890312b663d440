// A guarded MCP server. Its one tool notes each run in a file, which outlasts a kill.
import { appendFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { importPrivateKey } from '@actect/core';
import { callerOf, Guard, importTrust } from '@actect/mcp-bind';
import { guardMiddleware } from '@actect/mcp-bind/node';
import { McpServer } from '@modelcontextprotocol/sdk/server/mcp.js';
import { StreamableHTTPServerTransport } from '@modelcontextprotocol/sdk/server/streamableHttp.js';
import { openSharedState } from './shared-state.js';

const { place, trust, serverKey, logKey } = JSON.parse(process.argv[2]);
const guard = new Guard({
  audience: 'server',
  signer: await importPrivateKey(serverKey),
  trust: await importTrust(trust),
  ...(await openSharedState(place, { key: await importPrivateKey(logKey), checkpointEvery: 200 })),
});

async function serve(request, response) {
  const server = new McpServer({ name: 'replica', version: '1' });
  server.registerTool('work', {}, () => {
    appendFileSync(`${place.folder}/runs`, `${callerOf(request.auth).ect.claims.jti}\n`);
    return { content: [] };
  });
  const transport = new StreamableHTTPServerTransport({ enableJsonResponse: true });
  await server.connect(transport);
  await transport.handleRequest(request, response, request.body);
}

const guarded = guardMiddleware(guard);
const listener = createServer({ keepAliveTimeout: 0 }, (request, response) =>
  guarded(request, response, () => serve(request, response)),
);
listener.listen(0, '127.0.0.1', () => process.send(listener.address().port));
process.on('disconnect', () => process.exit());
