import { readDuration } from '@actect/home/internal/durations';
import { expect, test } from 'vitest';

test('durations', () => {
  expect(['90', '1.5h', '1h 30m', '2w'].map(readDuration)).toEqual([90, 5400, 5400, 1_209_600]);
  expect(['', '-1h', '1M', '1h30', 'h'].map(readDuration)).toEqual(Array(5).fill(undefined));
});
