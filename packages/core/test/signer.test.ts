import { createHash, generateKeyPairSync, sign } from 'node:crypto';
import fc from 'fast-check';
import { compactVerify } from 'jose';
import { describe, expect, test } from 'vitest';
import { ecdsaFromDer } from '../src/der.js';
import { codeOf } from './support/codes.js';
import { platforms } from './support/platforms.js';

const P256 = { name: 'ECDSA', namedCurve: 'P-256' };
const webPair = (algorithm, extractable) =>
  crypto.subtle.generateKey(algorithm, extractable, ['sign', 'verify']);
const [pair, stranger] = [0, 1].map(() => generateKeyPairSync('ec', { namedCurve: 'P-256' }));
const spki = pair.publicKey.export({ format: 'der', type: 'spki' });
const inDer = (message) => sign('sha256', message, pair.privateKey);

describe.each(platforms)('%s', (_, { createSigner, importPrivateKey, importPublicKey, signJws }) => {
  const expectToVerify = async (signer, publicKey) => {
    const { protectedHeader } = await compactVerify(await signJws('hello', signer), publicKey);
    expect(protectedHeader.kid).toBe((await importPublicKey(publicKey)).kid);
  };

  test.each([P256, { name: 'Ed25519' }])(
    'a CryptoKey for $name signs, extractable or not',
    async (algorithm) => {
      const open = await webPair(algorithm, true);
      await expectToVerify(await importPrivateKey(open.privateKey), open.publicKey);
      const { publicKey, privateKey } = await webPair(algorithm, false);
      await expectToVerify(await createSigner(publicKey, privateKey), publicKey);
      await expect(importPrivateKey(privateKey)).rejects.toMatchObject({
        code: 'KEY_UNSUPPORTED',
        message: expect.stringContaining('createSigner'),
      });
    },
  );

  test.each([
    ['DER', inDer],
    ['DER in an ArrayBuffer', async (message) => new Uint8Array(inDer(message)).buffer],
    ['r then s', (message) => sign('sha256', message, { key: pair.privateKey, dsaEncoding: 'ieee-p1363' })],
  ])('a service may return %s', async (_form, service) => {
    await expectToVerify(await createSigner(spki, service), pair.publicKey);
  });

  test.each([
    ['KEY_PAIR_MISMATCH', 'uses another key', (message) => sign('sha256', message, stranger.privateKey)],
    ['KEY_PAIR_MISMATCH', 'hashes twice', (message) => inDer(createHash('sha256').update(message).digest())],
    ['KEY_PAIR_MISMATCH', 'returns no bytes at all', () => new Uint8Array()],
    ['SIGNER_OUTPUT', 'returns base64', (message) => inDer(message).toString('base64')],
  ])('%s: a service that %s', async (code, _fault, service) => {
    const signer = await createSigner(spki, service);
    expect(await codeOf(() => signJws('', signer))).toBe(code);
  });

  test('a key that cannot sign for the public key is refused at once', async () => {
    const { publicKey, privateKey } = await webPair({ name: 'Ed25519' }, false);
    expect(await codeOf(() => createSigner(publicKey, publicKey))).toBe('KEY_NOT_PRIVATE');
    expect(await codeOf(() => createSigner(publicKey, undefined))).toBe('KEY_NOT_PRIVATE');
    expect(await codeOf(() => createSigner(spki, privateKey))).toBe('KEY_PAIR_MISMATCH');
    const agreement = await crypto.subtle.generateKey({ ...P256, name: 'ECDH' }, true, ['deriveBits']);
    expect(await codeOf(() => importPrivateKey(agreement.privateKey))).toBe('KEY_UNSUPPORTED');
  });
});

test('r and s of any size keep their places, and DER that is cut or lengthened is refused', () => {
  const hexOf = (number, digits) => number.toString(16).padStart(digits, '0');
  const element = (tag, hex) => tag + hexOf(hex.length / 2, 2) + hex;
  // With room for the sign bit.
  const integer = (number) =>
    element('02', hexOf(number, 2 * Math.ceil((number.toString(2).length + 1) / 8)));
  const scalar = fc.integer({ min: 1, max: 256 }).chain((bits) => fc.bigInt(1n, 2n ** BigInt(bits) - 1n));
  const converts = fc.property(scalar, scalar, fc.nat(), (r, s, cut) => {
    const der = Buffer.from(element('30', integer(r) + integer(s)), 'hex');
    expect(Buffer.from(ecdsaFromDer(der, 64)).toString('hex')).toBe(hexOf(r, 64) + hexOf(s, 64));
    expect(ecdsaFromDer(der.subarray(0, cut % der.length), 64)).toBeUndefined();
    expect(ecdsaFromDer(Buffer.concat([der, der]), 64)).toBeUndefined();
    expect(
      ecdsaFromDer(Buffer.from(element('30', integer(r + 2n ** 256n) + integer(s)), 'hex'), 64),
    ).toBeUndefined();
  });
  fc.assert(converts, { seed: 1 });
});
