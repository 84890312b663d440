import { errorReply } from '@actect/mcp-bind/internal';
import { expect, test } from 'vitest';
import { HostSession } from '../src/stdio/host-session.js';

const line = (message) => Buffer.from(JSON.stringify({ jsonrpc: '2.0', ...message }));
const chain = () => [{ claims: { cap: [], exp: 0 } }];
const settled = () => new Promise(setImmediate);

test('calls that meet a greeting under an older mandate get another, and keep their order', async () => {
  const toGuard = [];
  const session = new HostSession(chain(), {
    toHost: async () => {},
    toGuard: async (message) => void toGuard.push(JSON.parse(message)),
    openRequests: () => new Map(),
  });
  const refuseLast = () => session.toHost(errorReply(toGuard.at(-1).id, { code: 'ACT_EXPIRED', reason: '' }));
  await session.fromHost(line({ id: 0, method: 'initialize' }));
  await refuseLast();

  void session.follow(chain());
  const calls = [1, 2].map((id) => session.fromHost(line({ id, method: `call ${id}` })));
  await refuseLast();
  await settled();
  calls.push(session.fromHost(line({ id: 3, method: 'call 3' })));
  await session.toHost(String(line({ id: toGuard.at(-1).id, result: {} })));
  await Promise.all(calls);
  expect(toGuard.map(({ method }) => method)).toEqual([
    ...Array(3).fill('initialize'),
    'notifications/initialized',
    'call 1',
    'call 2',
    'call 3',
  ]);
});

test('a host that was greeted, but got no tools for want of a login, hears of the login', async () => {
  const [toHost, held] = [[], [{ claims: { cap: [], exp: Infinity } }]];
  let stamp = 0;
  const session = new HostSession(
    held,
    {
      toHost: async (text) => void toHost.push(JSON.parse(text)),
      async toGuard() {},
      openRequests: () => new Map(),
    },
    { credentialsStamp: () => String(stamp) },
  );
  const refusal = (id) => errorReply(id, { code: 'MCP_LOGIN_REQUIRED', reason: '' });
  /** Says whether the host is told of the next change to the credentials. */
  async function isToldAfter(id, method, reply) {
    await session.fromHost(line({ id, method }));
    await session.toHost(String(reply ?? line({ id, result: {} })));
    stamp++;
    await session.follow(held);
    return toHost.at(-1).method === 'notifications/tools/list_changed';
  }
  expect([
    await isToldAfter(0, 'initialize'),
    await isToldAfter(1, 'tools/list', refusal(1)),
    await isToldAfter(2, 'tools/list'),
    await isToldAfter(3, 'tools/call', refusal(3)),
  ]).toEqual([false, true, false, false]);
});
