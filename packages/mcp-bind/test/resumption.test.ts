// Replies that come on a resumed stream, from a real server with an event store and from a scripted one.
import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StreamableHTTPClientTransport } from '@modelcontextprotocol/sdk/client/streamableHttp.js';
import { McpServer } from '@modelcontextprotocol/sdk/server/mcp.js';
import { WebStandardStreamableHTTPServerTransport } from '@modelcontextprotocol/sdk/server/webStandardStreamableHttp.js';
import { expect, onTestFinished, test, vi } from 'vitest';
import {
  createWorld,
  ENDPOINT,
  eventStore,
  messagesIn,
  openStream,
  post,
  request,
  toolCall,
} from './world.js';

const ACCEPT = { accept: 'application/json, text/event-stream', 'mcp-protocol-version': '2025-11-25' };
const IN_SESSION = { ...ACCEPT, 'mcp-session-id': 's1' };
const resume = (eventId) => ({ method: 'GET', headers: { ...IN_SESSION, 'last-event-id': eventId } });
const readNext = async (reader) => new TextDecoder().decode((await reader.read()).value);

async function realServer(tool) {
  const server = new McpServer({ name: 'resumable', version: '1' });
  server.registerTool('pay', {}, tool);
  const transport = new WebStandardStreamableHTTPServerTransport({
    sessionIdGenerator: () => 's1',
    eventStore: eventStore(),
    retryInterval: 1,
  });
  await server.connect(transport);
  onTestFinished(() => server.close());
  const world = await createWorld({
    serve: (parsedBody, incoming) => transport.handleRequest(incoming, { parsedBody }),
  });
  return { world, mandate: await world.grant(['mcp.pay']) };
}

test('a real client gets its result, and its receipt, after the server has closed the stream', async () => {
  const { world, mandate } = await realServer(({ closeSSEStream }) => {
    closeSSEStream();
    return { content: [{ type: 'text', text: 'paid' }] };
  });
  const fetch = world.signerFor(mandate, { fetch: world.deliver }).fetchFor(ENDPOINT);
  const client = new Client({ name: 'test', version: '1' });
  await client.connect(new StreamableHTTPClientTransport(new URL(ENDPOINT), { fetch }));
  onTestFinished(() => client.close());
  expect(await client.callTool({ name: 'pay' })).toMatchObject({
    content: [{ text: 'paid' }],
    _meta: { 'actect/receipt': expect.any(String) },
  });
});

test('an old reply that is replayed under the id of a new call does not settle that call', async () => {
  let finish = null;
  const finished = new Promise((resolve) => {
    finish = () => resolve({ content: [{ type: 'text', text: 'paid' }] });
  });
  const { world, mandate } = await realServer(() => finished);
  const send = async (init) => world.deliver(ENDPOINT, await world.sign(mandate, init));
  const clientInfo = { name: 'test', version: '1' };
  const opening = request('initialize', { protocolVersion: '2025-11-25', capabilities: {}, clientInfo });
  await (await send(post(opening, ACCEPT))).text();

  const paying = await send(post({ ...toolCall('pay'), id: opening.id }, IN_SESSION));
  const replayed = await readNext((await send(resume('1'))).body.getReader());
  expect([replayed.includes('id: 2'), messagesIn(replayed)]).toEqual([true, []]);
  finish();
  expect(messagesIn(await paying.text())).toMatchObject([{ result: { content: [{ text: 'paid' }] } }]);
});

test('when an answered call’s id is used again, a replay of its reply has its own receipt, and settles nothing', async () => {
  const waiting = [];
  const { world, mandate } = await realServer(() => new Promise((resolve) => waiting.push(resolve)));
  const send = async (init) => world.deliver(ENDPOINT, await world.sign(mandate, init));
  const clientInfo = { name: 'test', version: '1' };
  const opening = request('initialize', { protocolVersion: '2025-11-25', capabilities: {}, clientInfo });
  await (await send(post(opening, ACCEPT))).text();
  const call = toolCall('pay');
  const finish = async (response, text) => {
    await vi.waitFor(() => expect(waiting).toHaveLength(1));
    waiting.pop()({ content: [{ type: 'text', text }] });
    return response.text();
  };

  const first = await finish(await send(post(call, IN_SESSION)), 'first');
  const [, firstEvent] = /^id: (.+)$/m.exec(first);
  const second = await send(post(call, IN_SESSION));
  const replayed = await readNext((await send(resume(firstEvent))).body.getReader());
  expect(messagesIn(replayed)).toEqual(messagesIn(first));
  expect(messagesIn(await finish(second, 'second'))).toMatchObject([
    { result: { content: [{ text: 'second' }] } },
  ]);
});

test.each([
  ['lasts for as long as its resumed stream is open', true, 'succeeded'],
  ['is closed as interrupted if nobody resumes it', false, 'interrupted'],
])('a call whose stream broke %s', async (_title, isResumed, outcome) => {
  const [first, second] = [openStream(), openStream()];
  const world = await createWorld({
    serve: (message) =>
      message?.method === 'initialize'
        ? Response.json({ jsonrpc: '2.0', id: message.id, result: {} }, { headers: IN_SESSION })
        : (message ? first : second).response,
  });
  const send = world.client(await world.grant(['mcp.pay']));
  await send(request('initialize', {}));
  vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout'] });
  onTestFinished(() => vi.useRealTimers());

  const call = toolCall('pay');
  first.write('id: e1\ndata: \n\n');
  first.close();
  await (await send.fetch(ENDPOINT, post(call, IN_SESSION))).text();
  const resumed = isResumed && (await send.fetch(ENDPOINT, resume('e1')));
  await vi.advanceTimersByTimeAsync(601_000);
  vi.useRealTimers();
  second.send({ id: call.id, result: {} }, 'e2');
  if (resumed) await readNext(resumed.body.getReader());
  await vi.waitFor(async () => expect((await world.evidence('outcome'))[1]).toMatchObject({ outcome }));
});
