// The same small server on each SDK, behind each of the guard's adapters.
import { NodeStreamableHTTPServerTransport, toNodeHandler } from '@modelcontextprotocol/node';
import { McpServer as McpServer1 } from '@modelcontextprotocol/sdk/server/mcp.js';
import { StreamableHTTPServerTransport } from '@modelcontextprotocol/sdk/server/streamableHttp.js';
import { WebStandardStreamableHTTPServerTransport } from '@modelcontextprotocol/sdk/server/webStandardStreamableHttp.js';
import { acceptedContent, createMcpHandler, inputRequired, McpServer } from '@modelcontextprotocol/server';
import express from 'express';
import { z } from 'zod';
import { callerOf } from '../src/index.js';
import { guardMiddleware } from '../src/node/index.js';

const text = (value) => ({ content: [{ type: 'text', text: value }] });
const QUESTION = {
  message: 'Your name?',
  requestedSchema: { type: 'object', properties: { name: { type: 'string' } } },
};

function register(server, seen, sdk) {
  server.registerTool(
    'whoami',
    { inputSchema: z.object({ padding: z.number().default(0) }) },
    ({ padding }, context) => {
      const { subject, mandate } = callerOf(sdk.authInfo(context));
      return text(`${subject}: ${mandate.claims.task.purpose}${' '.repeat(padding)}`);
    },
  );
  server.registerTool('erase', {}, () => text(String(seen.push('erase'))));
  server.registerTool('wait', {}, async (context) => {
    const { signal, meta, notify } = sdk.request(context);
    const aborted = new Promise((resolve) => signal.addEventListener('abort', resolve));
    await notify({
      method: 'notifications/progress',
      params: { progressToken: meta.progressToken, progress: 1 },
    });
    await aborted;
    return text(String(seen.push('aborted')));
  });
  server.registerTool('greet', {}, sdk.greet);
  server.registerResource('note', 'test://note', {}, (uri) => ({
    contents: [{ uri: uri.href, text: 'a note' }],
  }));
  server.registerPrompt('hello', {}, () => ({
    messages: [{ role: 'user', content: { type: 'text', text: 'hello' } }],
  }));
  return server;
}

function server1(seen) {
  const server = new McpServer1({ name: 'one', version: '1' });
  return register(server, seen, {
    authInfo: (extra) => extra.authInfo,
    request: (extra) => ({ signal: extra.signal, meta: extra._meta, notify: extra.sendNotification }),
    greet: async (extra) =>
      text(
        `hi ${(await server.server.elicitInput(QUESTION, { relatedRequestId: extra.requestId })).content.name}`,
      ),
  });
}

function server2(seen) {
  return register(new McpServer({ name: 'two', version: '2' }), seen, {
    authInfo: (context) => context.http.authInfo,
    request: ({ mcpReq }) => ({ signal: mcpReq.signal, meta: mcpReq._meta, notify: mcpReq.notify }),
    greet: ({ mcpReq }) => {
      const answer = acceptedContent(mcpReq.inputResponses, 'name');
      return answer
        ? text(`hi ${answer.name}`)
        : inputRequired({ inputRequests: { name: inputRequired.elicit(QUESTION) } });
    },
  });
}

async function inSession(server, Transport, options = {}) {
  const transport = new Transport({ sessionIdGenerator: () => crypto.randomUUID(), ...options });
  await server.connect(transport);
  return { transport, listChanged: () => server.sendToolListChanged() };
}

const behindMiddleware = (guard, handle) => (request, response) =>
  guardMiddleware(guard)(request, response, () => handle(request, response, request.body));

/** `session`: one long-lived transport. `modern`: also speaks 2026-07-28. `json`: never streams. */
export const SERVERS = {
  'SDK 1 on Express': async (guard, seen) => {
    const { transport, listChanged } = await inSession(server1(seen), StreamableHTTPServerTransport);
    const listener = express().all('/mcp', guardMiddleware(guard), (request, response) =>
      transport.handleRequest(request, response, request.body),
    );
    return { listener, listChanged, session: true };
  },
  'SDK 1 on node:http, in JSON': async (guard, seen) => {
    const { transport, listChanged } = await inSession(server1(seen), StreamableHTTPServerTransport, {
      enableJsonResponse: true,
    });
    return {
      listener: behindMiddleware(guard, transport.handleRequest.bind(transport)),
      listChanged,
      session: true,
      json: true,
    };
  },
  'SDK 1 as a Request handler': async (guard, seen) => {
    const { transport, listChanged } = await inSession(
      server1(seen),
      WebStandardStreamableHTTPServerTransport,
    );
    return {
      listener: toNodeHandler({ fetch: guard.wrap(transport.handleRequest.bind(transport)) }),
      listChanged,
      session: true,
    };
  },
  'SDK 2 with a session': async (guard, seen) => {
    const { transport, listChanged } = await inSession(server2(seen), NodeStreamableHTTPServerTransport);
    return {
      listener: behindMiddleware(guard, transport.handleRequest.bind(transport)),
      listChanged,
      session: true,
    };
  },
  'SDK 2 as a Request handler': async (guard, seen) => {
    const handler = createMcpHandler(() => server2(seen));
    return {
      listener: toNodeHandler({ fetch: guard.wrap(handler.fetch) }),
      listChanged: handler.notify.toolsChanged,
      modern: true,
    };
  },
  'SDK 2 on node:http': async (guard, seen) => {
    const handler = createMcpHandler(() => server2(seen));
    return {
      listener: behindMiddleware(guard, toNodeHandler(handler)),
      listChanged: handler.notify.toolsChanged,
      modern: true,
    };
  },
};
