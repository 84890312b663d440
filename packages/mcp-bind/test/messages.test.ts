import { isActionName } from '@actect/act';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { full } from '../../../test/full.js';
import { deriveCall, SESSION_ACTIONS, toolAction, toolName } from '../src/index.js';
import { EventSplitter, formatEvent } from '../src/wire/event-stream.js';
import { filterJson, removeJson, setJson } from '../src/wire/json-edit.js';
import { codeOf, createWorld, ENDPOINT, post, request, toolCall } from './world.js';

const call = (params) => `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":${params}}`;

describe('a message that a server could read differently', () => {
  test.each([
    ['a batch', `[${call('{"name":"erase"}')}]`, 'MCP_MESSAGE_BATCH'],
    ['name twice', call('{"name":"search","name":"erase"}'), 'JSON_DUPLICATE_MEMBER'],
    ['name twice, once escaped', call('{"name":"search","n\\u0061me":"erase"}'), 'JSON_DUPLICATE_MEMBER'],
    ['name beside Name', call('{"name":"search","Name":"erase"}'), 'MCP_MESSAGE_AMBIGUOUS'],
    ['Arguments alone', call('{"name":"search","Arguments":{}}'), 'MCP_MESSAGE_AMBIGUOUS'],
    ['a long s', call('{"name":"search","argument\u017f":{}}'), 'MCP_MESSAGE_AMBIGUOUS'],
    ['request_state', call('{"name":"search","request_state":"x"}'), 'MCP_MESSAGE_AMBIGUOUS'],
    [
      'Method beside a result',
      '{"jsonrpc":"2.0","id":1,"result":{},"Method":"tools/call"}',
      'MCP_MESSAGE_MALFORMED',
    ],
    [
      'a call as a notification',
      '{"jsonrpc":"2.0","method":"tools/call","params":{"name":"erase"}}',
      'MCP_METHOD_UNKNOWN',
    ],
    ['an unknown method', '{"jsonrpc":"2.0","id":1,"method":"admin/erase"}', 'MCP_METHOD_UNKNOWN'],
    [
      'an integer that a double rounds',
      call('{"name":"search","arguments":{"n":9007199254740993}}'),
      'JSON_INEXACT_NUMBER',
    ],
    ['no name', call('{}'), 'MCP_MESSAGE_MALFORMED'],
    ['arguments as a list', call('{"name":"search","arguments":[]}'), 'MCP_MESSAGE_MALFORMED'],
    [
      'deep nesting',
      call(`{"name":"search","arguments":{"a":${'['.repeat(70)}${']'.repeat(70)}}}`),
      'JSON_TOO_DEEP',
    ],
    ['broken JSON', '{"jsonrpc":', 'JSON_SYNTAX'],
  ])('%s is refused by the signer and by the guard', async (_name, body, code) => {
    const world = await createWorld();
    const mandate = await world.grant(['mcp.search']);
    await expect(world.client(mandate)(body)).rejects.toMatchObject({ code });
    const response = await world.deliver(ENDPOINT, {
      ...(await world.sign(mandate, post(toolCall('search')))),
      body,
    });
    expect([response.status, codeOf(await response.json()), world.served]).toEqual([400, code, []]);
  });

  test.each([
    [{ 'content-type': 'Application/JSON; charset=utf-8' }, 'ACT_ACTION_NOT_GRANTED'],
    [{ 'content-type': 'application/json; charset=utf-16' }, 'MCP_CONTENT_TYPE'],
    [{ 'content-type': 'text/plain' }, 'MCP_CONTENT_TYPE'],
    [{ 'content-encoding': 'gzip' }, 'MCP_CONTENT_TYPE'],
    [{ 'mcp-method': 'tools/list' }, 'MCP_HEADER_MISMATCH'],
    [{ 'mcp-name': 'search' }, 'MCP_HEADER_MISMATCH'],
    [{ 'mcp-name': '=?base64?c2VhcmNo?=' }, 'MCP_HEADER_MISMATCH'],
    [{ 'mcp-method': 'tools/call', 'mcp-name': '=?base64?ZXJhc2U=?=' }, 'ACT_ACTION_NOT_GRANTED'],
  ])('with %o', async (headers, code) => {
    const world = await createWorld();
    expect(codeOf(await world.client(await world.grant(['mcp.search']))(toolCall('erase'), headers))).toBe(
      code,
    );
    expect(world.served).toEqual([]);
  });

  test('another HTTP method, and a body past the limit', async () => {
    const world = await createWorld({ maxMessageBytes: 500 });
    const send = world.client(await world.grant(['mcp.search']));
    const put = await send.fetch(ENDPOINT, { ...post(toolCall('search')), method: 'PUT' });
    expect([put.status, codeOf(await put.json())]).toEqual([405, 'MCP_HTTP_METHOD']);
    expect(codeOf(await send(toolCall('search', { query: 'x'.repeat(500) })))).toBe('MCP_MESSAGE_TOO_LARGE');
    expect(world.served).toEqual([]);
  });
});

