// Real clients of both SDK generations against guarded servers of both, over loopback.
import { ReplayVerifier } from '@actect/jep-ledger';
import { Client as Client2, StreamableHTTPClientTransport as Transport2 } from '@modelcontextprotocol/client';
import { Client as Client1 } from '@modelcontextprotocol/sdk/client/index.js';
import { StreamableHTTPClientTransport as Transport1 } from '@modelcontextprotocol/sdk/client/streamableHttp.js';
import { ElicitRequestSchema } from '@modelcontextprotocol/sdk/types.js';
import express from 'express';
import { describe, expect, test, vi } from 'vitest';
import { refusalOf, SESSION_ACTIONS } from '../src/index.js';
import { guardMiddleware } from '../src/node/index.js';
import { SERVERS } from './sdk-servers.js';
import { codeOf, createWorld, listen, post, toolCall } from './world.js';

const INFO = { name: 'test', version: '1' };
const capabilities = { elicitation: { form: {} }, roots: {} };
const accept = () => ({ action: 'accept', content: { name: 'Ada' } });

function client2(options) {
  const client = new Client2(INFO, { capabilities, ...options });
  client.setRequestHandler('elicitation/create', accept);
  return { client, Transport: Transport2, call: (params, more) => client.callTool(params, more) };
}

const CLIENTS = {
  'SDK 1': () => {
    const client = new Client1(INFO, { capabilities });
    client.setRequestHandler(ElicitRequestSchema, accept);
    return {
      client,
      Transport: Transport1,
      call: (params, more) => client.callTool(params, undefined, more),
    };
  },
  'SDK 2': () => client2({}),
  'SDK 2 that negotiates': () => ({ ...client2({ versionNegotiation: { mode: 'auto' } }), negotiates: true }),
};

const eventually = (check) => vi.waitFor(check, { timeout: 20_000 });

describe.each(Object.keys(SERVERS))('a server of %s', (serverName) => {
  test.each(Object.keys(CLIENTS))('serves a client of %s', async (clientName) => {
    const world = await createWorld();
    const seen = [];
    const server = await SERVERS[serverName](world.guard, seen);
    const url = await listen(server.listener);
    const { listResources, readResource, getPrompt } = SESSION_ACTIONS;
    const greet = { action: 'mcp.greet', constraints: { max_calls: 1 } };
    const mandate = await world.grant([
      'mcp.whoami',
      'mcp.wait',
      greet,
      listResources,
      readResource,
      getPrompt,
    ]);

    const { client, Transport, call, negotiates } = CLIENTS[clientName]();
    const [notified, receiptErrors] = [[], []];
    client.fallbackNotificationHandler = async ({ method }) => void notified.push(method);
    const fetch = world
      .signerFor(mandate, { onError: (error) => receiptErrors.push(error.code) })
      .fetchFor(url);
    const transport = new Transport(url, { fetch });
    await client.connect(transport);
    const modern = Boolean(negotiates && server.modern);
    expect(transport.protocolVersion).toBe(modern ? '2026-07-28' : '2025-11-25');

    expect((await client.listTools()).tools.map(({ name }) => name)).toEqual(['whoami', 'wait', 'greet']);
    expect((await call({ name: 'whoami', arguments: {} })).content[0].text).toBe('agent: test');
    expect((await call({ name: 'whoami', arguments: { padding: 1e6 } })).content[0].text).toHaveLength(
      1e6 + 11,
    );
    expect(codeOf(await call({ name: 'erase' }))).toBe('ACT_ACTION_NOT_GRANTED');
    expect((await client.listResources()).resources).toHaveLength(1);
    expect((await client.readResource({ uri: 'test://note' })).contents[0].text).toBe('a note');
    expect((await client.getPrompt({ name: 'hello' })).messages).toHaveLength(1);
    await expect(client.listPrompts()).rejects.toMatchObject({ code: -31403 });

    // Without a session, revision 2025-11-25 has no way to ask or to cancel; in JSON, there is no stream to do it on.
    if ((server.session || modern) && !server.json) {
      expect((await call({ name: 'greet' })).content[0].text).toBe('hi Ada');
      expect(codeOf(await call({ name: 'greet' }))).toBe('MCP_BUDGET_SPENT');

      // The tool waits to be cancelled, so its progress can only arrive while the stream is still open.
      const aborter = new AbortController();
      await expect(
        call({ name: 'wait' }, { signal: aborter.signal, onprogress: () => aborter.abort() }),
      ).rejects.toThrow();
      await eventually(async () => {
        expect(seen).toEqual(['aborted']);
        expect(await world.evidence('outcome')).toContainEqual(
          expect.objectContaining({ outcome: 'cancelled' }),
        );
      });
    }
    if (modern) await client.listen({ toolsListChanged: true });
    if (server.session || modern) {
      await eventually(() => {
        server.listChanged();
        expect(notified).toContain('notifications/tools/list_changed');
      });
    }
    if (server.session) await transport.terminateSession();
    await client.close();
    await world.guard.close();

    expect([seen.includes('erase'), receiptErrors, world.errors]).toEqual([false, [], []]);
    expect(await new ReplayVerifier(world.ledger).verify()).toMatchObject({ verified: true, openCalls: 0 });
  });
});

