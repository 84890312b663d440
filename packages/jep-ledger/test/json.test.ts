import fc from 'fast-check';
import { expect, test } from 'vitest';
import { newId } from '../src/id.js';
import { encodeJEPJson, JEPEvent, JEPFloat, parseJEPJson, validateEvents } from '../src/index.js';
import { pythonValue } from './arbitraries.js';
import { call, codeOf, rechain } from './helpers.js';

const hashForm = (value) => encodeJEPJson(value).hashForm;
const nested = (depth) => '['.repeat(depth) + ']'.repeat(depth);

test.each([
  [1, '1'],
  [-0, '0'],
  [new JEPFloat(1), '1.0'],
  [new JEPFloat(-0), '-0.0'],
  [2 ** 53, '9007199254740992.0'],
  [1e16, '1e+16'],
  [0.0001, '0.0001'],
  [-0.000025, '-2.5e-05'],
  [1e-10, '1e-10'],
  [5e-324, '5e-324'],
  [10n ** 21n, '1000000000000000000000'],
  [{ b: undefined, a: [] }, '{"a":[]}'],
  [{ '😀': 1, '～': 2, 10: 3, 2: 4 }, '{"10":3,"2":4,"～":2,"😀":1}'],
])('encodes %o as %s', (value, text) => {
  expect(hashForm(value)).toBe(text);
});

test('refuses what Python could not read back', () => {
  const cycle = {};
  cycle.self = cycle;
  const values = [new Date(), new Map(), new Uint8Array(1), () => {}, [undefined], '\ud800', { '\udc00': 1 }];
  for (const value of [...values, cycle, 10n ** 4300n]) {
    expect(codeOf(() => hashForm(value))).toBe('LEDGER_NOT_ENCODABLE');
  }
});

test('reads back whatever it writes, in both forms', () => {
  fc.assert(
    fc.property(pythonValue, (value) => {
      const encoded = encodeJEPJson(value);
      expect(encodeJEPJson(parseJEPJson(encoded.lineForm))).toEqual(encoded);
      expect(encodeJEPJson(parseJEPJson(encoded.hashForm))).toEqual(encoded);
    }),
  );
});

test.each([
  '',
  '01',
  '1.',
  '.5',
  '+1',
  '-',
  '-NaN',
  '[1,]',
  '{"a":1,}',
  '{a:1}',
  '"\\x"',
  '"a',
  '1 1',
  '\u00a01',
])('refuses %j', (text) => expect(codeOf(() => parseJEPJson(text))).toBe('LEDGER_INVALID_RECORD'));

test('stops at the limits on depth and digits', () => {
  for (const text of [nested(900), `-${'9'.repeat(4300)}`]) expect(hashForm(parseJEPJson(text))).toBe(text);
  for (const text of [nested(901), nested(500_000), '9'.repeat(4301)]) {
    expect(codeOf(() => parseJEPJson(text))).toBe('LEDGER_INVALID_RECORD');
  }
});

test('keeps `__proto__` as a member', () => {
  const value = parseJEPJson('{"__proto__": {"admin": true}}');
  expect(value.admin).toBeUndefined();
  expect(hashForm(value)).toBe('{"__proto__":{"admin":true}}');
});

test('an event survives its line, however the line is spaced', () => {
  fc.assert(
    fc.property(pythonValue, (value) => {
      const event = rechain(call({ value }))[2];
      const { lineForm, hashForm: compact } = encodeJEPJson(JEPEvent.toRecord(event));
      expect(JEPEvent.toLine(JEPEvent.fromLine(lineForm))).toBe(lineForm);
      expect(JEPEvent.toLine(JEPEvent.fromLine(compact))).toBe(lineForm);
    }),
  );
});

test('a line with a raw lone surrogate does not pass for one with U+FFFD', () => {
  const line = JEPEvent.toLine(rechain(call({ text: '\ufffd' }))[2]);
  expect(codeOf(() => JEPEvent.fromLine(line.replace('\ufffd', '\ud800')))).toBe('LEDGER_NOT_ENCODABLE');
});

test('validateEvents checks places and hashes', () => {
  const [first, second] = rechain(call());
  expect(codeOf(() => validateEvents([first, second]))).toBeUndefined();
  expect(codeOf(() => validateEvents([second]))).toBe('LEDGER_SEQUENCE_MISMATCH');
  expect(codeOf(() => validateEvents([{ ...first, actor: 'x' }]))).toBe('LEDGER_HASH_MISMATCH');
});

test('ids are distinct version 4 UUIDs without hyphens', () => {
  const ids = Array.from({ length: 1000 }, newId);
  expect(new Set(ids).size).toBe(1000);
  expect(ids.filter((id) => !/^[0-9a-f]{12}4[0-9a-f]{3}[89ab][0-9a-f]{15}$/.test(id))).toEqual([]);
});
