import { didKeyResolver } from '@actect/act';
import {
  importPublicKey,
  type JsonObject,
  type JsonValue,
  Keyring,
  type OwnedKey,
  parseJson,
  thumbprint,
} from '@actect/core';
import { isJsonObject, quote, systemClock } from '@actect/core/internal';
import { ROLES, type Role } from '@actect/guard/internal';
import { CliError, usageError } from '@actect/home/internal/errors';
import { parseFile, replaceFile } from '@actect/home/internal/files';
import type { Home } from '@actect/home/internal/home';
import { requireIdentity } from '@actect/home/internal/identities';
import { findKey, keyNames } from '@actect/home/internal/keys';
import { logKeyName } from '@actect/home/internal/storage';
import { formatTime } from '@actect/home/internal/text';
import {
  editTrust,
  keylessIn,
  ownersIn,
  readTrust,
  retire,
  type TrustDraft,
} from '@actect/home/internal/trust';
import { exportVerifierKey } from '@actect/jep-ledger';
import type { ImportedTrust } from '@actect/mcp-bind';
import { recordPastUse } from '../audit/past-use.js';
import { columns, note, print, printJson } from '../output.js';

const ROLE_FLAGS = {
  issuers: 'issuer',
  approvers: 'approver',
  operators: 'operator',
  logs: 'log',
  trustDomains: 'trustDomain',
} as const satisfies Record<Role, string>;

/** As the flag is typed. */
const roleName = (role: Role) => ROLE_FLAGS[role].replace('Domain', '-domain');

const DID_KEY = 'did:key:';
const isDidKey = (name: string) => name.startsWith(DID_KEY);

export async function list(home: Home, { json }: { json?: boolean }): Promise<void> {
  const trust = await readTrust(home);
  const rolesOf = (owner: string) => ROLES.filter((role) => trust[role]?.includes(owner)).map(roleName);
  const entries = [...trust.keyring].map(({ key, ...binding }) => ({
    ...binding,
    kid: key.kid,
    alg: key.alg,
    roles: rolesOf(binding.owner),
  }));
  const keyless = keylessIn(trust).map((owner) => ({ owner, roles: rolesOf(owner) }));
  if (json) return printJson([...entries, ...keyless]);
  const rows = entries.map((entry) => [entry.owner, entry.kid, standing(entry), entry.roles.join(', ')]);
  for (const { owner, roles } of keyless)
    rows.push([owner, '-', isDidKey(owner) ? 'in force' : 'no key', roles.join(', ')]);
  print(...columns([['OWNER', 'KEY', 'STATE', 'ROLES'], ...rows]));
}

export async function exportKeys(
  home: Home,
  { out, vkey }: { out: string; vkey?: boolean },
  names: string[],
): Promise<void> {
  const trust = await readTrust(home);
  if (vkey) {
    const logs = names.length > 0 ? names : [logKeyName(home)];
    const keys = await Promise.all(logs.map((name) => verifierKeyOf(home, trust, name)));
    return replaceFile(out, `${keys.join('\n')}\n`);
  }
  const chosen = names.length > 0 ? names : [...keyNames(home), ...keylessIn(trust)];
  const offered = await Promise.all(chosen.map((name) => holderNamed(home, trust, name)));
  // The ledger may rest on anyone whom this home trusts, so by default an auditor gets all of them.
  const owners = names.length > 0 ? offered : [...offered, ...ownersIn(trust)];
  const keyring = new Keyring([...trust.keyring].filter(({ owner }) => owners.includes(owner)));
  // With the roles, the file serves an auditor as --trust. "trust add" takes no role from a file.
  const roles = ROLES.map((role) => [role, trust[role]?.filter((owner) => owners.includes(owner))]);
  const { version, keys: all } = keyring.toJSON();
  const keys = all.map((key) => (offered.includes(key.owner) ? key : { ...key, foreign: true }));
  replaceFile(out, `${JSON.stringify({ version, ...Object.fromEntries(roles), keys }, undefined, 2)}\n`);
}

