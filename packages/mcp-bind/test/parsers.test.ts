// Each parser against a reader that shares no code with it.
import { deepStrictEqual, equal, ok } from 'node:assert/strict';
import { createHash } from 'node:crypto';
import { ActectError } from '@actect/core';
import { createParser } from 'eventsource-parser';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { z } from 'zod';
import { importTrust, readEvidence, toolName } from '../src/index.js';
import { callOf, taskIdsOf } from '../src/wire/call.js';
import { EventSplitter, formatEvent } from '../src/wire/event-stream.js';
import { filterJson, removeJson, setJson } from '../src/wire/json-edit.js';
import { parseMessage } from '../src/wire/message.js';
import { addNonce, removeNonce } from '../src/wire/nonce.js';
import { parseServerMessage } from '../src/wire/reply.js';
import { attachReceipt, hashReply, receiptIn } from '../src/wire/reply-receipt.js';
import { altered, damaged, jsonTexts, named, objectOf, oneOf, sometimes } from './json-texts.js';
import { codeOf, createWorld, ENDPOINT, keyring, post, toolCall } from './world.js';

const isObject = (value) => typeof value === 'object' && value !== null && !Array.isArray(value);
const put = (object, name, value) => Object.fromEntries([...Object.entries(object), [name, value]]);
const own = (object, name) => (Object.hasOwn(object, name) ? object[name] : undefined);

/** A refusal must have a code. Any other exception fails the test. */
async function unlessRefused(read) {
  try {
    return await read();
  } catch (error) {
    if (error instanceof ActectError) return undefined;
    throw error;
  }
}

/** Also fails if the inputs never get past the parser, or always do. */
async function assertOfAccepted(arbitrary, read, check) {
  const verdicts = new Set();
  await fc.assert(
    fc.asyncProperty(arbitrary, async (input) => {
      const result = await unlessRefused(() => read(input));
      verdicts.add(result !== undefined);
      if (result !== undefined) check(result, input);
    }),
  );
  equal(verdicts.size, 2);
}

test('a server that matches names loosely reads an accepted message as the guard does', async () => {
  const { value, object, rarely } = jsonTexts([
    'name',
    'Name',
    'na_me',
    'arguments',
    'Argumentſ',
    '_meta',
    'meta',
    'taskId',
    'tas\u212aId',
    'id',
    'method',
    'params',
    'result',
    'q',
  ]);
  const params = objectOf(
    named('name', oneOf('a', 'session.x', 'é.')),
    named('taskId', oneOf('t')),
    sometimes(named('arguments', object)),
    sometimes(named('_meta', object)),
    rarely,
  );
  const method = oneOf(
    'tools/call',
    'tools/call',
    'tasks/get',
    'ping',
    'constructor',
    'notifications/cancelled',
  );
  const id = fc.oneof(oneOf(1, 'a'), oneOf(2), value);
  const message = objectOf(
    named('jsonrpc', oneOf('2.0')),
    named('id', id),
    named('method', method),
    named('params', params),
    rarely,
  );
  // Go's encoding/json folds case by Unicode's simple rules, as a regular expression with these flags does.
  const loosely = (holder, name) =>
    Object.entries(holder).findLast(([key]) => new RegExp(`^${name}$`, 'iu').test(key))?.[1];

  const read = (text) => {
    const parsed = parseMessage(new TextEncoder().encode(text));
    return { parsed, call: callOf(parsed), tasks: taskIdsOf(parsed) };
  };
  await assertOfAccepted(damaged(message), read, ({ parsed, call, tasks }, given) => {
    const text = given.toWellFormed();
    const sent = JSON.parse(text);
    const seen = loosely(sent, 'params') ?? {};
    const isToolCall = loosely(sent, 'method') === 'tools/call';
    equal(toolName(call.action), isToolCall ? loosely(seen, 'name') : undefined);
    if (isToolCall) deepStrictEqual(call.arguments, loosely(seen, 'arguments') ?? {});
    if (sent.method === 'tasks/get') equal(tasks[0], loosely(seen, 'taskId'));

    // The nonce comes and goes, and takes with it nothing but an empty `_meta` or `params`.
    const signed = addNonce(text, parsed);
    const forwarded = JSON.parse(removeNonce(signed, parseMessage(signed)));
    const filled = ({ params, ...rest }) => ({ ...rest, params: { ...params, _meta: params?._meta ?? {} } });
    deepStrictEqual(filled(forwarded), filled(sent));
  });
});

