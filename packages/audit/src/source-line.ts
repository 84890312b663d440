/** Where a piece of evidence lies. */
export interface SourceLine {
  /** An index into `sources`. */
  source: number;
  /** From 1. In a source with `segments`, it counts through all of them. */
  line: number;
}

/** The public name of {@link SourceLine}. */
export type Place = SourceLine;

export interface FileLine {
  name: string;
  line: number;
}

/** The file that one of a source's lines is in, and its number there. */
export function fileAndLine(source: { name: string; segments?: FileLine[] }, line: number): FileLine {
  const { name, line: first } = source.segments?.findLast((segment) => segment.line <= line) ?? {
    name: source.name,
    line: 1,
  };
  return { name, line: line - first + 1 };
}
