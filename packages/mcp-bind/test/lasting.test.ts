// What a guard decided in its store must still be true when the tool starts.

import { ActectError } from '@actect/core';
import { Projection } from '@actect/guard/internal';
import { describe, expect, onTestFinished, test } from 'vitest';
import { MemoryStore, signDirective } from '../src/index.js';
import { codeOf, createWorld, evidenceIn, keys, openLedger, toolCall } from './world.js';

const isDecision = (events) => events[0].metadata?.actect.kind === 'decision';

/** Runs `meanwhile` once, between a call's step and its tool. */
function stopAt(moment, { store, ledger }, meanwhile) {
  const [target, method] = moment === 'after its step' ? [store, 'transact'] : [ledger, 'appendGroup'];
  const original = target[method].bind(target);
  target[method] = async (...args) => {
    const result = await original(...args);
    if (method === 'transact' || isDecision(args[0])) {
      target[method] = original;
      await meanwhile();
    }
    return result;
  };
}

describe.each(['after its step', 'after its decision'])('a guard that is stopped %s', (moment) => {
  test.each([
    ['revoked', 'MCP_MANDATE_REVOKED', 40],
    ['expired', 'ACT_EXPIRED', 4000],
    ['paused', 'MCP_PAUSED', 40],
  ])('starts no tool under a mandate that has been %s meanwhile', async (how, code, seconds) => {
    const world = await createWorld();
    const mandate = await world.grant(['mcp.echo'], { lifetime: 3600 });
    stopAt(moment, world, async () => {
      if (how === 'revoked') await world.revoke(mandate);
      const pausing = { iss: 'operator', audience: 'server', now: world.clock() };
      if (how === 'paused')
        await world.overseer.submitDirective(
          await signDirective({ directive: 'pause' }, keys.operator, pausing),
        );
      world.time.offset += seconds;
    });
    const reply = await world.client(mandate, { keys: 'unchecked' })(toolCall('echo'));
    expect([codeOf(reply), ...world.errors]).toContain(code);
    expect(world.served).toEqual([]);
  });

  test('starts the tool if the mandate still stands', async () => {
    const world = await createWorld();
    stopAt(moment, world, () => (world.time.offset += 40));
    expect(codeOf(await world.client(await world.grant(['mcp.echo']))(toolCall('echo')))).toBe('ran');
  });
});

test('while the disk is full, retries are not charged', async () => {
  const world = await createWorld();
  const send = world.client(await world.grant(['mcp.echo'], { limits: { max_calls: 3 } }));
  world.ledger.appendGroup = () => Promise.reject(new Error('ENOSPC'));
  for (let times = 0; times < 5; times++)
    expect(codeOf(await send(toolCall('echo')))).toBe('MCP_LEDGER_UNAVAILABLE');
  delete world.ledger.appendGroup;
  // The first call found the fault, after its step.
  for (const code of ['ran', 'ran', 'MCP_BUDGET_SPENT'])
    expect(codeOf(await send(toolCall('echo')))).toBe(code);
});

test('a step of a store that has been rebuilt since is not recorded, and its tool does not run', async () => {
  const archive = await openLedger();
  const store = renamable(new MemoryStore());
  const state = await Projection.open(archive, { openStore: async () => store });
  onTestFinished(() => state.close());
  const world = await createWorld({ store: state, ledger: state });
  const send = world.client(await world.grant(['mcp.echo'], { limits: { max_calls: 2 } }));
  expect(codeOf(await send(toolCall('echo')))).toBe('ran');

  stopAt('after its step', world, async () => {
    store.rows = new MemoryStore();
    await state.read([], world.clock());
  });
  expect(codeOf(await send(toolCall('echo')))).toBe('MCP_STORE_UNAVAILABLE');
  expect([world.served.length, (await evidenceIn(archive, 'decision')).length]).toEqual([1, 1]);
  for (const code of ['ran', 'MCP_BUDGET_SPENT']) expect(codeOf(await send(toolCall('echo')))).toBe(code);
});

/** Gives a store in memory the new id that a rebuild needs, and rows that a test can swap. */
function renamable(rows) {
  const ids = new WeakMap();
  const store = {
    rows,
    transact: (keys, now, step) =>
      store.rows.transact(keys, now, ({ storeId, ...state }) =>
        step({ ...state, storeId: ids.get(store.rows) ?? storeId, rename: (id) => ids.set(store.rows, id) }),
      ),
    read: (...args) => store.rows.read(...args),
    list: (...args) => store.rows.list(...args),
    close: () => store.rows.close(),
  };
  return store;
}

describe('a store is replaced if its damage first shows', () => {
  const damage = new ActectError('STORE_CORRUPT', 'it is damaged');
  const keysIn = async (state, now) => {
    const keys = [];
    for await (const { key } of state.list('v1/mandate/', now)) keys.push(key);
    return keys;
  };

  async function usedState() {
    const stores = [];
    const openStore = async ({ discard }) =>
      stores[stores.push(Object.assign(renamable(new MemoryStore()), { discard })) - 1];
    const state = await Projection.open(await openLedger(), { openStore });
    const world = await createWorld({ store: state, ledger: state });
    for (const max_calls of [1, 2, 3])
      await world.client(await world.grant(['mcp.echo'], { limits: { max_calls } }))(toolCall('echo'));
    return { state, stores, now: world.clock() };
  }

  test('in the middle of a list, which goes on', async () => {
    const { state, stores, now } = await usedState();
    const whole = await keysIn(state, now);
    expect(whole).toHaveLength(3);
    const list = stores[0].list.bind(stores[0]);
    stores[0].list = async function* (...args) {
      yield (
        await list(...args)
          [Symbol.asyncIterator]()
          .next()
      ).value;
      throw damage;
    };
    expect(await keysIn(state, now)).toEqual(whole);
    await state.close();
    expect(stores.map(({ discard }) => discard)).toEqual([false, true]);
  });

  test('when it is closed', async () => {
    const { state, stores } = await usedState();
    stores[0].close = () => Promise.reject(damage);
    await state.close();
    expect(stores.map(({ discard }) => discard)).toEqual([false, true]);
  });
});
