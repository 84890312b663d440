export * from '../index.js';
export { AppendOnlyEventArchive, type FileArchiveOptions } from './archive.js';
export { FileStorage, type FileStorageOptions } from './file-storage.js';
