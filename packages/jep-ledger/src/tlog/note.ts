// Signed notes with Ed25519 keys: https://c2sp.org/signed-note@v1.0.0
import { importPublicKey, type PublicKey, type Signer } from '@actect/core';
import { decodeBase64url, encodeBase64url, encodeUtf8, quote, sha256Hex } from '@actect/core/internal';
import { base64, hex } from '@scure/base';
import { LedgerError } from '../errors.js';
import { concatBytes } from '../lines.js';
import { decodeBase64 } from './base64.js';

/** An Ed25519 signer that knows its public half. A `PrivateKey` is one. */
export type LogKey = Signer & { readonly publicKey: PublicKey };

export interface NoteSigner {
  name: string;
  key: LogKey;
}

export interface NoteVerifier {
  name: string;
  key: PublicKey;
}

export interface VerifiedNote {
  /** What was signed, with its final newline. */
  text: string;
  /** The given verifiers whose signatures the note carries. Never empty. */
  signedBy: NoteVerifier[];
}

export const SIGNATURE_PREFIX = '\u2014 ';
/** The byte before a public key that says how it signs. Both kinds of key are Ed25519 keys. */
export const KEY_TYPES = { note: 0x01, cosignature: 0x04 } as const;
const KEY_ID_BYTES = 4;
const MAX_SIGNATURES = 100;
const MAX_NOTE_LENGTH = 1024 * 1024;
// biome-ignore lint/suspicious/noControlCharactersInRegex: a note holds no control character but newline.
const FORBIDDEN = /[\x00-\x09\x0b-\x1f\p{Cs}]/u;

export async function signNote(text: string, { name, key }: NoteSigner): Promise<string> {
  if (!text.endsWith('\n') || FORBIDDEN.test(text)) {
    malformed('text must end with a newline and hold no other control character');
  }
  const id = hex.decode(keyId({ name, key: key.publicKey }));
  const message = encodeUtf8(text);
  const signature = await key.sign(message);
  // A stored note that nobody can verify would stop the log, and a remote signer may use another key.
  if (!(await key.publicKey.verify(message, signature)))
    invalidKey('the signer does not match its public key');
  return `${text}\n${SIGNATURE_PREFIX}${name} ${base64.encode(concatBytes([id, signature]))}\n`;
}

/** Returns only if a known key signed the note and no known key's signature is bad. */
export async function verifyNote(note: string, verifiers: readonly NoteVerifier[]): Promise<VerifiedNote> {
  const { text, signatures } = parseNote(note);
  const message = encodeUtf8(text);
  const signedBy: NoteVerifier[] = [];
  for (const verifier of verifiers) {
    const id = keyId(verifier);
    const own = signatures.filter((signature) => signature.name === verifier.name && signature.id === id);
    for (const { bytes } of own) {
      if (!(await verifier.key.verify(message, bytes))) {
        throw new LedgerError('LEDGER_NOTE_SIGNATURE', `the signature by ${quote(verifier.name)} is wrong`);
      }
    }
    if (own.length > 0) signedBy.push(verifier);
  }
  if (signedBy.length === 0)
    throw new LedgerError('LEDGER_NOTE_UNKNOWN_KEY', 'no trusted key signed the note');
  return { text, signedBy };
}

export function parseNote(note: string) {
  if (note.length > MAX_NOTE_LENGTH) malformed(`is longer than ${MAX_NOTE_LENGTH} characters`);
  if (FORBIDDEN.test(note)) malformed('holds a carriage return, a tab or another control character');
  // The text may hold empty lines too, so the last one is the separator.
  const split = note.lastIndexOf('\n\n');
  if (split === -1 || !note.endsWith('\n')) malformed('must be text, an empty line and signature lines');
  const lines = note.slice(split + 2, -1).split('\n');
  if (lines.length > MAX_SIGNATURES) malformed(`has more than ${MAX_SIGNATURES} signatures`);
  return { text: note.slice(0, split + 1), signatures: lines.map(parseSignature) };
}

function parseSignature(line: string) {
  const [name = '', encoded = '', ...rest] = line.slice(SIGNATURE_PREFIX.length).split(' ');
  const bytes = decodeBase64(encoded);
  const wellFormed = line.startsWith(SIGNATURE_PREFIX) && isKeyName(name) && rest.length === 0;
  if (!wellFormed || !bytes || bytes.length <= KEY_ID_BYTES) malformed('has a malformed signature line');
  return { name, id: hex.encode(bytes.subarray(0, KEY_ID_BYTES)), bytes: bytes.subarray(KEY_ID_BYTES) };
}

/** The `name+id+key` text by which other transparency tools know a key. */
export function exportVerifierKey(verifier: NoteVerifier): string {
  return `${verifier.name}+${keyId(verifier)}+${base64.encode(typedKey(verifier.key))}`;
}

export function importVerifierKey(text: string): Promise<NoteVerifier> {
  return importKeyOfType(text, KEY_TYPES.note);
}

export async function importKeyOfType(text: string, type: number): Promise<NoteVerifier> {
  // Base64 may hold a plus sign too.
  const [name = '', id, ...encoded] = text.trim().split('+');
  const bytes = decodeBase64(encoded.join('+'));
  if (bytes?.length !== 33 || bytes[0] !== type)
    invalidKey(`a verifier key must be name+id+Ed25519 key, here of type 0x0${type}`);
  const key = await importPublicKey({ kty: 'OKP', crv: 'Ed25519', x: encodeBase64url(bytes.subarray(1)) });
  if (keyId({ name, key }, type) !== id) invalidKey("the verifier key's id does not match its name and key");
  return { name, key };
}

export function isKeyName(name: string): boolean {
  return /^[^\p{White_Space}+]+$/u.test(name) && !FORBIDDEN.test(name);
}

export function keyId({ name, key }: NoteVerifier, type?: number): string {
  if (!isKeyName(name)) invalidKey('a key name or origin must be non-empty, with no space and no plus sign');
  return sha256Hex(concatBytes([encodeUtf8(`${name}\n`), typedKey(key, type)])).slice(0, 2 * KEY_ID_BYTES);
}

function typedKey({ alg, jwk }: PublicKey, type: number = KEY_TYPES.note): Uint8Array {
  const bytes = alg === 'EdDSA' ? decodeBase64url(jwk.x) : undefined;
  return Uint8Array.of(type, ...(bytes ?? invalidKey('a log key must be an Ed25519 key')));
}

function malformed(reason: string): never {
  throw new LedgerError('LEDGER_NOTE_MALFORMED', `the note ${reason}`);
}

function invalidKey(message: string): never {
  throw new LedgerError('LEDGER_KEY_INVALID', message);
}
