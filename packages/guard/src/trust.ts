import { didKeyResolver } from '@actect/act';
import { combineResolvers, type JsonObject, type KeyResolver, Keyring, parseJson } from '@actect/core';
import { bytesAsText, isJsonObject, quote } from '@actect/core/internal';
import { type WitSource, WitVerifier } from '@actect/http-sig/wimse';
import { McpBindError } from './errors.js';

/** Whose word counts, and for what. A key gives its owner a name and nothing more. */
export interface Trust {
  readonly keys: KeyResolver;
  /** Who may issue a root mandate. */
  readonly issuers: readonly string[];
  /** Who may approve any pending call. A root issuer may approve those under its own mandates. */
  readonly approvers?: readonly string[];
  /** Who may revoke any mandate. An issuer may revoke its own and their descendants. */
  readonly operators?: readonly string[];
  /** Verifies Workload Identity Tokens. Without it, a request that carries one is refused. */
  readonly workloads?: WitSource;
  /** For an audit: the origins of the ledgers whose checkpoints count. Each is the owner of its log's keys. */
  readonly logs?: readonly string[];
}

/** What a trust file holds. Its `keys` are the keyring's, and every `did:key`. */
export interface ImportedTrust extends Trust {
  readonly keyring: Keyring;
  readonly logs: readonly string[];
  /** The domains behind `workloads`. Each is the owner of the keys that sign its Workload Identity Tokens. */
  readonly trustDomains: readonly string[];
}

export const ROLES = ['issuers', 'approvers', 'operators', 'logs', 'trustDomains'] as const;
export type Role = (typeof ROLES)[number];
const MEMBERS: readonly string[] = ['$schema', 'version', 'keys', ...ROLES];

/** Reads a trust file: a keyring, with lists that give some of its owners a role. It takes an object, text or bytes. */
export async function importTrust(given: string | Uint8Array | object): Promise<ImportedTrust> {
  const source = bytesAsText(given);
  const file = typeof source === 'string' ? parseJson(source.trim()) : source;
  if (!isJsonObject(file)) throw malformed('it must be a JSON object');
  const keyring = await Keyring.import(file);
  const stranger = Object.keys(file).find((name) => !MEMBERS.includes(name));
  if (stranger !== undefined) throw malformed(`it has the unknown member ${quote(stranger)}`);

  const domains = readRole(file, 'trustDomains');
  return {
    keyring,
    keys: combineResolvers(keyring, didKeyResolver()),
    issuers: readRole(file, 'issuers'),
    approvers: readRole(file, 'approvers'),
    operators: readRole(file, 'operators'),
    logs: readRole(file, 'logs'),
    trustDomains: domains,
    workloads: domains.length > 0 ? workloadsOf(keyring, domains) : undefined,
  };
}

function readRole(file: JsonObject, role: Role): string[] {
  const names = file[role] ?? [];
  if (Array.isArray(names) && names.every((name) => typeof name === 'string')) return names;
  throw malformed(`"${role}" must be a list of names`);
}

/** A WitVerifier knows no validity periods, so there is one for each set of keys that is in force. */
function workloadsOf(keyring: Keyring, domains: readonly string[]): WitSource {
  const candidates = [...keyring].filter(({ owner, compromised }) => domains.includes(owner) && !compromised);
  const verifiers = new Map<string, WitVerifier>();
  return {
    verify(token, options) {
      const now = options?.now ?? Date.now() / 1000;
      const inForce = candidates.filter(
        ({ notBefore = -Infinity, notAfter = Infinity }) => notBefore <= now && now < notAfter,
      );
      const name = JSON.stringify(inForce.map(({ key }) => key.kid));
      const keysOf = (domain: string) =>
        inForce.filter(({ owner }) => owner === domain).map(({ key }) => key);
      const verifier =
        verifiers.get(name) ??
        new WitVerifier(Object.fromEntries(inForce.map(({ owner }) => [owner, { keys: keysOf(owner) }])));
      verifiers.set(name, verifier);
      return verifier.verify(token, options);
    },
  };
}

function malformed(detail: string): McpBindError {
  return new McpBindError('MCP_TRUST_MALFORMED', `the trust file is malformed: ${detail}`);
}
