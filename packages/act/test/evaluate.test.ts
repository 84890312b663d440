import { describe, expect, test } from 'vitest';
import { describeMandate, evaluateCall, grantsAction } from '../src/index.js';
import { evaluateValue, reading, unsigned } from './helpers.js';

const read = (given) => ({ action: 'read', arguments: given });
const inside = (subpath) => ({ args: { path: { subpath } } });
const chainOf = (parent, child) => [unsigned(child, { del: { depth: 1 } }), unsigned(parent)];

test('an empty chain allows nothing', () => {
  expect(() => evaluateCall([], read({}))).toThrow(expect.objectContaining({ code: 'ACT_MANDATE_MISSING' }));
  expect(grantsAction([], 'read')).toBe(false);
});

test('an action is granted if every mandate names it', () => {
  const chain = chainOf(
    [...reading(inside('/p')), { action: 'a' }],
    [...reading(undefined), { action: 'b' }],
  );
  expect(['read', 'a', 'b', 'constructor'].map((action) => grantsAction(chain, action))).toEqual([
    true,
    false,
    false,
    false,
  ]);
});

test('a refusal says where, which rule and what to do', () => {
  expect(
    evaluateCall(chainOf(reading(inside('/p')), reading(undefined)), read({ path: '~/secret' })),
  ).toEqual({
    allowed: false,
    code: 'ACT_ARGUMENT_REFUSED',
    hop: 0,
    rule: 'subpath',
    argument: 'path',
    reason: 'the argument "path" must be a path inside "/p": use an absolute path, not a relative one or "~"',
  });
});

test.each([
  { equals: 1 },
  { one_of: [1] },
  { range: {} },
  { max_length: 0 },
  { glob: 'a' },
  { subpath: '/p' },
  { url: 'https://ok.test' },
  { each: { equals: 1 } },
])('a refusal by %j never repeats the value', (rules) => {
  for (const value of ['secret', '/secret/..', 'https://secret.test', ['secret'], { a: 'secret' }]) {
    const evaluation = evaluateValue(rules, value);
    expect(evaluation.allowed).toBe(false);
    expect(JSON.stringify(evaluation)).not.toContain('secret');
  }
});

test('an unlisted name is cut short and made printable', () => {
  const { argument, reason } = evaluateCall(
    [unsigned(reading({ args: {} }))],
    read({ ['\x1b'.repeat(1e6)]: 1 }),
  );
  expect(argument).toHaveLength(80);
  expect(reason).not.toContain('\x1b');
});

test.each([null, [], 'text', 'unchecked', 1])('arguments of %j are refused', (given) => {
  expect(evaluateCall([unsigned(reading({ args: {} }))], read(given))).toMatchObject({
    code: 'ACT_ARGUMENT_REFUSED',
  });
});

test("an array's length is not one of its members", () => {
  const evaluation = evaluateCall(
    [unsigned(reading({ args: { '/a/length': { any: true } } }))],
    read({ a: [] }),
  );
  expect(evaluation).toMatchObject({ code: 'ACT_ARGUMENT_MISSING', argument: '/a/length' });
});

test('paths are reported for each hop and item, from the capability that was used', () => {
  const listing = (subpath, mode) => ({ args: { paths: { each: { subpath } }, mode: { equals: mode } } });
  const chain = chainOf(
    reading(listing('/', 1), listing(['/p/a', '/p/'], 2)),
    reading(listing(['/p/a', '/p/b'], 2)),
  );
  expect(evaluateCall(chain, read({ paths: ['/p/a//x', '/p/b'], mode: 2 })).paths).toEqual([
    { hop: 1, argument: 'paths', path: '/p/a//x', root: '/p/a' },
    { hop: 1, argument: 'paths', path: '/p/b', root: '/p/b' },
    { hop: 0, argument: 'paths', path: '/p/a//x', root: '/p' },
    { hop: 0, argument: 'paths', path: '/p/b', root: '/p' },
  ]);
});

describe('without the arguments', () => {
  const withheld = (chain) => evaluateCall(chain, { action: 'read' }, { argumentRules: 'unchecked' });
  const budget = (capability, maxCalls) => ({ hop: 0, capability, maxCalls });
  const counted = (subpath) => ({ ...inside(subpath), max_calls: 1 });

  test.each([
    ['no rules apply', [{ max_calls: 2 }, counted('/a')], true, true, [budget(0, 2)]],
    ['one capability could fit', [counted('/a')], false, true, [budget(0, 1)]],
    ['several could, and none has a budget', [inside('/a'), inside('/b')], false, true, []],
    ['several could, and one has a budget', [counted('/a'), inside('/b')], false, false, []],
  ])('%s', (_name, alternatives, argumentsChecked, budgetsCertain, budgets) => {
    const mandate = unsigned(reading(...alternatives), { limits: { max_calls: 9 } });
    expect(withheld([mandate])).toMatchObject({
      allowed: true,
      argumentsChecked,
      budgetsCertain,
      budgets: [...budgets, { hop: 0, maxCalls: 9 }],
    });
  });

  test('the action and unknown constraints still refuse', () => {
    expect(withheld([unsigned([{ action: 'a' }])]).code).toBe('ACT_ACTION_NOT_GRANTED');
    expect(withheld([unsigned(reading({ region: 'eu' }))]).code).toBe('ACT_CONSTRAINT_UNKNOWN');
  });
});

