// A short run of each fuzzer. ACTECT_FUZZ_RUNS=1000000 makes it a long one.
import fc from 'fast-check';
import { expect, test } from 'vitest';
import {
  exportVerifierKey,
  importVerifierKey,
  JEPEvent,
  JEPFloat,
  LedgerError,
  MemoryStorage,
  parseJEPJson,
  ReplayVerifier,
  signCheckpoint,
  splitCheckpoints,
  verifyCheckpoint,
} from '../src/index.js';
import { decodeTlogProof, encodeTlogProof, treeHead } from '../src/tlog/index.js';
import { mutationsOf } from './arbitraries.js';
import { call, key, keys, open, rechain, toText } from './helpers.js';

const numRuns = Number(process.env.ACTECT_FUZZ_RUNS ?? 500);

/** The parser must refuse with a code of ours, or give something that passes `check`. */
function fuzz(name, original, parse, check) {
  const property = fc.asyncProperty(mutationsOf(original), async (text) => {
    let parsed: unknown;
    try {
      parsed = await parse(text);
    } catch (error) {
      if (error instanceof LedgerError) return;
      throw error;
    }
    await check(parsed, text);
  });
  test(name, { timeout: 60_000 + numRuns }, () => fc.assert(property, { numRuns }));
}

const events = rechain(call({ list: [1, new JEPFloat(2), 2.5e-5, 2n ** 64n], text: 'é\n"', empty: {} }));
const plain = rechain(call({ a: [1, 'b'] }))[2];
const checkpoint = await signCheckpoint({ origin: 'log.example', ...treeHead([plain.event_hash]) }, key);
const proof = { index: 5, path: [plain.event_hash], checkpoint: checkpoint.note, extra: Uint8Array.of(1) };

const asDoubles = (value) =>
  JSON.stringify(value, (_, item) => (typeof item === 'bigint' ? Number(item) : item));

fuzz(
  'the JSON parser agrees with JSON.parse',
  '{"a": [1, -2.50e+3, "x\\u00e9\\n", true, null, {}], "b": {"c": 12345678901234567890}}',
  (text) => parseJEPJson(text, { compatible: true }),
  (value, text) => text.includes('NaN') || expect(asDoubles(value)).toBe(asDoubles(JSON.parse(text))),
);

for (const [name, event] of Object.entries({
  'a line of plain JSON': plain,
  'a line with floats': events[2],
})) {
  fuzz(`${name} verifies only with its own content`, JEPEvent.toLine(event), JEPEvent.fromLine, (parsed) => {
    expect(JEPEvent.toLine(parsed)).toBe(JEPEvent.toLine(event));
  });
}

fuzz(
  'a writer continues only an archive that then verifies',
  toText(events),
  async (text) => open(new MemoryStorage(Buffer.from(text))),
  async (archive) => {
    await archive.appendGroup(call());
    expect((await new ReplayVerifier(archive).replay()).errors).toEqual([]);
  },
);

fuzz(
  'replay gives a verdict on anything',
  toText(events),
  (text) => new MemoryStorage(Buffer.from(text)),
  async (storage) => {
    const strict = await new ReplayVerifier(storage).replay();
    const compatible = await new ReplayVerifier(storage, { compatible: true }).replay();
    expect(toText(strict.events)).toBe(toText(events.slice(0, strict.size)));
    if (strict.findings.length === 0) expect(compatible.errors).toEqual([]);
  },
);

fuzz(
  'a checkpoint verifies only with its own content',
  checkpoint.note,
  (text) => Promise.all([text, ...splitCheckpoints(text)].map((note) => verifyCheckpoint(note, keys))),
  (parsed) =>
    expect(parsed[0]).toMatchObject({ ...checkpoint, note: expect.stringContaining(checkpoint.note) }),
);

fuzz('a proof file has one spelling', encodeTlogProof(proof), decodeTlogProof, (parsed, text) => {
  expect(encodeTlogProof(parsed)).toBe(text);
});

fuzz(
  'a verifier key has one spelling',
  exportVerifierKey({ name: 'log.example', key: key.publicKey }),
  importVerifierKey,
  (parsed, text) => expect(exportVerifierKey(parsed)).toBe(text.trim()),
);