/** The key with which a log signs now, in the form that witnesses and their policies take. */
async function verifierKeyOf(home: Home, trust: ImportedTrust, name: string): Promise<string> {
  const log = await requireIdentity(home, trust, name);
  const current = [...trust.keyring].findLast(
    ({ owner, notAfter, compromised }) => owner === log && notAfter === undefined && !compromised,
  );
  if (!current || !trust.logs.includes(log))
    throw usageError(
      `${quote(log)} is no log with a key in force; "${home.command('trust', 'list')}" shows the logs`,
    );
  return exportVerifierKey({ name: log, key: current.key });
}

type AddOptions = { owner?: string; update?: string[] } & { [Flag in (typeof ROLE_FLAGS)[Role]]?: string[] };

export async function add(home: Home, options: AddOptions, file: string | undefined): Promise<void> {
  home.assertExists();
  const givenRoles = ROLES.flatMap((role) =>
    (options[ROLE_FLAGS[role]] ?? []).map((name) => ({ role, name })),
  );
  if (file === undefined && givenRoles.length === 0)
    throw usageError('give a file of public keys, a role, or both');
  const incoming = file === undefined ? [] : await readPublicKeys(file, options.owner);

  const ended: string[] = [];
  const changes = await editTrust(home, async (draft) => {
    const known = new Set([
      ...draft.keys.map(({ owner }) => owner),
      ...ROLES.flatMap((role) => [...draft.roles[role]]),
    ]);
    const lines = incoming.flatMap((entry) => {
      const change = mergeKey(draft, entry);
      // Otherwise a file could slip a key in under the name of an issuer.
      if (change && known.has(entry.owner) && !options.update?.includes(entry.owner)) {
        throw new CliError(
          'CLI_NAME_TAKEN',
          `the file changes the keys of ${quote(entry.owner)}, who is already known; if it comes from them, add --update ${entry.owner}`,
        );
      }
      if (change && entry.notAfter !== undefined) ended.push(entry.key.kid);
      return change ?? [];
    });
    for (const { role, name } of givenRoles) {
      const owner = await ownerNamed(home, name, file === undefined ? draft.keys : incoming, draft);
      draft.roles[role].add(owner);
      lines.push(`${owner} has the role ${roleName(role)}`);
    }
    draft.save();
    return lines;
  });
  print(...(changes.length > 0 ? changes : ['Nothing new']));
  await recordPastUse(home, ended);
}

export async function remove(
  home: Home,
  { compromised }: { compromised?: boolean },
  name: string,
): Promise<void> {
  const owner = await holderNamed(home, await readTrust(home), name);
  const end = { notAfter: Math.floor(systemClock()), compromised };
  const ended: string[] = [];
  const lines = await editTrust(home, async (draft) => {
    if (!draft.keys.some((entry) => entry.owner === owner))
      return removeKeyless(home, draft, owner, compromised);
    for (const { owner: holder, key, notAfter = Number.POSITIVE_INFINITY } of draft.keys)
      if (holder === owner && notAfter > end.notAfter) ended.push(key.kid);
    // The keys and their roles stay listed, since an audit of earlier calls needs both.
    draft.keys = draft.keys.map((entry) => (entry.owner === owner ? retire(entry, end) : entry));
    draft.save();
    return draft.keys.filter((entry) => entry.owner === owner).map(describeKey);
  });
  print(...lines);
  await recordPastUse(home, ended);
}

/** With no key to retire, the roles themselves must go. */
async function removeKeyless(
  home: Home,
  draft: TrustDraft,
  owner: string,
  compromised: boolean | undefined,
): Promise<string[]> {
  const lines = ROLES.filter((role) => draft.roles[role].delete(owner)).map(
    (role) => `${owner} no longer has the role ${roleName(role)}, also for what it signed before`,
  );
  // Any did:key can be a mandate's subject without a role, so a stolen one must be listed as stolen.
  const kid = `${owner}#${owner.slice(DID_KEY.length)}`;
  const stolen = compromised && (await didKeyResolver().resolve({ kid, owner, now: systemClock() }));
  if (stolen) {
    const entry = { ...stolen, compromised };
    draft.keys.push(entry);
    lines.push(describeKey(entry));
  }
  if (lines.length === 0)
    throw new CliError('CLI_NAME_UNKNOWN', `${home.trustPath} has no key or role of ${quote(owner)}`);
  draft.save();
  return lines;
}

