import { createHash } from 'node:crypto';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { codeOf } from './support/codes.js';
import { platforms } from './support/platforms.js';

const data = fc.oneof(
  fc.uint8Array({ maxLength: 200, size: 'max' }),
  fc.string({ unit: 'binary' }),
  fc.constant('\ud800'),
);
const hex = (bytes) => Buffer.from(bytes).toString('hex');

describe.each(platforms)('%s', (_, core) => {
  test('every form of hash agrees with OpenSSL', () => {
    const property = fc.property(data, (input) => {
      const expected = (algorithm, encoding) => createHash(algorithm).update(input).digest(encoding);
      expect(core.digest(input)).toBe(expected('sha256', 'base64url'));
      expect(core.isDigest(core.digest(input))).toBe(true);
      expect([core.sha256Hex(input), hex(core.sha256(input))]).toEqual(
        Array(2).fill(expected('sha256', 'hex')),
      );
      for (const algorithm of ['sha256', 'sha512']) {
        const hasher = core.createHasher(algorithm);
        for (const byte of Buffer.from(input)) hasher.update(Uint8Array.of(byte));
        expect(hex(hasher.digest())).toBe(expected(algorithm, 'hex'));
      }
    });
    fc.assert(property);
  });

  test('base64url goes there and back', () => {
    const property = fc.property(data, (input) => {
      const bytes = typeof input === 'string' ? core.encodeUtf8(input) : input;
      expect(core.encodeBase64url(input)).toBe(Buffer.from(input).toString('base64url'));
      expect(hex(core.decodeBase64url(core.encodeBase64url(input)))).toBe(hex(bytes));
    });
    fc.assert(property);
  });

  test.each(['AA==', 'AB', 'A', 'A A', 'AA\n', '+/+/', 'AAé', 'Ł\u0141'])('%j is not base64url', (text) => {
    expect(core.decodeBase64url(text)).toBeUndefined();
  });

  test('a digest has one spelling', () => {
    const start = 'A'.repeat(42);
    for (const other of [start, `${start}B`, `${start}A=`, `${start}A\n`, `+${start}`, [`${start}A`]]) {
      expect(core.isDigest(other)).toBe(false);
    }
  });

  test('equalBytes notices any difference', () => {
    const bytes = Uint8Array.of(1, 2, 0);
    const others = [bytes.slice(), bytes.slice(0, 2), bytes.with(0, 3), bytes.with(2, 128)];
    expect(others.map((other) => core.equalBytes(bytes, other))).toEqual([true, false, false, false]);
  });

  test('canonical JSON sorts by UTF-16 code unit and writes numbers as ECMAScript does', () => {
    const value = {
      '\uffff': 1e21,
      '😀': -0,
      10: [1.5, undefined],
      9: '\x1f/',
      toJSON: 'kept',
      absent: undefined,
    };
    const text = '{"10":[1.5,null],"9":"\\u001f/","toJSON":"kept","😀":0,"\uffff":1e+21}';
    expect(core.canonicalJson(value)).toBe(text);
    expect(core.digestJson(value)).toBe(core.digest(text));
    expect(core.canonicalJson(core.parseJson('{"__proto__":{"a":1}}'))).toBe('{"__proto__":{"a":1}}');
  });

  test('what JSON cannot carry has no canonical form', () => {
    const circle = [];
    circle.push(circle);
    for (const value of [undefined, Number.NaN, [Number.POSITIVE_INFINITY], 1n, { a: '\ud800' }, circle]) {
      expect(codeOf(() => core.canonicalJson(value))).toBe('JSON_NOT_CANONICALIZABLE');
    }
  });
});
