// DAG validation: the rules for one task and one link, whichever store the tasks are in.
import { DEFAULT_CLOCK_TOLERANCE, quote } from '@actect/core/internal';
import type { EctClaims } from './claims.js';
import { EctError } from './errors.js';
import type { EctNode } from './graph-store.js';
import { DEFAULT_MIN_LEVEL, type EctLevel } from './levels.js';

/** The claims that place a task in the graph. */
export type EctLinks = Pick<EctClaims, 'jti' | 'wid' | 'iat' | 'pred'>;

export interface EctGraphOptions {
  /** Predecessors that are not ECTs, such as a mandate's `jti`. They need not be in the graph. */
  externalRoots?: readonly string[] | ReadonlySet<string>;
  /** Seconds by which two parties' clocks may differ. Default 30. */
  clockTolerance?: number;
  /** The lowest assurance level accepted, in a token and in its predecessors. Default 2. */
  minLevel?: EctLevel;
  /** The application's own rule for a link, asked after the draft's. Anything but true refuses. */
  acceptPredecessor?(predecessor: EctNode, successor: EctLinks): boolean;
}

const NO_ROOTS: ReadonlySet<string> = new Set();

export function externalRootsOf({ externalRoots = NO_ROOTS }: EctGraphOptions): ReadonlySet<string> {
  if (typeof externalRoots === 'string') {
    throw new EctError('ECT_OPTIONS', '"externalRoots" must be an array or a set');
  }
  return 'has' in externalRoots ? externalRoots : new Set(externalRoots);
}

export function duplicateFault({ jti }: EctLinks): EctError {
  return new EctError('ECT_DUPLICATE', `the id ${quote(jti)} is already taken`);
}

export function cycleFault({ jti }: EctLinks): EctError {
  return new EctError('ECT_CYCLE', `task ${quote(jti)} lies on a cycle, or follows one`);
}

/** Judges the link from `task` to the predecessor `jti`, for which the store gave `found`. */
export function linkFault(
  task: EctLinks,
  jti: string,
  found: EctNode | undefined,
  options: EctGraphOptions,
): EctError | undefined {
  const { clockTolerance = DEFAULT_CLOCK_TOLERANCE, minLevel = DEFAULT_MIN_LEVEL } = options;
  if (!found || found.level === 0) return fault('UNKNOWN', jti, 'has not been verified');
  if (found.wid !== task.wid) return fault('WORKFLOW', jti, 'belongs to another workflow');
  if (!(found.iat - task.iat <= clockTolerance)) return fault('ORDER', jti, 'is later than its successor');
  if (!(found.level >= minLevel)) return fault('LEVEL', jti, `is below level ${minLevel}`);
  if (options.acceptPredecessor && options.acceptPredecessor(found, task) !== true) {
    return fault('POLICY', jti, "is refused by the application's policy");
  }
  return undefined;
}

function fault(rule: 'UNKNOWN' | 'WORKFLOW' | 'ORDER' | 'LEVEL' | 'POLICY', jti: string, detail: string) {
  return new EctError(`ECT_PREDECESSOR_${rule}`, `the predecessor ${quote(jti)} ${detail}`);
}
