// After damage or a restore, the old log is kept as evidence, and a successor under a new origin takes over.
import { createHash } from 'node:crypto';
import { existsSync, readdirSync, readFileSync, renameSync, rmSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { createInterface } from 'node:readline';
import { Readable } from 'node:stream';
import { systemClock } from '@actect/core/internal';
import { openingEvents, salvage } from '@actect/guard/internal';
import { look } from '@actect/jep-ledger/internal';
import { FileStorage, type LedgerStorage } from '@actect/jep-ledger/node';
import { CliError, usageError } from './errors.js';
import { createFolder, replaceFile } from './files.js';
import type { Home } from './home.js';
import { newKey } from './identities.js';
import { formatKeyFile, keyPath, type LocalKey, requireKey } from './keys.js';
import { hasState, openState } from './state.js';
import { closing, logKeyName, openLedger, openLedgerStorage } from './storage.js';
import { editTrust, type TrustDraft } from './trust.js';

export interface Recovery {
  readonly oldLog: string;
  readonly newLog: string;
  /** The old log's file, or its schema in PostgreSQL. */
  readonly keptIn: string;
  /** The old log's lines that could not be read. */
  readonly unreadable: number;
}

export async function recoverLedger(home: Home): Promise<Recovery> {
  home.assertExists();
  if (!hasState(home))
    throw usageError(`nothing has been recorded in ${home.path}, so there is nothing to recover`);
  // The old key is about to go, so this is the last chance to seal an honest end.
  await closing(openLedger(home), async () => {}).catch(() => {});
  // The trust file's lock also keeps two recoveries apart.
  return editTrust(home, async (draft) => {
    const old = await requireKey(home, [logKeyName(home)], 'recover its ledger');
    const now = Math.floor(systemClock());
    const unfinished = existsSync(home.recoveryPath)
      ? readFileSync(home.recoveryPath, 'utf8').split('\n')
      : [];
    const { authority, unreadable, end, ...summary } = await closing(
      openLedgerStorage(home, { create: false, readOnly: true }),
      (storage) => readOldLog(storage, unfinished, now),
    );
    const events = openingEvents({ log: old.owner, ...summary }, authority, now);
    // Until the successor holds them, these are all that is left of the old log's state, and no guard may start.
    replaceFile(home.recoveryPath, events.map((event) => `${JSON.stringify(event)}\n`).join(''));
    // The key comes next, so that whatever fails later, the old origin never signs another history.
    const { owner } = await replaceLogKey(home, draft, old);
    const keptIn = await setAside(home, old.owner, end);
    await closing(openLedger(home), (ledger) => ledger.appendGroup(events));
    rmSync(home.recoveryPath);
    await closing(openState(home), async () => {});
    return { oldLog: old.owner, newLog: owner, keptIn, unreadable };
  });
}

/** `unfinished` has the lines that an interrupted recovery meant to open its successor with. */
async function readOldLog(storage: LedgerStorage, unfinished: readonly string[], now: number) {
  const hash = createHash('sha256');
  // With segments archived, the log is longer than what can be read of it.
  const { size: end } = await look(storage);
  let bytes = 0;
  const input = Readable.from(storage.readArchive()).on('data', (chunk: Uint8Array) => {
    hash.update(chunk);
    bytes += chunk.length;
  });
  async function* lines() {
    yield* createInterface({ input });
    yield* unfinished;
  }
  const found = await salvage(lines(), now);
  return { ...found, end, bytes, digest: hash.digest('base64url') };
}

/** After `log@laptop` comes `log-2@laptop`. The old public key stays trusted, so that the old log verifies. */
async function replaceLogKey(home: Home, draft: TrustDraft, old: LocalKey): Promise<LocalKey> {
  const ownerOf = (count: number) => old.owner.replace(/^[^@]*/, `${old.name}-${count}`);
  let count = 2;
  while (draft.keys.some(({ owner }) => owner === ownerOf(count))) count++;
  const fresh = await newKey(old.name, ownerOf(count));
  draft.keys.push({ owner: fresh.owner, key: fresh.key.publicKey });
  draft.roles.logs.add(fresh.owner);
  draft.save();
  replaceFile(keyPath(home, old.name), formatKeyFile(fresh));
  return fresh;
}

/** A guard that has the old log open finds it gone, and stops writing. */
async function setAside(home: Home, origin: string, bytesRead: number): Promise<string> {
  const whileLocked = (storage: LedgerStorage, move: () => void) =>
    storage.transact({ offset: 0, maxBytes: 0, seal: false }, ({ size }) => {
      if (size !== bytesRead) {
        throw new CliError(
          'CLI_HOME_BUSY',
          `a guard still writes to the ledger; stop it, and run "${home.command('recover')}" again`,
        );
      }
      move();
      return undefined;
    });
  if (home.postgres) {
    const { setPostgresLedgerAside } = await import('@actect/store/internal');
    await closing(openLedgerStorage(home), (storage) => whileLocked(storage, () => {}));
    return setPostgresLedgerAside(home.postgres.url, home.postgres);
  }
  const storage = new FileStorage(home.ledgerPath);
  const [source, name] = [dirname(storage.path), basename(storage.path)];
  const folder = join(source, 'old-ledgers', encodeURIComponent(origin).replace('%40', '@'));
  createFolder(folder);
  const isPart = (file: string) => file.startsWith(name) && !file.endsWith('.lock');
  await closing(storage, () =>
    whileLocked(storage, () => {
      for (const file of readdirSync(source).filter(isPart))
        renameSync(join(source, file), join(folder, file));
    }),
  );
  return join(folder, name);
}
