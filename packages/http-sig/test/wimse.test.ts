// The profile's rules are cases in conformance-vectors/. These tests are about whole exchanges.
import { jwtVerify } from 'jose';
import { describe, expect, test, vi } from 'vitest';
import { generateKey, MemoryReplayStore } from '../src/index.js';
import { wimseMiddleware } from '../src/node/index.js';
import {
  issueWit,
  requireWimse,
  signWimseRequest,
  verifyWimseRequest,
  WitVerifier,
  wimseFetch,
} from '../src/wimse/index.js';
import { coded, GET, keyPair, NOW, POST, refuses, serve, withLines } from './helpers.js';

const issuer = await generateKey();
const wits = new WitVerifier({ 'shop.test': { keys: [issuer.publicKey] } });
const [CART, ORDERS] = ['wimse://shop.test/cart', 'wimse://shop.test/orders'];
const AUDIENCE = 'https://shop.test/orders';

async function credentialFor(sub, { now, lifetime } = {}) {
  const signer = await generateKey('EdDSA');
  return { signer, wit: (await issueWit({ sub, key: signer.publicKey, lifetime }, issuer, { now })).token };
}
const [cart, orders] = [await credentialFor(CART), await credentialFor(ORDERS)];

describe('tokens', () => {
  test('jose reads an issued token, whose own claims cannot be replaced', async () => {
    const input = {
      sub: CART,
      key: cart.signer.publicKey,
      jti: 'j',
      lifetime: 60,
      extensions: { team: 'a', exp: 1, sub: 'x' },
    };
    const { token, claims } = await issueWit(input, issuer, { now: NOW });
    const { payload } = await jwtVerify(
      token,
      { ...issuer.publicKey.jwk },
      { typ: 'wit+jwt', currentDate: new Date(NOW * 1000) },
    );
    const cnf = { jwk: { ...cart.signer.publicKey.jwk, alg: 'EdDSA' } };
    expect(payload).toEqual({ team: 'a', sub: CART, iat: NOW, exp: NOW + 60, jti: 'j', cnf });
    expect(claims).toEqual(payload);
  });

  test('issuing refuses what no verifier would accept', async () => {
    const key = cart.signer.publicKey;
    await refuses(issueWit({ sub: 'cart', key }, issuer), 'WIT_SUBJECT');
    await refuses(issueWit({ sub: CART, key: cart.signer.exportJwk() }, issuer), 'WIT_CONFIRMATION_KEY');
    await refuses(issueWit({ sub: CART, key: key.jwk }, issuer), 'WIT_CONFIRMATION_ALGORITHM');
    await refuses(issueWit({ sub: CART, key }, (await keyPair('HS256')).signer), 'WIT_ALGORITHM');
    await refuses(issueWit({ sub: CART, key }, issuer, { lifetime: 60 }), 'SIG_OPTIONS');
    for (const lifetime of [0, '60'])
      await refuses(issueWit({ sub: CART, key, lifetime }, issuer), 'WIT_CLAIM');
  });

  test('RSA issuers and P-384 workloads work, with no core public key to show', async () => {
    const [rsa, workload] = [await keyPair('PS256'), await keyPair('ES384')];
    const key = { ...workload.publicKey.export({ format: 'jwk' }), alg: 'ES384' };
    const { token: wit } = await issueWit({ sub: CART, key }, rsa.signer);
    const { headers } = await signWimseRequest(GET, workload.signer, { wit: `${wit}\r\n` });
    const verifier = new WitVerifier({ 'Shop.Test': { keys: [{ ...rsa.verifier, kid: 'k' }] } });
    const verified = await verifyWimseRequest(withLines(GET, headers), verifier, {
      audience: AUDIENCE,
      replay: 'unchecked',
    });
    expect(verified.wit).toMatchObject({ sub: CART, key: { alg: 'ES384' }, publicKey: undefined });
  });

  test('a signature is checked once, the time always, and the cache is bounded', async () => {
    const verify = vi.fn(issuer.publicKey.verify);
    const options = { clock: () => NOW, maxEntries: 1 };
    const verifier = new WitVerifier({ 'shop.test': { keys: [{ alg: 'ES256', verify }] } }, options);
    const { wit, signer } = await credentialFor(CART, { now: NOW, lifetime: 60 });
    expect((await verifier.verify(wit)).publicKey.jwk).toEqual(signer.publicKey.jwk);
    expect(Object.isFrozen((await verifier.verify(wit)).claims.cnf.jwk)).toBe(true);
    await refuses(verifier.verify(wit, { now: NOW + 90 }), 'WIT_EXPIRED');
    expect(verify).toHaveBeenCalledOnce();
    for (const sub of [ORDERS, ORDERS]) await verifier.verify((await credentialFor(sub, { now: NOW })).wit);
    await verifier.verify(wit);
    expect(verify).toHaveBeenCalledTimes(4);
  });
});

test('a request covers what it has of the listed fields, and any extras', async () => {
  const message = withLines(POST, [
    ['Authorization', 'Basic eDp5'],
    ['Execution-Context', 'a.b.c'],
  ]);
  const { headers, components } = await signWimseRequest(message, cart.signer, {
    wit: cart.wit,
    components: ['execution-context'],
  });
  const own = ['@method', '@path', '@query', 'workload-identity-token'];
  expect(components).toEqual([
    ...own,
    'execution-context',
    'content-type',
    'content-digest',
    'authorization',
  ]);
  await verifyWimseRequest(withLines(message, headers), wits, {
    audience: ['other', AUDIENCE],
    replay: 'unchecked',
  });
  await refuses(
    signWimseRequest(withLines(message, headers), cart.signer, { wit: orders.wit }),
    'SIG_OPTIONS',
  );
});

