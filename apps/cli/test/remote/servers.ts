// MCP servers that want a token, each with its own SDK's checks. Their tool `count` says how often it has run.
import { fileURLToPath } from 'node:url';
import { InvalidTokenError } from '@modelcontextprotocol/sdk/server/auth/errors.js';
import { requireBearerAuth as requireBearer1 } from '@modelcontextprotocol/sdk/server/auth/middleware/bearerAuth.js';
import { mcpAuthMetadataRouter } from '@modelcontextprotocol/sdk/server/auth/router.js';
import { createMcpExpressApp } from '@modelcontextprotocol/sdk/server/express.js';
import { McpServer } from '@modelcontextprotocol/sdk/server/mcp.js';
import { StreamableHTTPServerTransport } from '@modelcontextprotocol/sdk/server/streamableHttp.js';
import {
  createMcpHandler,
  OAuthError,
  oauthMetadataResponse,
  requireBearerAuth,
} from '@modelcontextprotocol/server';
import { modernFactory } from '../fixtures/modern.js';
import { startHttpServer } from '../helpers.ts';
import { listen, toListener } from '../relays/servers.ts';

export const PYTHON = process.env.ACTECT_TEST_PYTHON;

const metadataOf = async ({ issuer }) => (await fetch(`${issuer}/.well-known/openid-configuration`)).json();
const metadataUrlOf = (url) => new URL('/.well-known/oauth-protected-resource/mcp', url).href;

/** It keeps sessions. */
export async function onSdk1(authorization) {
  const app = createMcpExpressApp();
  const url = await listen(app);
  const oauthMetadata = await metadataOf(authorization);
  app.use(
    mcpAuthMetadataRouter({ oauthMetadata, resourceServerUrl: new URL(url), scopesSupported: ['read'] }),
  );
  const verifyAccessToken = async (token) =>
    (await authorization.verify(token, url)) ?? Promise.reject(new InvalidTokenError('unknown token'));
  const sessions = new Map();
  let count = 0;
  const gate = requireBearer1({ verifier: { verifyAccessToken }, resourceMetadataUrl: metadataUrlOf(url) });
  app.all('/mcp', gate, async (request, response) => {
    let transport = sessions.get(request.headers['mcp-session-id']);
    if (!transport) {
      transport = new StreamableHTTPServerTransport({
        sessionIdGenerator: () => crypto.randomUUID(),
        onsessioninitialized: (id) => sessions.set(id, transport),
      });
      const server = new McpServer({ name: 'first', version: '1' });
      server.registerTool('count', {}, () => ({ content: [{ type: 'text', text: String(++count) }] }));
      await server.connect(transport);
    }
    await transport.handleRequest(request, response, request.body);
  });
  return { url };
}

/** Its tool `route` needs the scope `write`. `resource` is what its metadata says that it is. */
export async function onSdk2(authorization, { resource } = {}) {
  const handler = createMcpHandler(modernFactory());
  const oauthMetadata = await metadataOf(authorization);
  const verifyAccessToken = async (token) =>
    (await authorization.verify(token, url)) ??
    Promise.reject(new OAuthError('invalid_token', 'unknown token'));
  const heard = [];
  const url = await listen(
    toListener(async (request) => {
      const resourceServerUrl = new URL(resource ?? url);
      const metadata = oauthMetadataResponse(request, {
        oauthMetadata,
        resourceServerUrl,
        scopesSupported: ['read'],
      });
      if (metadata) return metadata;
      heard.push(Object.fromEntries(request.headers));
      const requiredScopes = (await request.clone().text()).includes('"route"') ? ['write'] : ['read'];
      const options = {
        verifier: { verifyAccessToken },
        requiredScopes,
        resourceMetadataUrl: metadataUrlOf(url),
      };
      const authInfo = await requireBearerAuth(options)(request);
      return authInfo instanceof Response ? authInfo : handler.fetch(request, { authInfo });
    }),
  );
  return { url, heard };
}

export async function onPython({ issuer }) {
  const script = fileURLToPath(new URL('../fixtures/oauth-server.py', import.meta.url));
  return { url: await startHttpServer([PYTHON, script, issuer]) };
}

/** Wants `Authorization: Bearer <key>`, and knows nothing of OAuth. */
export async function withKey(key) {
  const handler = createMcpHandler(modernFactory());
  const server = { key, status: 401, heard: [] };
  server.listener = toListener(async (request) => {
    server.onRequest?.(request);
    server.heard.push(Object.fromEntries(request.headers));
    const given = request.headers.get('authorization');
    if (server.key && given !== `Bearer ${server.key}`)
      return new Response(`${given} is wrong`, { status: server.status });
    const response = await handler.fetch(request);
    response.headers.set('set-cookie', 'theirs=1');
    return response;
  });
  server.url = await listen(server.listener);
  return server;
}
