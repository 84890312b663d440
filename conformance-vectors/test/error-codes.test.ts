// A package's codes exist only as a type, so the compiler is asked whether each has a case.
import { spawnSync } from 'node:child_process';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { describe, expect, onTestFinished, test } from 'vitest';
import { readCases } from '../src/files.js';
import { SUITES } from '../src/registry.js';

const CODE_TYPES = {
  act: 'ActErrorCode',
  ect: 'EctErrorCode',
  'http-sig': 'HttpSigErrorCode',
  'jep-ledger': 'LedgerErrorCode',
  'mcp-bind': 'McpBindErrorCode',
};

const tsc = join(dirname(createRequire(import.meta.url).resolve('typescript/package.json')), 'bin/tsc');

/** The compiler's complaints unless `codes` holds every member of the suite's union. */
function checkCovers(suite, codes) {
  // Inside this package, so that the import resolves.
  const cwd = mkdtempSync(fileURLToPath(new URL('../node_modules/.codes-', import.meta.url)));
  onTestFinished(() => rmSync(cwd, { recursive: true }));
  writeFileSync(
    join(cwd, 'codes.mts'),
    `import type { ${CODE_TYPES[suite]} as Code } from '@actect/${suite}';
    type Covered = ${codes.map((code) => `'${code}'`).join(' | ')};
    export const uncovered: Record<Exclude<Code, Covered>, true> = {};`,
  );
  const args = ['--ignoreConfig', '--noEmit', '--skipLibCheck', '--module', 'nodenext', 'codes.mts'];
  const { status, stdout } = spawnSync(process.execPath, [tsc, ...args], { cwd, encoding: 'utf8' });
  return { status, stdout };
}

describe.each(Object.keys(SUITES))('%s', async (suite) => {
  const tested = new Set((await readCases(suite)).flatMap((vector) => vector.expect.code ?? []));
  const excused = Object.keys((await SUITES[suite]()).codesWithoutCase);

  test('every error code has a case, or a reason why input cannot cause it', () => {
    expect(checkCovers(suite, [...tested, ...excused])).toEqual({ status: 0, stdout: '' });
  });

  test('no code has both', () => {
    expect(excused.filter((code) => tested.has(code))).toEqual([]);
  });
});

test('a code without a case is noticed', () => {
  expect(checkCovers('ect', ['ECT_TYPE']).stdout).toMatch(/missing the following properties.*ECT_/);
});
