import { readdirSync } from 'node:fs';
import { cpus } from 'node:os';
import { parseArgs } from 'node:util';
import type { suiteProcess } from './suite-process.js';
import { startWorker } from './worker.js';

/** The others take minutes each, and run only when they are named. */
const DEFAULT_SUITES = ['authorize', 'gateway', 'http', 'http-sig', 'ledger', 'tokens'];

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
let missed = 0;
for (const name of chosen.length > 0 ? chosen : DEFAULT_SUITES) {
  // A process each, as the heap and the compiled code that one suite leaves can change the next one's figures.
  const worker = startWorker<typeof suiteProcess>(new URL('suite-process.js', import.meta.url));
  missed += await worker.ask('run', { name, quick: flags.quick });
  await worker.stop();
}
console.log(`\nTargets missed: ${missed}`);
if (flags.check && missed > 0) process.exitCode = 1;
