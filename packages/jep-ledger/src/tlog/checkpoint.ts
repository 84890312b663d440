// Checkpoints: https://c2sp.org/tlog-checkpoint@v1.0.0
import type { PublicKey } from '@actect/core';
import { quote } from '@actect/core/internal';
import { LedgerError } from '../errors.js';
import { hashFromBase64, hashToBase64 } from './base64.js';
import {
  isKeyName,
  keyId,
  type LogKey,
  type NoteVerifier,
  parseNote,
  SIGNATURE_PREFIX,
  signNote,
  verifyNote,
} from './note.js';
import { isHash, isSize, type TreeHead } from './tree.js';

export interface Checkpoint extends TreeHead {
  /** Names the log. */
  origin: string;
  /** The signed note: what to store, publish or hand to an auditor. */
  note: string;
}

export interface VerifiedCheckpoint extends Checkpoint {
  /** The `kid` of the trusted key that signed. */
  kid: string;
}

export interface VerifyCheckpointOptions {
  /** Refuses the checkpoints of any other log that the same keys sign. */
  origin?: string | undefined;
}

/** Signs under the origin as the key's name, as the specification recommends. */
export async function signCheckpoint(head: TreeHead & { origin: string }, key: LogKey): Promise<Checkpoint> {
  const { origin, size, rootHash } = head;
  if (!isSize(size) || !isHash(rootHash)) malformed('needs a size and a root hash in lowercase hex');
  const note = await signNote(`${origin}\n${size}\n${hashToBase64(rootHash)}\n`, { name: origin, key });
  return { origin, size, rootHash, note };
}

/** Returns only if one of the keys signed the checkpoint under its origin. */
export async function verifyCheckpoint(
  note: string,
  keys: readonly PublicKey[],
  { origin }: VerifyCheckpointOptions = {},
): Promise<VerifiedCheckpoint> {
  const checkpoint = decodeCheckpoint(note);
  assertOrigin(checkpoint, origin);
  const name = checkpoint.origin;
  const verifiers = isKeyName(name) ? keys.map((key) => ({ name, key })) : [];
  const { signedBy } = await verifyNote(note, verifiers);
  return { ...checkpoint, kid: (signedBy[0] as NoteVerifier).key.kid };
}

/** Reads a checkpoint without checking any signature. */
export function decodeCheckpoint(note: string): Checkpoint {
  const [origin, sizeText = '', rootText = '', ...extensions] = parseNote(note).text.slice(0, -1).split('\n');
  if (!origin || extensions.includes('')) malformed('has an empty line');
  const size = parseSize(sizeText) ?? malformed('needs a decimal size below 2^53 with no leading zero');
  const rootHash = hashFromBase64(rootText) ?? malformed('needs a root hash of 32 bytes in base64');
  return { origin, size, rootHash, note };
}

export function parseSize(text: string): number | undefined {
  return /^(?:0|[1-9]\d*)$/.test(text) && isSize(Number(text)) ? Number(text) : undefined;
}

export function assertOrigin({ origin }: Checkpoint, expected: string | undefined): void {
  if (expected !== undefined && origin !== expected) {
    const message = `the checkpoint belongs to the log ${quote(origin)}, not to ${quote(expected)}`;
    throw new LedgerError('LEDGER_ORIGIN_MISMATCH', message);
  }
}

/** Whether a signature claims to be by one of the keys. It proves nothing, but needs no await. */
export function namesSigner({ note, origin }: Checkpoint, keys: readonly PublicKey[]): boolean {
  return parseNote(note).signatures.some(
    ({ name, id }) => name === origin && keys.some((key) => keyId({ name, key }) === id),
  );
}

/**
 * Cuts a file of checkpoints into notes, undoing what editors and mail do to text: a byte order mark,
 * CRLF, indentation, blank lines between notes and a lost final newline. The notes are not checked.
 */
export function splitCheckpoints(text: string): string[] {
  const notes: string[] = [];
  let note = '';
  let signed = false;
  for (const line of text.split('\n').map((raw) => raw.trim())) {
    const isSignature = line.startsWith(SIGNATURE_PREFIX);
    if (signed && !isSignature) {
      notes.push(note);
      note = '';
    }
    if (note || line) note += `${line}\n`;
    signed = isSignature;
  }
  return note ? [...notes, note] : notes;
}

function malformed(reason: string): never {
  throw new LedgerError('LEDGER_CHECKPOINT_MALFORMED', `the checkpoint ${reason}`);
}
