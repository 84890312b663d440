import { createPublicKey, generateKeyPairSync, X509Certificate } from 'node:crypto';
import { inspect } from 'node:util';
import { calculateJwkThumbprint } from 'jose';
import { describe, expect, test } from 'vitest';
import { ALGORITHMS, codeOf } from './support/codes.js';
import { platforms } from './support/platforms.js';

const newPair = (alg) =>
  alg === 'ES256' ? generateKeyPairSync('ec', { namedCurve: 'P-256' }) : generateKeyPairSync('ed25519');
const jwkOf = (key) => key.export({ format: 'jwk' });
const pemOf = (key, type = key.type === 'public' ? 'spki' : 'pkcs8') => key.export({ format: 'pem', type });

const derOf = (key) => key.export({ format: 'der', type: key.type === 'public' ? 'spki' : 'pkcs8' });

/** One key in each format, and each text as people save it. */
function sourcesOf(key) {
  const objects = [jwkOf(key), { keys: [jwkOf(key)] }];
  const texts = [pemOf(key), ...objects.map((object) => JSON.stringify(object, null, 2))];
  const saved = texts.flatMap((text) => [
    text,
    `\ufeff${text.replaceAll('\n', '\r\n')}\r\n\r\n`,
    `\n${text.replace(/^/gm, '  ')}`,
  ]);
  const binary = [key, derOf(key), new Uint8Array(derOf(key)).buffer];
  return [
    ...objects,
    ...binary,
    ...saved,
    ...saved.map((text) => Buffer.from(text)),
    `Bag Attributes\n${pemOf(key)}`,
  ];
}

// openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -subj /CN=test
const CERTIFICATE = `-----BEGIN CERTIFICATE-----
MIIBczCCARmgAwIBAgIUTC55fBp//9d9fSNcP3S77l3C6PgwCgYIKoZIzj0EAwIw
DzENMAsGA1UEAwwEdGVzdDAeFw0yNjEyMjUxNjA1MzVaFw0yNzAxMjQxNjA1MzVa
MA8xDTALBgNVBAMMBHRlc3QwWTATBgcqhkjOPQIBBggqhkjOPQMBBwNCAARM6a8B
WIS8DpzMVD/1wKSVz2LNozjPP/V14jBBOSn25hogCQ6JXe1lj6oC0PnW13seHSFa
B53PfAZaa6QW69KMo1MwUTAdBgNVHQ4EFgQUL+wAKjEacpDYgSMe3j+t1Vfrw2sw
HwYDVR0jBBgwFoAUL+wAKjEacpDYgSMe3j+t1Vfrw2swDwYDVR0TAQH/BAUwAwEB
/zAKBggqhkjOPQQDAgNIADBFAiEAkkCiJ7Qo0sxHE1M6+x7gVheUxLwMhCDwu2er
lqkzx6sCICRW2KvfckQ340niiFogEY/r9OB4U+s1E7oCo1Govc6y
-----END CERTIFICATE-----`;

// y is 1, -1, 0 and that of the points of order 8; then p and p + 1, which spell 0 and 1 again.
const WEAK_ED25519_KEYS = [
  `01${'00'.repeat(31)}`,
  `ec${'ff'.repeat(30)}7f`,
  '00'.repeat(32),
  '26e8958fc2b227b045c3f489f2ef98f0d5dfac05d3c63339b13802886d53fc05',
  'c7176a703d4dd84fba3c0b760d10670f2a2053fa2c39ccc64ec7fd7792ac037a',
  `ed${'ff'.repeat(30)}7f`,
  `ee${'ff'.repeat(30)}7f`,
];

