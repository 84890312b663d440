import { expect, test } from 'vitest';
import { collect, get, increment, LATER, NOW, put, refuses, times } from './common.js';
import { expectOneHistory, storeContract } from './contract.js';
import { startProcess } from './processes.js';
import { replayContract } from './replay-contract.js';

/** What both databases add to the contract. `newPlace` gives somewhere new to open a store, and SQL on it. */
export function sqlContract(newPlace) {
  storeContract(() => newPlace().open());
  replayContract(newPlace);

  test('rows, id and order outlast the process', async () => {
    const { open, settings } = newPlace();
    const counter = await startProcess('counter.js', settings);
    const results = await counter.ask({ steps: 3 });
    await counter.kill();
    expectOneHistory([...results, await increment(await open())], 4);
  });

  test('processes that start together create one store and lose no update', async () => {
    const { settings } = newPlace();
    const counters = await times(4, () => startProcess('counter.js', settings));
    const results = await Promise.all(counters.map((counter) => counter.ask({ steps: 100 })));
    expectOneHistory(results.flat(), 400);
  });

  test('a newer schema is refused, at opening and by a store that is already open', async () => {
    const { open, sql } = newPlace();
    const store = await open();
    await sql('UPDATE state_head SET version = 3');
    await refuses(open(), 'STORE_VERSION');
    await refuses(increment(store), 'STORE_VERSION');
  });

  test('has version 2, which release 0.1.0 refuses, just while it holds a row under v2/', async () => {
    const { open, sql } = newPlace();
    const store = await open();
    // The tests' way into SQLite gives no rows, so a wrong version is made to show as a refusal.
    const expectVersion = async (version) => {
      await sql(`UPDATE state_head SET version = 3 WHERE version <> ${version}`);
      await increment(store);
    };
    await put(store, 'v2/a', 1);
    await put(store, 'v2/b', 1);
    await store.transact([], 0, (state) => state.delete('v2/a'));
    await expectVersion(2);
    await (await open()).transact([], 0, (state) => state.delete('v2/b'));
    await expectVersion(1);
    await refuses(expectVersion(2), 'STORE_VERSION');
  });

  test('damaged tables are refused, not taken for empty ones', async () => {
    const { open, sql } = newPlace();
    const store = await open();
    await increment(store);
    await sql(`UPDATE state SET value = '{'`);
    await refuses(increment(store), 'STORE_CORRUPT');
    await refuses(get(store, 'count'), 'STORE_CORRUPT');
    await sql('DELETE FROM state_head');
    await refuses(put(store, 'a', 1), 'STORE_CORRUPT');
    await refuses(open(), 'STORE_CORRUPT');
  });

  test.each([
    ['has gone backwards', 'UPDATE state_head SET last_order = 0'],
    ['has become another', `UPDATE state_head SET id = 'another'`],
  ])('a store that %s is refused, even once others have taken it further', async (_how, change) => {
    const { open, sql } = newPlace();
    const store = await open();
    await increment(store);
    await sql(change);
    await refuses(increment(store), 'STORE_REPLACED');
    const other = await open();
    await times(3, () => increment(other));
    await refuses(increment(store), 'STORE_REPLACED');
  });

  test('a failed write undoes its whole batch, and the next one works', async () => {
    const { open, sql } = newPlace();
    const store = await open();
    await sql('CREATE UNIQUE INDEX fault ON state (value)');
    await Promise.all(
      [increment(store), put(store, 'a', 1)].map((step) => refuses(step, 'STORE_UNAVAILABLE')),
    );
    await put(store, 'b', 2);
    expect(await collect(store.list('', NOW))).toEqual([{ key: 'b', value: 2 }]);
  });

  test('expired rows are swept in bounded portions, once the margin has passed', async () => {
    const { open, sql } = newPlace();
    const store = await open({ sweepMargin: 100 });
    const rowsAfterStepAt = async (now) => {
      await store.transact([], now, () => {});
      return (await sql('SELECT key FROM state')).length;
    };
    await times(300, (index) => put(store, `old/${index}`, 1, NOW));
    await put(store, 'live', 1, LATER);
    expect(await rowsAfterStepAt(NOW + 100)).toBe(301);
    for (const left of [173, 45, 1]) expect(await rowsAfterStepAt(NOW + 110)).toBe(left);
  });

  test('a caller whose clock is far ahead sweeps nothing that is live', async () => {
    const store = await newPlace().open();
    const now = Math.floor(Date.now() / 1000);
    await put(store, 'used', 1, now + 600);
    await store.transact([], now + 86_400, () => {});
    expect(await get(store, 'used', now)).toBe(1);
  });

  test('closing commits the steps that wait', async () => {
    const { open } = newPlace();
    const store = await open();
    await Promise.all([increment(store), increment(store), store.close(), store.close()]);
    expect(await get(await open(), 'count')).toBe(2);
  });

  test('bad options are refused', async () => {
    const { open } = newPlace();
    for (const options of [
      { timeoutMs: 0 },
      { timeoutMs: '1; --' },
      { timeoutMs: 2 ** 31 },
      { sweepMargin: -1 },
    ]) {
      await refuses(open(options), 'STORE_OPTIONS');
    }
  });
}
