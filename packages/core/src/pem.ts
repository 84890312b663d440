// Reads a key from PEM text (RFC 7468), or from the DER inside it.
import { base64 } from '@scure/base';
import { exportJWK } from 'jose/key/export';
import { importPKCS8, importSPKI, importX509 } from 'jose/key/import';
import { encodeBase64url } from './bytes.js';
import { readIntegers, readSequence, TAG } from './der.js';
import { CoreError } from './errors.js';
import { quote } from './text.js';
import type { JsonObject } from './types.js';

const READERS = new Map([
  ['PRIVATE KEY', importPKCS8],
  ['PUBLIC KEY', importSPKI],
  ['CERTIFICATE', importX509],
]);

/** The integers of PKCS #1 (RFC 8017 appendix A.1) by their names in a JWK, which has no version. */
const RSA_MEMBERS = new Map([
  ['RSA PUBLIC KEY', ['n', 'e']],
  ['RSA PRIVATE KEY', ['version', 'n', 'e', 'd', 'p', 'q', 'dp', 'dq', 'qi']],
]);

const TO_PKCS8 = 'convert it with "openssl pkcs8 -topk8 -nocrypt -in FILE"';
const ADVICE = new Map([
  ['EC PRIVATE KEY', TO_PKCS8],
  ['ENCRYPTED PRIVATE KEY', TO_PKCS8],
]);

/** DER has no label, but the tags of its first members tell the kinds apart. */
const LABELS_BY_TAGS = [
  ['PUBLIC KEY', TAG.sequence, TAG.bitString],
  ['CERTIFICATE', TAG.sequence, TAG.sequence],
  ['ENCRYPTED PRIVATE KEY', TAG.sequence, TAG.octetString],
  ['PRIVATE KEY', TAG.integer, TAG.sequence],
  ['EC PRIVATE KEY', TAG.integer, TAG.octetString],
  ['RSA PRIVATE KEY', TAG.integer, TAG.integer, TAG.integer],
  ['RSA PUBLIC KEY', TAG.integer, TAG.integer],
] as const;

/** Gives `undefined` unless the bytes are a key or a certificate in DER. */
export function pemFromDer(bytes: Uint8Array): string | undefined {
  const members = readSequence(bytes) ?? [];
  const [label] =
    LABELS_BY_TAGS.find(([, ...tags]) => tags.every((tag, at) => members[at]?.tag === tag)) ?? [];
  return label && `-----BEGIN ${label}-----\n${base64.encode(bytes)}\n-----END ${label}-----`;
}

export async function readPem(text: string, algorithms: readonly string[]): Promise<JsonObject> {
  if (text.includes('Proc-Type: 4,ENCRYPTED'))
    throw new CoreError('KEY_MALFORMED', `the PEM block is encrypted; ${TO_PKCS8}`);
  const blocks = [...text.matchAll(/-----BEGIN ([A-Z0-9 ]+)-----([^-]*)-----END \1-----/g)];
  // A server's file often holds its certificates and its key, in either order.
  const [block, label = '', body = ''] =
    blocks.find(([, kind]) => kind?.endsWith('PRIVATE KEY')) ?? blocks[0] ?? [];
  if (!block) throw new CoreError('KEY_MALFORMED', 'the PEM block is incomplete');
  const rsaMembers = RSA_MEMBERS.get(label);
  if (rsaMembers) return readRsa(body, rsaMembers);
  const read = READERS.get(label);
  if (!read) {
    const advice = ADVICE.get(label) ?? 'give a PUBLIC KEY, a PRIVATE KEY or a CERTIFICATE';
    throw new CoreError('KEY_UNSUPPORTED', `a key file of type ${quote(label)} is not supported; ${advice}`);
  }
  const key = await Promise.any(algorithms.map((alg) => read(block, alg, { extractable: true }))).catch(
    () => {
      throw new CoreError('KEY_UNSUPPORTED', `the key is not one for ${algorithms.join(' or ')}`);
    },
  );
  return (await exportJWK(key)) as JsonObject;
}

function readRsa(body: string, names: readonly string[]): JsonObject {
  const integers = readIntegers(decodeBody(body));
  if (integers?.length !== names.length)
    throw new CoreError('KEY_MALFORMED', 'the RSA key is not in PKCS #1 form');
  const { version: _, ...members } = Object.fromEntries(
    integers.map((integer, index) => [names[index], encodeBase64url(integer)]),
  );
  return { kty: 'RSA', ...members };
}

function decodeBody(body: string): Uint8Array {
  try {
    return base64.decode(body.replace(/\s/g, ''));
  } catch {
    throw new CoreError('KEY_MALFORMED', 'the PEM block is not base64');
  }
}
