import fc from 'fast-check';
import { JEPFloat } from '../src/index.js';

const text = fc.oneof(
  fc.string({ unit: 'binary' }),
  fc.constantFrom('__proto__', '10', '2', '～', '😀', '", "', '\u2028'),
);

/** Any value that Python's `json` can write. */
export const pythonValue = fc.letrec((tie) => ({
  value: fc.oneof(
    { maxDepth: 3 },
    fc.constantFrom(null, true, false),
    fc.double(),
    fc.double({ min: -1e17, max: 1e17 }).map((value) => new JEPFloat(value)),
    fc.integer({ min: -25, max: 25 }).map((exponent) => new JEPFloat(Number(`1e${exponent}`))),
    fc.bigInt(),
    text,
    fc.array(tie('value'), { maxLength: 4 }),
    fc.array(fc.tuple(text, tie('value')), { maxLength: 4 }).map(Object.fromEntries),
  ),
})).value;

const TOKENS = [
  ...'{}[]",:\\ \n\r\t\0-+.0019eE=/\u2014\u0085\u001c\u2028\ufeff😀',
  ...[
    '\n\n',
    '\\u0041',
    '\\ud800',
    '1.0',
    '-0',
    'NaN',
    'null',
    'true',
    '""',
    '[]',
    '{}',
    '"x": 1, ',
    '"actor": "a", ',
  ],
];

/** The text after a few deletions, insertions and repeats. */
export function mutationsOf(original: string) {
  const position = fc.noBias(fc.nat(original.length));
  const edit = fc.tuple(position, fc.nat(4), fc.oneof(fc.constant(''), fc.constantFrom(...TOKENS), position));
  return fc.array(edit, { minLength: 1, maxLength: 3 }).map((edits) =>
    edits.reduce((result, [at, removed, inserted]) => {
      const added = typeof inserted === 'number' ? original.slice(inserted, inserted + 12) : inserted;
      return result.slice(0, at) + added + result.slice(at + removed);
    }, original),
  );
}
