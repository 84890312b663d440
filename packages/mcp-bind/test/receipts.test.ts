import { verifyRecord } from '@actect/act';
import { digest, digestJson } from '@actect/core';
import { decodeEct } from '@actect/ect';
import { ReplayVerifier } from '@actect/jep-ledger';
import { describe, expect, test } from 'vitest';
import {
  CallSigner,
  callerOf,
  eraseKeptRequests,
  MemoryStore,
  readEvidence,
  readKeptRequest,
} from '../src/index.js';
import {
  codeOf,
  createWorld,
  ENDPOINT,
  evidenceIn,
  keyring,
  keys,
  messagesIn,
  openLedger,
  openStream,
  post,
  request,
  toolCall,
} from './world.js';

const raw = (text) => (message) =>
  new Response(text.replace('ID', message.id), { headers: { 'content-type': 'application/json' } });

async function setUp(options = {}, more = {}) {
  const world = await createWorld(options);
  const mandate = await world.grant(['mcp.search']);
  const receipts = [];
  const send = world.client(mandate, { onReceipt: (receipt) => receipts.push(receipt), ...more });
  return { world, mandate, receipts, send };
}

describe('a receipt', () => {
  test("ties the result to the call and to the ledger's closing event", async () => {
    const { world, receipts, send } = await setUp();
    const { result } = await send(toolCall('search'));
    const [{ claims, statement, token }] = receipts;
    const call = decodeEct((await world.evidence('decision'))[0].ect).claims;
    const { 'actect/receipt': carried, ..._meta } = result._meta;
    expect(carried).toBe(token);
    expect(claims).toMatchObject({
      iss: 'server',
      aud: ['agent'],
      pred: [call.jti],
      inp_hash: call.inp_hash,
      out_hash: digestJson({ ...result, _meta }),
    });
    const { lastHash: hash, nextSequence } = world.ledger;
    expect(statement).toEqual({
      outcome: 'succeeded',
      enforced: true,
      hashed: true,
      log: 'test-log',
      sequence: nextSequence - 1,
      hash,
    });
  });

  test.each([
    ['"result":{"isError":true}', 'failed', true, '"isError":true'],
    ['"result":{"_meta":null}', 'succeeded', true, '"_meta":{"actect/nonce"'],
    ['"result":{"_meta":{"actect/receipt":"forged","x":1.0}}', 'succeeded', true, '"x":1.0'],
    ['"error":{"code":1,"message":"m"}', 'failed', true, '"data":{"actect/nonce"'],
    ['"error":{"code":1,"message":"m","data":{"a":1}}', 'failed', true, '"data":{"a":1,"actect/nonce"'],
    ['"error":{"code":1,"message":"m","data":"text"}', 'failed', true, '"data":"text","_meta":{'],
    ['"result":{"n":9007199254740993}', 'succeeded', false, '"n":9007199254740993'],
    ['"result":{"s":"\\ud800"}', 'succeeded', false, '"s":"\\ud800"'],
    ['"result":{},"error":{}', 'interrupted', true, 'MCP_UPSTREAM_FAILED'],
    ['"result":7', 'interrupted', true, 'MCP_UPSTREAM_FAILED'],
  ])('for %s', async (members, outcome, hashed, kept) => {
    const { receipts, send } = await setUp({ serve: raw(`{"jsonrpc":"2.0","id":ID,${members}}`) });
    const text = await (await send.fetch(ENDPOINT, post(toolCall('search')))).text();
    expect(receipts).toMatchObject([{ statement: { outcome, hashed } }]);
    expect(text).toContain(kept);
    expect(text).not.toContain('forged');
  });

  test.each([
    ['throws', () => Promise.reject(new Error('secret'))],
    ['answers with something else', () => new Response('<html>secret')],
    ['answers another request', raw('{"jsonrpc":"2.0","id":"other","result":{}}')],
  ])('says interrupted when the server %s', async (_name, serve) => {
    const { receipts, send } = await setUp({ serve });
    const reply = await send(toolCall('search'));
    expect([codeOf(reply), receipts[0].statement.outcome]).toEqual(['MCP_UPSTREAM_FAILED', 'interrupted']);
    expect(JSON.stringify(reply)).not.toContain('secret');
  });

  test("the server's own HTTP error passes, and closes the call", async () => {
    const { world, send } = await setUp({
      serve: () => new Response('log in', { status: 401, headers: { 'www-authenticate': 'Bearer' } }),
    });
    const response = await send.fetch(ENDPOINT, post(toolCall('search')));
    expect([response.status, response.headers.get('www-authenticate'), await response.text()]).toEqual([
      401,
      'Bearer',
      'log in',
    ]);
    expect(await world.evidence('outcome')).toMatchObject([{ outcome: 'failed' }]);
  });

  test('comes with a refusal too', async () => {
    const { receipts, send } = await setUp();
    await send(toolCall('erase'));
    expect((await send(request('prompts/list'))).error.code).toBe(-31403);
    expect(receipts.map(({ statement }) => statement.outcome)).toEqual(['refused', 'refused']);
  });
});

