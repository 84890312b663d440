/**
 * A float with no fraction. Python hashes `1.0` and `1` differently, and a JavaScript number cannot
 * tell them apart.
 */
export class JEPFloat {
  readonly value: number;

  constructor(value: number) {
    this.value = value;
  }

  valueOf(): number {
    return this.value;
  }

  toJSON(): number {
    return this.value;
  }
}

/** JSON as Python has it. A safe integer or a `bigint` is an integer; any other number is a float. */
export type JEPValue = null | boolean | number | bigint | string | JEPFloat | readonly JEPValue[] | JEPObject;

/** A member whose value is `undefined` is left out, as by `JSON.stringify`. */
export type JEPObject = { readonly [member: string]: JEPValue | undefined };

/** Python gives up a little short of 1,000 levels, so nothing deeper could be read back there. */
export const MAX_DEPTH = 900;

/** CPython refuses to read or write a longer integer. */
export const MAX_INTEGER_DIGITS = 4300;

export function isPlainObject(value: unknown): value is JEPObject {
  if (typeof value !== 'object' || value === null) return false;
  const prototype = Object.getPrototypeOf(value);
  return prototype === Object.prototype || prototype === null || Object.getPrototypeOf(prototype) === null;
}
