// Regular expressions in RE2's syntax. RE2 never backtracks, so a match takes at most size × length steps.
import { printable } from '@actect/core';
import type { RE2JS } from 're2js';
import { loadRe2 } from '#re2';
import { spend } from '../work.js';
import { InvalidConstraint, type Rule, show } from './rule.js';

const MAX_LENGTH = 512;
const MAX_SIZE = 2048;
/** For all the patterns of one mandate, since a guard compiles them all. */
export const MAX_TOTAL_SIZE = 32_768;

interface Pattern {
  readonly source: string;
  readonly size: number;
  readonly program: RE2JS;
}

export const pattern: Rule<Pattern> = {
  parse(source, { patterns }) {
    if (typeof source !== 'string' || source === '') throw new InvalidConstraint('takes a non-empty string');
    if (source.length > MAX_LENGTH) throw new InvalidConstraint(`takes at most ${MAX_LENGTH} characters`);
    const size = sizeOf(source);
    if (size > MAX_SIZE) {
      throw new InvalidConstraint(
        `has a size of over ${MAX_SIZE} once its repetitions are written out; use "+" or "*", and bound the length with "max_length"`,
      );
    }
    if (!spend(patterns, size)) {
      throw new InvalidConstraint(
        `takes the size of all the mandate's patterns past ${MAX_TOTAL_SIZE}; use fewer patterns or shorter repetitions`,
      );
    }
    return { source, size, program: compile(source) };
  },
  check: (value, { size, program }, scope) =>
    typeof value === 'string' &&
    spend(scope, size * (value.length + 1)) &&
    value.isWellFormed() &&
    // The shorter `testExact` keeps up to 8 MB of states for each pattern.
    program.matcher(value).matches(),
  // Whether one expression includes another can take exponential time to decide.
  covers: (parent, child) => parent.source === child.source,
  describe: ({ source }) => `text that matches the regular expression ${show(source)} from start to end`,
};

function compile(source: string): RE2JS {
  const re2 = loadRe2();
  try {
    return re2.compile(source);
  } catch (error) {
    throw new InvalidConstraint(
      `takes RE2 syntax, which has no lookaround and no backreferences: ${printable((error as Error).message)}`,
    );
  }
}

/** Quoted text, an escape, a class in brackets, a counted repetition, or any other character. */
const PIECE =
  /(?<quoted>\\Q.*?(?:\\E|$))|\\[pPx]\{[^}]*\}|\\[pP]?.|\[\^?\]?(?:\[:\^?[a-z]+:\]|\\.|[^\]\\])*\]?|\{(?<min>\d+)(?:,(?<max>\d*))?\}|./gsu;
const UNICODE_CLASS = /\\[pP]/g;
const IGNORES_CASE = /\(\?[a-zA-Z]*i/;
const RANGE_BEYOND_ASCII = /-(?:\\x\{|\P{ASCII})/gu;

/**
 * The number of pieces in a pattern once its counted repetitions are written out. It is read from the text and
 * not from the compiled program, so that every implementation and every later audit gets the same number.
 */
function sizeOf(source: string): number {
  /** The size at which each open group began. */
  const groupStarts: number[] = [];
  let size = 0;
  let repeatable = 0;
  for (const { 0: piece, groups: { quoted, min, max } = {} } of source.matchAll(PIECE)) {
    const copies = min === undefined ? 1 : Math.max(1, Number(max || min));
    if (piece === '(') groupStarts.push(size);
    size += (quoted?.length ?? 1) + repeatable * (copies - 1);
    if (size > MAX_SIZE) return size;
    repeatable = piece === ')' ? size - (groupStarts.pop() ?? 0) : 1;
  }
  // These are slow to compile: the first copies a large table, and the second is folded one character at a time.
  const tables = source.match(UNICODE_CLASS)?.length ?? 0;
  const foldedRanges = IGNORES_CASE.test(source) ? (source.match(RANGE_BEYOND_ASCII)?.length ?? 0) : 0;
  return size + 50 * tables + 500 * foldedRanges;
}
