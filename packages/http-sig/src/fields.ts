// HTTP fields as components, RFC 9421 §2.1.
import { quote } from '@actect/core/internal';
import { HttpSigError } from './errors.js';
import type { FieldLines } from './message.js';
import { parseEntries, parseItem, parseList } from './structured-fields/parse.js';
import { serializeDictionary, serializeItem, serializeList } from './structured-fields/serialize.js';
import type { Dictionary, FieldType } from './structured-fields/types.js';

/** The header or the trailer section, indexed once so that no lookup scans it again. */
export class FieldSection {
  readonly #lines = new Map<string, string[]>();
  #dictionaries: Map<string, Dictionary> | undefined;

  constructor(lines: FieldLines) {
    for (const line of lines) this.append(line[0], line[1]);
  }

  append(name: string, value: string): void {
    const key = name.toLowerCase();
    const earlier = this.#lines.get(key);
    if (earlier) earlier.push(value);
    else this.#lines.set(key, [value]);
  }

  has(name: string): boolean {
    return this.#lines.has(name);
  }

  /** The field's lines, trimmed, unfolded and joined. */
  get(name: string): string | undefined {
    return this.has(name) ? this.value(name) : undefined;
  }

  /** Like {@link get}, for a covered field: an absent one is an error, never an empty value (§2.5). */
  value(name: string): string {
    const lines = this.#coveredLines(name);
    return lines.length === 1 ? canonicalLine(lines[0] as string) : lines.map(canonicalLine).join(', ');
  }

  /** §2.1.1 */
  strictValue(name: string, type: FieldType): string {
    if (type === 'dictionary') return serializeDictionary(this.dictionary(name));
    const value = this.value(name);
    return type === 'list' ? serializeList(parseList(value)) : serializeItem(parseItem(value));
  }

  /** §2.1.2. Parsed once, however many of its members are covered. */
  dictionary(name: string): Dictionary {
    this.#dictionaries ??= new Map();
    const dictionary = this.#dictionaries.get(name) ?? new Map(parseEntries(this.value(name), name));
    this.#dictionaries.set(name, dictionary);
    return dictionary;
  }

  /** §2.1.3 */
  binaryValue(name: string): string {
    const lines = this.#coveredLines(name);
    if (lines.some((line) => /[\u0100-\uffff]/.test(line))) {
      throw new HttpSigError('SIG_COMPONENT_VALUE', `${quote(name)} has a character that is not one byte`);
    }
    return lines.map((line) => `:${btoa(canonicalLine(line))}:`).join(', ');
  }

  #coveredLines(name: string): string[] {
    const lines = this.#lines.get(name);
    if (!lines) throw new HttpSigError('SIG_COMPONENT_ABSENT', `the covered field ${quote(name)} is absent`);
    return lines;
  }
}

const OBSOLETE_FOLD = /\r?\n[ \t]/;

function canonicalLine(line: string): string {
  return trim(line.includes('\n') ? line.split(OBSOLETE_FOLD).map(trim).join(' ') : line);
}

const isBlank = (code: number) => code === 0x20 || code === 0x09;

/** `String.prototype.trim` removes more than space and tab, and a pattern for the end is quadratic. */
function trim(text: string): string {
  let start = 0;
  let end = text.length;
  while (start < end && isBlank(text.charCodeAt(start))) start++;
  while (start < end && isBlank(text.charCodeAt(end - 1))) end--;
  return text.slice(start, end);
}

/** Fields whose RFCs define them as structured. The caller names any others. */
const KNOWN_TYPES: Readonly<Record<string, FieldType>> = {
  'accept-ch': 'list',
  'accept-signature': 'dictionary',
  'cache-status': 'list',
  'cdn-cache-control': 'dictionary',
  'client-cert': 'item',
  'client-cert-chain': 'list',
  'content-digest': 'dictionary',
  priority: 'dictionary',
  'proxy-status': 'list',
  'repr-digest': 'dictionary',
  signature: 'dictionary',
  'signature-input': 'dictionary',
  'want-content-digest': 'dictionary',
  'want-repr-digest': 'dictionary',
};

export function fieldType(name: string, declared: typeof KNOWN_TYPES = {}): FieldType | undefined {
  return [declared, KNOWN_TYPES].find((types) => Object.hasOwn(types, name))?.[name];
}
