import { readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { entryEvents } from '@actect/jep-ledger/internal';
import { AppendOnlyEventArchive, generateKey, MemoryStorage, replayArchive } from '@actect/jep-ledger/node';
import fc from 'fast-check';
import { describe, expect, onTestFinished, test } from 'vitest';
import { storageContract } from '../../jep-ledger/test/storage-contract.js';
import { StoreError } from '../src/index.js';
import { exportLedger, openPostgresLedgerStorage } from '../src/postgres/index.js';
import { newSchema, noPostgres, PASSWORD, useCluster } from './support/cluster.js';
import { closedAfterTest, collect, refuses, temporaryFolder } from './support/common.js';
import { startRelay } from './support/relay.js';

const key = await generateKey('EdDSA');
const entry = (note = 'naïve \0 😀') => entryEvents({ actor: 'test', tool_name: 'note', metadata: { note } });
const write = (storage, change) => storage.transact({ offset: 0, maxBytes: 0, seal: false }, () => change);
const bytesOf = async (storage) => Buffer.concat(await collect(storage.readArchive()));

describe('exportLedger', () => {
  test('writes private files that a file archive continues', async () => {
    const storage = new MemoryStorage();
    const archive = await AppendOnlyEventArchive.open(storage, { key });
    await archive.appendGroup(entry());
    await archive.close();
    const path = join(temporaryFolder(), 'ledger.jsonl');
    await exportLedger(storage, path);
    expect(readFileSync(path)).toEqual(await bytesOf(storage));
    for (const file of [path, `${path}.checkpoints`]) expect(statSync(file).mode & 0o777).toBe(0o600);
    const copy = await closedAfterTest(AppendOnlyEventArchive.open(path, { key }));
    expect([copy.origin, copy.nextSequence]).toEqual([archive.origin, 3]);
  });

  test.each(['out', 'out.checkpoints'])('replaces no file: %s', async (name) => {
    const folder = temporaryFolder();
    writeFileSync(join(folder, name), 'mine');
    await refuses(exportLedger(new MemoryStorage(), join(folder, 'out')), 'STORE_EXPORT_FAILED');
    expect([readdirSync(folder), readFileSync(join(folder, name), 'utf8')]).toEqual([[name], 'mine']);
  });

  test('leaves nothing if the source fails part of the way', async () => {
    const folder = temporaryFolder();
    async function* readArchive() {
      yield Buffer.from('{}\n');
      throw new StoreError('STORE_UNAVAILABLE', 'gone');
    }
    await refuses(
      exportLedger({ readArchive, readCheckpoints: async () => '' }, join(folder, 'out')),
      'STORE_UNAVAILABLE',
    );
    expect(readdirSync(folder)).toEqual([]);
  });
});

describe.skipIf(noPostgres)('on PostgreSQL', () => {
  const cluster = useCluster();
  const openStorage = (schema, url = cluster.url) =>
    closedAfterTest(openPostgresLedgerStorage(url, { schema }));

  async function openArchive(schema, url) {
    const archive = await AppendOnlyEventArchive.open(await openStorage(schema, url), {
      key,
    });
    // An archive that a test has damaged cannot be sealed.
    onTestFinished(() => archive.close().catch(() => {}));
    return archive;
  }

  async function replay(schema, options) {
    const storage = await openStorage(schema);
    const checkpoints = await storage.readCheckpoints();
    return replayArchive(storage.readArchive(), { keys: [key.publicKey], checkpoints, ...options });
  }

  storageContract('PostgreSQL', async () => {
    const schema = newSchema();
    return () => openPostgresLedgerStorage(cluster.url, { schema });
  });

  test('any range reads as it does in memory', async () => {
    const storages = [await openStorage(newSchema()), new MemoryStorage()];
    const step = fc.record({
      lines: fc.uint8Array({ maxLength: 6 }),
      offset: fc.nat(300),
      maxBytes: fc.nat(40),
    });
    for (const { lines, ...query } of [
      ...fc.sample(step, 150),
      { offset: 2 ** 40, maxBytes: 2 ** 40 },
      { offset: 1, maxBytes: 2 ** 40 },
    ]) {
      const views = [];
      for (const storage of storages) {
        await storage.transact({ ...query, seal: false }, ({ size, bytes }) => {
          views.push({ size, bytes: [...bytes] });
          return { lines };
        });
      }
      expect(views[0]).toEqual(views[1]);
    }
    expect(await bytesOf(storages[0])).toEqual(await bytesOf(storages[1]));
  });

  test('a writer needs no right to change or delete events and checkpoints', async () => {
    const schema = newSchema();
    await openStorage(schema);
    await cluster.sql(`
      CREATE ROLE writer LOGIN PASSWORD '${PASSWORD}';
      GRANT USAGE ON SCHEMA ${schema} TO writer;
      GRANT SELECT, UPDATE ON ${schema}.ledger_head TO writer;
      GRANT SELECT, INSERT ON ${schema}.ledger, ${schema}.ledger_checkpoints TO writer`);
    const archive = await openArchive(schema, cluster.urlFor({ user: 'writer' }));
    await archive.appendGroup(entry());
    await archive.close();
    expect(await replay(schema)).toMatchObject({ verified: true, sealed: { size: 3 } });
  });

  test('a commit removed from before the last checkpoint stops no writer, and fails verification', async () => {
    const schema = newSchema();
    const first = await openArchive(schema);
    for (let call = 0; call < 3; call++) await first.appendGroup(entry());
    await first.close();
    await cluster.sql(`DELETE FROM ${schema}.ledger WHERE start = 0`);
    expect((await openArchive(schema)).nextSequence).toBe(9);
    expect(await replay(schema)).toMatchObject({ verified: false, intact: false });
  });

  test('a reader streams in pages, and stops where the archive ended when it began', async () => {
    const storage = await openStorage(newSchema());
    const commits = [1, 2, 3, 4, 5].map((fill) => Buffer.alloc(700_000, fill));
    for (const lines of commits) await write(storage, { lines });
    const read = [];
    for await (const chunk of storage.readArchive()) {
      read.push(chunk);
      await write(storage, { lines: Buffer.from('later\n') });
    }
    expect(Buffer.concat(read).equals(Buffer.concat(commits))).toBe(true);
  });

  test('a commit whose answer is lost rejects, and the chain goes on after its events', async () => {
    const schema = newSchema();
    const relay = await startRelay(cluster.port);
    const archive = await openArchive(schema, cluster.urlFor({ port: relay.port }));
    relay.fault = 'lose-answer';
    await refuses(archive.appendGroup(entry()), 'STORE_UNAVAILABLE');
    const heldEvents = await archive.appendGroup(entry());
    expect(heldEvents.map(({ sequence }) => sequence)).toEqual([3, 4, 5]);
    expect(await replay(schema, { heldEvents })).toMatchObject({ verified: true, size: 6 });
  });

  test('a writer will not continue a ledger whose last commit was removed', async () => {
    const schema = newSchema();
    const archive = await openArchive(schema);
    for (let call = 0; call < 2; call++) await archive.appendGroup(entry());
    await cluster.sql(`DELETE FROM ${schema}.ledger WHERE start > 0`);
    await refuses(archive.appendGroup(entry()), 'LEDGER_TAIL_CHANGED');
  });

  test('a ledger that ends in part of a line is not repaired', async () => {
    const schema = newSchema();
    await write(await openStorage(schema), { lines: Buffer.from('{"actor":') });
    await refuses(openArchive(schema), 'STORE_CORRUPT');
  });

  test('a missing, newer or closed ledger is refused', async () => {
    const schema = newSchema();
    await refuses(openPostgresLedgerStorage(cluster.url, { schema, create: false }), 'STORE_MISSING');
    const storage = await openStorage(schema);
    await cluster.sql(`UPDATE ${schema}.ledger_head SET version = 3`);
    await refuses(write(storage), 'STORE_VERSION');
    await refuses(openStorage(schema), 'STORE_VERSION');
    await storage.close();
    await refuses(storage.readCheckpoints(), 'STORE_CLOSED');
  });
});
