/** Where a piece of evidence lies. */
export interface Place {
  /** An index into `sources`. */
  source: number;
  /** From 1. */
  line: number;
}
