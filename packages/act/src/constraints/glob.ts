// Patterns run as a set of states, never by backtracking: the work is at most pattern length × value length.
import { spend } from '../work.js';
import { InvalidConstraint, type Rule, readAlternatives, type Scope, showAlternatives } from './rule.js';

// A symbol is a code point, or one of these.
const ONE = -1; // `?`: one character but `/`
const NAME = -2; // `*`: any run without `/`
const ANYTHING = -3; // `**`: any run
const FOLDERS = -4; // `**/` at the start of a segment: nothing, or any run that ends in `/`
const FOLDER_END = -5; // only a state: the `/` that leads back to its FOLDERS
const SLASH = 0x2f;

const MAX_PATTERN_LENGTH = 1024;
const PIECE = /\\.|(?<=^|\/)\*{2}\/|\*{1,2}|./gsu;
const WILDCARDS = new Map([
  ['?', ONE],
  ['*', NAME],
  ['**', ANYTHING],
  ['**/', FOLDERS],
]);

// Otherwise `/docs/**` would match `/docs/../secret`.
const PARENT_SEGMENT = /(?:^|[/\\])\.\.(?:$|[/\\])/;

interface Pattern {
  readonly source: string;
  readonly symbols: readonly number[];
  /** The symbols, with each FOLDERS followed by the two states that read its non-empty form. */
  readonly states: readonly number[];
}

export const glob: Rule<Pattern[]> = {
  parse: (operand) => readAlternatives(operand).map(parsePattern),
  check(value, patterns, scope) {
    if (typeof value !== 'string' || !spend(scope, value.length)) return false;
    if (PARENT_SEGMENT.test(value)) return 'no pattern matches a ".." segment';
    const symbols = codePoints(value);
    return patterns.some((pattern) => accepts(pattern, symbols, scope));
  },
  // A child's wildcard is read as a symbol that only a wildcard at least as wide can match.
  covers: (parent, child, scope) =>
    spend(scope, parent.length * child.length) &&
    child.every(({ source, symbols }) =>
      parent.some((pattern) => pattern.source === source || accepts(pattern, symbols, scope)),
    ),
  describe: (patterns) => `text matching ${showAlternatives(patterns.map(({ source }) => source))}`,
};

function codePoints(text: string): number[] {
  const points: number[] = [];
  for (const character of text) points.push(character.codePointAt(0) as number);
  return points;
}

function parsePattern(source: string): Pattern {
  if (source.length > MAX_PATTERN_LENGTH) {
    throw new InvalidConstraint(`takes patterns of at most ${MAX_PATTERN_LENGTH} characters`);
  }
  const symbols = (source.match(PIECE) ?? []).map((piece) => {
    // Other dialects give these a meaning, which must not be lost silently.
    if (piece === '[' || piece === '{' || piece === '\\') {
      throw new InvalidConstraint(`knows only *, ** and ?; put a backslash before a literal ${piece}`);
    }
    return WILDCARDS.get(piece) ?? (piece.codePointAt(piece.startsWith('\\') ? 1 : 0) as number);
  });
  const states = symbols.flatMap((symbol) => (symbol === FOLDERS ? [FOLDERS, ANYTHING, FOLDER_END] : symbol));
  return { source, symbols, states };
}

/** Gives `false` also when the scope's allowance of work runs out. */
function accepts({ states }: Pattern, symbols: readonly number[], scope: Scope): boolean {
  if (!spend(scope, states.length + symbols.length)) return false;
  // The position at which each state last joined the set, so that none joins twice.
  const joined: number[] = new Array(states.length + 1).fill(-1);
  let position = 0;
  let active: number[] = [];

  const enter = (state: number): void => {
    if (joined[state] === position) return;
    joined[state] = position;
    active.push(state);
    const wanted = states[state];
    if (wanted === NAME || wanted === ANYTHING || wanted === FOLDERS) enter(state + 1);
    if (wanted === FOLDERS) enter(state + 3);
  };

  enter(0);
  for (const symbol of symbols) {
    const previous = active;
    if (previous.length === 0 || !spend(scope, previous.length)) return false;
    active = [];
    position++;
    const inName = symbol !== SLASH && symbol >= NAME;
    for (const state of previous) {
      const wanted = states[state];
      const repeats =
        wanted === ANYTHING || (wanted === NAME ? inName : wanted === FOLDERS && symbol === FOLDERS);
      if (repeats) enter(state);
      else if (wanted === symbol || (wanted === ONE && inName && symbol !== NAME)) enter(state + 1);
      else if (wanted === FOLDER_END && symbol === SLASH) enter(state - 2);
    }
  }
  return joined[states.length] === position;
}
