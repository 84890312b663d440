import { readdirSync } from 'node:fs';
import { cpus } from 'node:os';
import { parseArgs } from 'node:util';
import { missesTarget, type Row, type Suite } from './harness.js';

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

const number = new Intl.NumberFormat('en', { maximumSignificantDigits: 3 }).format;

function formatRow(row: Row): string {
  const { work, measure, figure, unit, target } = row;
  const spread = figure.low === figure.high ? '' : ` (${number(figure.low)} to ${number(figure.high)})`;
  const bound = target && ('atMost' in target ? `≤ ${number(target.atMost)}` : `≥ ${number(target.atLeast)}`);
  const verdict = bound ? `${bound}: ${missesTarget(row) ? 'MISSED' : 'met'}` : '';
  return `| ${work} | ${measure} | ${number(figure.median)} ${unit}${spread} | ${verdict} |`;
}

console.log(`Node ${process.versions.node}, ${cpus().length} × ${cpus()[0]?.model}`);
let missed = 0;
for (const name of chosen.length > 0 ? chosen : available) {
  const { suite } = (await import(`./suites/${name}.js`)) as { suite: Suite };
  if (suite.long && chosen.length === 0) continue;
  const rows = await suite.run({ quick: flags.quick });
  console.log(`\n### ${name}\n\n| Work | Measure | Median (quartiles) | Target |\n|---|---|---|---|`);
  for (const row of rows) console.log(formatRow(row));
  missed += rows.filter(missesTarget).length;
}
console.log(`\nTargets missed: ${missed}`);
if (flags.check && missed > 0) process.exitCode = 1;
