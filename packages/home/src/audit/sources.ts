// The evidence that a command line names, or the home's own.

import { existsSync, statSync } from 'node:fs';
import { basename } from 'node:path';
import { type Source, storageSource } from '@actect/audit';
import { fileSource } from '@actect/audit/node';
import type { LedgerStorage } from '@actect/jep-ledger';
import { readKeptRequest } from '@actect/mcp-bind';
import { CliError, codeOf, messageOf, usageError } from '../errors.js';
import type { Home } from '../home.js';
import { findKey } from '../keys.js';
import { closing, logKeyName, openLedgerStorage, openStore } from '../storage.js';
import { cosignaturesOf } from '../witnesses/record.js';

/** `size` is in bytes, where it is known. */
export type SizedSource = Source & { readonly size?: number };

export function openFile(path: string): Promise<SizedSource> {
  return fileSource(path).catch((error) => {
    throw new CliError('CLI_FILE_UNREADABLE', messageOf(error));
  });
}

/** A home's ledger that has gone reads as empty, and so fails, rather than as bad usage. */
export function withHomeLedger<Result>(
  home: Home,
  use: (source: SizedSource, storage: LedgerStorage) => Promise<Result>,
): Promise<Result> {
  return closing(openLedgerStorage(home, { create: false, readOnly: true }), async (storage) => {
    const readCosignatures = () => cosignaturesOf(home);
    if (home.postgres) {
      const name = `PostgreSQL schema ${home.postgres.schema ?? 'actect'}`;
      return use({ ...storageSource(name, storage), readCosignatures }, storage);
    }
    const segments = (await storage.readSegments?.()) ?? [];
    const size =
      segments.reduce((sum, { bytes = 0 }) => sum + bytes, 0) ||
      statSync(home.ledgerPath, { throwIfNoEntry: false })?.size;
    return use({ ...storageSource(home.ledgerPath, storage), size, readCosignatures }, storage);
  });
}

const hasStore = (home: Home) => home.postgres !== undefined || existsSync(home.statePath);

/** A new home has nothing to verify. That is no fault, and no success either: a wiped home looks the same. */
export function assertHasRecorded(home: Home): void {
  if (hasStore(home) || [home.ledgerPath, `${home.ledgerPath}.checkpoints`].some(existsSync)) return;
  throw new CliError(
    'CLI_FILE_UNREADABLE',
    `there is nothing to verify: ${home.ledgerPath} does not exist until "actect guard" or "actect serve" has run`,
  );
}

/** Tells a file by what it is, under whatever path. */
function identify(path: string): string | undefined {
  const stats = existsSync(path) ? statSync(path, { bigint: true }) : undefined;
  return stats?.isFile() ? `${stats.dev} ${stats.ino}` : undefined;
}

export function isOwnLedger(home: Home, paths: readonly string[]): boolean {
  const own = identify(home.ledgerPath);
  return paths.every((path) => own !== undefined && identify(path) === own);
}

/** Whether the store is damaged, of another version, or out of this account's reach. */
export const isStoreFault = (error: unknown) => /^(STORE_|MCP_STORE_UNAVAILABLE$)/.test(codeOf(error) ?? '');

/**
 * Adds the requests that the home's guards kept. It creates no store where there is none. The ledger is the
 * evidence, so a store that cannot be read only leaves the arguments unchecked.
 */
export async function withRequests<Result>(
  home: Home,
  source: SizedSource,
  use: (source: SizedSource) => Promise<Result>,
): Promise<Result> {
  let isReadable = true;
  const giveUp = (error: unknown) => {
    if (!isStoreFault(error)) throw error;
    isReadable = false;
    const reason = messageOf((error as Error).cause ?? error);
    return void home.notes.note(
      `kept arguments were not available, since the store cannot be read: ${reason}`,
    );
  };
  const store = hasStore(home) ? await openStore(home, { create: false }).catch(giveUp) : undefined;
  if (!store) return use(source);
  return closing(store, () =>
    use({
      ...source,
      readRequest: (ect) => (isReadable ? readKeptRequest(ect, store).catch(giveUp) : undefined),
    }),
  );
}

/** A slip on the command line must not destroy the evidence. */
export function assertNotEvidence(home: Home, out: string, inputs: readonly (string | undefined)[]): void {
  const target = identify(out);
  const kept = [...inputs, home.ledgerPath, home.trustPath, home.statePath, home.receiptsPath];
  const isEvidence = (path: string | undefined) =>
    path !== undefined &&
    [path, `${path}.checkpoints`, `${path}.cosignatures`].map(identify).includes(target);
  const isSegment = /^\d{12,}-\d{12,}\.(jsonl|hashes)/.test(basename(out));
  if (target !== undefined && (isSegment || kept.some(isEvidence)))
    throw usageError(`--out would overwrite ${out}, which is evidence; name another file`);
}

/** A ledger in PostgreSQL may be another machine's. The one in the folder can only be this home's own. */
export async function ownOrigin(home: Home): Promise<string | undefined> {
  if (home.postgres) return undefined;
  // An auditor's account may be able to read the evidence and not the private keys.
  const key = await findKey(home, logKeyName(home)).catch((error) => {
    if (codeOf(error) !== 'CLI_FILE_UNREADABLE') throw error;
  });
  return key?.owner;
}

/** The home's own ledger, with the origin that it must have and the requests that its guards kept. */
export async function withOwnEvidence<Result>(
  home: Home,
  use: (source: SizedSource) => Promise<Result>,
): Promise<Result> {
  const origin = await ownOrigin(home);
  return withHomeLedger(home, (ledger) => withRequests(home, { ...ledger, origin }, use));
}
