// Replies that canonical JSON cannot carry, and a proxy that changes them.
import { decodeEct } from '@actect/ect';
import { signReceipt } from '@actect/guard/internal';
import { describe, expect, test } from 'vitest';
import { codeOf, createWorld, ENDPOINT, keys, messagesIn, post, request, toolCall } from './world.js';

const INEXACT = {
  'a big integer': '1234567890123456789',
  'a long fraction': '0.10000000000000001',
  'an overflow': '1e400',
  'an underflow': '1e-400',
  'half an emoji': '"\\ud83d"',
  'half an emoji in a name': '{"\\ude00":1}',
  'a repeated member': '{"a":1,"a":2}',
  'deep nesting': '['.repeat(20_000) + ']'.repeat(20_000),
};
const replyWith = (id, value, word = 'honest') =>
  `{"jsonrpc":"2.0","id":${id},"result":{"text":"${word}", "value":\r\n${value}}}`;
const json = (text, init = {}) =>
  new Response(text, { headers: { 'content-type': 'application/json' }, ...init });
const events = (text, id = 'e1') =>
  new Response(`id: ${id}\ndata: ${text.replaceAll('\r\n', '\r\ndata: ')}\n\n`, {
    headers: { 'content-type': 'text/event-stream' },
  });

/** Gives a function that makes one call through a proxy, and says what the client made of the reply. */
async function behindProxy(serve) {
  const world = await createWorld({ serve });
  const mandate = await world.grant(['mcp.search']);
  return async (change, init = {}) => {
    const errors = [];
    const proxy = async (url, sent) => {
      const response = await world.deliver(url, sent);
      return new Response(await change(await response.text(), sent), { headers: response.headers, ...init });
    };
    const { fetch } = world.client(mandate, { fetch: proxy, onError: ({ code }) => errors.push(code) });
    const text = await (await fetch(ENDPOINT, post(toolCall('search')))).text();
    return { errors, hasResult: text.includes('"result"') };
  };
}
const ACCEPTED = { errors: [], hasResult: true };
const REFUSED = { errors: ['MCP_RECEIPT_WRONG_RESULT'], hasResult: false };

describe.each([
  ['JSON', json],
  ['an event stream', events],
])('in %s', (_form, respond) => {
  test.each(Object.keys(INEXACT))('the receipt covers a reply with %s', async (name) => {
    const call = await behindProxy(({ id }) => respond(replyWith(id, INEXACT[name])));
    expect(await call((text) => text)).toEqual(ACCEPTED);
    expect(await call((text) => text.replace('"text":', '"text" :\t'))).toEqual(ACCEPTED);
    expect(await call((text) => text.replace('honest', 'forged'))).toEqual(REFUSED);
    expect(await call((text) => text.replace('"result":', '"result":{},"result":'))).toEqual(REFUSED);
    expect(await call((text) => text.replace(INEXACT[name], '1'))).toEqual(REFUSED);
  });

  test('making an exact reply inexact does not switch the check off', async () => {
    const call = await behindProxy(({ id }) => respond(replyWith(id, '1')));
    for (const value of Object.values(INEXACT))
      expect(await call((text) => text.replace('"result":', `"x":${value},"result":`))).toEqual(REFUSED);
  });
});

test('an HTTP error status does not excuse a result from its receipt', async () => {
  const call = await behindProxy(({ id }) => json(replyWith(id, '1')));
  expect(await call((text) => text.replace('actect/receipt', 'x'), { status: 400 })).toEqual({
    errors: ['MCP_RECEIPT_MISSING'],
    hasResult: false,
  });
});

test('a receipt without a hash, as 0.1.0 signs it, is accepted and reported', async () => {
  const call = await behindProxy(({ id }) => json(replyWith(id, INEXACT['a big integer'])));
  const asReleased = async (text) => {
    const token = JSON.parse(text).result._meta['actect/receipt'];
    const { aud, pred, iat: now, ect_ext, ...claims } = decodeEct(token).claims;
    const { textHash: _, ...statement } = ect_ext['actect.receipt'];
    const called = { ...claims, iss: aud[0], jti: pred[0] };
    return text.replace(token, await signReceipt(called, keys.server, { issuer: 'server', statement, now }));
  };
  expect(await call(asReleased)).toEqual({ errors: ['MCP_RECEIPT_UNCOVERED'], hasResult: true });
});

test('a resumed stream brings an inexact reply, and repeats it only unchanged', async () => {
  const call = toolCall('search');
  const session = { 'mcp-session-id': 's1' };
  const words = ['honest', 'honest', 'forged'];
  const world = await createWorld({
    serve(message) {
      if (!message) return events(replyWith(call.id, '1e400', words.shift()), 'e2');
      if (message.id === call.id) return events('');
      return Response.json({ jsonrpc: '2.0', id: message.id, result: {} }, { headers: session });
    },
  });
  const mandate = await world.grant(['mcp.search']);
  const send = world.client(mandate);
  await send(request('initialize', {}));
  await (await send.fetch(ENDPOINT, post(call, session))).text();

  const resume = { method: 'GET', headers: { ...session, 'last-event-id': 'e1' } };
  const read = async (response) => messagesIn((await response.text()).replaceAll(':\ndata: ', ':'));
  const replay = async () => read(await world.deliver(ENDPOINT, await world.sign(mandate, resume)));
  const [first] = await read(await send.fetch(ENDPOINT, resume));
  expect([codeOf(first), first.result.text]).toEqual(['ran', 'honest']);
  expect([await replay(), await replay()]).toEqual([[first], []]);
});
