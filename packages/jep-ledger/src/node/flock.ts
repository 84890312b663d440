// flock(2), which Node lacks, from the addon fd-lock or from Deno's own files.
import { closeSync, constants, fstatSync, openSync } from 'node:fs';
import { createRequire } from 'node:module';
import { LedgerError } from '../errors.js';
import { OWNER_ONLY } from './files.js';

export interface LockableFile {
  /** Takes the exclusive lock, unless another holds it. */
  tryLock(): boolean;
  unlock(): void;
  isRemoved(): boolean;
  close(): void;
}

export type OpenLockable = (path: string) => LockableFile;

interface FdLock {
  (fd: number): boolean;
  unlock(fd: number): boolean;
}

interface Deno {
  FsFile: { prototype: object };
  openSync(
    path: string,
    options: object,
  ): {
    tryLockSync(exclusive: boolean): boolean;
    unlockSync(): void;
    statSync(): { nlink: number | null };
    close(): void;
  };
}

/** Called on first need, so that a program that only reads archives needs no native code. */
export function loadFlock(): OpenLockable {
  const { Deno } = globalThis as { Deno?: Deno };
  // The addon calls a function of libuv that Deno lacks, which would end the process.
  return Deno ? fromDeno(Deno) : fromAddon(loadAddon());
}

function loadAddon(): FdLock {
  try {
    return createRequire(import.meta.url)('fd-lock');
  } catch (cause) {
    throw new LedgerError(
      'LEDGER_LOCK_UNAVAILABLE',
      'cannot load the addon "fd-lock", which locks files. A bundle cannot hold it: leave "@actect/*" out of the bundle (in esbuild, --external:@actect/*) and install those packages beside it. Without a bundle, install the package again with its scripts allowed, so that the addon is compiled',
      { cause },
    );
  }
}

function fromAddon(flock: FdLock): OpenLockable {
  return (path) => {
    // Windows locks a file only through a descriptor that may read or overwrite it.
    const fd = openSync(path, constants.O_RDWR | constants.O_CREAT, OWNER_ONLY);
    return {
      tryLock: () => flock(fd),
      unlock: () => flock.unlock(fd),
      isRemoved: () => fstatSync(fd).nlink === 0,
      close: () => closeSync(fd),
    };
  };
}

function fromDeno(deno: Deno): OpenLockable {
  if (!('tryLockSync' in deno.FsFile.prototype))
    throw new LedgerError(
      'LEDGER_LOCK_UNAVAILABLE',
      'this Deno cannot try a lock without blocking; upgrade it',
    );
  return (path) => {
    const file = deno.openSync(path, { read: true, write: true, create: true, mode: OWNER_ONLY });
    return {
      tryLock: () => file.tryLockSync(true),
      unlock: () => file.unlockSync(),
      isRemoved: () => file.statSync().nlink === 0,
      close: () => file.close(),
    };
  };
}