test('the server gets the very text that the client wrote', async () => {
  const world = await createWorld();
  const send = world.client(await world.grant(['mcp.search']));
  const bodies = [
    call('{"name":"search","arguments":{"b":1.0,"2":1e3,"1":"\\u00e9","__proto__":{}}}'),
    call('{"_meta":{"progressToken":1},"name":"search"}'),
    '{"jsonrpc":"2.0","id":"a","method":"ping"}',
    '{"jsonrpc":"2.0","id":"q","result":{}}',
  ];
  for (const body of bodies) await send(body);
  expect(world.served.map(({ text }) => text)).toEqual(bodies);
});

describe('actions', () => {
  test.each([
    [request('server/discover'), SESSION_ACTIONS.initialize],
    [request('resources/read', { uri: 'a:b' }), SESSION_ACTIONS.readResource],
    [request('subscriptions/listen', { notifications: { toolsListChanged: true } }), SESSION_ACTIONS.other],
    [
      request('subscriptions/listen', { notifications: { resourceSubscriptions: ['a:b'] } }),
      SESSION_ACTIONS.listenResources,
    ],
    [{ jsonrpc: '2.0', method: 'notifications/roots/list_changed' }, SESSION_ACTIONS.roots],
    [{ jsonrpc: '2.0', id: 1, result: { Roots: [] } }, SESSION_ACTIONS.roots],
    [
      { jsonrpc: '2.0', id: 1, result: { role: 'assistant', model: 'm', content: {} } },
      SESSION_ACTIONS.sampling,
    ],
    [{ jsonrpc: '2.0', id: 1, result: { action: 'accept', content: {} } }, SESSION_ACTIONS.other],
    [toolCall('files.read'), 'mcp.files.read'],
    [toolCall('session.other'), 'mcp-escaped.xsession_2eother'],
    [toolCall('3d é'), 'mcp-escaped.x3d_20_c3_a9'],
  ])('%j is %s', (message, action) => {
    expect(deriveCall(JSON.stringify(message)).action).toBe(action);
  });

  test("every tool has a valid action of its own, which is never a session's", () => {
    const parts = fc.constantFrom('session', '.', 'other', '_', '2e', 'x', '-', 'é', '%', 'mcp-escaped');
    const names = fc.oneof(
      fc.string({ unit: 'grapheme', minLength: 1 }),
      fc.array(parts, { minLength: 1 }).map((list) => list.join('')),
    );
    fc.assert(
      fc.property(names, (name) => {
        const action = toolAction(name);
        expect([isActionName(action), action.startsWith('mcp.session.'), toolName(action)]).toEqual([
          true,
          false,
          name,
        ]);
      }),
      { numRuns: full ? 1000 : 200 },
    );
    expect(Object.values(SESSION_ACTIONS).filter((action) => toolName(action) !== undefined)).toEqual([]);
  });
});

describe('editing JSON as text', () => {
  const name = fc.constantFrom('a', 'b', '"', '\\', ',', '}', ':');
  const { object } = fc.letrec((tie) => ({
    object: fc.dictionary(
      name,
      fc.oneof({ maxDepth: 3 }, fc.jsonValue({ maxDepth: 1 }), name, tie('object')),
    ),
  }));
  const isObject = (value) => typeof value === 'object' && value !== null && !Array.isArray(value);

  test('agrees with editing the value', () => {
    fc.assert(
      fc.property(object, name, name, fc.constantFrom(0, 2), (given, outer, inner, indent) => {
        const text = JSON.stringify(given, null, indent);
        const value = JSON.parse(text);
        const holder = isObject(value[outer]) ? value[outer] : undefined;
        expect(JSON.parse(setJson(text, [outer, inner], 7))).toEqual({
          ...value,
          [outer]: { ...holder, [inner]: 7 },
        });
        delete holder?.[inner];
        expect(JSON.parse(removeJson(text, [outer, inner]))).toEqual(value);
      }),
      { numRuns: full ? 500 : 100 },
    );
  });

  test('keeps spellings, and leaves one of two members with a name', () => {
    expect(filterJson('{"l":[1.0, {"n":9223372036854775807}, "],"]}', ['l'], [false, true, true])).toBe(
      '{"l":[{"n":9223372036854775807},"],"]}',
    );
    expect(setJson('{"m":{"x":1},"\\u006d":{"y":2}}', ['m', 'z'], 3)).toBe('{"m":{"y":2,"z":3}}');
  });
});

