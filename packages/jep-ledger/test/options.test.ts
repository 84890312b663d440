import { expect, test } from 'vitest';
import * as portable from '../src/index.js';
import { JEPMCPWrapper, MemoryStorage, ReplayVerifier } from '../src/node/index.js';
import { codeOf, key, open, tempPath } from './helpers.js';

const refused = { code: 'LEDGER_OPTIONS' };

test.each([
  { maxLineBytes: '1000' },
  { maxLineBytes: 0 },
  { checkpointEvery: 0 },
  { checkpointInterval: Number.NaN },
  { lockTimeoutMs: Number.NaN },
])('a writer refuses %o', async (options) => {
  await expect(open(tempPath(), { key, ...options })).rejects.toMatchObject(refused);
});

test.each([{ maxFindings: Number.NaN }, { maxFindings: -1 }, { maxLineBytes: Number.NaN }])(
  'a verifier refuses %o',
  async (options) => {
    await expect(new ReplayVerifier(new MemoryStorage(), options).verify()).rejects.toMatchObject(refused);
  },
);

test('a wrapper refuses a key that it could not give to its archive', async () => {
  const archive = await open(new MemoryStorage());
  expect(codeOf(() => new JEPMCPWrapper(archive, { key }))).toBe(refused.code);
});

test.each(['x.jsonl', new URL('file:///x.jsonl')])(
  'the root entry point says where to take the path %s',
  async (path) => {
    const advised = { ...refused, message: expect.stringContaining('@actect/jep-ledger/node') };
    await expect(portable.AppendOnlyEventArchive.open(path)).rejects.toMatchObject(advised);
    expect(() => new portable.ReplayVerifier(path)).toThrow(expect.objectContaining(advised));
  },
);
