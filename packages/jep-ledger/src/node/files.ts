import {
  closeSync,
  existsSync,
  fstatSync,
  fsyncSync,
  ftruncateSync,
  openSync,
  readSync,
  statSync,
  writeFileSync,
} from 'node:fs';
import { dirname } from 'node:path';

export const OWNER_ONLY = 0o600;

export function errorCode(error: unknown): string | undefined {
  return (error as NodeJS.ErrnoException | undefined)?.code;
}

/** Turns "no such file" into `undefined`. */
export function ifPresent<Result>(read: () => Result): Result | undefined {
  try {
    return read();
  } catch (error) {
    if (errorCode(error) === 'ENOENT') return undefined;
    throw error;
  }
}

export const isRegularFile = (path: string) => existsSync(path) && statSync(path).isFile();

export function withFile<Result>(path: string, flags: string, use: (fd: number) => Result): Result {
  const fd = openSync(path, flags, OWNER_ONLY);
  try {
    return use(fd);
  } finally {
    closeSync(fd);
  }
}

export function readRange(fd: number, start: number, end: number): Buffer {
  const bytes = Buffer.allocUnsafe(Math.max(0, end - start));
  let filled = 0;
  while (filled < bytes.length) {
    const count = readSync(fd, bytes, filled, bytes.length - filled, start + filled);
    if (count === 0) return bytes.subarray(0, filled);
    filled += count;
  }
  return bytes;
}

/** Appends all of the data to a file of `size` bytes, or none: a full disk takes part of a write. */
export function appendWhole(path: string, fd: number, size: number, data: Uint8Array | string): void {
  try {
    writeFileSync(fd, data);
  } catch (error) {
    cutBack(path, fd, size);
    throw error;
  }
}

/**
 * Shortens the file that is open as `fd`. It opens the file again, because Windows refuses to shorten one through
 * a descriptor that appends (nodejs/node#3177). A file that has taken its place at `path` is left alone.
 */
export function cutBack(path: string, fd: number, size: number): void {
  withFile(path, 'r+', (writable) => {
    if (inodeOf(writable) === inodeOf(fd)) ftruncateSync(writable, size);
  });
}

/** NTFS numbers its files with 64 bits, and two of them can round to the same JavaScript number. */
const inodeOf = (fd: number): bigint => fstatSync(fd, { bigint: true }).ino;

/** A new file survives a power cut only once its folder is flushed. Windows and some file systems have no such call. */
export function flushFolderOf(path: string): void {
  if (process.platform === 'win32') return;
  try {
    withFile(dirname(path), 'r', fsyncSync);
  } catch (error) {
    if (errorCode(error) !== 'EINVAL' && errorCode(error) !== 'ENOTSUP') throw error;
  }
}
