import { sign } from 'node:crypto';
import { flattenedVerify, importPKCS8 } from 'jose';
import { expect, test } from 'vitest';
import { ALGORITHMS } from '../src/algorithms.js';
import {
  createSigner,
  generateKey,
  importSigner,
  importVerifier,
  Keyring,
  requireSignature,
  resolveKey,
  signMessage,
  verifyMessage,
} from '../src/index.js';
import { ANY, GET, keyPair, nodeKeys, refuses, withInput, withLines } from './helpers.js';

test.each([...ALGORITHMS.keys()])('%s is the JWS algorithm of that name', async (alg) => {
  const { signer, verifier, publicKey } = await keyPair(alg);
  const header = Buffer.from(JSON.stringify({ alg })).toString('base64url');
  const signature = Buffer.from(await signer.sign(Buffer.from(`${header}.e30`))).toString('base64url');
  await flattenedVerify({ protected: header, payload: 'e30', signature }, publicKey);

  const { headers } = await signMessage(GET, signer, { components: ['@path'] });
  expect((await verifyMessage(withLines(GET, headers), verifier, ANY)).key.alg).toBe(alg);
  await refuses(verifyMessage(withLines({ ...GET, target: '/' }, headers), verifier, ANY), 'SIG_SIGNATURE');
  for (const length of [0, 1, 1000]) {
    const junk = withInput(GET, '()', Buffer.alloc(length, 1));
    await refuses(verifyMessage(junk, verifier, { ...ANY, maxAge: 'unchecked' }), 'SIG_SIGNATURE');
  }
});

const { privateKey, publicKey } = await keyPair('RS256');
const jwk = publicKey.export({ format: 'jwk' });
const pem = publicKey.export({ type: 'spki', format: 'pem' });

test('a key reads the same however an editor saved it', async () => {
  const sources = [
    jwk,
    Buffer.from(pem),
    publicKey,
    publicKey.export({ type: 'spki', format: 'der' }),
    publicKey.export({ type: 'pkcs1', format: 'der' }),
    `\ufeff${publicKey.export({ type: 'pkcs1', format: 'pem' }).replaceAll('\n', '\r\n')}`,
    `\ufeff${JSON.stringify(jwk)}\r\n`,
    `\ufeff\r\n${pem.replaceAll('\n', '\r\n')}`,
  ];
  const keys = await Promise.all(sources.map((source) => importVerifier(source, { alg: 'PS512' })));
  expect(new Set(keys.map(({ kid }) => kid)).size).toBe(1);
});

test.each([
  ['an RSA key without an algorithm', jwk, {}, 'KEY_UNSUPPORTED'],
  ['a JWK whose alg is another', { ...jwk, alg: 'RS256' }, { alg: 'PS512' }, 'KEY_UNSUPPORTED'],
  ['an encryption key', { ...jwk, use: 'enc' }, { alg: 'PS512' }, 'KEY_UNSUPPORTED'],
  ['a public key as a secret', pem, { alg: 'hmac-sha256' }, 'KEY_UNSUPPORTED'],
  ['a key file read as bytes, as a secret', Buffer.from(pem), { alg: 'HS256', kid: 'k' }, 'KEY_UNSUPPORTED'],
  ['a key file named a secret', { secret: Buffer.from(pem) }, { alg: 'HS256', kid: 'k' }, 'KEY_MALFORMED'],
  [
    'a public key in DER, as a secret',
    publicKey.export({ type: 'spki', format: 'der' }),
    { alg: 'HS256', kid: 'k' },
    'KEY_UNSUPPORTED',
  ],
  ['bare bytes as a secret', new Uint8Array(32), { alg: 'HS256', kid: 'k' }, 'KEY_MALFORMED'],
  ['a short secret', { secret: new Uint8Array(31) }, { alg: 'HS256', kid: 'k' }, 'KEY_UNSUPPORTED'],
  ['an unnamed secret', { secret: new Uint8Array(32) }, { alg: 'HS256' }, 'KEY_MALFORMED'],
  ['a secret as text', 'correct horse', { alg: 'HS256', kid: 'k' }, 'KEY_MALFORMED'],
  ['a private key', privateKey.export({ format: 'jwk' }), { alg: 'RS256' }, 'KEY_NOT_PUBLIC'],
  [
    'a private key in PKCS #1',
    privateKey.export({ type: 'pkcs1', format: 'der' }),
    { alg: 'RS256' },
    'KEY_NOT_PUBLIC',
  ],
  [
    'a key in DER named a secret',
    { secret: publicKey.export({ type: 'spki', format: 'der' }) },
    { alg: 'HS256', kid: 'k' },
    'KEY_MALFORMED',
  ],
  [
    'a point off its curve',
    { kty: 'EC', crv: 'P-384', x: 'A'.repeat(64), y: 'A'.repeat(64) },
    {},
    'KEY_MALFORMED',
  ],
  ['an RSA exponent of 1', { ...jwk, e: 'AQ' }, { alg: 'RS256' }, 'KEY_UNSUPPORTED'],
])('importVerifier refuses %s', (_, source, options, code) => refuses(importVerifier(source, options), code));

