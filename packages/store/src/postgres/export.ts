import { rm, writeFile } from 'node:fs/promises';
import { printable } from '@actect/core';
import type { LedgerStorage } from '@actect/jep-ledger';
import { StoreError } from '../errors.js';

const NEW_PRIVATE_FILE = { flag: 'wx', mode: 0o600, flush: true };

/**
 * Copies a ledger, while it is being written, to a new JSONL file at `path` and its checkpoints to
 * `path.checkpoints`. It replaces no file, and leaves none behind if it fails.
 */
export async function exportLedger(storage: LedgerStorage, path: string): Promise<void> {
  // Read first, so that no checkpoint covers an event that the copy lacks.
  const checkpoints = await storage.readCheckpoints();
  const checkpointsPath = `${path}.checkpoints`;
  await writeNew(checkpointsPath, checkpoints);
  await writeNew(path, storage.readArchive()).catch(async (error) => {
    await rm(checkpointsPath);
    throw error;
  });
}

async function writeNew(path: string, data: Parameters<typeof writeFile>[1]): Promise<void> {
  try {
    await writeFile(path, data, NEW_PRIVATE_FILE);
  } catch (error) {
    const { syscall, code } = error as NodeJS.ErrnoException;
    // Past `open`, the file is ours, and part of a ledger would pass for all of it.
    if (syscall !== 'open') await rm(path, { force: true });
    if (!syscall) throw error;
    throw new StoreError('STORE_EXPORT_FAILED', `cannot write a new file at ${printable(path)} (${code})`);
  }
}
