import { expect, test } from 'vitest';
import { interleave, ratio, verdictOn } from '../src/harness.js';

test('contenders take turns to go first, and the warm-up round is dropped', async () => {
  let turn = 0;
  const take = async () => turn++;
  expect(await interleave({ a: take, b: take }, 2)).toEqual({ a: [3, 4], b: [2, 5] });
});

test('a ratio pairs the samples of one round', () => {
  expect(ratio([2, 30, 400], [1, 10, 100])).toEqual({ median: 3, low: 2.5, high: 3.5 });
});

test.each([
  [1.1, 1.25, { atMost: 1.25 }, 'met'],
  [1.2, 1.4, { atMost: 1.25 }, 'too close to call'],
  [1.3, 1.4, { atMost: 1.25 }, 'MISSED'],
  [0.5, 0.6, { atLeast: 0.5 }, 'met'],
  [0.3, 0.55, { atLeast: 0.5 }, 'too close to call'],
  [0.3, 0.4, { atLeast: 0.5 }, 'MISSED'],
  [Number.NaN, Number.NaN, { atLeast: 0.5 }, 'MISSED'],
  [1, 2, undefined, undefined],
])('quartiles of %d to %d against %o: %s', (low, high, target, verdict) => {
  expect(verdictOn({ figure: { median: (low + high) / 2, low, high }, target })).toBe(verdict);
});
