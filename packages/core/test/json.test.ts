import { isDeepStrictEqual } from 'node:util';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { ActectError, parseJson } from '../src/index.js';
import { codeOf } from './support/codes.js';
import { readJson } from './support/json-oracle.js';

const nested = (depth) => '['.repeat(depth) + ']'.repeat(depth);

test.each([
  ['JSON_ENCODING', Uint8Array.of(0x22, 0xc0, 0xaf, 0x22)],
  ['JSON_ENCODING', Uint8Array.of(0x22, 0xed, 0xa0, 0x80, 0x22)],
  ['JSON_SYNTAX', Uint8Array.of(0xef, 0xbb, 0xbf, 0x31)],
  ['JSON_SYNTAX', ''],
  ['JSON_SYNTAX', '{"a":1,}'],
  ['JSON_SYNTAX', '"unfinished\\"'],
  ['JSON_SYNTAX', '1e'],
  ['JSON_TOO_DEEP', nested(65)],
  ['JSON_DUPLICATE_MEMBER', '{"a":1,"a":1}'],
  ['JSON_DUPLICATE_MEMBER', '[{"b":{"a":{"x":1},"\\u0061":2}}]'],
  ['JSON_DUPLICATE_MEMBER', '{"__proto__":1,"__proto__":2}'],
  ['JSON_INEXACT_NUMBER', '9007199254740993'],
  ['JSON_INEXACT_NUMBER', '[0.10000000000000001]'],
  ['JSON_INEXACT_NUMBER', '1e400'],
  ['JSON_INEXACT_NUMBER', '-1e-400'],
  ['JSON_LONE_SURROGATE', '"\\ud800"'],
  ['JSON_LONE_SURROGATE', '{"\\udc00":1}'],
  ['JSON_LONE_SURROGATE', '"\ud83d\\ude00"'],
  ['accepted', nested(64)],
  ['accepted', '[9007199254740992, 1.0, 0.1, 1E+2, -0, 0e999, 5e-324, 1.50000000000000000000]'],
  ['accepted', '{"a":{"a":":[[9007199254740993"},"A":"\\\\","\\"":"\\ud83d\\ude00"}\r\n'],
])('%s: %j', (code, input) => {
  expect(codeOf(() => parseJson(input))).toBe(code);
});

test('depth is adjustable, and refused before anything is built', () => {
  expect(codeOf(() => parseJson(nested(65), { maxDepth: 65 }))).toBe('accepted');
  expect(codeOf(() => parseJson('['.repeat(1e7)))).toBe('JSON_TOO_DEEP');
});

test('a member named __proto__ stays a member', () => {
  const value = parseJson('{"__proto__":{"admin":true}}');
  expect([value.admin, Object.keys(value)]).toEqual([undefined, ['__proto__']]);
});

test('a syntax error gives the line and none of the text', () => {
  const parse = () => parseJson('{\n"d": "secret"\n"x": 1}');
  expect(parse).toThrow(ActectError);
  expect(parse).toThrow(/^the text is not valid JSON \(line 3\)$/);
});

test('whatever JSON.stringify writes is read back, from text and from bytes', () => {
  const property = fc.property(fc.json({ stringUnit: 'binary', maxDepth: 8 }), (text) => {
    expect(parseJson(text)).toEqual(JSON.parse(text));
    expect(parseJson(new TextEncoder().encode(text))).toEqual(JSON.parse(text));
  });
  fc.assert(property);
});

const joined = (part, maxLength, separator = '') =>
  fc.array(part, { maxLength }).map((parts) => parts.join(separator));
const plain = fc.constantFrom(
  'a',
  '\\u0061',
  '__proto__',
  '\\\\',
  '\\"',
  ':',
  '[',
  '}',
  '1e999',
  '😀',
  '\\\\ud800',
);
const surrogate = fc.constantFrom('\\ud83d', '\\uDE00', '\ud83d');
const string = joined(fc.oneof({ arbitrary: plain, weight: 15 }, surrogate), 2).map((text) => `"${text}"`);
const number = fc.oneof(
  fc.stringMatching(/^-?(0|[1-9][0-9]{0,9}0{0,12})(\.[0-9]{1,9}0{0,9})?([eE][+-]?[0-3]?[0-9]{1,2})?$/),
  fc
    .tuple(fc.double({ noNaN: true }), fc.integer({ min: 14, max: 18 }))
    .map(([value, digits]) => value.toPrecision(digits)),
  fc.bigInt(2n ** 53n - 9n, 2n ** 53n + 9n).map(String),
);
const { document } = fc.letrec((tie) => ({
  document: fc.oneof({ maxDepth: 4 }, string, number, fc.constant('null'), tie('array'), tie('object')),
  array: joined(tie('document'), 3, ', ').map((items) => `[${items}]`),
  object: joined(
    fc.tuple(string, tie('document')).map((member) => member.join(':')),
    3,
    ',\n',
  ).map((members) => `{${members}}`),
}));
const damage = fc.tuple(fc.nat(), fc.nat(1), fc.constantFrom('', ...'"\\:,[]{}0.eE-+ \n\u00a0\0'));
const nearlyJson = fc.tuple(document, fc.option(damage, { freq: 2 })).map(([text, change]) => {
  if (!change) return text;
  const [place, removed, added] = change;
  const at = place % text.length;
  return text.slice(0, at) + added + text.slice(at + removed);
});

// To fuzz for longer, set ACTECT_TEST_FUZZ_SECONDS.
const fuzzMs = 1000 * Number(process.env.ACTECT_TEST_FUZZ_SECONDS ?? 0);
const effort = fuzzMs
  ? { numRuns: Number.MAX_SAFE_INTEGER, interruptAfterTimeLimit: fuzzMs }
  : { numRuns: 4000 };

test('an independent reader agrees on every verdict and value', { timeout: fuzzMs + 60_000 }, () => {
  const maxDepth = 3;
  const verdicts = {};
  const property = fc.property(nearlyJson, (text) => {
    const { value, faults } = readJson(text, maxDepth);
    const code = codeOf(() => parseJson(text, { maxDepth }));
    verdicts[code] = (verdicts[code] ?? 0) + 1;
    return faults.length > 0
      ? faults.includes(code)
      : isDeepStrictEqual(parseJson(text, { maxDepth }), value);
  });
  fc.assert(property, effort);
  if (fuzzMs) console.log(verdicts);
  // Acceptance, and each of the five refusals that text can meet.
  expect(Object.keys(verdicts)).toHaveLength(6);
});
