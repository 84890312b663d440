import { readdirSync, readFileSync, renameSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { DatabaseSync } from '@photostructure/sqlite';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { Connection } from '../src/sqlite/connection.js';
import { openSqliteStore } from '../src/sqlite/index.js';
import {
  closedAfterTest,
  eventually,
  get,
  increment,
  LATER,
  NOW,
  put,
  refuses,
  temporaryFolder,
} from './support/common.js';
import { startProcess } from './support/processes.js';
import { sqlContract } from './support/sql-contract.js';

function newPlace() {
  const path = join(temporaryFolder(), 'new folder', 'state.db');
  let other = null;
  const sql = (text) => {
    other ??= new DatabaseSync(path);
    return other.prepare(text).all();
  };
  return {
    path,
    settings: { path },
    sql,
    open: (options) => closedAfterTest(openSqliteStore(path, options)),
  };
}

const filesBeside = (path) => readdirSync(dirname(path)).map((name) => join(dirname(path), name));

describe('the contract', () => sqlContract(newPlace));

test.skipIf(process.platform === 'win32')('the file, its log and its folder are private', async () => {
  const { open, path } = newPlace();
  await increment(await open());
  expect(filesBeside(path)).toEqual([path, `${path}-shm`, `${path}-wal`]);
  expect(filesBeside(path).map((file) => statSync(file).mode & 0o777)).toEqual([0o600, 0o600, 0o600]);
  expect(statSync(dirname(path)).mode & 0o777).toBe(0o700);
});

test('a step waits for a lock without blocking the event loop, and reads do not wait', async () => {
  const { open, sql } = newPlace();
  const store = await open({ timeoutMs: 50_000 });
  sql('BEGIN IMMEDIATE');
  const waiting = increment(store);
  await sleep(50);
  expect(await get(store, 'count')).toBeUndefined();
  sql('COMMIT');
  expect((await waiting).count).toBe(1);
});

test('a lock that is never released means refusal, and service resumes after it', async () => {
  const { open, sql } = newPlace();
  const store = await open({ timeoutMs: 50 });
  sql('BEGIN IMMEDIATE');
  await refuses(increment(store), 'STORE_UNAVAILABLE');
  sql('COMMIT');
  expect((await increment(store)).count).toBe(1);
});

test('the weaker durability is available, by its own name only', async () => {
  const { open } = newPlace();
  expect((await increment(await open({ durability: 'process-crash' }))).count).toBe(1);
  await refuses(open({ durability: 'normal' }), 'STORE_OPTIONS');
});

test('a path that is no database is refused and left as it was', async () => {
  const folder = temporaryFolder();
  const path = join(folder, 'notes.txt');
  const text = 'not a database\n'.repeat(100);
  writeFileSync(path, text);
  await refuses(openSqliteStore(path), 'STORE_CORRUPT');
  expect(readFileSync(path, 'utf8')).toBe(text);
  await refuses(openSqliteStore(folder), 'STORE_UNAVAILABLE');
  await refuses(openSqliteStore(join(path, 'state.db')), 'STORE_UNAVAILABLE');
  for (const notAFile of ['', ':memory:', undefined])
    await refuses(openSqliteStore(notAFile), 'STORE_OPTIONS');
});

test('a damaged byte in a row is refused, and the other rows still serve', async () => {
  const { open, path } = newPlace();
  const store = await open();
  await put(store, 'whole', 'text');
  await put(store, 'damaged', 'text');
  new DatabaseSync(path).exec(`UPDATE state SET value = CAST(x'22ff22' AS TEXT) WHERE key = 'damaged'`);
  await refuses(get(store, 'damaged'), 'STORE_CORRUPT');
  await refuses(store.list('', NOW)[Symbol.asyncIterator]().next(), 'STORE_CORRUPT');
  expect(await get(store, 'whole')).toBe('text');
});

test('SQLite is at least 3.51.3, before which a race between writers and checkpoints could lose commits', () => {
  const [{ version }] = new DatabaseSync(':memory:').prepare('SELECT sqlite_version() AS version').all();
  expect(version.localeCompare('3.51.3', 'en', { numeric: true })).toBeGreaterThanOrEqual(0);
});

describe('a file that changes under an open store', () => {
  /** A store with two counts, and a copy of its file from when it had one. */
  async function withOlderCopy() {
    const { open, path, sql } = newPlace();
    const store = await open();
    const writeBack = () => sql('PRAGMA wal_checkpoint(TRUNCATE)');
    await increment(store);
    writeBack();
    sql(`VACUUM INTO '${path}.tidy'`);
    await increment(store);
    writeBack();
    return { store, open, path, older: readFileSync(`${path}.tidy`) };
  }

  test.each([
    ['removed', (path) => rmSync(path)],
    ['emptied', (path) => writeFileSync(path, '')],
    ['without its log', (path) => rmSync(`${path}-wal`)],
    ['swapped for a copy', (path) => renameSync(`${path}.tidy`, path)],
    ['overwritten by an older copy', (path, older) => writeFileSync(path, older)],
  ])('is refused for good once it is %s', async (_how, change) => {
    const { store, path, older } = await withOlderCopy();
    change(path, older);
    for (let times = 0; times < 3; times++) await refuses(increment(store), 'STORE_REPLACED');
    await refuses(get(store, 'count'), 'STORE_REPLACED');
  });

  test('counts as replaced when work fails because the file went just then', async () => {
    const connection = new Connection(join(temporaryFolder(), 'state.db'), 1000);
    const openAgain = (path) => new DatabaseSync(path, { readOnly: true });
    await refuses(
      connection.whenFree(() => openAgain(`${connection.path}.other`)),
      'STORE_UNAVAILABLE',
    );
    rmSync(connection.path);
    await refuses(
      connection.whenFree(() => openAgain(connection.path)),
      'STORE_REPLACED',
    );
    connection.close();
  });

  test('is refused when an older copy lies under a newer log, also by a store that opens later', async () => {
    const { store, open, path, older } = await withOlderCopy();
    await put(store, 'in the log', 1);
    writeFileSync(path, older);
    await refuses(increment(store), 'STORE_CORRUPT');
    await store.close();
    await refuses(open().then(increment), 'STORE_CORRUPT');
  });
});

describe('erasure', () => {
  const body = (id, length = 100) => `<secret ${id}>`.repeat(Math.ceil(length / 10));
  const secretsOnDisk = (path) => {
    const text = filesBeside(path)
      .map((file) => readFileSync(file, 'latin1'))
      .join('');
    return new Set(Array.from(text.matchAll(/<secret (\d+)>/g), ([, id]) => Number(id)));
  };

  test('no copy of a deleted row is left, however often its neighbours moved', async () => {
    const { open, path } = newPlace();
    const store = await open({ durability: 'process-crash' });
    const draws = fc.sample(fc.noBias(fc.nat()), 9000);
    const live = [];
    for (let id = 0; id < draws.length; ) {
      await store.transact([], NOW, (state) => {
        for (const end = id + 30; id < end; id++) {
          state.set(`body/${id}`, body(id, 65 + (draws[id] % 20) ** 2), LATER);
          live.push(id);
          if (id % 6 > 0) state.delete(`body/${live.splice(draws[id] % live.length, 1)[0]}`);
        }
      });
    }
    await store.close();
    expect([...secretsOnDisk(path)].sort()).toEqual(live.sort());
  });

  test('deleted and swept rows leave the files while this and another process keep them open', async () => {
    const { open, path, settings } = newPlace();
    const store = await open();
    await (await startProcess('counter.js', settings)).ask({ steps: 1 });
    await Promise.all([
      put(store, 'a', body(1, 1e5)),
      put(store, 'b', body(2), NOW),
      put(store, 'c', body(3)),
    ]);
    expect(secretsOnDisk(path)).toEqual(new Set([1, 2, 3]));
    await store.transact([], NOW + 1000, (state) => state.delete('a'));
    await eventually(() => expect(secretsOnDisk(path)).toEqual(new Set([3])));
  });

  test('closing says so if a reader keeps a deleted row in the log', async () => {
    const { path, sql } = newPlace();
    const store = await openSqliteStore(path, { timeoutMs: 50 });
    await put(store, 'a', body(1));
    sql('BEGIN');
    sql('SELECT key FROM state');
    await store.transact([], NOW, (state) => state.delete('a'));
    await refuses(store.close(), 'STORE_UNAVAILABLE');
  });
});

test('with create: false, a missing file is refused and nothing is made', async () => {
  const folder = temporaryFolder();
  const path = join(folder, 'new', 'state.db');
  await refuses(openSqliteStore(path, { create: false }), 'STORE_MISSING');
  expect(readdirSync(folder)).toEqual([]);
  await put(await closedAfterTest(openSqliteStore(path)), 'a', 1);
  expect(await get(await closedAfterTest(openSqliteStore(path, { create: false })), 'a')).toBe(1);
  await refuses(openSqliteStore(join(path, 'below'), { create: false }), 'STORE_UNAVAILABLE');
});