describe('exchanges', () => {
  function connect(server?, client?, respond = async (request) => new Response(await request.text())) {
    const handler = vi.fn(respond);
    const options = { origin: 'https://shop.test', audience: AUDIENCE, replay: new MemoryReplayStore() };
    const app = requireWimse(handler, wits, { ...options, credential: () => orders, ...server });
    const send = wimseFetch(cart, { responses: { wits, subject: ORDERS }, fetch: app, ...client });
    return {
      app,
      handler,
      call: (init = { method: 'POST', body: 'hello' }) => send(`${AUDIENCE}?a=1`, init),
    };
  }
  const unchecked = { responses: 'unchecked' };
  const problemOf = async (response) => [response.status, (await response.json()).type.split('#')[1]];

  test.each(['03', '04', '05', '06', '07', '08', '09'])('revision %s signs both ways', async (revision) => {
    const { call, handler } = connect({ revision, signAllResponses: revision < '06' }, { revision });
    const response = await call();
    expect(await response.text()).toBe('hello');
    expect(handler.mock.calls[0][1].wit.sub).toBe(CART);
    expect(response.headers.get('signature-input').includes('wimse-req-nonce')).toBe(revision !== '03');
  });

  test('every failure gets the same problem, and the handler does not run', async () => {
    const cases = [
      connect({ audience: 'other' }, unchecked),
      connect({ revision: '03' }, unchecked),
      connect({ clock: () => 1 }, unchecked),
    ];
    const responses = [
      await cases[0].app(new Request(AUDIENCE)),
      ...(await Promise.all(cases.map(({ call }) => call()))),
    ];
    expect(responses[0].headers.get('content-type')).toBe('application/problem+json');
    expect(await problemOf(responses[0].clone())).toEqual([400, 'wimse-signature-invalid']);
    expect(new Set(await Promise.all(responses.map((response) => response.text()))).size).toBe(1);
    for (const { handler } of cases) expect(handler).not.toHaveBeenCalled();
  });

  async function askedToSign(app) {
    const { headers } = await signWimseRequest(GET, cart.signer, { wit: cart.wit, signResponse: true });
    return problemOf(await app(new Request(GET.url, { headers })));
  }

  test('a server that cannot sign says so, and sends no unsigned success', async () => {
    const keyless = connect({ credential: undefined });
    expect(await askedToSign(keyless.app)).toEqual([501, 'wimse-signed-response-unsupported']);
    await refuses(keyless.call(), 'SIG_MISSING');
    expect(keyless.handler).not.toHaveBeenCalled();

    const stream = () =>
      new Response(new ReadableStream(), { headers: { 'content-type': 'text/event-stream' } });
    for (const { app } of [
      connect({}, {}, stream),
      connect({ maxBodyBytes: 3 }, {}, () => new Response('long')),
    ]) {
      expect(await askedToSign(app)).toEqual([400, 'wimse-signed-response-unavailable']);
    }
  });

  test('responses without content are signed as they will be sent', async () => {
    expect((await connect({}, {}, () => new Response(null, { status: 204 })).call()).status).toBe(204);
    const head = await connect({}, {}, () => new Response('dropped')).call({ method: 'HEAD' });
    expect(head.headers.has('content-digest')).toBe(false);
  });

  test('a client accepts an unsigned response only if it did not ask, and verifies one signed unasked', async () => {
    const relaxed = { responses: { wits, subject: ORDERS, required: false } };
    expect((await connect({}, relaxed).call()).headers.has('signature')).toBe(false);
    await refuses(connect({ signAllResponses: true, credential: cart }, relaxed).call(), 'WIMSE_SUBJECT');
  });

  test("a proxy cannot answer with an earlier request's response", async () => {
    const earlier = await connect().call();
    await refuses(connect({}, { fetch: async () => earlier }).call(), 'WIMSE_REQUEST_NONCE');
  });

  test('a mistake in the options shows at start-up', () => {
    for (const server of [
      { audience: [] },
      { revision: '02' },
      { signAllResponses: true, credential: undefined },
    ]) {
      expect(() => connect(server)).toThrow(coded('SIG_OPTIONS'));
    }
    for (const responses of [undefined, { wits }])
      expect(() => connect({}, { responses })).toThrow(coded('SIG_OPTIONS'));
  });

  test('the node:http middleware verifies, and declines to sign', async () => {
    const origin = await serve((own) => {
      const verify = wimseMiddleware(wits, {
        origin: own,
        audience: `${own}/`,
        replay: new MemoryReplayStore(),
      });
      return (request, response) => verify(request, response, () => response.end(request.signature.wit.sub));
    });
    expect(await (await wimseFetch(cart, unchecked)(origin, { method: 'PUT', body: 'a' })).text()).toBe(CART);
    expect(await problemOf(await fetch(origin))).toEqual([400, 'wimse-signature-invalid']);
    await expect(wimseFetch(cart, { responses: { wits, subject: ORDERS } })(origin)).rejects.toThrow(
      'status 501',
    );
  });
});
