import { describe, expect, test } from 'vitest';
import { full } from '../../../test/full.js';
import { newSchema, noPostgres, useCluster } from './support/cluster.js';
import { times } from './support/common.js';
import { grant, startFleet, tally } from './support/fleet.js';
import { fleetContract, underLoad } from './support/fleet-contract.js';

describe.skipIf(noPostgres)('three guards on one PostgreSQL', () => {
  const cluster = useCluster();
  const newDatabase = () => ({ url: cluster.url, schema: newSchema() });

  fleetContract(newDatabase, { budget: full ? 100 : 15 });

  test('killing a replica and crashing the database under load loses no acknowledged event', async () => {
    const fleet = await startFleet(newDatabase());
    await underLoad(fleet, async (progressAt) => {
      await fleet.kill(0);
      await progressAt(1, 2);
      await cluster.crash();
      await cluster.start();
      await fleet.start(0);
      await progressAt(0, 1, 2);
    });
    await fleet.audit();
  });

  test('while the database is down no tool runs, and every replica resumes when it returns', async () => {
    const fleet = await startFleet(newDatabase());
    const chain = await grant();
    const callEverywhere = async () => tally(await times(3, (index) => fleet.call(chain, index)));
    expect(await callEverywhere()).toEqual({ ran: 3 });
    await cluster.crash();
    expect(await callEverywhere()).toEqual({ MCP_STORE_UNAVAILABLE: 3 });
    await cluster.start();
    expect(await callEverywhere()).toEqual({ ran: 3 });
    expect(fleet.runs()).toHaveLength(6);
    await fleet.audit();
  });
});
