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
