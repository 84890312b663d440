import { signJws } from '@actect/core';
import fc from 'fast-check';
import { importJWK, jwtVerify, SignJWT } from 'jose';
import { describe, expect, test } from 'vitest';
import {
  ActError,
  assertMandateCurrent,
  decodeMandate,
  generateKey,
  isActionName,
  Keyring,
  verifyMandate,
} from '../src/index.js';
import { agent, delegate, holds, issue, keys, NOW, reading, trust, user, verify } from './helpers.js';

describe('issuing', () => {
  test('fills in the defaults and writes nothing else', async () => {
    const { claims } = await issue({ aud: undefined, maxDepth: undefined });
    expect(claims).toStrictEqual({
      iss: 'user',
      sub: 'agent',
      aud: 'agent',
      iat: NOW,
      exp: NOW + 900,
      jti: expect.stringMatching(/^[\da-f]{8}-[\da-f]{4}-4[\da-f-]{21}$/),
      task: { purpose: 'test' },
      cap: [{ action: 'read' }, { action: 'write' }],
    });
  });

  test('the claims survive the round trip, and share no object with the input', async () => {
    const task = { purpose: 'Résumé', ticket: 7 };
    const mandate = await issue({ task, extensions: { 'org.example': [1] } });
    task.ticket = 8;
    expect(mandate.claims).toMatchObject({ task: { ticket: 7 }, 'org.example': [1] });
    expect(decodeMandate(mandate.token)).toEqual(mandate);
    expect((await verify(mandate)).chain).toEqual([{ ...mandate, key: keys.resolve(user) }]);
  });

  test.each([
    ['a misspelt limit', { limit: { max_calls: 1 } }, 'ACT_CLAIM_INVALID'],
    ['a constraint beside "action"', { cap: [{ action: 'read', max_calls: 1 }] }, 'ACT_CLAIM_INVALID'],
    ['a misspelt duty of approval', { oversight: { require_approval_for: ['write'] } }, 'ACT_CLAIM_INVALID'],
    ['an extension that replaces a claim', { extensions: { exp: 9e9 } }, 'ACT_CLAIM_INVALID'],
    ['a budget that is NaN', { limits: { max_calls: Number.NaN } }, 'ACT_CLAIM_INVALID'],
    ['no lifetime', { lifetime: 0 }, 'ACT_CLAIM_INVALID'],
    ['a lifetime in words', { lifetime: '1h' }, 'ACT_CLAIM_INVALID'],
    ['a lifetime in digits', { lifetime: '60' }, 'ACT_CLAIM_INVALID'],
    ['one action in place of a list', { cap: 'read' }, 'ACT_CLAIM_INVALID'],
    ['no task', { task: undefined }, 'ACT_CLAIM_MISSING'],
    ['a misspelt rule', { cap: reading({ args: { a: { subpth: '/p' } } }) }, 'ACT_CONSTRAINT_UNKNOWN'],
    ['a rule outside "args"', { cap: reading({ subpath: '/p' }) }, 'ACT_CONSTRAINT_INVALID'],
    ['a relative folder', { cap: reading({ args: { a: { subpath: 'p' } } }) }, 'ACT_CONSTRAINT_INVALID'],
    ['an oversized token', { task: { purpose: 'x'.repeat(65_536) } }, 'ACT_TOO_LARGE'],
  ])('refuses %s', async (_name, changes, code) => {
    await expect(issue(changes)).rejects.toMatchObject({ name: 'ActError', code });
  });

  test("keeps an application's own members of a capability", async () => {
    const cap = [{ action: 'read', 'org.example.note': 'weekly' }];
    expect((await verify(await issue({ cap }))).claims.cap).toEqual(cap);
  });

  test('refuses a lifetime given as an option, where it would be ignored', async () => {
    await expect(issue({}, { lifetime: 60 })).rejects.toMatchObject({ code: 'ACT_OPTIONS' });
  });

  test('refuses a signer of another algorithm', async () => {
    await expect(issue({}, {}, { ...user, alg: 'HS256' })).rejects.toMatchObject({ code: 'ACT_ALGORITHM' });
  });
});

test.each(['ES256', 'EdDSA'])('jose and this package accept each other’s %s tokens', async (alg) => {
  const key = await generateKey(alg);
  const { token, claims } = await issue({}, {}, key);
  const options = { typ: 'act+jwt', currentDate: new Date(NOW * 1000) };
  expect((await jwtVerify(token, await importJWK(key.publicKey.jwk, alg), options)).payload).toEqual(claims);

  const theirs = await new SignJWT(claims)
    .setProtectedHeader({ alg, typ: 'act+jwt', kid: key.kid })
    .sign(await importJWK(key.exportJwk()));
  const ring = new Keyring([{ owner: 'user', key: key.publicKey }]);
  expect((await verifyMandate(theirs, ring, trust)).claims).toEqual(claims);
});