test('a kid chooses from a JWK Set', async () => {
  const keys = [
    { ...jwk, kid: 'a', alg: 'RS256' },
    { ...jwk, kid: 'b', alg: 'PS512' },
  ];
  expect(await importVerifier({ keys }, { kid: 'b' })).toMatchObject({ kid: 'b', alg: 'PS512' });
  await refuses(importVerifier({ keys }), 'KEY_MALFORMED');
});

test('importSigner refuses a public key and a short RSA key', async () => {
  await refuses(importSigner(pem, { alg: 'RS256' }), 'KEY_NOT_PRIVATE');
  const short = nodeKeys('rsa', { modulusLength: 1024 }).privateKey.export({ format: 'jwk' });
  await refuses(importSigner(short, { alg: 'RS256' }), 'KEY_UNSUPPORTED');
});

test('a key for "none" neither signs nor verifies', async () => {
  const none = { alg: 'none', kid: 'k', sign: () => new Uint8Array(), verify: () => true };
  await refuses(signMessage(GET, none, ANY), 'SIG_ALGORITHM');
  await refuses(verifyMessage(withInput(GET, '()'), none, { ...ANY, maxAge: 'unchecked' }), 'SIG_ALGORITHM');
});

test('the private key of a PEM file is found after other blocks, also in its bytes', async () => {
  const file = pem + privateKey.export({ type: 'pkcs8', format: 'pem' });
  const { kid } = await importVerifier(pem, { alg: 'RS256' });
  for (const source of [file, Buffer.from(file)]) {
    expect((await importSigner(source, { alg: 'RS256' })).kid).toBe(kid);
    await refuses(importVerifier(source, { alg: 'RS256' }), 'KEY_NOT_PUBLIC');
  }
});

test.each([
  [{}, undefined],
  [{ owner: 'other' }, 'KEY_OWNER'],
  [{ compromised: true }, 'KEY_COMPROMISED'],
  [{ notAfter: 1 }, 'KEY_RETIRED'],
])('a keyring entry with %j is judged by resolveKey, and refused as a bad request', async (entry, rule) => {
  const signer = await generateKey();
  const keyring = new Keyring([{ owner: 'billing', key: signer.publicKey, ...entry }]);
  const lookup = async ({ parameters }) =>
    (await resolveKey(keyring, { kid: parameters.keyid, owner: 'billing' })).key;
  const refusals = [];
  const handle = requireSignature(() => new Response(), lookup, {
    ...ANY,
    origin: 'https://api.test',
    onRefusal: ({ code, cause }) => refusals.push([code, cause.code]),
  });
  const { headers } = await signMessage(new Request('https://api.test/'), signer, { components: ['@path'] });
  expect((await handle(new Request('https://api.test/', { headers }))).status).toBe(rule ? 403 : 200);
  expect(refusals).toEqual(rule ? [['SIG_KEY_UNKNOWN', rule]] : []);
});

async function expectToVerify(signer, verifier) {
  const { headers } = await signMessage(GET, signer, { components: ['@path'] });
  expect((await verifyMessage(withLines(GET, headers), verifier, ANY)).key.alg).toBe(signer.alg);
}

test('an RSA private key signs from PKCS #1 and from a KeyObject', async () => {
  const verifier = await importVerifier(jwk, { alg: 'PS512' });
  const files = ['pem', 'der'].map((format) => privateKey.export({ type: 'pkcs1', format }));
  for (const source of [...files, privateKey])
    await expectToVerify(await importSigner(source, { alg: 'PS512' }), verifier);
});

test.each(['ES256', 'ES384', 'ES512', 'RS256'])(
  '%s signs through a service that returns what OpenSSL does',
  async (alg) => {
    const pair = await keyPair(alg);
    const service = (message) => sign(`sha${alg.slice(2)}`, message, pair.privateKey);
    await expectToVerify(await createSigner(pair.publicKey, service, { alg }), pair.verifier);
  },
);

test.each(['ES384', 'PS512', 'EdDSA'])('%s signs with a CryptoKey that is not extractable', async (alg) => {
  const pair = await keyPair(alg);
  const sealed = await importPKCS8(pair.privateKey.export({ type: 'pkcs8', format: 'pem' }), alg);
  expect(sealed.extractable).toBe(false);
  await expectToVerify(await createSigner(pair.publicKey, sealed, { alg }), pair.verifier);
});
