// A large message is read in pieces. With pieces of a few characters, small texts show that this changes nothing.
import { digestJson } from '@actect/core';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { full } from '../../../test/full.js';
import { canonicalWith, digestParts } from '../src/wire/large-json.js';
import { parseServerMessage } from '../src/wire/reply.js';

const space = fc.constantFrom('', '', '', ' ', '\n\t');
const spaced = (text) => fc.tuple(space, text, space).map((parts) => parts.join(''));
const name = fc.constantFrom(
  ...['a', 'b', '\\u0061', '10', '9', '__proto__', '😀', '\uff5e', '],{', '\\"'].map((text) => `"${text}"`),
);
const scalar = fc.oneof(
  name,
  fc.constantFrom('0', '1.0', '-1e2', 'null', 'true'),
  fc.constantFrom('1', '2', '3', '4', '9007199254740993', '"\\ud83d"'),
);
const { object } = fc.letrec((tie) => ({
  value: spaced(fc.oneof({ maxDepth: 3 }, scalar, tie('array'), tie('object'))),
  array: fc.array(tie('value'), { maxLength: 4 }).map((items) => `[${items.join() || '     '}]`),
  object: fc
    .array(fc.tuple(spaced(name), tie('value')), { maxLength: 3 })
    .map((members) => `{${members.map((member) => member.join(':')).join() || '     '}}`),
}));
const pieceLength = fc.integer({ min: 1, max: 24 });
const runs = { numRuns: full ? 50_000 : 1500 };

function expectSameAsWhole(text, length) {
  const [whole, inPieces] = [parseServerMessage(text, Infinity), parseServerMessage(text, length)];
  expect(JSON.stringify(inPieces)).toBe(JSON.stringify(whole));
  if (!whole?.exact) return;
  const replaced = canonicalWith(inPieces.value, { a: undefined, b: '7' });
  expect(digestParts(replaced)).toBe(digestJson({ ...whole.value, a: undefined, b: 7 }));
}

test('pieces give the value, the exactness and the hash of the whole', () => {
  fc.assert(fc.property(spaced(object), pieceLength, expectSameAsWhole), runs);
});

test('pieces find every fault of syntax that the whole has', () => {
  const inserted = fc.constantFrom(
    '',
    ',',
    ',',
    ':',
    '[',
    ']',
    '{',
    '}',
    '"',
    '1',
    '[1,2,3,4]',
    '[1,2,3,]',
    '\u00a0',
  );
  fc.assert(
    fc.property(object, fc.nat(), fc.nat(1), inserted, pieceLength, (text, position, cut, insert, length) => {
      const at = position % (text.length + 1);
      expectSameAsWhole(text.slice(0, at) + insert + text.slice(at + cut), length);
    }),
    runs,
  );
});

test.each([255, 256])('%d arrays inside an object are as exact in pieces as whole', (depth) => {
  const text = `{"c":${'['.repeat(depth)}${']'.repeat(depth)}}`;
  expect(parseServerMessage(text, 8).exact).toBe(depth === 255);
  expectSameAsWhole(text, 8);
});
