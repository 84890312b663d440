import { describe, expect, test } from 'vitest';
import { delegateMandate, evaluateCall } from '../src/index.js';
import { agent, delegate, helper, issue, NOW, reading, verify } from './helpers.js';

const args = { path: { subpath: '/p' }, lines: { range: { min: 1, max: 99 }, optional: true } };
const root = await issue({
  aud: ['server', 'archive'],
  wid: 'w',
  cap: [...reading({ args, max_calls: 5 }), 'write'],
  limits: { max_calls: 9, rate: { calls: 2, seconds: 1 } },
  oversight: { requires_approval_for: ['write'] },
  extensions: { ticket: 7 },
});
const withArgs = (stated) => ({ cap: reading({ args: stated }) });

describe('inheritance', () => {
  test('what is not stated comes from the parent', async () => {
    const child = await delegate(root);
    const { aud, exp, wid, task, cap, limits, oversight } = root.claims;
    expect(child.claims).toMatchObject({
      iss: 'agent',
      sub: 'helper',
      aud,
      exp,
      wid,
      task,
      cap,
      limits,
      oversight,
    });
    expect(child.claims.del).toMatchObject({ depth: 1, max_depth: 2 });
    expect(child.claims).not.toHaveProperty('ticket');
    expect((await verify([child, root])).claims).toEqual(child.claims);
  });

  test('so do the parts of a limit that are not stated', async () => {
    const { claims } = await delegate(root, { cap: ['read'], limits: { max_calls: 1, rate: undefined } });
    expect(claims.cap).toEqual([root.claims.cap[0]]);
    expect(claims.limits).toEqual({ ...root.claims.limits, max_calls: 1 });
  });

  test.each([
    [{ path: { subpath: '/p/a' } }, { path: { subpath: '/p/a' } }],
    [{ path: { glob: '**/*.md' } }, { path: { subpath: '/p', glob: '**/*.md' } }],
    [{ path: { equals: '/p/a' } }, { path: { equals: '/p/a' } }],
    [{ lines: {} }, args],
    [{ lines: { range: { max: 5 } } }, { ...args, lines: { range: { min: 1, max: 5 }, optional: true } }],
  ])('the arguments %j become %j', async (stated, expected) => {
    const child = await delegate(root, withArgs(stated));
    expect((await verify([child, root])).claims.cap).toEqual(reading({ args: expected, max_calls: 5 }));
  });

  test('of several capabilities, those that can be narrowed are kept', async () => {
    const [a, b] = ['/a', '/b'].map((subpath, index) => ({
      args: { path: { subpath } },
      max_calls: index + 1,
    }));
    const parent = await issue({ cap: reading(a, b) });
    expect((await delegate(parent, { cap: ['read'] })).claims.cap).toEqual(reading(a, b));
    expect((await delegate(parent, withArgs(b.args))).claims.cap).toEqual(reading(b));
  });
});

test.each([
  [{ cap: ['delete'] }, 'ACT_WIDENS_ACTION'],
  [{ aud: 'other' }, 'ACT_WIDENS_AUDIENCE'],
  [withArgs({ path: { subpath: '/p-evil' } }), 'ACT_WIDENS_CONSTRAINT'],
  [withArgs({ path: { any: true } }), 'ACT_WIDENS_CONSTRAINT'],
  [withArgs({ path: { one_of: ['/p/a', '/q'] } }), 'ACT_WIDENS_CONSTRAINT'],
  [withArgs({ path: { optional: true } }), 'ACT_WIDENS_CONSTRAINT'],
  [withArgs({ other: { any: true } }), 'ACT_WIDENS_CONSTRAINT'],
  [{ cap: reading({ max_calls: 6 }) }, 'ACT_WIDENS_BUDGET'],
  [{ limits: { rate: { calls: 3, seconds: 1 } } }, 'ACT_WIDENS_BUDGET'],
  [{ lifetime: 901 }, 'ACT_WIDENS_LIFETIME'],
  [{ maxDepth: 3 }, 'ACT_WIDENS_DEPTH'],
  [{ oversight: { requires_approval_for: [] } }, 'ACT_WIDENS_APPROVAL'],
  [withArgs({ path: { subpth: '/p/a' } }), 'ACT_CONSTRAINT_UNKNOWN'],
  [withArgs({ path: '/p/a' }), 'ACT_CONSTRAINT_INVALID'],
  [{ iss: 'user' }, 'ACT_CHAIN_DELEGATOR'],
])('delegating %j is refused with %s', async (changes, code) => {
  await expect(delegate(root, changes)).rejects.toMatchObject({ code, hop: 1 });
});

test('a refusal names the action, the argument, the rule and the hop', async () => {
  const refusal = delegate(root, withArgs({ path: { subpath: '/' } }));
  await expect(refusal).rejects.toThrow(/"read".*"subpath".*"path".*hop 1/);
});

test('a parent that is expired, or not delegable, has no children', async () => {
  await expect(delegate(root, {}, { now: NOW + 900 })).rejects.toMatchObject({ code: 'ACT_EXPIRED', hop: 0 });
  await expect(delegate(await issue({ maxDepth: 0 }))).rejects.toMatchObject({ code: 'ACT_NOT_DELEGABLE' });
  const last = await delegate(root, { maxDepth: 0 });
  expect((await verify([last, root])).claims.del.max_depth).toBe(1);
  const refusal = delegateMandate([last.token, root.token], { sub: 'other' }, helper, { now: NOW });
  await expect(refusal).rejects.toMatchObject({ code: 'ACT_DEPTH_EXCEEDED', hop: 2 });
});

test('a chain of ten hops verifies, and an eleventh is refused', async () => {
  const chain = [await issue({ maxDepth: 20 })];
  const next = () =>
    delegateMandate(
      chain.map(({ token }) => token),
      { sub: 'agent' },
      agent,
      { now: NOW },
    );
  while (chain.length <= 10) chain.unshift(await next());
  expect((await verify(chain)).chain.map(({ claims }) => claims.del.depth)).toEqual([
    10, 9, 8, 7, 6, 5, 4, 3, 2, 1, 0,
  ]);
  await expect(next()).rejects.toMatchObject({ code: 'ACT_CHAIN_TOO_LONG' });
});

describe("an application's rule", async () => {
  const rules = {
    prefix: {
      check: (value, start) => value.startsWith(start),
      narrows: (child, parent) => child.startsWith(parent),
    },
  };
  const parent = await issue(withArgs({ a: { prefix: 'a' } }), { rules });

  test('is inherited by a delegator that does not know it', async () => {
    expect((await delegate(parent, { cap: reading({ max_calls: 1 }) })).claims.cap).toEqual(
      reading({ args: { a: { prefix: 'a' } }, max_calls: 1 }),
    );
  });

  test('narrows only where it is known', async () => {
    const child = await delegate(parent, withArgs({ a: { prefix: 'ab' } }), { rules });
    const { chain } = await verify([child, parent], { rules });
    expect(evaluateCall(chain, { action: 'read', arguments: { a: 'ac' } }, { rules })).toMatchObject({
      rule: 'prefix',
      hop: 1,
    });
    const widening = { code: 'ACT_WIDENS_CONSTRAINT' };
    await expect(verify([child, parent])).rejects.toMatchObject(widening);
    await expect(delegate(parent, withArgs({ a: { prefix: '' } }), { rules })).rejects.toMatchObject(
      widening,
    );
  });
});
