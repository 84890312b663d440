// Makes keys, and turns the names that a user types into the identities that tokens hold.
import { generateKey } from '@actect/core';
import { quote } from '@actect/core/internal';
import type { ImportedTrust } from '@actect/mcp-bind';
import { CliError } from './errors.js';
import { createFile, createFolder } from './files.js';
import type { Home } from './home.js';
import { findKey, formatKeyFile, isLogKey, keyNames, keyPath, type LocalKey, readKey } from './keys.js';
import { ownersIn, type TrustDraft } from './trust.js';

export async function newKey(name: string, owner: string): Promise<LocalKey> {
  return { name, owner, key: await generateKey(isLogKey(name) ? 'EdDSA' : 'ES256') };
}

/** Makes a key and lists it in the trust file, with no role. */
export async function addKey(home: Home, draft: TrustDraft, name: string, owner: string): Promise<LocalKey> {
  if (draft.keys.some((entry) => entry.owner === owner)) {
    throw new CliError(
      'CLI_NAME_TAKEN',
      `${quote(owner)} already has a key in ${home.trustPath}, and its private half is not here; choose another name`,
    );
  }
  const local = await newKey(name, owner);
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
