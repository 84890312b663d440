import fc from 'fast-check';
import { expect, test } from 'vitest';
import { assertNarrows } from '../src/attenuation.js';
import { ActError, delegateMandate, evaluateCall } from '../src/index.js';
import { agent, holds, issue, NOW, reading, unsigned, verify } from './helpers.js';

// A small world, so that random mandates often narrow each other and random calls are often allowed.
const { constantFrom } = fc;
const rule = constantFrom(
  { any: true },
  { any: true },
  { equals: 1 },
  { equals: { x: 1 } },
  { one_of: [1, '/p/a'] },
  { range: { max: 1 } },
  { range: { min: 1, max: 2 } },
  { max_length: 2 },
  { max_length: 4 },
  { glob: '/p/*' },
  { glob: '/**' },
  { subpath: '/p' },
  { subpath: '/p/a' },
  { each: { subpath: '/p' } },
  { each: { any: true } },
);
const rules = fc.tuple(rule, fc.boolean()).map(([chosen, optional]) => ({ ...chosen, optional }));
const args = fc.dictionary(constantFrom('a', 'a', 'b', '/a/x', '/a/X', '/a/0'), rules, { maxKeys: 2 });
const cap = fc
  .array(fc.record({ args }, { requiredKeys: [] }), { minLength: 1, maxLength: 2 })
  .map((all) => reading(...all));

const values = [
  1,
  2,
  0,
  '/p',
  '/p/a',
  '/p/a/b',
  '/q',
  [],
  ['/p/a'],
  ['/q'],
  [1, 1],
  {},
  { x: 1 },
  { x: 2 },
  { X: 2 },
  { x: 1, y: 1 },
];
const calls = [{}, ...values.flatMap((value) => [{ a: value }, { b: value }, { a: value, b: 1 }])].map(
  (given) => ({
    action: 'read',
    arguments: given,
  }),
);
const allowedBy = (chain) => calls.filter((call) => evaluateCall(chain, call).allowed);

test('no call that a chain allows is refused by one of its mandates alone, even if a child is wider', () => {
  let allowed = 0;
  holds(
    fc.property(fc.array(cap, { minLength: 2, maxLength: 4 }), (caps) => {
      const chain = caps.map((granted) => unsigned(granted));
      const passing = allowedBy(chain);
      allowed += passing.length;
      return chain.every((mandate) => passing.every((call) => evaluateCall([mandate], call).allowed));
    }),
    500,
  );
  expect(allowed).toBeGreaterThan(500);
});

test('a child that passes as narrower allows nothing that its parent refuses', () => {
  let narrower = 0;
  holds(
    fc.property(args, args, (parentArgs, childArgs) => {
      const [parent, child] = [parentArgs, childArgs].map((listed) => unsigned(reading({ args: listed })));
      try {
        assertNarrows(child.claims, parent.claims, {});
      } catch (error) {
        return error.code === 'ACT_WIDENS_CONSTRAINT';
      }
      narrower++;
      return allowedBy([child]).every((call) => evaluateCall([parent], call).allowed);
    }),
    5000,
  );
  expect(narrower).toBeGreaterThan(200);
});

test('whatever delegation makes verifies, and its leaf alone decides as the whole chain does', async () => {
  let delegated = 0;
  await holds(
    fc.asyncProperty(cap, fc.array(cap, { minLength: 1, maxLength: 2 }), async (first, others) => {
      const chain = [await issue({ cap: first })];
      for (const stated of others) {
        const tokens = chain.map(({ token }) => token);
        const child = await delegateMandate(tokens, { sub: 'agent', cap: stated }, agent, { now: NOW }).catch(
          (error) => error,
        );
        if (child instanceof ActError) expect(child.code).toBe('ACT_WIDENS_CONSTRAINT');
        else chain.unshift(child);
      }
      delegated += chain.length - 1;
      expect(allowedBy((await verify(chain)).chain)).toEqual(allowedBy([chain[0]]));
    }),
    300,
  );
  expect(delegated).toBeGreaterThan(100);
});

test.each([
  ['one_of', (n) => [n]],
  ['subpath', (n) => `/${n}`],
  ['url', (n) => `https://a.test/${n}`],
  ['glob', (n) => `${n}`],
])('comparing two long lists under %s is bounded, and an unchanged list needs no comparing', (name, make) => {
  const listing = (length) =>
    unsigned(reading({ args: { a: { [name]: Array.from({ length }, (_, n) => make(n)) } } })).claims;
  assertNarrows(listing(100), listing(101), {});
  assertNarrows(listing(3000), listing(3000), {});
  expect(() => assertNarrows(listing(3000), listing(3001), {})).toThrow(
    expect.objectContaining({ code: 'ACT_WIDENS_CONSTRAINT' }),
  );
});

test('so is comparing many capabilities for one action', () => {
  const granting = (length) => unsigned(reading(...Array.from({ length }, (_, n) => ({ region: n })))).claims;
  assertNarrows(granting(100), granting(100), {});
  expect(() => assertNarrows(granting(600), granting(600), {})).toThrow(/too long to compare/);
});
