import { describe, expect, test, vi } from 'vitest';
import { SESSION_ACTIONS } from '../src/index.js';
import { codeOf, createWorld, ENDPOINT, messagesIn, openStream, post, request, toolCall } from './world.js';

const eventually = (check) => vi.waitFor(check, { timeout: 20_000 });
const outcomesIn = async (world) => (await world.evidence('outcome')).map(({ outcome }) => outcome);
const readNext = async (reader) => new TextDecoder().decode((await reader.read()).value);
const IN_SESSION = { 'mcp-session-id': 's1' };

/** A server that opens the session `s1`, and leaves all else to `serve`. */
const withSession = (serve) => (message, incoming) =>
  message?.method === 'initialize'
    ? Response.json({ jsonrpc: '2.0', id: message.id, result: {} }, { headers: IN_SESSION })
    : serve(message, incoming);

describe('the list of tools', () => {
  const tools = '[{"name":"erase"},{"name":"search","max":9223372036854775807},{"name":"session.other"},7]';

  test('is filtered event by event, wherever the stream is cut', async () => {
    let stream = null;
    const world = await createWorld({ serve: () => stream.response });
    const send = world.client(await world.grant(['mcp.search']));
    const notice = '{"jsonrpc":"2.0","method":"notifications/message","params":{"data":"é"}}';
    const bytes = new TextEncoder().encode(
      `data: ${notice}\r\n\r\ndata: {"jsonrpc":"2.0","id":1,\r\ndata: "result":{"tools":${tools}}}\r\n\r\n`,
    );
    for (let cut = 1; cut < bytes.length; cut++) {
      stream = openStream();
      stream.write(bytes.slice(0, cut));
      stream.write(bytes.slice(cut));
      stream.close();
      const text = await (await send.fetch(ENDPOINT, post({ ...request('tools/list'), id: 1 }))).text();
      expect(text).toMatch(`data: ${notice}\n\n`);
      expect(text).toContain('"tools":[{"name":"search","max":9223372036854775807}]');
    }
  });

  test('is marked private, and holds only what every link grants', async () => {
    const world = await createWorld({
      serve: () => ({ tools: [{ name: 'search' }, { name: 'erase' }], cacheScope: 'public' }),
    });
    const chain = await world.delegate(await world.grant(['mcp.search', 'mcp.erase'], { maxDepth: 1 }), {
      cap: [SESSION_ACTIONS.listTools, 'mcp.search'],
    });
    const response = await world.client(chain).fetch(ENDPOINT, post(request('tools/list')));
    expect(response.headers.get('cache-control')).toContain('private');
    expect((await response.json()).result).toMatchObject({
      tools: [{ name: 'search' }],
      cacheScope: 'private',
    });
  });
});

