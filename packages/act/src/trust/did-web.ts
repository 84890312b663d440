// Trust tier 3, draft-nennemann-act-01 §5: keys that a web server publishes.
import {
  importPublicKey,
  type JsonObject,
  type JsonValue,
  type KeyResolver,
  type OwnedKey,
  type PublicKey,
  parseJson,
} from '@actect/core';
import { BoundedBuffer, forEachChunk, isJsonObject, quote } from '@actect/core/internal';
import QuickLRU from 'quick-lru';
import { ActError, invalidOption } from '../errors.js';
import { decodeMultikey } from './multikey.js';

export interface DidWebResolverOptions {
  fetch(url: string, init: RequestInit): Promise<Response>;
  /**
   * The hosts that may be asked, each with its port unless that is 443. Under `'unchecked'`, whoever holds a
   * delegable mandate can point `fetch` at any name, so `fetch` must then keep off private networks itself.
   */
  hosts: readonly string[] | 'unchecked';
  /** Seconds for which a document is reused, and so for which a withdrawn key lives on. Default 300. */
  maxAge?: number;
  /** Default 65,536. */
  maxDocumentBytes?: number;
  /** Default 5,000. */
  timeoutMs?: number;
  /** The most documents kept. Default 1,000. */
  maxEntries?: number;
}

const PREFIX = 'did:web:';
const MAX_DID_LENGTH = 1024;
// The last label begins with a letter, since the method forbids IP addresses. No segment can be "..".
const DID = /^did:web:((?:[a-z\d-]+\.)*[a-z][a-z\d-]*(?:%3[Aa]\d{1,5})?)((?::[\w-][\w.-]*)*)$/;
const DATE_TIME = /^\d{4}-\d\d-\d\dT[\d:.]+(?:Z|[+-]\d\d:\d\d)$/;

/** Resolves a `kid` such as `did:web:example.org#key-1` to a key that the document lists for assertions. */
export function didWebResolver(options: DidWebResolverOptions): KeyResolver {
  const { hosts, maxAge = 300, maxEntries = 1000 } = options;
  if (typeof options.fetch !== 'function') throw invalidOption('fetch', 'a function');
  if (hosts !== 'unchecked' && !Array.isArray(hosts)) throw invalidOption('hosts', "a list or 'unchecked'");
  // Promises are kept, so that verifications at the same moment share one request.
  const cache = new QuickLRU<string, { asOf: number; document: Promise<JsonObject> }>({
    maxSize: maxEntries,
  });

  function documentOf(did: string, now: number): Promise<JsonObject> {
    const cached = cache.get(did);
    if (cached && Math.abs(now - cached.asOf) < maxAge) return cached.document;
    const url = documentUrl(did);
    if (hosts !== 'unchecked' && !hosts.includes(url.host)) {
      throw new ActError(
        'ACT_DID_HOST',
        `${quote(url.host)} is not among the hosts that may be asked for keys`,
      );
    }
    const document = download(url, options).then((bytes) => readDocument(bytes, did));
    cache.set(did, { asOf: now, document });
    document.catch(() => cache.delete(did));
    return document;
  }

  return {
    async resolve({ kid, owner, now }): Promise<OwnedKey | undefined> {
      // Only the expected signer's own document is fetched, whatever the token names.
      if (!owner.startsWith(PREFIX) || !kid.startsWith(`${owner}#`)) return undefined;
      const method = findAssertionMethod(await documentOf(owner, now), [kid, kid.slice(owner.length)]);
      return method && { owner, key: await readKey(method, kid), notAfter: readEnd(method) };
    },
  };
}

function documentUrl(did: string): URL {
  const [, host, path] = (did.length <= MAX_DID_LENGTH && DID.exec(did)) || [];
  const text = `https://${host?.replace(/%3a/i, ':')}${path ? path.replaceAll(':', '/') : '/.well-known'}/did.json`;
  if (!host || !URL.canParse(text))
    throw new ActError('ACT_DID_MALFORMED', `${quote(did)} is not a usable did:web`);
  return new URL(text);
}

async function download(url: URL, options: DidWebResolverOptions): Promise<Uint8Array> {
  // Taken off `options`, because a browser's `fetch` refuses to be called as another object's method.
  const { fetch, maxDocumentBytes = 65_536, timeoutMs = 5000 } = options;
  const unavailable = (detail: string, cause?: unknown) =>
    new ActError('ACT_DID_UNAVAILABLE', `${quote(url.href)} ${detail}`, { cause });
  try {
    const response = await fetch(url.href, {
      headers: { accept: 'application/did+json, application/json' },
      // A redirect could lead to a host that may not be asked.
      redirect: 'manual',
      signal: AbortSignal.timeout(timeoutMs),
    });
    if (response.status === 200 && response.body) return await readAtMost(response.body, maxDocumentBytes);
    await response.body?.cancel();
    throw unavailable(`answered with status ${response.status}`);
  } catch (error) {
    throw error instanceof ActError ? error : unavailable('could not be fetched', error);
  }
}

async function readAtMost(body: ReadableStream<Uint8Array>, limit: number): Promise<Uint8Array> {
  const buffer = new BoundedBuffer(limit, () => badDocument(`is over the limit of ${limit} bytes`));
  await forEachChunk(body, (chunk) => buffer.append(chunk));
  return buffer.bytes;
}

const badDocument = (detail: string) => new ActError('ACT_DID_DOCUMENT', `the DID document ${detail}`);

function readDocument(bytes: Uint8Array, did: string): JsonObject {
  let document: JsonValue;
  try {
    // People write these files by hand, and the decoder drops a byte order mark.
    document = parseJson(new TextDecoder().decode(bytes));
  } catch (error) {
    throw badDocument(`is unreadable: ${(error as Error).message}`);
  }
  if (!isJsonObject(document) || document.id !== did) throw badDocument(`is not that of ${quote(did)}`);
  return document;
}

/** A key listed only for login or key agreement may not sign claims (DID Core §5.3.2). */
function findAssertionMethod(document: JsonObject, ids: readonly JsonValue[]): JsonObject | undefined {
  const listed = (value: JsonValue | undefined) => (Array.isArray(value) ? value : []);
  const assertions = listed(document.assertionMethod);
  const methods = assertions.some((entry) => ids.includes(entry))
    ? listed(document.verificationMethod)
    : assertions;
  return methods.filter(isJsonObject).find(({ id = null }) => ids.includes(id));
}

/** A document can keep a key listed and still end its use (Controlled Identifiers 1.0). */
function readEnd({ expires, revoked }: JsonObject): number | undefined {
  const ends = [expires, revoked].filter((time) => time !== undefined).map(readTime);
  return ends.length > 0 ? Math.min(...ends) : undefined;
}

function readTime(time: JsonValue): number {
  // Without a zone, the end would depend on where the verifier runs.
  const milliseconds = typeof time === 'string' && DATE_TIME.test(time) ? Date.parse(time) : Number.NaN;
  if (Number.isNaN(milliseconds))
    throw badDocument('gives "expires" or "revoked" as other than a time with a zone');
  return Math.floor(milliseconds / 1000);
}

async function readKey({ publicKeyJwk, publicKeyMultibase }: JsonObject, kid: string): Promise<PublicKey> {
  const key = isJsonObject(publicKeyJwk)
    ? await importPublicKey(publicKeyJwk, { kid }).catch(() => undefined)
    : typeof publicKeyMultibase === 'string' && (await decodeMultikey(publicKeyMultibase, kid));
  if (!key) throw badDocument(`does not give ${quote(kid)} as an Ed25519 or P-256 public key`);
  return key;
}
