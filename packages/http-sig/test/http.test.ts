import { once } from 'node:events';
import { request as httpRequest } from 'node:http';
import { connect } from 'node:net';
import { gzipSync } from 'node:zlib';
import express from 'express';
import { describe, expect, test, vi } from 'vitest';
import {
  createDigest,
  fulfillSignature,
  generateKey,
  MemoryReplayStore,
  parseAcceptSignature,
  requireSignature,
  signingFetch,
  signMessage,
  verifyMessage,
} from '../src/index.js';
import {
  fromNodeOutgoing,
  fromNodeRequest,
  fromNodeResponse,
  readBody,
  signatureMiddleware,
} from '../src/node/index.js';
import { ANY, coded, exchange, refuses, serve } from './helpers.js';

const key = await generateKey();
const components = ['@method', '@target-uri'];
const send = signingFetch(key, { components });
const policy = (origin, more?) => ({ origin, components, replay: new MemoryReplayStore(), ...more });
const JSON_POST = { method: 'POST', headers: { 'content-type': 'application/json' } };

/** A node:http server that echoes the body of each request that the middleware lets through. */
async function echoServer(options?, keys = key.publicKey) {
  const [ran, onRefusal, onError] = [vi.fn(), vi.fn(), vi.fn()];
  const origin = await serve((own) => {
    const verify = signatureMiddleware(keys, policy(own, { onRefusal, onError, ...options }));
    return (request, response) =>
      verify(request, response, () => {
        ran(request.signature);
        const chunks = [];
        request
          .on('data', (chunk) => chunks.push(chunk))
          .on('end', () => response.end(Buffer.concat(chunks)));
      });
  });
  return { origin, ran, onRefusal, onError };
}

describe('signingFetch and the node:http middleware', () => {
  test.each([
    ['no body', '/a?b=1', {}, ''],
    ['an empty query and a fragment', '/a?#b', {}, ''],
    ['a URL that fetch rewrites', "/å/../b c?d='", {}, ''],
    ['an empty body', '/', { method: 'POST', body: '' }, ''],
    ['a form', '/', { method: 'POST', body: new URLSearchParams({ a: 'å' }) }, 'a=%C3%A5'],
    ['a stream', '/', { method: 'PUT', body: new Blob(['a', 'b']).stream(), duplex: 'half' }, 'ab'],
    ['a large body', '/', { method: 'PUT', body: 'x'.repeat(3e6) }, 'x'.repeat(3e6)],
  ])('agree on %s', async (_, path, init, echo) => {
    const { origin, ran } = await echoServer();
    const response = await send(new Request(origin + path, init));
    expect([response.status, await response.text()]).toEqual([200, echo]);
    expect(ran.mock.calls[0][0].components.includes('content-digest')).toBe(echo !== '');
  });

  test('a refusal says what to sign but not what failed', async () => {
    const { origin, ran, onRefusal } = await echoServer();
    let captured = null;
    const capture = (request) => {
      captured = request.clone();
      return fetch(request);
    };
    await signingFetch(key, { components, fetch: capture })(origin, { method: 'POST', body: 'once' });
    const answers = [
      await fetch(origin),
      await fetch(new Request(captured.clone(), { body: 'else' })),
      await fetch(captured),
    ];
    for (const answer of answers) {
      expect(await answer.json()).toEqual({ type: 'about:blank', title: 'Forbidden', status: 403 });
      expect(answer.headers.get('accept-signature')).toMatch(
        /^sig1=\("@method" "@target-uri" "content-digest"\);/,
      );
    }
    expect(onRefusal.mock.calls.map(([{ code }]) => code)).toEqual([
      'SIG_MISSING',
      'SIG_DIGEST_MISMATCH',
      'SIG_REPLAY',
    ]);
    expect(ran).toHaveBeenCalledOnce();
  });

  test('a client that does as Accept-Signature says gets in', async () => {
    const { origin } = await echoServer({ tag: 'shop' });
    const [requested] = parseAcceptSignature((await fetch(origin)).headers.get('accept-signature'));
    const init = { method: 'POST', body: 'again' };
    const { headers } = await fulfillSignature(new Request(origin, init), key, { requested });
    expect(await (await fetch(origin, { ...init, headers })).text()).toBe('again');
  });

  test('unchecked content is not buffered', async () => {
    const { origin } = await echoServer({ content: 'unchecked', maxBodyBytes: 1 });
    expect(await (await send(origin, { method: 'POST', body: 'long' })).text()).toBe('long');
  });

  test('the configured origin counts, not Host', async () => {
    const { origin } = await echoServer({ origin: 'https://shop.test' });
    const viaProxy = (request) => fetch(`${origin}/a`, { headers: request.headers });
    expect((await signingFetch(key, { components, fetch: viaProxy })('https://shop.test/a')).status).toBe(
      200,
    );
    expect((await send(`${origin}/a`)).status).toBe(403);
  });

  test.each([
    ['declared', 'Content-Length: 11\r\n\r\n'],
    ['chunked', 'Transfer-Encoding: chunked\r\n\r\n6\r\nabcdef\r\n6\r\nabcdef\r\n'],
  ])('a %s body past the limit gets 413 before it ends', async (_, rest) => {
    const { origin, ran } = await echoServer({ maxBodyBytes: 10 });
    expect(await exchange(origin, `POST / HTTP/1.1\r\nHost: a\r\n${rest}`)).toMatch(/^HTTP\/1.1 413/);
    expect(ran).not.toHaveBeenCalled();
  });

  test('an empty chunked body still ends for the handler', async () => {
    const { origin } = await echoServer();
    const { headers } = await signMessage({ method: 'POST', url: origin, headers: [] }, key, { components });
    const lines = [
      'POST / HTTP/1.1',
      'Host: a',
      'Connection: close',
      'Transfer-Encoding: chunked',
      ...headers.map((line) => line.join(': ')),
    ];
    expect(await exchange(origin, `${lines.join('\r\n')}\r\n\r\n0\r\n\r\n`)).toMatch(/^HTTP\/1.1 200/);
  });

  test('a failed key lookup gets 500, and next is not called', async () => {
    const error = new Error('the directory is down');
    const { origin, ran, onError } = await echoServer({}, () => Promise.reject(error));
    expect((await send(origin)).status).toBe(500);
    expect(onError).toHaveBeenCalledWith(error);
    expect(ran).not.toHaveBeenCalled();
  });

  test('a redirect is returned, not followed', async () => {
    const listener = vi.fn((_, response) => response.writeHead(307, { location: '/elsewhere' }).end());
    expect((await send(await serve(() => listener))).status).toBe(307);
    expect(listener).toHaveBeenCalledOnce();
  });

  test('a mistake in the options shows at start-up', () => {
    for (const mistake of [{ origin: undefined }, { origin: 'https://a.test/api' }, { replay: undefined }]) {
      expect(() => signatureMiddleware(key.publicKey, policy('https://a.test', mistake))).toThrow(
        coded('SIG_OPTIONS'),
      );
    }
  });
});

