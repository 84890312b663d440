import fc from 'fast-check';
import { expect, test } from 'vitest';
import { isQuorum, mergeNotes, proveGrowth } from '../src/internal.js';
import { MemoryStorage, verifyConsistency } from '../src/node/index.js';
import { importWitnessPolicy } from '../src/tlog/index.js';
import { cosigner, policyOf } from './cosigner.js';
import { call, key, open, readText } from './helpers.js';

const [a, b, c] = ['a', 'b', 'c'].map(cosigner);

test('a policy as an editor saves it means the same as a clean one', async () => {
  const clean = policyOf([a, b, c], 2);
  const saved = `\ufeff# Ours\r\n\r\n${clean.replaceAll(' ', ' \t').replaceAll('\n', ' \r\n  ').trimEnd()}`;
  for (const text of [clean, saved]) {
    const { witnesses, quorum } = await importWitnessPolicy(text);
    expect(witnesses.map(({ name }) => name)).toEqual(['a', 'b', 'c']);
    expect([1, 2, 3].map((count) => isQuorum(quorum, witnesses.slice(0, count)))).toEqual([
      false,
      true,
      true,
    ]);
  }
});

test("the manual's policy asks for the partner and one other", async () => {
  const page = readText(new URL('../../../docs/witnesses.md', import.meta.url));
  const { witnesses, quorum } = await importWitnessPolicy(/^witness partner[^`]*/m.exec(page)[0]);
  const [partner, one, two] = witnesses;
  const met = (...cosigners) => isQuorum(quorum, cosigners);
  expect([met(partner, two), met(partner), met(one, two)]).toEqual([true, false, false]);
});

test('a refused policy names its line and the cause', async () => {
  await expect(importWitnessPolicy(`witness a ${a.vkey}\n\ngroup g 2 a\n`)).rejects.toMatchObject({
    code: 'LEDGER_POLICY_MALFORMED',
    message: 'line 3: the group needs "all", "any" or a number from 1 to 1',
  });
  const nested = Array.from({ length: 300 }, (_, depth) => `group g${depth + 1} any g${depth}\n`);
  await expect(importWitnessPolicy(`witness g0 ${a.vkey}\n${nested.join('')}`)).rejects.toThrow(
    /at most 256/,
  );
});

/** Seals after each of 24 events, and counts the bytes that are read from then on. */
async function sealedOften() {
  const storage = new MemoryStorage();
  const archive = await open(storage, { key, origin: 'log' });
  const seals = [];
  for (const event of Array.from({ length: 8 }, () => call()).flat()) {
    await archive.appendNew(event);
    const head = await archive.checkpoint();
    await storage.transact({ offset: 0, maxBytes: 0, seal: true }, ({ seal, size }) => {
      seals[head.size] = { head, tree: seal.tree, bytes: size };
    });
  }
  const offsets = [];
  const watched = {
    readArchive: () => storage.readArchive(),
    transact(query, decide) {
      offsets.push(query.offset);
      return storage.transact(query, decide);
    },
  };
  return { seals, offsets, watched };
}

test('a proof of growth starts at the nearest saved tree, and verifies', async () => {
  const { seals, offsets, watched } = await sealedOften();
  const size = fc.integer({ min: 1, max: 24 });
  await fc.assert(
    fc.asyncProperty(fc.tuple(size, size, size), async (sizes) => {
      const [saved, from, to] = sizes.sort((left, right) => left - right);
      offsets.length = 0;
      const trees = [undefined, seals[1].tree, seals[saved].tree, 'junk', seals[to].tree];
      const path = await proveGrowth(watched, { from, head: seals[to].head, trees });
      verifyConsistency({ first: seals[from].head, path }, seals[to].head);
      expect(offsets).toEqual(from === to ? [] : [seals[saved - 1]?.bytes ?? 0]);
    }),
    { seed: 19, numRuns: 300 },
  );
});

test('a saved tree that is wrong only costs time, and a wrong head gets no proof', async () => {
  const { seals, watched } = await sealedOften();
  const saved = JSON.parse(seals[7].tree);
  const [first, head] = [seals[7].head, seals[21].head];
  for (const change of [{ offset: saved.offset + 1 }, { offset: 1e9 }, { peaks: saved.peaks.toReversed() }]) {
    const path = await proveGrowth(watched, {
      from: 7,
      head,
      trees: [JSON.stringify({ ...saved, ...change })],
    });
    verifyConsistency({ first, path }, head);
  }
  const prove = (change) => proveGrowth(watched, { from: 7, head: { ...head, ...change }, trees: [] });
  await expect(prove({ size: 20 })).rejects.toMatchObject({ code: 'LEDGER_ROOT_MISMATCH' });
  await expect(prove({ size: 25 })).rejects.toMatchObject({ code: 'LEDGER_TRUNCATED' });
});

test('notes with one text become one note with each signature once', async () => {
  const { seals } = await sealedOften();
  const [old, { note }] = [seals[3].head.note, seals[4].head];
  const [byA, byB] = [a.cosign(note), b.cosign(note)];
  expect(mergeNotes([note + byA, old, note + byB + byA])).toEqual([note + byA + byB, old]);
});
