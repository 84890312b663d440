import { parseArgs } from 'node:util';
import { printable } from '@actect/core';
import { EXTERNAL_RUNNERS, SUITES } from '../registry.js';
import { Adapter } from './adapter.js';
import { runExternal } from './external.js';
import { builtIn } from './implementation.js';
import { type Result, runVectors } from './judge.js';
import { count, formatReport } from './report.js';

const USAGE = `Usage: actect-conformance [options]

Runs the conformance vectors against the actect packages.

  --adapter COMMAND  run them against another implementation, through this shell command
  --timeout SECONDS  how long the adapter may take over one case (default 60)
  --external DIR     run the outside test data in DIR instead of the vectors
  --suite NAME       run only this suite, or this subfolder of DIR; may be repeated
  --verbose          list every case, with the reason for each that is unsupported
  --json             print the results as JSON

Suites: ${Object.keys(SUITES).join(', ')}
Exit status: 0 if some case passed and none failed, 1 otherwise, 2 for bad usage or unreadable input.`;

const OPTIONS = {
  adapter: { type: 'string' },
  timeout: { type: 'string', default: '60' },
  external: { type: 'string' },
  suite: { type: 'string', multiple: true },
  verbose: { type: 'boolean' },
  json: { type: 'boolean' },
  help: { type: 'boolean', short: 'h' },
} as const;

// `pnpm conformance -- --suite ect` passes the separator on.
const parse = (args: string[]) => parseArgs({ args: args.slice(args[0] === '--' ? 1 : 0), options: OPTIONS });

/** Gives the exit status. */
export async function main(args: string[]): Promise<number> {
  try {
    const options = parse(args).values;
    if (options.help) {
      console.log(USAGE);
      return 0;
    }
    const results = await run(options);
    if (results.length === 0)
      results.push({ suite: 'all', id: '*', status: 'failed', detail: 'no case found' });
    console.log(options.json ? JSON.stringify({ version: 1, results }) : formatReport(results, options));
    return count(results, 'passed') > 0 && count(results, 'failed') === 0 ? 0 : 1;
  } catch (error) {
    console.error(`actect-conformance: ${printable((error as Error).message)}\nTry --help.`);
    return 2;
  }
}

async function run({ adapter, timeout, external, suite }: ReturnType<typeof parse>['values']) {
  const known = Object.keys(external === undefined ? SUITES : EXTERNAL_RUNNERS);
  const unknown = suite?.find((name) => !known.includes(name));
  if (unknown !== undefined) throw new Error(`there is no suite "${unknown}"; there are ${known.join(', ')}`);
  const suites = known.filter((name) => suite?.includes(name) ?? true);

  if (adapter === undefined) {
    return external === undefined ? runVectors(suites, builtIn) : runExternal(external, suites);
  }
  if (external !== undefined)
    throw new Error('--external tests the actect packages, so it takes no --adapter');
  if (!(Number(timeout) > 0 && Number(timeout) <= 86_400)) {
    throw new Error('--timeout must be a number of seconds, up to a day');
  }
  return runAdapter(suites, new Adapter(adapter, Number(timeout)));
}

async function runAdapter(suites: readonly string[], adapter: Adapter): Promise<Result[]> {
  // The adapter has a process group of its own, which the terminal's signals do not reach.
  for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP'] as const) {
    process.once(signal, () => {
      adapter.stop();
      process.kill(process.pid, signal);
    });
  }
  try {
    return await runVectors(suites, adapter.ask);
  } finally {
    await adapter.close();
  }
}
