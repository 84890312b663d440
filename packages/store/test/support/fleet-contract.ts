import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { eventually, times } from './common.js';
import { delegate, grant, startFleet, tally } from './fleet.js';

/** What three guard processes must do when they share a store. `newDatabase` says where it is. */
export function fleetContract(newDatabase, { budget }) {
  test('a request sent to all three runs once, and never again after they are killed and restarted', async () => {
    const fleet = await startFleet(newDatabase());
    const chain = await grant();
    const requests = await times(10, () => fleet.capture(chain));
    for (const send of requests)
      expect(tally(await times(3, send))).toEqual({ ran: 1, MCP_NOT_AUTHENTICATED: 2 });

    const unsent = await fleet.capture(chain);
    await times(3, (index) => fleet.kill(index));
    await fleet.start(0);
    expect(tally(await times(10, (index) => requests[index](0)))).toEqual({ MCP_NOT_AUTHENTICATED: 10 });
    expect(await unsent(0)).toBe('ran');
    expect(fleet.runs()).toHaveLength(11);
    expect(await fleet.audit()).toHaveLength(11);
  });

  const race = `of ${10 * budget} racing calls against a budget of ${budget}, exactly ${budget} run`;
  test(race, { timeout: 180_000 }, async () => {
    const fleet = await startFleet(newDatabase());
    const parent = await grant({ limits: { max_calls: budget }, maxDepth: 1 });
    const chains = [parent, await delegate(parent)];
    // The first wave alone is twice the budget.
    const outcomes = await times(2 * budget, async (caller) => {
      const own = [];
      while (own.length < 5) own.push(await fleet.call(chains[caller % 2], caller % 3));
      return own;
    });
    expect(tally(outcomes.flat())).toEqual({ ran: budget, MCP_BUDGET_SPENT: 9 * budget });
    expect([fleet.runs().length, fleet.receipts.length]).toEqual([budget, 10 * budget]);
    const inOrder = (await fleet.audit()).sort((left, right) => left.order - right.order);
    expect(inOrder.map(({ verdict }) => verdict)).toEqual([
      ...Array(budget).fill('allowed'),
      ...Array(9 * budget).fill('refused'),
    ]);
  });

  test('a revocation holds everywhere at the next call, and an approval is used once', async () => {
    const fleet = await startFleet(newDatabase());
    const parent = await grant({ maxDepth: 1 });
    const chains = [parent, await delegate(parent)];
    const callEverywhere = async () =>
      tally(await times(6, (index) => fleet.call(chains[index % 2], index % 3)));
    expect(await callEverywhere()).toEqual({ ran: 6 });
    await fleet.revoke(parent);
    expect(await callEverywhere()).toEqual({ MCP_MANDATE_REVOKED: 6 });

    const overseen = await grant({ oversight: { requires_approval_for: ['mcp.work'] } });
    expect(await fleet.call(overseen, 0)).toBe('MCP_APPROVAL_PENDING');
    await fleet.approve();
    expect(tally(await times(3, (index) => fleet.call(overseen, index)))).toEqual({
      ran: 1,
      MCP_APPROVAL_PENDING: 2,
    });
    expect(fleet.runs()).toHaveLength(7);
    await fleet.audit();
  });
}

/** Keeps twelve callers busy while `disturb` runs. It gets a way to wait until the given replicas have served more. */
export async function underLoad(fleet, disturb) {
  const chain = await grant();
  const served = [0, 0, 0];
  let running = true;
  const callers = times(12, async (caller) => {
    while (running) {
      const outcome = await fleet.call(chain, caller % 3).catch(() => 'unreachable');
      if (outcome === 'ran') served[caller % 3]++;
      else await sleep(20);
    }
  });
  const progressAt = (...replicas) => {
    const before = [...served];
    return eventually(() =>
      expect(replicas.filter((index) => served[index] < before[index] + 10)).toEqual([]),
    );
  };
  try {
    await progressAt(0, 1, 2);
    await disturb(progressAt);
  } finally {
    running = false;
    await callers;
  }
  expect(fleet.receipts.length).toBeGreaterThanOrEqual(served[0] + served[1] + served[2]);
}
