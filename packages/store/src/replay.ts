import { digest, type ReplayStore } from '@actect/core';
import { systemClock } from '@actect/core/internal';
import type { GuardStore } from '@actect/guard';

/**
 * Keeps the ids that `@actect/ect` and `@actect/http-sig` have accepted in a store, where they outlast the process
 * and hold for all who share it. Whoever opened the store closes it.
 *
 * @example
 * const replay = createReplayStore(await openSqliteStore('replay.db'));
 */
export function createReplayStore(store: GuardStore): ReplayStore {
  return {
    async claim(id, expiresAt, now) {
      // An id is a stranger's text of any length, and a row's key is short ASCII.
      const key = `v1/replay/${digest(id)}`;
      // JSON has no infinity.
      const until = Math.min(expiresAt, Number.MAX_SAFE_INTEGER);
      // Others sweep by their own time, so the row stays longer by as much as this caller is behind.
      const keptUntil = until + Math.max(0, systemClock() - now);
      return store.transact([key], now, (rows) => {
        const usedUntil = rows.get(key) as number | undefined;
        if (usedUntil !== undefined && usedUntil >= now) return false;
        rows.set(key, until, keptUntil);
        return true;
      });
    },
  };
}
