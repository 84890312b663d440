// Each rule's accepting and refusing case is a conformance vector. These are what a vector cannot say.

import { signJws } from '@actect/core';
import fc from 'fast-check';
import { describe, expect, test, vi } from 'vitest';
import { full } from '../../../test/full.js';
import { createUnsignedEct, EctError, MemoryReplayStore, verifyEct, verifyEcts } from '../src/index.js';
import { coded, INPUT, key, keys, mint, NOW, partOf, verifier } from './helpers.js';

const { token } = await mint({ wid: 'run', ect_ext: { step: 1 } });
const sign = (claims) => signJws(JSON.stringify(claims), key, { typ: 'exec+jwt' });
const outcome = (promise) =>
  promise.then(
    () => 'accepted',
    (error) => (error instanceof EctError ? error.code : Promise.reject(error)),
  );

describe('options', () => {
  test.each([
    { audience: undefined },
    { audience: '' },
    { replay: undefined },
    { replay: false },
    { graph: undefined },
    { graph: 'none' },
    { minLevel: 0 },
    { minLevel: '1' },
    { minLevel: 3 },
    { externalRoots: 'mandate' },
  ])('%o skips no check', async (options) => {
    expect(await outcome(verifyEct(token, keys, verifier(options)))).toBe('ECT_OPTIONS');
    expect(await outcome(verifyEcts([token], keys, verifier(options)))).toBe('ECT_OPTIONS');
  });

  test.each([
    ['now', 'ECT_EXPIRED'],
    ['maxAge', 'ECT_TOO_OLD'],
    ['clockTolerance', 'ECT_ISSUED_IN_FUTURE'],
    ['maxPredecessors', 'ECT_TOO_MANY_PREDECESSORS'],
    ['maxExtensionBytes', 'ECT_EXTENSION_TOO_LARGE'],
    ['maxExtensionDepth', 'ECT_EXTENSION_TOO_DEEP'],
  ])('NaN for %s refuses', async (name, code) => {
    expect(await outcome(verifyEct(token, keys, verifier({ [name]: Number.NaN })))).toBe(code);
  });

  test('seconds given as text, as from the environment, are not joined as text', async () => {
    const claim = vi.fn(() => true);
    const options = verifier({ maxAge: '60', clockTolerance: '5', replay: { claim } });
    await verifyEct(token, keys, options);
    expect(claim).toHaveBeenCalledWith(expect.any(String), NOW + 65, NOW);
    const early = await mint({ wid: 'run', iat: NOW - 6, pred: [partOf(token, 1).jti] });
    expect(await outcome(verifyEct(early.token, keys, options))).toBe('ECT_PREDECESSOR_ORDER');
  });

  test("'unchecked' skips the audience, replay and graph", async () => {
    const orphan = await mint({ aud: 'elsewhere', pred: ['unknown'] });
    const options = { audience: 'unchecked', replay: 'unchecked', graph: 'unchecked', now: NOW };
    await verifyEct(orphan.token, keys, options);
    expect(await verifyEcts([orphan.token], keys, options)).toMatchObject([orphan]);
  });

  test('the time is the present unless given', async () => {
    const fresh = await mint({}, { now: undefined });
    const stale = await mint({}, { now: Date.now() / 1000 - 700 });
    expect(await outcome(verifyEct(fresh.token, keys, verifier({ now: undefined })))).toBe('accepted');
    expect(await outcome(verifyEct(stale.token, keys, verifier({ now: undefined })))).toBe('ECT_EXPIRED');
  });
});

describe('replay', () => {
  test('of many verifications at once, one succeeds', async () => {
    const options = verifier();
    const outcomes = await Promise.all(
      Array.from({ length: 8 }, () => outcome(verifyEct(token, keys, options))),
    );
    expect(outcomes.sort()).toEqual([...Array(7).fill('ECT_REPLAY'), 'accepted']);
  });

  test('a token that fails another check is not used up', async () => {
    const options = verifier();
    const child = await mint({ wid: 'run', pred: [partOf(token, 1).jti] });
    expect(await outcome(verifyEct(child.token, keys, options))).toBe('ECT_PREDECESSOR_UNKNOWN');
    await verifyEct(token, keys, options);
    expect(await outcome(verifyEct(child.token, keys, options))).toBe('accepted');
  });

  test('nor is a good token that came with a bad one', async () => {
    const options = verifier();
    const orphan = await mint({ pred: ['unknown'] });
    expect(await outcome(verifyEcts([token, orphan.token], keys, options))).toBe('ECT_PREDECESSOR_UNKNOWN');
    expect(await outcome(verifyEcts([token], keys, options))).toBe('accepted');
    expect(await outcome(verifyEcts([token], keys, options))).toBe('ECT_REPLAY');
  });

  test('a token stays used for a verifier whose clock is behind', async () => {
    const options = verifier({ graph: 'unchecked' });
    await verifyEct(token, keys, options);
    await verifyEct((await mint({ iat: NOW + 620 })).token, keys, { ...options, now: NOW + 620 });
    expect(await outcome(verifyEct(token, keys, { ...options, now: NOW + 599 }))).toBe('ECT_REPLAY');
  });

  test('a distant exp does not hold its place in the store past the maximum age', async () => {
    const options = verifier({ replay: new MemoryReplayStore({ maxEntries: 1 }) });
    await verifyEct((await mint({ lifetime: 1e9 })).token, keys, options);
    const later = await mint({ iat: NOW + 1000 });
    expect(await outcome(verifyEct(later.token, keys, { ...options, now: NOW + 1000 }))).toBe('accepted');
  });
});

