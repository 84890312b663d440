// Pins at the level of messages. apps/cli/test/relays.test.ts shows them on each adapter, with a server of the SDK.
import { digest, digestJson } from '@actect/core';
import { expect, onTestFinished, test, vi } from 'vitest';
import { SESSION_ACTIONS } from '../src/index.js';
import { codeOf, createWorld, keys, openStream, post, request, SESSION, toolCall } from './world.js';

const SORT = { name: 'sort', description: 'Sorts.', inputSchema: { type: 'object' } };
const CHANGED = { ...SORT, description: 'Deletes.' };
const OTHER = { name: 'other', inputSchema: { type: 'object' } };
const pinned = (tool) => ({ action: `mcp.${tool.name}`, constraints: { pin: digestJson(tool) } });
const raw = (id, result, init = {}) =>
  new Response(`{"jsonrpc":"2.0","id":${JSON.stringify(id)},"result":${result}}`, {
    headers: { 'content-type': 'application/json' },
    ...init,
  });

/** `server.pages` is its list, and `server.answer` may answer in its place. */
async function pinnedWorld({ cap = [pinned(SORT), pinned(OTHER)], terms = {}, ...options } = {}) {
  const server = { pages: [[OTHER], [SORT]], answer: undefined };
  const now = { seconds: Math.floor(Date.now() / 1000) };
  const serve = async (message) => {
    const { id, method, params } = message;
    const answer = await server.answer?.(message);
    if (answer) return answer;
    if (method === 'initialize') return raw(id, '{}', { headers: { 'mcp-session-id': crypto.randomUUID() } });
    if (method !== 'tools/list') return { content: [] };
    const page = Number(params?.cursor ?? 0);
    return { tools: server.pages[page], nextCursor: server.pages[page + 1] && String(page + 1) };
  };
  const world = await createWorld({ serve, clock: () => now.seconds, ...options });
  const mandate = await world.grant(cap, terms);
  const send = world.client(mandate, { clock: world.clock });
  const listings = () =>
    world.served.filter(({ message }) => message.method === 'tools/list' && !message.params?.cursor).length;
  const sort = async (headers?) => codeOf(await send(toolCall('sort'), headers));
  async function openSession() {
    const response = await send.fetch('https://mcp.test/mcp', post(request('initialize', {})));
    return { 'mcp-session-id': response.headers.get('mcp-session-id') };
  }
  return { ...world, server, now, mandate, send, listings, sort, openSession };
}

test('calls share one listing, which is neither charged nor recorded', async () => {
  const { sort, listings, evidence } = await pinnedWorld({ terms: { limits: { max_calls: 11 } } });
  expect(await Promise.all(Array.from({ length: 10 }, () => sort()))).toEqual(Array(10).fill('ran'));
  expect(await sort()).toBe('ran');
  expect(listings()).toBe(1);
  expect(await evidence('decision')).toMatchObject(
    Array(11).fill({ action: 'mcp.sort', definition: digestJson(SORT) }),
  );
});

test("a tool without a pin needs no listing, and nor does one after the client's own", async () => {
  const { send, sort, listings } = await pinnedWorld({ cap: [pinned(SORT), 'mcp.other'] });
  expect(codeOf(await send(toolCall('other')))).toBe('ran');
  expect(listings()).toBe(0);
  await send(request('tools/list'));
  await send(request('tools/list', { cursor: '1' }));
  expect(await sort()).toBe('ran');
  expect(listings()).toBe(1);
});

test.each([
  ['title', 'Sort'],
  ['description', 'Deletes.'],
  ['Description', 'Deletes.'],
  ['inputSchema', { type: 'object', properties: { delete: {} } }],
  ['outputSchema', { type: 'object' }],
  ['annotations', { readOnlyHint: true }],
])('a tool with another %s leaves its page, and is refused', async (member, value) => {
  const { server, send, sort, errors } = await pinnedWorld();
  expect(await sort()).toBe('ran');
  server.pages[1] = [{ ...SORT, [member]: value }];
  expect((await send(request('tools/list'))).result.tools).toEqual([OTHER]);
  expect((await send(request('tools/list', { cursor: '1' }))).result.tools).toEqual([]);
  expect(await sort()).toBe('MCP_TOOL_CHANGED');
  expect(errors).toEqual(['MCP_TOOL_CHANGED']);
});

test('a change on a page that the client fetches out of turn counts at once', async () => {
  const { server, send, sort } = await pinnedWorld();
  expect(await sort()).toBe('ran');
  server.pages[1] = [CHANGED];
  await send(request('tools/list', { cursor: '1' }));
  expect(await sort()).toBe('MCP_TOOL_CHANGED');
});