describe('Express', () => {
  const echo = (request, response) => response.json([request.body, request.signature.parameters.keyid]);

  test('under a mount path, its own parser reads the verified body, even a compressed one', async () => {
    const origin = await serve((own) =>
      express().use('/api', signatureMiddleware(key.publicKey, policy(own)), express.json(), echo),
    );
    const compressed = {
      headers: { ...JSON_POST.headers, 'content-encoding': 'gzip' },
      body: gzipSync('[1]'),
    };
    for (const init of [{ body: '[1]' }, compressed]) {
      expect(await (await send(`${origin}/api/orders`, { ...JSON_POST, ...init })).json()).toEqual([
        [1],
        key.kid,
      ]);
    }
  });

  test('after a parser that keeps rawBody, those bytes are verified', async () => {
    const keeping = (change) =>
      express.json({
        verify: (request, _response, bytes) => Object.assign(request, { rawBody: change(bytes) }),
      });
    const statuses = [];
    for (const change of [(bytes) => bytes, () => Buffer.from('[ 2]')]) {
      const origin = await serve((own) =>
        express().use(keeping(change), signatureMiddleware(key.publicKey, policy(own)), echo),
      );
      statuses.push((await send(origin, { ...JSON_POST, body: '[ 1]' })).status);
    }
    expect(statuses).toEqual([200, 403]);
  });

  test('after a parser, the middleware fails and names the cause', async () => {
    const onError = vi.fn();
    const origin = await serve((own) =>
      express().use(express.json(), signatureMiddleware(key.publicKey, policy(own, { onError })), echo),
    );
    expect((await send(origin, { ...JSON_POST, body: '[1]' })).status).toBe(500);
    expect(onError.mock.calls[0][0].message).toContain('before any body parser');
  });
});

test('a Request handler runs only for a verified request, and gets its other arguments', async () => {
  const handler = vi.fn(async (request, { label }, env) => Response.json([await request.text(), label, env]));
  const app = requireSignature(handler, key.publicKey, policy('https://shop.test', { maxBodyBytes: 5 }));
  const call = signingFetch(key, { components, fetch: (request) => app(request, 'env') });
  expect((await app(new Request('https://shop.test/'))).status).toBe(403);
  expect((await call('https://other.test/')).status).toBe(403);
  expect((await call('https://shop.test/', { method: 'POST', body: 'longer' })).status).toBe(413);
  expect(handler).not.toHaveBeenCalled();
  expect(await (await call('https://shop.test/', { method: 'POST', body: 'short' })).json()).toEqual([
    'short',
    'sig1',
    'env',
  ]);
});

