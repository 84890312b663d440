import { printable } from '@actect/core';
import type { Result } from './judge.js';

const STATUSES = ['passed', 'failed', 'unsupported'] as const;
const MAX_DETAIL_LENGTH = 600;

export const count = (results: readonly Result[], status: Result['status']) =>
  results.filter((result) => result.status === status).length;

/** Each failure, a table by suite, and the totals. */
export function formatReport(results: readonly Result[], { verbose = false } = {}): string {
  const listed = results.filter(({ status }) => verbose || status === 'failed').map(formatResult);
  const totals = `${count(results, 'passed')} passed, ${count(results, 'failed')} failed`;
  const sections = [listed, formatTable(results), [totals]].filter((lines) => lines.length > 0);
  return sections.map((lines) => lines.join('\n')).join('\n\n');
}

function formatResult({ suite, id, status, detail }: Result): string {
  const reason = detail === undefined ? '' : `: ${detail.replace(/\s+/g, ' ').slice(0, MAX_DETAIL_LENGTH)}`;
  return printable(`${status.toUpperCase()} ${suite}/${id}${reason}`);
}

function formatTable(results: readonly Result[]): string[] {
  const suites = [...new Set(results.map(({ suite }) => suite))];
  if (suites.length === 0) return [];
  const width = Math.max('suite'.length, ...suites.map((suite) => suite.length));
  const row = (name: string, cell: (status: Result['status']) => string | number) =>
    [name.padEnd(width), ...STATUSES.map((status) => `${cell(status)}`.padStart(status.length))].join('  ');
  return [
    row('suite', (status) => status),
    ...suites.map((suite) => {
      const own = results.filter((result) => result.suite === suite);
      return row(suite, (status) => count(own, status));
    }),
  ];
}
