// Makes keys, and turns the names that a user types into the identities that tokens hold.
import { rmSync } from 'node:fs';
import { generateKey, thumbprint } from '@actect/core';
import { quote } from '@actect/core/internal';
import type { ImportedTrust } from '@actect/mcp-bind';
import { CliError, usageError } from './errors.js';
import { createFile, createFolder } from './files.js';
import type { Home } from './home.js';
import { findKey, formatKeyFile, isLogKey, keyNames, keyPath, type LocalKey, readKey } from './keys.js';
import { installProgram } from './signing-program.js';
import { ownersIn, readTrust, type TrustDraft } from './trust.js';

export async function newKey(name: string, owner: string): Promise<LocalKey> {
  return { name, owner, key: await generateKey(isLogKey(name) ? 'EdDSA' : 'ES256') };
}

type MakeKey = typeof newKey;

/**
 * Gives `use` a way to make the key `name`: from the signing program, if there is one. The program answers before
 * `use` takes the trust file's lock, since it may wait for a person.
 */
export async function withNewKey<Result>(
  home: Home,
  { name, program }: { name: string; program: string | undefined },
  use: (make: MakeKey) => Promise<Result>,
): Promise<Result> {
  if (program === undefined) return use(newKey);
  if (isLogKey(name))
    throw usageError(
      'a ledger signs while every guard waits for it, so its key takes no --program; to bind the ledger, use witnesses',
    );
  createFolder(home.keysPath);
  const installed = await installProgram(home, name, program);
  try {
    const print = thumbprint(installed.key.publicKey);
    const listed = [...(await readTrust(home)).keyring].find(({ key }) => thumbprint(key) === print);
    if (listed) {
      throw new CliError(
        'CLI_KEY_EXISTS',
        `the program signs with a key that ${quote(listed.owner)} has or had; give it a new key`,
      );
    }
    return await use(async (_, owner) => ({ name, owner, ...installed }));
  } catch (error) {
    const current = await findKey(home, name).catch(() => undefined);
    if (current?.program !== installed.program) rmSync(installed.program, { force: true });
    throw error;
  }
}

/** Makes a key and lists it in the trust file, with no role. */
export async function addKey(
  home: Home,
  draft: TrustDraft,
  name: string,
  owner: string,
  make = newKey,
): Promise<LocalKey> {
  if (draft.keys.some((entry) => entry.owner === owner)) {
    throw new CliError(
      'CLI_NAME_TAKEN',
      `${quote(owner)} already has a key in ${home.trustPath}, and its private half is not here; choose another name`,
    );
  }
  const local = await make(name, owner);
  createFolder(home.keysPath);
  if (!createFile(keyPath(home, name), formatKeyFile(local))) {
    throw new CliError('CLI_KEY_EXISTS', `${keyPath(home, name)} exists, and keys are never overwritten`);
  }
  draft.keys.push({ owner, key: local.key.publicKey });
  return local;
}

/** What follows the `@` in this home's identities. It keeps them apart from those of every other home. */
export async function homeName(home: Home): Promise<string | undefined> {
  for (const name of keyNames(home)) {
    const { owner } = await readKey(home, name);
    if (owner.startsWith(`${name}@`)) return owner.slice(name.length + 1);
  }
  return undefined;
}

/** The identity that a name stands for: a key of this home, or the one trusted owner that it fits. */
export async function findIdentity(
  home: Home,
  trust: ImportedTrust,
  name: string,
): Promise<string | undefined> {
  const owners = ownersIn(trust);
  if (owners.includes(name) || name.startsWith('did:key:')) return name;
  const local = await findKey(home, name);
  if (local) return local.owner;
  const fitting = owners.filter((owner) => owner.startsWith(`${name}@`));
  if (fitting.length > 1) {
    throw new CliError(
      'CLI_NAME_UNKNOWN',
      `${quote(name)} could be ${fitting.join(' or ')}; give one in full`,
    );
  }
  return fitting[0];
}

export async function requireIdentity(home: Home, trust: ImportedTrust, name: string): Promise<string> {
  const identity = await findIdentity(home, trust, name);
  if (identity !== undefined) return identity;
  throw new CliError(
    'CLI_NAME_UNKNOWN',
    `no key belongs to ${quote(name)}; make one with "${home.command('keygen', name)}", or see "${home.command('trust', 'list')}"`,
  );
}
