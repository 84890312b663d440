import { expect, test } from 'vitest';
import { generateKey, Keyring, resolveKey } from '../src/index.js';

const { publicKey: key } = await generateKey('EdDSA', { kid: 'k' });
const resolve = (entry, query) =>
  resolveKey(new Keyring([{ owner: 'agent', key, ...entry }]), { kid: 'k', owner: 'agent', ...query });

test('gives a key that is in force at the time asked', async () => {
  expect((await resolve({ notBefore: 10, notAfter: 11 }, { now: 10 })).key).toBe(key);
});

test.each([
  ['KEY_UNKNOWN', {}, { kid: 'other' }],
  ['KEY_UNKNOWN', {}, { kid: undefined }],
  ['KEY_OWNER', {}, { owner: 'other' }],
  ['KEY_OWNER', {}, { owner: undefined }],
  ['KEY_COMPROMISED', { compromised: true }, {}],
  ['KEY_NOT_YET_VALID', { notBefore: 10 }, { now: 9 }],
  ['KEY_RETIRED', { notAfter: 10 }, {}],
])('refuses with %s for %j and %j', async (code, entry, query) => {
  await expect(resolve(entry, query)).rejects.toMatchObject({ name: 'CoreError', code });
});
