import { constants, createReadStream } from 'node:fs';
import { access, readFile, stat } from 'node:fs/promises';
import { basename } from 'node:path';
import { fileURLToPath } from 'node:url';
import { printable } from '@actect/core';
import { rangeInName } from '@actect/jep-ledger/internal';
import { FileStorage, type Segment } from '@actect/jep-ledger/node';
import { segmentsIn } from '@actect/jep-ledger/node/internal';
import { AuditError } from '../errors.js';
import type { Source } from '../source.js';

export interface FileSource extends Source {
  /** In bytes, for showing progress. */
  readonly size: number;
}

/**
 * A ledger or bundle in a file, with the checkpoints, cosignatures and closed segments beside it, or a folder of archived segments.
 * A missing file is refused, never taken as empty.
 */
export async function fileSource(file: string | URL): Promise<FileSource> {
  const path = typeof file === 'string' ? file : fileURLToPath(file);
  const unreadable = (reason: string, cause?: unknown) =>
    new AuditError('AUDIT_SOURCE_UNREADABLE', printable(`cannot read ${path}: ${reason}`), { cause });
  const refuse = (cause: NodeJS.ErrnoException): never => {
    throw unreadable(cause.code === 'ENOENT' ? 'there is no such file' : cause.message, cause);
  };
  const stats = await stat(path).catch(refuse);
  await access(path, constants.R_OK).catch(refuse);
  const checkpointsOf = (name: string) => new FileStorage(name).readCheckpoints().catch(refuse);

  if (stats.isDirectory()) {
    const segments = segmentsIn(path);
    if (segments.length === 0)
      throw unreadable('it is a folder, and holds no archived segment; for a home, give its ledger.jsonl');
    return {
      name: path,
      size: sizeOf(segments),
      async *readArchive() {
        for (const { read } of segments) yield* read?.() ?? [];
      },
      readCheckpoints: async () =>
        (await Promise.all(segments.map(({ name }) => checkpointsOf(name)))).join('\n'),
      readSegments: () => segments,
    };
  }
  const storage = stats.isFile() ? new FileStorage(path) : undefined;
  const read = () => createReadStream(path, { highWaterMark: 256 * 1024 });
  // Segments that are named one by one, as a shell does for a pattern, are still parts of one log.
  const range = storage && path.endsWith('.jsonl') ? rangeInName(basename(path)) : undefined;
  const readSegments = async () =>
    range
      ? [{ name: path, ...range, bytes: stats.size, read }]
      : ((await storage?.readSegments().catch(refuse)) ?? []);
  const segments = await readSegments();
  return {
    name: path,
    size: sizeOf(segments) || stats.size,
    readArchive: () => (storage && !range && segments.length > 0 ? storage.readArchive() : read()),
    readCheckpoints: async () => (storage ? checkpointsOf(path) : ''),
    readSegments,
    readCosignatures: () =>
      readFile(`${path}.cosignatures`, 'utf8').catch((error) =>
        error.code === 'ENOENT' ? '' : refuse(error),
      ),
  };
}

const sizeOf = (segments: readonly Segment[]) => segments.reduce((sum, { bytes = 0 }) => sum + bytes, 0);
