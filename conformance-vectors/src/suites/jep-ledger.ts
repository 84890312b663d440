import { Buffer } from 'node:buffer';
import {
  type ConsistencyProof,
  deterministicHash,
  encodeJEPJson,
  type InclusionProof,
  importPrivateKey,
  importPublicKey,
  importVerifierKey,
  LedgerError,
  type LedgerErrorCode,
  MemoryStorage,
  parseJEPJson,
  ReplayVerifier,
  type ReplayVerifierOptions,
  signCheckpoint,
  type TreeHead,
  verifyCheckpoint,
  verifyConsistency,
  verifyInclusion,
} from '@actect/jep-ledger';
import { decodeTlogProof, importWitnessPolicy, verifyNote, verifyWitnessed } from '@actect/jep-ledger/tlog';

export interface ReplayInput extends Omit<ReplayVerifierOptions, 'keys'> {
  archive: string;
  keys?: object[];
}

interface Trust {
  keys: object[];
  origin?: string;
}

const importKeys = (keys: object[]) => Promise.all(keys.map((key) => importPublicKey(key)));

export const operations = {
  encode({ json }: { json: string }) {
    const value = parseJEPJson(json);
    return { ...encodeJEPJson(value), sha256: deterministicHash(value) };
  },

  async replay({ archive, keys, ...options }: ReplayInput) {
    const storage = new MemoryStorage(Buffer.from(archive));
    const verifier = new ReplayVerifier(storage, { ...options, keys: keys && (await importKeys(keys)) });
    const { findings, size, lastHash, sealed, complete } = await verifier.verify();
    const error = findings.find(({ severity }) => severity === 'error');
    if (error) throw new LedgerError(error.code, error.message);
    return {
      size,
      lastHash,
      sealedSize: sealed?.size ?? null,
      completeSize: complete.status === 'complete' ? complete.size : null,
      notices: findings.map(({ code }) => code),
    };
  },

  verifyInclusion({ leafHash, head, ...proof }: InclusionProof & { leafHash: string; head: TreeHead }) {
    verifyInclusion(leafHash, proof, head);
  },

  verifyConsistency({ second, ...proof }: ConsistencyProof & { second: TreeHead }) {
    verifyConsistency(proof, second);
  },

  async verifyNote({ note, verifierKeys }: { note: string; verifierKeys: string[] }) {
    const { text, signedBy } = await verifyNote(note, await Promise.all(verifierKeys.map(importVerifierKey)));
    return { text, signedBy: signedBy.map(({ name }) => name) };
  },

  async verifyCheckpoint({ note, keys, origin }: Trust & { note: string }) {
    const checkpoint = await verifyCheckpoint(note, await importKeys(keys), { origin });
    return { origin: checkpoint.origin, size: checkpoint.size, rootHash: checkpoint.rootHash };
  },

  async verifyWitnessed({ note, policy }: { note: string; policy: string }) {
    const { origin, size, rootHash, ...found } = await verifyWitnessed(
      note,
      await importWitnessPolicy(policy),
    );
    const cosignatures = found.cosignatures.map(({ witness, time }) => ({
      name: witness.verifier.name,
      time,
    }));
    return { origin, size, rootHash, cosignatures };
  },

  async signCheckpoint({ key, ...head }: TreeHead & { origin: string; key: object }) {
    return { note: (await signCheckpoint(head, await importPrivateKey(key))).note };
  },

  async verifyProofFile({
    proof: text,
    leafHash,
    keys,
    origin,
  }: Trust & { proof: string; leafHash: string }) {
    const proof = decodeTlogProof(text);
    const head = await verifyCheckpoint(proof.checkpoint, await importKeys(keys), { origin });
    verifyInclusion(leafHash, proof, head);
    return { index: proof.index, size: head.size };
  },
};

const WRITER_STATE = 'what a writer remembers or saves, which is no part of the format';
const CALLER_MISTAKE = "a mistake in the writer's own use of the library";
const STORAGE_FAULT = 'a failure of the storage';

export const codesWithoutCase = {
  LEDGER_TORN_TAIL: 'a notice and never a refusal; chain/torn-tail expects it in the output',
  LEDGER_TAIL_CHANGED: WRITER_STATE,
  LEDGER_TREE_MISMATCH: WRITER_STATE,
  LEDGER_CHECKPOINT_ROLLBACK: WRITER_STATE,
  LEDGER_SEGMENT_MISMATCH: 'it takes a log that is stored in several parts, and a case holds one archive',
  LEDGER_OPTIONS: CALLER_MISTAKE,
  LEDGER_MISSING: CALLER_MISTAKE,
  LEDGER_NO_KEY: CALLER_MISTAKE,
  LEDGER_CLOSED: CALLER_MISTAKE,
  LEDGER_SYNC_UNSUPPORTED: CALLER_MISTAKE,
  LEDGER_SERVER_UNSUPPORTED: CALLER_MISTAKE,
  LEDGER_LOCK_TIMEOUT: STORAGE_FAULT,
  LEDGER_LOCK_UNAVAILABLE: STORAGE_FAULT,
  LEDGER_STORAGE_FULL: STORAGE_FAULT,
  LEDGER_STORAGE_FAILED: STORAGE_FAULT,
} satisfies Partial<Record<LedgerErrorCode, string>>;
