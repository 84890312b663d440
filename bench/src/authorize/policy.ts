// One policy for every contender. Each link of a chain checks the tool, the folder and a bound on a number.
export const TOOL = 'read_file';
export const DEPTH = 4;

export type Arguments = { path: string; head: number };
export type Link = { folder: string; maxHead: number };

/** Root first, each narrower than the one before. */
export const LINKS: Link[] = Array.from({ length: DEPTH + 1 }, (_, hop) => ({
  folder: `/${['srv', 'reports', '2026', 'q3', 'sales'].slice(0, hop + 1).join('/')}`,
  maxHead: 500 - 100 * hop,
}));

export const ALLOWED: Arguments = { path: '/srv/reports/2026/q3/sales/summary.md', head: 20 };

/** Only the last link refuses these, so a contender that skips a link or a check is found out. */
export const REFUSED: Arguments[] = [
  { ...ALLOWED, path: '/srv/reports/2026/q3/payroll.md' },
  { ...ALLOWED, head: 150 },
];