async function holderNamed(home: Home, trust: ImportedTrust, name: string): Promise<string> {
  return keylessIn(trust).includes(name) ? name : requireIdentity(home, trust, name);
}

function readPublicKeys(path: string, owner: string | undefined): Promise<OwnedKey[]> {
  return parseFile(path, 'the key file', async (text) => {
    const value = text.includes('-----BEGIN ') ? undefined : parseJson(text);
    if (isJsonObject(value) && value.keys !== undefined) return readOwnKeys(value, owner);
    const key = await importPublicKey(text);
    if (owner === undefined) throw new Error('it does not say whose key it is; add --owner NAME');
    return [{ owner, key }];
  });
}

/** Whoever adds another home's export means to trust that home, and not everyone whom that home trusts. */
async function readOwnKeys(file: JsonObject, owner: string | undefined): Promise<OwnedKey[]> {
  const isForeign = (key: JsonValue) => isJsonObject(key) && key.foreign === true;
  const foreign = Array.isArray(file.keys) ? file.keys.filter(isForeign) : [];
  if (foreign.length === 0) return [...(await Keyring.import(file, { owner }))];
  const owners = new Set(foreign.map((key) => quote(String((key as JsonObject).owner))));
  note(
    `left out the keys of ${[...owners].join(', ')}, which the file's home only trusts; to add those, take an export from their own home`,
  );
  const keys = (file.keys as JsonValue[]).filter((key) => !isForeign(key));
  return [...(await Keyring.import({ ...file, keys }, { owner }))];
}

/** Says what changed, if anything did. */
function mergeKey(draft: TrustDraft, entry: OwnedKey): string | undefined {
  const index = draft.keys.findIndex(
    ({ owner, key }) => owner === entry.owner && thumbprint(key) === thumbprint(entry.key),
  );
  const current = draft.keys[index];
  if (!current) {
    draft.keys.push(entry);
    return `Added ${describeKey(entry)}`;
  }
  const merged = retire(current, entry);
  draft.keys[index] = merged;
  const isSame = merged.notAfter === current.notAfter && !merged.compromised === !current.compromised;
  return isSame ? undefined : `Changed ${describeKey(merged)}`;
}

/** A short name such as `user` means the one among `nearest`, which beside a file are that file's keys. */
async function ownerNamed(
  home: Home,
  name: string,
  nearest: readonly OwnedKey[],
  draft: TrustDraft,
): Promise<string> {
  if (isDidKey(name) || draft.keys.some(({ owner }) => owner === name)) return name;
  const fitting = new Set(nearest.map(({ owner }) => owner).filter((owner) => owner.startsWith(`${name}@`)));
  const [only] = fitting;
  const owner = fitting.size === 1 ? only : nearest === draft.keys && (await findKey(home, name))?.owner;
  if (owner) return owner;
  const owners = [...new Set(nearest.map((entry) => entry.owner))].join(', ');
  throw new CliError(
    'CLI_NAME_UNKNOWN',
    `${quote(name)} is not one owner; give one of these in full: ${owners}`,
  );
}

function describeKey(entry: OwnedKey): string {
  return `${entry.owner}, key ${entry.key.kid}: ${standing(entry)}`;
}

function standing({ notAfter, compromised }: Omit<OwnedKey, 'key'>): string {
  if (compromised) return 'compromised';
  if (notAfter === undefined) return 'in force';
  return `${notAfter > systemClock() ? 'retires' : 'retired'} ${formatTime(notAfter)}`;
}
