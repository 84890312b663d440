// Calls that stay open while they wait for approval, through a CallSigner and through a guard's own connection.

import { signRequest } from '@actect/guard/internal';
import { Client as Client2, StreamableHTTPClientTransport as Transport2 } from '@modelcontextprotocol/client';
import { Client as Client1 } from '@modelcontextprotocol/sdk/client/index.js';
import { StreamableHTTPClientTransport as Transport1 } from '@modelcontextprotocol/sdk/client/streamableHttp.js';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { full } from '../../../test/full.js';
import { CallSigner, eraseKeptRequests, signDirective } from '../src/index.js';
import { CallSequence } from '../src/signer/call-sequence.js';
import { holdCallOf } from '../src/wire/hold.js';
import { MCP_DIALECT } from '../src/wire/names.js';
import { SERVERS } from './sdk-servers.js';
import {
  codeOf,
  createWorld,
  ENDPOINT,
  keyring,
  keys,
  listen,
  messagesIn,
  post,
  refusalIn,
  request,
  toolCall,
} from './world.js';

const PENDING = 'MCP_APPROVAL_PENDING';
const ASK = { oversight: { requires_approval_for: ['mcp.erase'] } };
const tool = (name, constraints) => ({ action: `mcp.${name}`, constraints });
const until = (check) => vi.waitFor(check, { timeout: 20_000, interval: 10 });
const cancellation = ({ id }) => ({
  jsonrpc: '2.0',
  method: 'notifications/cancelled',
  params: { requestId: id },
});
const verdicts = async (world) =>
  (await world.evidence('decision'))
    .filter(({ action }) => !action.includes('session'))
    .map(({ verdict }) => verdict);
const direct = async (world, directive) =>
  world.overseer.submitDirective(
    await signDirective({ directive }, keys.operator, {
      iss: 'operator',
      audience: 'server',
      now: world.clock(),
    }),
  );

/** Each gives `send`, which resolves with a request's reply, the notifications so far, and the calls that ran. */
const WAYS = {
  'a CallSigner'(world, mandate, hold, more = {}) {
    const options = {
      mandate,
      signer: keys.agent,
      keys: keyring,
      clock: world.clock,
      fetch: world.deliver,
      hold,
      ...more,
    };
    const fetch = new CallSigner(options).fetchFor(ENDPOINT);
    const told = [];
    async function send(message) {
      const response = await fetch(
        ENDPOINT,
        post(message, { accept: 'application/json, text/event-stream' }),
      );
      if (response.headers.get('content-type') !== 'text/event-stream')
        return JSON.parse((await response.text()) || '{}');
      for await (const text of response.body.pipeThrough(new TextDecoderStream())) {
        for (const event of messagesIn(text)) {
          if (!event.method) return event;
          told.push(event);
        }
      }
      return {};
    }
    return {
      send,
      told,
      fetch,
      ran: () => world.served.filter(({ message }) => message.method === 'tools/call').length,
    };
  },
  'a connection'(world, mandate, hold) {
    const [told, replies, served] = [[], new Map(), []];
    const connection = world.guard.connect({
      mandate,
      signer: keys.agent,
      hold,
      toClient(text) {
        const message = JSON.parse(text);
        if (message.method) told.push(message);
        else replies.get(message.id)(message);
      },
      toServer(text) {
        const { id, method } = JSON.parse(text);
        served.push(method);
        if (method !== 'tools/call') return;
        void connection.fromServer(JSON.stringify({ jsonrpc: '2.0', id, result: { content: [] } }));
      },
    });
    onTestFinished(() => connection.close());
    const send = (message) =>
      message.id === undefined
        ? connection.fromClient(JSON.stringify(message))
        : new Promise((resolve) => {
            replies.set(message.id, resolve);
            void connection.fromClient(JSON.stringify(message));
          });
    return { send, told, connection, ran: () => served.length };
  },
};

