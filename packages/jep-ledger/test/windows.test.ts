// Imitates the ways in which Windows refuses what POSIX allows. It is no run on Windows.
import { appendFileSync, copyFileSync, renameSync, statSync, writeFileSync } from 'node:fs';
import { expect, test, vi } from 'vitest';
import { ReplayVerifier } from '../src/node/index.js';
import { call, key, keys, open, readText, storedEvents, tempPath, writeCalls } from './helpers.js';

vi.mock('node:fs', async (original) => {
  const fs = await original();
  const failure = (code, syscall) => Object.assign(new Error(code), { code, syscall });
  const appending = new Map();
  // As on NTFS, the numbers are too large for a double to tell apart.
  const numbered = (stat) => (file, options) => {
    const stats = stat(file, options);
    if (stats) stats.ino = options?.bigint ? stats.ino + 2n ** 100n : 2 ** 100;
    return stats;
  };
  return {
    ...fs,
    openSync(path, flags, mode) {
      const fd = fs.openSync(path, flags, mode);
      appending.set(fd, String(flags).startsWith('a'));
      return fd;
    },
    ftruncateSync(fd, size) {
      if (appending.get(fd)) throw failure('EPERM', 'ftruncate');
      fs.ftruncateSync(fd, size);
    },
    renameSync(from, to) {
      if (to.endsWith('.tree') && fs.existsSync(to)) throw failure('EPERM', 'rename');
      fs.renameSync(from, to);
    },
    fsyncSync() {
      throw failure('EINVAL', 'fsync');
    },
    writeFileSync: vi.fn(fs.writeFileSync),
    statSync: numbered(fs.statSync),
    fstatSync: numbered(fs.fstatSync),
  };
});

test('a ledger is sealed, and repaired after a torn line and a torn checkpoint', async () => {
  const path = tempPath();
  await writeCalls(path, 2, { key });
  const tree = readText(`${path}.tree`);
  appendFileSync(path, readText(path).slice(0, 40));
  appendFileSync(`${path}.checkpoints`, readText(`${path}.checkpoints`).slice(0, 10));
  await writeCalls(path, 1, { key });
  expect(storedEvents(path).map(({ tool_name }) => tool_name)).toContain('ledger.repair');
  expect(readText(`${path}.tree`)).not.toBe(tree);
  expect((await new ReplayVerifier(path, { keys }).verify()).verified).toBe(true);
});

test('what a full disk took of a write is cut off', async () => {
  const archive = await open(tempPath());
  await archive.appendGroup(call());
  const { size } = statSync(archive.path);
  writeFileSync.mockImplementationOnce(() => {
    appendFileSync(archive.path, '{"a');
    throw Object.assign(new Error('full'), { code: 'ENOSPC', syscall: 'write' });
  });
  await expect(archive.appendGroup(call())).rejects.toMatchObject({ code: 'LEDGER_STORAGE_FULL' });
  expect(statSync(archive.path).size).toBe(size);
});

test('a writer follows a file that a copy has replaced', async () => {
  const archive = await open(tempPath());
  await archive.appendGroup(call());
  copyFileSync(archive.path, `${archive.path}.copy`);
  renameSync(`${archive.path}.copy`, archive.path);
  await archive.appendGroup(call());
  expect(storedEvents(archive.path)).toHaveLength(6);
});