describe('verifying', async () => {
  const root = await issue();
  const child = await delegate(root, { lifetime: 100 });

  test.each([
    [{ audience: undefined }, 'ACT_OPTIONS'],
    [{ trustedIssuers: undefined }, 'ACT_OPTIONS'],
    [{ trustedIssuers: 'superuser' }, 'ACT_OPTIONS'],
    [{ trustedIssuers: [] }, 'ACT_ISSUER_UNTRUSTED'],
    [{ now: Number.NaN }, 'ACT_EXPIRED'],
    [{ clockTolerance: Number.NaN }, 'ACT_EXPIRED'],
    [{ now: NOW - 31, clockTolerance: '30' }, 'ACT_NOT_YET_VALID'],
    [{ now: `${NOW - 31}` }, 'ACT_NOT_YET_VALID'],
    [{ maxTokenBytes: Number.NaN }, 'ACT_TOO_LARGE'],
    [{ maxChainDepth: Number.NaN }, 'ACT_CHAIN_TOO_LONG'],
  ])('a mistaken option never skips a check: %o', async (options, code) => {
    await expect(verify(root, options)).rejects.toMatchObject({ code });
  });

  test("only 'unchecked' skips the audience", async () => {
    expect((await verify(root, { audience: 'unchecked' })).token).toBe(root.token);
  });

  test('a pasted token with spaces around it gets a message that says so', () => {
    expect(() => decodeMandate(` ${root.token}\n`)).toThrow(/white space/);
  });

  test('no key is sought for a stranger', async () => {
    const resolver = { resolve: () => expect.unreachable() };
    const refusal = verifyMandate(root.token, resolver, { ...trust, trustedIssuers: ['other'] });
    await expect(refusal).rejects.toMatchObject({ code: 'ACT_ISSUER_UNTRUSTED' });
  });

  test('an error names the hop, and holds neither token nor escape', async () => {
    const forged = await signJws(
      JSON.stringify(child.claims),
      { ...agent, kid: `\x1b[2J${root.token}` },
      { typ: 'act+jwt' },
    );
    const error = await verify([{ token: forged }, root]).catch((caught) => caught);
    expect(error).toMatchObject({ code: 'ACT_KEY_UNKNOWN', hop: 1 });
    expect(error.message).not.toContain('\x1b');
    expect(error.message).not.toContain(root.token);
  });

  test('a cached result is checked again against the time of every link and key', async () => {
    const ring = new Keyring([
      { owner: 'user', key: user.publicKey, notAfter: NOW + 50 },
      keys.resolve(agent),
    ]);
    const retiring = await verifyMandate([child.token, root.token], ring, trust);
    const verified = await verify([child, root]);
    const failure = (code, hop) => expect.objectContaining({ code, hop });
    expect(() => assertMandateCurrent(verified, { now: NOW + 129 })).not.toThrow();
    expect(() => assertMandateCurrent(verified, { now: NOW + 130 })).toThrow(failure('ACT_EXPIRED', 1));
    expect(() => assertMandateCurrent(retiring, { now: NOW + 50 })).toThrow(failure('ACT_KEY_RETIRED', 0));
  });

  test('no change to a header or payload verifies, at any hop', async () => {
    const edit = fc.record({
      hop: fc.nat(1),
      part: fc.nat(1),
      at: fc.nat(),
      remove: fc.nat(2),
      insert: fc.string({ maxLength: 2 }),
    });
    await holds(
      fc.asyncProperty(edit, async ({ hop, part, at, remove, insert }) => {
        const tokens = [child.token, root.token];
        const parts = tokens[hop].split('.');
        const text = Buffer.from(parts[part], 'base64url').toString();
        const cut = at % text.length;
        const changed = text.slice(0, cut) + insert + text.slice(cut + remove);
        fc.pre(changed !== text);
        tokens[hop] = parts.with(part, Buffer.from(changed).toString('base64url')).join('.');
        await expect(verifyMandate(tokens, keys, trust)).rejects.toBeInstanceOf(ActError);
      }),
      1000,
    );
  });

  test('a signed claim of any shape gives a verdict, never a crash', async () => {
    const names = [...Object.keys(child.claims), 'nbf', 'limits', 'oversight'];
    await holds(
      fc.asyncProperty(fc.constantFrom(...names), fc.jsonValue({ maxDepth: 2 }), async (name, value) => {
        const token = await signJws(JSON.stringify({ ...child.claims, [name]: value }), agent, {
          typ: 'act+jwt',
        });
        const outcome = await verify([{ token }, root]).catch((error) => error);
        expect(outcome instanceof ActError || outcome.token === token).toBe(true);
      }),
      500,
    );
  });
});

test('action names', () => {
  expect(['a', 'mcp.read_file', 'A-1.b'].every(isActionName)).toBe(true);
  expect(['', '.a', 'a.', 'a..b', '1a', 'a.*', 'a b', 'é', 'a\n', 5].some(isActionName)).toBe(false);
});
