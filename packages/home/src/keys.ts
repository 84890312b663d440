// The home's private keys: one JWK a file, which also names the identity that the key signs for.
import { existsSync, readdirSync } from 'node:fs';
import { basename, join } from 'node:path';
import { importPrivateKey, type PrivateKey, parseJson } from '@actect/core';
import { isJsonObject, quote } from '@actect/core/internal';
import { CliError } from './errors.js';
import { parseFile } from './files.js';
import type { Home } from './home.js';
import { LiveFile } from './live-file.js';

const KEY_FILE_VERSION = 1;
const EXTENSION = '.jwk';

/** Two ledgers must never share an origin, so the one in PostgreSQL has a key of its own. */
export const LOG_KEYS = { file: 'log', postgres: 'postgres-log' } as const;

export interface LocalKey {
  /** What the user calls it: `agent`. */
  readonly name: string;
  /** What tokens call it: `agent@laptop`. */
  readonly owner: string;
  readonly key: PrivateKey;
}

export function keyPath(home: Home, name: string): string {
  return join(home.keysPath, encodeURIComponent(name) + EXTENSION);
}

export function formatKeyFile({ owner, key }: LocalKey): string {
  return `${JSON.stringify({ version: KEY_FILE_VERSION, owner, ...key.exportJwk() }, undefined, 2)}\n`;
}

export function isLogKey(name: string): boolean {
  return name === LOG_KEYS.file || name === LOG_KEYS.postgres;
}

export function keyNames(home: Home): string[] {
  return keyFiles(home).map((file) => decodeURIComponent(file.slice(0, -EXTENSION.length)));
}

function keyFiles(home: Home): string[] {
  const files = existsSync(home.keysPath) ? readdirSync(home.keysPath) : [];
  // In an archive or on a foreign disk, macOS keeps the attributes of user.jwk in ._user.jwk.
  return files.filter((file) => file.endsWith(EXTENSION) && !file.startsWith('._'));
}

export function readKey(home: Home, name: string): Promise<LocalKey> {
  return parseFile(keyPath(home, name), 'the key file', async (text) => {
    const jwk = parseJson(text);
    if (!isJsonObject(jwk) || typeof jwk.owner !== 'string')
      throw new Error('it is not a JWK with an "owner"');
    if (jwk.version !== KEY_FILE_VERSION) throw new Error(`its "version" must be ${KEY_FILE_VERSION}`);
    return { name, owner: jwk.owner, key: await importPrivateKey(jwk) };
  });
}

/** Finds a key by either of its names. It opens no other key's file. */
export async function findKey(home: Home, nameOrOwner: string): Promise<LocalKey | undefined> {
  // Where case does not count, LOG.jwk would open the log's key under a name that is not known as the log's.
  const exists = (name: string) =>
    existsSync(keyPath(home, name)) && keyFiles(home).includes(basename(keyPath(home, name)));
  if (exists(nameOrOwner)) return readKey(home, nameOrOwner);
  const name = nameOrOwner.replace(/@.*/s, '');
  const found = exists(name) ? await readKey(home, name) : undefined;
  return found?.owner === nameOrOwner ? found : undefined;
}

/** The first of `candidates` whose key is here. `need` finishes "which is needed to …". */
export async function requireKey(home: Home, candidates: readonly string[], need: string): Promise<LocalKey> {
  home.assertExists();
  for (const candidate of candidates) {
    const found = await findKey(home, candidate);
    if (found) return found;
  }
  const names = [...new Set(candidates)].map(quote).join(' or ');
  throw new CliError(
    'CLI_KEY_MISSING',
    `${home.keysPath} has no private key of ${names}, which is needed to ${need}; run this in the home that has it`,
  );
}

export function followKey(home: Home, name: string): Promise<LiveFile<LocalKey>> {
  return LiveFile.open(keyPath(home, name), () => readKey(home, name));
}

/** Signs with whichever key the file held at its last refresh. */
export function liveSigner(file: LiveFile<LocalKey>): Omit<PrivateKey, 'exportJwk'> {
  return {
    get alg() {
      return file.value.key.alg;
    },
    get kid() {
      return file.value.key.kid;
    },
    get publicKey() {
      return file.value.key.publicKey;
    },
    sign: (message) => file.value.key.sign(message),
  };
}
