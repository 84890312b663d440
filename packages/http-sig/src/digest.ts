// Content-Digest, Repr-Digest and their preference fields, RFC 9530. The two share one syntax and
// differ only in which bytes the caller hashes.
import { type ByteStream, createHasher, encodeUtf8, equalBytes, forEachChunk } from '@actect/core/internal';
import { HttpSigError } from './errors.js';
import { parseEntries } from './structured-fields/parse.js';
import { serializeDictionary } from './structured-fields/serialize.js';
import { type BareItem, type Member, NO_PARAMETERS } from './structured-fields/types.js';

/** The active algorithms (§7.2). The deprecated ones prove nothing against an attacker (§5). */
export type DigestAlgorithm = 'sha-256' | 'sha-512';

const HASHES = { 'sha-256': 'sha256', 'sha-512': 'sha512' } as const;
const ACTIVE: readonly DigestAlgorithm[] = ['sha-256', 'sha-512'];
const isActive = (key: string): key is DigestAlgorithm => Object.hasOwn(HASHES, key);

/** A stream is hashed as it flows, in constant memory. Text is hashed as UTF-8. */
export type DigestSource = Uint8Array | string | ByteStream;

export interface DigestOptions {
  algorithms?: readonly DigestAlgorithm[];
}

/** The value of a `Content-Digest` (§2) or `Repr-Digest` (§3) field. Default: `sha-256` alone. */
export async function createDigest(
  source: DigestSource,
  { algorithms = ['sha-256'] }: DigestOptions = {},
): Promise<string> {
  if (algorithms.length === 0 || !algorithms.every(isActive)) {
    throw new HttpSigError('SIG_OPTIONS', 'digest algorithms must be sha-256 or sha-512');
  }
  return serializeValues(await hashAll(source, algorithms));
}

/**
 * Checks a digest field's value against the bytes, and gives the algorithms that it checked. At least one
 * member must be among `algorithms` (default: both), and every such member must match.
 */
export async function verifyDigest(
  source: DigestSource,
  fieldValue: string | null | undefined,
  { algorithms = ACTIVE }: DigestOptions = {},
): Promise<DigestAlgorithm[]> {
  return checkDigests(source, new Map(parseEntries(fieldValue ?? '', 'the digest field')), algorithms);
}

export async function checkDigests(
  source: DigestSource,
  members: Iterable<readonly [string, Member]>,
  algorithms = ACTIVE,
): Promise<DigestAlgorithm[]> {
  const claims = activeDigests(members, algorithms);
  const checked = [...new Set(claims.map(({ algorithm }) => algorithm))];
  const actual = await hashAll(source, checked);
  for (const { algorithm, bytes } of claims) {
    if (equalBytes(bytes, actual.get(algorithm) as Uint8Array)) continue;
    throw new HttpSigError(
      'SIG_DIGEST_MISMATCH',
      `the content does not match its ${algorithm} digest, which is of the bytes as sent, before decompression`,
    );
  }
  return checked;
}

function activeDigests(members: Iterable<readonly [string, Member]>, algorithms: readonly DigestAlgorithm[]) {
  const claims: { algorithm: DigestAlgorithm; bytes: Uint8Array }[] = [];
  for (const [algorithm, member] of members) {
    if (!isActive(algorithm) || !algorithms.includes(algorithm)) continue;
    if (!('value' in member && member.value instanceof Uint8Array)) {
      throw new HttpSigError('SIG_FIELD_MALFORMED', 'a digest must be a Byte Sequence (RFC 9530 §2)');
    }
    claims.push({ algorithm, bytes: member.value });
  }
  if (claims.length > 0) return claims;
  throw new HttpSigError('SIG_DIGEST_UNSUPPORTED', `there is no ${algorithms.join(' or ')} digest to check`);
}

async function hashAll(source: DigestSource, algorithms: readonly DigestAlgorithm[]) {
  const hashers = algorithms.map((algorithm) => ({ algorithm, hasher: createHasher(HASHES[algorithm]) }));
  const update = (chunk: Uint8Array) => {
    for (const { hasher } of hashers) hasher.update(chunk);
  };
  if (typeof source === 'string') update(encodeUtf8(source));
  else if (source instanceof Uint8Array) update(source);
  else await forEachChunk(source, update);
  return new Map(hashers.map(({ algorithm, hasher }) => [algorithm, hasher.digest()]));
}

/** From algorithm to weight: 10 is the most preferred, 1 the least, and 0 not acceptable (§4). */
export type DigestPreferences = Readonly<Record<string, number>>;

/** The value of a `Want-Content-Digest` or `Want-Repr-Digest` field. */
export function createWantDigest(preferences: DigestPreferences): string {
  if (!Object.values(preferences).every(isWeight)) {
    throw new HttpSigError('SIG_OPTIONS', 'a weight must be an integer from 0 to 10 (RFC 9530 §4)');
  }
  return serializeValues(Object.entries(preferences));
}

export function parseWantDigest(fieldValue: string | null | undefined): DigestPreferences {
  const weights = parseEntries(fieldValue ?? '', 'the preference field').map(([algorithm, member]) => {
    if ('value' in member && isWeight(member.value)) return [algorithm, member.value];
    throw new HttpSigError('SIG_FIELD_MALFORMED', 'a weight must be an Integer from 0 to 10 (RFC 9530 §4)');
  });
  return Object.fromEntries(weights);
}

/** The active algorithm that the peer likes best, if it accepts any. */
export function preferredDigest(preferences: DigestPreferences): DigestAlgorithm | undefined {
  const weight = (algorithm: DigestAlgorithm) => preferences[algorithm] ?? 0;
  return ACTIVE.filter((algorithm) => weight(algorithm) > 0).sort((a, b) => weight(b) - weight(a))[0];
}

function isWeight(value: BareItem): boolean {
  return typeof value === 'number' && Number.isInteger(value) && value >= 0 && value <= 10;
}

function serializeValues(values: Iterable<readonly [string, BareItem]>): string {
  return serializeDictionary(
    new Map(Array.from(values, ([key, value]) => [key, { value, parameters: NO_PARAMETERS }])),
  );
}
