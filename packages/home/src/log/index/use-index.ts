import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { ActectError } from '@actect/core';
import type { LedgerStorage } from '@actect/jep-ledger';
import { look, segmentStartIn } from '@actect/jep-ledger/internal';
import { describeError } from '../../errors.js';
import type { Home } from '../../home.js';
import { closing } from '../../storage.js';
import { LedgerIndex } from './ledger-index.js';

/** A shorter ledger is read whole in about the time that opening an index takes. */
const MIN_INDEXED_BYTES = 1024 * 1024;

/**
 * Gives nothing if the ledger is short, or if it or the index cannot be used, as in a read-only home. The caller
 * then reads the whole ledger, and so finds any fault in it. `use` must therefore change nothing.
 */
export async function useIndex<Result>(
  home: Home,
  storage: LedgerStorage,
  use: (index: LedgerIndex) => Promise<Result>,
): Promise<Result | undefined> {
  const path = join(home.path, 'index.db');
  try {
    const { size, resumesWith } = await look(storage, { maxBytes: 1 });
    const first = resumesWith && segmentStartIn(resumesWith);
    if (!home.exists || size - (first?.offset ?? 0) < MIN_INDEXED_BYTES) return undefined;
    // A closed segment that is cut or missing hides all before it from the index, and not from a reader of the files.
    const hidden =
      first && (await storage.readSegments?.())?.some(({ start, read }) => read && start < first.tip.size);
    if (hidden) return undefined;
    const { IndexTables } = await import('./tables.js');
    return await closing(IndexTables.open(path), async (tables) => {
      const index = new LedgerIndex(tables, storage, first);
      await index.update();
      return use(index);
    });
  } catch (error) {
    if (!(error instanceof ActectError) || error.code.startsWith('AUDIT_')) throw error;
    home.notes.note(`the whole ledger is read, since its index cannot be used: ${describeError(error)}`);
    if (error.code !== 'STORE_UNAVAILABLE')
      for (const end of ['-shm', '-wal', '']) rmSync(path + end, { force: true });
    return undefined;
  }
}
