// `tools/call` over HTTP with everything on, against the same client and server with nothing on.
import { join } from 'node:path';
import { assertLedgerHolds, type CallCost, Deployment, WARM_UP_CALLS } from '../calls/deployment.js';
import { createHomeParties, createParties } from '../calls/parties.js';
import type { Setup } from '../calls/server.js';
import { inTemporaryFolder, interleave, type Row, ratio, type Suite, summarize } from '../harness.js';

interface Pair {
  name: string;
  setup: Setup;
  /** Whether the guard is a home's, whose store needs no flush of its own. */
  inHome?: boolean;
}

/** The target is for the first, which is SDK 1 as it comes. The others are for comparison. */
const PAIRS: Pair[] = [
  { name: 'SDK 1, sessions', setup: 'stream' },
  { name: "SDK 1, sessions, a home's guard", setup: 'stream', inHome: true },
  { name: 'SDK 1, sessions, JSON replies', setup: 'json' },
  { name: 'SDK 2, stateless', setup: 'stateless' },
];

async function measure(pair: Pair, folder: string, quick: boolean): Promise<Row[]> {
  const { setup, inHome } = pair;
  const [warmUpCalls, rounds, callsPerTurn] = quick ? [1600, 3, 240] : [WARM_UP_CALLS, 11, 400];
  const parties = await (inHome ? createHomeParties(folder) : createParties());
  const [guarded, plain] = await Promise.all([
    Deployment.start({ setup, guard: { parties, storage: inHome ? { home: folder } : { folder } } }),
    Deployment.start({ setup }),
  ]);
  await Promise.all([guarded.call(warmUpCalls), plain.call(warmUpCalls)]);
  const costs = await interleave(
    { guarded: () => guarded.call(callsPerTurn), plain: () => plain.call(callsPerTurn) },
    rounds,
  );
  await Promise.all([guarded.stop(), plain.stop()]);
  await assertLedgerHolds(join(folder, 'ledger.jsonl'), parties, rounds * callsPerTurn);

  const work = `\`tools/call\`, ${pair.name}`;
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
      target: pair === PAIRS[0] ? { atLeast: 0.5 } : undefined,
    },
    ...details('guarded', costs.guarded),
    ...details('unguarded', costs.plain),
  ];
}

export const suite: Suite = {
  async run({ quick }) {
    const rows: Row[] = [];
    for (const pair of quick ? PAIRS.slice(0, 1) : PAIRS) {
      rows.push(...(await inTemporaryFolder((folder) => measure(pair, folder, quick))));
    }
    return rows;
  },
};
