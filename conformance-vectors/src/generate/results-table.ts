// Runs the vectors in each language, and holds the README's table to the results. An adapter that
// begins to call a case unsupported fails no case, so only this comparison would notice it.
import { readFile, writeFile } from 'node:fs/promises';
import { parseArgs } from 'node:util';
import { SUITES } from '../registry.js';
import { Adapter } from '../runner/adapter.js';
import { builtIn } from '../runner/implementation.js';
import { runVectors } from '../runner/judge.js';
import { count, formatReport } from '../runner/report.js';

const README = new URL('../../README.md', import.meta.url);
const TABLE = /^\| Suite +\| Cases \|.*\n(?:\|.*\n)*/m;

const { python, go, update } = parseArgs({
  options: { python: { type: 'string' }, go: { type: 'string' }, update: { type: 'boolean' } },
}).values;
if (!python || !go) throw new Error('--python and --go must each give the command of an adapter');

const suites = Object.keys(SUITES).sort();
const own = await runVectors(suites, builtIn);
const languages = Object.entries({ TypeScript: own, Python: await through(python), Go: await through(go) });
for (const [language, results] of languages) console.log(`${language}\n\n${formatReport(results)}\n`);

const readme = await readFile(README, 'utf8');
const table = formatTable();
if (languages.some(([, results]) => count(results, 'failed') > 0)) process.exitCode = 1;
else if (update) await writeFile(README, readme.replace(TABLE, table));
else if (TABLE.exec(readme)?.[0] !== table) {
  console.error(`The README's table should read as below. ".ci/conformance --update" writes it.\n\n${table}`);
  process.exitCode = 1;
}

async function through(command: string) {
  const adapter = new Adapter(command, 60);
  return runVectors(suites, adapter.ask).finally(() => adapter.close());
}

function formatTable(): string {
  const rows = suites.map((name) => [
    `\`${name}\``,
    own.filter(({ suite }) => suite === name).length,
    ...languages.map(([, results]) =>
      count(
        results.filter(({ suite }) => suite === name),
        'passed',
      ),
    ),
  ]);
  const heading = ['Suite', 'Cases', ...languages.map(([language]) => language)];
  // Padded as Biome formats a table, so that neither undoes the other's work.
  const cells = [heading, ...rows].map((row) => row.map(String));
  const widthOf = (column: number) => Math.max(3, ...cells.map((row) => row[column]?.length ?? 0));
  const rule = heading.map((_, column) => (column === 0 ? '-' : ':').padStart(widthOf(column), '-'));
  const pad = (cell: string, column: number) =>
    column === 0 ? cell.padEnd(widthOf(column)) : cell.padStart(widthOf(column));
  return cells
    .toSpliced(1, 0, rule)
    .map((row) => `| ${row.map(pad).join(' | ')} |\n`)
    .join('');
}
