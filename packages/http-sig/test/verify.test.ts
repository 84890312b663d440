// The rules themselves are cases in conformance-vectors/. These tests are about the API around them.

import { digest } from '@actect/core';
import fc from 'fast-check';
import { expect, test, vi } from 'vitest';
import { full } from '../../../test/full.js';
import {
  createAcceptSignature,
  fulfillSignature,
  generateKey,
  HttpSigError,
  MemoryReplayStore,
  parseAcceptSignature,
  signatureBase,
  signMessage,
  verifyMessage,
} from '../src/index.js';
import { ANY, coded, GET, NOW, POST, refuses, withInput, withLines } from './helpers.js';

const key = await generateKey();
const COVERED = ['@method', '@target-uri', 'content-type', 'content-digest'];
const created = await signMessage(POST, key, { components: COVERED, now: NOW });
const signed = withLines(POST, created.headers);
const verify = (message, options?, keys = key.publicKey) =>
  verifyMessage(message, keys, { ...ANY, now: NOW, ...options });

test('the result says what was proved, and the base is the one that was signed', async () => {
  const parameters = {
    created: NOW,
    expires: NOW + 300,
    nonce: expect.stringMatching(/^[\w-]{22}$/),
    keyid: key.kid,
  };
  expect(await verify(signed)).toEqual({
    label: 'sig1',
    components: COVERED,
    parameters,
    key: key.publicKey,
  });
  expect(await signatureBase(signed)).toBe(created.base);
});

test('a caller may write a component in any case, quoted or not', async () => {
  const components = ['"@method"', 'Content-Type;bs'];
  const { headers } = await signMessage(GET, key, {
    components: [],
    componentsIfPresent: components,
    now: NOW,
  });
  expect(headers[0][1]).toMatch(/^sig1=\("@method"\);/);
  await verify(signed, { components: ['"@method"', 'Content-Type'] });
  await refuses(verify(signed, { components }), 'SIG_NOT_COVERED');
});

test('signing again takes a free label and adds no second digest', async () => {
  const { headers } = await signMessage(signed, key, { components: COVERED, now: NOW });
  expect(headers.map(([name]) => name)).toEqual(['signature-input', 'signature']);
  expect((await verify(withLines(signed, headers), { label: 'sig2' })).label).toBe('sig2');
});

test.each([
  [{ components: undefined }, 'SIG_OPTIONS'],
  [{ replay: undefined }, 'SIG_OPTIONS'],
  [{ replay: false }, 'SIG_OPTIONS'],
  [{ maxAge: Number.NaN }, 'SIG_TOO_OLD'],
  [{ maxAge: '5', clockTolerance: '5', now: NOW + 11 }, 'SIG_TOO_OLD'],
  [{ now: Number.NaN }, 'SIG_NOT_YET_VALID'],
  [{ requiredParameters: ['constructor'] }, 'SIG_PARAMETER_MISSING'],
])('the mistake %o weakens nothing', (options, code) => refuses(verify(signed, options), code));

test('a body that was left out or parsed is not taken for an empty one', async () => {
  const bodiless = withLines(GET, (await signMessage(GET, key, { ...ANY, now: NOW })).headers);
  await refuses(verify(withLines(bodiless, [['Content-Length', '5']])), 'SIG_BODY_UNAVAILABLE');
  await refuses(verify(withLines(bodiless, [['Transfer-Encoding', 'chunked']])), 'SIG_BODY_UNAVAILABLE');
  await refuses(verify({ ...bodiless, body: { parsed: true } }), 'SIG_BODY_UNAVAILABLE');
  await refuses(verify({ ...bodiless, headers: {} }), 'SIG_OPTIONS');
});

test('a key that cannot verify is named as the mistake', () =>
  refuses(verifyMessage(signed, key, { ...ANY, now: NOW }), 'SIG_OPTIONS'));

test('a body is not left unsigned where content is to be covered if present', async () => {
  const options = { components: [], componentsIfPresent: ['content-digest'] };
  await refuses(signMessage({ ...POST, body: new Blob(['x']) }, key, options), 'SIG_BODY_UNAVAILABLE');
  await refuses(signMessage(withLines(GET, [['Content-Length', '5']]), key, options), 'SIG_BODY_UNAVAILABLE');
});

test("a hash that the caller has made stands in for the body's", async () => {
  const options = { components: ['content-digest'] };
  const { headers } = await signMessage({ ...POST, bodySha256: digest(POST.body) }, key, options);
  expect(headers[0]).toEqual(created.headers[0]);
  await verify({ ...signed, bodySha256: digest(POST.body) });
  await refuses(verify({ ...signed, body: 'other', bodySha256: digest('other') }), 'SIG_DIGEST_MISMATCH');
});

test('the lookup sees the signature once it meets the policy, and its error passes through', async () => {
  const error = new HttpSigError('SIG_OPTIONS', 'from the lookup');
  const lookup = vi.fn().mockRejectedValue(error);
  await refuses(verify(signed, { components: ['@scheme'] }, lookup), 'SIG_NOT_COVERED');
  expect(lookup).not.toHaveBeenCalled();
  await expect(verify(signed, {}, lookup)).rejects.toBe(error);
  expect(lookup).toHaveBeenCalledWith({ label: 'sig1', components: COVERED, parameters: created.parameters });
});

