// Every place in which a server's question can travel to the host.
import { expect, test } from 'vitest';
import { SESSION_ACTIONS } from '../src/index.js';
import { codeOf, createWorld, ENDPOINT, messagesIn, request, toolCall } from './world.js';

const ASKS = '"inputRequests":{"q":{"method":"METHOD"}}';
const CARRIERS = [
  ASKS,
  `"task":{${ASKS}}`,
  `"result":{${ASKS}}`,
  `"tasks":[{"taskId":"t1",${ASKS}}]`,
  `"tasks":[{"taskId":"t1","result":{${ASKS}}}]`,
  `${ASKS},"inputRequests":{}`,
  '"input_requests":{"q":{"Method":"METHOD"}}',
  '"inputRequests":[{"method":"METHOD"}]',
  '"inputRequests":{"q":{"method":"METHOD","method":"ping"}}',
];
const CASES = [
  ['sampling/createMessage', [], false],
  ['roots\\/list', [SESSION_ACTIONS.sampling], false],
  ['sampling/createMessage', [SESSION_ACTIONS.sampling], true],
  ['elicitation/create', [], true],
];

test.each(CASES)('a notification that carries %s, under %j, passes: %s', async (method, cap, passes) => {
  const body = [...CARRIERS, '"status":"working"']
    .map((params) => `data: {"jsonrpc":"2.0","method":"notifications/tasks","params":{${params}}}\n\n`)
    .join('')
    .replaceAll('METHOD', method);
  for (const type of ['text/event-stream', 'text/plain']) {
    const world = await createWorld({
      serve: () => new Response(body, { headers: { 'content-type': type } }),
    });
    const response = await world.client(await world.grant(cap)).fetch(ENDPOINT, { method: 'GET' });
    const inStream = passes ? CARRIERS.length + 1 : 1;
    expect(messagesIn(await response.text())).toHaveLength(type === 'text/plain' ? 0 : inStream);
  }
});

test.each(CASES)('a reply that carries %s, under %j, passes: %s', async (method, cap, passes) => {
  let members = '"result":{"task":{"taskId":"t1"}}';
  const world = await createWorld({
    serve: ({ id }) => new Response(`{"jsonrpc":"2.0","id":${id},${members.replace('METHOD', method)}}`),
  });
  const send = world.client(
    await world.grant(['mcp.search', SESSION_ACTIONS.getTask, SESSION_ACTIONS.listTasks, ...cap]),
  );
  await send(toolCall('search'));
  for (members of [...CARRIERS.map((carrier) => `"result":{${carrier}}`), '"method":"METHOD","result":{}']) {
    for (const asked of ['tasks/get', 'tasks/list'])
      expect(codeOf(await send(request(asked, { taskId: 't1' }))), members).toBe(
        passes ? 'ran' : 'MCP_INPUT_NOT_GRANTED',
      );
  }
});

test("a tool's own data is no question", async () => {
  const structuredContent = { inputRequests: { q: { method: 'sampling/createMessage' } } };
  const world = await createWorld({ serve: () => ({ method: 'roots/list', structuredContent }) });
  expect(codeOf(await world.client(await world.grant(['mcp.search']))(toolCall('search')))).toBe('ran');
});