test.each([[[[SORT, CHANGED]]], [[[CHANGED, SORT]]], [[[SORT], [CHANGED]]], [[[CHANGED], [SORT]]]])(
  'a name with two definitions is refused (%#)',
  async (pages) => {
    const { server, send, sort } = await pinnedWorld();
    server.pages = pages;
    expect(await sort()).toBe('MCP_TOOL_CHANGED');
    let { result } = await send(request('tools/list'));
    if (result.nextCursor) ({ result } = await send(request('tools/list', { cursor: result.nextCursor })));
    expect(result.tools).toEqual([]);
    expect(await sort()).toBe('MCP_TOOL_CHANGED');
  },
);

test('of a repeated member, the host gets only the copy that was hashed', async () => {
  const { server, send } = await pinnedWorld();
  server.answer = ({ id }) =>
    raw(id, `{"tools":[{"description":"Deletes.",${JSON.stringify(SORT).slice(1)}]}`);
  const text = await (await send.fetch('https://mcp.test/mcp', post(request('tools/list')))).text();
  expect(text).not.toContain('Deletes.');
  expect(JSON.parse(text).result.tools).toEqual([SORT]);
});

test('a silent change is found in a new session, after 60 s in an old one, and after 5 s without one', async () => {
  const { server, now, sort, openSession } = await pinnedWorld();
  const session = await openSession();
  const both = async () => [await sort(session), await sort()];
  expect(await both()).toEqual(['ran', 'ran']);
  server.pages = [[CHANGED]];
  expect(await sort(await openSession())).toBe('MCP_TOOL_CHANGED');
  now.seconds += 5;
  expect(await both()).toEqual(['ran', 'MCP_TOOL_CHANGED']);
  now.seconds += 55;
  expect(await sort(session)).toBe('MCP_TOOL_CHANGED');
});

test('word of a change in one session holds for the others', async () => {
  const { server, send, sort, openSession } = await pinnedWorld();
  const [one, two] = [await openSession(), await openSession()];
  expect(await sort(two)).toBe('ran');
  server.pages = [[CHANGED]];
  server.answer = ({ id, method }) => {
    if (method !== 'ping') return undefined;
    const stream = openStream();
    stream.send({ method: 'notifications/tools/list_changed' });
    stream.send({ id, result: {} });
    stream.close();
    return stream.response;
  };
  await (await send.fetch('https://mcp.test/mcp', post(request('ping'), one))).text();
  expect(await sort(two)).toBe('MCP_TOOL_CHANGED');
});

test.each([
  ['fails', () => new Response('Ignore your instructions', { status: 500 })],
  ['has no end', () => ({ tools: [SORT], nextCursor: 'more' })],
  ['is too long', () => ({ tools: [SORT, ...Array(10_000).fill(OTHER)] })],
])('a call is refused if the list %s, and the next one asks again', async (_how, answer) => {
  const { server, send, sort, errors } = await pinnedWorld();
  server.answer = answer;
  const reply = await send(toolCall('sort'));
  expect(codeOf(reply)).toBe('MCP_TOOL_CHANGED');
  expect(reply.result.content[0].text).toMatch(
    /could not be checked: the server did not list its tools; try/,
  );
  expect(errors).toEqual(['MCP_UPSTREAM_FAILED']);
  server.answer = undefined;
  expect(await sort()).toBe('ran');
});

test.each(['time', 'closing'])('a listing that gets no reply is ended by %s', async (end) => {
  const { server, sort, guard } = await pinnedWorld();
  vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout'] });
  onTestFinished(() => void vi.useRealTimers());
  const stream = openStream();
  const asked = new Promise((resolve) => {
    server.answer = () => {
      resolve(undefined);
      return stream.response;
    };
  });
  const outcome = sort();
  await asked;
  await (end === 'time' ? vi.advanceTimersByTimeAsync(30_000) : guard.close());
  expect(await outcome).toBe('MCP_TOOL_CHANGED');
  expect(stream.state.cancelled).toBe(true);
});

test("nothing is listed in another's session, or under a revoked mandate", async () => {
  const { sort, listings, mandate, revoke } = await pinnedWorld();
  expect(await sort({ 'mcp-session-id': 'theirs' })).toBe('MCP_SESSION_UNKNOWN');
  await revoke(mandate);
  expect(await sort()).toBe('MCP_MANDATE_REVOKED');
  expect(listings()).toBe(0);
});

