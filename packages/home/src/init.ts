import { randomBytes } from 'node:crypto';
import { quote } from '@actect/core/internal';
import type { Role } from '@actect/guard/internal';
import { usageError } from './errors.js';
import { createFolder } from './files.js';
import type { Home } from './home.js';
import { addKey, homeName } from './identities.js';
import { findKey, LOG_KEYS } from './keys.js';
import { editTrust } from './trust.js';

const FIRST_KEYS: Readonly<Record<string, readonly Role[]>> = {
  user: ['issuers', 'approvers', 'operators'],
  agent: [],
  server: [],
  [LOG_KEYS.file]: ['logs'],
  [LOG_KEYS.postgres]: ['logs'],
};

/** Makes the keys that a home lacks. It gives a row for each key: its name, its owner, and what became of it. */
export async function initHome(home: Home, options: { name?: string } = {}): Promise<string[][]> {
  if (options.name !== undefined) assertName(options.name);
  createFolder(home.keysPath);
  return editTrust(home, async (draft) => {
    const known = await homeName(home);
    if (known !== undefined && (options.name ?? known) !== known) {
      throw usageError(`${home.path} is already named ${quote(known)}; for a new name, use a new --home`);
    }
    const suffix = known ?? options.name ?? randomName();
    const made: string[][] = [];
    let isChanged = false;
    for (const [name, roles] of Object.entries(FIRST_KEYS)) {
      const existing = await findKey(home, name);
      const owner = existing?.owner ?? `${name}@${suffix}`;
      // A key that is listed and absent was moved elsewhere on purpose.
      if (draft.keys.some((entry) => entry.owner === owner)) {
        made.push([name, owner, existing ? 'kept' : 'held elsewhere']);
        continue;
      }
      if (existing) draft.keys.push({ owner, key: existing.key.publicKey });
      else await addKey(home, draft, name, owner);
      for (const role of roles) draft.roles[role].add(owner);
      made.push([name, owner, existing ? 'kept' : 'new']);
      isChanged = true;
    }
    if (isChanged) draft.save();
    return made;
  });
}

export function assertName(name: string): void {
  if (/^[A-Za-z0-9][\w.-]{0,63}$/.test(name)) return;
  throw usageError(
    `${quote(name)} cannot be a name; use up to 64 letters, digits, dots, hyphens and underscores`,
  );
}

export function randomName(): string {
  return randomBytes(4).toString('hex');
}
