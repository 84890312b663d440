// `tools/call` over HTTP with everything on, against the same client and server with nothing on.
import { join } from 'node:path';
import { assertLedgerHolds, type CallCost, Deployment, WARM_UP_CALLS } from '../calls/deployment.js';
import { createParties } from '../calls/parties.js';
import type { Setup } from '../calls/server.js';
import { inTemporaryFolder, interleave, type Row, ratio, type Suite, summarize } from '../harness.js';

const NAMES: Record<Setup, string> = {
  stream: 'SDK 1, sessions',
  json: 'SDK 1, sessions, JSON replies',
  stateless: 'SDK 2, stateless',
};

/** SDK 1 as it comes. The others show a faster and a slower server for comparison. */
const DEFAULT_SETUP: Setup = 'stream';

async function measure(setup: Setup, folder: string, quick: boolean): Promise<Row[]> {
  const [warmUpCalls, rounds, callsPerTurn] = quick ? [1600, 3, 240] : [WARM_UP_CALLS, 11, 400];
  const parties = await createParties();
  const [guarded, plain] = await Promise.all([
    Deployment.start({ setup, guard: { parties, storage: { folder } } }),
    Deployment.start({ setup }),
  ]);
  await Promise.all([guarded.call(warmUpCalls), plain.call(warmUpCalls)]);
  const costs = await interleave(
    { guarded: () => guarded.call(callsPerTurn), plain: () => plain.call(callsPerTurn) },
    rounds,
  );
  await Promise.all([guarded.stop(), plain.stop()]);
  await assertLedgerHolds(join(folder, 'ledger.jsonl'), parties, rounds * callsPerTurn);

  const work = `\`tools/call\`, ${NAMES[setup]}`;
  const times = (samples: CallCost[]) => samples.map(({ time }) => time);
  const details = (name: string, samples: CallCost[]): Row[] => [
    {
      work,
      measure: `${name} rate`,
      figure: summarize(samples.map(({ time }) => 1e6 / time)),
      unit: 'calls/s',
    },
    {
      work,
      measure: `${name} client CPU`,
      figure: summarize(samples.map((cost) => cost.clientCpu)),
      unit: 'µs',
    },
    {
      work,
      measure: `${name} server CPU`,
      figure: summarize(samples.map((cost) => cost.serverCpu)),
      unit: 'µs',
    },
  ];
  return [
    {
      work,
      measure: 'guarded rate ÷ unguarded',
      figure: ratio(times(costs.plain), times(costs.guarded)),
      unit: '×',
      target: setup === DEFAULT_SETUP ? { atLeast: 0.5 } : undefined,
    },
    ...details('guarded', costs.guarded),
    ...details('unguarded', costs.plain),
  ];
}

export const suite: Suite = {
  async run({ quick }) {
    const rows: Row[] = [];
    for (const setup of quick ? [DEFAULT_SETUP] : (Object.keys(NAMES) as Setup[])) {
      rows.push(...(await inTemporaryFolder((folder) => measure(setup, folder, quick))));
    }
    return rows;
  },
};
