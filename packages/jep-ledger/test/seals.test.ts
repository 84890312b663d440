import { appendFileSync, rmSync, writeFileSync } from 'node:fs';
import { describe, expect, test, vi } from 'vitest';
import {
  AppendOnlyEventArchive,
  ArchiveTamperError,
  decodeCheckpoint,
  generateKey,
  MemoryStorage,
  ReplayVerifier,
  splitCheckpoints,
} from '../src/node/index.js';
import { call, codeOf, key, keys, open, readText, rechain, tempPath, toText, writeCalls } from './helpers.js';

const sizes = async ({ storage }) =>
  splitCheckpoints(await storage.readCheckpoints()).map((note) => decodeCheckpoint(note).size);
const verify = (source, options = { keys }) => new ReplayVerifier(source, options).verify();
const edit = (path, change) => writeFileSync(path, change(readText(path)));
const otherKey = await generateKey('EdDSA');

describe('a checkpoint is signed', () => {
  test('at open, on request and at close, but never twice for one size', async () => {
    const archive = await open(tempPath(), { key, origin: 'log.example' });
    await archive.appendGroup(call());
    expect(await archive.checkpoint()).toMatchObject({ origin: 'log.example', size: 3 });
    await archive.checkpoint();
    await archive.appendGroup(call());
    await archive.close();
    await writeCalls(archive.path, 0, { key });
    expect(await sizes(archive)).toEqual([0, 3, 6]);
  });

  test.each([{ checkpointEvery: 6, checkpointInterval: Infinity }, { checkpointInterval: 0.01 }])(
    'by %o',
    async (options) => {
      const archive = await open(new MemoryStorage(), { key, ...options });
      await archive.appendGroup(call());
      await archive.appendGroup(call());
      await vi.waitFor(async () => expect((await sizes(archive)).at(-1)).toBe(6), 30_000);
    },
  );

  test('again after the signer has failed, and appends go on meanwhile', async () => {
    const sign = vi.fn(key.sign);
    const onCheckpointError = vi.fn();
    const options = {
      key: { ...key, sign },
      checkpointEvery: 3,
      checkpointInterval: 0.01,
      onCheckpointError,
    };
    const archive = await open(new MemoryStorage(), options);
    sign.mockRejectedValueOnce(new Error('key service is down'));
    await archive.appendGroup(call());
    await vi.waitFor(async () => expect(await sizes(archive)).toEqual([0, 3]), 30_000);
    expect(onCheckpointError).toHaveBeenCalledExactlyOnceWith(new Error('key service is down'));
  });

  test('over events that a writer without the key added', async () => {
    const path = tempPath();
    await writeCalls(path, 1);
    const archive = await open(path, { key });
    await writeCalls(path, 1);
    expect((await archive.checkpoint()).size).toBe(6);
    expect(await verify(path)).toMatchObject({ findings: [], sealed: { size: 6, kid: key.kid } });
  });

  test('by a new key only if it is told of the old one', async () => {
    const path = tempPath();
    await writeCalls(path, 1, { key });
    await expect(open(path, { key: otherKey })).rejects.toMatchObject({ code: 'LEDGER_NOTE_UNKNOWN_KEY' });
    await writeCalls(path, 0, { key: otherKey, previousKeys: keys });
    await writeCalls(path, 1, { key: otherKey });
    expect(await verify(path, { keys: [otherKey.publicKey] })).toMatchObject({
      findings: [],
      sealed: { size: 6 },
    });
  });

  test('by no other key, which is refused before it can add an event', async () => {
    const path = tempPath();
    await writeCalls(path, 1, { key });
    expect(codeOf(() => new AppendOnlyEventArchive(path, { key: otherKey }))).toBe('LEDGER_NOTE_UNKNOWN_KEY');
  });

  test('only with a fitting key and origin', async () => {
    const storage = new MemoryStorage();
    for (const options of [
      { key: await generateKey('ES256') },
      { key, origin: 'a b' },
      { key: { ...key, sign: otherKey.sign } },
    ]) {
      await expect(open(storage, options)).rejects.toMatchObject({ code: 'LEDGER_KEY_INVALID' });
    }
    await expect((await open(storage)).checkpoint()).rejects.toMatchObject({ code: 'LEDGER_NO_KEY' });
    await writeCalls(storage, 1, { key });
    await expect(open(storage, { key, origin: 'other' })).rejects.toMatchObject({
      code: 'LEDGER_ORIGIN_MISMATCH',
    });
  });
});

