import { AppendOnlyEventArchive } from '@actect/jep-ledger/node';
import { openPostgresLedgerStorage, openPostgresStore } from '@actect/store/postgres';
import { openSqliteStore } from '@actect/store/sqlite';

/** The store and ledger in a PostgreSQL schema or, without a URL, in a folder. */
export async function openSharedState({ url, schema, folder }, ledgerOptions) {
  const options = { schema, timeoutMs: 30_000 };
  const store = await (url
    ? openPostgresStore(url, options)
    : openSqliteStore(`${folder}/state.db`, options));
  const storage = url ? await openPostgresLedgerStorage(url, options) : `${folder}/ledger.jsonl`;
  return { store, ledger: await AppendOnlyEventArchive.open(storage, ledgerOptions) };
}
