// What the home's own JSON files have in common: a version, a name made from what they are about, and a lock.
import { createHash } from 'node:crypto';
import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import type { JsonObject, MaybePromise } from '@actect/core';
import { isJsonObject } from '@actect/core/internal';
import { FileLock } from '@actect/jep-ledger/node/internal';
import { CliError, codeOf } from './errors.js';
import { unwritableFile } from './files.js';

const LOCK_TIMEOUT_MS = 30_000;

/** The file in `folder` about a URL, a path or an audience, none of which can be a file's name. */
export function recordPath(folder: string, subject: string, extension = 'json'): string {
  return join(folder, `${createHash('sha256').update(subject).digest('hex').slice(0, 32)}.${extension}`);
}

export function recordsIn(folder: string): string[] {
  const names = existsSync(folder) ? readdirSync(folder).sort() : [];
  return names.filter((name) => /^[0-9a-f]+\.json$/.test(name)).map((name) => join(folder, name));
}

export function assertVersion(value: unknown, version: number): asserts value is JsonObject {
  if (!isJsonObject(value) || value.version !== version)
    throw new Error(`its "version" is not ${version}, so a newer actect may have written it`);
}

/** Runs `work` while no other process holds the lock on `path`. */
export async function withLock<Result>(path: string, work: () => MaybePromise<Result>): Promise<Result> {
  const lockPath = `${path}.lock`;
  const lock = new FileLock(lockPath, LOCK_TIMEOUT_MS);
  try {
    await lock.take().catch((error) => {
      if (codeOf(error) !== 'LEDGER_LOCK_TIMEOUT') throw unwritableFile(lockPath, error);
      throw new CliError(
        'CLI_HOME_BUSY',
        `another actect command holds ${lockPath}; let it finish, or end it`,
      );
    });
    return await work();
  } finally {
    lock.close();
  }
}
