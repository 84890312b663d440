// The home's state and ledger, in its folder or in PostgreSQL. The drivers load only when they are needed.
import { look } from '@actect/jep-ledger/internal';
import {
  AppendOnlyEventArchive,
  ArchiveTamperError,
  FileStorage,
  type FileStorageOptions,
  type LedgerStorage,
} from '@actect/jep-ledger/node';
import { type GuardStore, MemoryStore } from '@actect/mcp-bind';
import type { SqliteStoreOptions } from '@actect/store/sqlite';
import { codeOf, withAdvice } from './errors.js';
import type { Home } from './home.js';
import { findKey, followKey, LOG_KEYS, liveSigner } from './keys.js';
import { followTrust, keysOf } from './trust.js';

export interface OpenOptions {
  /** False makes a missing store, or a mistyped PostgreSQL schema, an error. Default true. */
  create?: boolean;
}

export type StoreOptions = OpenOptions & Pick<SqliteStoreOptions, 'durability' | 'sweepMargin'>;

/** The store by itself, which may be behind the ledger. What bears on authority goes through `openState`. */
export async function openStore(home: Home, options: StoreOptions = {}): Promise<GuardStore> {
  if (home.postgres) {
    const { openPostgresStore } = await import('@actect/store/postgres');
    return openPostgresStore(home.postgres.url, { schema: home.postgres.schema, ...options });
  }
  home.assertExists();
  const { openSqliteStore } = await import('@actect/store/sqlite');
  return openSqliteStore(home.statePath, options);
}

/** For steps that the ledger does not watch: under a wrong clock, their sweeps would go unnoticed. */
export const NO_SWEEPS = { sweepMargin: Number.MAX_SAFE_INTEGER };

/** Creates nothing, since a store beside no ledger looks like a wiped one. A home that has none reads as empty. */
export function openStoreOrEmpty(home: Home): Promise<GuardStore> {
  return openStore(home, { create: false, ...NO_SWEEPS }).catch((error) => {
    if (home.postgres || codeOf(error) !== 'STORE_MISSING') throw error;
    return new MemoryStore();
  });
}

/** The ledger's bytes and checkpoints. A file that does not exist reads as an empty ledger. */
export async function openLedgerStorage(
  home: Home,
  { create, ...fileOptions }: OpenOptions & FileStorageOptions = {},
): Promise<LedgerStorage> {
  if (home.postgres) {
    const { openPostgresLedgerStorage } = await import('@actect/store/postgres');
    return openPostgresLedgerStorage(home.postgres.url, { schema: home.postgres.schema, create });
  }
  home.assertExists();
  return new FileStorage(home.ledgerPath, fileOptions);
}

export function logKeyName(home: Home): string {
  return home.postgres ? LOG_KEYS.postgres : LOG_KEYS.file;
}

/** Opens the ledger for writing. Opening and closing it both seal it. */
export async function openLedger(home: Home, options?: FileStorageOptions): Promise<AppendOnlyEventArchive> {
  const trust = await followTrust(home);
  const log = await followKey(home, logKeyName(home));
  const storage = await openLedgerStorage(home, options);
  const origin = log.value.owner;
  // Another writer may have sealed with a key newer than any we know. Looking while the ledger is locked leaves no gap.
  const followingRotation: LedgerStorage = {
    async transact(query, decide) {
      let isBehind = false;
      await storage.transact(query, (view) => {
        isBehind = query.seal && !(trust.isCurrent && log.isCurrent);
        return isBehind ? undefined : decide(view);
      });
      if (!isBehind) return;
      await Promise.all([trust.refresh(), log.refresh()]);
      return followingRotation.transact(query, decide);
    },
    readArchive: () => storage.readArchive(),
    readCheckpoints: () => storage.readCheckpoints(),
    readSegments: async () => (await storage.readSegments?.()) ?? [],
    close: () => storage.close(),
  };
  let previousKeys = keysOf(trust.value, origin);
  return AppendOnlyEventArchive.open(followingRotation, {
    origin,
    key: liveSigner(log),
    get previousKeys() {
      // The sealer takes any failure here for tampering, which a half-saved trust file is not.
      if (trust.isUsable) previousKeys = keysOf(trust.value, origin);
      return previousKeys;
    },
    onCheckpointError: (error) => home.notes.noteError(error),
  }).catch((error) => adviseRecovery(home, error));
}

/** Throws the error, with the way out if it says that the ledger cannot be continued. */
export function adviseRecovery(home: Home, error: unknown): never {
  throw error instanceof ArchiveTamperError ? withAdvice(error, recoveryAdvice(home)) : error;
}

export function recoveryAdvice(home: Home): string {
  return `put the ledger's files back as they were, or run "${home.command('recover')}" to keep them as evidence and go on in a new log`;
}

/** For an overseer on another machine, who shares the database and not the log key. The next guard seals. */
export async function openLedgerToAppend(home: Home): Promise<AppendOnlyEventArchive> {
  const storage = await openLedgerStorage(home, { create: false });
  const [origin] = (await look(storage, { seal: true })).seal?.checkpoint?.split('\n', 1) ?? [];
  const log = await findKey(home, logKeyName(home));
  if (!log || (origin && origin !== log.owner))
    return AppendOnlyEventArchive.open(storage).catch((error) => adviseRecovery(home, error));
  await storage.close();
  return openLedger(home);
}

/** Runs `use`, then closes the resource whatever happened. */
export async function closing<Resource extends { close(): unknown }, Result>(
  opening: Resource | Promise<Resource>,
  use: (resource: Resource) => Promise<Result>,
): Promise<Result> {
  const resource = await opening;
  try {
    return await use(resource);
  } finally {
    await resource.close();
  }
}
