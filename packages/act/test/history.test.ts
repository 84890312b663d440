// Totals, marks and pins as this package reads them. A guard's tests show them enforced.
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { assertNarrows } from '../src/attenuation.js';
import { describeMandate, evaluateCall } from '../src/index.js';
import { holds, issue, reading, unsigned } from './helpers.js';

const PINS = ['A', 'B'].map((letter) => `${letter.repeat(42)}A`);
const total = (argument, max) => ({ total: { argument, max } });
const evaluate = (constraints, args, options?) =>
  evaluateCall([unsigned(reading(...[constraints].flat()))], { action: 'read', arguments: args }, options);

test('a call is told what it owes', () => {
  const constraints = { ...total('/order/sum', 9), marks: ['a'], ask_after: ['b', 'c'], pin: PINS[0] };
  expect(evaluate(constraints, { order: { sum: 0.5, note: 'x' }, other: 1 })).toMatchObject({
    budgets: [{ hop: 0, capability: 0, total: { argument: '/order/sum', max: 9, asks: false }, amount: 0.5 }],
    marks: ['a'],
    conditions: [{ hop: 0, rule: 'ask_after', marks: ['b', 'c'] }],
    pins: [PINS[0]],
  });
  expect(evaluate(constraints, {}, { argumentRules: 'unchecked' })).toMatchObject({
    allowed: true,
    argumentsChecked: false,
  });
});

test.each([
  [{}, 'ACT_ARGUMENT_MISSING'],
  [{ sum: -1 }, 'ACT_ARGUMENT_REFUSED'],
  [{ sum: '5' }, 'ACT_ARGUMENT_REFUSED'],
  [{ sum: null }, 'ACT_ARGUMENT_REFUSED'],
  [{ sum: 1, Sum: 900 }, 'ACT_ARGUMENT_UNLISTED'],
])('the amount in %j is refused, and the call does not pass on to another capability', (args, code) => {
  expect(evaluate([total('sum', 9), {}], args)).toMatchObject({ allowed: false, code, rule: 'total' });
});

test.each([
  { total: { argument: 'a' } },
  total('a', -1),
  { total: { argument: 'a', max: 1, per: 'day' } },
  { ask_over_total: true },
  { marks: 'private' },
  { marks: [] },
  { ask_after: ['Private data'] },
  { pin: 'abc' },
])('%j is not signed, and allows nothing', async (constraints) => {
  await expect(issue({ cap: reading(constraints) })).rejects.toMatchObject({
    code: 'ACT_CONSTRAINT_INVALID',
  });
  expect(evaluate(constraints, { a: 1 })).toMatchObject({ code: 'ACT_CONSTRAINT_INVALID' });
});

test('each is described', () => {
  const constraints = {
    ...total('a', 9),
    ask_over_total: true,
    marks: ['m'],
    ask_after: ['m', 'n'],
    refuse_after: ['n'],
    pin: PINS[0],
  };
  const mandate = unsigned(reading(constraints));
  expect(
    describeMandate({ claims: { ...mandate.claims, limits: { marks_last: 60 } } }).text.split('\n'),
  ).toEqual([
    'may read',
    '  "a" may add up to at most 9 over all calls, and needs an approval past that',
    '  sets the mark "m"',
    '  needs an approval once the marks "m" and "n" are all set',
    '  is refused once the mark "n" is set',
    '  only while its definition is the pinned one (AAAAAAAA)',
    'a mark lasts 60 seconds',
    'cannot be delegated',
  ]);
});

test('no child escapes a total, a mark, a condition or a pin', () => {
  const names = fc.subarray(['m', 'n'], { minLength: 1 });
  const totals = fc.tuple(fc.constantFrom('a', 'b'), fc.nat(2), fc.boolean());
  const constraints = fc
    .record(
      {
        totals,
        marks: names,
        ask_after: names,
        refuse_after: names,
        pin: fc.constantFrom(...PINS),
        ask: fc.boolean(),
      },
      { requiredKeys: [] },
    )
    .map(({ totals, ...rest }) => ({
      ...rest,
      ...(totals && { ...total(totals[0], totals[1]), ask_over_total: totals[2] }),
    }));
  /** 0 if the call runs, 1 if it asks and 2 if it is refused. */
  function strictness({ budgets, conditions, pins, approvalRequired }, set, definition) {
    const met = conditions.filter(({ marks }) => marks.every((mark) => set.includes(mark)));
    const over = budgets.filter(({ total, amount }) => amount > total.max);
    const refuses =
      pins.some((pin) => pin !== definition) ||
      met.some(({ rule }) => rule === 'refuse_after') ||
      over.some(({ total }) => !total.asks);
    return refuses ? 2 : Number(approvalRequired || met.length + over.length > 0);
  }
  const situations = [[], ['m'], ['n'], ['m', 'n']].flatMap((set) =>
    PINS.map((definition) => [set, definition]),
  );
  let narrower = 0;
  holds(
    fc.property(
      constraints,
      constraints,
      fc.record({ a: fc.nat(3), b: fc.nat(3) }),
      (granted, changed, args) =>
        [changed, { ...granted, ...changed }].every((stated) => {
          try {
            assertNarrows(unsigned(reading(stated)).claims, unsigned(reading(granted)).claims, {});
          } catch (error) {
            return /^ACT_WIDENS_/.test(error.code);
          }
          narrower++;
          const [own, inherited] = [evaluate(stated, args), evaluate(granted, args)];
          return (
            inherited.marks.every((mark) => own.marks.includes(mark)) &&
            situations.every(
              (situation) => strictness(own, ...situation) >= strictness(inherited, ...situation),
            )
          );
        }),
    ),
    1500,
    15,
  );
  expect(narrower).toBeGreaterThan(200);
});
