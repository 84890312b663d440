import type { JEPEvent } from '@actect/jep-ledger';
import type { ReadRequest } from '../checks/calls.js';
import type { Checks } from '../checks/checks.js';
import type { SourceState } from '../context.js';
import type { LogKeys } from './seals.js';
import type { Witnessing } from './witnessing.js';

/** What the reader of a ledger or of a bundle works with. */
export interface Reading {
  readonly checks: Checks;
  readonly sourceState: SourceState;
  /** Only under a witness policy. */
  readonly witnessing: Witnessing | undefined;
  /** Names the log, and gives its trusted keys and the held checkpoints that are meant for it. */
  begin(origin: string | undefined): { log: LogKeys; held: string[] };
  take(event: JEPEvent, line: number, readRequest?: ReadRequest): Promise<void> | undefined;
}
