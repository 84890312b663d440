// Hostile requests to a guarded server of our own, whose heap is capped.
import { join } from 'node:path';
import { openSqliteStore } from '@actect/store/sqlite';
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

/** Rows are counted and not bytes, since SQLite moves pages between its files at times of its own. */
async function storedKeys(folder: string): Promise<Set<string>> {
  const store = await openSqliteStore(join(folder, 'state.db'));
  const keys = new Set<string>();
  for await (const { key } of store.list('', 0)) keys.add(key);
  await store.close();
  return keys;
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
  const takeStock = async () => ({
    memory: await server.ask('memoryInUse'),
    ledgerBytes: await bytesIn(folder, 'ledger.jsonl'),
    keys: await storedKeys(folder),
  });
  const before = await takeStock();
  await sendWave(url, parties);
  const { memory, ledgerBytes, keys } = await takeStock();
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
      figure: exactly(memory.live - before.memory.live),
      unit: 'MB',
      target: { atMost: 2 },
    },
    // The overheard request, a summary of the refusals and their checkpoints are all that may be written.
    {
      work: second,
      measure: 'growth of the ledger',
      figure: exactly((ledgerBytes - before.ledgerBytes) / 1000),
      unit: 'kB',
      target: { atMost: 20 },
    },
    {
      work: second,
      measure: 'added to the store',
      figure: exactly([...keys].filter((key) => !before.keys.has(key)).length),
      unit: 'row',
      target: { atMost: 1 },
    },
    {
      work: 'Both waves',
      measure: `peak resident memory, heap capped at ${HEAP_MEGABYTES} MB`,
      figure: exactly(memory.peak),
      unit: 'MB',
    },
  ];
}

export const suite: Suite = { run: () => inTemporaryFolder(run) };
