import {
  appendFileSync,
  readdirSync,
  renameSync,
  rmSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { dirname, join } from 'node:path';
import { describe, expect, test } from 'vitest';
import {
  AppendOnlyEventArchive,
  ArchiveTamperError,
  FileStorage,
  JEPEvent,
  MemoryStorage,
  ReplayVerifier,
} from '../src/node/index.js';
import {
  call,
  codeOf,
  collect,
  key,
  open,
  readText,
  storedEvents,
  tempPath,
  toText,
  writeCalls,
} from './helpers.js';

const verify = (source) => new ReplayVerifier(source).verify();
const event = { actor: 'agent', tool_name: 'docs.search', execution_state: 'requested' };

describe('appending', () => {
  test('fills in defaults, and stores what it returns', async () => {
    const path = tempPath('new/folder/events.jsonl');
    const archive = await open(path);
    expect(archive).toMatchObject({ path, lastHash: null, nextSequence: 0, origin: undefined });
    const stored = await archive.appendNew(event);
    expect(stored).toMatchObject({ sequence: 0, prev_hash: null, delegation_lineage: ['docs.search'] });
    expect(readText(path)).toBe(toText([stored]));
    expect(archive).toMatchObject({ lastHash: JEPEvent.computeHash(stored), nextSequence: 1 });
    expect(await collect(archive.readEvents())).toEqual([stored]);
  });

  test('concurrent callers share one write', async () => {
    const storage = new FileStorage(tempPath());
    const archive = await open(storage);
    const transact = storage.transact.bind(storage);
    let transactions = 0;
    storage.transact = (...args) => {
      transactions++;
      return transact(...args);
    };
    const events = await Promise.all(Array.from({ length: 64 }, () => archive.appendNew(event)));
    expect(transactions).toBe(1);
    expect(events.map(({ sequence }) => sequence)).toEqual([...events.keys()]);
  });

  test('a bad group fails alone, and whole', async () => {
    const archive = await open(new MemoryStorage(), { maxLineBytes: 1000 });
    const groups = [
      call({ text: '\ud800' }),
      call({ text: '€'.repeat(250) }),
      [{ ...event, actor: 7 }],
      call(),
    ];
    const results = await Promise.allSettled(groups.map((group) => archive.appendGroup(group)));
    const codes = ['LEDGER_NOT_ENCODABLE', 'LEDGER_LINE_TOO_LONG', 'LEDGER_INVALID_RECORD', undefined];
    expect(results.map(({ reason }) => reason?.code)).toEqual(codes);
    expect(await verify(archive)).toMatchObject({ size: 3, findings: [] });
  });

  test('stores metadata as it was at the call', async () => {
    const archive = await open(new MemoryStorage());
    const metadata = { n: 1 };
    const appended = archive.appendNew({ ...event, metadata });
    metadata.n = 2;
    await appended;
    expect((await collect(archive.readEvents()))[0].metadata).toEqual({ n: 1 });
  });

  test('an event that names its place must name the next one', async () => {
    const archive = await open(new MemoryStorage());
    const first = JEPEvent.create({ ...event, sequence: 0, prev_hash: null });
    expect(await archive.append({ ...first, event_hash: 'ignored' })).toEqual(first);
    await expect(archive.append(first)).rejects.toBeInstanceOf(ArchiveTamperError);
    await expect(archive.append({ ...first, sequence: 1 })).rejects.toMatchObject({
      code: 'LEDGER_PREV_HASH_MISMATCH',
    });
    expect((await archive.appendNew(event)).sequence).toBe(1);
  });

  test('synchronous appends mix with flushes in flight', async () => {
    const archive = await open(tempPath(), { key, checkpointEvery: 10 });
    const pending = [];
    for (let round = 0; round < 40; round++) {
      pending.push(archive.appendGroup(call()));
      for (let turn = 0; turn < round % 3; turn++) await new Promise(setImmediate);
      archive.appendGroupSync(call());
    }
    await Promise.all(pending);
    await archive.close();
    const report = await new ReplayVerifier(archive, { keys: [key.publicKey] }).verify();
    expect(report).toMatchObject({ findings: [], sealed: { size: 240 } });
  });

  test('a writer catches up with more than one read can hold', async () => {
    const storage = new MemoryStorage();
    const idle = await open(storage, { maxLineBytes: 1000 });
    await writeCalls(storage, 500);
    expect((await idle.appendNew(event)).sequence).toBe(1500);
  });

  test.each([
    ['before', 3],
    ['after', 6],
  ])('a write that fails %s it is stored leaves one chain', async (when, size) => {
    const storage = new MemoryStorage();
    const archive = await open(storage);
    storage.transact = async (query, decide) => {
      delete storage.transact;
      storage.transactSync(query, (view) => [decide(view)].find(() => when === 'after'));
      throw new Error('connection lost');
    };
    await expect(archive.appendGroup(call())).rejects.toThrow('connection lost');
    await archive.appendGroup(call());
    expect(await verify(storage)).toMatchObject({ size, findings: [] });
  });

  test('close finishes what is pending, and refuses what comes later', async () => {
    const path = tempPath();
    const archive = await open(path);
    const pending = archive.appendGroup(call());
    await archive.close();
    expect(storedEvents(path)).toEqual(await pending);
    await expect(archive.appendNew(event)).rejects.toMatchObject({ code: 'LEDGER_CLOSED' });
  });

  test('an asynchronous storage refuses synchronous appends', () => {
    const archive = new AppendOnlyEventArchive(
      Object.assign(new MemoryStorage(), { transactSync: undefined }),
    );
    expect(codeOf(() => archive.appendNewSync(event))).toBe('LEDGER_SYNC_UNSUPPORTED');
  });
});

describe('the file', () => {
  test.skipIf(process.platform === 'win32')('and all beside it are private', async () => {
    const path = tempPath();
    writeFileSync(path, '{"actor": "ag', { mode: 0o600 });
    await writeCalls(path, 1, { key });
    await writeCalls(`${path}2`, 1);
    const names = readdirSync(dirname(path));
    expect(names).toHaveLength(7);
    for (const name of names) expect(statSync(join(dirname(path), name)).mode & 0o777).toBe(0o600);
  });

  test('has one lock, by whatever link it is reached', async () => {
    const path = tempPath();
    symlinkSync(path, `${path}.link`);
    await writeCalls(`${path}.link`, 1);
    expect(readdirSync(dirname(path)).sort()).toEqual([
      'events.jsonl',
      'events.jsonl.link',
      'events.jsonl.lock',
    ]);
  });

  test('that cannot be used gives a code', async () => {
    const folder = dirname(tempPath());
    await expect(open(folder)).rejects.toMatchObject({ code: 'LEDGER_STORAGE_FAILED' });
    await expect(verify(folder)).rejects.toMatchObject({ code: 'LEDGER_STORAGE_FAILED' });
  });

  test('may have CRLF and blank lines', async () => {
    const path = tempPath();
    writeFileSync(path, toText(await writeCalls(new MemoryStorage(), 1)).replaceAll('\n', '\r\n\r\n'));
    await writeCalls(path, 0, { key });
    await writeCalls(path, 1, { key });
    expect(await verify(path)).toMatchObject({ size: 6, verified: true });
  });

  test.each([
    ['an edit', (text) => text.replace('agent', 'admin'), /event_hash does not match/],
    ['a byte order mark', (text) => `\ufeff${text}`, /byte order mark/],
    [
      'an edited last line without an ending',
      (text) => text.replace('"n": 0', '"n": 1').trim(),
      /event_hash/,
    ],
    ['something else altogether', () => 'my notes', /not valid JSON/],
  ])('is left alone if it holds %s', async (_, change, message) => {
    const path = tempPath();
    const text = change(toText(await writeCalls(new MemoryStorage(), 1)));
    writeFileSync(path, text);
    expect(() => new AppendOnlyEventArchive(path)).toThrow(message);
    await expect(open(path)).rejects.toBeInstanceOf(ArchiveTamperError);
    expect(readText(path)).toBe(text);
  });

  test.each([
    ['cut', (path, events) => writeFileSync(path, toText(events.slice(0, 3)))],
    ['removed', (path) => rmSync(path)],
    ['edited at its end', (path) => writeFileSync(path, readText(path).replace('"n": 1', '"n": 2'))],
  ])('stops a live writer when it is %s', async (_, damage) => {
    const path = tempPath();
    const events = await writeCalls(path, 2);
    const archive = await open(path);
    damage(path, events);
    await expect(archive.appendNew(event)).rejects.toMatchObject({ code: 'LEDGER_TAIL_CHANGED' });
    writeFileSync(path, toText(events));
    expect(codeOf(() => archive.appendNewSync(event))).toBe('LEDGER_TAIL_CHANGED');
  });

  test('is followed when a copy takes its place', async () => {
    const path = tempPath();
    const archive = await open(path);
    await archive.appendGroup(call());
    writeFileSync(`${path}.copy`, readText(path));
    renameSync(`${path}.copy`, path);
    rmSync(`${path}.lock`);
    await archive.appendGroup(call());
    expect(await verify(path)).toMatchObject({ size: 6, findings: [] });
    expect(readdirSync(dirname(path))).toContain('events.jsonl.lock');
  });
});

describe('a torn tail', () => {
  test('is recovered wherever the tear falls', async () => {
    const source = await open(new MemoryStorage());
    await source.appendGroup(call({ text: 'é😀' }));
    const [bytes] = source.storage.readArchive();
    for (let length = bytes.lastIndexOf(10, -2) + 2; length < bytes.length; length++) {
      const { events, errors } = await new ReplayVerifier(
        await open(new MemoryStorage(bytes.subarray(0, length))),
      ).replay();
      const whole = length === bytes.length - 1;
      expect([errors, events.length]).toEqual([[], whole ? 6 : 5]);
      expect(events.at(-1).metadata.kind).toBe(whole ? 'missing_newline' : 'torn_line');
    }
  });

  test.each(['{"actor": "agent", "autho', '\0\0\0\0'])('%j is kept aside and recorded', async (torn) => {
    const path = tempPath();
    const archive = await open(path, { key });
    const offset = toText(await archive.appendGroup(call())).length;
    appendFileSync(path, torn);
    expect((await archive.appendGroup(call()))[0].sequence).toBe(6);
    expect(storedEvents(path)[5]).toMatchObject({
      tool_name: 'ledger.repair',
      metadata: { offset, bytes: torn.length },
    });
    const aside = readdirSync(dirname(path)).find((name) => name.includes(`.torn-${offset}-`));
    expect(readText(join(dirname(path), aside))).toBe(torn);
    expect(await new ReplayVerifier(path, { compatible: true }).detectTampering()).toBe(false);
  });
});
