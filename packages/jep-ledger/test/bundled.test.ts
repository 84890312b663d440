import { Module } from 'node:module';
import { expect, onTestFinished, test, vi } from 'vitest';
import { FileLock } from '../src/node/file-lock.js';

// .ci/stacks makes real bundles.
test('where the addon cannot be found, the error says what to do', () => {
  const missing = new Error('Cannot find module');
  const load = vi.spyOn(Module.prototype, 'require').mockImplementation(() => {
    throw missing;
  });
  onTestFinished(() => load.mockRestore());
  expect(() => new FileLock('unused.lock', 0)).toThrow(
    expect.objectContaining({
      code: 'LEDGER_LOCK_UNAVAILABLE',
      message: expect.stringContaining('--external'),
      cause: missing,
    }),
  );
});
