import { CoreError } from './errors.js';
import { isJsonObject, parseJson } from './json.js';
import { bytesAsText } from './key-formats.js';
import type { KeyResolver, OwnedKey } from './key-resolver.js';
import { importPublicKey, type PublicKey, thumbprint } from './keys.js';
import { quote } from './text.js';
import type { Algorithm, JsonValue, PublicJwk } from './types.js';

const FORMAT_VERSION = 1;

/** A JWK Set (RFC 7517 §5) whose keys also name their owner and validity. */
export interface KeyringJson {
  version: typeof FORMAT_VERSION;
  keys: (PublicJwk & { alg: Algorithm; kid: string } & Omit<OwnedKey, 'key'>)[];
}

export interface ImportKeyringOptions {
  /** The owner of every key in the set, whatever the set itself says. For someone's plain JWK Set. */
  owner?: string;
}

/**
 * Pre-shared public keys, each bound to its owner. Being here does not make a key an issuer.
 *
 * @example
 * ```js
 * import { generateKey, Keyring } from '@actect/core';
 *
 * const user = await generateKey();
 * const keys = new Keyring([{ owner: 'user', key: user.publicKey }]);
 * ```
 */
export class Keyring implements KeyResolver {
  readonly #byKid = new Map<string, OwnedKey>();
  readonly #ownerByThumbprint = new Map<string, string>();
  readonly #compromisedThumbprints = new Set<string>();

  constructor(keys: Iterable<OwnedKey> = []) {
    for (const key of keys) this.add(key);
  }

  /** Reads what {@link toJSON} wrote, or a plain JWK Set, as an object, JSON text or a file's bytes. */
  static async import(
    given: string | Uint8Array | object,
    { owner }: ImportKeyringOptions = {},
  ): Promise<Keyring> {
    const source = bytesAsText(given);
    const set = typeof source === 'string' ? parseJson(source.trim()) : source;
    if (!isJsonObject(set) || !Array.isArray(set.keys)) {
      throw malformed('a keyring must be an object with a "keys" array');
    }
    if (set.version !== undefined && set.version !== FORMAT_VERSION) {
      throw new CoreError('KEYRING_VERSION', `this release reads keyrings of version ${FORMAT_VERSION} only`);
    }
    const keyring = new Keyring();
    for (const [index, jwk] of set.keys.entries()) {
      try {
        keyring.add(await readEntry(jwk, owner));
      } catch (error) {
        throw error instanceof CoreError
          ? new CoreError(error.code, `key ${index + 1}: ${error.message}`)
          : error;
      }
    }
    return keyring;
  }

  add(entry: OwnedKey): this {
    assertEntry(entry);
    const { kid } = entry.key;
    if (this.#byKid.has(kid))
      throw new CoreError('KEYRING_DUPLICATE_KEY', `two keys have the id ${quote(kid)}`);
    // One key under two names would let an agent act as its own issuer or approver.
    const print = thumbprint(entry.key);
    if ((this.#ownerByThumbprint.get(print) ?? entry.owner) !== entry.owner) {
      throw new CoreError('KEYRING_DUPLICATE_KEY', `key ${quote(kid)} already belongs to another owner`);
    }
    this.#ownerByThumbprint.set(print, entry.owner);
    if (entry.compromised) this.#compromisedThumbprints.add(print);
    this.#byKid.set(kid, entry);
    return this;
  }

  resolve({ kid }: { readonly kid: string }): OwnedKey | undefined {
    const entry = this.#byKid.get(kid);
    return entry && this.isCompromised(entry.key) ? { ...entry, compromised: true } : entry;
  }

  isCompromised(key: PublicKey): boolean {
    return this.#compromisedThumbprints.size > 0 && this.#compromisedThumbprints.has(thumbprint(key));
  }

  *[Symbol.iterator](): IterableIterator<OwnedKey> {
    for (const kid of this.#byKid.keys()) yield this.resolve({ kid }) as OwnedKey;
  }

  toJSON(): KeyringJson {
    const keys = [...this].map(({ key, ...binding }) => ({
      ...binding,
      kid: key.kid,
      alg: key.alg,
      ...key.jwk,
    }));
    return { version: FORMAT_VERSION, keys };
  }
}

async function readEntry(jwk: JsonValue, givenOwner: string | undefined): Promise<OwnedKey> {
  if (!isJsonObject(jwk)) throw malformed('not an object');
  const { owner, notBefore, notAfter, usedUntil, compromised } = jwk;
  // `add` checks the types.
  const binding = {
    owner: givenOwner ?? owner,
    notBefore,
    notAfter,
    compromised,
    ...(usedUntil !== undefined && { usedUntil }),
  } as Omit<OwnedKey, 'key'>;
  return { ...binding, key: await importPublicKey(jwk) };
}

const malformed = (detail: string) => new CoreError('KEYRING_MALFORMED', detail);

function assertEntry({ owner, key, notBefore, notAfter, usedUntil, compromised }: OwnedKey): void {
  if (key && 'sign' in key)
    throw new CoreError('KEY_NOT_PUBLIC', "a keyring takes a private key's publicKey");
  if (!key?.jwk) throw malformed('"key" must be a result of importPublicKey');
  if (typeof owner !== 'string' || owner === '') throw malformed('"owner" is missing');
  if (![notBefore, notAfter, usedUntil].every(isOptionalTime)) {
    throw malformed('"notBefore", "notAfter" and "usedUntil" must be whole Unix seconds');
  }
  if (compromised !== undefined && typeof compromised !== 'boolean') {
    throw malformed('"compromised" must be true or false');
  }
}

/** The year 10000. A later time is in milliseconds, and a key with that `notAfter` would never retire. */
const LATEST_TIME = 253_402_300_800;

function isOptionalTime(time: number | undefined): boolean {
  return time === undefined || (Number.isInteger(time) && time <= LATEST_TIME);
}
