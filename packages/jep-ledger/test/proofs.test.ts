import { hash } from 'node:crypto';
import { expect, test } from 'vitest';
import {
  MemoryStorage,
  proveConsistency,
  proveEvents,
  verifyCheckpoint,
  verifyConsistency,
  verifyEventProof,
  verifyInclusion,
} from '../src/index.js';
import {
  consistencyPath,
  decodeTlogProof,
  encodeTlogProof,
  inclusionPath,
  leafHash,
  treeHead,
} from '../src/tlog/index.js';
import { call, codeOf, key, keys, open } from './helpers.js';

const leaves = Array.from({ length: 40 }, (_, n) => leafHash(Uint8Array.of(n)));
const flipped = (path, at) => path.with(at, (path[at][0] === '0' ? '1' : '0') + path[at].slice(1));

/** MTH as RFC 9162 §2.1.1 defines it, with none of the package's code. */
function definition(entries) {
  if (entries.length === 1) return hash('sha256', Buffer.from(`00${entries[0]}`, 'hex'));
  const k = 2 ** Math.ceil(Math.log2(entries.length) - 1);
  return hash(
    'sha256',
    Buffer.from(`01${definition(entries.slice(0, k))}${definition(entries.slice(k))}`, 'hex'),
  );
}

test('every proof of every small tree verifies, and fails with any hash changed', () => {
  const codes = new Set();
  for (let size = 1; size <= leaves.length; size++) {
    const tree = leaves.slice(0, size);
    const head = treeHead(tree);
    for (const [index, leaf] of tree.entries()) {
      const first = treeHead(tree.slice(0, index + 1));
      const checks = [
        [inclusionPath(tree, index), (path) => verifyInclusion(leaf, { index, path }, head)],
        [consistencyPath(tree, first.size), (path) => verifyConsistency({ first, path }, head)],
      ];
      for (const [path, check] of checks) {
        check(path);
        for (const at of path.keys()) codes.add(codeOf(() => check(flipped(path, at))));
      }
    }
  }
  expect([...codes]).toEqual(['LEDGER_ROOT_MISMATCH']);
});

async function grownArchive() {
  const archive = await open(new MemoryStorage(), { key });
  const events = await archive.appendGroup([...call(), ...call()]);
  const first = await archive.checkpoint();
  events.push(...(await archive.appendGroup([...call(), ...call(), ...call()])));
  const head = await archive.checkpoint();
  await archive.appendGroup(call());
  return { bytes: archive.storage.readArchive(), events, first, head };
}

test("a checkpoint's root is the tree over the bytes of the event hashes", async () => {
  const { events, head } = await grownArchive();
  expect(head.rootHash).toBe(definition(events.map(({ event_hash }) => event_hash)));
});

test('chosen events are proved to someone who has only the log key', async () => {
  const { bytes, events, head } = await grownArchive();
  const proofs = await proveEvents(bytes, { head, sequences: [14, 0, 7, 7] });
  expect(proofs.map(({ event }) => event)).toEqual([events[0], events[7], events[14]]);
  for (const { event, path } of proofs) {
    const file = decodeTlogProof(encodeTlogProof({ index: event.sequence, path, checkpoint: head.note }));
    const trusted = await verifyCheckpoint(file.checkpoint, keys);
    const check = (changed) => codeOf(() => verifyEventProof({ event: changed, path: file.path }, trusted));
    expect(check(event)).toBeUndefined();
    expect(check({ ...event, actor: 'admin' })).toBe('LEDGER_HASH_MISMATCH');
    expect(check({ ...event, approved: true })).toBe('LEDGER_UNHASHED_CONTENT');
  }
  expect(codeOf(() => verifyEventProof({ ...proofs[0], event: events[1] }, head))).toBe(
    'LEDGER_ROOT_MISMATCH',
  );
});

test('one checkpoint is proved to extend another', async () => {
  const { bytes, first, head } = await grownArchive();
  const proof = await proveConsistency(bytes, { first, head });
  expect(codeOf(() => verifyConsistency(proof, head))).toBeUndefined();
  const foreign = { first: (await grownArchive()).first, head };
  await expect(proveConsistency(bytes, foreign)).rejects.toMatchObject({ code: 'LEDGER_ROOT_MISMATCH' });
});

test('no proof is made from an archive that does not match', async () => {
  const { bytes, head } = await grownArchive();
  const codeFor = (source, sequences) => proveEvents(source, { head, sequences }).catch(({ code }) => code);
  expect(await codeFor(bytes, [15])).toBe('LEDGER_INDEX_OUT_OF_RANGE');
  expect(await codeFor([], [0])).toBe('LEDGER_TRUNCATED');
  expect(await codeFor((await grownArchive()).bytes, [0])).toBe('LEDGER_ROOT_MISMATCH');
});
