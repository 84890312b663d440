import fc from 'fast-check';
import { expect, test } from 'vitest';
import { full } from '../../../test/full.js';
import {
  parseDictionary,
  parseItem,
  parseList,
  serializeDictionary,
  serializeItem,
  serializeList,
} from '../src/structured-fields/index.js';
import { coded } from './helpers.js';

const integer = fc.integer({ min: -999_999_999_999_999, max: 999_999_999_999_999 });
const tagged = (type, value) => value.map((generated) => ({ type, value: generated }));
const bareItem = fc.oneof(
  integer,
  fc.string(),
  fc.boolean(),
  fc.uint8Array(),
  tagged(
    'decimal',
    integer.map((thousandths) => thousandths / 1000),
  ),
  tagged('date', integer),
  tagged('token', fc.stringMatching(/^[A-Za-z*][\w!#$%&'*+.^`|~:/-]*$/)),
  tagged('display-string', fc.string({ unit: 'binary' })),
);
const key = fc.stringMatching(/^[a-z*][a-z0-9_.*-]*$/);
const keyed = (value) => fc.array(fc.tuple(key, value), { maxLength: 4 }).map((entries) => new Map(entries));
const item = fc.record({ value: bareItem, parameters: keyed(bareItem) });
const member = fc.oneof(
  item,
  fc.record({ items: fc.array(item, { maxLength: 4 }), parameters: keyed(bareItem) }),
);

const TYPES = [
  ['Item', item, parseItem, serializeItem],
  ['List', fc.array(member, { maxLength: 4 }), parseList, serializeList],
  ['Dictionary', keyed(member), parseDictionary, serializeDictionary],
];

test.each(TYPES)('every %s survives serialising and parsing', (_, arbitrary, parse, serialize) => {
  const roundTrips = (value) => {
    const text = serialize(value);
    expect(parse(text)).toEqual(value);
    expect(serialize(parse(text))).toBe(text);
  };
  fc.assert(fc.property(arbitrary, roundTrips), { numRuns: 300 });
});

const PIECES = [...'()";=,:?@%*-. \t\\aZ019\n\0å', '%"', '%c3%a5', '?1', ':AA==:', '"a"', 'a=', '1.5'];
const noise = fc.oneof(
  fc.string({ unit: fc.constantFrom(...PIECES) }),
  fc.uint8Array().map((bytes) => Buffer.from(bytes).toString('latin1')),
);

test.each(TYPES)('any bytes give a stable %s or a coded error', (_, __, parse, serialize) => {
  const isHandled = (text) => {
    let value = null;
    try {
      value = parse(text);
    } catch (error) {
      return error.code === 'SIG_FIELD_MALFORMED';
    }
    expect(parse(serialize(value))).toEqual(value);
  };
  fc.assert(fc.property(noise, isHandled), { numRuns: full ? 3000 : 750 });
});

// At a million characters, quadratic work would outlast the test's timeout many times over.
const MANY = 1_000_000;
test.each([
  ['spaces', `a${' '.repeat(MANY)}b`],
  ['escapes', `a="${'\\"'.repeat(MANY / 2)}`],
  ['digits', `a=${'9'.repeat(MANY)}`],
  ['padding', `a=:${'='.repeat(MANY)}:`],
  ['percent signs', `a=%"${'%25'.repeat(MANY / 4)}%"`],
  ['members', 'a=(),'.repeat(MANY / 5)],
  ['parameters', `a${';b'.repeat(MANY / 2)};`],
  ['items', `a=(${'1 '.repeat(MANY / 2)}`],
  ['parentheses', `a=${'('.repeat(MANY)}`],
])('a long run of %s is refused in linear time', (_, text) => {
  expect(() => parseDictionary(text)).toThrow(coded('SIG_FIELD_MALFORMED'));
});

const serialized = (value, parameters = []) => serializeItem({ value, parameters: new Map(parameters) });

test.each([
  [0.0015, '0.002'],
  [0.0025, '0.002'],
  [-0.0025, '-0.002'],
  [9.9995, '10.0'],
  [-0.0001, '0.0'],
])('the Decimal %s is rounded to %s', (value, text) => {
  expect(serialized({ type: 'decimal', value })).toBe(text);
});

test.each([
  1.5,
  1e15,
  Number.NaN,
  'å',
  'a\r\nb',
  null,
  { type: 'decimal', value: 1e12 },
  { type: 'token', value: 'a b' },
  { type: 'token', value: '' },
  { type: 'display-string', value: '\ud800' },
])('%o cannot be serialised', (value) => {
  expect(() => serialized(value)).toThrow(coded('SIG_FIELD_UNSERIALIZABLE'));
});

test('a key cannot smuggle a second parameter', () => {
  expect(() => serialized(1, [['a;b', true]])).toThrow(coded('SIG_FIELD_UNSERIALIZABLE'));
});
