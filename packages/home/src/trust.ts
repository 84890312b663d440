import { Keyring, type OwnedKey, type PublicKey, parseJson } from '@actect/core';
import { ROLES, type Role } from '@actect/guard/internal';
import { type ImportedTrust, importTrust } from '@actect/mcp-bind';
import { parseFile, replaceFile } from './files.js';
import type { Home } from './home.js';
import { LiveFile } from './live-file.js';
import { withLock } from './records.js';

export function readTrustFile(path: string): Promise<ImportedTrust> {
  return parseFile(path, 'the trust file', importTrust);
}

export function readTrust(home: Home): Promise<ImportedTrust> {
  home.assertExists();
  return readTrustFile(home.trustPath);
}

export function followTrust(home: Home): Promise<LiveFile<ImportedTrust>> {
  return LiveFile.open(home.trustPath, () => readTrust(home));
}

export function ownersIn({ keyring }: ImportedTrust): string[] {
  return [...new Set([...keyring].map(({ owner }) => owner))];
}

/** Those who have a role and no listed key, as a `did:key` needs none. */
export function keylessIn(trust: ImportedTrust): string[] {
  const owners = ownersIn(trust);
  return [...new Set(ROLES.flatMap((role) => trust[role] ?? []))].filter((name) => !owners.includes(name));
}

/** All of an owner's keys, whether retired, compromised or in force. */
export function keysOf({ keyring }: ImportedTrust, owner: string): PublicKey[] {
  return [...keyring].filter((entry) => entry.owner === owner).map(({ key }) => key);
}

export interface TrustDraft {
  keys: OwnedKey[];
  readonly roles: Record<Role, Set<string>>;
  /** Writes the draft now. Without this call, nothing is written. */
  save(): void;
}

/** Edits the trust file while no other command does. Private keys are written under the same lock. */
export function editTrust<Result>(home: Home, edit: (draft: TrustDraft) => Promise<Result>): Promise<Result> {
  return withLock(home.trustPath, async () => {
    const trust = home.exists ? await readTrust(home) : undefined;
    const untouched = trust && ((await parseFile(home.trustPath, 'the trust file', parseJson)) as object);
    const byRole = <Value>(value: (role: Role) => Value) =>
      Object.fromEntries(ROLES.map((role) => [role, value(role)])) as Record<Role, Value>;
    const draft: TrustDraft = {
      keys: [...(trust?.keyring ?? [])],
      roles: byRole((role) => new Set(trust?.[role])),
      save() {
        const { version, keys } = new Keyring(draft.keys).toJSON();
        const file = { version, ...untouched, ...byRole((role) => [...draft.roles[role]]), keys };
        replaceFile(home.trustPath, `${JSON.stringify(file, undefined, 2)}\n`);
      },
    };
    return edit(draft);
  });
}

/** Ends a key's validity. It never lengthens it, and never clears a compromise. */
export function retire(entry: OwnedKey, end: Pick<OwnedKey, 'notAfter' | 'compromised'>): OwnedKey {
  const ends = [entry.notAfter, end.notAfter].filter((time) => time !== undefined);
  return {
    ...entry,
    notAfter: ends.length > 0 ? Math.min(...ends) : undefined,
    compromised: entry.compromised || end.compromised || undefined,
  };
}
