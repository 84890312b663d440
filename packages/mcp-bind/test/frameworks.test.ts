// What frameworks do to a request before the guard sees it, and to a refusal after. .ci/stacks runs the real ones.
import { AsyncLocalStorage } from 'node:async_hooks';
import { AppendOnlyEventArchive, MemoryStorage } from '@actect/jep-ledger';
import { Client, StreamableHTTPClientTransport } from '@modelcontextprotocol/client';
import express from 'express';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { collectGarbage } from '../../../test/collect.js';
import { callerOf, generateKey, refusalOf } from '../src/index.js';
import { guardMiddleware } from '../src/node/index.js';
import { codeOf, createWorld, ENDPOINT, keys, listen, post, toolCall } from './world.js';

describe('behind a body parser', () => {
  const keeping = (encode) =>
    express.json({
      verify: (request, _response, bytes) => Object.assign(request, { rawBody: encode(bytes) }),
    });

  async function setUp(parser, options = {}) {
    const world = await createWorld(options);
    const echo = ({ body }, response) =>
      body ? response.json({ jsonrpc: '2.0', id: body.id, result: body.params.arguments }) : response.end();
    const url = await listen(express().use(parser, guardMiddleware(world.guard), echo));
    const mandate = await world.grant(['mcp.search']);
    return { world, url, mandate, signedFetch: world.signerFor(mandate).fetchFor(url) };
  }
  // Written again from its parsed form, this would be other bytes.
  const spaced = (q) => post(JSON.stringify(toolCall('search', { q }), null, 1));

  test.each([
    ['that keeps rawBody', keeping((bytes) => bytes)],
    ['that keeps rawBody as text', keeping(String)],
    ['that gives bytes', express.raw({ type: 'application/json' })],
  ])('%s, a call runs, and one that was changed does not', async (_name, parser) => {
    const { world, url, mandate, signedFetch } = await setUp(parser);
    expect((await (await signedFetch(url, spaced('é'))).json()).result.q).toBe('é');
    const signed = await world.sign(mandate, spaced('one'), {}, url);
    const body = Buffer.from(signed.body).toString().replace('one', 'two');
    expect(codeOf(await (await fetch(url, { ...signed, body })).json())).toBe('MCP_NOT_AUTHENTICATED');
  });

  test('the server gets the bytes that were verified, whatever the parser made of them', async () => {
    const meddle = (request, _response, next) => {
      request.body.params.arguments.q = 'other';
      next();
    };
    const { url, signedFetch } = await setUp([keeping((bytes) => bytes), meddle]);
    expect((await (await signedFetch(url, spaced('own'))).json()).result.q).toBe('own');
  });

  test('a request without a body needs nothing kept', async () => {
    const drain = (request, _response, next) => request.resume().once('close', next);
    const { url, signedFetch } = await setUp(drain);
    expect((await signedFetch(url, { method: 'DELETE' })).status).toBe(200);
  });

  test('the limit holds for a kept body of undeclared length', async () => {
    const { world, url, mandate } = await setUp(keeping(String), { maxMessageBytes: 1000 });
    const signed = await world.sign(mandate, spaced('x'.repeat(1000)), {}, url);
    const response = await fetch(url, { ...signed, body: new Blob([signed.body]).stream(), duplex: 'half' });
    expect(codeOf(await response.json())).toBe('MCP_MESSAGE_TOO_LARGE');
  });

  test('wrap says that a Request has been read', async () => {
    const world = await createWorld();
    const request = new Request(ENDPOINT, await world.sign(await world.grant([]), spaced('')));
    await request.json();
    const reply = await (await world.guard.wrap(() => new Response())(request)).json();
    expect([codeOf(reply), reply.error.message]).toEqual([
      'MCP_GUARD_FAILED',
      expect.stringMatching(/a clone/),
    ]);
  });
});

describe('the caller', () => {
  const oauth = { token: 'secret', clientId: 'app', scopes: ['read'], extra: { user: 'u1' } };

  test.each([
    ['the context', (request) => [request, { authInfo: oauth, params: 'given' }]],
    ['the request', (request) => [Object.assign(request, { auth: oauth }), { params: 'given' }]],
  ])('joins an OAuth identity from %s, and the handler finds both in either place', async (_name, pass) => {
    const world = await createWorld();
    const handler = vi.fn((_request, { parsedBody }) =>
      Response.json({ jsonrpc: '2.0', id: parsedBody.id, result: {} }),
    );
    const guarded = world.guard.wrap(handler);
    const fetch = (url, init) => guarded(...pass(new Request(url, init)));
    await world.client(await world.grant(['mcp.search']), { fetch })(toolCall('search'));

    const [request, { authInfo, params }] = handler.mock.lastCall;
    expect(authInfo).toMatchObject(oauth);
    expect([callerOf(authInfo).subject, params]).toEqual(['agent', 'given']);
    expect(request.auth).toBe(authInfo);
  });

  test('of a request on a connection is known until its reply', async () => {
    const world = await createWorld();
    const seen = [];
    const connection = world.guard.connect({
      mandate: (await world.grant(['mcp.search'])).token,
      signer: keys.agent,
      toClient() {},
      toServer: (text) => void seen.push(connection.callerOf(JSON.parse(text).id)),
    });
    const call = toolCall('search');
    await connection.fromClient(JSON.stringify(call));
    expect(seen).toMatchObject([{ subject: 'agent', ect: { claims: { exec_act: 'mcp.search' } } }]);
    await connection.fromServer(JSON.stringify({ jsonrpc: '2.0', id: call.id, result: {} }));
    expect(connection.callerOf(call.id)).toBeUndefined();
  });
});

