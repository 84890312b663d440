// The home's store together with its ledger, from which the store is rebuilt whenever the two disagree.
import { existsSync, realpathSync, rmSync, statSync } from 'node:fs';
import type { Mandate } from '@actect/act';
import { ActectError } from '@actect/core';
import { systemClock } from '@actect/core/internal';
import { checkStanding, linkOf, Projection, type RebuildCause, standingKeys } from '@actect/guard/internal';
import type { AppendOnlyEventArchive, FileStorageOptions } from '@actect/jep-ledger/node';
import type { GuardStore } from '@actect/mcp-bind';
import { followSegmentSize } from './config/segment-size.js';
import type { Home } from './home.js';
import {
  adviseRecovery,
  closing,
  openLedger,
  openLedgerToAppend,
  openStore,
  openStoreOrEmpty,
  type StoreOptions,
} from './storage.js';
import { Courier } from './witnesses/courier.js';

const CAUSES: Record<RebuildCause, string> = {
  missing: 'the store is missing or was replaced',
  damaged: 'the store is damaged',
  behind: 'the store is behind the ledger, as after a restore or a power cut',
  recovered: 'the ledger was recovered',
};

/** A guard's step needs no flush of its own, since its decision is flushed to the ledger before the tool runs. */
export async function openStateToGuard(home: Home, options?: FileStorageOptions): Promise<Projection> {
  assertNotRecovering(home);
  const segmentSize = await followSegmentSize(home);
  const state = await project(
    home,
    await openLedger(home, options),
    { durability: 'process-crash' },
    segmentSize,
  );
  // The courier closes last, so that the witnesses get the checkpoint with which the ledger closes.
  const [courier, closeState] = [new Courier(home), state.close.bind(state)];
  return Object.assign(state, { close: () => closeState().finally(() => courier.close()) });
}

export async function openState(home: Home): Promise<Projection> {
  assertNotRecovering(home);
  return project(home, await openLedgerToAppend(home), {});
}

function assertNotRecovering(home: Home): void {
  if (!existsSync(home.recoveryPath)) return;
  throw new ActectError(
    'LEDGER_TRUNCATED',
    `a recovery of the ledger is under way or was interrupted; let it finish, or run "${home.command('recover')}" again`,
  );
}

/** Whether a guard or an overseer has worked here. Until then, a command that only looks creates nothing. */
export function hasState(home: Home): boolean {
  return home.postgres !== undefined || [home.ledgerPath, home.statePath, home.recoveryPath].some(existsSync);
}

/** `store` is for a home whose ledger cannot be opened, as one that is read-only. It may have forgotten. */
export async function isRevoked(home: Home, chain: readonly Mandate[], ask: 'ledger' | 'store' = 'ledger') {
  const [revoked = false] = await revokedAmong(home, [chain], ask);
  return revoked;
}

/** For each chain, whether it is revoked. */
export async function revokedAmong(
  home: Home,
  chains: readonly (readonly Mandate[])[],
  ask: 'ledger' | 'store' = 'ledger',
): Promise<boolean[]> {
  if (!hasState(home) || chains.length === 0) return chains.map(() => false);
  const opening: Promise<GuardStore> = ask === 'ledger' ? openState(home) : openStoreOrEmpty(home);
  return closing(opening, (store) =>
    Promise.all(
      chains.map(async (chain) => {
        const links = chain.map(linkOf);
        const rows = await store.read(standingKeys(links), Math.floor(systemClock()));
        return checkStanding(rows, { links })?.code === 'MCP_MANDATE_REVOKED';
      }),
    ),
  );
}

function project(
  home: Home,
  ledger: AppendOnlyEventArchive,
  options: StoreOptions,
  segmentSize?: () => number | undefined,
): Promise<Projection> {
  let openedFile: string | undefined;
  return Projection.open(ledger, {
    segmentSize,
    onSegmentError: (error) => home.notes.noteError(error),
    async openStore({ discard }) {
      if (!home.postgres) {
        // The ledger's lock keeps a second process from removing the files that the first has just made.
        await ledger.storage.transact({ offset: 0, maxBytes: 0, seal: false }, () => {
          clearFiles(home, discard && identify(home.statePath) === openedFile);
          openedFile = identify(home.statePath);
          return undefined;
        });
      } else if (discard) {
        const { dropPostgresStore } = await import('@actect/store/internal');
        await dropPostgresStore(home.postgres.url, home.postgres);
      }
      return openStore(home, options);
    },
    onRebuild: (cause) =>
      home.notes.note(
        `${CAUSES[cause]}, so it is rebuilt from the ledger; revocations and budgets are kept, and waiting calls, kept requests and sessions are lost`,
      ),
  }).catch((error) => adviseRecovery(home, error));
}

/** The time of birth is there because a new file may be given the number of one that was just removed. */
function identify(path: string): string | undefined {
  const stats = statSync(path, { bigint: true, throwIfNoEntry: false });
  return stats && `${stats.ino} ${stats.birthtimeNs}`;
}

/** Removes a damaged database, and what a deleted one left behind: SQLite would take that for the new one's. */
function clearFiles(home: Home, discard: boolean): void {
  const path = existsSync(home.statePath) ? realpathSync(home.statePath) : home.statePath;
  const [index, log] = [`${path}-shm`, `${path}-wal`];
  // SQLite makes the database, then the log, then its index, and removes them the other way round.
  const [hasIndex, hasLog] = [index, log].map(existsSync);
  const isOrphaned = (hasIndex || hasLog) && !statSync(path, { throwIfNoEntry: false })?.size;
  const files = discard || isOrphaned ? [index, log, path] : hasIndex && !hasLog ? [index] : [];
  for (const file of files) rmSync(file, { force: true });
}
