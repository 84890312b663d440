// Trees, notes and proof files by themselves, for data other than an archive's events.

export { type Cosignature, verifyWitnessed, type WitnessedCheckpoint } from './cosignature.js';
export { signNote, type VerifiedNote, verifyNote } from './note.js';
export { importWitnessPolicy, type Witness, type WitnessGroup, type WitnessPolicy } from './policy.js';
export { decodeTlogProof, encodeTlogProof, type TlogProof } from './proof-file.js';
export { consistencyPath, inclusionPath } from './prover.js';
export { leafHash, treeHead } from './tree.js';
