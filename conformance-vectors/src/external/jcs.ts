// RFC 8785 test data, against core's canonical JSON.
import assert from 'node:assert/strict';
import { Buffer } from 'node:buffer';
import { hash } from 'node:crypto';
import { canonicalJson, digestJson } from '@actect/core';
import { listJson, readJson } from '../files.js';
import type { Check } from '../types.js';

interface JcsFile {
  cases?: { id: string; input: string; canonical: string; canonicalHex: string }[];
  numbers?: { ieee754Hex: string; canonical: string | null }[];
}

export async function* checks(folder: string): AsyncIterable<Check> {
  for (const name of await listJson(folder)) {
    const { cases = [], numbers = [] } = await readJson<JcsFile>(folder, name);
    for (const { id, input, canonical, canonicalHex } of cases) {
      const run = () => {
        // Not core's strict parser: these inputs have numbers that are meant to be rounded.
        const value = JSON.parse(input);
        assert.equal(canonicalJson(value), canonical);
        assert.equal(digestJson(value), hash('sha256', Buffer.from(canonicalHex, 'hex'), 'base64url'));
      };
      yield { id, run };
    }
    for (const { ieee754Hex, canonical } of numbers) {
      const run = () => {
        const value = Buffer.from(ieee754Hex, 'hex').readDoubleBE();
        if (canonical === null)
          assert.throws(() => canonicalJson(value), { code: 'JSON_NOT_CANONICALIZABLE' });
        else assert.equal(canonicalJson(value), canonical);
      };
      yield { id: `number ${ieee754Hex}`, run };
    }
  }
}
