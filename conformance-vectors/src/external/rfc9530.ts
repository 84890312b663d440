// The examples of RFC 9530.
import assert from 'node:assert/strict';
import { Buffer } from 'node:buffer';
import {
  createDigest,
  createWantDigest,
  type DigestAlgorithm,
  parseWantDigest,
  verifyDigest,
} from '@actect/http-sig';
import { parseDictionary } from '@actect/http-sig/structured-fields';
import { listJson, readJson } from '../files.js';
import { RESERIALIZE } from '../suites/http-sig.js';
import type { Check } from '../types.js';

interface Content {
  inputBase64?: string;
  inputText?: string;
}

interface DigestFile {
  cases?: (Content & { id: string; value: string })[];
  algorithms?: Content & { digests: { key: string; status: string; base64: string }[] };
  mismatch?: (Content & { id: string; value: string; matches: Record<string, boolean> })[];
  preferences?: { value: string; weights: Record<string, number> }[];
}

const MISMATCH = { code: 'SIG_DIGEST_MISMATCH' };
const UNSUPPORTED = { code: 'SIG_DIGEST_UNSUPPORTED' };
const isActive = (key: string): key is DigestAlgorithm => key === 'sha-256' || key === 'sha-512';

function bytesOf({ inputBase64, inputText = '' }: Content): Buffer {
  return inputBase64 === undefined ? Buffer.from(inputText) : Buffer.from(inputBase64, 'base64');
}

export async function* checks(folder: string): AsyncIterable<Check> {
  for (const name of await listJson(folder)) {
    const {
      cases = [],
      algorithms,
      mismatch = [],
      preferences = [],
    } = await readJson<DigestFile>(folder, name);
    for (const test of cases) yield { id: test.id, run: () => checkValue(bytesOf(test), test.value) };
    for (const { key, base64 } of algorithms?.digests ?? []) {
      yield {
        id: `algorithm ${key}`,
        run: () => checkValue(bytesOf(algorithms ?? {}), `${key}=:${base64}:`),
      };
    }
    for (const test of mismatch) {
      yield { id: test.id, run: () => checkMembers(bytesOf(test), test.value, test.matches) };
    }
    for (const { value, weights } of preferences) {
      const run = () => {
        assert.deepEqual(parseWantDigest(value), weights);
        assert.equal(createWantDigest(parseWantDigest(value)), RESERIALIZE.dictionary(value));
      };
      yield { id: `preference ${value}`, run };
    }
  }
}

/** A true digest under a deprecated algorithm alone must still be refused. */
async function checkValue(bytes: Buffer, value: string): Promise<void> {
  const algorithms = [...parseDictionary(value).keys()].filter(isActive);
  if (algorithms.length === 0) return assert.rejects(verifyDigest(bytes, value), UNSUPPORTED);
  assert.deepEqual(await verifyDigest(new Blob([new Uint8Array(bytes)]).stream(), value), algorithms);
  await assert.rejects(verifyDigest(Buffer.concat([bytes, Buffer.from('!')]), value), MISMATCH);
  for (const [key, member] of parseDictionary(await createDigest(bytes, { algorithms }))) {
    assert.deepEqual(member, parseDictionary(value).get(key));
  }
}

async function checkMembers(bytes: Buffer, value: string, matches: Record<string, boolean>): Promise<void> {
  const active = Object.keys(matches).filter(isActive);
  for (const key of active) {
    const alone = verifyDigest(bytes, value, { algorithms: [key] });
    await (matches[key] ? alone : assert.rejects(alone, MISMATCH));
  }
  const whole = verifyDigest(bytes, value);
  if (active.length === 0) await assert.rejects(whole, UNSUPPORTED);
  else await (active.every((key) => matches[key]) ? whole : assert.rejects(whole, MISMATCH));
}
