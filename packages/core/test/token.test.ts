import { expect, test } from 'vitest';
import { CoreError, generateKey, Keyring, signJws } from '../src/index.js';
import { authenticateToken, openToken, signToken } from '../src/internal.js';
import { codeOf } from './support/codes.js';

const NOW = 1000;
const format = { types: ['test+jwt'], refuse: (rule, detail) => new CoreError(rule, detail) };
const key = await generateKey('ES256', { kid: 'k' });

async function verify({
  signer = key,
  typ = 'test+jwt',
  payload,
  binding,
  algorithms = ['ES256'],
  now = NOW,
}) {
  const token = await (payload ? signJws(payload, signer, { typ }) : signToken({ n: 1 }, signer, { typ }));
  const opened = openToken(token, format, { algorithms });
  const keys = new Keyring([{ owner: 'alice', key: key.publicKey, ...binding }]);
  const { owner } = await authenticateToken(opened, format, { keys, owner: 'alice', now });
  return { owner, type: opened.type, claims: opened.claims };
}

test('a token gives its claims, its type and its signer', async () => {
  const expected = { owner: 'alice', type: 'test+jwt', claims: { n: 1 } };
  expect(await verify({ typ: 'Application/Test+JWT' })).toEqual(expected);
});

const sameKid = {
  ES256: await generateKey('ES256', { kid: 'k' }),
  EdDSA: await generateKey('EdDSA', { kid: 'k' }),
};

test.each([
  ['MALFORMED', 'claims that are a list', { payload: '[]' }],
  ['MALFORMED', 'a repeated claim', { payload: '{"n":1,"n":2}' }],
  ['TYPE', 'another type', { typ: 'jwt' }],
  ['TYPE', 'a type that is no string', { typ: ['test+jwt'] }],
  ['ALGORITHM', 'an algorithm off the list', { algorithms: ['EdDSA'] }],
  ['ALGORITHM', 'an algorithm that the key is not for', { signer: sameKid.EdDSA, algorithms: ['EdDSA'] }],
  ['KEY_UNKNOWN', 'no kid', { signer: { ...key, kid: undefined } }],
  ['KEY_UNKNOWN', 'an unknown kid', { signer: { ...key, kid: 'other' } }],
  ['KEY_OWNER', "someone else's key", { binding: { owner: 'bob' } }],
  ['KEY_COMPROMISED', 'a compromised key', { binding: { compromised: true } }],
  ['KEY_NOT_YET_VALID', 'a second early', { binding: { notBefore: NOW + 1 } }],
  ['KEY_RETIRED', 'the second of retirement', { binding: { notAfter: NOW } }],
  ['KEY_RETIRED', 'a time that is no number', { binding: { notAfter: NOW + 1 }, now: Number.NaN }],
  ['SIGNATURE', 'another key with the same kid', { signer: sameKid.ES256 }],
  ['accepted', 'the one second of validity', { binding: { notBefore: NOW, notAfter: NOW + 1 } }],
])('%s: %s', async (code, _, variation) => {
  expect(await codeOf(() => verify(variation))).toBe(code);
});