describe.each(['JSON', 'an event stream'])('the signer, given %s', (form) => {
  const faults = {
    MCP_RECEIPT_MISSING: (reply) => ({ ...reply, result: { content: [] } }),
    MCP_RECEIPT_WRONG_RESULT: (reply) => ({ ...reply, result: { ...reply.result, content: ['changed'] } }),
    MCP_RECEIPT_WRONG_CALL: (reply, earlier) => ({ ...earlier, id: reply.id }),
    MCP_RECEIPT_INVALID: (reply) =>
      JSON.parse(JSON.stringify(reply).replace(/\.[\w-]{86}"/, `.${'A'.repeat(86)}"`)),
  };

  test.each(Object.keys(faults))('turns a reply into the error %s', async (code) => {
    const world = await createWorld();
    const mandate = await world.grant(['mcp.search']);
    const earlier = await world.client(mandate)(toolCall('search'));
    const tamper = async (url, init) => {
      const reply = faults[code](await (await world.deliver(url, init)).json(), earlier);
      if (form === 'JSON') return Response.json(reply);
      const stream = openStream();
      stream.send(reply);
      stream.close();
      return stream.response;
    };
    const errors = [];
    const send = world.client(mandate, { fetch: tamper, onError: (error) => errors.push(error.code) });
    const text = await (await send.fetch(ENDPOINT, post(toolCall('search')))).text();
    const [reply] = form === 'JSON' ? [JSON.parse(text)] : messagesIn(text);
    expect([reply.result, codeOf(reply), errors]).toEqual([undefined, code, [code]]);
  });
});

test("a receipt from a known key that is not the server's is invalid", async () => {
  const world = await createWorld({ signer: keys.mallory });
  expect(codeOf(await world.client(await world.grant(['mcp.search']))(toolCall('search')))).toBe(
    'MCP_RECEIPT_INVALID',
  );
});

test('the signer leaves requests to other URLs alone, and follows no redirect', async () => {
  const world = await createWorld();
  const seen = [];
  const { fetch } = world.client(await world.grant([]), {
    fetch: async (_url, init) => new Response(null, { status: seen.push(init) && 307 }),
  });
  await fetch('https://mcp.test/token', { method: 'POST', body: 'grant_type=x' });
  await expect(fetch(new Request(ENDPOINT, post(request('ping'))))).rejects.toMatchObject({
    code: 'MCP_REDIRECTED',
  });
  expect(seen).toMatchObject([
    { method: 'POST', body: 'grant_type=x' },
    { redirect: 'manual', body: expect.stringContaining('ping') },
  ]);
  expect(seen[0].headers).toBeUndefined();
});

test('the signer needs the servers’ keys, and takes a mandate as a file holds it', async () => {
  const world = await createWorld();
  const chain = await world.delegate(await world.grant(['mcp.search'], { maxDepth: 1 }));
  const mandate = `\ufeff ${chain[0].token}\r\n\r\n${chain[1].token}\r\n`;
  expect(() => new CallSigner({ mandate, signer: keys.helper })).toThrow(
    expect.objectContaining({ code: 'MCP_OPTIONS' }),
  );
  expect(codeOf(await world.client(chain, { mandate })(toolCall('search')))).toBe('ran');
});

describe('the ledger', () => {
  test('holds the decision before the tool runs', async () => {
    let before = null;
    const { world, send } = await setUp({
      serve: async () => {
        before = await world.evidence();
        return {};
      },
    });
    await send(toolCall('search'));
    expect(before).toMatchObject([
      { kind: 'mandate' },
      { kind: 'decision', verdict: 'allowed', action: 'mcp.search', order: 1 },
    ]);
  });

  test('replays, and holds no argument, result or error text, nor a hash that a guess would match', async () => {
    const serve = ({ id, params }) =>
      Response.json({
        jsonrpc: '2.0',
        id,
        ...(params.arguments.fail
          ? { error: { code: 1, message: 'hunter2' } }
          : { result: { text: 'hunter2' } }),
      });
    const world = await createWorld({ serve });
    const cap = ['mcp.search', { action: 'mcp.strict', constraints: { args: {} } }, 'mcp.pay'];
    const send = world.client(await world.grant(cap, { oversight: { requires_approval_for: ['mcp.pay'] } }));
    const first = toolCall('search', { password: 'hunter2' });
    for (const message of [
      first,
      toolCall('search', { fail: true }),
      toolCall('strict', { hunter2: 1 }),
      toolCall('pay', { pin: 1 }),
    ])
      await send(message);
    await world.answer('user');

    const evidence = await world.evidence();
    const tokens = evidence
      .flatMap(({ ect, token }) => ect ?? token ?? [])
      .map((token) => Buffer.from(token.split('.')[1], 'base64url'));
    const text = JSON.stringify(evidence) + tokens.join('');
    for (const secret of [
      'hunter2',
      digest(JSON.stringify(first)),
      digestJson({ text: 'hunter2' }),
      digestJson({ pin: 1 }),
    ])
      expect(text).not.toContain(secret);
    expect(await new ReplayVerifier(world.ledger).verify()).toMatchObject({ verified: true, openCalls: 0 });
  });

  test.each([
    [0, 0],
    [1, 0],
    [2, 1],
  ])('that fails after %d writes lets the tool run %d times, and no result out', async (writes, runs) => {
    const inner = await openLedger();
    let left = writes;
    const ledger = {
      appendGroup: (events) =>
        left-- === 0 ? Promise.reject(new Error('disk full')) : inner.appendGroup(events),
    };
    const { world, send } = await setUp({ ledger }, { keys: 'unchecked' });
    expect([codeOf(await send(toolCall('search'))), world.served.length]).toEqual([
      'MCP_LEDGER_UNAVAILABLE',
      runs,
    ]);
    expect(codeOf(await send(toolCall('search')))).toBe('ran');
    expect(await evidenceIn(inner, 'mandate')).toHaveLength(1);
  });

  test.each([
    [{ version: 2 }, 'MCP_EVIDENCE_VERSION'],
    [{ version: 1, time: 1, kind: 'constructor' }, 'MCP_EVIDENCE_MALFORMED'],
    [{ version: 1, time: 1, kind: 'mandate', chain: 'x' }, 'MCP_EVIDENCE_MALFORMED'],
  ])('evidence %o is unreadable', (actect, code) => {
    expect(() => readEvidence({ metadata: { actect } })).toThrow(expect.objectContaining({ code }));
  });
});

test('calls are refused while the store is down, and served when it returns', async () => {
  const store = new MemoryStore();
  const { world, send } = await setUp({ store });
  store.transact = () => Promise.reject(new Error('down'));
  expect([codeOf(await send(toolCall('search'))), world.served]).toEqual(['MCP_STORE_UNAVAILABLE', []]);
  delete store.transact;
  expect(codeOf(await send(toolCall('search')))).toBe('ran');
});

test('request bodies are kept only by choice, and can be erased', async () => {
  const keptBy = async (options) => {
    const { world, mandate, send } = await setUp(options);
    await send(toolCall('search', { query: 'kept' }));
    const { claims } = decodeEct((await world.evidence('decision'))[0].ect);
    return { world, mandate, claims, read: () => readKeptRequest(claims, world.store) };
  };
  expect(await (await keptBy({})).read()).toBeUndefined();

  const { world, mandate, claims, read } = await keptBy({ keepRequestsFor: 3600 });
  expect(digest((await read()).body)).toBe(claims.inp_hash);
  expect(await eraseKeptRequests(world.store, { mandate: { iss: 'user', jti: 'other' } })).toBe(0);
  expect(await eraseKeptRequests(world.store, { before: claims.iat - 5 })).toBe(0);
  expect([await eraseKeptRequests(world.store, { mandate: mandate.claims }), await read()]).toEqual([
    1,
    undefined,
  ]);
});

describe('the graph of a run', () => {
  const ectsIn = async (world) => (await world.evidence('decision')).map(({ ect }) => decodeEct(ect).claims);

  test('under standard, a call follows the finished calls that no finished call follows', async () => {
    const { world, mandate, send } = await setUp();
    await send(toolCall('search'));
    await send(request('ping'));
    await Promise.all([send(toolCall('search')), send(toolCall('search'))]);
    await send(toolCall('search'));
    const [first, ping, left, right, join] = await ectsIn(world);
    const root = mandate.claims.jti;
    expect([first.pred, ping.pred, left.pred, right.pred]).toEqual([
      [root],
      [root],
      [root, first.jti],
      [root, first.jti],
    ]);
    expect(join.pred.toSorted()).toEqual([root, left.jti, right.jti].sort());
  });

  /** Each call's reply is kept back until `answer` is given its number. */
  function withSlowReplies(world, mandate) {
    const [gates, calls] = [[], []];
    let onServed = () => {};
    async function fetch(url, init) {
      const response = await world.deliver(url, init);
      await new Promise((open) => onServed(gates.push(open)));
      return response;
    }
    const send = world.client(mandate, { fetch });
    return {
      begin: () =>
        new Promise((served) => {
          onServed = served;
          calls.push(send(toolCall('search')));
        }),
      async answer(number) {
        gates[number]();
        await calls[number];
      },
    };
  }

  test('however calls overlap, each descends from just those that had finished, by no needless edge', async () => {
    const world = await createWorld();
    const { begin, answer } = withSlowReplies(world, await world.grant(['mcp.search']));
    for (const step of ['+', 0, '+', '+', 1, '+', 2, '+', 4, 3, '+', 5])
      await (step === '+' ? begin() : answer(step));
    const ects = await ectsIn(world);
    const numberOf = (id) => ects.findIndex(({ jti }) => jti === id);
    expect(ects.map(({ pred }) => pred.slice(1).map(numberOf))).toEqual([[], [0], [0], [1], [1, 2], [4, 3]]);
  });

  test('a call that finishes after its workflow was left is followed by nothing', async () => {
    const world = await createWorld();
    let mandate = await world.grant(['mcp.search'], { wid: 'old' });
    const signer = world.signerFor(mandate, { mandate: () => mandate.token, fetch });
    const send = () => signer.fetchFor(ENDPOINT)(ENDPOINT, post(toolCall('search')));
    const next = await world.grant(['mcp.search'], { wid: 'new' });
    async function fetch(url, init) {
      if (mandate !== next) {
        mandate = next;
        await send();
      }
      return world.deliver(url, init);
    }
    await send();
    expect(signer.latestCalls.map(({ claims }) => claims.wid)).toEqual(['new']);
  });

  test('a call that never arrived is followed by nothing', async () => {
    const world = await createWorld();
    let attempt = 0;
    const fetch = (url, init) =>
      ++attempt === 2 ? Promise.reject(new Error('reset')) : world.deliver(url, init);
    const send = world.client(await world.grant(['mcp.search']), { fetch });
    for (let count = 0; count < 3; count++) await send(toolCall('search')).catch(() => {});
    const [first, third] = await ectsIn(world);
    expect(third.pred.slice(1)).toEqual([first.jti]);
  });

  test('under poc, every request follows the latest 99 tool calls', async () => {
    const { world, mandate, send } = await setUp(
      { profiles: ['poc'], publicUrl: ENDPOINT },
      { profile: 'poc' },
    );
    for (let count = 0; count < 101; count++) await send(toolCall('search'));
    await send(request('ping'));
    const ects = await ectsIn(world);
    expect(ects.at(-1).pred).toEqual([mandate.claims.jti, ...ects.slice(2, -1).map(({ jti }) => jti)]);
  });

  test('a tool that calls another guarded server continues it', async () => {
    const inner = await createWorld({ audience: 'reviewer', signer: keys.reviewer });
    const own = await inner.grant(['mcp.fetch'], { sub: 'server', aud: 'reviewer' });
    const outer = await createWorld({
      serve: async () =>
        (await inner.client(own, { follows: [callerOf(outer.served[0].authInfo).ect] })(toolCall('fetch')))
          .result,
    });
    expect(
      codeOf(await outer.client(await outer.grant(['mcp.search'], { wid: 'flow' }))(toolCall('search'))),
    ).toBe('ran');
    const [[first], [second]] = [await ectsIn(outer), await ectsIn(inner)];
    expect(second).toMatchObject({ wid: 'flow', pred: [own.claims.jti, first.jti] });
  });

  test('the signer keeps its own ledger, and closes the run with a record', async () => {
    const world = await createWorld();
    const mandate = await world.grant(['mcp.search']);
    const ledger = await openLedger();
    const signer = world.signerFor(mandate, { ledger, fetch: world.deliver });
    for (const tool of ['search', 'erase']) await signer.fetchFor(ENDPOINT)(ENDPOINT, post(toolCall(tool)));
    const { token } = await signer.finish({ output: 'answer' });
    const record = await verifyRecord(token, keyring, {
      mandate: mandate.token,
      audience: 'server',
      trustedIssuers: ['user'],
      output: 'answer',
    });
    expect(record.claims).toMatchObject({
      jti: mandate.claims.jti,
      exec_act: 'mcp.search',
      status: 'completed',
    });
    expect((await evidenceIn(ledger)).map(({ kind }) => kind)).toEqual([
      'mandate',
      'ect',
      'receipt',
      'ect',
      'receipt',
      'record',
    ]);
  });
});
