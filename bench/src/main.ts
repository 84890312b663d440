import { readdirSync } from 'node:fs';
import { cpus } from 'node:os';
import { parseArgs } from 'node:util';
import type { Verdict } from './harness.js';
import type { suiteProcess } from './suite-process.js';
import { startWorker } from './worker.js';

/** The others take minutes each, and run only when they are named. */
const DEFAULT_SUITES = ['authorize', 'gateway', 'http', 'http-sig', 'ledger', 'start', 'tokens'];

const { values: flags, positionals: chosen } = parseArgs({
  options: { quick: { type: 'boolean', default: false }, check: { type: 'boolean', default: false } },
  allowPositionals: true,
});

const available = readdirSync(new URL('suites', import.meta.url))
  .filter((file) => file.endsWith('.js'))
  .map((file) => file.slice(0, -'.js'.length));
if (chosen.some((name) => !available.includes(name))) {
  console.error(`Usage: pnpm bench [--quick] [--check] [${available.join('|')}]...`);
  process.exit(2);
}

console.log(`Node ${process.versions.node}, ${cpus().length} × ${cpus()[0]?.model}`);
const verdicts: Verdict[] = [];
for (const name of chosen.length > 0 ? chosen : DEFAULT_SUITES) {
  // A process each, as the heap and the compiled code that one suite leaves can change the next one's figures.
  const worker = startWorker<typeof suiteProcess>(new URL('suite-process.js', import.meta.url));
  verdicts.push(...(await worker.ask('run', { name, quick: flags.quick })));
  await worker.stop();
}
const count = (wanted: Verdict) => verdicts.filter((verdict) => verdict === wanted).length;
console.log(
  `\nTargets: ${count('met')} met, ${count('too close to call')} too close to call, ${count('MISSED')} missed`,
);
if (flags.check && count('MISSED') > 0) process.exitCode = 1;
