// A kill cannot show whether data reached the disk, so these tests watch the flushes themselves.
import { fdatasync, fdatasyncSync, fstatSync, statSync, truncateSync } from 'node:fs';
import { beforeEach, expect, test, vi } from 'vitest';
import { call, codeOf, key, open, readText, storedEvents, tempPath } from './helpers.js';

vi.mock('node:fs', async (original) => {
  const fs = await original();
  return { ...fs, fdatasync: vi.fn(fs.fdatasync), fdatasyncSync: vi.fn(fs.fdatasyncSync) };
});
beforeEach(() => void vi.resetAllMocks());

test('no caller is answered until the one flush that follows the write has ended', async () => {
  const archive = await open(tempPath());
  const flushing = new Promise((resolve) => fdatasync.mockImplementationOnce((_, done) => resolve(done)));
  const answered = vi.fn();
  const appends = Array.from({ length: 20 }, () => archive.appendGroup(call()).then(answered));
  const endFlush = await flushing;
  await new Promise(setImmediate);
  expect(storedEvents(archive.path)).toHaveLength(60);
  expect(answered).not.toHaveBeenCalled();
  endFlush(null);
  await Promise.all(appends);
  expect(fdatasync).toHaveBeenCalledOnce();
});

test('with blockingFlush, callers share one flush on this thread, and its failure fails them all', async () => {
  const archive = await open(tempPath(), { blockingFlush: true });
  const flushed = [];
  fdatasyncSync.mockImplementationOnce(() => flushed.push(storedEvents(archive.path).length));
  await Promise.all(Array.from({ length: 20 }, () => archive.appendGroup(call())));
  expect(flushed).toEqual([60]);
  expect(fdatasync).not.toHaveBeenCalled();

  fdatasyncSync.mockImplementationOnce(() => {
    throw Object.assign(new Error('i/o error'), { code: 'EIO', syscall: 'fdatasync' });
  });
  const appends = await Promise.allSettled([archive.appendGroup(call()), archive.appendGroup(call())]);
  expect(appends.map(({ reason }) => reason.code)).toEqual(Array(2).fill('LEDGER_STORAGE_FAILED'));
  await expect(archive.appendGroup(call())).rejects.toMatchObject({ code: 'LEDGER_STORAGE_FAILED' });
});

test('with blockingFlush, a lone append waits for no turn of the event loop, and the next one leaves it a turn', async () => {
  const archive = await open(tempPath(), { blockingFlush: true });
  await new Promise(setImmediate);
  const onTurn = vi.fn();
  setImmediate(onTurn);
  await archive.appendGroup(call());
  expect(onTurn).not.toHaveBeenCalled();
  await archive.appendGroup(call());
  expect(onTurn).toHaveBeenCalled();
});

test('a synchronous append flushes its lines, and a checkpoint follows a flush of the events', async () => {
  const archive = await open(tempPath(), { key });
  const files = { events: archive.path, checkpoints: `${archive.path}.checkpoints` };
  const before = readText(files.checkpoints);
  const flushes = [];
  fdatasyncSync.mockImplementation((fd) => {
    const name = Object.keys(files).find((name) => statSync(files[name]).ino === fstatSync(fd).ino);
    flushes.push([name, storedEvents(files.events).length, readText(files.checkpoints) !== before]);
  });
  archive.appendGroupSync(call());
  await archive.checkpoint();
  expect(flushes).toEqual([
    ['events', 3, false],
    ['events', 3, false],
    ['checkpoints', 3, true],
  ]);
});

test('after a failed flush the writer acknowledges nothing more', async () => {
  const archive = await open(tempPath());
  const failure = Object.assign(new Error('i/o error'), { code: 'EIO', syscall: 'fdatasync' });
  fdatasync.mockImplementationOnce((_, done) => done(failure));
  await expect(archive.appendGroup(call())).rejects.toMatchObject({ code: 'LEDGER_STORAGE_FAILED' });
  await expect(archive.appendGroup(call())).rejects.toMatchObject({ code: 'LEDGER_STORAGE_FAILED' });
  expect(codeOf(() => archive.appendGroupSync(call()))).toBe('LEDGER_STORAGE_FAILED');
  expect((await open(archive.path)).nextSequence).toBe(3);
});

test('a synchronous flush that fails beside one in flight fails both', async () => {
  const archive = await open(tempPath());
  const flushing = new Promise((resolve) => fdatasync.mockImplementationOnce((_, done) => resolve(done)));
  const append = archive.appendGroup(call());
  const endFlush = await flushing;
  fdatasyncSync.mockImplementationOnce(() => {
    throw Object.assign(new Error('i/o error'), { code: 'EIO', syscall: 'fdatasync' });
  });
  expect(codeOf(() => archive.appendGroupSync(call()))).toBe('LEDGER_STORAGE_FAILED');
  endFlush(null);
  await expect(append).rejects.toMatchObject({ code: 'LEDGER_STORAGE_FAILED' });
  // On one descriptor, the kernel would have told only the first of them.
  expect(fdatasync.mock.lastCall[0]).not.toBe(fdatasyncSync.mock.lastCall[0]);
});

test('a writer remembers what it acknowledged, even if the token ledger was first used during the flush', async () => {
  const archive = await open(tempPath());
  await archive.appendGroup(call());
  const { size } = statSync(archive.path);
  const flushing = new Promise((resolve) => fdatasync.mockImplementationOnce((_, done) => resolve(done)));
  const append = archive.appendGroup(call());
  const endFlush = await flushing;
  const { tokens } = archive;
  endFlush(null);
  await append;
  expect(archive.nextSequence).toBe(6);
  truncateSync(archive.path, size);
  await expect(tokens.hasToken('token')).rejects.toMatchObject({ code: 'LEDGER_TRUNCATED' });
});