test('the clock is read after the body, so a slow upload cannot outlast the record of its nonce', async () => {
  let now = 1000;
  const app = requireSignature(
    () => new Response(),
    key.publicKey,
    policy('https://shop.test', { clock: () => now }),
  );
  const message = { method: 'POST', url: 'https://shop.test/', headers: [], body: 'a' };
  const { headers } = await signMessage(message, key, { components: [...components, 'content-digest'], now });
  const { readable, writable } = new TransformStream();
  const answer = app(new Request(message.url, { method: 'POST', headers, body: readable, duplex: 'half' }));
  now += 1000;
  await new Blob(['a']).stream().pipeTo(writable);
  expect((await answer).status).toBe(403);
});

describe("Node's messages", () => {
  async function signOutgoing(outgoing, body, options) {
    const { headers } = await signMessage(fromNodeOutgoing(outgoing, { body }), key, options);
    for (const line of headers) outgoing.appendHeader(...line);
  }

  test('repeated lines, raw bytes and a raw target survive in both directions', async () => {
    const ofRequest = ['@target-uri', 'authorization;bs', 'cookie', 'x-name;bs', 'content-digest'];
    const ofResponse = ['@status', '@path;req', 'set-cookie;bs', 'content-digest'];
    const origin = await serve((own) => async (incoming, outgoing) => {
      const request = fromNodeRequest(incoming, { origin: own, body: await readBody(incoming) });
      const verdict = await verifyMessage(request, key.publicKey, { ...ANY, components: ofRequest }).then(
        () => 'verified',
        String,
      );
      outgoing.setHeader('set-cookie', ['a=1', 'b=2']);
      await signOutgoing(outgoing, verdict, { components: ofResponse, request });
      outgoing.end(verdict);
    });
    const headers = { authorization: ['one', 'two'], cookie: ['a=1', 'b=2'], 'x-name': 'Åsa' };
    const client = httpRequest(origin, { method: 'POST', path: "/a/../b?c='", headers });
    await signOutgoing(client, 'hello', { components: ofRequest });
    const [incoming] = await once(client.end(Buffer.from('hello')), 'response');
    const body = await readBody(incoming);
    expect(Buffer.from(body).toString()).toBe('verified');
    const options = { ...ANY, components: ofResponse, request: fromNodeOutgoing(client) };
    await verifyMessage(fromNodeResponse(incoming, { body }), key.publicKey, options);
  });

  test('a streamed response carries its digest and signature as trailers', async () => {
    const origin = await serve(() => async (_, response) => {
      response.write('streamed');
      const trailers = [['content-digest', await createDigest('streamed')]];
      const { headers } = await signMessage({ status: 200, headers: [], trailers }, key, {
        components: ['content-digest;tr'],
      });
      response.addTrailers([...trailers, ...headers]);
      response.end();
    });
    const [incoming] = await once(httpRequest(origin).end(), 'response');
    const message = fromNodeResponse(incoming, { body: await readBody(incoming) });
    expect((await verifyMessage(message, key.publicKey, ANY)).components).toEqual(['content-digest;tr']);
  });

  test('readBody refuses a body that is too long or cut short', async () => {
    const outcomes = [];
    const origin = await serve(
      () => (request) => outcomes.push(readBody(request, { maxBodyBytes: 5 }).catch((error) => error)),
    );
    for (const [index, rest] of [
      'Content-Length: 5\r\n\r\nab',
      'Transfer-Encoding: chunked\r\n\r\n6\r\nabcdef\r\n',
    ].entries()) {
      const socket = connect(Number(new URL(origin).port), '127.0.0.1');
      socket.write(`POST / HTTP/1.1\r\nHost: a\r\n${rest}`);
      await vi.waitFor(() => expect(outcomes).toHaveLength(index + 1), 30_000);
      socket.destroy();
    }
    expect(await Promise.all(outcomes)).toEqual([coded('SIG_BODY_UNAVAILABLE'), coded('SIG_BODY_TOO_LARGE')]);
  });

  test('verifyResponse asks for an uncompressed response, and its refusal rejects the fetch', async () => {
    const origin = await serve(() => (request, response) => response.end(request.headers['accept-encoding']));
    const verifyResponse = async (response, request) => {
      expect(await response.clone().text()).toBe('identity');
      await verifyMessage(response, key.publicKey, { ...ANY, request });
    };
    await refuses(signingFetch(key, { components, verifyResponse })(origin), 'SIG_MISSING');
  });
});
