import { expect, test } from 'vitest';
import { combineResolvers, generateKey, importPublicKey, Keyring } from '../src/index.js';
import { codeOf } from './support/codes.js';

const alice = await generateKey('ES256', { kid: 'a' });
const bob = await generateKey('EdDSA', { kid: 'b' });
const entry = { ...alice.publicKey.jwk, kid: 'a', owner: 'alice' };

test('a saved keyring comes back whole, with a byte order mark and CRLF too', async () => {
  const keyring = new Keyring([
    { owner: 'alice', key: alice.publicKey, notBefore: 1, notAfter: 2 },
    { owner: 'bob', key: bob.publicKey, compromised: true },
  ]);
  const text = JSON.stringify(keyring, null, 2);
  const saved = `\ufeff${text.replaceAll('\n', '\r\n')}\r\n`;
  for (const source of [keyring.toJSON(), text, saved, Buffer.from(saved)]) {
    const read = await Keyring.import(source);
    expect(read.toJSON()).toEqual(JSON.parse(text));
    expect(read.resolve({ kid: 'a' })).toMatchObject({ owner: 'alice', notBefore: 1, notAfter: 2 });
    expect(read.resolve({ kid: 'b' })).toMatchObject({ owner: 'bob', compromised: true });
    expect(read.resolve({ kid: 'constructor' })).toBeUndefined();
  }
});

test("someone else's set cannot name another owner than the one given", async () => {
  const keyring = await Keyring.import({ keys: [entry] }, { owner: 'mallory' });
  expect([...keyring].map(({ owner }) => owner)).toEqual(['mallory']);
});

test.each([
  ['JSON_SYNTAX', 'broken text', '{'],
  ['KEYRING_MALFORMED', 'a list', [entry]],
  ['KEYRING_MALFORMED', 'a key that is no object', { keys: [null] }],
  ['KEYRING_MALFORMED', 'no owner', { keys: [alice.publicKey.jwk] }],
  ['KEYRING_MALFORMED', 'a date for a time', { keys: [{ ...entry, notAfter: '2020-01-01' }] }],
  ['KEYRING_MALFORMED', 'a word for a flag', { keys: [{ ...entry, compromised: 'yes' }] }],
  ['KEYRING_VERSION', 'a later version', { version: 2, keys: [] }],
  [
    'KEYRING_DUPLICATE_KEY',
    'one kid twice',
    { keys: [entry, { ...bob.publicKey.jwk, kid: 'a', owner: 'alice' }] },
  ],
  [
    'KEYRING_DUPLICATE_KEY',
    'one key with two owners',
    { keys: [entry, { ...entry, kid: 'b', owner: 'bob' }] },
  ],
  ['KEY_NOT_PUBLIC', 'a private key', { keys: [{ ...alice.exportJwk(), owner: 'alice' }] }],
])('%s: %s', async (code, _, source) => {
  expect(await codeOf(() => Keyring.import(source))).toBe(code);
});

test('a private key cannot be added', () => {
  expect(codeOf(() => new Keyring().add({ owner: 'alice', key: alice }))).toBe('KEY_NOT_PUBLIC');
});

test('the first resolver that knows a kid has the last word', async () => {
  const other = await importPublicKey(bob.publicKey.jwk, { kid: 'a' });
  const keys = combineResolvers(
    new Keyring([{ owner: 'alice', key: alice.publicKey }]),
    new Keyring([other, bob.publicKey].map((key) => ({ owner: 'bob', key }))),
  );
  const found = await Promise.all(['a', 'b', 'c'].map((kid) => keys.resolve({ kid })));
  expect(found.map((key) => key?.owner)).toEqual(['alice', 'bob', undefined]);
});

test.each([
  ['a Date', { notAfter: new Date(0) }],
  ['milliseconds', { notAfter: Date.UTC(2020, 0) }],
  ['no owner', { owner: undefined }],
  ['a JWK for a key', { key: alice.publicKey.jwk }],
  ['no key', { key: undefined }],
])('an entry with %s cannot be added', (_, changes) => {
  expect(codeOf(() => new Keyring([{ owner: 'alice', key: alice.publicKey, ...changes }]))).toBe(
    'KEYRING_MALFORMED',
  );
});

test('a compromised key is compromised under every kid, whichever resolver finds it', async () => {
  const named = (kid) => ({ owner: 'alice', key: { ...alice.publicKey, kid } });
  const keyring = new Keyring([
    named('old'),
    { ...named('a'), compromised: true },
    { owner: 'bob', key: bob.publicKey },
  ]);
  expect([...keyring].map(({ compromised }) => compromised)).toEqual([true, true, undefined]);

  const anyLabel = { resolve: ({ kid }) => named(kid) };
  for (const keys of [
    combineResolvers(keyring, anyLabel),
    combineResolvers(anyLabel, combineResolvers(keyring)),
  ]) {
    expect(await keys.resolve({ kid: 'new' })).toMatchObject({ compromised: true });
  }
  expect((await combineResolvers(keyring).resolve({ kid: 'b' })).compromised).toBeUndefined();
});
