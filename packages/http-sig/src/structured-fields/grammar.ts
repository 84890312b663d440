// What the parser and the serialiser share. The patterns are sticky, and none can backtrack.

export const KEY = /[a-z*][a-z0-9_.*-]*/y;
export const TOKEN = /[A-Za-z*][\w!#$%&'*+.^`|~:/-]*/y;
/** The characters that stand for themselves in a String. */
export const UNESCAPED = /[ !#-[\]-~]*/y;

/** Where the match that begins at `start` ends; `start` if there is none. */
export function matchEnd(pattern: RegExp, text: string, start: number): number {
  pattern.lastIndex = start;
  return pattern.test(text) ? pattern.lastIndex : start;
}

export const MAX_INTEGER_DIGITS = 15;
export const MAX_WHOLE_DIGITS = 12;
export const MAX_FRACTION_DIGITS = 3;