test('editing any JSON text agrees with editing what JSON.parse makes of it', () => {
  const names = ['a', 'b', '"', '__proto__'];
  const { object, array } = jsonTexts(names);
  const set = (holder, [name, ...rest]) =>
    put(holder, name, rest.length === 0 ? 7 : set(isObject(own(holder, name)) ? holder[name] : {}, rest));
  const remove = (holder, [name, ...rest]) => {
    if (rest.length === 0) return Object.fromEntries(Object.entries(holder).filter(([key]) => key !== name));
    return isObject(own(holder, name)) ? put(holder, name, remove(holder[name], rest)) : holder;
  };
  const path = fc.array(fc.constantFrom(...names), { minLength: 1, maxLength: 3 });
  fc.assert(
    fc.property(object, path, array, fc.array(fc.boolean()), (text, at, list, keep) => {
      deepStrictEqual(JSON.parse(setJson(` ${text}\n`, at, 7)), set(JSON.parse(text), at));
      deepStrictEqual(JSON.parse(removeJson(text, at)), remove(JSON.parse(text), at));
      const kept = JSON.parse(list).filter((_, index) => keep[index]);
      deepStrictEqual(JSON.parse(filterJson(`{"a":1,"a" : ${list} }`, ['a'], keep)), { a: kept });
    }),
  );
});

test("a relayed event stream gives the SDKs' parser the events that the guard saw", () => {
  const pieces = [
    'data',
    'data:',
    'data: ',
    'id:',
    'event: ',
    'retry: 5',
    ':',
    ' ',
    'x',
    'é😀',
    '\ufeff',
    '\0',
    '\n',
    '\n',
    '\n\n',
    '\r',
    '\r\n',
  ];
  const eventsIn = (bytes) => {
    const events = [];
    createParser({ onEvent: (event) => events.push(event) }).feed(new TextDecoder().decode(bytes));
    return events;
  };
  const encode = (text) => new TextEncoder().encode(text);
  fc.assert(
    fc.property(
      fc.array(fc.constantFrom(...pieces), { size: 'medium' }),
      fc.array(fc.nat(12), { size: 'medium' }),
      (parts, sizes) => {
        const bytes = encode(`${parts.join('')}\n\n`);
        const splitter = new EventSplitter(10_000);
        let start = 0;
        const events = [...sizes, bytes.length].flatMap((size) => {
          start += size;
          return splitter.push(bytes.subarray(start - size, start));
        });
        const seen = events.map(({ data }) => data).filter((data) => data !== undefined);
        deepStrictEqual(
          seen,
          eventsIn(bytes).map(({ data }) => data),
        );
        deepStrictEqual(eventsIn(encode(events.map(formatEvent).join(''))), eventsIn(bytes));
        // The guard drops some events, which must bring nothing to light in the rest.
        for (const event of events) equal(eventsIn(encode(formatEvent(event)))[0]?.data, event.data);
      },
    ),
  );
});

test('a receipt goes into any reply, changes nothing else, and hashes what the caller reads', async () => {
  const { object, rarely } = jsonTexts(['_meta', 'data', 'actect/receipt', 'actect/nonce', 'result', 'a']);
  const reply = objectOf(
    named('id', oneOf(1)),
    fc.oneof(named('result', object), named('error', object)),
    rarely,
  );
  // RFC 8785, for values that JSON.parse can give.
  const canonical = (value) => {
    if (Array.isArray(value)) return `[${value.map(canonical)}]`;
    if (!isObject(value)) return JSON.stringify(value);
    return `{${Object.keys(value)
      .sort()
      .map((name) => `${JSON.stringify(name)}:${canonical(value[name])}`)}}`;
  };
  await assertOfAccepted(damaged(reply), parseServerMessage, (message, text) => {
    const before = JSON.parse(text);
    const part = 'result' in before ? 'result' : 'error';
    if (!isObject(before[part])) return;
    const relayed = attachReceipt(message, 'nonce', 'receipt');
    const { data = {} } = before[part];
    const carrier = part === 'error' && isObject(data) ? 'data' : '_meta';
    const { 'actect/receipt': _, ...carried } = isObject(before[part][carrier]) ? before[part][carrier] : {};
    const payloadWith = (more) =>
      put(before[part], carrier, { ...carried, 'actect/nonce': 'nonce', ...more });
    deepStrictEqual(JSON.parse(relayed), put(before, part, payloadWith({ 'actect/receipt': 'receipt' })));

    // What the guard signs, the caller must be able to work out from what arrives.
    const arrived = parseServerMessage(relayed);
    const sha256 = (data) => createHash('sha256').update(data).digest('base64url');
    const compact = relayed
      .replace('"receipt"', '""')
      .replace(/("(?:[^"\\]|\\.)*")|\s+/gs, '$1')
      .replace(/\p{Cs}/gu, (half) => `\\u${half.charCodeAt(0).toString(16)}`);
    equal(receiptIn(arrived), 'receipt');
    deepStrictEqual(
      hashReply(message, 'nonce'),
      arrived.exact ? { outputHash: sha256(canonical(payloadWith())) } : { textHash: sha256(compact) },
    );
  });
});

