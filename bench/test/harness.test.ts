import { expect, test } from 'vitest';
import { interleave, missesTarget, ratio } from '../src/harness.js';

test('contenders take turns to go first, and the warm-up round is dropped', async () => {
  let turn = 0;
  const take = async () => turn++;
  expect(await interleave({ a: take, b: take }, 2)).toEqual({ a: [3, 4], b: [2, 5] });
});

test('a ratio pairs the samples of one round', () => {
  expect(ratio([2, 30, 400], [1, 10, 100])).toEqual({ median: 3, low: 2.5, high: 3.5 });
});

test.each([
  [1.2, { atMost: 1.25 }, false],
  [1.3, { atMost: 1.25 }, true],
  [0.4, { atLeast: 0.5 }, true],
  [Number.NaN, { atLeast: 0.5 }, true],
])('a median of %d against %o misses: %s', (median, target, missed) => {
  expect(missesTarget({ figure: { median }, target })).toBe(missed);
});