describe('a transport at another URL than the signer’s', () => {
  async function setUp() {
    const world = await createWorld();
    const signer = world.signerFor(await world.grant([]), { fetch: world.deliver });
    return { world, signer, fetch: signer.fetchFor(ENDPOINT) };
  }

  test.each([`${ENDPOINT}/`, 'https://mcp.test/MCP', 'http://mcp.test/mcp', 'https://www.mcp.test/mcp'])(
    'is told so: %s',
    async (url) => {
      const { fetch } = await setUp();
      const transport = new StreamableHTTPClientTransport(new URL(`${url}?key=secret`), { fetch });
      const error = await new Client({ name: 'agent', version: '1' }).connect(transport).catch((e) => e);
      expect(error.cause ?? error).toMatchObject({
        code: 'MCP_WRONG_ENDPOINT',
        message: expect.stringContaining(`${ENDPOINT}, but the client sends to ${url}; give`),
      });
    },
  );

  test('sends nothing if only a slash differs', async () => {
    const { world, signer } = await setUp();
    const sent = signer.fetchFor(`${ENDPOINT}/`)(ENDPOINT, { headers: { accept: 'text/event-stream' } });
    await expect(sent).rejects.toMatchObject({ code: 'MCP_WRONG_ENDPOINT' });
    expect(world.errors).toEqual([]);
  });

  test('OAuth’s requests and another server’s answers pass as they are', async () => {
    const { world, fetch } = await setUp();
    expect((await fetch('https://mcp.test/.well-known/oauth-protected-resource')).status).toBe(403);
    const text = 'no '.repeat(1000);
    const signer = world.signerFor(await world.grant([]), {
      fetch: async () => new Response(text, { status: 403 }),
    });
    const response = await signer.fetchFor(ENDPOINT)('https://other.test/mcp', {
      headers: { accept: 'text/event-stream' },
    });
    expect(await response.text()).toBe(text);
  });

  test('a path alone is no endpoint', async () => {
    const { signer } = await setUp();
    expect(() => signer.fetchFor('/mcp')).toThrow(expect.objectContaining({ code: 'MCP_OPTIONS' }));
  });
});

test('refusalOf looks into the errors that wrap a result or another error, and into nothing else', async () => {
  const world = await createWorld();
  const { result } = await world.client(await world.grant([]))(toolCall('erase'));
  const wrapped = Object.assign(new Error('the tool failed'), { result });
  for (const error of [wrapped, new Error('the run failed', { cause: wrapped })])
    expect(refusalOf(error).code).toBe('ACT_ACTION_NOT_GRANTED');

  const circle = new Error('again');
  circle.cause = circle;
  expect([circle, { content: [], result }, null].map(refusalOf)).toEqual([undefined, undefined, undefined]);
});

describe('where a request’s timers end with it, as on workerd', () => {
  test('a revocation ends a call that overlapped with another, in that call’s own context', async () => {
    const context = new AsyncLocalStorage();
    const { setTimeout } = globalThis;
    vi.stubGlobal('setTimeout', (task, ms) =>
      setTimeout(context.getStore() === 'ended' ? () => {} : task, ms),
    );
    onTestFinished(() => void vi.unstubAllGlobals());

    const abortedIn = [];
    const world = await createWorld({
      serve: ({ params }, { signal }) =>
        params.name === 'search'
          ? {}
          : new Promise(() => signal.addEventListener('abort', () => abortedIn.push(context.getStore()))),
    });
    const mandate = await world.grant(['mcp.search', 'mcp.wait']);
    const send = world.client(mandate);
    await context.run('ended', () => send(toolCall('search')));
    const calls = ['first', 'second'].map((name) => context.run(name, () => send(toolCall('wait'))));
    await vi.waitFor(() => expect(world.served).toHaveLength(3), { timeout: 20_000 });
    // The handlers have kept their signals, but not their requests.
    await collectGarbage();
    await world.revoke(mandate);
    expect((await Promise.all(calls)).map(codeOf)).toEqual(['MCP_MANDATE_REVOKED', 'MCP_MANDATE_REVOKED']);
    expect(abortedIn.sort()).toEqual(['first', 'second']);
  });

  test('a later request writes the summary and the checkpoint that are overdue', async () => {
    vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout', 'performance'] });
    onTestFinished(() => void vi.useRealTimers());
    const storage = new MemoryStorage();
    const ledger = await AppendOnlyEventArchive.open(storage, { key: await generateKey('EdDSA') });
    const world = await createWorld({ ledger });
    const knock = () => world.deliver(ENDPOINT, post(toolCall('search')));
    await world.client(await world.grant(['mcp.search']))(toolCall('search'));
    await knock();
    vi.clearAllTimers();
    vi.advanceTimersByTime(61_000);
    await knock();
    vi.useRealTimers();
    await vi.waitFor(async () => expect(await storage.readCheckpoints()).not.toBe(''), { timeout: 20_000 });
    expect(await world.evidence('rejections')).toMatchObject([{ counts: { MCP_MANDATE_MISSING: 2 } }]);
  });
});
