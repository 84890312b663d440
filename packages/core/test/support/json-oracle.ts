// A slow reader of I-JSON that shares no method with src/json.ts: it descends the grammar of RFC 8259,
// keeps a set of names for each object, and compares numbers as exact fractions.

const SPACE = /[ \t\n\r]*/y;
const LITERAL = /true|false|null/y;
const NUMBER = /-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][+-]?\d+)?/y;
const STRING = /"(?:[ !#-[\]-\uffff]|\\["\\/bfnrt]|\\u[\da-fA-F]{4})*"/y;
const ESCAPES = { b: '\b', f: '\f', n: '\n', r: '\r', t: '\t' };

/** Gives the value, and the code of every rule that the text breaks. */
export function readJson(text, maxDepth) {
  const reader = new Reader(text, maxDepth);
  try {
    const value = reader.value(1);
    reader.expect(/$/y);
    return { value, faults: [...reader.faults] };
  } catch (error) {
    if (!(error instanceof SyntaxError)) throw error;
    // Brackets after the first mistake have no depth by the grammar, and may still be counted.
    return {
      faults: ['JSON_SYNTAX', ...(text.split(/[[{]/).length > maxDepth + 1 ? ['JSON_TOO_DEEP'] : [])],
    };
  }
}

class Reader {
  faults = new Set();
  at = 0;

  constructor(text, maxDepth) {
    Object.assign(this, { text, maxDepth });
    if (/\p{Cs}/u.test(text)) this.faults.add('JSON_LONE_SURROGATE');
  }

  take(pattern) {
    SPACE.lastIndex = this.at;
    pattern.lastIndex = this.at + SPACE.exec(this.text)[0].length;
    const token = pattern.exec(this.text)?.[0];
    if (token !== undefined) this.at = pattern.lastIndex;
    return token;
  }

  expect(pattern) {
    const token = this.take(pattern);
    if (token === undefined) throw new SyntaxError();
    return token;
  }

  value(depth) {
    if (this.take(/\[/y)) return this.items(/]/y, depth, () => this.value(depth + 1));
    if (this.take(/\{/y)) return this.object(depth);
    const literal = this.take(LITERAL);
    if (literal) return { true: true, false: false, null: null }[literal];
    const number = this.take(NUMBER);
    if (!number) return this.string();
    if (!survivesRoundTrip(number)) this.faults.add('JSON_INEXACT_NUMBER');
    return Number(number);
  }

  items(closing, depth, read) {
    if (depth > this.maxDepth) this.faults.add('JSON_TOO_DEEP');
    if (this.take(closing)) return [];
    const items = [read()];
    while (this.take(/,/y)) items.push(read());
    this.expect(closing);
    return items;
  }

  object(depth) {
    const members = this.items(/}/y, depth, () => [
      this.string(),
      this.expect(/:/y) && this.value(depth + 1),
    ]);
    if (new Map(members).size < members.length) this.faults.add('JSON_DUPLICATE_MEMBER');
    return Object.fromEntries(members);
  }

  string() {
    const decode = (_, hex, letter) =>
      hex ? String.fromCharCode(Number.parseInt(hex, 16)) : (ESCAPES[letter] ?? letter);
    const value = this.expect(STRING)
      .slice(1, -1)
      .replace(/\\(?:u(.{4})|(.))/g, decode);
    if (/\p{Cs}/u.test(value)) this.faults.add('JSON_LONE_SURROGATE');
    return value;
  }
}

function survivesRoundTrip(token) {
  if (!Number.isFinite(Number(token))) return false;
  const [written, printed] = [token, String(Number(token))].map(toFraction);
  if (written.digits === 0n || printed.digits === 0n) return written.digits === printed.digits;
  const least = Math.min(written.exponent, printed.exponent);
  const scale = ({ digits, exponent }) => digits * 10n ** BigInt(exponent - least);
  return scale(written) === scale(printed);
}

function toFraction(token) {
  const [, whole, fraction = '', exponent = 0] = /(\d+)(?:\.(\d+))?(?:e(.+))?/i.exec(token);
  return { digits: BigInt(whole + fraction), exponent: Number(exponent) - fraction.length };
}
