import { closingQuote, quote } from '@actect/core/internal';
import { LedgerError } from '../errors.js';
import { JEPFloat, type JEPObject, type JEPValue, MAX_DEPTH, MAX_INTEGER_DIGITS } from './value.js';

export interface ParseJEPJsonOptions {
  /** Lets the last of two members with one name count, as Python does, instead of refusing. */
  compatible?: boolean;
}

/** Reads JSON as Python does: `1.0` stays a float, integers are exact, and `NaN` and `Infinity` are words. */
export function parseJEPJson(text: string, { compatible = false }: ParseJEPJsonOptions = {}): JEPValue {
  return new Parser(text, compatible).parse();
}

const SPACE = /[ \t\n\r]*/y;
const NUMBER = /-?(?:0|[1-9]\d*)(\.\d+)?([eE][+-]?\d+)?/y;
const WORDS = Object.entries({
  null: null,
  true: true,
  false: false,
  NaN: Number.NaN,
  Infinity: Number.POSITIVE_INFINITY,
  '-Infinity': Number.NEGATIVE_INFINITY,
});

class Parser {
  readonly #text: string;
  readonly #allowRepeats: boolean;
  #index = 0;

  constructor(text: string, allowRepeats: boolean) {
    this.#text = text;
    this.#allowRepeats = allowRepeats;
  }

  parse(): JEPValue {
    const value = this.#value(0);
    return this.#peek() === undefined ? value : this.#fail();
  }

  #value(depth: number): JEPValue {
    const next = this.#peek();
    if (next === '"') return this.#string();
    if (next !== '{' && next !== '[') return this.#numberOrWord();
    if (depth >= MAX_DEPTH) this.#fail(`nests deeper than ${MAX_DEPTH} levels`);
    this.#index++;
    return next === '{' ? this.#object(depth + 1) : this.#array(depth + 1);
  }

  #object(depth: number): JEPObject {
    if (this.#take('}')) return {};
    const members = new Map<string, JEPValue>();
    do {
      const name = this.#peek() === '"' ? this.#string() : this.#fail();
      if (members.has(name) && !this.#allowRepeats) {
        throw new LedgerError('LEDGER_UNHASHED_CONTENT', `the member ${quote(name)} appears twice`);
      }
      members.set(name, this.#take(':') ? this.#value(depth) : this.#fail());
    } while (this.#take(','));
    // Unlike assignment, fromEntries makes `__proto__` an ordinary member.
    return this.#take('}') ? Object.fromEntries(members) : this.#fail();
  }

  #array(depth: number): JEPValue[] {
    const items: JEPValue[] = [];
    if (this.#take(']')) return items;
    do items.push(this.#value(depth));
    while (this.#take(','));
    return this.#take(']') ? items : this.#fail();
  }

  #string(): string {
    const end = closingQuote(this.#text, this.#index) + 1;
    try {
      const value = JSON.parse(this.#text.slice(this.#index, end));
      this.#index = end;
      return value;
    } catch {
      return this.#fail();
    }
  }

  #numberOrWord(): JEPValue {
    NUMBER.lastIndex = this.#index;
    const [token, fraction, exponent] = NUMBER.exec(this.#text) ?? [];
    if (token === undefined) return this.#word();
    this.#index += token.length;
    const value = Number(token);
    if (fraction || exponent) return Number.isSafeInteger(value) ? new JEPFloat(value) : value;
    // An integer has no negative zero.
    if (Number.isSafeInteger(value)) return value || 0;
    const digits = token.length - (value < 0 ? 1 : 0);
    if (digits > MAX_INTEGER_DIGITS) this.#fail(`has an integer of over ${MAX_INTEGER_DIGITS} digits`);
    return BigInt(token);
  }

  #word(): JEPValue {
    const [word, value] = WORDS.find(([name]) => this.#text.startsWith(name, this.#index)) ?? this.#fail();
    this.#index += word.length;
    return value;
  }

  /** The next character that is not a space. */
  #peek(): string | undefined {
    SPACE.lastIndex = this.#index;
    SPACE.test(this.#text);
    this.#index = SPACE.lastIndex;
    return this.#text[this.#index];
  }

  #take(character: string): boolean {
    const found = this.#peek() === character;
    if (found) this.#index++;
    return found;
  }

  #fail(reason = 'is not valid JSON'): never {
    throw new LedgerError('LEDGER_INVALID_RECORD', `the text ${reason} (column ${this.#index + 1})`);
  }
}
