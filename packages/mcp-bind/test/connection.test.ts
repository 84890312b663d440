import { decodeEct } from '@actect/ect';
import { expect, test, vi } from 'vitest';
import { verifyReply } from '../src/index.js';
import { codeOf, createWorld, keyring, keys, request, toolCall } from './world.js';

async function setUp(more = {}) {
  const world = await createWorld();
  const held = { mandate: await world.grant(['mcp.search'], more) };
  const [atClient, atServer] = [[], []];
  const connection = world.guard.connect({
    mandate: () => held.mandate.token,
    signer: keys.agent,
    toClient: (text) => void atClient.push(JSON.parse(text)),
    toServer: (text) => void atServer.push(JSON.parse(text)),
    explain: (error) => `${error.message}; see the manual`,
  });
  const send = (message) =>
    connection.fromClient(typeof message === 'string' ? message : JSON.stringify(message));
  const reply = (message) => connection.fromServer(JSON.stringify({ jsonrpc: '2.0', ...message }));
  const outcomes = async () => (await world.evidence('outcome')).map(({ outcome }) => outcome);
  return { world, held, connection, atClient, atServer, send, reply, outcomes };
}

test('messages pass in order, and a reply gets a receipt for an ECT that is marked as the gateway’s', async () => {
  const { world, atClient, atServer, send, reply } = await setUp();
  const messages = [
    toolCall('search', { q: 1 }),
    { jsonrpc: '2.0', method: 'notifications/initialized' },
    request('ping'),
  ];
  await Promise.all(messages.map(send));
  expect(atServer).toEqual(messages);

  await Promise.all([reply({ id: messages[0].id, result: {} }), reply({ method: 'notifications/message' })]);
  expect(atClient).toMatchObject([{ id: messages[0].id }, { method: 'notifications/message' }]);
  const call = decodeEct((await world.evidence('decision'))[0].ect).claims;
  expect(call.ect_ext['actect.gateway']).toBe(true);
  expect((await verifyReply(JSON.stringify(atClient[0]), keyring, { call })).statement.outcome).toBe(
    'succeeded',
  );

  await send(toolCall('search'));
  expect(decodeEct((await world.evidence('decision')).at(-1).ect).claims.pred).toContain(call.jti);
});

test('what is refused or unreadable gets an error, but a notification gets nothing', async () => {
  const { atClient, atServer, send } = await setUp();
  for (const message of [
    { ...toolCall('erase'), id: 1 },
    { ...request('admin/erase'), id: 2 },
    '{',
    '[]',
    { jsonrpc: '2.0', method: 'x' },
  ])
    await send(message);
  expect(atClient.map((reply) => [reply.id, codeOf(reply), reply.error?.code])).toEqual([
    [1, 'ACT_ACTION_NOT_GRANTED', undefined],
    [2, 'MCP_METHOD_UNKNOWN', -32601],
    [null, 'JSON_SYNTAX', -32700],
    [null, 'MCP_MESSAGE_BATCH', -32600],
  ]);
  expect(atServer).toEqual([]);
});

test('an expired mandate is explained, and a new one takes effect at once', async () => {
  const { world, held, atClient, atServer, send } = await setUp({ lifetime: 5 });
  world.time.offset = 6;
  await send(toolCall('search'));
  expect([codeOf(atClient[0]), atClient[0].error.message]).toEqual([
    'ACT_EXPIRED',
    expect.stringContaining('see the manual'),
  ]);
  held.mandate = await world.grant(['mcp.search']);
  await send(toolCall('search'));
  expect(atServer).toHaveLength(1);
});

test('junk and stray replies from the server go nowhere, and an ungranted question is answered for the client', async () => {
  const { connection, atClient, atServer, send, reply } = await setUp();
  await send(request('ping'));
  await expect(connection.fromServer('Listening…')).rejects.toMatchObject({ code: 'MCP_UPSTREAM_FAILED' });
  await reply({ id: 'stray', result: {} });
  await reply({ id: 'q', method: 'roots/list' });
  expect([atClient, atServer[1].id, codeOf(atServer[1])]).toEqual([[], 'q', 'MCP_INPUT_NOT_GRANTED']);
});

test('a revocation ends a running call, and silences the server', async () => {
  const { world, held, atClient, atServer, send, reply } = await setUp();
  const call = toolCall('search');
  await send(call);
  await world.revoke(held.mandate);
  await vi.waitFor(() => expect(atClient.map(codeOf)).toEqual(['MCP_MANDATE_REVOKED']), { timeout: 20_000 });
  expect(atServer[1]).toMatchObject({ method: 'notifications/cancelled', params: { requestId: call.id } });
  await reply({ id: call.id, result: {} });
  await reply({ method: 'notifications/message' });
  expect(atClient).toHaveLength(1);
});

test('a call ends in the ledger when it is cancelled, abandoned, or open at the close', async () => {
  const { connection, atClient, send, outcomes } = await setUp();
  const calls = [toolCall('search'), toolCall('search'), toolCall('search')];
  await Promise.all(
    [...calls, { jsonrpc: '2.0', method: 'notifications/cancelled', params: { requestId: calls[0].id } }].map(
      send,
    ),
  );
  await connection.abandon(calls[1].id, 'it hangs');
  await connection.close('it exited');
  await send(toolCall('search'));
  expect(atClient.map(({ error }) => error.message.split(/[;(]/)[0].trim())).toEqual([
    'it hangs',
    'it exited',
    'it exited',
  ]);
  expect((await outcomes()).sort()).toEqual(['cancelled', 'interrupted', 'interrupted', 'succeeded']);
});
