import * as clientV2 from '@modelcontextprotocol/client';
import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { InMemoryTransport } from '@modelcontextprotocol/sdk/inMemory.js';
import { Server } from '@modelcontextprotocol/sdk/server/index.js';
import { McpServer } from '@modelcontextprotocol/sdk/server/mcp.js';
import * as serverV2 from '@modelcontextprotocol/server';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { z } from 'zod';
import { JEPMCPWrapper, MemoryStorage, ReplayVerifier } from '../src/node/index.js';
import { codeOf, open } from './helpers.js';

const SDKS = [
  ['version 1', { Client, McpServer, Server, InMemoryTransport }],
  ['version 2', { ...serverV2, Client: clientV2.Client }],
];
const info = { name: 'test', version: '1.0.0' };
const say = (text) => ({ content: [{ type: 'text', text }] });

/** Traces a server, lets `prepare` change it, then lists its tools and calls one. */
async function traceCalls(sdk, server, prepare) {
  const wrapper = new JEPMCPWrapper(await open(new MemoryStorage()));
  wrapper.traceServer(server);
  prepare();
  const [clientEnd, serverEnd] = sdk.InMemoryTransport.createLinkedPair();
  const client = new sdk.Client(info);
  await server.connect(serverEnd);
  await client.connect(clientEnd);
  onTestFinished(() => client.close());
  await client.listTools();
  const { content } = await client.callTool({ name: 'pay' });
  const { lineageByCall, terminalStates } = await new ReplayVerifier(wrapper.archive).replay();
  const calls = [...lineageByCall].map(([id, lineage]) => `${lineage.join('>')} ${terminalStates.get(id)}`);
  return { text: content[0].text, calls };
}

describe.each(SDKS)('a server of SDK %s', (_, sdk) => {
  async function connect(wrapper?) {
    const server = new sdk.McpServer(info);
    const echo = vi.fn(({ text }) => say(text));
    server.registerTool('echo', { inputSchema: z.object({ text: z.string() }) }, echo);
    wrapper?.traceServer(server, { actor: 'host' });
    server.registerTool('refuse', {}, () => ({ ...say('no'), isError: true }));
    server.registerTool('crash', {}, () => Promise.reject(new Error('boom')));
    server.registerTool('nest', {}, () => wrapper?.callTool('helper', () => say('done')) ?? say('done'));

    const [clientEnd, serverEnd] = sdk.InMemoryTransport.createLinkedPair();
    const wire = [];
    const send = serverEnd.send.bind(serverEnd);
    serverEnd.send = (message, options) => {
      wire.push(JSON.stringify(message));
      return send(message, options);
    };
    const client = new sdk.Client(info);
    await server.connect(serverEnd);
    await client.connect(clientEnd);
    onTestFinished(() => client.close());
    return { client, server, wire, echo };
  }

  async function converse(wrapper?) {
    const { client, wire } = await connect(wrapper);
    await client.listTools();
    await client.callTool({ name: 'echo', arguments: { text: 'secret' } });
    for (const name of ['echo', 'refuse', 'crash', 'absent\ud800', 'nest']) {
      await client.callTool({ name, arguments: {} }).catch(() => {});
    }
    return wire;
  }

  test('has every call traced, and says the same on the wire', async () => {
    const wrapper = new JEPMCPWrapper(await open(new MemoryStorage()), { returnTrace: false });
    expect(await converse(wrapper)).toEqual(await converse());
    const { errors, events, lineageByCall, terminalStates } = await new ReplayVerifier(
      wrapper.archive,
    ).replay();
    expect(errors).toEqual([]);
    expect(
      [...lineageByCall].map(([id, lineage]) => `${lineage.join('>')} ${terminalStates.get(id)}`),
    ).toEqual([
      'echo succeeded',
      'echo failed',
      'refuse failed',
      'crash failed',
      'absent\ufffd failed',
      'nest succeeded',
      'nest>helper succeeded',
    ]);
    expect(events.every(({ actor }) => actor === 'host')).toBe(true);
    expect(JSON.stringify(events)).not.toMatch(/secret|boom/);
  });

  test('has the calls of its fallback handler traced, and no other request', async () => {
    const server = new sdk.Server(info, { capabilities: { tools: {} } });
    const traced = await traceCalls(sdk, server, () => {
      server.fallbackRequestHandler = async ({ method }) =>
        method === 'tools/list' ? { tools: [] } : say('ran');
    });
    expect(traced).toEqual({ text: 'ran', calls: ['pay succeeded'] });
  });

  test('runs no tool when the archive fails, and tells only the operator why', async () => {
    const wrapper = new JEPMCPWrapper(await open(new MemoryStorage()));
    const { client, server, echo } = await connect(wrapper);
    server.server.onerror = vi.fn();
    await wrapper.close();
    await expect(client.callTool({ name: 'echo', arguments: { text: '' } })).rejects.toThrow(
      'could not be recorded',
    );
    expect(echo).not.toHaveBeenCalled();
    expect(server.server.onerror).toHaveBeenCalledWith(expect.objectContaining({ code: 'LEDGER_CLOSED' }));
  });
});

test.each([
  ['answers', async () => say('cached'), 'cached'],
  ['passes on', (request, context, next) => next(request, context), 'ran'],
])('a call that a middleware of SDK 2 %s is traced once', async (_title, middleware, text) => {
  const server = new serverV2.McpServer(info);
  server.registerTool('pay', {}, () => say('ran'));
  server.server.use('tools/call', middleware);
  expect(await traceCalls(SDKS[1][1], server, () => {})).toEqual({ text, calls: ['pay succeeded'] });
});

test('anything else is refused rather than left untraced', async () => {
  const wrapper = new JEPMCPWrapper(await open(new MemoryStorage()));
  const withUnknownMiddleware = { _requestHandlers: new Map(), use() {} };
  for (const server of [{}, withUnknownMiddleware])
    expect(codeOf(() => wrapper.traceServer({ server }))).toBe('LEDGER_SERVER_UNSUPPORTED');
});
