// Callers who look for more than their mandate, and operators whose options and callbacks are at fault.
import { once } from 'node:events';
import { connect } from 'node:net';
import { text } from 'node:stream/consumers';
import { issueMandate } from '@actect/act';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { decide, Guard, importTrust, SESSION_ACTIONS, signApproval, signRevocation } from '../src/index.js';
import { guardMiddleware } from '../src/node/index.js';
import { codeOf, createWorld, ENDPOINT, keys, listen, post, request, toolCall, trust } from './world.js';

const fail = () => {
  throw new Error('bug');
};
const outcomesIn = async (world) => (await world.evidence('outcome')).map(({ outcome }) => outcome);

describe('decide', () => {
  test('skips the rules for arguments by an option, and by no value that a client can send', async () => {
    const world = await createWorld();
    const chain = [
      await world.grant([{ action: 'mcp.pay', constraints: { args: { to: { equals: 'a' } } } }]),
    ];
    expect(decide(chain, { action: 'mcp.pay', arguments: 'unchecked' }).code).toBe('ACT_ARGUMENT_REFUSED');
    expect(decide(chain, { action: 'mcp.pay' }, {}, { argumentRules: 'unchecked' }).allowed).toBe(true);
  });

  const { roots, sampling } = SESSION_ACTIONS;
  const refused = 'MCP_INPUT_NOT_GRANTED';
  test.each([
    [{ action: roots, constraints: { args: { roots: { equals: [] } } } }, {}, refused],
    [{ action: sampling, constraints: { max_calls: 1 } }, {}, refused],
    [{ action: sampling }, { oversight: { requires_approval_for: [sampling] } }, refused],
    [{ action: sampling }, { limits: { max_calls: 5 } }, undefined],
  ])('lets no answer inside a call slip past the conditions of %j %j', async (grant, more, code) => {
    const chain = [await (await createWorld()).grant(['mcp.pay', grant], more)];
    expect(decide(chain, { action: 'mcp.pay', inputActions: [grant.action] }).code).toBe(code);
  });
});

describe('a revocation', () => {
  test("stops a sub-agent from using up its parent's quotas", async () => {
    const world = await createWorld({ quotas: { maxSessionsPerDay: 3, maxRefusals: 2, maxRequests: 4 } });
    const root = await world.grant([], { maxDepth: 1 });
    const child = await world.delegate(root);
    await world.revoke(child);
    const codes = [];
    for (let count = 0; count < 5; count++)
      codes.push(codeOf(await world.client(child)(request('initialize'))));
    expect(codes).toEqual([...Array(2).fill('MCP_MANDATE_REVOKED'), ...Array(3).fill('MCP_QUOTA_EXCEEDED')]);
    const send = world.client(root);
    expect([codeOf(await send(request('initialize'))), codeOf(await send(toolCall('erase')))]).toEqual([
      'ran',
      'ACT_ACTION_NOT_GRANTED',
    ]);
  });

  test('can come before the mandate is valid, and with the chain as a file holds it', async () => {
    const world = await createWorld();
    world.time.offset = 1000;
    const chain = await world.delegate(await world.grant([], { maxDepth: 1 }));
    world.time.offset = 0;
    const file = `\ufeff${chain.map(({ token }) => `${token}\r\n`).join('')}`;
    await world.overseer.submitRevocation(await signRevocation(chain[0], keys.user, { iss: 'user' }), file);
    world.time.offset = 1000;
    expect(codeOf(await world.client(chain)(request('ping')))).toBe('MCP_MANDATE_REVOKED');
  });

  test('outlasts the mandate for a guard that allows more skew than the overseer', async () => {
    const world = await createWorld();
    const mandate = await world.grant([], { lifetime: 100 });
    await world.revoke(mandate);
    const lenient = new Guard({ ...world, signer: keys.server, clockTolerance: 300 });
    onTestFinished(() => lenient.close());
    // The signer refuses an expired mandate, so it is shown a time before the end and the guard one after.
    const signed = await world.sign(mandate, post(request('ping')), { clock: () => mandate.claims.exp - 1 });
    world.time.offset = 140;
    const response = await lenient.wrap(fail)(new Request(ENDPOINT, signed));
    expect(codeOf(await response.json())).toBe('MCP_MANDATE_REVOKED');
  });

  test('is not taken from a name that is only part of an operator’s', async () => {
    const world = await createWorld({ trust: { ...trust, operators: 'not-mallory' } });
    await expect(world.revoke(await world.grant([]), 'mallory')).rejects.toMatchObject({
      code: 'MCP_REVOCATION_WRONG_REVOKER',
    });
  });
});

