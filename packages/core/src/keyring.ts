import { CoreError } from './errors.js';
import { isJsonObject, parseJson } from './json.js';
import { bytesAsText } from './key-formats.js';
import type { KeyResolver, OwnedKey } from './key-resolver.js';
import { importPublicKey, thumbprint } from './keys.js';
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

/** Pre-shared public keys, each bound to its owner. Being here does not make a key an issuer. */
export class Keyring implements KeyResolver {
  readonly #byKid = new Map<string, OwnedKey>();
  readonly #ownerByThumbprint = new Map<string, string>();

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
      throw new CoreError('KEYRING_MALFORMED', 'a keyring must be an object with a "keys" array');
    }
    if (set.version !== undefined && set.version !== FORMAT_VERSION) {
      throw new CoreError('KEYRING_VERSION', `this release reads keyrings of version ${FORMAT_VERSION} only`);
    }
    return new Keyring(await Promise.all(set.keys.map((jwk, index) => readEntry(jwk, index + 1, owner))));
  }

  add(entry: OwnedKey): this {
    if ('sign' in entry.key)
      throw new CoreError('KEY_NOT_PUBLIC', "a keyring takes a private key's publicKey");
    const { kid } = entry.key;
    if (this.#byKid.has(kid))
      throw new CoreError('KEYRING_DUPLICATE_KEY', `two keys have the id ${quote(kid)}`);
    // One key under two names would let an agent act as its own issuer or approver.
    const print = thumbprint(entry.key);
    if ((this.#ownerByThumbprint.get(print) ?? entry.owner) !== entry.owner) {
      throw new CoreError('KEYRING_DUPLICATE_KEY', `key ${quote(kid)} already belongs to another owner`);
    }
    this.#ownerByThumbprint.set(print, entry.owner);
    this.#byKid.set(kid, entry);
    return this;
  }

  resolve({ kid }: { readonly kid: string }): OwnedKey | undefined {
    return this.#byKid.get(kid);
  }

  [Symbol.iterator](): IterableIterator<OwnedKey> {
    return this.#byKid.values();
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

async function readEntry(
  jwk: JsonValue,
  position: number,
  givenOwner: string | undefined,
): Promise<OwnedKey> {
  const malformed = (detail: string) => new CoreError('KEYRING_MALFORMED', `key ${position}: ${detail}`);
  if (!isJsonObject(jwk)) throw malformed('not an object');
  const { notBefore, notAfter, compromised } = jwk;
  const owner = givenOwner ?? jwk.owner;
  if (typeof owner !== 'string' || owner === '') throw malformed('"owner" is missing');
  if (!isOptionalTime(notBefore) || !isOptionalTime(notAfter)) {
    throw malformed('"notBefore" and "notAfter" must be Unix seconds');
  }
  if (compromised !== undefined && typeof compromised !== 'boolean') {
    throw malformed('"compromised" must be true or false');
  }
  const key = await importPublicKey(jwk).catch((error: CoreError) => {
    throw new CoreError(error.code, `key ${position}: ${error.message}`);
  });
  return { owner, key, notBefore, notAfter, compromised };
}

function isOptionalTime(value: unknown): value is number | undefined {
  return value === undefined || Number.isSafeInteger(value);
}
