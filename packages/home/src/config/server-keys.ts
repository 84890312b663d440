// Each server of actect.yaml has a key of its own. Its owner is the audience of that server's mandates.
import { createHash } from 'node:crypto';
import type { Home } from '../home.js';
import { addKey, homeName } from '../identities.js';
import { findKey } from '../keys.js';
import { editTrust } from '../trust.js';

/**
 * A server's name comes from a host's file, and may be any text. No name that `keygen` takes has a slash, so the prefix
 * keeps it from the home's other keys. A name that some file system would refuse, or confuse with another, gets a digest.
 */
export function serverKeyName(name: string): string {
  if (/^[a-z0-9][a-z0-9._-]{0,63}$/.test(name)) return `server/${name}`;
  const words = name.toLowerCase().match(/[a-z0-9]+/g) ?? [];
  const digest = createHash('sha256').update(name, 'utf16le').digest('hex');
  return `server/${words.join('-').slice(0, 40)}~${digest.slice(0, 12)}`;
}

/** The audience of a server, also before its key is made. */
export async function serverAudience(home: Home, name: string): Promise<string> {
  const keyName = serverKeyName(name);
  return (await findKey(home, keyName))?.owner ?? `${keyName}@${(await homeName(home)) ?? 'home'}`;
}

/** Makes the keys that these servers lack. Such a key has no role, and only signs receipts. */
export async function ensureServerKeys(home: Home, names: readonly string[]): Promise<void> {
  await editTrust(home, async (draft) => {
    const listed = draft.keys.length;
    for (const name of names) {
      const existing = await findKey(home, serverKeyName(name));
      if (!existing) await addKey(home, draft, serverKeyName(name), await serverAudience(home, name));
      // A command that was killed may have written the key and not yet the trust file.
      else if (!draft.keys.some(({ owner }) => owner === existing.owner))
        draft.keys.push({ owner: existing.owner, key: existing.key.publicKey });
    }
    if (draft.keys.length > listed) draft.save();
  });
}
