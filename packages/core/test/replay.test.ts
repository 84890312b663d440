import fc from 'fast-check';
import { expect, test } from 'vitest';
import { MemoryReplayStore } from '../src/index.js';
import { codeOf } from './support/codes.js';

test.each(['short', 'long'.repeat(100)])('an id is refused through its expiry (%#)', (id) => {
  const store = new MemoryReplayStore();
  const claims = [
    [id, 10, 0],
    [`${id}!`, 10, 0],
    [id, 20, 10],
    [id, 20, 11],
  ];
  expect(claims.map((claim) => store.claim(...claim))).toEqual([true, true, false, true]);
});

test('a full store refuses new ids, still knows the old ones, and frees itself', () => {
  const store = new MemoryReplayStore({ maxEntries: 1 });
  store.claim('a', 10, 0);
  expect(codeOf(() => store.claim('b', 20, 10))).toBe('REPLAY_STORE_FULL');
  expect(store.claim('a', 10, 10)).toBe(false);
  expect(store.claim('b', 20, 11)).toBe(true);
});

test('no message is accepted twice, in whatever order the times arrive', () => {
  const claim = fc.record({ expiresAt: fc.nat(8), early: fc.constantFrom(0, 0.5, 1, 3, Number.NaN) });
  const property = fc.property(fc.array(claim), (claims) => {
    const store = new MemoryReplayStore();
    const accepted = claims.filter(({ expiresAt, early }) =>
      store.claim(`${expiresAt}`, expiresAt, expiresAt - early),
    );
    expect(new Set(accepted.map(({ expiresAt }) => expiresAt)).size).toBe(accepted.length);
  });
  fc.assert(property);
});
