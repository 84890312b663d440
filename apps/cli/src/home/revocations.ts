import type { Mandate } from '@actect/act';
import { systemClock } from '@actect/core/internal';
import { getRow, identityOf, rowKeys } from '@actect/mcp-bind/internal';
import type { Home } from './home.js';
import { closing, openStoreOrEmpty } from './storage.js';

/** Whether this home's store holds a revocation for any link. It forgets one when the mandate expires. */
export async function isRevoked(home: Home, chain: readonly Mandate[]): Promise<boolean> {
  const keys = chain.map(({ claims }) => rowKeys.mandate(identityOf(claims)));
  const rows = await closing(openStoreOrEmpty(home), (store) => store.read(keys, Math.floor(systemClock())));
  return keys.some((key) => getRow(rows, key)?.revoked);
}
