import { openPostgresLedgerStorage, openPostgresStore } from '@actect/store/postgres';
import { greetThroughGuard, meet } from './parties.js';

export default async function probe({ name: schema, database }) {
  const store = await openPostgresStore(database, { schema });
  const storage = await openPostgresLedgerStorage(database, { schema });
  return greetThroughGuard(await meet({ store, storage }));
}
