import { constants, verify } from 'node:crypto';
import { component, createSignature, verifySignature, webcrypto } from 'http-message-sig';
import { createSigner, createVerifier, httpbis } from 'http-message-signatures';
import { describe, expect, test } from 'vitest';
import { createDigest, signatureBase, signMessage, verifyMessage } from '../src/index.js';
import { ANY, GET, keyPair, POST, refuses, signatureOf, withLines } from './helpers.js';

const request = withLines(POST, [
  ['Content-Digest', await createDigest(POST.body)],
  ['Priority', 'u=1,  i'],
]);
const response = { status: 201, headers: [['Content-Type', 'text/plain']] };
const DERIVED = ['@method', '@target-uri', '@authority', '@scheme', '@request-target', '@path', '@query'];
const OF_RESPONSE = ['@status', 'content-type', '@path;req', 'content-digest;req'];

describe('http-message-signatures', () => {
  const FIELDS = ['content-digest', 'priority;sf', 'priority;key="u"', 'content-type;bs'];
  const components = [...DERIVED, '@query-param;name="page"', ...FIELDS];
  const theirs = (message) => message && { ...message, headers: Object.fromEntries(message.headers) };

  async function theySign(message, { privateKey }, alg, fields, answered?) {
    const config = { key: createSigner(privateKey, alg, 'k'), fields };
    const signed = await httpbis.signMessage(config, theirs(message), theirs(answered));
    return { ...message, headers: Object.entries(signed.headers) };
  }

  async function theyVerify(message, { signer, publicKey }, alg, covered, answered?) {
    const { headers } = await signMessage(message, signer, { components: covered, request: answered });
    const keyLookup = async () => ({ verify: createVerifier(publicKey, alg) });
    return httpbis.verifyMessage({ keyLookup }, theirs(withLines(message, headers)), theirs(answered));
  }

  const ALGORITHMS = ['rsa-v1_5-sha256', 'hmac-sha256', 'ecdsa-p256-sha256', 'ecdsa-p384-sha384', 'ed25519'];
  test.each(ALGORITHMS)('%s crosses both ways', async (alg) => {
    const keys = await keyPair(alg);
    expect(await theyVerify(request, keys, alg, components)).toBe(true);
    const verified = await verifyMessage(await theySign(request, keys, alg, components), keys.verifier, ANY);
    expect(verified.components).toEqual(components);
  });

  test('a response crosses both ways', async () => {
    const keys = await keyPair('ed25519');
    expect(await theyVerify(response, keys, 'ed25519', OF_RESPONSE, request)).toBe(true);
    const signed = await theySign(response, keys, 'ed25519', OF_RESPONSE, request);
    expect((await verifyMessage(signed, keys.verifier, { ...ANY, request })).components).toEqual(OF_RESPONSE);
  });

  test('RSA-PSS crosses one way: the peer signs with the longest salt, where §3.3.1 says 64 bytes', async () => {
    const keys = await keyPair('rsa-pss-sha512');
    expect(await theyVerify(request, keys, 'rsa-pss-sha512', components)).toBe(true);

    const signed = await theySign(request, keys, 'rsa-pss-sha512', components);
    await refuses(verifyMessage(signed, keys.verifier, ANY), 'SIG_SIGNATURE');
    const signature = signatureOf({ headers: signed.headers.filter(([name]) => name === 'Signature') });
    const longest = {
      key: keys.publicKey,
      padding: constants.RSA_PKCS1_PSS_PADDING,
      saltLength: 256 - 64 - 2,
    };
    expect(verify('sha512', Buffer.from(await signatureBase(signed)), longest, signature)).toBe(true);
  });

  test.each([
    [
      "leaves !'()~ unescaped in @query-param (§2.2.8)",
      '@query-param;name="q"',
      { url: 'https://a.test/?q=(~)' },
      '(~)',
      '%28%7E%29',
    ],
    [
      'resolves dot segments in @path (§2.2.6)',
      '@path',
      { url: 'https://a.test/a/%2e%2e/b' },
      '/b',
      '/a/%2e%2e/b',
    ],
    ['upper-cases @method (§2.2.1)', '@method', { method: 'patch' }, 'PATCH', 'patch'],
    [
      'turns the Decimal 1.0 into an Integer (§2.1.2)',
      'priority;key="u"',
      { headers: [['Priority', 'u=1.0']] },
      '1',
      '1.0',
    ],
  ])('the peer %s', async (_, name, changes, theirValue, rightValue) => {
    const message = { ...GET, ...changes };
    const keys = await keyPair('ed25519');
    expect(httpbis.createSignatureBase({ fields: [name] }, theirs(message))[0][1]).toEqual([theirValue]);
    const signed = await theySign(message, keys, 'ed25519', [name]);
    expect(await signatureBase(signed)).toContain(`: ${rightValue}\n`);
    await refuses(verifyMessage(signed, keys.verifier, ANY), 'SIG_SIGNATURE');
  });
});

