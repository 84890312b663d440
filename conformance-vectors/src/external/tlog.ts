// RFC 9162 trees and proofs, and C2SP signed notes. Each is verified, and made again where the
// file has its leaves or its private key.
import assert from 'node:assert/strict';
import { Buffer } from 'node:buffer';
import {
  exportVerifierKey,
  importPrivateKey,
  importVerifierKey,
  verifyConsistency,
  verifyInclusion,
} from '@actect/jep-ledger';
import {
  consistencyPath,
  inclusionPath,
  leafHash,
  signNote,
  treeHead,
  verifyNote,
} from '@actect/jep-ledger/tlog';
import { listJson, readJson } from '../files.js';
import type { Check } from '../types.js';

interface NoteCase {
  vkey: string;
  skey?: string;
  text: string;
  note: string;
}

interface TlogFile {
  leaves?: string[];
  leafHashes?: string[];
  roots?: string[];
  inclusion?: { leafIndex: number; treeSize: number; leafHash: string; root: string; path: string[] }[];
  consistency?: { first: number; second: number; firstRoot: string; secondRoot: string; path: string[] }[];
  notes?: NoteCase[];
}

export async function* checks(folder: string): AsyncIterable<Check> {
  for (const name of await listJson(folder)) yield* fileChecks(await readJson<TlogFile>(folder, name));
}

function* fileChecks(file: TlogFile): Iterable<Check> {
  const { leaves = [], leafHashes = [], roots = [], inclusion = [], consistency = [], notes = [] } = file;
  const hashes = leaves.map((leaf) => leafHash(Buffer.from(leaf, 'hex')));
  for (const [index, expected] of leafHashes.entries()) {
    yield { id: `leaf ${index}`, run: () => assert.equal(hashes[index], expected) };
  }
  for (const [size, rootHash] of roots.entries()) {
    yield {
      id: `root ${size}`,
      run: () => assert.deepEqual(treeHead(hashes.slice(0, size)), { size, rootHash }),
    };
  }
  for (const { leafIndex: index, treeSize: size, leafHash: leaf, root: rootHash, path } of inclusion) {
    const run = () => {
      verifyInclusion(leaf, { index, path }, { size, rootHash });
      if (file.leaves) assert.deepEqual(inclusionPath(hashes.slice(0, size), index), path);
    };
    yield { id: `inclusion of ${index} in ${size}`, run };
  }
  for (const { first, second, firstRoot, secondRoot, path } of consistency) {
    const run = () => {
      verifyConsistency(
        { first: { size: first, rootHash: firstRoot }, path },
        { size: second, rootHash: secondRoot },
      );
      if (file.leaves) assert.deepEqual(consistencyPath(hashes.slice(0, second), first), path);
    };
    yield { id: `consistency of ${first} with ${second}`, run };
  }
  for (const [index, note] of notes.entries()) yield { id: `note ${index}`, run: () => checkNote(note) };
}

async function checkNote({ vkey, skey, text, note }: NoteCase): Promise<void> {
  const verifier = await importVerifierKey(vkey);
  assert.equal(exportVerifierKey(verifier), vkey);
  assert.equal((await verifyNote(note, [verifier])).text, text);
  if (!skey) return;

  // PRIVATE+KEY+name+id+key, where the key is a type byte and then the seed.
  const seed = Buffer.from(skey.split('+').slice(4).join('+'), 'base64').subarray(1);
  const key = await importPrivateKey({ ...verifier.key.jwk, d: seed.toString('base64url') });
  const signature = (await signNote(text, { name: verifier.name, key })).slice(text.length);
  // The note may carry other keys' signatures too.
  assert.ok(note.slice(text.length).includes(signature), 'signing the text again gives another signature');
}
