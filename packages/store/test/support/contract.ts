import fc from 'fast-check';
import { expect, test } from 'vitest';
import { collect, get, increment, LATER, NOW, put, refuses, times } from './common.js';

/** What every `GuardStore` must do. `open` gives a new, empty one. */
export function storeContract(open) {
  test('a step reads its own writes, and later steps read them too', async () => {
    const store = await open();
    const seen = await store.transact(['a'], NOW, (state) => {
      const before = state.get('a');
      state.set('a', 1, LATER);
      const after = state.get('a');
      state.delete('a');
      state.set('unnamed', 2, LATER);
      return [before, after, state.get('a')];
    });
    expect(seen).toEqual([undefined, 1, undefined]);
    expect(await store.read(['a', 'unnamed'], NOW)).toEqual(new Map([['unnamed', 2]]));
    expect(await store.read([], NOW)).toEqual(new Map());
  });

  test('a row lives through its expiry time and no longer', async () => {
    const store = await open();
    await put(store, 'a', 1, NOW + 0.5);
    await put(store, 'forever', 1, Number.POSITIVE_INFINITY);
    for (const [now, value] of [
      [NOW + 0.5, 1],
      [NOW + 0.75, undefined],
    ]) {
      expect(await get(store, 'a', now)).toBe(value);
      expect(await store.transact(['a'], now, (state) => state.get('a'))).toBe(value);
      expect(await collect(store.list('a', now))).toEqual(value ? [{ key: 'a', value }] : []);
    }
    expect(await get(store, 'forever', 1e15)).toBe(1);
  });

  test('a step cannot read a key that it did not name, even if its neighbour did', async () => {
    const store = await open();
    const neighbour = increment(store);
    await refuses(
      store.transact([], NOW, (state) => state.get('count')),
      'STORE_KEY_NOT_NAMED',
    );
    expect((await neighbour).count).toBe(1);
  });

  test('a row that cannot be stored fails its own step only', async () => {
    const store = await open();
    const neighbour = increment(store);
    const steps = [
      ...['', 'é', 'a\0', 'k'.repeat(1025)].flatMap((key) => [
        put(store, key, 1),
        get(store, key),
        store.transact([], NOW, (state) => state.delete(key)),
      ]),
      put(store, 'a', undefined),
      put(store, 'a', 1, Number.NaN),
    ];
    await Promise.all(steps.map((step) => refuses(step, 'STORE_ROW_INVALID')));
    expect((await neighbour).count).toBe(1);
  });

  test('a time that is no number is refused', async () => {
    await refuses(get(await open(), 'a', Number.NaN), 'STORE_OPTIONS');
  });

  test('a closed store refuses everything', async () => {
    const store = await open();
    await store.close();
    await refuses(increment(store), 'STORE_CLOSED');
    await refuses(get(store, 'count'), 'STORE_CLOSED');
    await refuses(collect(store.list('', NOW)), 'STORE_CLOSED');
  });

  test('a step that throws writes nothing and spares the steps around it', async () => {
    const store = await open();
    const error = new RangeError('from the step');
    const failing = (state) => {
      state.set('count', 100, LATER);
      state.set('other', 1, LATER);
      throw error;
    };
    const steps = [increment(store), store.transact([], NOW, failing), increment(store)];
    const [, second, third] = await Promise.allSettled(steps);
    expect(second.reason).toBe(error);
    expect(third.value.count).toBe(2);
    expect(await store.read(['count', 'other'], NOW)).toEqual(new Map([['count', 2]]));
  });

  test('racing steps run one at a time, in a rising order', async () => {
    const store = await open();
    expectOneHistory(await times(1500, () => increment(store)), 1500);
  });

  test('each store has an id of its own', async () => {
    const [first, second] = await times(2, async () => increment(await open()));
    expect(first.storeId).not.toBe(second.storeId);
  });

  test('keys and values come back exactly', async () => {
    const store = await open();
    const keys = [
      'NULL',
      ' ',
      '~',
      'A',
      'a',
      'a ',
      '1',
      '1.0',
      `'); --`,
      '"',
      '\\',
      '{a,b}',
      '%',
      'k'.repeat(1024),
    ];
    const values = [null, false, 0, '', '\0\n\r\ud800é😀\\"', 1e21, 0.1, [[]], { b: 1, a: { '': null } }];
    const rows = keys.map((key, index) => [key, values[index % values.length]]);
    await Promise.all(rows.map(([key, value]) => put(store, key, value)));
    const read = await store.transact(keys, NOW, (state) => keys.map((key) => [key, state.get(key)]));
    expect(JSON.stringify(read)).toBe(JSON.stringify(rows));
    expect(await store.read(keys, NOW)).toEqual(new Map(rows));
  });

  test('a 16 MiB value is stored, listed and deleted beside small ones', async () => {
    const store = await open();
    const body = '{"k":"0123456é"}'.repeat(1024 * 1024);
    const [before, , after] = await Promise.all([
      increment(store),
      put(store, 'body', body),
      increment(store),
    ]);
    expectOneHistory([before, after], 2);
    const listed = await collect(store.list('body', NOW));
    expect(listed.map(({ value }) => value === body)).toEqual([true]);
    await store.transact([], NOW, (state) => state.delete('body'));
    expect(await get(store, 'body')).toBeUndefined();
  });

  test('list gives each row under a literal prefix once', async () => {
    const store = await open();
    const wanted = ['a_%', 'a_% ', 'a_%~~', ...Array.from({ length: 600 }, (_, index) => `a_%${index}`)];
    const others = ['a_', 'ab%1', 'A_%1', 'a_&', 'b'];
    await Promise.all([...wanted, ...others].map((key) => put(store, key, key)));
    const keysUnder = async (prefix) => (await collect(store.list(prefix, NOW))).map(({ key }) => key).sort();
    expect(await keysUnder('a_%')).toEqual(wanted.toSorted());
    expect(await keysUnder('')).toEqual([...wanted, ...others].sort());
  });

  test('any steps, however they are batched, act as if run in turn on a map', async () => {
    const store = await open();
    const write = fc.record({
      name: fc.constantFrom('a', 'b', 'c'),
      value: fc.option(fc.string({ maxLength: 100, size: 'max' }), { nil: undefined, freq: 3 }),
      expiresAt: fc.integer({ min: NOW - 1, max: NOW + 2 }),
    });
    const step = fc.record({
      writes: fc.array(write, { maxLength: 3 }),
      late: fc.nat(2),
      throws: fc.boolean(),
    });
    let runs = 0;
    const property = fc.asyncProperty(fc.array(fc.array(step), { maxLength: 4 }), async (batches) => {
      const prefix = `${++runs}/`;
      const keys = ['a', 'b', 'c'].map((name) => prefix + name);
      const model = new Map();
      const check = async ({ writes, late, throws }) => {
        const live = (row) => (row?.expiresAt >= NOW + late ? row.value : undefined);
        const expected = keys.map((key) => live(model.get(key)));
        if (!throws) for (const row of writes) model.set(prefix + row.name, row);
        const running = store.transact(keys, NOW + late, (state) => {
          const seen = keys.map((key) => state.get(key));
          for (const { name, value, expiresAt } of writes) {
            if (value === undefined) state.delete(prefix + name);
            else state.set(prefix + name, value, expiresAt);
          }
          if (throws) throw seen;
          return seen;
        });
        await expect(running)[throws ? 'rejects' : 'resolves'].toEqual(expected);
      };
      for (const batch of batches) await Promise.all(batch.map(check));
    });
    await fc.assert(property, { numRuns: 40 });
  });
}

/** The increments counted 1 to `count` in one store, and their order agrees. */
export function expectOneHistory(results, count) {
  const inOrder = results.toSorted((left, right) => left.order - right.order);
  expect(inOrder.map((result) => result.count)).toEqual(
    Array.from({ length: count }, (_, index) => index + 1),
  );
  expect(new Set(results.map((result) => result.order)).size).toBe(count);
  expect(new Set(results.map((result) => result.storeId)).size).toBe(1);
}