test('a signer takes a mandate object, and follows its renewal', async () => {
  const world = await createWorld();
  let mandate = await world.grant([]);
  const send = world.client(mandate, { mandate: () => mandate });
  expect(codeOf(await send(toolCall('search')))).toBe('ACT_ACTION_NOT_GRANTED');
  mandate = await world.grant(['mcp.search']);
  expect(codeOf(await send(toolCall('search')))).toBe('ran');
});

describe('approvals and revocations', async () => {
  const { token, claims } = await issueMandate(
    { iss: 'user', sub: 'agent', task: { purpose: 'test' }, cap: ['mcp.pay'] },
    keys.user,
  );
  const pending = {
    id: 'id',
    audience: 'server',
    chain: [token],
    action: 'mcp.pay',
    arguments: {},
    salt: 's',
  };
  const approve = (lifetime) =>
    signApproval(pending, keys.user, { iss: 'user', approved: true, lifetime, now: 100 });

  test('come with the claims that were signed', async () => {
    const made = [await approve(60), await signRevocation(`${token}\n`, keys.user, { iss: 'user' })];
    for (const signed of made) {
      expect(JSON.parse(Buffer.from(signed.token.split('.')[1], 'base64url'))).toEqual(signed.claims);
      expect(signed.claims.mandate).toEqual({ iss: 'user', jti: claims.jti });
    }
    expect(made[0].claims.exp).toBe(160);
  });

  test.each([0, -1, '60', Number.NaN])('an approval cannot have the lifetime %j', async (lifetime) => {
    await expect(approve(lifetime)).rejects.toMatchObject({ code: 'MCP_OPTIONS' });
  });
});

test('a bad request reaches onRefusal, and only a failure on this side reaches onError', async () => {
  const [refusals, errors] = [[], []];
  const world = await createWorld({
    onRefusal: ({ code }) => refusals.push(code),
    onError: ({ code }) => errors.push(code),
  });
  const mandate = await world.grant([]);
  const signed = await world.sign(mandate, post(request('ping')));
  await world.deliver(ENDPOINT, post(request('ping')));
  const broken = new ReadableStream({ pull: (controller) => controller.error(new Error('hung up')) });
  await world.deliver(ENDPOINT, { ...signed, body: broken, duplex: 'half' });
  expect([refusals.splice(0), errors]).toEqual([['MCP_MANDATE_MISSING', 'MCP_MESSAGE_MALFORMED'], []]);

  await world.store.close();
  await world.deliver(ENDPOINT, signed);
  expect([refusals, errors]).toEqual([[], ['MCP_STORE_UNAVAILABLE']]);
});

describe.each([
  ['throws', fail],
  ['rejects', async () => fail()],
])('a callback that %s', (_how, callback) => {
  test("as one of the guard's hooks leaves no request unanswered and no call open", async () => {
    const world = await createWorld({ onRefusal: callback, onError: callback, serve: () => 'not a result' });
    expect((await world.deliver(ENDPOINT, post(request('ping')))).status).toBe(403);
    expect(codeOf(await world.client(await world.grant([]))(request('ping')))).toBe('MCP_UPSTREAM_FAILED');
    expect(await outcomesIn(world)).toEqual(['interrupted']);
  });

  test("as the signer's onReceipt and onError ends the call in an error", async () => {
    const world = await createWorld();
    const send = world.client(await world.grant([]), { onReceipt: callback, onError: callback });
    expect(codeOf(await send(request('ping')))).toBe('MCP_RECEIPT_INVALID');
  });
});

