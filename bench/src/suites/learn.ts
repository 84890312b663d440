// What it costs to learn a policy from a home's kept calls, and to try it on them.
import { join } from 'node:path';
import { openHome } from '@actect/home';
import type { CallSigner } from '@actect/mcp-bind';
import { callTool, fetchThrough } from '../guarded-calls.js';
import {
  exactly,
  inTemporaryFolder,
  measureIn,
  PEAK_MEGABYTES,
  type Row,
  type Suite,
  timeEach,
} from '../harness.js';
import { CALLERS } from '../ledger-parts.js';

interface Sample {
  seconds: number;
  megabytes: number;
  output: string;
}

// A process of its own, so that its peak memory is its own.
const COMMAND = `
${PEAK_MEGABYTES}
const [entry, ...args] = process.argv.slice(1);
const { main } = await import(entry);
const write = process.stdout.write.bind(process.stdout);
let output = '';
process.stdout.write = (text) => Boolean((output += text));
if (await main(args)) throw new Error(output);
write(JSON.stringify({ seconds: process.uptime(), megabytes: peakMegabytes(), output }));
`;

/** Twenty tools, and hardly a value twice. */
function call(signer: CallSigner, id: number): Promise<string> {
  return callTool(signer, id, `tool_${id % 20}`, {
    path: `/srv/docs/part${id % 500}/${id}.md`,
    url: `https://host${id % 5}.example.org/${id}`,
    order: crypto.randomUUID(),
    text: `Some words about ${id}. `.repeat(20),
    lines: [{ sku: `A-${id}`, qty: id % 7 }],
  });
}

async function measure(folder: string, calls: number): Promise<Row[]> {
  // The suite is about a home's files, and must not write to the database that this variable names.
  delete process.env.ACTECT_POSTGRES_URL;
  const [dir, policy] = [join(folder, 'home'), join(folder, 'policy.yaml')];
  const home = await openHome({ dir, create: true });
  const mandate = await home.grant({ to: 'agent', policy: { version: 2, ttl: '1d' } });
  const guard = await home.guard({ mode: 'observe', keepRequestsFor: 24 * 3600 });
  const signer = await home.signer(mandate, { fetch: fetchThrough(guard) });
  await timeEach(calls, (id) => call(signer, id), CALLERS).finally(() => home.close());

  const entry = new URL('bundle/main.cjs', import.meta.resolve('actect/policy.schema.json')).href;
  const run = (...args: string[]) =>
    measureIn<Sample>(process.execPath, [
      '--input-type=module',
      '-e',
      COMMAND,
      entry,
      ...args,
      '--home',
      dir,
    ]);
  const samples = {
    learn: await run('learn', '--out', policy),
    try: await run('try', '--policy', policy, '--json'),
  };
  if (JSON.parse(samples.try.output).allowed !== calls)
    throw new Error(`the policy does not allow every call: ${samples.try.output}`);
  return Object.entries(samples).flatMap(([command, { seconds, megabytes }]) => {
    const work = `actect ${command}, on ${calls.toLocaleString('en')} kept calls`;
    return [
      { work, measure: 'time of the whole process', figure: exactly(seconds), unit: 's' },
      { work, measure: 'peak memory', figure: exactly(megabytes), unit: 'MB', target: { atMost: 300 } },
    ];
  });
}

export const suite: Suite = {
  run: ({ quick }) => inTemporaryFolder((folder) => measure(folder, quick ? 2000 : 100_000)),
};