describe.each(Object.keys(CLIENTS))('a client of %s', (clientName) => {
  test.each([
    [307, () => '/mcp/?key=secret#secret'],
    [308, ({ host }) => `http://me:secret@${host}/mcp/`],
  ])('is told where a %i leads, and sends nothing there', async (status, locationFor) => {
    const world = await createWorld();
    const paths = new Set();
    const url = await listen((request, response) => {
      paths.add(request.url);
      response.writeHead(request.url === '/mcp' ? status : 500, { location: locationFor(url) }).end();
    });
    const { client, Transport } = CLIENTS[clientName]();
    const fetch = world.signerFor(await world.grant([])).fetchFor(url);
    const error = await client.connect(new Transport(url, { fetch })).catch((reason) => reason);
    // A failed negotiation has the SDK's own error around it.
    expect((error.cause ?? error).code).toBe('MCP_REDIRECTED');
    expect(error.message).toContain(`use ${url}/ as`);
    expect(error.message).not.toContain('secret');
    expect([...paths]).toEqual(['/mcp']);
  });

  test.each([
    [403, 'MCP_NOT_AUTHENTICATED', { audience: 'elsewhere' }],
    [404, 'MCP_SESSION_UNKNOWN', {}],
    [429, 'MCP_QUOTA_EXCEEDED', { quotas: { maxRefusals: 1 } }],
  ])('can read the refusal in an HTTP %i', async (status, code, options) => {
    const world = await createWorld(options);
    const url = await listen((await SERVERS['SDK 2 on node:http'](world.guard, [])).listener);
    const { client, Transport, call } = CLIENTS[clientName]();
    const fetch = world.signerFor(await world.grant([])).fetchFor(url);
    await client.connect(new Transport(url, { fetch, sessionId: 'unknown' }));
    await call({ name: 'erase' }).catch(() => {});
    const error = await call({ name: 'erase' }).catch((reason) => reason);
    expect([error.status ?? error.code, refusalOf(error)?.code]).toEqual([status, code]);
    await client.close();
  });
});

describe('the middleware', () => {
  async function setUp(listenerFor, options = {}) {
    const world = await createWorld(options);
    const url = await listen(listenerFor(guardMiddleware(world.guard)));
    const fetch = world.signerFor(await world.grant(['mcp.search'])).fetchFor(url);
    return {
      world,
      url,
      send: async (message = toolCall('search')) => (await fetch(url, post(message))).json(),
    };
  }

  test('works under a mount path, with a later body parser and Express’s own way of replying', async () => {
    const reply = ({ body, headers, rawHeaders }, response) =>
      response.json({
        jsonrpc: '2.0',
        id: body.id,
        result: { sawMandate: /act-mandate/i.test(JSON.stringify([headers, rawHeaders])) },
      });
    const { send } = await setUp((guarded) => express().use('/mcp', guarded, express.json(), reply));
    expect((await send()).result.sawMandate).toBe(false);
  });

  test('says so when a body parser has come first', async () => {
    const { send } = await setUp((guarded) => express().use(express.json(), guarded));
    expect((await send()).error.message).toContain('before any body parser');
  });

  test('closes the call when the handler throws', async () => {
    const { send } = await setUp(
      (guarded) => (request, response) => guarded(request, response, () => Promise.reject(new Error('bug'))),
    );
    expect(codeOf(await send())).toBe('MCP_UPSTREAM_FAILED');
  });

  test('refuses a large body by its length, and an endless one as it arrives', async () => {
    const { world, url, send } = await setUp(
      (guarded) => (request, response) => guarded(request, response, () => {}),
      { maxMessageBytes: 1000 },
    );
    expect(codeOf(await send(toolCall('search', { q: 'x'.repeat(1000) })))).toBe('MCP_MESSAGE_TOO_LARGE');
    const body = new ReadableStream({ start: (controller) => controller.enqueue(new Uint8Array(2000)) });
    const signed = await world.sign(await world.grant([]), post(toolCall('search')));
    expect((await fetch(url, { ...signed, body, duplex: 'half' })).status).toBe(413);
  });
});
