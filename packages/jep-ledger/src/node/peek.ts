import { fstatSync } from 'node:fs';
import { LedgerError } from '../errors.js';
import type { StorageDecision, StorageQuery } from '../storage.js';
import { ifPresent, readRange, withFile } from './files.js';
import { readSeal } from './seal-files.js';

/**
 * A transaction that takes no lock and changes nothing. It reads in the reverse of a writer's order, so that a
 * writer at work never makes the seal seem to be ahead of the lines.
 */
export function peek(path: string, query: StorageQuery, decide: StorageDecision): void {
  const { offset, maxBytes } = query;
  const seal = query.seal ? readSeal(path) : undefined;
  const read = (fd: number) => {
    const { size } = fstatSync(fd);
    return { size, bytes: readRange(fd, offset, Math.min(size, offset + maxBytes)) };
  };
  const view = ifPresent(() => withFile(path, 'r', read)) ?? { size: 0, bytes: new Uint8Array() };
  if (decide({ ...view, seal }))
    throw new LedgerError('LEDGER_STORAGE_FAILED', `${path} is open for reading only`);
}
