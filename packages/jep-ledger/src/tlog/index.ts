// Trees, notes and proof files by themselves, for data other than an archive's events.
export { signNote, type VerifiedNote, verifyNote } from './note.js';
export { decodeTlogProof, encodeTlogProof, type TlogProof } from './proof-file.js';
export { consistencyPath, inclusionPath } from './prover.js';
export { leafHash, treeHead } from './tree.js';
