import { jwtVerify } from 'jose';
import { describe, expect, test } from 'vitest';
import { createEct, createUnsignedEct, decodeEct, digest, generateKey, verifyEct } from '../src/index.js';
import { coded, INPUT, key, keys, mint, NOW, partOf, verifier } from './helpers.js';

describe('createEct', () => {
  test('fills in the defaults and writes no absent claim', async () => {
    const { token } = await mint({ aud: ['server'], wid: undefined }, { now: NOW + 0.9 });
    expect(partOf(token, 0)).toEqual({ alg: 'ES256', typ: 'exec+jwt', kid: key.kid });
    expect(partOf(token, 1)).toStrictEqual({
      ...INPUT,
      iat: NOW,
      exp: NOW + 600,
      jti: expect.stringMatching(/^[\da-f]{8}-[\da-f]{4}-4[\da-f]{3}-[\da-f]{4}-[\da-f]{12}$/),
      pred: [],
    });
  });

  test('gives the claims that a verifier and jose read', async () => {
    const ect = await mint({ aud: ['server', 'ledger'], inp_hash: digest('in'), ect_ext: { é: [1] } });
    expect(await verifyEct(ect.token, keys, verifier())).toMatchObject({
      ...ect,
      level: 2,
      key: { owner: 'agent' },
    });
    const { payload } = await jwtVerify(ect.token, key.publicKey.jwk, {
      typ: 'exec+jwt',
      audience: 'ledger',
      currentDate: new Date(NOW * 1000),
    });
    expect(payload).toEqual(ect.claims);
  });

  test('counts the lifetime from iat, unless exp is given', async () => {
    expect((await mint({ iat: 5, lifetime: 60 })).claims.exp).toBe(65);
    expect((await mint({ exp: 7, lifetime: 60 })).claims.exp).toBe(7);
  });

  test('refuses a lifetime given as an option, where it would be ignored', async () => {
    await expect(mint({}, { lifetime: 60 })).rejects.toMatchObject({ code: 'ECT_OPTIONS' });
  });

  test('shares no list with its caller, who may go on using it', async () => {
    const pred = ['first'];
    const { claims } = await mint({ pred });
    pred.push('second');
    expect(claims.pred).toEqual(['first']);
  });

  test('adds header members, but keeps typ, alg and kid its own', async () => {
    const { token } = await mint({}, { header: { x5c: ['AA'], typ: 'act+jwt', alg: 'none', kid: 'other' } });
    expect(decodeEct(token).header).toEqual({ x5c: ['AA'], typ: 'exec+jwt', alg: 'ES256', kid: key.kid });
  });

  const ids = (length) => Array.from({ length }, (_, index) => `task-${index}`);

  test.each([
    ['ECT_CLAIM_MISSING', { aud: undefined }],
    ['ECT_CLAIM_INVALID', { iat: Number.NaN }],
    ['ECT_CLAIM_INVALID', { wid: null }],
    ...[0, -5, '60', Number.NaN].map((lifetime) => ['ECT_CLAIM_INVALID', { lifetime }]),
    ['ECT_HASH_FORMAT', { out_hash: `sha-256:${digest('')}` }],
    ['ECT_TOO_MANY_PREDECESSORS', { pred: ids(101) }],
    ['ECT_EXTENSION_TOO_LARGE', { ect_ext: { note: 'x'.repeat(4096) } }],
    ['ECT_EXTENSION_TOO_DEEP', { ect_ext: { list: [[[[[]]]]] } }],
    ['ECT_MALFORMED', { exec_act: '\ud800' }],
    ['ECT_TOO_LARGE', { exec_act: 'x'.repeat(65_536) }],
  ])('makes no token that a verifier would refuse with %s', async (code, input) => {
    await expect(mint(input)).rejects.toMatchObject(coded(code));
  });

  test.each([
    [{ ttl: 60 }, /"ttl".*lifetime/],
    [{ par: ['first'] }, /"par".*pred/],
  ])('does not drop %j in silence', async (input, message) => {
    await expect(mint(input)).rejects.toMatchObject({
      code: 'ECT_CLAIM_INVALID',
      message: expect.stringMatching(message),
    });
  });

  test('refuses a signer of another algorithm', async () => {
    await expect(createEct(INPUT, { ...key, alg: 'HS256' })).rejects.toMatchObject(coded('ECT_ALGORITHM'));
  });

  test('writes 100 predecessors by default, where 256 are read', async () => {
    const withPredecessors = async (count, options) => (await mint({ pred: ids(count) }, options)).token;
    expect(decodeEct(await withPredecessors(100)).claims.pred).toHaveLength(100);
    expect(decodeEct(await withPredecessors(256, { maxPredecessors: 300 })).claims.pred).toHaveLength(256);
    const tooMany = await withPredecessors(257, { maxPredecessors: 300 });
    expect(() => decodeEct(tooMany)).toThrow(expect.objectContaining(coded('ECT_TOO_MANY_PREDECESSORS')));
  });
});

describe('decodeEct', () => {
  test('reads an expired token from an unknown Ed25519 key', async () => {
    const { token, claims } = await createEct(INPUT, await generateKey('EdDSA'), { now: 0 });
    expect(decodeEct(token).claims).toEqual(claims);
  });

  test('reads an unsigned token only when asked to', () => {
    const ect = createUnsignedEct({ exec_act: 'search' });
    expect(decodeEct(ect.token, { minLevel: 1 })).toStrictEqual(ect);
    expect(() => decodeEct(ect.token)).toThrow(expect.objectContaining(coded('ECT_LEVEL_TOO_LOW')));
  });

  test('names white space around a pasted token as the cause', async () => {
    for (const { token } of [await mint(), createUnsignedEct(INPUT)]) {
      expect(() => decodeEct(` ${token}\r\n`, { minLevel: 1 })).toThrow(/white space/);
    }
  });
});