async function setUp(
  way,
  { cap = ['mcp.erase'], terms = ASK, hold = 60, guard = {}, signer = undefined } = {},
) {
  const world = await createWorld(guard);
  const held = { mandate: await world.grant(cap, terms) };
  const client = WAYS[way](world, () => held.mandate.token, hold, signer?.(world));
  /** Makes a call, and resolves once its progress shows that it is held. */
  async function begin(name = 'erase', args = {}) {
    const progressToken = crypto.randomUUID();
    const call = toolCall(name, args, { _meta: { progressToken } });
    const reply = client.send(call);
    await until(() => expect(client.told.map(({ params }) => params.progressToken)).toContain(progressToken));
    return { call, reply };
  }
  return { world, held, begin, ...client };
}

describe.each(Object.keys(WAYS))('through %s', (way) => {
  test('an approved call gets its result once, and only its two decisions are recorded', async () => {
    const { world, begin, send, told, ran } = await setUp(way, { cap: ['mcp.erase', 'mcp.search'] });
    const { call, reply } = await begin();
    const [{ id }] = await world.overseer.pending();
    expect(told[0].params.message).toBe(`Waiting for approval ${id}`);
    expect(codeOf(await send(toolCall('search')))).toBe('ran');
    await world.answer('user');
    expect(await reply).toMatchObject({ id: call.id, result: { content: [] } });
    expect(ran()).toBe(2);
    expect((await world.evidence('decision')).map(({ verdict }) => verdict)).toEqual([
      'pending',
      'allowed',
      'allowed',
    ]);
    expect(world.errors).toEqual([]);
  });

  test.runIf(full || way === 'a connection')(
    'past its time it returns as pending, with no progress unless asked, and can still be approved',
    async () => {
      const { world, send, told } = await setUp(way, { hold: 0.05 });
      const { approvalId } = refusalIn(await send(toolCall('erase')));
      expect(await world.overseer.pending()).toMatchObject([{ id: approvalId }]);
      await world.answer('user');
      expect(codeOf(await send(toolCall('erase')))).toBe('ran');
      expect([told, await verdicts(world)]).toEqual([[], ['pending', 'allowed']]);
    },
  );

  test.for(
    [
      ['a denial', 'MCP_APPROVAL_DENIED', ({ world }) => world.answer('user', false)],
      ['a revocation', 'MCP_MANDATE_REVOKED', ({ world, held }) => world.revoke(held.mandate)],
      ['a pause', 'MCP_PAUSED', ({ world }) => direct(world, 'pause')],
      [
        'expiry',
        'ACT_EXPIRED',
        ({ world, held }) =>
          Object.assign(world.time, { offset: held.mandate.claims.exp - world.clock() + 31 }),
      ],
    ].slice(0, full ? 4 : 1),
  )('%s ends it with %s', async ([, code, event]) => {
    const parts = await setUp(way);
    const { reply } = await parts.begin();
    await event(parts);
    expect([codeOf(await reply), parts.ran()]).toEqual([code, 0]);
  });

  test('a cancellation withdraws it, with an approval that has just been given', async () => {
    const { world, begin, send, ran } = await setUp(way);
    const { call } = await begin();
    const [first] = await world.overseer.pending();
    // The wait sees no more of the store, so the approval cannot reach it before the cancellation does.
    const read = world.store.read.bind(world.store);
    const stale = new Map();
    const spy = vi
      .spyOn(world.store, 'read')
      .mockImplementation((names, now) =>
        names.includes('v2/pause') ? Promise.resolve(stale) : read(names, now),
      );
    for await (const { key, value } of world.store.list('v1/approval/', world.clock())) stale.set(key, value);
    await world.answer('user');
    await send(cancellation(call));
    spy.mockRestore();
    await begin();
    const [second] = await world.overseer.pending();
    expect([second.id === first.id, ran()]).toEqual([false, 0]);
  });

  test.runIf(full || way === 'a connection')('two identical calls need an approval each', async () => {
    const { world, begin, ran } = await setUp(way);
    const replies = [(await begin()).reply, (await begin()).reply];
    expect(await world.overseer.pending()).toHaveLength(1);
    await world.answer('user');
    await Promise.race(replies);
    await until(async () => expect(await world.overseer.pending()).toHaveLength(1));
    expect(ran()).toBe(1);
    await world.answer('user');
    expect([(await Promise.all(replies)).map(codeOf), ran()]).toEqual([['ran', 'ran'], 2]);
  });

  test.runIf(full || way === 'a CallSigner')(
    'a call that marks hold is refused on its denial, though the marks have been cleared',
    async () => {
      const cap = [tool('read', { marks: ['private'] }), tool('send', { ask_after: ['private'] })];
      const { world, begin, send, ran } = await setUp(way, { cap, terms: {} });
      await send(toolCall('read'));
      const { reply } = await begin('send');
      await direct(world, 'clear_marks');
      await world.answer('user', false);
      expect([codeOf(await reply), ran()]).toEqual(['MCP_APPROVAL_DENIED', 1]);
    },
  );

  test.runIf(full)(
    'a call over a total is held too, and runs under its own mandate though that is replaced',
    async () => {
      const cap = [tool('refund', { total: { argument: 'amount', max: 5 }, ask_over_total: true })];
      const { world, held, begin } = await setUp(way, { cap, terms: {} });
      const { reply } = await begin('refund', { amount: 6 });
      held.mandate = await world.grant(cap);
      await world.answer('user');
      expect(codeOf(await reply)).toBe('ran');
    },
  );

  test.runIf(full)('a call that the store has lost waits anew, and its progress rises', async () => {
    const { world, begin, told } = await setUp(way);
    const { reply } = await begin();
    await eraseKeptRequests(world.store);
    await until(() => expect(told.length).toBeGreaterThan(2));
    await world.answer('user');
    expect(codeOf(await reply)).toBe('ran');
    expect(told.every(({ params }, index) => params.progress > (told[index - 1]?.params.progress ?? 0))).toBe(
      true,
    );
  });

  test('past the quota of held calls, one returns as pending', async () => {
    const { send } = await setUp(way, { guard: { quotas: { maxPending: 1 } } });
    expect(codeOf(await Promise.race([send(toolCall('erase')), send(toolCall('erase'))]))).toBe(PENDING);
  });
});

