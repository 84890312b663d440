import fc from 'fast-check';
import { expect, test } from 'vitest';
import { LineSplitter, OversizedLine } from '../src/stdio/lines.js';

test('lines come out the same wherever the chunks are cut', () => {
  const line = fc.string({ unit: fc.constantFrom('a', 'é', '😀', '{'), minLength: 1, maxLength: 20 });
  fc.assert(
    fc.property(fc.array(line), fc.integer({ min: 1, max: 9 }), (lines, size) => {
      const bytes = Buffer.from(lines.join('\n\r\n'));
      const splitter = new LineSplitter(24);
      const found = [];
      for (let start = 0; start < bytes.length; start += size)
        found.push(...splitter.push(bytes.subarray(start, start + size)));
      found.push(...splitter.flush());
      expect(found.map((item) => (item instanceof OversizedLine ? 'over' : item.toString()))).toEqual(
        lines.map((text) => (Buffer.byteLength(text) > 24 ? 'over' : text)),
      );
    }),
  );
});

test('a byte order mark is no part of a line', () => {
  expect(new LineSplitter(24).push(Buffer.from('\ufeff{}\n\ufeff\r\n')).map(String)).toEqual(['{}']);
});

test.each([
  ['{"jsonrpc":"2.0","id":7,"params":"…"}', 7],
  ['{"params":"…","jsonrpc":"2.0","id":"a b"}', 'a b'],
  ['{"params":{"text":"…","id":7}}', undefined],
])('an oversized %s has the id %s', (text, id) => {
  const [line] = new LineSplitter(1000).push(Buffer.from(`${text.replace('…', 'x'.repeat(2000))}\n`));
  expect(line.id).toBe(id);
});
