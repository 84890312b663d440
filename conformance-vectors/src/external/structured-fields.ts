// The HTTP working group's structured field tests (RFC 9651).
import assert from 'node:assert/strict';
import * as fields from '@actect/http-sig/structured-fields';
import { base32 } from '@scure/base';
import { listJson, readJson } from '../files.js';
import { RESERIALIZE } from '../suites/http-sig.js';
import type { Check } from '../types.js';

interface FieldCase {
  name: string;
  raw: string[];
  header_type: keyof typeof RESERIALIZE;
  expected?: unknown;
  must_fail?: boolean;
  can_fail?: boolean;
  canonical?: string[];
}

export async function* checks(folder: string): AsyncIterable<Check> {
  for (const file of await listJson(folder)) {
    for (const test of await readJson<FieldCase[]>(folder, file)) {
      yield { id: `${file}: ${test.name}`, run: () => run(test) };
    }
  }
}

/** Each parses a field into the form of `expected`. */
const PARSE = {
  item: (text: string) => memberJson(fields.parseItem(text)),
  list: (text: string) => fields.parseList(text).map(memberJson),
  dictionary: (text: string) =>
    Array.from(fields.parseDictionary(text), ([key, member]) => [key, memberJson(member)]),
};

function run({ raw, header_type: type, expected, must_fail, can_fail, canonical = raw }: FieldCase): void {
  const text = raw.join(', ');
  let parsed: unknown;
  try {
    parsed = PARSE[type](text);
  } catch (error) {
    if ((must_fail || can_fail) && (error as { code?: string }).code === 'SIG_FIELD_MALFORMED') return;
    throw error;
  }
  assert.ok(!must_fail, 'it was parsed, but must fail');
  // Compared through JSON text, in which -0 is 0.
  assert.deepEqual(parsed, JSON.parse(JSON.stringify(expected)));
  assert.equal(RESERIALIZE[type](text), canonical.join(', '));
}

function memberJson(member: fields.Member): unknown[] {
  const parameters = Array.from(member.parameters, ([key, value]) => [key, valueJson(value)]);
  return ['items' in member ? member.items.map(memberJson) : valueJson(member.value), parameters];
}

function valueJson(item: fields.BareItem): unknown {
  if (typeof item !== 'object') return item;
  if (item instanceof Uint8Array) return { __type: 'binary', value: base32.encode(item) };
  return item.type === 'decimal' ? item.value : { __type: item.type.replace('-', ''), value: item.value };
}