test('a connection that closes returns its held call as pending, and leaves it to be approved', async () => {
  const { world, begin, connection } = await setUp('a connection');
  const { reply } = await begin();
  await connection.close();
  expect(await world.overseer.pending()).toMatchObject([{ id: refusalIn(await reply).approvalId }]);
});

test('onPending hears once of each new call, and its failure changes nothing', async () => {
  const onPending = vi.fn(() => Promise.reject(new Error('broken')));
  const { world, send } = await setUp('a CallSigner', { hold: 0, guard: { onPending } });
  for (const n of [1, 1, 2]) expect(codeOf(await send(toolCall('erase', { n })))).toBe(PENDING);
  expect(onPending.mock.calls.flat()).toEqual(await world.overseer.pending());
});

describe('a CallSigner', () => {
  const isWait = (init) => new Headers(init.headers).get('mcp-method') === 'actect/wait';
  const answering =
    (answer, applies = isWait) =>
    (world) => ({
      fetch: async (url, init) => (applies(init) ? answer(init) : world.deliver(url, init)),
    });

  test('returns the call as pending if the server does not know the wait request, as 0.1.0 does not', async () => {
    const error = {
      code: -32601,
      message: 'unknown',
      data: { 'actect/refusal': { code: 'MCP_METHOD_UNKNOWN' } },
    };
    const signer = answering(() => Response.json({ jsonrpc: '2.0', id: null, error }, { status: 400 }));
    const { world, send, told } = await setUp('a CallSigner', { signer });
    expect(codeOf(await send(toolCall('erase', {}, { _meta: { progressToken: 1 } })))).toBe(PENDING);
    expect([told, await verdicts(world)]).toEqual([[], ['pending']]);
  });

  test('sends a call only so often, whatever the waits say', async () => {
    const signer = answering(() => Response.json({ jsonrpc: '2.0', id: 0, result: { state: 'answered' } }));
    const { world, send, ran } = await setUp('a CallSigner', { signer });
    expect([codeOf(await send(toolCall('erase'))), ran()]).toEqual([PENDING, 0]);
    expect(await verdicts(world)).toHaveLength(16);
  });

  test('does not send a call again because its tool says that it is pending', async () => {
    const serve = () => ({
      content: [],
      isError: true,
      _meta: { 'actect/refusal': { code: PENDING, approvalId: 'x' } },
    });
    const { send, ran } = await setUp('a CallSigner', { terms: {}, guard: { serve } });
    await send(toolCall('erase'));
    expect(ran()).toBe(1);
  });

  test('puts no unchecked result into the stream of a held call', async () => {
    let calls = 0;
    const signer = answering(
      () => Response.json({ jsonrpc: '2.0', id: null, result: {} }, { status: 500 }),
      (init) => !isWait(init) && ++calls > 1,
    );
    const { world, begin } = await setUp('a CallSigner', { signer });
    const { reply } = await begin();
    await world.answer('user');
    expect(codeOf(await reply)).toBe('MCP_UPSTREAM_FAILED');
  });

  test('withdraws a call whose request is aborted', async () => {
    const { world, fetch } = await setUp('a CallSigner');
    const aborter = new AbortController();
    const response = fetch(ENDPOINT, { ...post(toolCall('erase')), signal: aborter.signal });
    await until(async () => expect(await world.overseer.pending()).toHaveLength(1));
    aborter.abort();
    await expect(response).rejects.toMatchObject({ name: 'AbortError' });
    expect(await world.overseer.pending()).toEqual([]);
  });

  test.runIf(full)('goes on waiting when the guard restarts', async () => {
    const way = {};
    const signer = (world) => ({ fetch: (url, init) => (way.deliver ?? world.deliver)(url, init) });
    const { world, begin } = await setUp('a CallSigner', { signer });
    const { reply } = await begin();
    await world.guard.close();
    await until(() => expect(world.errors).toContain('MCP_GUARD_CLOSED'));
    await world.answer('user');
    way.deliver = (await createWorld({ store: world.store, ledger: world.ledger })).deliver;
    expect(codeOf(await reply)).toBe('ran');
  });

  test.runIf(full)('is refused a wait sooner if its calls are large', async () => {
    const { send } = await setUp('a CallSigner', { guard: { quotas: { maxPending: 2 } } });
    const large = () => send(toolCall('erase', { text: 'x'.repeat(1024 * 1024) }));
    expect(codeOf(await Promise.race([large(), large()]))).toBe(PENDING);
  });

  test('refuses a hold that is no time', async () => {
    await expect(setUp('a CallSigner', { hold: Number.NaN })).rejects.toMatchObject({ code: 'MCP_OPTIONS' });
  });
});

