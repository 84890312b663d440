import fc from 'fast-check';
import * as jose from 'jose';
import { describe, expect, test } from 'vitest';
import { ALGORITHMS, codeOf } from './support/codes.js';
import { platforms } from './support/platforms.js';

const encode = (text) => Buffer.from(text).toString('base64url');

describe.each(platforms)('%s', (_, { generateKey, signJws, verifyJws }) => {
  describe.each(ALGORITHMS)('%s', async (alg) => {
    const key = await generateKey(alg, { kid: 'k' });
    const token = await signJws('payload', key);
    const [header, payload, signature] = token.split('.');
    const verdict = (text, options) => codeOf(() => verifyJws(text, key.publicKey, options));

    test('jose verifies our tokens, and we verify its', async () => {
      const property = fc.asyncProperty(
        fc.uint8Array(),
        fc.string({ unit: 'binary' }),
        async (bytes, note) => {
          const theirs = await jose.compactVerify(await signJws(bytes, key, { note }), {
            ...key.publicKey.jwk,
          });
          const signed = await new jose.CompactSign(bytes)
            .setProtectedHeader({ alg, note })
            .sign(key.exportJwk());
          const ours = await verifyJws(signed, key.publicKey);
          expect([theirs.protectedHeader, [...theirs.payload]]).toEqual([
            { alg, kid: 'k', note },
            [...bytes],
          ]);
          expect([ours.header, [...ours.payload]]).toEqual([{ alg, note }, [...bytes]]);
        },
      );
      await fc.assert(property, { numRuns: 25 });
    });

    test('no change of one character leaves a token valid', async () => {
      const character = fc.constantFrom('', ...'ABQgw_-+/=. \n\u0141');
      const property = fc.asyncProperty(
        fc.nat(token.length),
        fc.nat(1),
        character,
        async (at, removed, added) => {
          const changed = token.slice(0, at) + added + token.slice(at + removed);
          fc.pre(changed !== token);
          expect(await verdict(changed)).toMatch(/^JWS_/);
        },
      );
      await fc.assert(property, { numRuns: 300 });
    });

    test('a header cannot override the algorithm or kid of the signer', async () => {
      const signed = await signJws('', key, { alg: 'none', kid: 'other' });
      expect((await verifyJws(signed, key.publicKey)).header).toEqual({ alg, kid: 'k' });
    });

    test('the size limit is exact', async () => {
      expect(await verdict(token, { maxTokenBytes: token.length })).toBe('accepted');
      expect(await verdict(token, { maxTokenBytes: token.length - 1 })).toBe('JWS_TOO_LARGE');
    });

    const withHeader = (json) => `${encode(json)}.${payload}.${signature}`;

    test.each([
      ['JWS_TOO_LARGE', 'over 64 KiB', 'a'.repeat(65_537)],
      ['JWS_MALFORMED', 'not a string', undefined],
      ['JWS_MALFORMED', 'four parts', `${token}.`],
      ['JWS_MALFORMED', 'padding', `${token}==`],
      ['JWS_MALFORMED', 'a final line feed', `${token}\n`],
      ['JWS_MALFORMED', 'a list for a header', withHeader('[]')],
      ['JWS_MALFORMED', 'no alg', withHeader('{}')],
      ['JWS_MALFORMED', 'alg twice', withHeader(`{"alg":"none","alg":"${alg}"}`)],
      ['JWS_CRITICAL_HEADER', 'an extension', withHeader(`{"alg":"${alg}","crit":["b64"],"b64":false}`)],
      ['JWS_ALGORITHM', 'none', `${encode('{"alg":"none"}')}.${payload}.`],
      ['JWS_ALGORITHM', 'HS256', withHeader('{"alg":"HS256"}')],
      ['JWS_SIGNATURE', 'another payload', `${header}.${encode('other')}.${signature}`],
      ['JWS_SIGNATURE', 'no signature', `${header}.${payload}.`],
      ['JWS_SIGNATURE', 'a signature of zeros', `${header}.${payload}.${encode(new Uint8Array(64))}`],
      ['JWS_SIGNATURE', 'a signature with bytes added', `${token}AAAA`],
    ])('%s: %s', async (code, _, text) => {
      expect(await verdict(text)).toBe(code);
    });
  });

  test('a signer that returns DER is caught', async () => {
    const signer = { alg: 'ES256', kid: 'kms', sign: async () => new Uint8Array(71) };
    expect(await codeOf(() => signJws('', signer))).toBe('SIGNER_OUTPUT');
  });
});
