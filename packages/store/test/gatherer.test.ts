import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { Gatherer } from '../src/state/gatherer.js';

beforeEach(() => void vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout'] }));
afterEach(() => void vi.useRealTimers());

async function turns() {
  for (let turn = 0; turn < 3; turn++) await new Promise(setImmediate);
}

/** Gives a function that begins a group of that many steps. */
function groups() {
  const waiting = [];
  const gatherer = new Gatherer(waiting);
  return async (steps) => {
    const group = {
      size: undefined,
      async add() {
        waiting.push('step');
        gatherer.stepArrived();
        await turns();
      },
    };
    waiting.push(...Array(steps).fill('step'));
    void gatherer.gather().then(() => {
      group.size = waiting.splice(0).length;
    });
    await turns();
    return group;
  };
}

test('a caller who is always alone never waits', async () => {
  const begin = groups();
  for (let call = 0; call < 5; call++) expect((await begin(1)).size).toBe(1);
});

test('a group waits to be as large as the last, and no longer', async () => {
  const begin = groups();
  expect((await begin(3)).size).toBe(3);
  const group = await begin(1);
  await group.add();
  expect(group.size).toBeUndefined();
  await group.add();
  expect(group.size).toBe(3);
  expect(vi.getTimerCount()).toBe(0);
});

test('after a burst, a lone caller waits 3 ms at most, and soon not at all', async () => {
  const begin = groups();
  await begin(16);
  let waits = 0;
  for (let group = await begin(1); group.size === undefined; group = await begin(1)) {
    vi.advanceTimersByTime(3);
    await turns();
    expect(group.size).toBe(1);
    expect(++waits).toBeLessThan(25);
  }
  expect(waits).toBeGreaterThan(0);
});
