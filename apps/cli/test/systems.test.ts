// Imitates what the file systems of Windows and macOS do otherwise than Linux's. It is no run on either.
import { constants, existsSync, linkSync, openSync, renameSync } from 'node:fs';
import { expect, onTestFinished, test, vi } from 'vitest';
import { createFile, replaceFile } from '../../../packages/home/src/files.js';
import { Home } from '../../../packages/home/src/home.js';
import { findKey, keyNames } from '../../../packages/home/src/keys.js';
import { FileLock } from '../../../packages/jep-ledger/src/node/file-lock.js';
import { Site } from './helpers.js';

vi.mock('node:fs', { spy: true });

const site = await Site.create();
const home = new Home({ home: site.home });
const refuse = () => {
  throw Object.assign(new Error('not permitted'), { code: 'EPERM' });
};

test('on Windows, a file that is open for a moment is still replaced', () => {
  const original = Object.getOwnPropertyDescriptor(process, 'platform');
  Object.defineProperty(process, 'platform', { value: 'win32' });
  onTestFinished(() => void Object.defineProperty(process, 'platform', original));
  renameSync.mockImplementationOnce(refuse).mockImplementationOnce(refuse);
  replaceFile(site.write('m.act', 'old'), 'new');
  expect(site.read('m.act')).toBe('new');
});

test('without hard links, a file is created and never overwritten', () => {
  linkSync.mockImplementationOnce(refuse).mockImplementationOnce(refuse);
  expect(['first', 'second'].map((text) => createFile(site.path('key'), text))).toEqual([true, false]);
  expect(site.read('key')).toBe('first');
});

test('a file is locked through a descriptor that Windows can lock', async () => {
  const lock = new FileLock(site.path('any.lock'), 1000);
  await lock.take();
  lock.close();
  const [, flags] = openSync.mock.calls.findLast(([path]) => String(path).endsWith('.lock'));
  expect(flags & constants.O_RDWR).toBe(constants.O_RDWR);
});

test('a key answers only to its exact name, and the attribute files of macOS are no keys', async () => {
  existsSync.mockReturnValue(true);
  onTestFinished(() => void existsSync.mockReset());
  expect(await findKey(home, 'LOG')).toBeUndefined();
  site.write('home/keys/._user.jwk', '\0\u0005\u0016\u0007');
  expect(keyNames(home).filter((name) => name.includes('user'))).toEqual(['user']);
});
