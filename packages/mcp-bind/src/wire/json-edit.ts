// Edits JSON as text. Parsing and serialising again would turn `1.0` into `1` and round a 64-bit
// integer, and the guard must pass on what it does not itself change. Every input is valid JSON.
import { closingQuote } from '@actect/core/internal';

/** Gets a value's text, or `undefined` if it is absent, and gives the same for its replacement. */
type Change = (value: string | undefined) => string | undefined;

/** Changes the value at `path` in an object, making the objects on the way if need be. */
export function editJson(object: string, [name, ...rest]: readonly string[], change: Change): string {
  const members: string[] = [];
  let position: number | undefined;
  let current: string | undefined;
  for (const member of splitItems(object)) {
    if (memberName(member) !== name) members.push(member);
    else {
      // Of repeated members JSON.parse reads the last. Only that one is kept.
      position = members.length;
      current = memberValue(member);
    }
  }

  let next: string | undefined;
  if (rest.length === 0) next = change(current);
  else if (current?.startsWith('{')) next = editJson(current, rest, change);
  else {
    next = editJson('{}', rest, change);
    if (next === '{}') next = current;
  }

  if (next !== undefined) members.splice(position ?? members.length, 0, `${JSON.stringify(name)}:${next}`);
  // Unlike `join`, this copies no text, so an edit deep in a large message costs one copy and not one a level.
  return `{${members.reduce((joined, member) => (joined === '' ? member : `${joined},${member}`), '')}}`;
}

export function setJson(object: string, path: readonly string[], value: unknown): string {
  return editJson(object, path, () => JSON.stringify(value));
}

export function removeJson(object: string, path: readonly string[]): string {
  return editJson(object, path, () => undefined);
}

/** Keeps the items of the array at `path` whose place in `keep` is true. */
export function filterJson(object: string, path: readonly string[], keep: readonly boolean[]): string {
  return editJson(
    object,
    path,
    (array = '[]') =>
      `[${splitItems(array)
        .filter((_, index) => keep[index])
        .join(',')}]`,
  );
}

/** The same text without the white space between its tokens. */
export function compactJson(text: string): string {
  const quoteOrSpace = /"|[ \t\n\r]+/g;
  const pieces: string[] = [];
  let compact = '';
  let start = 0;
  for (let found = quoteOrSpace.exec(text); found; found = quoteOrSpace.exec(text)) {
    if (found[0] === '"') quoteOrSpace.lastIndex = closingQuote(text, found.index) + 1;
    else {
      pieces.push(text.slice(start, found.index));
      start = quoteOrSpace.lastIndex;
      // A piece takes far more room than its few characters.
      if (pieces.length === 4096) compact += pieces.splice(0).join('');
    }
  }
  return compact + pieces.join('') + text.slice(start);
}

/** Each member of an object as its name and its value's text, repeated ones too. Any other value has none. */
export function membersOf(value: string): [name: string, value: string][] {
  if (!value.trimStart().startsWith('{')) return [];
  return splitItems(value).map((member) => [memberName(member), memberValue(member)]);
}

/** The members of an object or the items of an array, each as it was written. */
export function splitItems(container: string): string[] {
  const items: string[] = [];
  let depth = 0;
  let start = 0;
  for (let index = 0; index < container.length; index++) {
    const character = container[index];
    if (character === '"') index = closingQuote(container, index);
    else if (character === '{' || character === '[') {
      if (++depth === 1) start = index + 1;
    } else if (character === ',' ? depth === 1 : (character === '}' || character === ']') && --depth === 0) {
      const item = container.slice(start, index).trim();
      if (item !== '') items.push(item);
      start = index + 1;
    }
  }
  return items;
}

function memberName(member: string): string {
  const name = member.slice(1, closingQuote(member, 0));
  return name.includes('\\') ? JSON.parse(`"${name}"`) : name;
}

function memberValue(member: string): string {
  return member.slice(member.indexOf(':', closingQuote(member, 0)) + 1).trimStart();
}
