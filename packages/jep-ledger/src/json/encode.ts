import { sha256Hex } from '@actect/core/internal';
import { LedgerError } from '../errors.js';
import {
  isPlainObject,
  JEPFloat,
  type JEPObject,
  type JEPValue,
  MAX_DEPTH,
  MAX_INTEGER_DIGITS,
} from './value.js';

/** The two texts that Python's `json.dumps` makes of one value, with sorted keys and raw Unicode. */
export interface EncodedJson {
  /** Without spaces: what is hashed. */
  hashForm: string;
  /** With a space after each comma and colon: what is stored. */
  lineForm: string;
}

export function encodeJEPJson(value: JEPValue): EncodedJson {
  const encoder = new Encoder();
  encoder.write(value, 0);
  return { hashForm: encoder.hashForm, lineForm: encoder.lineForm };
}

/** SHA-256 of a value's hash form, in lowercase hex. */
export function deterministicHash(value: JEPValue): string {
  return sha256Hex(encodeJEPJson(value).hashForm);
}

// biome-ignore lint/suspicious/noControlCharactersInRegex: these are the characters that JSON escapes.
const NEEDS_CARE = /["\\\x00-\x1f\ud800-\udfff]/;

/** Builds both forms in one walk, since checking the strings is most of the work. */
export class Encoder implements EncodedJson {
  hashForm = '';
  lineForm = '';
  readonly #escapeFree: boolean;

  /** `escapeFree` promises that every string came from well-formed JSON text without a backslash. */
  constructor(escapeFree = false) {
    this.#escapeFree = escapeFree;
  }

  /** Adds a value that sits inside `depth` containers. */
  write(value: unknown, depth: number): void {
    if (typeof value !== 'object' || value === null) this.#add(this.scalar(value));
    else if (depth >= MAX_DEPTH) refuse(`nests deeper than ${MAX_DEPTH} levels, or contains itself`);
    else if (Array.isArray(value)) this.#writeArray(value, depth + 1);
    else if (isPlainObject(value)) this.#writeObject(value, depth + 1);
    else if (value instanceof JEPFloat) this.#add(floatText(value.value));
    else refuse('holds an object that is not plain JSON, such as a Date, a Map or bytes');
  }

  scalar(value: unknown): string {
    switch (typeof value) {
      case 'string':
        return this.#escapeFree || !NEEDS_CARE.test(value) ? `"${value}"` : escapedText(value);
      case 'number':
        return Number.isSafeInteger(value) ? `${value}` : floatText(value);
      case 'bigint':
        return integerText(value);
      case 'boolean':
        return `${value}`;
      default:
        return value === null ? 'null' : refuse(`holds a value of type ${typeof value}`);
    }
  }

  #add(text: string): void {
    this.hashForm += text;
    this.lineForm += text;
  }

  #writeArray(items: readonly unknown[], depth: number): void {
    this.#add('[');
    for (let index = 0; index < items.length; index++) {
      if (index > 0) {
        this.hashForm += ',';
        this.lineForm += ', ';
      }
      this.write(items[index], depth);
    }
    this.#add(']');
  }

  #writeObject(object: JEPObject, depth: number): void {
    let empty = true;
    for (const key of sortedKeys(object)) {
      const value = object[key];
      if (value === undefined) continue;
      const name = this.scalar(key);
      this.hashForm += empty ? `{${name}:` : `,${name}:`;
      this.lineForm += empty ? `{${name}: ` : `, ${name}: `;
      this.write(value, depth);
      empty = false;
    }
    this.#add(empty ? '{}' : '}');
  }
}

function escapedText(text: string): string {
  return text.isWellFormed() ? JSON.stringify(text) : refuse('holds a string with a lone surrogate');
}

function integerText(value: bigint): string {
  const text = `${value}`;
  const digits = text.length - (value < 0n ? 1 : 0);
  return digits > MAX_INTEGER_DIGITS ? refuse(`holds an integer of over ${MAX_INTEGER_DIGITS} digits`) : text;
}

/** Python's `repr`: the digits that JavaScript picks too, laid out differently. */
function floatText(value: number): string {
  if (!Number.isFinite(value)) return `${value}`;
  if (value === 0) return Object.is(value, -0) ? '-0.0' : '0.0';
  const magnitude = Math.abs(value);
  if (magnitude < 1e-4 || magnitude >= 1e16) return value.toExponential().replace(/(?<=e[+-])\d$/, '0$&');
  return Number.isInteger(value) ? `${value}.0` : `${value}`;
}

function sortedKeys(object: JEPObject): string[] {
  const keys = Object.keys(object);
  for (let index = 1; index < keys.length; index++) {
    if (byCodePoint(keys[index - 1] as string, keys[index] as string) > 0) return keys.sort(byCodePoint);
  }
  return keys;
}

/** Python sorts by code point, JavaScript and RFC 8785 by UTF-16 unit. They differ above U+FFFF. */
function byCodePoint(left: string, right: string): number {
  let index = 0;
  while (index < left.length && left.charCodeAt(index) === right.charCodeAt(index)) index++;
  return (left.codePointAt(index) ?? -1) - (right.codePointAt(index) ?? -1);
}

function refuse(reason: string): never {
  throw new LedgerError('LEDGER_NOT_ENCODABLE', `the value ${reason}`);
}
