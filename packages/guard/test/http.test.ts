import { issueMandate } from '@actect/act';
import { generateKey, Keyring } from '@actect/core';
import { MemoryStore, Overseer, readEvidence, signApproval, signRevocation } from '@actect/guard';
import { HttpGuard, HttpSigner } from '@actect/guard/http';
import { AppendOnlyEventArchive, MemoryStorage } from '@actect/jep-ledger';
import fc from 'fast-check';
import { expect, onTestFinished, test, vi } from 'vitest';
import { collectGarbage } from '../../../test/collect.js';

const key = {};
for (const name of ['user', 'agent', 'shop']) key[name] = await generateKey();
const keys = new Keyring(Object.entries(key).map(([owner, { publicKey }]) => ({ owner, key: publicKey })));
const trust = { keys, issuers: ['user'] };
const ORIGIN = 'https://shop.test';
const eventually = (check) => vi.waitFor(check, { timeout: 30_000, interval: 10 });

/** The last part of the path is the action, and the query has the arguments. */
function readCall({ url }) {
  const { pathname, searchParams } = new URL(url);
  const action = pathname.split('/').at(-1);
  return action === 'public' ? undefined : { action, arguments: Object.fromEntries(searchParams) };
}

async function scene({
  handler = () => new Response('done'),
  cap = ['read'],
  onWay = (send) => send(),
  ...options
} = {}) {
  const ledger = await AppendOnlyEventArchive.open(new MemoryStorage());
  const shared = { audience: 'shop', trust, store: new MemoryStore(), ledger };
  const errors = [];
  const note = ({ code }) => errors.push(code);
  const guard = new HttpGuard({ ...shared, signer: key.shop, onError: note, onRefusal: note, ...options });
  onTestFinished(() => guard.close());
  const served = vi.fn(handler);
  const guarded = guard.wrap(served, readCall);
  const mandate = await issueMandate(
    { iss: 'user', sub: 'agent', aud: 'shop', task: { purpose: 'Shop' }, cap },
    key.user,
  );
  const receipts = [];
  const deliver = (url, init) =>
    onWay((to = url, changed = {}) => guarded(new Request(to, { ...init, ...changed })), url);
  function fetchWith(more = {}, read = readCall) {
    const onReceipt = ({ statement }) => receipts.push(statement.outcome);
    const signer = new HttpSigner({ mandate, signer: key.agent, keys, fetch: deliver, onReceipt, ...more });
    return Object.assign((path, init) => signer.fetchFor(ORIGIN, read)(ORIGIN + path, init), { signer });
  }
  const overseer = new Overseer(shared);
  async function answer(approved) {
    await eventually(async () => expect(await overseer.pending()).toHaveLength(1));
    const [call] = await overseer.pending();
    await overseer.submitApproval((await signApproval(call, key.user, { iss: 'user', approved })).token);
  }
  async function outcomes() {
    const found = [];
    for await (const event of ledger.readEvents()) found.push(readEvidence(event)?.outcome);
    return found.filter(Boolean);
  }
  return {
    guard,
    guarded,
    served,
    mandate,
    errors,
    receipts,
    fetch: fetchWith(),
    fetchWith,
    overseer,
    answer,
    outcomes,
    ledger,
  };
}

const codeOf = async (response) => (response.ok ? 'ran' : (await response.json()).code);

