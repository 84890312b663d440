// 200,000 guarded calls through one server: does it grow, does it slow down, and does its ledger verify?
import { join } from 'node:path';
import { assertLedgerHolds, Deployment, WARM_UP_CALLS } from '../calls/deployment.js';
import { createParties } from '../calls/parties.js';
import { bytesIn, exactly, inTemporaryFolder, type Row, ratio, type Suite, summarize } from '../harness.js';

const TURNS_IN_A_TENTH = 10;
/** Turns of the unguarded pair are short: they only show how fast the machine is at that moment. */
const REFERENCE_CALLS = 400;

async function run(folder: string, calls: number): Promise<Row[]> {
  const parties = await createParties();
  const guarded = await Deployment.start({ setup: 'stream', guard: { parties, storage: { folder } } });
  const plain = await Deployment.start({ setup: 'stream' });
  const callsPerTurn = calls / 10 / TURNS_IN_A_TENTH;
  const pair = { guarded: () => guarded.call(callsPerTurn), plain: () => plain.call(REFERENCE_CALLS) };

  const measureTenth = async (isCompared: boolean) => {
    const times = { guarded: [] as number[], plain: [] as number[] };
    for (let turn = 0; turn < TURNS_IN_A_TENTH; turn++) {
      times.guarded.push((await pair.guarded()).time);
      if (isCompared) times.plain.push((await pair.plain()).time);
    }
    return {
      times,
      server: await guarded.server.ask('memoryInUse'),
      client: await guarded.client.ask('memoryInUse'),
    };
  };
  await Promise.all([guarded.warmUp(), plain.warmUp()]);
  const first = await measureTenth(true);
  for (let tenth = 2; tenth < 10; tenth++) await measureTenth(false);
  const last = await measureTenth(true);
  await Promise.all([guarded.stop(), plain.stop()]);
  await assertLedgerHolds(join(folder, 'ledger.jsonl'), parties, calls);

  const work = `${calls.toLocaleString('en')} guarded calls`;
  const rates = (times: number[]) => summarize(times.map((time) => 1e6 / time));
  const relative = ({ times }: typeof first) => ratio(times.plain, times.guarded).median;
  const growth = (side: 'server' | 'client'): Row => ({
    work,
    measure: `${side}'s live memory, last tenth less first`,
    figure: exactly(last[side].live - first[side].live),
    unit: 'MB',
    target: { atMost: 5 },
  });
  return [
    { work, measure: 'rate in the first tenth', figure: rates(first.times.guarded), unit: 'calls/s' },
    { work, measure: 'rate in the last tenth', figure: rates(last.times.guarded), unit: 'calls/s' },
    {
      work,
      measure: 'last ÷ first, each against the unguarded pair',
      figure: exactly(relative(last) / relative(first)),
      unit: '×',
      target: { atLeast: 0.9 },
    },
    growth('server'),
    growth('client'),
    {
      work,
      measure: "server's resident memory, first tenth",
      figure: exactly(first.server.resident),
      unit: 'MB',
    },
    {
      work,
      measure: "server's resident memory, last tenth",
      figure: exactly(last.server.resident),
      unit: 'MB',
    },
    {
      work,
      measure: 'disk for each call',
      figure: exactly((await bytesIn(folder)) / (calls + WARM_UP_CALLS)),
      unit: 'bytes',
    },
  ];
}

export const suite: Suite = {
  run: ({ quick }) => inTemporaryFolder((folder) => run(folder, quick ? 20_000 : 200_000)),
};
