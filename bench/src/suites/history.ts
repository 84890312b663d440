// What a long history costs: the same commands in a home after ten days of calls, and after a hundred.
import { execFile } from 'node:child_process';
import { cp, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { type Mandate, openHome } from '@actect/home';
import { copyLastCall } from '../copied-calls.js';
import { fetchThrough, makeCalls } from '../guarded-calls.js';
import {
  bytesIn,
  exactly,
  inTemporaryFolder,
  interleave,
  PEAK_MEGABYTES,
  type Row,
  ratio,
  type Suite,
  summarize,
} from '../harness.js';

interface Sample {
  /** Of the processor, on all threads, so that other work on the machine matters less. */
  seconds: number;
  megabytes: number;
  stdout: string;
}

const ACTECT = fileURLToPath(new URL('../../../apps/cli/bin/actect.js', import.meta.url));
const DAY_MS = 86_400_000;
const [SHORT_DAYS, LONG_DAYS] = [10, 100];

const REPORT_USAGE = `data:text/javascript,${encodeURIComponent(`${PEAK_MEGABYTES}
process.on('exit', () => {
  const { user, system } = process.cpuUsage();
  console.error(JSON.stringify({ seconds: (user + system) / 1e6, megabytes: peakMegabytes() }));
});`)}`;

const START_GUARD = `
const [dir, entry] = process.argv.slice(1);
const home = await (await import(entry)).openHome({ dir });
await home.guard();
await home.close();`;

/** Anything else on stderr, such as a note that the index was not used, fails the run. */
async function run(...args: string[]): Promise<Sample> {
  const { stdout, stderr } = await promisify(execFile)(process.execPath, ['--import', REPORT_USAGE, ...args]);
  return { ...JSON.parse(stderr), stdout };
}

const actect = (dir: string, ...args: string[]) => run(ACTECT, '--home', dir, ...args);

/** By a clock that begins a hundred days ago. Each stretch of copied calls begins and ends with a real one. */
async function writeHomes(folder: string, callsADay: number, segmentSize: number) {
  const [short, long, mandateFile] = ['short', 'long', 'five.act'].map((name) => join(folder, name)) as [
    string,
    string,
    string,
  ];
  const realNow = Date.now;
  let lagMs = (LONG_DAYS + 1) * DAY_MS;
  Date.now = () => realNow() - lagMs;
  const began = Date.now();

  async function call(mandate: Mandate, calls: number) {
    const home = await openHome({ dir: long });
    const signer = await home.signer(mandate, { fetch: fetchThrough(await home.guard()) });
    await makeCalls(() => signer, calls);
    await home.close();
  }
  async function callFor(mandate: Mandate, days: number) {
    await call(mandate, 1);
    const copying = { calls: days * callsADay - 2, secondsApart: DAY_MS / 1000 / callsADay, segmentSize };
    const end = await copyLastCall(long, copying);
    lagMs = realNow() - 1000 * end;
    await call(mandate, 1);
  }
  const home = await openHome({ dir: long, create: true });
  await writeFile(join(long, 'actect.yaml'), `segment_size: ${segmentSize}\nservers:\n`);
  await promisify(execFile)(process.execPath, [ACTECT, '--home', long, 'apply', '--yes']);
  const tools = { read: { args: { path: { subpath: '/docs' } } } };
  const policy = {
    version: 1,
    ttl: '200d',
    max_calls: LONG_DAYS * callsADay,
    rate: { calls: callsADay, seconds: 60 },
    tools,
  };
  const [five, main] = [await home.grant({ to: 'agent', policy }), await home.grant({ to: 'agent', policy })];
  await home.close();
  await writeFile(mandateFile, five.token);
  await call(five, 5);
  await callFor(main, SHORT_DAYS);
  await cp(long, short, { recursive: true });
  await callFor(main, LONG_DAYS - SHORT_DAYS);
  Date.now = realNow;
  const [since, until] = [5, 6].map((day) => new Date(began + day * DAY_MS).toISOString()) as [
    string,
    string,
  ];
  return { short, long, mandateFile, day: ['--since', since, '--until', until] };
}

function verified({ stdout }: Sample): number {
  const { status, counts } = JSON.parse(stdout);
  if (status !== 'verified') throw new Error(`the evidence is ${status}`);
  return counts.allowed;
}

async function measure(folder: string, callsADay: number, rounds: number): Promise<Row[]> {
  // The suite is about a home's files, and must not write to the database that this variable names.
  delete process.env.ACTECT_POSTGRES_URL;
  // With 10,000 calls a day, this is the 64 MB of the manual.
  const { short, long, mandateFile, day } = await writeHomes(folder, callsADay, 6400 * callsADay);
  const calls = LONG_DAYS * callsADay;
  const history = `${calls.toLocaleString('en')} calls`;
  const bundle = join(folder, 'out.bundle');
  const indexing = await actect(long, 'log', '--last', '10');
  const rows: Row[] = [
    {
      work: `Index ${history}`,
      measure: 'processor time of the first `log --last 10`',
      figure: exactly(indexing.seconds),
      unit: 's',
    },
    {
      work: `Index ${history}`,
      measure: 'size',
      figure: exactly((await bytesIn(long, 'index.db')) / 1e6),
      unit: 'MB',
    },
  ];

  const commands: Record<string, (dir: string) => Promise<Sample>> = {
    '`log --last 10`': (dir) => actect(dir, 'log', '--last', '10'),
    '`status`': (dir) => actect(dir, 'status'),
    "A guard's start": (dir) =>
      run('--input-type=module', '-e', START_GUARD, dir, import.meta.resolve('@actect/home')),
    '`export` of a five-call mandate': (dir) =>
      actect(dir, 'export', '--mandate', mandateFile, '--out', bundle),
    '`verify` of one day': (dir) => actect(dir, 'verify', '--json', ...day),
  };
  for (const [work, command] of Object.entries(commands)) {
    const samples = await interleave({ short: () => command(short), long: () => command(long) }, rounds);
    const seconds = (name: keyof typeof samples) => samples[name].map((sample) => sample.seconds);
    rows.push(
      { work, measure: `processor time after ${history}`, figure: summarize(seconds('long')), unit: 's' },
      {
        work,
        measure: 'that ÷ after a tenth as many',
        figure: ratio(seconds('long'), seconds('short')),
        unit: '×',
        target: { atMost: 1.5 },
      },
    );
  }
  if (verified(await actect(long, 'verify', '--json', bundle)) !== 5)
    throw new Error('the bundle lacks calls');

  await actect(long, 'export', ...day, '--out', bundle);
  const [ofDay, whole] = [
    await actect(long, 'verify', '--json', bundle),
    await actect(long, 'verify', '--json'),
  ];
  if (verified(whole) !== calls + 5) throw new Error('the audit did not count every call');
  const each = (sample: Sample) => exactly((sample.seconds * 1e6) / verified(sample));
  const work = `\`verify\` of ${history}`;
  return [
    ...rows,
    {
      work: "`verify` of one day's bundle",
      measure: 'processor time for each call',
      figure: each(ofDay),
      unit: 'µs',
    },
    { work, measure: 'processor time for each call', figure: each(whole), unit: 'µs' },
    { work, measure: 'peak memory', figure: exactly(whole.megabytes), unit: 'MB', target: { atMost: 400 } },
  ];
}

export const suite: Suite = {
  run: ({ quick }) => inTemporaryFolder((folder) => measure(folder, quick ? 100 : 10_000, quick ? 1 : 3)),
};
