import { once } from 'node:events';
import { createServer } from 'node:http';
import { afterAll, describe, expect, test } from 'vitest';
import {
  combineResolvers,
  delegateMandate,
  didKeyResolver,
  didKeySigner,
  didWebResolver,
  generateKey,
  Keyring,
  verifyMandate,
} from '../src/index.js';
import { agent, issue, keys, NOW, trust } from './helpers.js';

describe('did:key', () => {
  test.each([
    ['EdDSA', /^did:key:z6Mk/],
    ['ES256', /^did:key:zDn/],
  ])('an %s key comes back from its identifier', async (alg, start) => {
    // Enough keys to meet both parities of y.
    for (let round = 0; round < 20; round++) {
      const key = await generateKey(alg);
      const { did, kid } = didKeySigner(key);
      expect(did).toMatch(start);
      expect((await didKeyResolver().resolve({ kid, owner: did, now: NOW })).key.jwk).toEqual(
        key.publicKey.jwk,
      );
    }
  });

  test('a sub-agent needs no registration, and a keyring can still shut it out', async () => {
    const signer = didKeySigner(agent);
    const root = await issue({ sub: signer.did });
    const chain = [
      (await delegateMandate(root.token, { sub: 'other' }, signer, { now: NOW })).token,
      root.token,
    ];
    expect((await verifyMandate(chain, combineResolvers(keys, didKeyResolver()), trust)).claims.sub).toBe(
      'other',
    );

    const barred = new Keyring([{ owner: signer.did, key: agent.publicKey, compromised: true }]);
    const refusal = verifyMandate(chain, combineResolvers(barred, keys, didKeyResolver()), trust);
    await expect(refusal).rejects.toMatchObject({ code: 'ACT_KEY_COMPROMISED', hop: 1 });
  });
});

describe('did:web, over a real socket', async () => {
  const owner = 'did:web:agents.example';
  const document = JSON.stringify(
    { id: owner, assertionMethod: [{ id: '#a', publicKeyJwk: agent.publicKey.jwk }] },
    null,
    2,
  );
  const site = { requests: 0, answer: undefined };
  const server = createServer((_request, response) => {
    site.requests++;
    site.answer(response);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  afterAll(() => {
    server.close();
    server.closeAllConnections();
  });

  function serve(answer, options = {}) {
    Object.assign(site, { requests: 0, answer });
    const local = (url, init) =>
      fetch(`http://127.0.0.1:${server.address().port}${new URL(url).pathname}`, init);
    const resolver = didWebResolver({
      fetch: local,
      hosts: ['agents.example'],
      timeoutMs: 30_000,
      ...options,
    });
    return (now = NOW, kid = `${owner}#a`) => resolver.resolve({ kid, owner, now });
  }

  test('a document is fetched once until it is old', async () => {
    const resolve = serve((response) => response.end(document));
    const found = await Promise.all([resolve(), resolve(), resolve(NOW + 299)]);
    expect(found.map(({ key }) => key.jwk)).toEqual(Array(3).fill(agent.publicKey.jwk));
    expect(await resolve(NOW, `${owner}#b`)).toBeUndefined();
    expect(site.requests).toBe(1);
    await resolve(NOW + 300);
    expect(site.requests).toBe(2);
  });

  test('a byte order mark and CRLF change nothing', async () => {
    const resolve = serve((response) => response.end(`\ufeff${document.replaceAll('\n', '\r\n')}`));
    expect((await resolve()).key.jwk).toEqual(agent.publicKey.jwk);
  });

  test('a failure is not remembered', async () => {
    const resolve = serve((response) => response.writeHead(site.requests === 1 ? 503 : 200).end(document));
    await expect(resolve()).rejects.toMatchObject({ code: 'ACT_DID_UNAVAILABLE' });
    expect((await resolve()).owner).toBe(owner);
  });

  test("someone else's kid causes no request", async () => {
    expect(await serve(undefined)(NOW, 'did:web:agents.example:other#a')).toBeUndefined();
    expect(site.requests).toBe(0);
  });

  test.each([
    [
      'a redirect',
      (response) =>
        site.requests > 1 ? response.end(document) : response.writeHead(302, { location: '/b' }).end(),
      {},
      'ACT_DID_UNAVAILABLE',
    ],
    ['a stalled body', (response) => response.write('{'), { timeoutMs: 50 }, 'ACT_DID_UNAVAILABLE'],
    ['a body that goes on', (response) => response.write(' '.repeat(70_000)), {}, 'ACT_DID_DOCUMENT'],
    ['a web page', (response) => response.end('<html>'), {}, 'ACT_DID_DOCUMENT'],
  ])('%s is refused', async (_name, answer, options, code) => {
    await expect(serve(answer, options)()).rejects.toMatchObject({ code });
  });

  test('the hosts cannot be left out', () => {
    expect(() => didWebResolver({ fetch })).toThrow(expect.objectContaining({ code: 'ACT_OPTIONS' }));
  });
});
