import { hash } from 'node:crypto';
import { Readable } from 'node:stream';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import {
  createDigest,
  createWantDigest,
  parseWantDigest,
  preferredDigest,
  verifyDigest,
} from '../src/index.js';
import { coded, refuses } from './helpers.js';

const algorithms = ['sha-256', 'sha-512'];

test('a digest does not depend on how a stream is cut', async () => {
  const agrees = async (chunks) => {
    const whole = Buffer.concat(chunks);
    const value = `sha-256=:${hash('sha256', whole, 'base64')}:, sha-512=:${hash('sha512', whole, 'base64')}:`;
    expect(await createDigest(Readable.from(chunks), { algorithms })).toBe(value);
    expect(await verifyDigest(ReadableStream.from(chunks), value)).toEqual(algorithms);
    await refuses(verifyDigest(Readable.from([...chunks, Buffer.of(0)]), value), 'SIG_DIGEST_MISMATCH');
  };
  await fc.assert(fc.asyncProperty(fc.array(fc.uint8Array()), agrees), { numRuns: 30 });
});

test('a stream is hashed as it flows, so its producer may reuse one buffer', async () => {
  async function* letters() {
    const buffer = Buffer.alloc(1);
    for (const letter of 'abc') yield buffer.fill(letter);
  }
  expect(await createDigest(letters())).toBe(await createDigest('abc'));
});

test('an absent field, or one without an accepted algorithm, proves nothing', async () => {
  await refuses(verifyDigest('a', null), 'SIG_DIGEST_UNSUPPORTED');
  await refuses(
    verifyDigest('a', await createDigest('a'), { algorithms: ['sha-512'] }),
    'SIG_DIGEST_UNSUPPORTED',
  );
  await refuses(createDigest('a', { algorithms: ['md5'] }), 'SIG_OPTIONS');
});

test.each([
  ['sha-256=3, sha-512=10', 'sha-512'],
  ['md5=10, sha-256=1', 'sha-256'],
  ['sha-512=5, sha-256=5', 'sha-256'],
  ['sha-256=0, md5=1', undefined],
])('the preference %s is met with %s', (value, choice) => {
  expect(preferredDigest(parseWantDigest(value))).toBe(choice);
  expect(createWantDigest(parseWantDigest(value))).toBe(value);
});

test('an absent preference field prefers nothing', () => {
  expect(preferredDigest(parseWantDigest(null))).toBeUndefined();
});

test('a weight is an Integer from 0 to 10', () => {
  for (const value of ['sha-256=11', 'sha-256=1.0', 'sha-256', 'sha-256=(1)']) {
    expect(() => parseWantDigest(value)).toThrow(coded('SIG_FIELD_MALFORMED'));
  }
  expect(() => createWantDigest({ 'sha-256': -1 })).toThrow(coded('SIG_OPTIONS'));
});
