import { isDeepStrictEqual } from 'node:util';
import { readCases } from '../files.js';
import type { Case, Verdict } from '../types.js';
import { type Implementation, loadSuite } from './implementation.js';

export interface Result {
  readonly suite: string;
  readonly id: string;
  readonly status: 'passed' | 'failed' | 'unsupported';
  /** Why it did not pass. */
  readonly detail?: string;
}

export async function runVectors(
  suites: readonly string[],
  implementation: Implementation,
): Promise<Result[]> {
  const results: Result[] = [];
  for (const suite of suites) {
    for (const vector of await readCases(suite)) results.push(await runCase(suite, vector, implementation));
  }
  return results;
}

export async function runCase(suite: string, vector: Case, implementation: Implementation): Promise<Result> {
  const { id, operation, input, expect } = vector;
  try {
    const answer = await implementation(suite, { operation, input });
    if ('unsupported' in answer) return { suite, id, status: 'unsupported', detail: answer.unsupported };
    assertVerdict(answer, expect);
    if (answer.valid) await confirm(suite, vector, answer.output);
    return { suite, id, status: 'passed' };
  } catch (error) {
    return failure(suite, id, error);
  }
}

export function failure(suite: string, id: string, error: unknown): Result {
  return { suite, id, status: 'failed', detail: describe(error) };
}

function assertVerdict(answer: Verdict, expected: Verdict): void {
  const name = (verdict: Verdict) => (verdict.valid ? 'acceptance' : `the refusal ${verdict.code}`);
  if (name(answer) !== name(expected)) throw new Error(`expected ${name(expected)}, got ${name(answer)}`);
  if (!answer.valid || !expected.valid || expected.output === undefined) return;
  if (!isDeepStrictEqual(answer.output, expected.output)) {
    const [wanted, got] = [expected, answer].map(({ output }) => JSON.stringify(output));
    throw new Error(`expected the output ${wanted}, got ${got}`);
  }
}

async function confirm(suite: string, { operation, input }: Case, output: unknown): Promise<void> {
  const confirmation = (await loadSuite(suite)).confirmations?.[operation];
  try {
    await confirmation?.(input as never, output as never);
  } catch (error) {
    throw new Error(`our verifier rejects the output: ${describe(error)}`);
  }
}

function describe(error: unknown): string {
  if (!(error instanceof Error)) return String(error);
  return 'code' in error && error.code !== 'ERR_ASSERTION'
    ? `${error.code}: ${error.message}`
    : error.message;
}