describe("an application's rule", () => {
  const mandate = unsigned(reading({ max_total: 5 }));
  const rules = {
    max_total: { check: ({ a, b }, limit) => a + b <= limit, describe: (limit) => `${limit} in total` },
  };

  test('beside "args" sees all the arguments', () => {
    expect(evaluateCall([mandate], read({ a: 2, b: 3 }), { rules }).allowed).toBe(true);
    expect(evaluateCall([mandate], read({ a: 3, b: 3 }), { rules }).reason).toBe(
      'the arguments must be 5 in total',
    );
  });

  test('is not remembered from one evaluation to the next', () => {
    expect(evaluateCall([mandate], read({ a: 0, b: 0 })).code).toBe('ACT_CONSTRAINT_UNKNOWN');
  });

  test('allows by returning true, and by nothing else', () => {
    expect(
      evaluateCall([mandate], read({}), { rules: { max_total: { check: async () => true } } }).allowed,
    ).toBe(false);
  });

  test('can neither replace a built-in rule nor come from a prototype', () => {
    const lenient = { rules: { subpath: { check: () => true } } };
    expect(evaluateCall([unsigned(reading(inside('/p')))], read({ path: '/q' }), lenient).allowed).toBe(
      false,
    );
    expect(evaluateCall([unsigned(reading({ toString: 1 }))], read({}), lenient).code).toBe(
      'ACT_CONSTRAINT_UNKNOWN',
    );
  });
});

describe('limits on work', () => {
  const list = (length, make) => Array.from({ length }, (_, index) => make(index));
  const wide = Object.fromEntries(list(20_000, (index) => [`k${index}`, 0]));
  const alternatives = (args) => reading(...list(100, () => ({ args })));

  test.each([
    [
      'choices × items',
      reading({ args: { a: { each: { one_of: list(3000, (n) => [n]) } } } }),
      list(3000, () => [2999]),
    ],
    ['choices × members', reading({ args: { a: { one_of: list(100, () => ({})) } } }), wide],
    [
      'folders × items',
      reading({ args: { a: { each: { subpath: list(3000, (n) => `/${n}`) } } } }),
      list(3000, () => '/0'),
    ],
    [
      'capabilities × URLs',
      alternatives({ a: { each: { url: 'https://a.test' } } }),
      [...list(1000, () => `https://a.test/${'a'.repeat(99)}`), 0],
    ],
    ['capabilities × members', alternatives({ a: { any: true }, '/a/b': { any: true } }), wide],
    ['capabilities × characters', alternatives({ a: { max_length: 99_999 } }), 'a'.repeat(100_000)],
  ])('%s cannot multiply without bound', (_name, cap, a) => {
    // The last capability would allow the call, but must not pay for one that an earlier might.
    expect(evaluateCall([unsigned([...cap, { action: 'read' }])], read({ a }))).toMatchObject({
      code: 'ACT_ARGUMENT_REFUSED',
      reason: expect.stringMatching(/too long to check/),
    });
  });

  test('large honest arguments are within the allowance', () => {
    expect(
      evaluateValue(
        { each: { subpath: '/p' } },
        list(50_000, (n) => `/p/${'a'.repeat(40)}/${n}`),
      ).allowed,
    ).toBe(true);
    expect(evaluateValue({ max_length: 2 ** 24 }, 'a'.repeat(2 ** 24)).allowed).toBe(true);
  });

  test('a pattern that makes a backtracking matcher hang is decided', () => {
    const glob = `${'**a'.repeat(40)}b`;
    expect(evaluateValue({ glob }, 'a'.repeat(5000)).reason).not.toMatch(/too long/);
    expect(evaluateValue({ glob }, `${'a'.repeat(5000)}b`).allowed).toBe(true);
  });

  test.each([
    [{ glob: '**' }, 'a'.repeat(2 ** 24), /too long/],
    [{ glob: '**a'.repeat(300) }, 'a'.repeat(100_000), /too long/],
    [{ each: { glob: '**' } }, Array(1000).fill('a'.repeat(10_000)), /too long/],
    [{ glob: 'a'.repeat(1025) }, 'a', /at most 1024/],
    [{ subpath: '/' }, `/${'a'.repeat(4096)}`, /at most 4096/],
    [{ url: 'https://ok.test' }, `https://ok.test/${'a'.repeat(65_536)}`, /at most 65536/],
  ])('past a limit, the refusal names it (%#)', (rules, value, reason) => {
    expect(evaluateValue(rules, value).reason).toMatch(reason);
  });
});

test('a mandate is described in plain, printable words', () => {
  const args = {
    paths: { each: { subpath: ['/a', '/b'] }, max_length: 3 },
    '/options/mode': { one_of: ['fast', '\u202e\x1b'], optional: true },
    site: { url: 'https://ok.test:8443/api/' },
    note: { any: true },
  };
  const cap = [
    ...reading({ args, rate: { calls: 1, seconds: 60 }, region: 'eu' }, { args: 5 }),
    { action: 'write' },
  ];
  const others = {
    limits: { max_calls: 9 },
    oversight: { requires_approval_for: ['write'] },
    del: { depth: 1, max_depth: 2 },
  };
  expect(describeMandate(unsigned(cap, others)).text.split('\n')).toEqual([
    'may read',
    '  "paths" must be a string or list of length 3 at most, and a list in which each item is a path inside "/a" or "/b"',
    '  "/options/mode", if given, must be "fast" or "\\u{202e}\\u001b"',
    '  "site" must be a URL under "https://ok.test:8443/api"',
    '  "note" may be any value',
    '  no other arguments',
    '  the arguments must be allowed by the rule "region" with "eu"',
    '  at most 1 call in 60 seconds',
    'may read',
    '  allows nothing, as a constraint is malformed: "args" must be an object',
    'may write, with approval for each call',
    'at most 9 calls in all',
    'can be delegated up to 1 level further',
  ]);
});
