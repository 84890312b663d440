// Hostile requests to a guarded server of our own, whose heap is capped.
import { join } from 'node:path';
import { assertLedgerHolds, Deployment } from '../calls/deployment.js';
import { createParties, type Parties } from '../calls/parties.js';
import {
  bytesIn,
  exactly,
  inTemporaryFolder,
  type Row,
  type Suite,
  summarize,
  timeEach,
} from '../harness.js';
import { hostileRequests, sendHostile } from '../load/hostile-requests.js';

const HEAP_MEGABYTES = 96;
const CALLS_PER_TURN = 100;

/** Sends each kind of request in turn, and gives how long its refusals took. */
async function sendWave(url: string, parties: Parties): Promise<Row[]> {
  const rows: Row[] = [];
  for (const request of await hostileRequests(url, parties)) {
    const { name, count, concurrency } = request;
    const times: number[] = [];
    await timeEach(count, async () => times.push(await sendHostile(new URL(url), request)), concurrency);
    const work = `${count.toLocaleString('en')} requests ${name}, ${concurrency} at once`;
    rows.push({ work, measure: 'time to refuse', figure: summarize(times), unit: 'ms' });
  }
  return rows;
}

async function run(folder: string): Promise<Row[]> {
  const parties = await createParties();
  const deployment = await Deployment.start({
    setup: 'stream',
    guard: { parties, storage: { folder } },
    serverFlags: [`--max-old-space-size=${HEAP_MEGABYTES}`],
  });
  const {
    server,
    urls: [url = ''],
  } = deployment;
  await deployment.warmUp();

  // An honest call that fails ends the client's process, and so the suite.
  const rates: number[] = [];
  let isOver = false;
  const callMeanwhile = async () => {
    while (!isOver) rates.push(1e6 / (await deployment.call(CALLS_PER_TURN)).time);
  };
  const wave = sendWave(url, parties).finally(() => {
    isOver = true;
  });
  const [refusals] = await Promise.all([wave, callMeanwhile()]);

  // Honest calls are meant to fill the ledger, so growth is measured over a second wave without them.
  const [memoryBefore, bytesBefore] = [await server.ask('memoryInUse'), await bytesIn(folder)];
  await sendWave(url, parties);
  const [memory, bytes] = [await server.ask('memoryInUse'), await bytesIn(folder)];
  await deployment.call(CALLS_PER_TURN);
  await deployment.stop();
  await assertLedgerHolds(join(folder, 'ledger.jsonl'), parties, rates.length * CALLS_PER_TURN);

  const work = 'Honest callers meanwhile';
  const second = 'A second wave';
  return [
    ...refusals,
    { work, measure: 'rate', figure: summarize(rates), unit: 'calls/s' },
    {
      work,
      measure: `lowest rate over ${CALLS_PER_TURN} calls`,
      figure: exactly(Math.min(...rates)),
      unit: 'calls/s',
    },
    {
      work: second,
      measure: 'growth of live memory',
      figure: exactly(memory.live - memoryBefore.live),
      unit: 'MB',
      target: { atMost: 2 },
    },
    // The overheard request, a summary of the refusals and their checkpoints are all that may be written.
    {
      work: second,
      measure: 'growth on disk',
      figure: exactly((bytes - bytesBefore) / 1000),
      unit: 'kB',
      target: { atMost: 20 },
    },
    {
      work: 'Both waves',
      measure: `peak resident memory, heap capped at ${HEAP_MEGABYTES} MB`,
      figure: exactly(memory.peak),
      unit: 'MB',
    },
  ];
}

export const suite: Suite = { long: true, run: () => inTemporaryFolder(run) };