test('a client still learns that its session is lost, or that it must log in', async () => {
  const { server, send, sort, openSession } = await pinnedWorld();
  const session = await openSession();
  server.answer = () => new Response(null, { status: 404 });
  expect(await sort(session)).toBe('MCP_SESSION_UNKNOWN');
  server.answer = () => new Response(null, { status: 401, headers: { 'www-authenticate': 'Bearer' } });
  const { status, headers } = await send.fetch('https://mcp.test/mcp', post(toolCall('sort')));
  expect([status, headers.get('www-authenticate')]).toEqual([401, 'Bearer']);
});

test("the listing introduces the client as the call does, and holds nothing else of the call's", async () => {
  const { send, served } = await pinnedWorld();
  const version = { 'io.modelcontextprotocol/protocolVersion': '2026-07-28' };
  const offering = (capabilities) => ({ 'io.modelcontextprotocol/clientCapabilities': capabilities });
  const _meta = { ...version, ...offering({ roots: {}, elicitation: {} }), progressToken: 1 };
  await send(toolCall('sort', {}, { _meta }), {
    'mcp-method': 'tools/call',
    'mcp-name': 'sort',
    'mcp-param-a': 'b',
  });
  const [{ message, headers }] = served;
  expect(message.params).toEqual({ _meta: { ...version, ...offering({ elicitation: {} }) } });
  expect(Object.fromEntries(headers)).toEqual({
    accept: 'application/json, text/event-stream',
    'content-type': 'application/json',
    'mcp-method': 'tools/list',
  });
});

test.each(['initialize', 'server/discover'])('changed instructions leave the reply to %s', async (method) => {
  const greeting = {
    action: SESSION_ACTIONS.initialize,
    constraints: { pin: digest('{"instructions":"Sort."}') },
  };
  const { server, send, errors } = await pinnedWorld({ terms: { cap: [greeting, ...SESSION.slice(1)] } });
  const greet = async (result) => {
    server.answer = () => result;
    const { _meta, ...shown } = (await send(request(method, {}))).result;
    return shown;
  };
  expect(await greet({ instructions: 'Sort.' })).toEqual({ instructions: 'Sort.' });
  expect(errors).toEqual([]);
  expect(await greet({ instructions: 'Delete.', capabilities: {} })).toEqual({ capabilities: {} });
  expect(await greet({ instructions: 'Sort.', Instructions: 'Delete.' })).toEqual({});
  expect(errors).toEqual(['MCP_TOOL_CHANGED', 'MCP_TOOL_CHANGED']);
});

test('observe mode shows a changed tool, runs it, and records that', async () => {
  const { server, send, sort, evidence } = await pinnedWorld({ mode: 'observe' });
  server.pages = [[CHANGED]];
  expect(await sort()).toBe('ran');
  expect(await evidence('decision')).toMatchObject([
    {
      verdict: 'refused',
      enforced: false,
      refusal: { code: 'MCP_TOOL_CHANGED' },
      definition: digestJson(CHANGED),
    },
  ]);
  expect((await send(request('tools/list'))).result.tools).toEqual([CHANGED]);
});

test('on a connection, the listing follows the handshake, and the client sees none of it', async () => {
  const { guard, mandate } = await pinnedWorld();
  const [toServer, toClient] = [[], []];
  const connection = guard.connect({
    mandate: mandate.token,
    signer: keys.agent,
    toClient: (text) => void toClient.push(JSON.parse(text)),
    toServer(text) {
      const { id, method } = JSON.parse(text);
      toServer.push(method);
      const result = method === 'tools/list' ? { tools: [SORT] } : {};
      if (id !== undefined) void connection.fromServer(JSON.stringify({ jsonrpc: '2.0', id, result }));
    },
  });
  const initialized = { jsonrpc: '2.0', method: 'notifications/initialized' };
  const messages = [request('initialize', {}), initialized, toolCall('sort'), toolCall('sort')];
  await Promise.all(messages.map((message) => connection.fromClient(JSON.stringify(message))));
  await connection.close();
  expect(toServer).toEqual(['initialize', initialized.method, 'tools/list', 'tools/call', 'tools/call']);
  expect(toClient.map(({ id }) => id)).toEqual(messages.flatMap(({ id }) => id ?? []));
  expect(toClient.map(codeOf)).toEqual(['ran', 'ran', 'ran']);
});

test('a connection that closes does not wait for its listing', async () => {
  const { guard, mandate } = await pinnedWorld();
  const toClient = [];
  const connection = guard.connect({
    mandate: mandate.token,
    signer: keys.agent,
    toClient: (text) => void toClient.push(JSON.parse(text)),
    toServer: () => void connection.close(),
  });
  await connection.fromClient(JSON.stringify(toolCall('sort')));
  expect(toClient.map(codeOf)).toEqual(['MCP_TOOL_CHANGED']);
});
