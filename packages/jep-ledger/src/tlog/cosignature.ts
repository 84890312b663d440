// A witness's dated signature on a checkpoint, with Ed25519: https://c2sp.org/tlog-cosignature
import { encodeUtf8, quote } from '@actect/core/internal';
import { LedgerError } from '../errors.js';
import { type Checkpoint, decodeCheckpoint, verifyCheckpoint } from './checkpoint.js';
import { KEY_TYPES, keyId, parseNote } from './note.js';
import { isQuorum, type Witness, type WitnessPolicy } from './policy.js';

export interface Cosignature {
  readonly witness: Witness;
  /** When, by the witness's clock, this was the largest checkpoint of the log that it had seen. Unix seconds. */
  readonly time: number;
}

export interface WitnessedCheckpoint extends Checkpoint {
  /** By the policy's witnesses, in its order. */
  readonly cosignatures: readonly Cosignature[];
}

const TIME_BYTES = 8;
const SIGNATURE_BYTES = 64;

/**
 * Returns only if one of the policy's logs signed the checkpoint, and its quorum of witnesses cosigned it. How
 * recent the cosignatures must be is for the caller to judge.
 */
export async function verifyWitnessed(note: string, policy: WitnessPolicy): Promise<WitnessedCheckpoint> {
  const checkpoint = decodeCheckpoint(note);
  const keys = policy.logs.filter(({ name }) => name === checkpoint.origin).map(({ key }) => key);
  await verifyCheckpoint(note, keys);
  const cosignatures = await cosignaturesOn(note, policy.witnesses);
  const cosigners = cosignatures.map(({ witness }) => witness);
  if (!isQuorum(policy.quorum, cosigners)) {
    throw new LedgerError('LEDGER_QUORUM_UNMET', "too few of the policy's witnesses cosigned the checkpoint");
  }
  return { ...checkpoint, cosignatures };
}

/** The latest cosignature of each of these witnesses that has one. It throws if any by one of them is wrong. */
export async function cosignaturesOn(
  note: string,
  witnesses: readonly Witness[],
): Promise<(Cosignature & { line: string })[]> {
  const { text, signatures } = parseNote(note);
  const lines = linesOf(note);
  const found = new Map<Witness, Cosignature & { line: string }>();
  for (const witness of witnesses) {
    const { verifier } = witness;
    const id = keyId(verifier, KEY_TYPES.cosignature);
    for (const [index, signature] of signatures.entries()) {
      if (signature.name !== verifier.name || signature.id !== id) continue;
      const time = await verifiedTime(text, signature.bytes, witness);
      if (time >= (found.get(witness)?.time ?? 0))
        found.set(witness, { witness, time, line: lines[index] as string });
    }
  }
  return [...found.values()];
}

async function verifiedTime(text: string, bytes: Uint8Array, { verifier }: Witness): Promise<number> {
  // A time is at most 2^63 - 1, so one that reads as negative is malformed.
  const isWhole = bytes.length === TIME_BYTES + SIGNATURE_BYTES;
  const time = isWhole ? new DataView(bytes.buffer, bytes.byteOffset).getBigInt64(0) : -1n;
  const message = encodeUtf8(`cosignature/v1\ntime ${time}\n${text}`);
  if (time >= 0n && (await verifier.key.verify(message, bytes.subarray(TIME_BYTES)))) return Number(time);
  throw new LedgerError('LEDGER_NOTE_SIGNATURE', `the cosignature by ${quote(verifier.name)} is wrong`);
}

/** Joins the notes that have the same text, so that each text comes once, with all of its signatures. */
export function mergeNotes(notes: readonly string[]): string[] {
  const signatures = new Map<string, Set<string>>();
  for (const note of notes) {
    const { text } = parseNote(note);
    signatures.set(text, new Set([...(signatures.get(text) ?? []), ...linesOf(note)]));
  }
  return [...signatures].map(([text, lines]) => `${text}\n${[...lines].join('')}`);
}

/** A note's signature lines, each with its newline. */
function linesOf(note: string): string[] {
  return note.slice(note.lastIndexOf('\n\n') + 2).split(/(?<=\n)/);
}
