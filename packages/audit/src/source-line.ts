/** Where a piece of evidence lies. */
export interface SourceLine {
  /** An index into `sources`. */
  source: number;
  /** From 1. */
  line: number;
}

/** Another name for {@link SourceLine}. */
export type Place = SourceLine;