describe('level 3', () => {
  const down = () => Promise.reject(new Error('no route'));

  test('a token is recorded before it is returned, and then verifies', async () => {
    const recorded = new Set();
    const ledger = {
      recordToken: (token) => new Promise((done) => setImmediate(() => done(recorded.add(token)))),
      hasToken: async (token) => recorded.has(token),
    };
    const ect = await mint({}, { ledger });
    expect((await verifyEct(ect.token, keys, verifier({ ledger, minLevel: 3 }))).level).toBe(3);
  });

  test('no token is returned if it could not be recorded', async () => {
    await expect(mint({}, { ledger: { recordToken: down } })).rejects.toMatchObject(
      coded('ECT_LEDGER_UNAVAILABLE'),
    );
  });

  test('a ledger that is down leaves level 2, which a minimum of 3 refuses', async () => {
    const ledger = { hasToken: down };
    expect((await verifyEct(token, keys, verifier({ ledger }))).level).toBe(2);
    expect(await outcome(verifyEct(token, keys, verifier({ ledger, minLevel: 3 })))).toBe(
      'ECT_LEDGER_UNAVAILABLE',
    );
  });

  test('only true is proof', async () => {
    const ledger = { hasToken: () => ({ found: false }) };
    expect(await outcome(verifyEct(token, keys, verifier({ ledger, minLevel: 3 })))).toBe('ECT_NOT_RECORDED');
  });
});

test('the revocation hook is asked only about a token whose signature holds', async () => {
  const asked = [];
  const options = verifier({ isRevoked: async ({ claims, key }) => asked.push([claims.wid, key.owner]) > 0 });
  const forged = token.replace(/[^.]+$/, (await mint()).token.split('.')[2]);
  expect(await outcome(verifyEct(forged, keys, options))).toBe('ECT_SIGNATURE');
  expect(await outcome(verifyEct(token, keys, options))).toBe('ECT_REVOKED');
  expect(asked).toEqual([['run', 'agent']]);
});

test('unknown claims are kept', async () => {
  const { claims } = await verifyEct(await sign({ ...partOf(token, 1), target: 'depot' }), keys, verifier());
  expect(claims.target).toBe('depot');
});

test('an unsigned token has no key, and is held to the size limit', async () => {
  const ect = createUnsignedEct(INPUT, { now: NOW });
  expect(await verifyEct(ect.token, keys, verifier({ minLevel: 1 }))).toStrictEqual({ ...ect, level: 1 });
  const small = verifier({ minLevel: 1, maxTokenBytes: 20 });
  expect(await outcome(verifyEct(ect.token, keys, small))).toBe('ECT_TOO_LARGE');
});

test('no tokens at all is not a success', async () => {
  expect(await outcome(verifyEcts([], keys, verifier()))).toBe('ECT_FIELD_MISSING');
});

describe('properties', () => {
  const anyLevel = () => verifier({ minLevel: 1, algorithms: ['ES256', 'EdDSA'] });

  test('no change to a character of the header or payload verifies', async () => {
    const place = fc.nat(token.lastIndexOf('.'));
    const replacement = fc.stringMatching(/^[\w.=-]{0,2}$/);
    const property = fc.asyncProperty(place, replacement, async (index, text) => {
      const changed = token.slice(0, index) + text + token.slice(index + 1);
      fc.pre(changed !== token);
      expect(await outcome(verifyEct(changed, keys, anyLevel()))).not.toBe('accepted');
    });
    await fc.assert(property, { numRuns: full ? 1000 : 250 });
  });

  const member = fc.constantFrom(
    ...'alg typ kid iss aud iat exp nbf jti wid exec_act pred par inp_hash ect_ext ext other'.split(' '),
  );

  test('no change to a member of the header or payload verifies', async () => {
    const property = fc.asyncProperty(fc.nat(1), member, fc.jsonValue(), async (index, name, value) => {
      const json = JSON.stringify({ ...partOf(token, index), [name]: value });
      const changed = token.split('.').with(index, Buffer.from(json).toString('base64url')).join('.');
      fc.pre(changed !== token);
      expect(await outcome(verifyEct(changed, keys, anyLevel()))).not.toBe('accepted');
    });
    await fc.assert(property, { numRuns: 500 });
  });

  test('whatever a trusted key signs, a refusal is coded and prints on one line', async () => {
    const value = fc.oneof(fc.jsonValue(), fc.array(fc.string({ unit: 'binary' })));
    const property = fc.asyncProperty(member, value, async (name, value) => {
      const signed = await sign({ ...partOf(token, 1), [name]: value });
      await verifyEct(signed, keys, anyLevel()).catch((error) => {
        expect(error).toBeInstanceOf(EctError);
        expect(error.message).not.toMatch(/\p{Cc}/u);
      });
    });
    await fc.assert(property, { numRuns: 500 });
  });

  test('anything that is not a token gets a coded refusal', async () => {
    const property = fc.asyncProperty(fc.anything(), async (value) => {
      expect(await outcome(verifyEct(value, keys, anyLevel()))).toMatch(/^ECT_/);
    });
    await fc.assert(property);
  });
});