test.each([null, 0, Promise.resolve(false)])('the fact %o is no yes', async (pathsStayInside) => {
  const world = await createWorld({ facts: () => ({ pathsStayInside }) });
  expect(codeOf(await world.client(await world.grant([]))(request('ping')))).toBe('MCP_GUARD_FAILED');
  expect(world.served).toEqual([]);
});

test.each([
  { maxMessageBytes: Number.NaN },
  { quotas: { maxRequests: Number.NaN } },
  { keepRequestsFor: '60' },
  { clockTolerance: 301 },
  { profiles: [] },
  { profiles: ['POC'] },
])('the option %o is refused', async (options) => {
  await expect(createWorld(options)).rejects.toMatchObject({ code: 'MCP_OPTIONS' });
});

test('a long request id is refused, since ids are remembered', async () => {
  const world = await createWorld();
  const send = world.client(await world.grant([]));
  expect(codeOf(await send({ ...request('ping'), id: 'x'.repeat(1024) }))).toBe('ran');
  await expect(send({ ...request('ping'), id: 'x'.repeat(1025) })).rejects.toMatchObject({
    code: 'MCP_MESSAGE_MALFORMED',
  });
});

test('an error whose code is no number still closes its call', async () => {
  const error = { code: { valueOf: 1, toString: 1 }, message: 'odd' };
  const world = await createWorld({ serve: ({ id }) => Response.json({ jsonrpc: '2.0', id, error }) });
  expect((await world.client(await world.grant([]))(request('ping'))).error).toMatchObject(error);
  expect(await outcomesIn(world)).toEqual(['failed']);
});

test('a message that never reached the server is not recorded as a success', async () => {
  const world = await createWorld();
  const signed = await world.sign(await world.grant([]), { method: 'DELETE' });
  await world.deliver(ENDPOINT, { ...signed, signal: AbortSignal.abort() });
  expect([world.served, await outcomesIn(world)]).toEqual([[], ['cancelled']]);
});

describe('the middleware', () => {
  async function setUp(handle) {
    const world = await createWorld();
    const guarded = guardMiddleware(world.guard);
    const url = await listen((incoming, response) => guarded(incoming, response, () => handle(response)));
    return { world, url, mandate: await world.grant([]) };
  }

  test('does not throw at a handler that replies after the guard has ended its call', async () => {
    const responses = [];
    const { world, url, mandate } = await setUp((response) => responses.push(response));
    const replying = world.signerFor(mandate).fetchFor(url)(url, post(request('ping')));
    await vi.waitFor(() => expect(responses).toHaveLength(1), { timeout: 20_000 });
    await world.revoke(mandate);
    expect(codeOf(await (await replying).json())).toBe('MCP_MANDATE_REVOKED');
    expect(() => responses[0].setHeader('content-type', 'application/json').end('{}')).not.toThrow();
  });

  test('sends a stream without chunks to a proxy that speaks HTTP/1.0', async () => {
    const { world, url, mandate } = await setUp((response) =>
      response.writeHead(200, { 'content-type': 'text/event-stream' }).end(': hello\n\n'),
    );
    const { headers } = await world.sign(mandate, { method: 'GET' });
    const socket = connect(url.port, url.hostname);
    await once(socket, 'connect');
    const lines = Object.entries(headers).map(([name, value]) => `${name}: ${value}\r\n`);
    socket.write(`GET /mcp HTTP/1.0\r\n${lines.join('')}\r\n`);
    expect((await text(socket)).split('\r\n\r\n')[1]).toBe(': hello\n\n');
  });
});

test("importTrust reads a file's bytes, also after a byte order mark", async () => {
  const file = { ...trust.keys.toJSON(), issuers: ['user'], trustDomains: ['example.org'] };
  const imported = await importTrust(Buffer.from(`\ufeff${JSON.stringify(file)}\n`));
  expect(imported).toMatchObject({ issuers: ['user'], trustDomains: ['example.org'] });
});