describe('an open stream', () => {
  async function setUp(more = {}, options = {}) {
    const stream = openStream();
    const world = await createWorld({
      serve: (message) => (message?.error ? new Response(null, { status: 202 }) : stream.response),
      ...options,
    });
    const mandate = await world.grant(['mcp.search'], more);
    const open = async (init = post({ ...toolCall('search'), id: 1 })) =>
      (await world.client(mandate).fetch(ENDPOINT, init)).body.getReader();
    return { stream, world, mandate, open };
  }

  test('passes each event on as it comes, comments included', async () => {
    const { stream, open } = await setUp();
    const reader = await open();
    stream.write(': keepalive\n\n');
    expect(await readNext(reader)).toBe(': keepalive\n\n');
    stream.send({ method: 'notifications/progress' });
    expect(await readNext(reader)).toContain('notifications/progress');
  });

  test.each([
    ['MCP_MANDATE_REVOKED', ({ world, mandate }) => world.revoke(mandate)],
    ['ACT_EXPIRED', ({ world }) => Object.assign(world.time, { offset: 40 })],
    ['MCP_GUARD_CLOSED', ({ world }) => world.guard.close()],
    ['MCP_UPSTREAM_FAILED', ({ stream }) => stream.close()],
    ['MCP_MESSAGE_TOO_LARGE', ({ stream }) => stream.write('x'.repeat(2000))],
  ])('ends with %s and a closed entry', async (code, cause) => {
    const parts = await setUp({ lifetime: 10 }, { maxMessageBytes: 1000 });
    const reader = await parts.open();
    await cause(parts);
    expect(codeOf(messagesIn(await readNext(reader))[0])).toBe(code);
    expect([(await reader.read()).done, await outcomesIn(parts.world)]).toEqual([true, ['interrupted']]);
    expect(parts.stream.state.cancelled).toBe(code !== 'MCP_UPSTREAM_FAILED');
  });

  test('from GET ends when its mandate is revoked', async () => {
    const { world, mandate, stream, open } = await setUp();
    const reader = await open({ method: 'GET' });
    await world.revoke(mandate);
    expect([(await reader.read()).done, stream.state.cancelled]).toEqual([true, true]);
  });

  test('ends if the store stays down, as a revocation could not be seen', async () => {
    const { world, open } = await setUp();
    const reader = await open();
    world.store.read = async () => {
      world.time.offset += 31;
      throw new Error('down');
    };
    expect(codeOf(messagesIn(await readNext(reader))[0])).toBe('MCP_STORE_UNAVAILABLE');
  });

  test('that the client drops is cancelled at the server and in the ledger', async () => {
    const { world, stream, open } = await setUp();
    await (await open()).cancel();
    await eventually(async () =>
      expect([stream.state.cancelled, await outcomesIn(world)]).toEqual([true, ['cancelled']]),
    );
  });

  test("carries no reply that is another call's, and no question that the mandate does not grant", async () => {
    const { world, stream, open } = await setUp();
    const reader = await open();
    stream.send({ id: 2, result: { tools: [] } });
    stream.send({ id: 'q1', method: 'sampling/createMessage' });
    stream.send({ id: 'q2', method: 'elicitation/create' });
    expect(messagesIn(await readNext(reader))).toMatchObject([{ id: 'q2' }]);
    await eventually(() => expect(codeOf(world.served[1].message)).toBe('MCP_INPUT_NOT_GRANTED'));
  });
});

describe('roots and sampling', () => {
  const capabilities = { roots: {}, Sampling: {}, elicitation: {}, tasks: { requests: { sampling: {} } } };

  test.each([
    [[], { elicitation: {}, tasks: { requests: {} } }],
    [[SESSION_ACTIONS.roots, SESSION_ACTIONS.sampling], capabilities],
  ])('are shown to the server only if granted: %j', async (cap, shown) => {
    const world = await createWorld();
    const send = world.client(await world.grant(cap));
    await send(request('initialize', { capabilities }));
    await send(request('ping', { _meta: { 'io.modelcontextprotocol/clientCapabilities': capabilities } }));
    expect(
      world.served.map(({ message: { params } }) => params.capabilities ?? Object.values(params._meta)[0]),
    ).toEqual([shown, shown]);
  });

  test('cannot be pushed at the server unasked', async () => {
    const world = await createWorld();
    const send = world.client(await world.grant([]));
    expect(codeOf(await send({ jsonrpc: '2.0', id: 0, result: { roots: [{ uri: 'file:///' }] } }))).toBe(
      'ACT_ACTION_NOT_GRANTED',
    );
    expect(codeOf(await send({ jsonrpc: '2.0', method: 'notifications/roots/list_changed' }))).toBe(
      'ACT_ACTION_NOT_GRANTED',
    );
    expect(world.served).toEqual([]);
  });
});