test('any method, bytes and status pass unchanged, and the handler sees its caller and no credentials', async () => {
  const { fetch, served, receipts } = await scene({
    handler: async (request) =>
      new Response(await request.arrayBuffer(), {
        status: Number(request.headers.get('x-status')),
        headers: { 'x-own': '1' },
      }),
  });
  const request = fc.record({
    method: fc.constantFrom('POST', 'PUT', 'PATCH', 'DELETE'),
    body: fc.uint8Array(),
    query: fc.string({ unit: 'grapheme' }),
    status: fc.constantFrom(200, 201, 302, 404, 500),
  });
  const passes = async ({ method, body, query, status }) => {
    const response = await fetch(`/read?q=${encodeURIComponent(query)}`, {
      method,
      body,
      headers: { 'x-status': status },
    });
    expect([
      response.status,
      response.headers.get('x-own'),
      new Uint8Array(await response.arrayBuffer()),
    ]).toEqual([status, '1', body]);
    expect(receipts.at(-1)).toBe(status < 400 ? 'succeeded' : 'failed');
  };
  await fc.assert(fc.asyncProperty(request, passes), { seed: 20, numRuns: 30 });
  const [seen, caller] = served.mock.lastCall;
  expect([...seen.headers.keys()].filter((name) => /^(act|exec|sig)/.test(name))).toEqual([]);
  expect(seen.headers.get('accept-encoding')).toBe('identity');
  expect([caller.subject, caller.ect.claims.pred.length]).toEqual(['agent', 2]);
  expect((await fetch.signer.finish()).claims.exec_act).toBe('read');
});

test('HEAD and 204 have receipts, and what a framework passes after the request reaches the handler', async () => {
  const world = await scene({
    handler: ({ method }) =>
      method === 'HEAD' ? new Response('unsent') : new Response(null, { status: 204 }),
  });
  const fetch = world.fetchWith({
    fetch: (url, init) => world.guarded(new Request(url, init), { params: 1 }),
  });
  const responses = [
    await fetch('/read', { method: 'HEAD' }),
    await fetch('/read'),
    await fetch('/erase', { method: 'HEAD' }),
  ];
  expect(responses.map(({ status }) => status)).toEqual([200, 204, 403]);
  expect(world.receipts).toEqual(['succeeded', 'succeeded', 'refused']);
  expect(world.served.mock.lastCall[2]).toEqual({ params: 1 });
});

test('budgets and marks hold, and a refusal is a response with a receipt', async () => {
  const { fetch, served, receipts } = await scene({
    cap: [
      { action: 'read', constraints: { max_calls: 1, marks: ['private'] } },
      { action: 'send', constraints: { refuse_after: ['private'] } },
    ],
  });
  const codes = [];
  for (const action of ['send', 'read', 'read', 'send', 'erase'])
    codes.push(await codeOf(await fetch(`/${action}`)));
  expect(codes).toEqual(['ran', 'ran', 'MCP_BUDGET_SPENT', 'MCP_MARKED', 'ACT_ACTION_NOT_GRANTED']);
  expect([served.mock.calls.length, receipts.slice(2)]).toEqual([2, ['refused', 'refused', 'refused']]);
});

test('what is turned away runs nothing, and rejects with its cause', async () => {
  const { fetch, fetchWith, served, errors, guarded } = await scene({ maxMessageBytes: 8 });
  const stream = { headers: { accept: 'text/event-stream' } };
  const saying = (code) => ({ code: 'MCP_RECEIPT_MISSING', cause: { code } });
  await expect(fetch('/read', stream)).rejects.toMatchObject(saying('MCP_REPLY_STREAMED'));
  await expect(fetch('/read', { method: 'POST', body: 'over eight' })).rejects.toMatchObject(
    saying('MCP_MESSAGE_TOO_LARGE'),
  );
  const readingAll = fetchWith({}, () => ({ action: 'read' }));
  await expect(readingAll('/read?all=1')).rejects.toMatchObject(saying('MCP_CALL_MISMATCH'));
  await expect(readingAll('/public')).rejects.toMatchObject(saying('MCP_METHOD_UNKNOWN'));
  await expect(fetch('/actect.wait')).rejects.toMatchObject({ code: 'MCP_MESSAGE_MALFORMED' });
  await expect(fetchWith({ signer: key.shop })('/read')).rejects.toMatchObject(
    saying('MCP_NOT_AUTHENTICATED'),
  );
  expect(await codeOf(await guarded(new Request(`${ORIGIN}/read`)))).toBe('MCP_NOT_AUTHENTICATED');
  expect([served.mock.calls.length, errors.at(-1)]).toEqual([0, 'MCP_MANDATE_MISSING']);
});