describe('the requests of a hold', () => {
  async function signed(world, mandate, method, params) {
    const chain = [mandate].flat();
    const sequence = new CallSequence({
      mandate: chain.map(({ token }) => token),
      signer: keys[chain[0].claims.sub],
    });
    const call = await sequence.signMessage(JSON.stringify(request(method, params)), 'server', {
      callOf: holdCallOf,
    });
    const fields = new Map([
      ['content-type', 'application/json'],
      ['mcp-method', method],
    ]);
    const headers = await signRequest(call, {
      method: 'POST',
      url: ENDPOINT,
      fields,
      body: call.body,
      profile: 'standard',
      dialect: MCP_DIALECT,
      audience: 'server',
    });
    return async (body = call.body) => {
      const reply = await (await world.deliver(ENDPOINT, { method: 'POST', headers, body })).json();
      return reply.result?.state ?? codeOf(reply);
    };
  }
  async function pendingCall() {
    const world = await createWorld();
    const mandate = await world.grant(['mcp.erase'], { ...ASK, maxDepth: 1 });
    const { approvalId } = refusalIn(await world.client(mandate)(toolCall('erase')));
    const named = { approvalId, action: 'mcp.erase', arguments: {} };
    const ask = async (method, more = {}, by = mandate) =>
      (await signed(world, by, `actect/${method}`, { ...named, ...more }))();
    return { world, mandate, named, ask };
  }

  test('write nothing, and show and withdraw a call only under its own mandate', async () => {
    const { world, mandate, ask } = await pendingCall();
    const writes = vi.spyOn(world.store, 'transact');
    const before = await world.evidence();
    for (const other of [
      await world.grant(['mcp.erase'], { sub: 'mallory' }),
      await world.delegate(mandate),
    ]) {
      expect(await ask('wait', {}, other)).toBe('changed');
      await ask('withdraw', {}, other);
    }
    await ask('withdraw', { approvalId: 'another' });
    expect(await ask('wait', { seconds: 0.01 })).toBe('waiting');
    expect([writes.mock.calls, await world.evidence(), world.served]).toEqual([[], before, []]);
  });

  test('cannot withdraw a denial', async () => {
    const { world, mandate, ask } = await pendingCall();
    await world.answer('user', false);
    await ask('withdraw');
    expect(codeOf(await world.client(mandate)(toolCall('erase')))).toBe('MCP_APPROVAL_DENIED');
  });

  test('are refused if changed, repeated or malformed', async () => {
    const { world, mandate, named, ask } = await pendingCall();
    const send = await signed(world, mandate, 'actect/wait', named);
    const changed = JSON.stringify(request('actect/wait', named));
    expect([await send(changed), await send(), await send()]).toEqual([
      'MCP_NOT_AUTHENTICATED',
      'waiting',
      'MCP_NOT_AUTHENTICATED',
    ]);
    for (const fault of [{ seconds: -1 }, { seconds: '1' }, { approvalId: 1 }, { arguments: [] }])
      expect(await ask('wait', fault)).toBe('MCP_MESSAGE_MALFORMED');
  });
});