describe('http-message-sig', () => {
  const descriptor = ({ method, url, status, headers }, answered?) => ({
    ...(method
      ? { kind: 'request', method, targetUri: url, requestTarget: '/orders?page=2' }
      : { kind: 'response', status }),
    fields: headers.map(([name, value]) => ({ name, value })),
    request: answered && descriptor(answered),
  });

  // The two algorithms that the peer provides.
  const WEB_CRYPTO = { ed25519: { name: 'Ed25519' }, 'rsa-pss-sha512': { name: 'RSA-PSS', hash: 'SHA-512' } };

  async function peer(alg) {
    const keys = await keyPair(alg);
    const load = (key, usage) =>
      crypto.subtle.importKey('jwk', key.export({ format: 'jwk' }), WEB_CRYPTO[alg], false, [usage]);
    const signer = webcrypto.signer(await load(keys.privateKey, 'sign'));
    const verifier = webcrypto.verifier(await load(keys.publicKey, 'verify'));
    const policy = {
      algorithms: [alg],
      requiredComponents: [],
      requiredParameters: ['created'],
      clockSkew: 5,
    };
    return {
      ours: keys,
      async sign(message, components, answered?) {
        const parameters = { tag: 't', created: Math.floor(Date.now() / 1000), alg, 'wimse-aud': 'shop' };
        const fields = await createSignature(descriptor(message, answered), {
          components,
          parameters,
          signer,
        });
        return withLines(message, [
          ['Signature-Input', fields.signatureInput],
          ['Signature', fields.signature],
        ]);
      },
      async verify(message, components, answered?) {
        const { headers } = await signMessage(message, keys.signer, { components, request: answered });
        const signed = descriptor(withLines(message, headers), answered);
        return verifySignature(signed, { policy, resolveVerifier: () => verifier });
      },
    };
  }

  test.each(Object.keys(WEB_CRYPTO))('%s crosses both ways', async (alg) => {
    const { ours, sign, verify } = await peer(alg);
    const plain = [...DERIVED, 'content-digest'];
    expect(await verify(request, [...plain, 'priority;key="u"'])).toMatchObject({
      label: 'sig1',
      algorithm: alg,
    });
    const signed = await sign(request, [...plain, component('priority', { key: 'u' })]);
    const verified = await verifyMessage(signed, ours.verifier, { ...ANY, components: plain, tag: 't' });
    expect(verified.parameters['wimse-aud']).toBe('shop');
  });

  test('a response crosses both ways', async () => {
    const { ours, sign, verify } = await peer('ed25519');
    expect((await verify(response, OF_RESPONSE, request)).components).toHaveLength(4);
    const signed = await sign(response, ['@status', component('@path', { req: true })], request);
    expect((await verifyMessage(signed, ours.verifier, { ...ANY, request })).components).toEqual([
      '@status',
      '@path;req',
    ]);
  });

  test.each(['priority;sf', 'priority;bs', '@query-param;name="page"'])('the peer lacks %s', async (name) => {
    const { verify } = await peer('ed25519');
    await refuses(verify(request, [name]), 'UnsupportedFeature');
  });
});