test('only an authentic message spends its nonce, once, until its last valid second', async () => {
  const replay = new MemoryReplayStore();
  await refuses(verify({ ...signed, body: 'forged' }, { replay }), 'SIG_DIGEST_MISMATCH');
  const results = await Promise.allSettled([verify(signed, { replay }), verify(signed, { replay })]);
  expect(results.map(({ reason }) => reason?.code).sort()).toEqual(['SIG_REPLAY', undefined]);
  await refuses(verify(signed, { replay, now: NOW + 330 }), 'SIG_REPLAY');
  await refuses(verify(signed, { replay, now: NOW + 331 }), 'SIG_EXPIRED');
  await refuses(verify(signed, { replay: new MemoryReplayStore({ maxEntries: 0 }) }), 'REPLAY_STORE_FULL');
});

test('a nonce that would have to be kept for ever is refused', async () => {
  const { headers } = await signMessage(GET, key, { ...ANY, parameters: { nonce: true } });
  const options = { maxAge: 'unchecked', replay: new MemoryReplayStore() };
  await refuses(verify(withLines(GET, headers), options), 'SIG_PARAMETER_MISSING');
});

test('a remembered component list is not confused with another, nor open to change', async () => {
  const baseOf = (input) => signatureBase(withInput({ ...GET, target: '/?a=1' }, input));
  for (const last of ['a', 'b', 'a']) {
    await expect(baseOf(`("@query-param";name=")${last}")`)).rejects.toThrow(`")${last}" is absent`);
  }
  (await verify(signed)).components.push('authorization');
  await refuses(verify(signed, { components: ['authorization'] }), 'SIG_NOT_COVERED');
  await refuses(verify(signed, { maxComponents: 3 }), 'SIG_TOO_MANY_COMPONENTS');
});

test('Fetch messages are read from a clone, under a limit, at the configured origin', async () => {
  const received = () => new Request('http://10.0.0.7:8080/orders?page=2', signed);
  const request = received();
  await refuses(verify(request), 'SIG_SIGNATURE');
  await verify(request, { origin: 'https://shop.test' });
  await refuses(verify(request, { maxBodyBytes: 9 }), 'SIG_BODY_TOO_LARGE');
  expect(await request.text()).toBe(POST.body);
  await refuses(verify(request), 'SIG_BODY_UNAVAILABLE');

  const response = new Response('made', { status: 201 });
  const options = {
    components: ['@status', '@path;req', 'content-digest'],
    request,
    digestAlgorithm: 'sha-512',
  };
  for (const line of (await signMessage(response, key, { ...options, now: NOW })).headers)
    response.headers.append(...line);
  expect(response.headers.get('content-digest')).toMatch(/^sha-512=/);
  await verify(response, options);
  expect(await response.text()).toBe('made');
});

test('a requested signature has the label, components and parameters that were asked for', async () => {
  const asked = {
    label: 'reply',
    components: ['@status', '@method;req'],
    parameters: { expires: true, nonce: 'n', zone: 'eu' },
  };
  const field = createAcceptSignature([asked]);
  expect(field).toBe('reply=("@status" "@method";req);expires;nonce="n";zone="eu"');
  const [requested] = parseAcceptSignature(field);
  expect(requested).toEqual(asked);

  const fulfill = (parameters) =>
    fulfillSignature({ status: 204, headers: [] }, key, { requested, request: GET, now: NOW, parameters });
  const { headers } = await fulfill({ nonce: true, created: true, zone: 'eu' });
  expect(headers[0][1]).toBe(
    `reply=("@status" "@method";req);expires=${NOW + 300};nonce="n";zone="eu";created=${NOW}`,
  );
  await refuses(fulfill({ zone: 'us' }), 'SIG_CANNOT_FULFILL');
  expect(() => createAcceptSignature([asked, asked])).toThrow(coded('SIG_LABEL_TAKEN'));
});

test('after any edit to its lines, a message is refused with a code or has the same base', async () => {
  const bytes = fc.oneof(
    fc.string({ unit: fc.constantFrom(...' \t\r\n,;=()":@\\a1') }),
    fc.string({ unit: 'binary' }),
  );
  const edit = fc.record({ line: fc.nat(signed.headers.length - 1), at: fc.nat(200), cut: fc.nat(3), bytes });
  const isSound = async ({ line, at, cut, bytes }) => {
    const [name, value] = signed.headers[line];
    const message = {
      ...signed,
      headers: signed.headers.with(line, [name, value.slice(0, at) + bytes + value.slice(at + cut)]),
    };
    const refusal = await verify(message).then(
      () => undefined,
      (error) => error,
    );
    if (refusal) expect(refusal).toBeInstanceOf(HttpSigError);
    else expect(await signatureBase(message)).toBe(created.base);
  };
  await fc.assert(fc.asyncProperty(edit, isSound), { numRuns: full ? 2000 : 400 });
});

// At these sizes, quadratic work would outlast the test's timeout many times over.
test.each([
  ['blanks', '"x"', [['x', `a${' '.repeat(1e6)}b\r\n c`]], '/'],
  ['folds', '"x"', [['x', 'a\r\n '.repeat(250_000)]], '/'],
  ['lines', '"x" "x";bs', Array(200_000).fill(['x', 'a']), '/'],
  ['members', '"x";key="a"', [['x', `${'b,'.repeat(500_000)}a`]], '/'],
  ['query parameters', '"@query-param";name="a"', [], `/?${'b&'.repeat(300_000)}a`],
])('a covered component with very many %s takes linear time', (_, covered, headers, target) =>
  refuses(verify(withInput({ ...GET, headers, target }, `(${covered});created=${NOW}`)), 'SIG_SIGNATURE'),
);
