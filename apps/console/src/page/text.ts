// Shows what an agent or a server wrote, so that nothing in it is hidden from the person who signs for it.
import type { JsonObject, JsonValue } from '@actect/core';
import { type Child, html, note } from '@actect/viewer/page/dom';
import { count } from '@actect/viewer/page/words';

/** Runs of what a browser draws as nothing or as a plain space. A model can read text that is hidden in these. */
const INVISIBLE = /((?:(?![ \n])[\p{C}\p{Z}\p{Default_Ignorable_Code_Point}\u2800]){1,256})/u;
/** Past these, an element for each run or member would freeze the page, so the same is shown as plain text. */
const MAX_MARKED_RUNS = 200;
const MAX_MEMBERS = 300;
/** Deeper members would be squeezed against the edge of a phone. */
const MAX_DEPTH = 3;

const spell = (run: string) =>
  Array.from(run, (character) => `\\u{${character.codePointAt(0)?.toString(16)}}`).join('');

/** The text, with each invisible character spelt out and marked, so that it differs from a typed `\u{200b}`. */
export function spelt(text: string): HTMLElement {
  const pieces = text.split(INVISIBLE);
  const element = html('bdi', { class: 'text' });
  if (pieces.length > 2 * MAX_MARKED_RUNS) {
    element.append(pieces.map((piece, index) => (index % 2 === 0 ? piece : spell(piece))).join(''));
    return element;
  }
  element.append(
    ...pieces.map((piece, index) =>
      index % 2 === 0 ? piece : html('mark', { title: 'Invisible in the original' }, spell(piece)),
    ),
  );
  return element;
}

export function argumentList(args: JsonObject): Child {
  const names = Object.keys(args).length;
  if (names === 0) return note('It has no arguments.');
  // Each argument has its own share, so that a long list leaves the others readable.
  return names > MAX_MEMBERS ? asJson(args) : members(args, 1, MAX_MEMBERS / names);
}

const asJson = (value: unknown) => html('pre', {}, spelt(JSON.stringify(value, null, 2)));

function members(value: JsonObject | readonly JsonValue[], depth: number, maxSize: number): HTMLElement {
  const rows = Object.entries(value).map(([name, member]) => [
    html('dt', {}, Array.isArray(value) ? `[${name}]` : spelt(name)),
    html('dd', {}, shown(member, depth, maxSize)),
  ]);
  return html('dl', { class: 'arguments' }, rows);
}

/** Text is in quotes, so that "5" differs from 5, and so that a space at either end shows. */
function shown(value: JsonValue | undefined, depth: number, maxSize: number): Child {
  if (typeof value === 'string') {
    const lines = value.split('\n').length;
    return [
      html('span', { class: 'string' }, spelt(value)),
      lines > 1 && html('span', { class: 'note lines' }, count(lines, 'line')),
    ];
  }
  const isPlain = typeof value !== 'object' || value === null || Object.keys(value).length === 0;
  if (isPlain) return html('span', { class: 'literal' }, JSON.stringify(value));
  return depth < MAX_DEPTH && sizeOf(value) <= maxSize ? members(value, depth + 1, maxSize) : asJson(value);
}

function sizeOf(value: unknown): number {
  if (typeof value !== 'object' || value === null) return 1;
  return Object.values(value).reduce<number>((size, member) => size + sizeOf(member), 1);
}
