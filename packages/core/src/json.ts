import { CoreError } from './errors.js';
import type { JsonObject, JsonValue } from './types.js';

export interface ParseJsonOptions {
  /** The deepest nesting of arrays and objects. Default 64. */
  maxDepth?: number;
}

const utf8 = new TextDecoder('utf-8', { fatal: true, ignoreBOM: true });

/**
 * Parses JSON that every reader understands alike (I-JSON, RFC 7493). It refuses what lets a checker
 * and the program behind it see different values: a repeated member, a number that a double would
 * round, a lone surrogate and invalid UTF-8.
 */
export function parseJson(input: Uint8Array | string, { maxDepth = 64 }: ParseJsonOptions = {}): JsonValue {
  const text = typeof input === 'string' ? input : decodeText(input);
  const { members, exact } = scan(text, maxDepth);
  const value = parseSyntax(text);
  if (!exact) {
    throw new CoreError(
      'JSON_INEXACT_NUMBER',
      'a JSON number has more digits than a double keeps; send it as a string (RFC 7493 §2.2)',
    );
  }
  // JSON.parse keeps one of two members with the same name, so the counts then differ.
  if (countMembers(value) !== members) {
    throw new CoreError('JSON_DUPLICATE_MEMBER', 'a JSON object repeats a member name (RFC 7493 §2.3)');
  }
  if (!text.isWellFormed() || (text.includes('\\u') && hasLoneSurrogate(value))) {
    throw new CoreError('JSON_LONE_SURROGATE', 'a JSON string holds a lone surrogate (RFC 7493 §2.1)');
  }
  return value;
}

export function isJsonObject(value: unknown): value is JsonObject {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

/** The value if it is an object, and otherwise an empty one, so that a member can be read either way. */
export function asObject(value: JsonValue | undefined): JsonObject {
  return isJsonObject(value) ? value : {};
}

export function decodeText(bytes: Uint8Array): string {
  try {
    return utf8.decode(bytes);
  } catch {
    throw new CoreError('JSON_ENCODING', 'the text is not valid UTF-8');
  }
}

function parseSyntax(text: string): JsonValue {
  try {
    return JSON.parse(text);
  } catch (error) {
    // The engine's message quotes the input, which may be a key, so only the position is kept.
    const position = /at position (\d+)/.exec((error as Error).message)?.[1];
    const where = position ? ` (line ${text.slice(0, Number(position)).split('\n').length})` : '';
    throw new CoreError('JSON_SYNTAX', `the text is not valid JSON${where}`);
  }
}

const QUOTE = 0x22;
const BACKSLASH = 0x5c;
const COLON = 0x3a;
const isOpening = (code: number) => code === 0x7b || code === 0x5b;
const isClosing = (code: number) => code === 0x7d || code === 0x5d;
const isDigit = (code: number) => code >= 0x30 && code <= 0x39;
const isExponent = (code: number) => code === 0x65 || code === 0x45;
const isPointOrSign = (code: number) => code === 0x2e || code === 0x2b || code === 0x2d;

/** Every decimal of this many digits survives a round trip through a double. */
const ALWAYS_EXACT_DIGITS = 15;

/** One pass over what lies outside strings. It runs first, so that deep input is never built. */
function scan(text: string, maxDepth: number): { members: number; exact: boolean } {
  let members = 0;
  let depth = 0;
  let exact = true;
  for (let index = 0; index < text.length; index++) {
    const code = text.charCodeAt(index);
    if (code === QUOTE) index = closingQuote(text, index);
    else if (code === COLON) members++;
    else if (isClosing(code)) depth--;
    else if (isOpening(code)) {
      if (!(++depth <= maxDepth))
        throw new CoreError('JSON_TOO_DEEP', `JSON nests deeper than ${maxDepth} levels`);
    } else if (isDigit(code)) {
      const start = index;
      let hasExponent = false;
      for (; ; index++) {
        const next = text.charCodeAt(index + 1);
        if (isExponent(next)) hasExponent = true;
        else if (!isDigit(next) && !isPointOrSign(next)) break;
      }
      if (hasExponent || index - start >= ALWAYS_EXACT_DIGITS)
        exact &&= isExact(text.slice(start, index + 1));
    }
  }
  return { members, exact };
}

/** The index of the quote that ends the JSON string opened at `opening`, or the text's length. */
export function closingQuote(text: string, opening: number): number {
  for (let quote = text.indexOf('"', opening + 1); quote !== -1; quote = text.indexOf('"', quote + 1)) {
    let backslashes = 0;
    while (text.charCodeAt(quote - backslashes - 1) === BACKSLASH) backslashes++;
    if (backslashes % 2 === 0) return quote;
  }
  return text.length;
}

/** Whether the double's shortest form has the token's own digits: true of `1.0` and `0.1`, not of 2^53 + 1. */
function isExact(token: string): boolean {
  const value = Number(token);
  return Number.isFinite(value) && significantDigits(token) === significantDigits(value.toExponential());
}

function significantDigits(token: string): string {
  const digits = (token.split(/e/i, 1)[0] as string).replace('.', '');
  let end = digits.length;
  while (digits[end - 1] === '0') end--;
  return digits.slice(0, end).replace(/^0+/, '');
}

function countMembers(value: JsonValue): number {
  if (typeof value !== 'object' || value === null) return 0;
  const isArray = Array.isArray(value);
  const children = isArray ? value : Object.values(value);
  let count = isArray ? 0 : children.length;
  for (const child of children) if (typeof child === 'object') count += countMembers(child);
  return count;
}

function hasLoneSurrogate(value: JsonValue): boolean {
  if (typeof value === 'string') return !value.isWellFormed();
  if (Array.isArray(value)) return value.some(hasLoneSurrogate);
  if (!isJsonObject(value)) return false;
  return Object.entries(value).some(([name, child]) => !name.isWellFormed() || hasLoneSurrogate(child));
}