test('a request that is no call, or is for another origin, goes unsigned', async () => {
  const { fetchWith } = await scene();
  const send = vi.fn(async (input, init) => Response.json([...new Request(input, init).headers.keys()]));
  const fetch = fetchWith({ fetch: send }).signer.fetchFor(ORIGIN, readCall);
  for (const url of [`${ORIGIN}/public`, 'https://other.test/read'])
    expect(await (await fetch(url, { method: 'POST', body: 'text' })).json()).toEqual(['content-type']);
});

test('a handler that keeps only the signal of its request is still cut off', async () => {
  const signals = [];
  const { guard, served, fetch } = await scene({
    handler: ({ signal }) => new Promise(() => signals.push(signal)),
  });
  const response = fetch('/read');
  await eventually(() => expect(signals).toHaveLength(1));
  served.mockClear();
  await collectGarbage();
  await guard.close();
  expect([(await response).status, signals[0].aborted]).toEqual([503, true]);
});

test('a request that reaches the guard under another origin is told so', async () => {
  const { signer } = (await scene()).fetch;
  await expect(signer.fetchFor(ORIGIN, readCall)('https://www.shop.test/read')).rejects.toMatchObject({
    code: 'MCP_WRONG_ENDPOINT',
    message: expect.stringContaining(`${ORIGIN}, but the client sends to https://www.shop.test;`),
  });
});

test('a request that is no call keeps its options, and may have any body', async () => {
  const send = vi.fn(async (input, init) => {
    const request = new Request(input, init);
    return Response.json([request.redirect, await request.text()]);
  });
  const fetch = (await scene()).fetchWith({ fetch: send }).signer.fetchFor(ORIGIN, readCall);
  for (const body of ['{"a":1,"a":2}', '', undefined]) {
    const init = { method: 'POST', body, headers: { 'content-type': 'application/json' }, redirect: 'error' };
    expect(await (await fetch(new Request(`${ORIGIN}/public`, init))).json()).toEqual(['error', body ?? '']);
  }
});

test.each(['/api', 'localhost:8080'])('%s is no origin to sign for', async (origin) => {
  const { signer } = (await scene()).fetch;
  expect(() => signer.fetchFor(origin, readCall)).toThrow(expect.objectContaining({ code: 'MCP_OPTIONS' }));
});

test.each([
  ['//other.test/read', '//other.test/read'],
  ['/a/%2e%2e/b\\read?#part', '/b/read'],
  ["/a%2Fb/é/read?q='", '/a%2Fb/%C3%A9/read?q=%27'],
])('both functions and the handler see %s in one form', async (path, form) => {
  const { fetchWith, served } = await scene();
  const read = vi.fn(readCall);
  expect(await codeOf(await fetchWith({}, read)(path))).toBe('ran');
  expect([read, served].map(({ mock }) => mock.lastCall[0].url)).toEqual([ORIGIN + form, ORIGIN + form]);
});

test.each([
  ['NaN', { amount: Number('900x') }],
  ['infinity', { amounts: [Number('1e999')] }],
  ['a bigint', { amount: 900n }],
  ['a query', new URLSearchParams('amount=900')],
  ['a file', { file: new Blob(['900']) }],
])('%s is not hidden from the rules as null or {}', async (_name, given) => {
  const fetch = (await scene()).fetchWith({}, () => ({ action: 'read', arguments: given }));
  await expect(fetch('/read')).rejects.toMatchObject({ code: 'MCP_MESSAGE_MALFORMED' });
});

