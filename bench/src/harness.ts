import { execFile } from 'node:child_process';
import { mkdtemp, readdir, rm, stat } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';

/** A median with its quartiles. */
export interface Figure {
  median: number;
  low: number;
  high: number;
}

export interface Row {
  work: string;
  /** What the figure is, such as "time ÷ bare verify". */
  measure: string;
  figure: Figure;
  unit: string;
  target?: { atMost: number } | { atLeast: number };
}

export interface Suite {
  /** With `quick`, the default suites together take under a minute. */
  run(options: { quick: boolean }): Promise<Row[]>;
}

/**
 * Takes one sample from each contender in every round, rotating who goes first, so that drift in
 * the machine's speed falls on all alike. A first round warms up and is dropped.
 */
export async function interleave<Name extends string, Sample = number>(
  contenders: Record<Name, () => Promise<Sample>>,
  rounds: number,
): Promise<Record<Name, Sample[]>> {
  const names = Object.keys(contenders) as Name[];
  const samples = Object.fromEntries(names.map((name) => [name, [] as Sample[]])) as Record<Name, Sample[]>;
  for (let round = 0; round <= rounds; round++) {
    for (let turn = 0; turn < names.length; turn++) {
      const name = names[(round + turn) % names.length] as Name;
      const sample = await contenders[name]();
      if (round > 0) samples[name].push(sample);
    }
  }
  return samples;
}

/** Microseconds for each of `count` operations, run by `concurrency` callers. */
export async function timeEach(count: number, operation: (index: number) => unknown, concurrency = 1) {
  let next = 0;
  const caller = async () => {
    while (next < count) {
      // A synchronous baseline must not pay for a promise that it never made.
      const result = operation(next++);
      if (result instanceof Promise) await result;
    }
  };
  const start = performance.now();
  await Promise.all(Array.from({ length: concurrency }, caller));
  return ((performance.now() - start) * 1000) / count;
}

export function quantile(samples: readonly number[], fraction: number): number {
  const sorted = samples.toSorted((left, right) => left - right);
  const position = (sorted.length - 1) * fraction;
  const below = sorted[Math.floor(position)] ?? Number.NaN;
  const above = sorted[Math.ceil(position)] ?? Number.NaN;
  return below + (above - below) * (position % 1);
}

export function summarize(samples: readonly number[]): Figure {
  return { median: quantile(samples, 0.5), low: quantile(samples, 0.25), high: quantile(samples, 0.75) };
}

/** For what is measured once. */
export const exactly = (value: number): Figure => summarize([value]);

/** Divides round by round, so that each ratio compares neighbours in time. */
export function ratio(numerators: readonly number[], denominators: readonly number[]): Figure {
  return summarize(numerators.map((value, round) => value / (denominators[round] ?? Number.NaN)));
}

export type Verdict = 'met' | 'too close to call' | 'MISSED';

/** A target that lies between the quartiles is neither met nor missed, so that noise decides nothing. */
export function verdictOn({ figure, target }: Row): Verdict | undefined {
  if (!target) return undefined;
  const meets = (value: number) => ('atMost' in target ? value <= target.atMost : value >= target.atLeast);
  const quartiles = [figure.low, figure.high];
  if (quartiles.every(meets)) return 'met';
  return quartiles.some(meets) ? 'too close to call' : 'MISSED';
}

/** Set TMPDIR to measure another disk. A folder in memory makes every flush free. */
export async function inTemporaryFolder<Result>(work: (folder: string) => Promise<Result>): Promise<Result> {
  const folder = await mkdtemp(join(tmpdir(), 'actect-bench-'));
  try {
    return await work(folder);
  } finally {
    await rm(folder, { recursive: true });
  }
}

export async function bytesIn(folder: string, prefix = ''): Promise<number> {
  const names = (await readdir(folder)).filter((name) => name.startsWith(prefix));
  const files = await Promise.all(names.map((name) => stat(join(folder, name))));
  return files.reduce((sum, { size }) => sum + size, 0);
}

/** Runs a program that prints one JSON value. */
export async function measureIn<Result>(command: string, args: string[]): Promise<Result> {
  return JSON.parse((await promisify(execFile)(command, args)).stdout);
}

/**
 * Source text that gives a measured program the function `peakMegabytes`. On Linux, `maxRSS` starts at the size of
 * the parent process, so the kernel's figure for this program alone is taken there.
 */
export const PEAK_MEGABYTES = `
import { readFileSync } from 'node:fs';
function peakMegabytes() {
  const own = process.platform === 'linux' && /VmHWM:\\s*(\\d+)/.exec(readFileSync('/proc/self/status', 'utf8'));
  return (own ? own[1] : process.resourceUsage().maxRSS) * 1024 / 1e6;
}`;
