// The form that an argument's ids share, as a pattern. It names kinds of characters, and never an id's own letters or digits.

export const MAX_ID_LENGTH = 64;
const MAX_RUNS = 8;
/** How many different ids must agree before their exact form is taken for a rule. */
const IDS_FOR_A_FORM = 10;
const IDS_FOR_AN_ALPHABET = 2;

const KINDS = ['A-Z', 'a-z', '0-9'].map((range) => ({ range, test: new RegExp(`[${range}]`) }));
const RUN = /[A-Za-z0-9]+/g;

/** A stretch of letters and digits between two marks of punctuation. */
interface Run {
  readonly kinds: Set<string>;
  /** Absent if it varies. */
  length?: number;
}

export class IdForm {
  readonly #punctuation = new Set('_.-');
  /** The punctuation that all the ids share, with an `x` for each run. */
  #outline: string | undefined;
  #runs: Run[] | undefined;

  /** False if the text is no id. An id has a digit, or is a code in capitals. */
  add(text: string): boolean {
    if (text.length > MAX_ID_LENGTH || !/^[\w#:+.-]+$/.test(text) || !/\d|^[A-Z]+$/.test(text)) return false;
    const outline = text.replace(RUN, 'x');
    const runs = text.match(RUN) ?? [];
    for (const mark of outline.replaceAll('x', '')) this.#punctuation.add(mark);
    if (this.#outline === undefined && runs.length <= MAX_RUNS && outline.length <= 2 * MAX_RUNS)
      this.#runs = runs.map(({ length }) => ({ kinds: new Set(), length }));
    this.#outline ??= outline;
    if (outline !== this.#outline) this.#runs = undefined;
    this.#runs?.forEach((run, index) => {
      const seen = runs[index] as string;
      if (seen.length !== run.length) run.length = undefined;
      for (const { range, test } of KINDS) if (test.test(seen)) run.kinds.add(range);
    });
    return true;
  }

  /** `variety` is the number of different ids. */
  pattern(variety: number): { pattern: string; isExact: boolean } | undefined {
    if (variety < IDS_FOR_AN_ALPHABET) return undefined;
    if (!this.#runs || variety < IDS_FOR_A_FORM) {
      const marks = [...this.#punctuation].filter((mark) => mark !== '-').sort();
      return { pattern: `[A-Za-z0-9${marks.join('')}-]+`, isExact: false };
    }
    const runs = this.#runs.map(patternOf);
    const pattern = (this.#outline as string).replace(/[x+.]/g, (mark) =>
      mark === 'x' ? (runs.shift() as string) : `[${mark}]`,
    );
    return { pattern, isExact: true };
  }
}

function patternOf({ kinds, length }: Run): string {
  const ranges = KINDS.map(({ range }) => range).filter((range) => kinds.has(range));
  // A counter gains a digit, and a short one soon.
  const isCounter = kinds.size === 1 && kinds.has('0-9') && (length ?? 0) < 5;
  return `[${ranges.join('')}]${length === undefined || isCounter ? '+' : `{${length}}`}`;
}
