// What it costs to lose a home's store: the next process makes it again from the whole ledger.
import { rm, stat } from 'node:fs/promises';
import { join } from 'node:path';
import { type Mandate, openHome } from '@actect/home';
import { type CallSigner, refusalOf } from '@actect/mcp-bind';
import { callRead, fetchThrough, makeCalls } from '../guarded-calls.js';
import {
  exactly,
  inTemporaryFolder,
  measureIn,
  PEAK_MEGABYTES,
  type Row,
  type Suite,
  summarize,
} from '../harness.js';

interface Sample {
  seconds: number;
  megabytes: number;
}

// A process of its own, so that its peak memory is its own. It does what `actect pending` does.
const REBUILD = `
${PEAK_MEGABYTES}
const [dir, entry] = process.argv.slice(1);
const { openHome } = await import(entry);
const notes = [];
const home = await openHome({ dir, onNote: (note) => notes.push(note) });
await home.pending();
await home.close();
if (!notes.some((note) => note.includes('rebuilt from the ledger'))) throw new Error('nothing was rebuilt');
console.log(JSON.stringify({ seconds: process.uptime(), megabytes: peakMegabytes() }));
`;

async function withSigners<Result>(
  dir: string,
  mandate: Mandate,
  use: (newSigner: () => Promise<CallSigner>) => Promise<Result>,
) {
  const home = await openHome({ dir });
  try {
    const fetch = fetchThrough(await home.guard());
    return await use(() => home.signer(mandate, { fetch }));
  } finally {
    await home.close();
  }
}

async function measure(dir: string, calls: number, rounds: number): Promise<Row[]> {
  // The suite is about a home's files, and must not write to the database that this variable names.
  delete process.env.ACTECT_POSTGRES_URL;
  const home = await openHome({ dir, create: true });
  const tools = { read: { args: { path: { subpath: '/docs' } } } };
  const policy = { version: 1, ttl: '1d', max_calls: calls, rate: { calls: 2 * calls, seconds: 60 }, tools };
  const mandate = await home.grant({ to: 'agent', policy });
  await withSigners(dir, mandate, (newSigner) => makeCalls(newSigner, calls));

  const samples: Sample[] = [];
  while (samples.length < rounds) {
    await rm(join(dir, 'state.db'));
    const args = ['--input-type=module', '-e', REBUILD, dir, import.meta.resolve('@actect/home')];
    samples.push(await measureIn<Sample>(process.execPath, args));
    const reply = await withSigners(dir, mandate, async (newSigner) => callRead(await newSigner(), calls));
    if (refusalOf(JSON.parse(reply).result)?.code !== 'MCP_BUDGET_SPENT') {
      throw new Error(`the rebuilt store forgot that the budget is spent: ${reply}`);
    }
  }

  const work = `Rebuild from ${calls.toLocaleString('en')} guarded calls`;
  const { size } = await stat(join(dir, 'ledger.jsonl'));
  const figureOf = (name: keyof Sample) => summarize(samples.map((sample) => sample[name]));
  return [
    { work, measure: 'size of the ledger', figure: exactly(size / 1e6), unit: 'MB' },
    { work, measure: 'time of the whole process', figure: figureOf('seconds'), unit: 's' },
    { work, measure: 'peak memory', figure: figureOf('megabytes'), unit: 'MB', target: { atMost: 200 } },
  ];
}

export const suite: Suite = {
  run: ({ quick }) => inTemporaryFolder((folder) => measure(folder, quick ? 2000 : 100_000, quick ? 1 : 3)),
};
