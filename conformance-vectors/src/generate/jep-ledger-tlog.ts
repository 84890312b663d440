import { Buffer } from 'node:buffer';
import { exportVerifierKey } from '@actect/jep-ledger';
import {
  consistencyPath,
  encodeTlogProof,
  inclusionPath,
  leafHash,
  signNote,
  treeHead,
} from '@actect/jep-ledger/tlog';
import type { Recipe } from '../types.js';
import { testKey } from './fixtures.js';
import { keys, logKey, ORIGIN, otherKey, topic } from './jep-ledger-parts.js';

const leaves = Array.from({ length: 13 }, (_, index) => leafHash(Buffer.from(`entry ${index}`)));
const STRANGER = leafHash(Buffer.from('not in the tree'));
const head = (size: number) => treeHead(leaves.slice(0, size));

const included = (index: number, size: number) => ({
  leafHash: leaves[index],
  index,
  path: inclusionPath(leaves.slice(0, size), index),
  head: head(size),
});
const extended = (first: number, second: number) => ({
  first: head(first),
  second: head(second),
  path: consistencyPath(leaves.slice(0, second), first),
});
const middle = included(5, 13);
const growth = extended(6, 13);

// In a tree of 2^32 + 1 leaves, the last one's sibling is the subtree of all the others.
const wide = { leafHash: STRANGER, index: 2 ** 32, path: [leaves[0]] };
const wideHead = { size: 2 ** 32 + 1, rootHash: treeHead([leaves[0] as string, STRANGER]).rootHash };

const log = { name: ORIGIN, key: logKey };
const witness = { name: 'witness.example', key: otherKey };
const verifierKey = ({ name, key }: typeof log) => exportVerifierKey({ name, key: key.publicKey });
const verifierKeys = [verifierKey(log)];
const TEXT = 'A note.\n\nIt has an empty line, and a caf\u00e9.\n';
const note = await signNote(TEXT, log);
const signatureOf = async (text: string, signer: typeof log) =>
  (await signNote(text, signer)).slice(text.length + 1);
const cosignature = await signatureOf(TEXT, witness);
const opened = { text: TEXT, signedBy: [ORIGIN] };

const tree = { origin: ORIGIN, ...head(13) };
const ROOT = Buffer.from(tree.rootHash, 'hex').toString('base64');
const signedLines = async (...lines: string[]) => ({
  note: await signNote(`${lines.join('\n')}\n`, log),
  keys,
});
const checkpoint = await signedLines(ORIGIN, '13', ROOT);

const proof = encodeTlogProof({ ...middle, checkpoint: checkpoint.note });
const proofFile = (text: string) => ({ proof: text, leafHash: middle.leafHash, keys });

const inclusion = topic('inclusion', 'verifyInclusion', 'RFC 9162 §2.1.3.2');
const consistency = topic('consistency', 'verifyConsistency', 'RFC 9162 §2.1.4.2');
const edgeSizes = topic('consistency', 'verifyConsistency', 'c2sp.org/tlog-witness');
const noteCase = topic('note', 'verifyNote', 'c2sp.org/signed-note@v1.0.0');
const checkpointCase = topic('checkpoint', 'verifyCheckpoint', 'c2sp.org/tlog-checkpoint@v1.0.0');
const signCase = topic('checkpoint', 'signCheckpoint', 'c2sp.org/tlog-checkpoint@v1.0.0');
const proofCase = topic('proof-file', 'verifyProofFile', 'c2sp.org/tlog-proof');

