// Runs one suite and prints its table.
import { type Row, type Suite, type Verdict, verdictOn } from './harness.js';
import { offer } from './worker.js';

const number = new Intl.NumberFormat('en', { maximumSignificantDigits: 3 }).format;

function formatRow(row: Row): string {
  const { work, measure, figure, unit, target } = row;
  const spread = figure.low === figure.high ? '' : ` (${number(figure.low)} to ${number(figure.high)})`;
  const bound = target && ('atMost' in target ? `≤ ${number(target.atMost)}` : `≥ ${number(target.atLeast)}`);
  const verdict = bound ? `${bound}: ${verdictOn(row)}` : '';
  return `| ${work} | ${measure} | ${number(figure.median)} ${unit}${spread} | ${verdict} |`;
}

export const suiteProcess = offer({
  /** Gives the verdict on each target. */
  async run({ name, quick }: { name: string; quick: boolean }): Promise<Verdict[]> {
    const { suite } = (await import(`./suites/${name}.js`)) as { suite: Suite };
    const rows = await suite.run({ quick });
    console.log(`\n### ${name}\n\n| Work | Measure | Median (quartiles) | Target |\n|---|---|---|---|`);
    for (const row of rows) console.log(formatRow(row));
    return rows.flatMap((row) => verdictOn(row) ?? []);
  },
});
