import type { LedgerErrorCode } from '../errors.js';
import { assertAtLeast } from '../options.js';

export interface Finding {
  code: LedgerErrorCode;
  /** An error fails the verification. A notice is something that an honest writer can leave behind. */
  severity: 'error' | 'notice';
  /** The archive's line, from 1. Only a finding about a checkpoint's own text or signature has none. */
  line?: number;
  callId?: string;
  /** It may quote ids from the archive, so pass it through `printable` on its way to a terminal. */
  message: string;
}

export type Report = (finding: Finding) => void;

/** Keeps the first findings of each severity, so that a ruined archive cannot fill the memory. */
export class Findings {
  readonly list: Finding[] = [];
  readonly counts = { error: 0, notice: 0 };
  readonly #max: number;

  constructor(max: number) {
    assertAtLeast(0, { maxFindings: max });
    this.#max = max;
  }

  readonly report: Report = (finding) => {
    if (++this.counts[finding.severity] <= this.#max) this.list.push(finding);
  };
}
