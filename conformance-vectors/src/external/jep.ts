// Archives with the verdicts of jep-mcp-wrapper 0.1.1, and cases for its encoder.
import assert from 'node:assert/strict';
import { Buffer } from 'node:buffer';
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import {
  AppendOnlyEventArchive,
  deterministicHash,
  encodeJEPJson,
  type Finding,
  MemoryStorage,
  parseJEPJson,
  ReplayVerifier,
} from '@actect/jep-ledger';
import { listJson, readJson } from '../files.js';
import type { Check } from '../types.js';

interface PythonResult {
  origin: string;
  verified: boolean;
  raises?: string;
  event_count: number;
  failure_kind: string | null;
  failure_kinds: string[];
  errors: string[];
  lineage_by_call: object;
  terminal_states: object;
  last_hash: string | null;
}

interface EncoderCase {
  name: string;
  input: string;
  canonical: string;
  line_form: string;
  sha256: string;
}

export async function* checks(folder: string): AsyncIterable<Check> {
  const files = await listJson(folder);
  if (files.includes('expected.json')) {
    const results = await readJson<Record<string, PythonResult>>(folder, 'expected.json');
    for (const [name, expected] of Object.entries(results)) {
      yield { id: name, run: async () => checkArchive(await readFile(join(folder, name)), expected) };
    }
  }
  if (files.includes('canonical.json')) {
    for (const encoderCase of await readJson<EncoderCase[]>(folder, 'canonical.json')) {
      yield { id: `canonical ${encoderCase.name}`, run: () => checkEncoder(encoderCase) };
    }
  }
}

async function checkArchive(bytes: Buffer, expected: PythonResult): Promise<void> {
  const result = await new ReplayVerifier(new MemoryStorage(bytes), { compatible: true }).replay();
  assert.equal(result.verified, expected.verified);
  // Python crashed, so there is nothing to compare with but the refusal.
  if (expected.raises) return;
  assert.deepEqual(result.errors, expected.errors);
  const kinds = [...new Set(result.findings.map(kindOf))];
  assert.deepEqual([kinds[0] ?? null, kinds], [expected.failure_kind, expected.failure_kinds]);
  assert.equal(result.events.length, expected.event_count);
  assert.equal(result.lastHash, expected.last_hash);
  assert.deepEqual(Object.fromEntries(result.terminalStates), expected.terminal_states);
  // Through JSON, as the expected side came: Python lets a lineage hold numbers.
  assert.deepEqual(
    JSON.parse(JSON.stringify(Object.fromEntries(result.lineageByCall))),
    expected.lineage_by_call,
  );
  if (expected.origin !== 'written' || result.events.length === 0) return;

  const storage = new MemoryStorage();
  const archive = new AppendOnlyEventArchive(storage, { maxLineBytes: 2 * bytes.length });
  for (const event of result.events) await archive.append(event);
  assert.equal(Buffer.concat(storage.readArchive()).toString(), bytes.toString());
}

function kindOf({ code }: Finding): string {
  return code === 'LEDGER_OUTCOME_UNKNOWN' ? 'not_terminal' : code.slice('LEDGER_'.length).toLowerCase();
}

function checkEncoder({ input, canonical, line_form, sha256 }: EncoderCase): void {
  const value = parseJEPJson(input, { compatible: true });
  assert.deepEqual(encodeJEPJson(value), { hashForm: canonical, lineForm: line_form });
  assert.equal(deterministicHash(value), sha256);
}
