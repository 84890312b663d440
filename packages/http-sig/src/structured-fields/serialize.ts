// RFC 9651 §4.1.
import { encodeBase64url, encodeUtf8, quote } from '@actect/core/internal';
import { HttpSigError } from '../errors.js';
import { KEY, MAX_INTEGER_DIGITS, matchEnd, TOKEN, UNESCAPED } from './grammar.js';
import type { BareItem, Dictionary, Item, List, Member, Parameters } from './types.js';

/** §4.1.1 */
export function serializeList(list: List): string {
  return list.map(serializeMember).join(', ');
}

/** §4.1.2 */
export function serializeDictionary(dictionary: Dictionary): string {
  return Array.from(dictionary, ([key, member]) =>
    'value' in member && member.value === true
      ? serializeKey(key) + serializeParameters(member.parameters)
      : `${serializeKey(key)}=${serializeMember(member)}`,
  ).join(', ');
}

/** §4.1.3 */
export function serializeItem({ value, parameters }: Item): string {
  return serializeBareItem(value) + serializeParameters(parameters);
}

/** An Item, or an Inner List (§4.1.1.1). */
export function serializeMember(member: Member): string {
  if (!('items' in member)) return serializeItem(member);
  return `(${member.items.map(serializeItem).join(' ')})${serializeParameters(member.parameters)}`;
}

/** §4.1.1.2 */
export function serializeParameters(parameters: Parameters): string {
  if (parameters.size === 0) return '';
  let text = '';
  for (const [key, value] of parameters) {
    text += value === true ? `;${serializeKey(key)}` : `;${serializeKey(key)}=${serializeBareItem(value)}`;
  }
  return text;
}

/** §4.1.1.3 */
export function serializeKey(key: string): string {
  return matchesWhole(KEY, key) ? key : refuse(`${quote(key)} is not a key: use a-z, 0-9 and "_-.*"`);
}

/** §4.1.3.1 */
export function serializeBareItem(item: BareItem): string {
  if (typeof item === 'string') return serializeString(item);
  if (typeof item === 'number') return serializeInteger(item);
  if (typeof item === 'boolean') return item ? '?1' : '?0';
  if (item instanceof Uint8Array) return serializeBase64url(encodeBase64url(item));
  switch (item?.type) {
    case 'decimal':
      return serializeDecimal(item.value);
    case 'token':
      return matchesWhole(TOKEN, item.value) ? item.value : refuse('a Token has a forbidden character');
    case 'date':
      return `@${serializeInteger(item.value)}`;
    case 'display-string':
      return serializeDisplayString(item.value);
    default:
      return refuse('the value is of no structured type');
  }
}

const INTEGER_LIMIT = 10 ** MAX_INTEGER_DIGITS;

/** §4.1.4 */
function serializeInteger(value: number): string {
  if (Number.isInteger(value) && Math.abs(value) < INTEGER_LIMIT) return String(value);
  return refuse('an Integer must be whole and have at most 15 digits');
}

/** §4.1.5 */
function serializeDecimal(value: number): string {
  const exact = Math.abs(value) * 1000;
  const nearest = Math.round(exact);
  // A tie goes to the even neighbour.
  const thousandths = nearest - exact === 0.5 ? nearest - (nearest % 2) : nearest;
  if (!(thousandths < INTEGER_LIMIT)) refuse('a Decimal must have at most 12 digits before its point');
  const sign = value < 0 && thousandths > 0 ? '-' : '';
  return sign + (thousandths / 1000).toFixed(3).replace(/0{1,2}$/, '');
}

/** §4.1.6 */
function serializeString(value: string): string {
  if (matchEnd(UNESCAPED, value, 0) === value.length) return `"${value}"`;
  if (/[^ -~]/.test(value)) refuse('a String must be printable ASCII');
  return `"${value.replace(/["\\]/g, '\\$&')}"`;
}

/** §4.1.8, for bytes that are in unpadded base64url. */
export function serializeBase64url(encoded: string): string {
  const unpadded = encoded.replaceAll('-', '+').replaceAll('_', '/');
  return `:${unpadded.padEnd(Math.ceil(unpadded.length / 4) * 4, '=')}:`;
}

/** §4.1.11 */
function serializeDisplayString(value: string): string {
  if (!value.isWellFormed()) refuse('a Display String holds a lone surrogate');
  const escapeBytes = (text: string) =>
    Array.from(encodeUtf8(text), (byte) => `%${byte.toString(16).padStart(2, '0')}`).join('');
  return `%"${value.replace(/[^ !#$&-~]+/g, escapeBytes)}"`;
}

function matchesWhole(pattern: RegExp, text: string): boolean {
  return text !== '' && matchEnd(pattern, text, 0) === text.length;
}

function refuse(detail: string): never {
  throw new HttpSigError('SIG_FIELD_UNSERIALIZABLE', `${detail} (RFC 9651 §4.1)`);
}
