import { closeSync, fstatSync } from 'node:fs';
import { LedgerError } from '../errors.js';
import type { StorageDecision, StorageQuery, StorageView } from '../storage.js';
import { readSeal } from './seal-files.js';
import { openLive, startOf, viewOf } from './segment-files.js';

/**
 * A transaction that takes no lock and changes nothing. It reads in the reverse of a writer's order, so that a
 * writer at work never makes the seal seem to be ahead of the lines.
 */
export function peek(path: string, query: StorageQuery, decide: StorageDecision): void {
  const seal = query.seal ? readSeal(path) : undefined;
  if (decide({ ...look(path, query), seal }))
    throw new LedgerError('LEDGER_STORAGE_FAILED', `${path} is open for reading only`);
}

function look(path: string, query: StorageQuery): StorageView {
  const fd = openLive(path);
  if (fd === undefined) return { size: 0, bytes: new Uint8Array() };
  try {
    return viewOf(path, { fd, size: fstatSync(fd).size, start: startOf(fd) }, query);
  } finally {
    closeSync(fd);
  }
}