describe('a sealed archive', () => {
  const rewritten = (events) => toText(rechain(events.map((event) => ({ ...event, actor: 'admin' }))));
  const editTree = (change) => (path) =>
    edit(`${path}.tree`, (text) => JSON.stringify(change(JSON.parse(text))));
  const dropLastCheckpoint = (path) => edit(`${path}.checkpoints`, (text) => splitCheckpoints(text)[0]);

  test.each([
    ['a cut', 'LEDGER_TRUNCATED', (path, events) => writeFileSync(path, toText(events.slice(0, 3)))],
    ['a sealed line torn', 'LEDGER_TRUNCATED', (path) => edit(path, (text) => text.slice(0, -20))],
    ['the archive removed', 'LEDGER_TRUNCATED', (path) => rmSync(path)],
    ['a rewrite', 'LEDGER_PREV_HASH_MISMATCH', (path, events) => writeFileSync(path, rewritten(events))],
    [
      'a rewrite without the tree',
      'LEDGER_CHECKPOINT_MISMATCH',
      (path, events) => [writeFileSync(path, rewritten(events)), rmSync(`${path}.tree`)],
    ],
    [
      'another last event',
      'LEDGER_CHECKPOINT_MISMATCH',
      (path, events) =>
        writeFileSync(path, toText(rechain(events.with(5, { ...events[5], actor: 'admin' })))),
    ],
    ['the last checkpoint removed', 'LEDGER_TREE_MISMATCH', dropLastCheckpoint],
    ['all checkpoints removed', 'LEDGER_CHECKPOINT_ROLLBACK', (path) => rmSync(`${path}.checkpoints`)],
    [
      'a forged signature',
      'LEDGER_NOTE_SIGNATURE',
      (path) => edit(`${path}.checkpoints`, (text) => text.replace(/.{20}(?=.{12}\n$)/, 'A'.repeat(20))),
    ],
  ])('is not continued after %s', async (_, code, damage) => {
    const path = tempPath();
    damage(path, await writeCalls(path, 2, { key }));
    const error = await open(path, { key }).catch((error) => error);
    expect(error).toBeInstanceOf(ArchiveTamperError);
    expect(error.code).toBe(code);
  });

  test('is not signed again once a checkpoint has vanished under the writer', async () => {
    const archive = await open(tempPath(), { key });
    await archive.appendGroup(call());
    await archive.checkpoint();
    dropLastCheckpoint(archive.path);
    await expect(archive.checkpoint()).rejects.toMatchObject({ code: 'LEDGER_CHECKPOINT_ROLLBACK' });
    await expect(archive.appendGroup(call())).rejects.toMatchObject({ code: 'LEDGER_CHECKPOINT_ROLLBACK' });
  });

  test('keeps and reports a checkpoint that is spoilt in a way that no crash explains', async () => {
    const path = tempPath();
    await writeCalls(path, 1, { key });
    rmSync(`${path}.tree`);
    edit(`${path}.checkpoints`, (text) => text.replaceAll('—', 'â€”'));
    const spoilt = readText(`${path}.checkpoints`);
    const code = 'LEDGER_NOTE_MALFORMED';
    expect(await verify(path)).toMatchObject({ verified: false, findings: [{ code }] });
    await expect(open(path, { key })).rejects.toMatchObject({ name: 'ArchiveTamperError', code });
    expect(readText(`${path}.checkpoints`)).toBe(spoilt);
  });

  test('is continued wherever a crash cuts the writing of a checkpoint', async () => {
    const path = tempPath();
    await writeCalls(path, 1, { key });
    const whole = Buffer.from(readText(`${path}.checkpoints`));
    for (let length = 0; length < whole.length; length += 7) {
      rmSync(`${path}.tree`, { force: true });
      writeFileSync(`${path}.checkpoints`, whole.subarray(0, length));
      await writeCalls(path, 0, { key });
      expect(await verify(path)).toMatchObject({ findings: [], sealed: { size: 3 } });
    }
  });

  test('leaves an edit further back for replay to find', async () => {
    const path = tempPath();
    await writeCalls(path, 2, { key });
    edit(path, (text) => text.replace('agent', 'admin'));
    await writeCalls(path, 1, { key });
    expect((await verify(path)).findings).toMatchObject([{ code: 'LEDGER_HASH_MISMATCH', line: 1 }]);
  });

  test.each([
    ['no tree', (path) => rmSync(`${path}.tree`)],
    ['an empty tree', (path) => writeFileSync(`${path}.tree`, '')],
    ['a tree of a later version', editTree((tree) => ({ ...tree, version: 2, offset: 1 }))],
    ['an older tree', (path, olderTree) => writeFileSync(`${path}.tree`, olderTree)],
    ['a forged tree', editTree((tree) => ({ ...tree, peaks: tree.peaks.reverse() }))],
    ['a tree that points past the end', editTree((tree) => ({ ...tree, offset: 1e6 }))],
    ['line endings that were changed', (path) => edit(path, (text) => text.replaceAll('\n', '\r\n'))],
    ['half a checkpoint', (path) => appendFileSync(`${path}.checkpoints`, 'log\n9\nroot\n\n— log AA')],
    ['checkpoints with CRLF', (path) => edit(`${path}.checkpoints`, (text) => text.replaceAll('\n', '\r\n'))],
    [
      'checkpoints without the final newline',
      (path) => edit(`${path}.checkpoints`, (text) => text.trimEnd()),
    ],
  ])('is continued with %s', async (_, damage) => {
    const path = tempPath();
    await writeCalls(path, 1, { key });
    const olderTree = readText(`${path}.tree`);
    await writeCalls(path, 1, { key });
    damage(path, olderTree);
    expect(await verify(path)).toMatchObject({ findings: [], sealed: { size: 6 } });
    await writeCalls(path, 1, { key });
    expect(await verify(path)).toMatchObject({ findings: [], sealed: { size: 9 } });
  });
});
