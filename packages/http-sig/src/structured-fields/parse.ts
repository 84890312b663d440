// RFC 9651 §4.2. One pass with no backtracking, so time is linear in the field's length.
import { HttpSigError } from '../errors.js';
import {
  KEY,
  MAX_FRACTION_DIGITS,
  MAX_INTEGER_DIGITS,
  MAX_WHOLE_DIGITS,
  matchEnd,
  TOKEN,
  UNESCAPED,
} from './grammar.js';
import {
  type BareItem,
  type Dictionary,
  type InnerList,
  type Item,
  type List,
  type Member,
  NO_PARAMETERS,
  type Parameters,
} from './types.js';

export function parseItem(text: string): Item {
  return new Parser(text, 'the field').wholeItem();
}

export function parseList(text: string): List {
  const parser = new Parser(text, 'the field');
  return parser.commaSeparated(() => parser.member());
}

/** A repeated key keeps its first position and its last value (RFC 9651 §4.2.2). */
export function parseDictionary(text: string): Dictionary {
  return new Map(parseEntries(text, 'the field'));
}

/** The items of Inner Lists that were parsed before, by their text after the opening parenthesis. */
export interface ListCache {
  get(text: string): readonly Item[] | undefined;
  set(text: string, items: readonly Item[]): unknown;
}

/** A Dictionary's members as they were written, repeated keys included. */
export function parseEntries(text: string, fieldName: string, lists?: ListCache): [string, Member][] {
  const parser = new Parser(text, fieldName, lists);
  return parser.commaSeparated(() => parser.entry());
}