test.each([undefined, 'e1'])(
  'a second, different reply to one call is dropped (event id %s)',
  async (eventId) => {
    const stream = openStream();
    const world = await createWorld({ serve: withSession(() => stream.response) });
    const send = world.client(await world.grant(['mcp.search']));
    await send(request('initialize', {}));
    const call = toolCall('search');
    for (const version of [1, 2]) stream.send({ id: call.id, result: { version } }, eventId);
    stream.close();
    const text = await (await send.fetch(ENDPOINT, post(call, IN_SESSION))).text();
    expect(messagesIn(text)).toMatchObject([{ result: { version: 1 } }]);
  },
);

describe('a session', () => {
  async function setUp(serve) {
    const world = await createWorld({ serve: withSession(serve) });
    const send = world.client(await world.grant(['mcp.search']));
    await send(request('initialize', {}));
    return { world, send };
  }

  test('belongs to the subject that opened it, under any of its mandates', async () => {
    const { world } = await setUp(() => ({}));
    const other = world.client(await world.grant(['mcp.search'], { sub: 'mallory' }));
    for (const init of [
      post(toolCall('search'), IN_SESSION),
      { method: 'GET', headers: IN_SESSION },
      { method: 'DELETE', headers: IN_SESSION },
    ]) {
      const response = await other.fetch(ENDPOINT, init);
      expect([response.status, codeOf(await response.json())]).toEqual([404, 'MCP_SESSION_UNKNOWN']);
    }
    expect(codeOf(await other(request('initialize', {})))).toBe('MCP_UPSTREAM_FAILED');
    expect(
      codeOf(await world.client(await world.grant(['mcp.search']))(toolCall('search'), IN_SESSION)),
    ).toBe('ran');
  });

  test("keeps a cancelled request's id taken, so that its result cannot come back unfiltered", async () => {
    const stream = openStream();
    const { world, send } = await setUp((message) =>
      message.id ? stream.response : new Response(null, { status: 202 }),
    );
    const listing = request('tools/list');
    const ping = { ...request('ping'), id: listing.id };
    const response = await send.fetch(ENDPOINT, post(listing, IN_SESSION));
    expect(codeOf(await send(ping, IN_SESSION))).toBe('MCP_REQUEST_ID_IN_USE');
    await send(
      { jsonrpc: '2.0', method: 'notifications/cancelled', params: { requestId: listing.id } },
      IN_SESSION,
    );
    expect(codeOf(await send(ping, IN_SESSION))).toBe('MCP_REQUEST_ID_IN_USE');
    stream.send({ id: listing.id, result: { tools: [{ name: 'erase' }] } });
    stream.close();
    expect([await response.text(), await outcomesIn(world)]).toEqual([
      '',
      expect.arrayContaining(['cancelled']),
    ]);
  });

  test('a reply that comes on a resumed stream is filtered and has its receipt, every time', async () => {
    const listing = request('tools/list');
    const { world, send } = await setUp((message) => {
      const stream = openStream();
      if (message) stream.write('id: e1\ndata: \n\n');
      else stream.send({ id: listing.id, result: { tools: [{ name: 'erase' }, { name: 'search' }] } }, 'e2');
      stream.close();
      return stream.response;
    });
    expect(await (await send.fetch(ENDPOINT, post(listing, IN_SESSION))).text()).toBe('id: e1\ndata: \n\n');
    const resume = { method: 'GET', headers: { ...IN_SESSION, 'last-event-id': 'e1' } };
    const [reply] = messagesIn(await (await send.fetch(ENDPOINT, resume)).text());
    expect(reply.result).toMatchObject({
      tools: [{ name: 'search' }],
      _meta: { 'actect/receipt': expect.any(String) },
    });
    const again = await world.deliver(ENDPOINT, await world.sign(await world.grant([]), resume));
    expect(messagesIn(await again.text())).toEqual([reply]);
  });
});

