import { type ArchiveOptions, AppendOnlyEventArchive as PortableArchive } from '../archive.js';
import type { LedgerStorage } from '../storage.js';
import { FileStorage, type FileStorageOptions } from './file-storage.js';

export type Path = string | URL;

export type FileArchiveOptions = ArchiveOptions & FileStorageOptions;

export function isPath(source: unknown): source is Path {
  return typeof source === 'string' || source instanceof URL;
}

/**
 * The archive of the root entry point, which here also takes a path.
 *
 * @example
 * ```js
 * import { AppendOnlyEventArchive, generateKey } from '@actect/jep-ledger/node';
 *
 * const archive = await AppendOnlyEventArchive.open('events.jsonl', { key: await generateKey('EdDSA') });
 * const call = { call_id: crypto.randomUUID(), actor: 'operator', tool_name: 'policy.changed' };
 * const states = ['requested', 'running', 'succeeded'];
 * await archive.appendGroup(states.map((state) => ({ ...call, execution_state: state })));
 * await archive.close();
 * ```
 */
export class AppendOnlyEventArchive extends PortableArchive {
  /** Given a path, it verifies the file at once and synchronously, as in Python. */
  constructor(source: Path | LedgerStorage, options?: FileArchiveOptions) {
    super(toStorage(source, options), options);
    if (isPath(source)) this.loadSync();
  }

  static override async open(
    source: Path | LedgerStorage,
    options?: FileArchiveOptions,
  ): Promise<AppendOnlyEventArchive> {
    const archive = new AppendOnlyEventArchive(toStorage(source, options), options);
    await archive.load();
    return archive;
  }

  /** The archive's file, if it is in one. */
  get path(): string | undefined {
    return this.storage instanceof FileStorage ? this.storage.path : undefined;
  }
}

function toStorage(source: Path | LedgerStorage, options?: FileStorageOptions): LedgerStorage {
  return isPath(source) ? new FileStorage(source, options) : source;
}