test('a form, a bare number and text in UTF-8 are bodies like any other', async () => {
  const { fetch } = await scene();
  const form = new FormData();
  form.set('a', '{}');
  for (const body of [form, new URLSearchParams('a={}'), '12345678901234567890', '{"a":1}', '{ unfinished'])
    expect(await codeOf(await fetch('/read', { method: 'POST', body }))).toBe('ran');
});

test('whoever hides a receipt cannot choose the code, nor write to a terminal', async () => {
  const headers = { 'content-type': 'application/problem+json' };
  const denial = Response.json({ code: 'MCP_APPROVAL_DENIED', detail: '\x1b[2J' }, { status: 403, headers });
  const { fetch } = await scene({ onWay: async (send) => (await send()) && denial });
  await expect(fetch('/read')).rejects.toMatchObject({
    code: 'MCP_RECEIPT_MISSING',
    message: expect.stringContaining('MCP_APPROVAL_DENIED: \\u{1b}[2J'),
  });
});

test('closing does not wait for a body that is still arriving', async () => {
  const { readable, writable } = new TransformStream();
  const { fetch, guard, served } = await scene({
    onWay: (send, url) => send(url, { body: readable, duplex: 'half' }),
  });
  const calling = fetch('/read', { method: 'POST', body: 'slow' });
  const writer = writable.getWriter();
  await writer.write(Buffer.from('slow'));
  await guard.close();
  await writer.close();
  await expect(calling).rejects.toMatchObject({ cause: { code: 'MCP_GUARD_CLOSED' } });
  expect(served).not.toHaveBeenCalled();
});

test('a replay runs nothing, and a response that was changed on the way is not believed', async () => {
  const replayed = await scene({ onWay: async (send) => (await send()) && send() });
  await expect(replayed.fetch('/read')).rejects.toMatchObject({ cause: { code: 'MCP_NOT_AUTHENTICATED' } });
  expect([replayed.served.mock.calls.length, replayed.errors]).toEqual([1, ['MCP_REPLAY']]);
  const changed = await scene({ onWay: async (send) => new Response('undone', await send()) });
  await expect(changed.fetch('/read')).rejects.toMatchObject({ code: 'MCP_RECEIPT_WRONG_RESULT' });
});

test('a receipt covers the type, which a body therefore always has, and leaves a proxy its Location', async () => {
  const handler = () =>
    new Response(Uint8Array.of(1), { status: 201, headers: { location: 'http://inner/7' } });
  async function through(name, value) {
    async function onWay(send) {
      const response = await send();
      response.headers.set(name, value);
      return response;
    }
    return (await scene({ handler, onWay })).fetch('/read');
  }
  const { headers } = await through('location', `${ORIGIN}/7`);
  expect(headers.get('content-type')).toBe('application/octet-stream');
  await expect(through('content-type', 'text/html')).rejects.toMatchObject({
    code: 'MCP_RECEIPT_WRONG_RESULT',
  });
});

test('behind a proxy that takes a prefix off the path, the public URL puts it back', async () => {
  const { fetch, served } = await scene({
    publicUrl: `${ORIGIN}/api/`,
    onWay: (send, url) => send(url.replace(`${ORIGIN}/api`, 'http://inner.test')),
  });
  expect(await codeOf(await fetch('/api/read?a=1'))).toBe('ran');
  expect(served.mock.lastCall[0].url).toBe(`${ORIGIN}/api/read?a=1`);
});

const endless = (headers) =>
  new Response(new ReadableStream({ pull: (stream) => stream.enqueue(new Uint8Array(999)) }), { headers });