const MAX_CACHED_LENGTH = 1024;
const DIGITS = /\d*/y;
const BASE64 = /[A-Za-z0-9+/=]*/y;
const DISPLAY_TEXT = /[ !#-~]*/y;
const BAD_PERCENT_ESCAPE = /%(?![0-9a-f]{2})/;

class Parser {
  readonly #text: string;
  readonly #fieldName: string;
  readonly #lists: ListCache | undefined;
  #position = 0;

  constructor(text: string, fieldName: string, lists?: ListCache) {
    this.#lists = lists;
    this.#text = text;
    this.#fieldName = fieldName;
    this.#skipSpaces();
  }

  wholeItem(): Item {
    const item = this.#item();
    this.#skipSpaces();
    if (!this.#atEnd()) this.#expected('the end');
    return item;
  }

  /** §4.2.1 and §4.2.2, which differ only in what lies between the commas. */
  commaSeparated<T>(read: () => T): T[] {
    const members: T[] = [];
    while (!this.#atEnd()) {
      members.push(read());
      this.#skipWhitespace();
      if (this.#atEnd()) break;
      if (!this.#take(',')) this.#expected('a comma');
      this.#skipWhitespace();
      if (this.#atEnd()) this.#expected('a member after the comma');
    }
    return members;
  }

  entry(): [string, Member] {
    return [this.#key(), this.#take('=') ? this.member() : { value: true, parameters: this.#parameters() }];
  }

  /** §4.2.1.1 */
  member(): Member {
    return this.#take('(') ? this.#innerList() : this.#item();
  }

  /** §4.2.1.2 */
  #innerList(): InnerList {
    const items = this.#lists ? this.#cachedItems(this.#lists) : this.#items();
    return { items, parameters: this.#parameters() };
  }

  #cachedItems(lists: ListCache): readonly Item[] {
    const end = this.#text.indexOf(')', this.#position) + 1;
    const text = this.#text.slice(this.#position, end);
    const known = lists.get(text);
    if (known) {
      this.#position = end;
      return known;
    }
    const items = this.#items();
    // Otherwise that parenthesis was inside a String, and the text is not the whole list.
    if (this.#position === end && text.length <= MAX_CACHED_LENGTH) lists.set(text, items);
    return items;
  }

  #items(): Item[] {
    const items: Item[] = [];
    for (this.#skipSpaces(); !this.#take(')'); this.#skipSpaces()) {
      items.push(this.#item());
      const next = this.#peek();
      if (next !== ' ' && next !== ')') this.#expected('a space or a closing parenthesis');
    }
    return items;
  }

  /** §4.2.3 */
  #item(): Item {
    return { value: this.#bareItem(), parameters: this.#parameters() };
  }

  /** §4.2.3.1 */
  #bareItem(): BareItem {
    if (this.#take('"')) return this.#string();
    if (this.#take(':')) return this.#byteSequence();
    const next = this.#peek();
    if (next === '-' || (next >= '0' && next <= '9')) return this.#number();
    if (this.#take('?')) return this.#boolean();
    if (this.#take('@')) return this.#date();
    if (this.#take('%')) return this.#displayString();
    return { type: 'token', value: this.#match(TOKEN) || this.#expected('a value') };
  }

  /** §4.2.3.2 */
  #parameters(): Parameters {
    if (this.#peek() !== ';') return NO_PARAMETERS;
    const parameters = new Map<string, BareItem>();
    while (this.#take(';')) {
      this.#skipSpaces();
      parameters.set(this.#key(), this.#take('=') ? this.#bareItem() : true);
    }
    return parameters;
  }

  /** §4.2.3.3 */
  #key(): string {
    return this.#match(KEY) || this.#expected('a key in lower case');
  }

  /** §4.2.4 */
  #number(): BareItem {
    const isNegative = this.#take('-');
    const whole = this.#match(DIGITS) || this.#expected('a digit');
    // Subtracting from zero, unlike negating, never gives -0.
    const signed = (digits: string) => (isNegative ? 0 - Number(digits) : Number(digits));
    if (!this.#take('.')) {
      if (whole.length > MAX_INTEGER_DIGITS) this.#expected('an integer of at most 15 digits');
      return signed(whole);
    }
    const fraction = this.#match(DIGITS) || this.#expected('a digit');
    if (whole.length > MAX_WHOLE_DIGITS || fraction.length > MAX_FRACTION_DIGITS) {
      this.#expected('a decimal of at most 12 digits and 3 places');
    }
    return { type: 'decimal', value: signed(`${whole}.${fraction}`) };
  }

  /** §4.2.5 */
  #string(): string {
    let value = this.#match(UNESCAPED);
    while (this.#take('\\')) {
      const escaped = this.#peek();
      if (!this.#take('"') && !this.#take('\\')) this.#expected('an escaped quote or backslash');
      value += escaped + this.#match(UNESCAPED);
    }
    if (!this.#take('"')) this.#expected('printable ASCII up to a closing quote');
    return value;
  }

  /** §4.2.7. Like that section, `atob` forgives missing padding and stray bits in the last character. */
  #byteSequence(): Uint8Array {
    const binary = this.#decode(atob, this.#match(BASE64), 'base64');
    if (!this.#take(':')) this.#expected('base64 up to a closing colon');
    const bytes = new Uint8Array(binary.length);
    for (let index = 0; index < binary.length; index++) bytes[index] = binary.charCodeAt(index);
    return bytes;
  }

  /** §4.2.8 */
  #boolean(): boolean {
    if (this.#take('1')) return true;
    return this.#take('0') ? false : this.#expected('?0 or ?1');
  }

  /** §4.2.9 */
  #date(): BareItem {
    const value = this.#number();
    return typeof value === 'number' ? { type: 'date', value } : this.#expected('whole seconds');
  }

  /** §4.2.10 */
  #displayString(): BareItem {
    if (!this.#take('"')) this.#expected('a quote');
    const escaped = this.#match(DISPLAY_TEXT);
    if (!this.#take('"')) this.#expected('printable ASCII up to a closing quote');
    if (BAD_PERCENT_ESCAPE.test(escaped)) this.#expected('escapes of two lower-case hex digits');
    return { type: 'display-string', value: this.#decode(decodeURIComponent, escaped, 'UTF-8') };
  }

  #decode(decode: (text: string) => string, text: string, encoding: string): string {
    try {
      return decode(text);
    } catch {
      return this.#expected(encoding);
    }
  }

  #match(pattern: RegExp): string {
    const start = this.#position;
    this.#position = matchEnd(pattern, this.#text, start);
    return this.#text.slice(start, this.#position);
  }

  #peek(): string {
    return this.#atEnd() ? '' : this.#text.charAt(this.#position);
  }

  #take(character: string): boolean {
    if (this.#atEnd() || this.#text.charCodeAt(this.#position) !== character.charCodeAt(0)) return false;
    this.#position++;
    return true;
  }

  #skipSpaces(): void {
    while (this.#take(' '));
  }

  #skipWhitespace(): void {
    while (this.#take(' ') || this.#take('\t'));
  }

  #atEnd(): boolean {
    return this.#position >= this.#text.length;
  }

  #expected(what: string): never {
    throw new HttpSigError(
      'SIG_FIELD_MALFORMED',
      `${this.#fieldName} is malformed: expected ${what} at offset ${this.#position} (RFC 9651 §4.2)`,
    );
  }
}
