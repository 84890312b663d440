import { constants, createReadStream } from 'node:fs';
import { access, stat } from 'node:fs/promises';
import { fileURLToPath } from 'node:url';
import { printable } from '@actect/core';
import { FileStorage } from '@actect/jep-ledger/node';
import { AuditError } from '../errors.js';
import type { Source } from '../source.js';

export interface FileSource extends Source {
  /** In bytes, for showing progress. */
  readonly size: number;
}

/** A ledger or bundle in a file, with the checkpoints beside it. A missing file is refused, never taken as empty. */
export async function fileSource(file: string | URL): Promise<FileSource> {
  const path = typeof file === 'string' ? file : fileURLToPath(file);
  const unreadable = (reason: string, cause?: unknown) =>
    new AuditError('AUDIT_SOURCE_UNREADABLE', printable(`cannot read ${path}: ${reason}`), { cause });
  const refuse = (cause: NodeJS.ErrnoException): never => {
    throw unreadable(cause.code === 'ENOENT' ? 'there is no such file' : cause.message, cause);
  };
  const stats = await stat(path).catch(refuse);
  if (stats.isDirectory()) throw unreadable('it is a folder');
  await access(path, constants.R_OK).catch(refuse);
  return {
    name: path,
    size: stats.size,
    readArchive: () => createReadStream(path, { highWaterMark: 256 * 1024 }),
    readCheckpoints: async () =>
      stats.isFile() ? new FileStorage(path).readCheckpoints().catch(refuse) : '',
  };
}