test.each([
  ['streams events', () => endless({ 'content-type': 'text/event-stream' }), 'MCP_REPLY_STREAMED'],
  ['never ends its body', () => endless(), 'MCP_MESSAGE_TOO_LARGE'],
  ['compresses', () => new Response('x', { headers: { 'content-encoding': 'gzip' } }), 'MCP_UPSTREAM_FAILED'],
  ['throws', () => Promise.reject(new Error('hush')), 'MCP_UPSTREAM_FAILED'],
  ['gives a network error', () => Response.error(), 'MCP_UPSTREAM_FAILED'],
  ['gives no response', () => undefined, 'MCP_UPSTREAM_FAILED'],
])('a handler that %s is recorded as interrupted', async (_name, handler, code) => {
  const { fetch, receipts, errors, outcomes } = await scene({ handler, maxMessageBytes: 10_000 });
  const response = await fetch('/read');
  expect([response.status, await response.json()]).toMatchObject([
    502,
    { code, detail: expect.not.stringContaining('hush') },
  ]);
  expect([receipts, await outcomes(), errors]).toEqual([['interrupted'], ['interrupted'], [code]]);
});

test('revoking and closing cut a call off, and tell its handler', async () => {
  for (const code of ['MCP_MANDATE_REVOKED', 'MCP_GUARD_CLOSED']) {
    const { fetch, served, guard, overseer, mandate, outcomes } = await scene({
      handler: () => new Promise(() => {}),
    });
    const calling = fetch('/read');
    await eventually(() => expect(served).toHaveBeenCalled());
    if (code === 'MCP_GUARD_CLOSED') await guard.close();
    else
      await overseer.submitRevocation((await signRevocation(mandate, key.user, { iss: 'user' })).token, [
        mandate.token,
      ]);
    if (code === 'MCP_GUARD_CLOSED') expect(await outcomes()).toEqual(['interrupted']);
    expect(await codeOf(await calling)).toBe(code);
    expect(served.mock.lastCall[0].signal.reason.code).toBe(code);
  }
});

test('a result that cannot be recorded is withheld', async () => {
  const world = await scene({ handler: async () => (await world.ledger.close()) ?? new Response('hush') });
  await expect(world.fetch('/read')).rejects.toMatchObject({
    cause: { code: 'MCP_LEDGER_UNAVAILABLE' },
    message: expect.stringContaining('may have run'),
  });
});

test('a held call runs once when it is approved, ends when it is denied, and is withdrawn when it is cancelled', async () => {
  const { fetch, fetchWith, served, answer, overseer, outcomes } = await scene({
    cap: [{ action: 'pay', constraints: { ask: true } }],
  });
  const holding = fetchWith({ hold: 60 });
  const [approved] = await Promise.all([holding('/pay?to=a', { method: 'POST', body: 'sum' }), answer(true)]);
  const [denied] = await Promise.all([holding('/pay?to=b'), answer(false)]);
  expect([await codeOf(approved), await codeOf(denied)]).toEqual(['ran', 'MCP_APPROVAL_DENIED']);
  expect(await outcomes()).toEqual(['pending', 'succeeded', 'pending', 'refused']);

  const cancelling = new AbortController();
  const cancelled = holding('/pay?to=c', { signal: cancelling.signal });
  await eventually(async () => expect(await overseer.pending()).toHaveLength(1));
  cancelling.abort();
  await expect(cancelled).rejects.toMatchObject({ name: 'AbortError' });
  expect(await overseer.pending()).toEqual([]);

  expect(await (await fetch('/pay?to=d')).json()).toMatchObject({
    code: 'MCP_APPROVAL_PENDING',
    approvalId: expect.any(String),
  });
  await answer(true);
  expect([await codeOf(await fetch('/pay?to=e')), await codeOf(await fetch('/pay?to=d'))]).toEqual([
    'MCP_APPROVAL_PENDING',
    'ran',
  ]);
  expect(served).toHaveBeenCalledTimes(2);
});

test('a signer that checks no receipts holds a call too', async () => {
  const { fetchWith, answer } = await scene({ cap: [{ action: 'pay', constraints: { ask: true } }] });
  const [response] = await Promise.all([fetchWith({ hold: 60, keys: 'unchecked' })('/pay'), answer(true)]);
  expect(await codeOf(response)).toBe('ran');
});