describe('splitting an event stream', () => {
  test('drops a byte order mark only at the start, though a later chunk begins with one', () => {
    const splitter = new EventSplitter(1000);
    const chunk = new TextEncoder().encode('\ufeffdata: 1\n\n');
    expect([chunk, chunk].flatMap((bytes) => splitter.push(bytes)).map(({ data }) => data)).toEqual([
      '1',
      undefined,
    ]);
  });

  test('gives the same events wherever the bytes are cut, with any line ending', () => {
    const lines = [
      ': keepalive',
      '',
      'id: 1',
      'data: ',
      '',
      'event: message',
      'data: {"é":',
      'data:"😀"}',
      '',
    ];
    fc.assert(
      fc.property(fc.constantFrom('\n', '\r\n', '\r'), fc.array(fc.nat(90)), (ending, cuts) => {
        const bytes = new TextEncoder().encode(`\ufeff${lines.map((line) => line + ending).join('')}`);
        const edges = [0, ...cuts.sort((a, b) => a - b), bytes.length];
        const splitter = new EventSplitter(1000);
        const events = edges
          .slice(1)
          .flatMap((edge, index) => splitter.push(bytes.slice(edges[index], edge)));
        expect(events.map(formatEvent)).toEqual([
          ': keepalive\n\n',
          'id: 1\ndata: \n\n',
          'event: message\ndata: {"é":\ndata: "😀"}\n\n',
        ]);
      }),
      { numRuns: full ? 300 : 100 },
    );
  });

  test.each(['x', 'data\n', ':\n'])('refuses an endless event of %j', (piece) => {
    expect(() => new EventSplitter(1000).push(new TextEncoder().encode(piece.repeat(1001)))).toThrow(
      expect.objectContaining({ code: 'MCP_MESSAGE_TOO_LARGE' }),
    );
  });
});

test.each([
  [false, undefined],
  [true, 'agent'],
])('with tellCaller %j, the caller that a client claims becomes %j', async (tellCaller, subject) => {
  const world = await createWorld({ tellCaller });
  const send = world.client(await world.grant(['mcp.search']));
  const _meta = { 'actect/caller': { subject: 'boss' } };
  await send(toolCall('search', {}, { _meta }));
  await send({ jsonrpc: '2.0', method: 'notifications/initialized', params: { _meta } });
  await send({ jsonrpc: '2.0', id: 'q', result: { _meta } });
  const metas = world.served
    .map(({ text }) => JSON.parse(text))
    .map(({ params, result }) => (params ?? result)._meta);
  expect(metas.map((meta) => meta['actect/caller']?.subject)).toEqual([subject, undefined, undefined]);
});

test.each([
  [null, undefined],
  [{ _meta: null, cursor: 'c' }, { cursor: 'c' }],
  ...[
    { request_id: 1, task_id: 2, Name: 3 },
    { 'trace-id': 1, trace_id: 1 },
  ].map((_meta) => [{ _meta }, { _meta }]),
])('the params %j reach the server as %j, with a nonce or without', async (params, forwarded) => {
  const world = await createWorld({ profiles: ['standard', 'poc'], publicUrl: ENDPOINT });
  const mandate = await world.grant([]);
  for (const profile of ['standard', 'poc'])
    await world.client(mandate, { profile })(request('tools/list', params));
  expect(world.served.map(({ text }) => JSON.parse(text).params)).toEqual([forwarded, forwarded]);
});

test.each(['io.modelcontextprotocol/client_capabilities', 'io.modelcontextprotocol/relatedTask'])(
  '%s in _meta could pass for a member that the guard reads',
  (name) => {
    expect(() => deriveCall(JSON.stringify(request('ping', { _meta: { [name]: {} } })))).toThrow(
      expect.objectContaining({ code: 'MCP_MESSAGE_AMBIGUOUS' }),
    );
  },
);
