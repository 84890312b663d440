export const number = (value: number) => value.toLocaleString('en');

export const count = (value: number, noun: string) => `${number(value)} ${noun}${value === 1 ? '' : 's'}`;

/** Only a plain word changes, and never a name such as `event_hash`. */
export const capitalized = (text: string) =>
  text.replace(/^[a-z](?=[a-z]*([ ,:]|$))/, (letter) => letter.toUpperCase());

export const sentence = (text: string) => capitalized(text).replace(/[^.]$/, '$&.');

/** In UTC, so that two readers see the same. A token may name a time that no calendar has. */
export function when(seconds: number): string {
  const date = new Date(seconds * 1000);
  return Number.isNaN(date.getTime())
    ? `${seconds} s after 1970`
    : date.toISOString().replace('T', ' ').slice(0, -5);
}

export function shortened(text: string, maxLength: number): string {
  return text.length > maxLength ? `${text.slice(0, maxLength - 1).replace(/\p{Cs}$/u, '')}…` : text;
}

/** An audit names a log that it was given in parts by their paths, with " + " between them. */
export const baseName = (path: string) =>
  path
    .split(' + ')
    .map((part) => part.replace(/^.*[\\/](?=.)/, ''))
    .join(' + ');

const MAX_LISTED = 4;

/** As in "a, b and c". A long list ends in a count. */
export function listed(names: readonly string[]): string {
  const rest = names.length - (MAX_LISTED - 1);
  const shown = rest > 1 ? [...names.slice(0, MAX_LISTED - 1), count(rest, 'other')] : names;
  return new Intl.ListFormat('en-GB').format(shown);
}
