// An audit reads every event and no saved tree, and a writer the other way round. Asking a writer too keeps
// `verify` from passing a home that no guard would open.
import { ActectError } from '@actect/core';
import { assertLedgerIsWhole } from '@actect/guard/internal';
import { AppendOnlyEventArchive, ArchiveTamperError, type LedgerStorage } from '@actect/jep-ledger';
import type { Home } from '../home.js';
import { closing, openLedgerStorage, openStoreOrEmpty } from '../storage.js';
import { keysOf, readTrust } from '../trust.js';

/** Ends the trial where a real writer would sign or store something. */
const WOULD_GO_ON = Symbol('the writer would go on');

function stop(): never {
  throw WOULD_GO_ON;
}

/** Why a writer would refuse to continue the home's ledger as the log `origin`, if it would. It changes nothing. */
export async function writersRefusal(
  home: Home,
  origin: string | undefined,
): Promise<ActectError | undefined> {
  const [publicKey, ...previousKeys] = origin === undefined ? [] : keysOf(await readTrust(home), origin);
  const key = publicKey && { alg: publicKey.alg, kid: publicKey.kid, publicKey, sign: stop };
  try {
    await closing(openLedgerStorage(home, { create: false, readOnly: true }), async (storage) => {
      const unchanging: LedgerStorage = {
        transact: (query, decide) => storage.transact(query, (view) => decide(view) && stop()),
        readArchive: () => storage.readArchive(),
        readCheckpoints: () => storage.readCheckpoints(),
        close() {},
      };
      const archive = new AppendOnlyEventArchive(unchanging);
      await closing(openStoreOrEmpty(home), (store) => assertLedgerIsWhole(archive, store)).catch((error) => {
        if (error instanceof ArchiveTamperError) throw error;
      });
      return AppendOnlyEventArchive.open(unchanging, { origin, key, previousKeys });
    });
    return undefined;
  } catch (error) {
    if (error === WOULD_GO_ON) return undefined;
    if (!(error instanceof ActectError)) throw error;
    // A storage that this account cannot use says nothing about the guard's.
    return /^(STORE_|LEDGER_STORAGE_|LEDGER_LOCK_)/.test(error.code) ? undefined : error;
  }
}
