// Changes to one entry's members. The server's own words move as the text that they are, so their
// quotes and escapes, the host's variables in them and the comments between them all stay.
import { literal, type Tree } from './syntax.js';

export interface Edit {
  readonly start: number;
  readonly end: number;
  readonly text: string;
}

export interface CommandTrees {
  readonly command: Tree;
  readonly args: Tree | undefined;
}

/** The edits must not overlap. */
export function applyEdits(text: string, edits: readonly Edit[]): string {
  let done = 0;
  const pieces = edits
    .toSorted((a, b) => a.start - b.start)
    .map((edit) => {
      const piece = text.slice(done, edit.start) + edit.text;
      done = edit.end;
      return piece;
    });
  return pieces.join('') + text.slice(done);
}

export function replaceWord({ start, end }: Tree, word: string): Edit {
  return { start, end, text: literal(word) };
}

/** Makes `program` the command, with `words` and then the old command in front of the old arguments. */
export function wrap(
  text: string,
  { command, args }: CommandTrees,
  program: string,
  words: string[],
): Edit[] {
  const added = [...words.map(literal), text.slice(command.start, command.end)];
  const first = args?.items?.[0];
  const insert = (at: number, piece: string) => [
    replaceWord(command, program),
    { start: at, end: at, text: piece },
  ];
  if (args && first) {
    // They go straight after the bracket, so that a comment above the first argument stays above it.
    const gap = lineBreakBefore(text, first.start);
    return insert(args.start + 1, gap ? `${gap}${added.join(`,${gap}`)},` : `${added.join(', ')}, `);
  }
  if (args) return insert(args.start + 1, added.join(', '));
  const { separator, keyOf } = layoutOf(text, command, 'command');
  return insert(command.end, `${separator}${keyOf('args')}[${added.join(', ')}]`);
}

/** How to write further members beside the one called `name`. In TOML, its key may be quoted or dotted. */
function layoutOf(text: string, { keyStart = 0, start, endsLine }: Tree, name: string) {
  const key = new RegExp(`^(.*)${name}(["']?\\s*[:=][ \\t]*)`, 's').exec(text.slice(keyStart, start));
  const gap = lineBreakBefore(text, keyStart);
  return {
    separator: endsLine ? gap || lineEndOf(text) : `,${gap || ' '}`,
    keyOf: (other: string) => (key ? `${key[1]}${other}${key[2]}` : `"${other}": `),
  };
}

type Members = ReadonlyMap<string, Tree>;

/** Puts others in the place of the member `name`. Each is a name, and its value as text. */
export function replaceMember(
  text: string,
  members: Members,
  name: string,
  others: readonly [string, string][],
): Edit {
  const member = members.get(name) as Tree;
  const { separator, keyOf } = layoutOf(text, member, name);
  const written = others.map(([other, value]) => keyOf(other) + value);
  return { start: member.keyStart as number, end: member.end, text: written.join(separator) };
}

/** The member `staying` is not removed, so each of the others can go with the comma on the side that faces it. */
export function removeMembers(
  text: string,
  members: Members,
  staying: string,
  names: readonly string[],
): Edit[] {
  const placed = [...members]
    .filter(([, { keyStart }]) => keyStart !== undefined)
    .map(([name, { keyStart = 0, end, endsLine }]) => ({ name, start: keyStart, end, endsLine }))
    .sort((left, right) => left.start - right.start);
  const middle = placed.findIndex(({ name }) => name === staying);
  return placed.flatMap(({ name, start, end, endsLine }, index): Edit[] => {
    if (index === middle || !names.includes(name)) return [];
    // Its line goes with it, unless something else stands there.
    const lead = /^[ \t,]*\r?\n/.test(text.slice(end, end + 80)) ? lineBreakBefore(text, start).length : 0;
    const cut = { start: start - lead, end, text: '' };
    if (endsLine) return [cut];
    const [from, to] = index < middle ? [end, placed[index + 1]?.start] : [placed[index - 1]?.end, start];
    const comma = (from as number) + commaIn(text.slice(from, to));
    return [cut, { start: comma, end: comma + 1, text: '' }];
  });
}

function commaIn(gap: string): number {
  return gap.replace(COMMENT, (comment) => ' '.repeat(comment.length)).indexOf(',');
}

/** The reverse of {@link wrap}: the argument at `index` becomes the command again, and those before it go. */
export function unwrap(
  text: string,
  { command, args }: CommandTrees,
  index: number,
  hadArgs: boolean,
): Edit[] {
  const { start, end, keyStart, items = [] } = args as Tree;
  const own = items[index] as Tree;
  const restored = { start: command.start, end: command.end, text: text.slice(own.start, own.end) };
  const isBeside = start > command.end && /^[\s,]*$/.test(text.slice(command.end, keyStart));
  if (!hadArgs && isBeside && index === items.length - 1)
    return [restored, { start: command.end, end, text: '' }];

  // Each word goes with its comma, and with the space before it. A comment that someone put among them stays.
  let from = start + 1;
  const removals = items.slice(0, index + 1).flatMap((item, at) => {
    const after = text.slice(item.end, items[at + 1]?.start ?? end);
    const comma = item.end + commaIn(after);
    const cuts = [
      { start: /\S/.test(text.slice(from, item.start)) ? item.start : from, end: item.end, text: '' },
    ];
    from = comma < item.end ? item.end : comma + 1;
    const isSpaced = at === index && !lineBreakBefore(text, item.start) && text[from] === ' ';
    return comma < item.end ? cuts : [...cuts, { start: comma, end: from + Number(isSpaced), text: '' }];
  });
  return [restored, ...removals];
}

/** Between two values there are no strings, so this finds the comments of JSON and of TOML alike. */
const COMMENT = /\/\*.*?\*\/|(\/\/|#)[^\n]*/gs;

/** The line break and indentation before `offset`, or nothing if other text precedes it on its line. */
function lineBreakBefore(text: string, offset: number): string {
  let start = offset;
  while (text[start - 1] === ' ' || text[start - 1] === '\t') start--;
  if (text[start - 1] !== '\n') return '';
  return text.slice(start - (text[start - 2] === '\r' ? 2 : 1), offset);
}

function lineEndOf(text: string): string {
  return text.includes('\r\n') ? '\r\n' : '\n';
}
