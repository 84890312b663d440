import fc from 'fast-check';
import { expect, test } from 'vitest';
import { full } from '../../../test/full.js';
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

const { tree: nested } = fc.letrec((tie) => ({
  tree: fc
    .tuple(
      fc.oneof(
        { maxDepth: 2 },
        constantFrom(
          ...[{ any: true }, { equals: 1 }, { one_of: ['a', null] }, { range: { max: 1 } }],
          ...[{ pattern: 'a+' }, { pattern: '[ab]+' }, { none_of: [1] }, { none_of: [null, 1, 'a'] }],
        ),
        fc.record({ each: tie('tree') }),
        fc.record({ fields: fc.dictionary(constantFrom('x', 'y'), tie('member'), { maxKeys: 2 }) }),
      ),
      constantFrom({}, {}, { nullable: true }),
    )
    .map(([chosen, modifier]) => ({ ...chosen, ...modifier })),
  member: fc.tuple(tie('tree'), fc.boolean()).map(([chosen, optional]) => ({ ...chosen, optional })),
}));
const plain = [null, 1, 2, 'a', 'b'];
const objects = [{}, ...plain.flatMap((x) => [{ x }, { y: x }, { x, y: 1 }])];
const nestedCalls = [...plain, ...objects]
  .flatMap((value) => [value, [value]])
  .map((a) => ({ action: 'read', arguments: { a } }));

test('no child escapes a pattern, none_of, nullable, fields or ask', () => {
  const constraints = fc.record({
    args: fc.oneof(
      { arbitrary: fc.record({ a: nested }), weight: 4 },
      fc.record({ a: nested, '/a/x': nested }),
    ),
    ask: fc.boolean(),
  });
  // Unrelated rules seldom narrow each other, so the child also takes the parent's with one of them changed.
  const edits = fc.array(fc.tuple(fc.nat(), nested), { minLength: 4, maxLength: 4 });
  function edit(rules, place, other) {
    if (place % 3 === 0) return { ...rules, ...other };
    const [name] = Object.keys(rules.fields ?? {});
    if (name)
      return { ...rules, fields: { ...rules.fields, [name]: edit(rules.fields[name], place >> 1, other) } };
    return rules.each ? { ...rules, each: edit(rules.each, place >> 1, other) } : other;
  }
  const seen = { narrower: 0, allowed: 0, asked: 0 };
  holds(
    fc.property(constraints, constraints, edits, (granted, other, changes) => {
      const parent = unsigned(reading(granted));
      const edited = changes.map(([place, rules]) => ({
        ask: other.ask,
        args: { ...granted.args, a: edit(granted.args.a, place, rules) },
      }));
      for (const child of [other, ...edited].map((stated) => unsigned(reading(stated)))) {
        try {
          assertNarrows(child.claims, parent.claims, {});
        } catch (error) {
          expect(error.code).toMatch(/^ACT_WIDENS_(CONSTRAINT|APPROVAL)$/);
          continue;
        }
        seen.narrower++;
        for (const call of nestedCalls) {
          const own = evaluateCall([child], call);
          if (!own.allowed) continue;
          const inherited = evaluateCall([parent], call);
          if (!inherited.allowed || (inherited.approvalRequired && !own.approvalRequired)) return false;
          seen.allowed++;
          if (inherited.approvalRequired) seen.asked++;
        }
      }
      return true;
    }),
    full ? 5000 : 400,
    15,
  );
  expect(Math.min(...Object.values(seen))).toBeGreaterThan(100);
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