test.each(['\ufeff\ufeff', '\xef\xbb\xbf'])(
  'a reply behind %j does not slip past the check of its receipt',
  async (mark) => {
    const world = await createWorld();
    const call = toolCall('search');
    const body = `${mark}data: ${JSON.stringify({ jsonrpc: '2.0', id: call.id, result: {} })}\n\n`;
    const forge = async () => new Response(body, { headers: { 'content-type': 'text/event-stream' } });
    const { fetch } = world.client(await world.grant(['mcp.search']), { fetch: forge });
    expect(await (await fetch(ENDPOINT, post(call))).text()).not.toContain('result');
  },
);

test.each([
  '"result":{"_meta":1e-999}',
  '"result":1,"result":{}',
  '"result":{"_meta":{"actect/receipt":"\\ud800"}}',
])('the caller accepts the receipt for %s, which the guard makes exact', async (members) => {
  const world = await createWorld({
    serve: ({ id }) => new Response(`{"jsonrpc":"2.0","id":${id},${members}}`),
  });
  expect(codeOf(await world.client(await world.grant(['mcp.search']))(toolCall('search')))).toBe('ran');
});

test('evidence is read exactly when a schema accepts it', () => {
  const [text, count] = [z.string(), z.int().min(0)];
  const shape = (kind, members) =>
    z.object({ version: z.literal(1), time: count, kind: z.literal(kind), ...members });
  const mapOf = (item) =>
    z.custom(
      (value) => isObject(value) && Object.values(value).every((each) => item.safeParse(each).success),
    );
  const schema = z.union([
    shape('decision', {
      ...{
        store: text,
        order: count,
        audience: text,
        chain: text,
        ect: text,
        action: text,
        enforced: z.boolean(),
      },
      profile: z.enum(['standard', 'poc']),
      verdict: z.enum(['allowed', 'refused', 'pending']),
      facts: mapOf(z.boolean()).optional(),
      refusal: z.object({ code: text, hop: count.optional() }).optional(),
      charged: z.array(z.object({ hop: count, capability: count.optional() })).optional(),
    }),
    shape('outcome', { outcome: z.literal('failed'), outputHash: text.optional() }),
    shape('mandate', { chain: z.array(text) }),
    shape('rejections', { audience: text, since: count, counts: mapOf(count) }),
  ]);
  const decision = {
    store: 's',
    order: 1,
    audience: 'a',
    chain: 'c',
    ect: 'e',
    action: 'x',
    enforced: true,
    profile: 'poc',
    verdict: 'refused',
  };
  const samples = [
    {
      kind: 'decision',
      ...decision,
      facts: { pathsStayInside: true },
      refusal: { code: 'X', hop: 0 },
      charged: [{ hop: 0, capability: 1 }],
    },
    { kind: 'outcome', outcome: 'failed', outputHash: 'h' },
    { kind: 'mandate', chain: ['t'] },
    { kind: 'rejections', audience: 'a', since: 1, counts: { X: 1 } },
  ].map((sample) => altered({ version: 1, time: 1, ...sample }));
  return fc.assert(
    fc.asyncProperty(fc.oneof(...samples), async (actect) => {
      equal(
        (await unlessRefused(() => readEvidence({ metadata: { actect } }))) !== undefined,
        schema.safeParse(actect).success,
      );
    }),
  );
});

test('a damaged trust file is refused, or grants no more than it says', async () => {
  const { version, keys } = keyring.toJSON();
  const roles = { issuers: ['user'], approvers: ['agent'], operators: [], logs: ['log'] };
  const file = {
    version,
    keys: [{ ...keys[0], notAfter: 5, compromised: true }, keys[1]],
    trustDomains: ['agent'],
    ...roles,
  };
  await assertOfAccepted(
    damaged(altered(file).map((value) => JSON.stringify(value))),
    importTrust,
    (trust, text) => {
      const written = JSON.parse(text.trim());
      for (const role in roles) deepStrictEqual(trust[role], written[role] ?? []);
      for (const [index, { owner, notAfter, compromised }] of [...trust.keyring].entries()) {
        const entry = written.keys[index];
        deepStrictEqual(
          [owner, notAfter, compromised ?? false],
          [entry.owner, entry.notAfter, entry.compromised ?? false],
        );
        ok(typeof owner === 'string' && typeof (notAfter ?? 0) === 'number');
      }
    },
  );
});