describe.each(platforms)('%s', (_, { generateKey, importPrivateKey, importPublicKey, thumbprint }) => {
  describe.each(ALGORITHMS)('%s', (alg) => {
    const { privateKey, publicKey } = newPair(alg);

    test('every source gives the same key, named by the thumbprint that jose computes', async () => {
      const kid = await calculateJwkThumbprint(jwkOf(publicKey));
      for (const source of sourcesOf(publicKey)) {
        const key = await importPublicKey(source);
        expect([key.alg, key.kid, thumbprint(key), key.jwk]).toEqual([alg, kid, kid, jwkOf(publicKey)]);
      }
      for (const source of sourcesOf(privateKey)) {
        expect((await importPrivateKey(source)).exportJwk()).toEqual({ ...jwkOf(privateKey), alg, kid });
      }
    });

    test('a generated key can be saved, and logging it shows no secret', async () => {
      const key = await generateKey(alg, { kid: 'mine' });
      expect((await importPrivateKey(JSON.stringify(key.exportJwk()))).exportJwk()).toEqual(key.exportJwk());
      expect([key.alg, key.kid, key.publicKey.kid]).toEqual([alg, 'mine', 'mine']);
      expect(JSON.stringify(key) + inspect(key, { depth: null })).not.toContain(key.exportJwk().d);
    });

    test('one half is not taken for the other, nor paired with a stranger', async () => {
      expect(await codeOf(() => importPublicKey(pemOf(privateKey)))).toBe('KEY_NOT_PUBLIC');
      expect(await codeOf(() => importPrivateKey(pemOf(publicKey)))).toBe('KEY_NOT_PRIVATE');
      const mixed = { ...jwkOf(privateKey), d: jwkOf(newPair(alg).privateKey).d };
      expect(await codeOf(() => importPrivateKey(mixed))).toBe('KEY_PAIR_MISMATCH');
    });
  });

  const { privateKey, publicKey } = newPair('ES256');
  const jwk = jwkOf(publicKey);
  const other = jwkOf(newPair('EdDSA').publicKey);

  test('a certificate gives its public key', async () => {
    expect((await importPublicKey(CERTIFICATE)).jwk).toEqual(jwkOf(createPublicKey(CERTIFICATE)));
    expect((await importPublicKey(new X509Certificate(CERTIFICATE).raw)).jwk).toEqual(
      jwkOf(createPublicKey(CERTIFICATE)),
    );
  });

  test('advice to convert a file is given only for a private key, which that command takes', async () => {
    const messageFor = (source) => importPrivateKey(source).catch(({ message }) => message);
    const cipher = { cipher: 'aes-128-cbc', passphrase: 'secret' };
    for (const form of [
      { format: 'pem', type: 'sec1' },
      { format: 'der', type: 'sec1' },
      { format: 'pem', type: 'sec1', ...cipher },
      { format: 'pem', type: 'pkcs8', ...cipher },
      { format: 'der', type: 'pkcs8', ...cipher },
    ]) {
      expect(await messageFor(privateKey.export(form))).toContain('openssl pkcs8');
    }
    for (const label of ['OPENSSH PRIVATE KEY', 'CERTIFICATE REQUEST', 'RSA PUBLIC KEY']) {
      expect(await messageFor(`-----BEGIN ${label}-----\nAAAA\n-----END ${label}-----`)).not.toContain(
        'openssl',
      );
    }
  });

  test('a private key is found before or after certificates', async () => {
    for (const bundle of [`${CERTIFICATE}\n${pemOf(privateKey)}`, pemOf(privateKey) + CERTIFICATE]) {
      expect((await importPrivateKey(bundle)).publicKey.jwk).toEqual(jwk);
      expect(await codeOf(() => importPublicKey(bundle))).toBe('KEY_NOT_PUBLIC');
    }
  });

  test('a file in UTF-16 gets a message that names the encoding', async () => {
    await expect(importPublicKey(Buffer.from(`\ufeff${pemOf(publicKey)}`, 'utf16le'))).rejects.toThrow(
      /UTF-8/,
    );
  });

  test('a kid chooses from a set, and nothing else does', async () => {
    const set = { keys: [{ ...jwk, kid: 'a' }, other] };
    expect((await importPublicKey(set, { kid: 'a' })).jwk).toEqual(jwk);
    expect(await codeOf(() => importPublicKey(set))).toBe('KEY_MALFORMED');
    expect(await codeOf(() => importPublicKey(set, { kid: 'b' }))).toBe('KEY_MALFORMED');
    expect(await codeOf(() => importPublicKey({ keys: [set.keys[0], set.keys[0]] }, { kid: 'a' }))).toBe(
      'KEY_MALFORMED',
    );
  });

  test.each([
    ['KEY_MALFORMED', 'a path', './key.pem'],
    ['KEY_MALFORMED', 'nothing', undefined],
    ['KEY_MALFORMED', 'half of a key in DER', derOf(publicKey).subarray(0, 60)],
    ['KEY_MALFORMED', 'an empty set', { keys: [] }],
    ['KEY_MALFORMED', 'half a PEM block', pemOf(publicKey).slice(0, 80)],
    ['KEY_MALFORMED', 'a short coordinate', { ...jwk, x: 'AAAA' }],
    ['KEY_MALFORMED', 'a point off the curve', { ...jwk, y: jwk.x }],
    ['KEY_MALFORMED', 'an empty kid', { ...jwk, kid: '' }],
    ['KEY_UNSUPPORTED', 'a SEC 1 block', pemOf(privateKey, 'sec1')],
    ['KEY_UNSUPPORTED', 'another curve', pemOf(generateKeyPairSync('ec', { namedCurve: 'P-384' }).publicKey)],
    ['KEY_UNSUPPORTED', 'a key for agreement', jwkOf(generateKeyPairSync('x25519').publicKey)],
    ['KEY_UNSUPPORTED', 'a shared secret', { kty: 'oct', k: jwk.x }],
    ['KEY_UNSUPPORTED', 'a key for encryption', { ...jwk, use: 'enc' }],
    ['KEY_UNSUPPORTED', 'a key for another algorithm', { ...jwk, alg: 'ES384' }],
    ['accepted', 'the name Ed25519 for EdDSA', { ...other, alg: 'Ed25519', use: 'sig' }],
  ])('%s: %s', async (code, _, source) => {
    expect(await codeOf(() => importPublicKey(source))).toBe(code);
  });

  test.each(WEAK_ED25519_KEYS)('the Ed25519 key %s is refused with either sign', async (hex) => {
    for (const sign of [0, 0x80]) {
      const bytes = Buffer.from(hex, 'hex');
      bytes[31] |= sign;
      const weak = { ...other, x: bytes.toString('base64url') };
      expect(await codeOf(() => importPublicKey(weak))).toBe('KEY_MALFORMED');
    }
  });

  test('only the two algorithms are generated', async () => {
    expect((await generateKey()).alg).toBe('ES256');
    expect(await codeOf(() => generateKey('RS256'))).toBe('KEY_UNSUPPORTED');
  });

  test('the error for a broken private key holds none of it', async () => {
    const { d } = jwkOf(privateKey);
    const error = await importPrivateKey(`{"d":${d}}`).catch((reason) => reason);
    expect(error.code).toBe('KEY_MALFORMED');
    expect(inspect(error)).not.toContain(d.slice(0, 8));
  });
});
