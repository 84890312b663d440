// What someone who holds only a copy of a mandate can make the guard hold, wait for or parse.
import { EventEmitter, once } from 'node:events';
import { request as httpRequest } from 'node:http';
import { expect, onTestFinished, test, vi } from 'vitest';
import { guardMiddleware } from '../src/node/index.js';
import { codeOf, createWorld, ENDPOINT, listen, post, toolCall } from './world.js';

const KIB = 1024;
const largeCall = () => toolCall('search', { q: 'x'.repeat(100 * KIB) });

async function setUp(options = {}) {
  const world = await createWorld(options);
  const mandate = await world.grant(['mcp.search']);
  const headers = { 'content-type': 'application/json', 'act-mandate': mandate.token };
  return { world, mandate, headers };
}

/** A request whose body the test writes piece by piece. `write` resolves once the guard asks for more. */
async function upload(world, init) {
  const pulls = new EventEmitter();
  const cancel = vi.fn();
  const body = new ReadableStream(
    { pull: (controller) => void pulls.emit('pull', controller), cancel },
    { highWaterMark: 0 },
  );
  const reading = once(pulls, 'pull');
  const response = world.deliver(ENDPOINT, { ...init, method: 'POST', body, duplex: 'half' });
  const [controller] = await reading;
  const write = (bytes) => {
    const more = once(pulls, 'pull');
    controller.enqueue(bytes);
    return Promise.race([more, response]);
  };
  return { cancel, response, write, end: () => controller.close() };
}

function fakeTimeouts() {
  vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout'] });
  onTestFinished(() => void vi.useRealTimers());
}

test('refuses a body that trickles, and stops reading it', async () => {
  const { world, headers } = await setUp();
  fakeTimeouts();
  const { write, response, cancel } = await upload(world, { headers });
  await write(new Uint8Array(500 * KIB));
  await vi.advanceTimersByTimeAsync(10_000);
  await write(new Uint8Array(KIB));
  await vi.advanceTimersByTimeAsync(10_000);
  expect([(await response).status, world.errors, cancel.mock.calls.length === 1]).toEqual([
    408,
    ['MCP_MESSAGE_TOO_SLOW'],
    true,
  ]);
});

test('serves a slow body that keeps coming, however it is cut', async () => {
  const { world, mandate } = await setUp();
  const signed = await world.sign(mandate, post(largeCall()));
  const bytes = new TextEncoder().encode(signed.body);
  fakeTimeouts();
  const { write, end, response } = await upload(world, signed);
  for (let start = 0; start < bytes.length; start += 11 * KIB) {
    await vi.advanceTimersByTimeAsync(9000);
    for (const [from, to] of [
      [0, 0],
      [0, 1],
      [1, 11 * KIB],
    ])
      await write(bytes.slice(start + from, start + to));
  }
  end();
  expect(codeOf(await (await response).json())).toBe('ran');
});

test("bounds one mandate's arriving bodies, but not its small calls or anyone else's", async () => {
  const { world, mandate, headers } = await setUp({ quotas: { maxArrivingBytes: 250 * KIB } });
  const hoard = await upload(world, { headers });
  await hoard.write(new Uint8Array(250 * KIB));
  const send = world.client(mandate);
  expect(codeOf(await send(largeCall()))).toBe('MCP_QUOTA_EXCEEDED');
  expect(codeOf(await send(toolCall('search')))).toBe('ran');
  expect(codeOf(await world.client(await world.grant(['mcp.search']))(largeCall()))).toBe('ran');

  hoard.end();
  await hoard.response;
  for (let round = 0; round < 3; round++) expect(codeOf(await send(largeCall()))).toBe('ran');
});

test('counts arriving bytes on node:http too', async () => {
  const { world, headers } = await setUp({ quotas: { maxArrivingBytes: 100 * KIB } });
  const url = await listen((request, response) => guardMiddleware(world.guard)(request, response, () => {}));
  const outgoing = httpRequest(url, { method: 'POST', headers }).on('error', () => {});
  outgoing.write(new Uint8Array(101 * KIB));
  const response = await new Promise((resolve) => outgoing.on('response', resolve));
  expect([response.statusCode, response.headers.connection]).toEqual([429, 'close']);
});

test('parses a large body only once its sender is known', async () => {
  const { world, headers } = await setUp();
  await world.deliver(ENDPOINT, post('['.repeat(KIB), headers));
  await world.deliver(ENDPOINT, post('['.repeat(100 * KIB), headers));
  expect(world.errors).toEqual(['JSON_TOO_DEEP', 'MCP_ECT_MISSING']);
});

test('a known leaf vouches for no other ancestors', async () => {
  const { world } = await setUp();
  const [leaf, root] = await world.delegate(await world.grant(['mcp.search'], { maxDepth: 1 }));
  expect(codeOf(await world.client([leaf, root])(toolCall('search')))).toBe('ran');
  const other = await world.grant(['mcp.search'], { maxDepth: 1 });
  await world.client([leaf, other])(toolCall('search'));
  expect(world.errors).toEqual([expect.stringMatching(/^ACT_CHAIN/)]);
});