// biome-ignore format: one case a line reads as a table
export const tlogRecipes: Recipe[] = [
  inclusion('only-leaf', 'The root of one leaf is that leaf.', true, included(0, 1)),
  inclusion('first', 'Every sibling is on the right.', true, included(0, 13)),
  inclusion('middle', 'Siblings are on both sides.', true, middle),
  inclusion('last-of-odd-tree', 'A leaf with no sibling moves up unchanged.', true, included(12, 13)),
  inclusion('past-32-bits', 'Indexes are wider than 32 bits.', true, { ...wide, head: wideHead }),
  inclusion('index-equals-size', 'Indexes start at zero.', 'LEDGER_INDEX_OUT_OF_RANGE', { ...included(0, 1), index: 1 }),
  inclusion('other-leaf', 'The path belongs to another leaf.', 'LEDGER_ROOT_MISMATCH', { ...middle, leafHash: STRANGER }),
  inclusion('other-index', 'The index decides the order of hashing.', 'LEDGER_ROOT_MISMATCH', { ...middle, index: 4 }),
  inclusion('path-short', 'The path ends below the root.', 'LEDGER_PATH_LENGTH', { ...middle, path: middle.path.slice(0, -1) }),
  inclusion('path-long', 'The path goes on past the root.', 'LEDGER_PATH_LENGTH', { ...middle, path: [...middle.path, STRANGER] }),
  inclusion('short-hash', 'A hash has 32 bytes.', 'LEDGER_PROOF_MALFORMED', { ...middle, path: middle.path.with(0, STRANGER.slice(2)) }),

  consistency('general', 'The path starts inside the first tree.', true, growth),
  consistency('power-of-two', 'The first root is itself the start of the path.', true, extended(8, 13)),
  consistency('from-one', 'One is a power of two.', true, extended(1, 2)),
  consistency('other-first-root', 'The second tree grew from another first.', 'LEDGER_ROOT_MISMATCH', { ...growth, first: { size: 6, rootHash: STRANGER } }),
  consistency('other-second-root', 'The path leads to another second tree.', 'LEDGER_ROOT_MISMATCH', { ...growth, second: { size: 13, rootHash: STRANGER } }),
  consistency('path-empty', 'Trees of different sizes need a path.', 'LEDGER_PATH_LENGTH', { ...growth, path: [] }),
  consistency('path-short', 'The path ends below the root.', 'LEDGER_PATH_LENGTH', { ...growth, path: growth.path.slice(0, -1) }),
  consistency('path-long', 'The path goes on past the root.', 'LEDGER_PATH_LENGTH', { ...growth, path: [...growth.path, STRANGER] }),
  consistency('shrunk', 'A log never shrinks.', 'LEDGER_INDEX_OUT_OF_RANGE', { ...growth, first: growth.second, second: growth.first }),
  edgeSizes('same-tree', 'A tree extends itself.', true, extended(6, 6)),
  edgeSizes('same-size-other-root', 'Two roots for one size are a fork.', 'LEDGER_ROOT_MISMATCH', { ...extended(6, 6), second: { size: 6, rootHash: STRANGER } }),
  edgeSizes('from-empty', 'Every tree extends the empty one.', true, extended(0, 6)),
  edgeSizes('from-empty-with-path', 'The empty tree needs no path.', 'LEDGER_PATH_LENGTH', { ...extended(0, 6), path: [STRANGER] }),
  edgeSizes('empty-with-other-root', 'The empty tree has the hash of no bytes.', 'LEDGER_ROOT_MISMATCH', { ...extended(0, 6), first: { size: 0, rootHash: STRANGER } }),

  noteCase('signed', 'The last empty line ends the text.', opened, { note, verifierKeys }),
  noteCase('unknown-cosigner', 'A signature by an unknown key is ignored.', opened, { note: note + cosignature, verifierKeys }),
  noteCase('known-cosigner', 'Every known key is reported.', { text: TEXT, signedBy: [ORIGIN, witness.name] }, { note: note + cosignature, verifierKeys: [log, witness].map(verifierKey) }),
  noteCase('sixteen-signatures', 'A verifier must take sixteen.', opened, { note: note + cosignature.repeat(15), verifierKeys }),
  noteCase('too-many-signatures', 'This verifier takes a hundred.', 'LEDGER_NOTE_MALFORMED', { note: note + cosignature.repeat(100), verifierKeys }),
  noteCase('text-changed', 'The signature covers the text.', 'LEDGER_NOTE_SIGNATURE', { note: note.replace('A note', 'A lie'), verifierKeys }),
  noteCase('bad-known-cosigner', 'One bad signature by a known key refuses the note.', 'LEDGER_NOTE_SIGNATURE', { note: note + (await signatureOf('Other text.\n', witness)), verifierKeys: [log, witness].map(verifierKey) }),
  noteCase('same-name-other-key', 'A key is known by its name and its id.', 'LEDGER_NOTE_UNKNOWN_KEY', { note: await signNote(TEXT, { name: ORIGIN, key: otherKey }), verifierKeys }),
  noteCase('no-signature', 'A note has at least one signature line.', 'LEDGER_NOTE_MALFORMED', { note: 'A note.\n\n', verifierKeys }),
  noteCase('no-final-newline', 'A signature line ends with a newline.', 'LEDGER_NOTE_MALFORMED', { note: note.slice(0, -1), verifierKeys }),
  noteCase('tab', 'Newline is the only control character.', 'LEDGER_NOTE_MALFORMED', { note: note.replace('A note', 'A\tnote'), verifierKeys }),
  noteCase('hyphen', 'A signature line begins with an em dash.', 'LEDGER_NOTE_MALFORMED', { note: note.replace('\u2014', '-'), verifierKeys }),
  noteCase('unpadded', 'Base64 is padded.', 'LEDGER_NOTE_MALFORMED', { note: note.replace('=\n', '\n'), verifierKeys }),
  noteCase('verifier-key-id', "A verifier key's id is a hash of its name and key.", 'LEDGER_KEY_INVALID', { note, verifierKeys: [verifierKey(log).replace(/\+\w{8}\+/, '+00000000+')] }),

  checkpointCase('signed', 'An origin, a size and a root, signed under the origin.', tree, { ...checkpoint, origin: ORIGIN }),
  checkpointCase('extension-line', 'Further lines are signed and ignored.', tree, await signedLines(ORIGIN, '13', ROOT, 'extension')),
  checkpointCase('other-origin', 'One key may sign several logs.', 'LEDGER_ORIGIN_MISMATCH', { ...checkpoint, origin: 'ledger.example/other' }),
  checkpointCase('other-key', 'No trusted key signed.', 'LEDGER_NOTE_UNKNOWN_KEY', { ...checkpoint, keys: [otherKey.publicKey.jwk] }),
  checkpointCase('size-changed', 'The signature covers the size.', 'LEDGER_NOTE_SIGNATURE', { keys, note: checkpoint.note.replace('\n13\n', '\n12\n') }),
  checkpointCase('leading-zero', 'A size has one spelling.', 'LEDGER_CHECKPOINT_MALFORMED', await signedLines(ORIGIN, '013', ROOT)),
  checkpointCase('short-root', 'A root has 32 bytes.', 'LEDGER_CHECKPOINT_MALFORMED', await signedLines(ORIGIN, '13', ROOT.slice(4))),
  checkpointCase('no-root', 'A checkpoint has three lines at least.', 'LEDGER_CHECKPOINT_MALFORMED', await signedLines(ORIGIN, '13')),
  checkpointCase('empty-extension-line', 'No line of a checkpoint is empty.', 'LEDGER_CHECKPOINT_MALFORMED', await signedLines(ORIGIN, '13', ROOT, '', 'extension')),
  signCase('sign', 'Ed25519 is deterministic, so there is one right note.', { note: checkpoint.note }, { ...tree, key: logKey.exportJwk() }),
  signCase('sign-with-p256', 'A log key is an Ed25519 key.', 'LEDGER_KEY_INVALID', { ...tree, key: (await testKey('log')).exportJwk() }),
  signCase('sign-origin-with-space', "The origin is also the key's name, which has no space.", 'LEDGER_KEY_INVALID', { ...tree, origin: 'my log', key: logKey.exportJwk() }),

  proofCase('valid', 'The path leads to the root of a signed checkpoint.', { index: 5, size: 13 }, proofFile(proof)),
  proofCase('extra', 'Extra data may come before the index.', { index: 5, size: 13 }, proofFile(proof.replace('\nindex', '\nextra aGludA==\nindex'))),
  proofCase('other-version', 'The first line names the format.', 'LEDGER_PROOF_MALFORMED', proofFile(proof.replace('@v1', '@v2'))),
  proofCase('leading-zero', 'An index has one spelling.', 'LEDGER_PROOF_MALFORMED', proofFile(proof.replace('index 5', 'index 05'))),
  proofCase('other-leaf', 'The leaf comes from the application, not from the file.', 'LEDGER_ROOT_MISMATCH', { ...proofFile(proof), leafHash: STRANGER }),
  proofCase('other-key', 'The checkpoint needs a trusted signature.', 'LEDGER_NOTE_UNKNOWN_KEY', { ...proofFile(proof), keys: [otherKey.publicKey.jwk] }),
];
