// The home's private keys: one JWK a file, which also names the identity that the key signs for. In place of the
// secret, a file may name a signing program.
import { existsSync, readdirSync } from 'node:fs';
import { basename, join } from 'node:path';
import { importPrivateKey, type PrivateKey, parseJson } from '@actect/core';
import { isJsonObject, quote } from '@actect/core/internal';
import { CliError } from './errors.js';
import { parseFile } from './files.js';
import type { Home } from './home.js';
import { LiveFile } from './live-file.js';
import { programSigner } from './signing-program.js';

/** Release 0.1.0 knows no signing programs, so a file that names one has a version that it refuses. */
const VERSIONS = { secret: 1, program: 2 } as const;
const EXTENSION = '.jwk';

/** Two ledgers must never share an origin, so the one in PostgreSQL has a key of its own. */
export const LOG_KEYS = { file: 'log', postgres: 'postgres-log' } as const;

type KeySigner = Omit<PrivateKey, 'exportJwk'>;

interface KeyNames {
  /** What the user calls it: `agent`. */
  readonly name: string;
  /** What tokens call it: `agent@laptop`. */
  readonly owner: string;
}

export type LocalKey = KeyNames &
  (
    | { readonly key: PrivateKey; readonly program?: undefined }
    | { readonly key: KeySigner; readonly program: string }
  );

export function keyPath(home: Home, name: string): string {
  return join(home.keysPath, encodeURIComponent(name) + EXTENSION);
}

export function formatKeyFile({ owner, key, program }: LocalKey): string {
  const file =
    program === undefined
      ? { version: VERSIONS.secret, owner, ...key.exportJwk() }
      : { version: VERSIONS.program, owner, program: basename(program), ...key.publicKey.jwk, kid: key.kid };
  return `${JSON.stringify(file, undefined, 2)}\n`;
}

export function isLogKey(name: string): boolean {
  return name === LOG_KEYS.file || name === LOG_KEYS.postgres;
}

export function keyNames(home: Home): string[] {
  return keyFiles(home).map((file) => decodeURIComponent(file.slice(0, -EXTENSION.length)));
}

/** The names of the key files and the signing programs. */
export function filesAmongKeys(home: Home): string[] {
  return existsSync(home.keysPath) ? readdirSync(home.keysPath) : [];
}

function keyFiles(home: Home): string[] {
  // In an archive or on a foreign disk, macOS keeps the attributes of user.jwk in ._user.jwk.
  return filesAmongKeys(home).filter((file) => file.endsWith(EXTENSION) && !file.startsWith('._'));
}

export function readKey(home: Home, name: string): Promise<LocalKey> {
  return parseFile<LocalKey>(keyPath(home, name), 'the key file', async (text) => {
    const jwk = parseJson(text);
    if (!isJsonObject(jwk) || typeof jwk.owner !== 'string')
      throw new Error('it is not a JWK with an "owner"');
    const { version, owner, program } = jwk;
    if (version === VERSIONS.secret) return { name, owner, key: await importPrivateKey(jwk) };
    if (version !== VERSIONS.program) throw new Error('its "version" must be 1, or 2 with a signing program');
    // Anywhere else, a guarded tool might rewrite it.
    if (typeof program !== 'string' || program !== basename(program))
      throw new Error('its "program" must be the name of a file in the same folder');
    const path = join(home.keysPath, program);
    return { name, owner, program: path, key: await programSigner(path, jwk) };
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
export function liveSigner(file: LiveFile<LocalKey>): KeySigner {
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