test.each([{ task: { taskId: 't1' } }, { resultType: 'task', taskId: 't1' }])(
  'the task in %j belongs to the subject that began it',
  async (created) => {
    const world = await createWorld({
      serve: ({ method }) =>
        method === 'tools/call' ? created : { tasks: [{ taskId: 't1' }, { taskId: 't2' }] },
    });
    const cap = [
      'mcp.search',
      SESSION_ACTIONS.getTask,
      SESSION_ACTIONS.cancelTask,
      SESSION_ACTIONS.listTasks,
    ];
    const [owner, other] = await Promise.all(
      ['agent', 'mallory'].map(async (sub) => world.client(await world.grant(cap, { sub }))),
    );
    await owner(toolCall('search'));
    for (const message of [
      request('tasks/get', { taskId: 't1' }),
      request('tasks/cancel', { taskId: 't1' }),
      request('subscriptions/listen', { notifications: { taskIds: ['t1'] } }),
      request('ping', { _meta: { 'io.modelcontextprotocol/related-task': { taskId: 't1' } } }),
    ]) {
      expect([codeOf(await owner(message)), codeOf(await other(message))]).toEqual([
        'ran',
        'MCP_TASK_UNKNOWN',
      ]);
    }
    const lists = await Promise.all(
      [owner, other].map(async (send) => (await send(request('tasks/list'))).result.tasks),
    );
    expect(lists).toEqual([[{ taskId: 't1' }], []]);
  },
);

describe('a call of several rounds', () => {
  const asking = (method = 'elicitation/create') => ({
    resultType: 'input_required',
    inputRequests: { q: { method } },
    requestState: 'state',
  });
  const answers = { requestState: 'state', inputResponses: { q: { action: 'accept' } } };

  async function setUp(serve = ({ params }) => (params.requestState ? {} : asking()), more = {}) {
    const world = await createWorld({ serve });
    const send = world.client(await world.grant(['mcp.search'], { limits: { max_calls: 1 }, ...more }));
    return {
      world,
      send,
      next: async (args, continuation) => codeOf(await send(toolCall('search', args, continuation))),
    };
  }

  test('is charged and approved once', async () => {
    const { world, next } = await setUp(undefined, { oversight: { requires_approval_for: ['mcp.search'] } });
    await next({});
    await world.answer('user');
    expect([await next({}), await next({}, answers), await next({})]).toEqual([
      'ran',
      'ran',
      'MCP_BUDGET_SPENT',
    ]);
    expect((await world.evidence('decision')).slice(1, 3)).toMatchObject([
      { charged: [{ hop: 0 }] },
      { continues: expect.any(String) },
    ]);
  });

  test('gives nothing to a continuation that is forged, changed, borrowed or used twice', async () => {
    const { world, next } = await setUp();
    expect(await next({ q: 1 }, answers)).toBe('MCP_CONTINUATION_UNKNOWN');
    await next({ q: 1 });
    const other = world.client(await world.grant(['mcp.search']));
    expect([
      await next({ q: 2 }, answers),
      await next({ q: 1 }, { ...answers, requestState: 'forged' }),
      await next({ q: 1 }, { inputResponses: {} }),
      codeOf(await other(toolCall('search', { q: 1 }, answers))),
    ]).toEqual(Array(4).fill('MCP_CONTINUATION_UNKNOWN'));
    expect(await next({ q: 1 }, { ...answers, inputResponses: { q: { roots: [] } } })).toBe(
      'MCP_INPUT_NOT_GRANTED',
    );
    expect([await next({ q: 1 }, answers), await next({ q: 1 }, answers)]).toEqual([
      'ran',
      'MCP_CONTINUATION_UNKNOWN',
    ]);
    expect(world.served).toHaveLength(2);
  });

  test('has an end', async () => {
    const { world, next } = await setUp(() => asking());
    let code = await next({});
    for (let round = 0; round < 100 && code === 'ran'; round++) code = await next({}, answers);
    expect([code, world.served.length]).toEqual(['MCP_UPSTREAM_FAILED', 32]);
  });

  test('does not bring the client a question that the mandate does not grant', async () => {
    expect(await (await setUp(() => asking('roots/list'))).next({})).toBe('MCP_INPUT_NOT_GRANTED');
  });
});