const CLIENTS = {
  'SDK 1': () => [new Client1({ name: 'test', version: '1' }), Transport1, [undefined]],
  'SDK 2': () => [
    new Client2({ name: 'test', version: '1' }, { versionNegotiation: { mode: 'auto' } }),
    Transport2,
    [],
  ],
};

test.for([
  ['SDK 1', 'SDK 1 on Express'],
  ['SDK 2', 'SDK 2 as a Request handler'],
  ...(full
    ? [
        ['SDK 1', 'SDK 1 on node:http, in JSON'],
        ['SDK 1', 'SDK 2 on node:http'],
        ['SDK 2', 'SDK 2 with a session'],
      ]
    : []),
])('a client of %s holds and cancels calls to %s', async ([sdk, server]) => {
  const [world, seen] = [await createWorld(), []];
  const url = await listen((await SERVERS[server](world.guard, seen)).listener);
  const [client, Transport, between] = CLIENTS[sdk]();
  const fetch = world.signerFor(await world.grant(['mcp.erase'], ASK), { hold: 60 }).fetchFor(url);
  await client.connect(new Transport(url, { fetch }));
  onTestFinished(() => client.close());
  const call = (options) => client.callTool({ name: 'erase' }, ...between, options);

  const aborter = new AbortController();
  await expect(call({ signal: aborter.signal, onprogress: () => aborter.abort() })).rejects.toThrow();
  await until(async () => expect(await world.overseer.pending()).toEqual([]));

  const onprogress = vi.fn().mockImplementationOnce(() => world.answer('user'));
  expect((await call({ onprogress })).content).toEqual([{ type: 'text', text: '1' }]);
  expect([seen, await verdicts(world)]).toEqual([['erase'], ['pending', 'pending', 'allowed']]);
});
