import { test } from 'vitest';
import { startFleet } from './support/fleet.js';
import { fleetContract, underLoad } from './support/fleet-contract.js';

fleetContract(() => ({}), { budget: 15 });

test('killing a guard under load loses no acknowledged event, and stops no other', async () => {
  const fleet = await startFleet({});
  await underLoad(fleet, async (progressAt) => {
    await fleet.kill(0);
    await progressAt(1, 2);
  });
  await fleet.audit();
});
