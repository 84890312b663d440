import { once } from 'node:events';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { inspect } from 'node:util';
import { afterAll, beforeAll, describe, expect, onTestFinished, test, vi } from 'vitest';
import { Database } from '../src/postgres/database.js';
import { openPostgresStore } from '../src/postgres/index.js';
import { newSchema, noPostgres, PASSWORD, useCluster } from './support/cluster.js';
import { closedAfterTest, eventually, get, increment, refuses, times } from './support/common.js';
import { startRelay } from './support/relay.js';
import { sqlContract } from './support/sql-contract.js';

async function expectRefusalWithout(secret, opening, code) {
  const error = await opening.catch((reason) => reason);
  expect(error.code).toBe(code);
  expect(inspect(error, { showHidden: true, depth: null })).not.toContain(secret);
}

// Without a driver, a URL that wrongly passed could still reach nothing.
describe('without the driver', () => {
  beforeAll(() => void vi.doMock('pg', () => Promise.reject(new Error('not installed'))));
  afterAll(() => void vi.doUnmock('pg'));

  test.each([
    'host=127.0.0.1 password=hunter2',
    'mysql://me:hunter2@127.0.0.1/db',
    'postgres://me:1/hunter2@127.0.0.1/db',
    'postgres://me:1?hunter2@127.0.0.1/db',
    'postgres://me:1#hunter2@127.0.0.1/db',
  ])('the URL %s is refused without quoting it', (url) =>
    expectRefusalWithout('hunter2', openPostgresStore(url), 'STORE_OPTIONS'),
  );

  test.each(['', 'a"; DROP', 'Upper', 'pg_mine', 'a'.repeat(64)])('the schema name %j is refused', (schema) =>
    refuses(openPostgresStore('postgres://127.0.0.1/db', { schema }), 'STORE_OPTIONS'),
  );

  test('a missing driver is named', async () => {
    await refuses(openPostgresStore('postgres://127.0.0.1/db'), 'STORE_DRIVER_MISSING');
  });
});

test('a certificate file that goes missing makes queries fail, and not the process', async () => {
  const sockets = [];
  const server = createServer((socket) => sockets.push(socket.on('error', () => {})));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const folder = mkdtempSync(join(tmpdir(), 'actect-certificate-'));
  onTestFinished(() => {
    server.close();
    rmSync(folder, { recursive: true });
  });
  const file = join(folder, 'ca.pem');
  writeFileSync(file, 'unread');
  const url = `postgres://me@127.0.0.1:${server.address().port}/db?sslmode=verify-full&sslrootcert=${encodeURIComponent(file)}`;
  const database = await closedAfterTest(Database.connect(url, { timeoutMs: 50_000 }));

  // The fifth waits for a connection, which the pool then opens from a socket's callback.
  const queries = Array.from({ length: 5 }, () => database.query('SELECT 1').catch((error) => error));
  await eventually(() => expect(sockets).toHaveLength(4));
  rmSync(file);
  for (const socket of sockets) socket.destroy();
  const errors = await Promise.all(queries);
  expect(errors.map(({ code }) => code)).toEqual(Array(5).fill('STORE_UNAVAILABLE'));
  expect(errors[4].message).toContain('ca.pem');
});

describe.skipIf(noPostgres)('on PostgreSQL', () => {
  const cluster = useCluster();

  function newPlace() {
    const schema = newSchema();
    return {
      settings: { url: cluster.url, schema },
      open: (options, url = cluster.url) => closedAfterTest(openPostgresStore(url, { schema, ...options })),
      async sql(text) {
        await cluster.sql(`ALTER ROLE actect SET search_path = ${schema}`);
        return cluster.sql(text);
      },
    };
  }

  async function behindRelay(options) {
    const { open } = newPlace();
    const direct = await open({ timeoutMs: 50_000 });
    const relay = await startRelay(cluster.port);
    return { direct, relay, store: await open(options, cluster.urlFor({ port: relay.port })) };
  }

  describe('the contract', () => sqlContract(newPlace));

  test('a URL pasted with space around it works', async () => {
    expect((await increment(await newPlace().open({}, ` ${cluster.url}\r\n`))).count).toBe(1);
  });

  test('no failure to connect shows the password', async () => {
    const password = `wrong-${PASSWORD}`;
    for (const parts of [{ password }, { database: 'absent' }, { port: 'no-port' }]) {
      await expectRefusalWithout(PASSWORD, openPostgresStore(cluster.urlFor(parts)), 'STORE_UNAVAILABLE');
    }
  });

  test('tables that exist need no right to create, and `create: false` makes none', async () => {
    const { open, settings } = newPlace();
    await refuses(open({ create: false }), 'STORE_MISSING');
    await open();
    await cluster.sql(`
      CREATE ROLE narrow LOGIN PASSWORD '${PASSWORD}';
      GRANT USAGE ON SCHEMA ${settings.schema} TO narrow;
      GRANT SELECT, UPDATE ON ${settings.schema}.state_head TO narrow;
      GRANT SELECT, INSERT, UPDATE, DELETE ON ${settings.schema}.state TO narrow`);
    expect((await increment(await open({}, cluster.urlFor({ user: 'narrow' })))).count).toBe(1);
  });

  test('a database that cannot hold all text is refused', async () => {
    await cluster.sql(`CREATE DATABASE latin ENCODING 'LATIN1' TEMPLATE template0`);
    await refuses(openPostgresStore(cluster.urlFor({ database: 'latin' })), 'STORE_OPTIONS');
  });

  test('steps that wait together cost two round trips', async () => {
    const { store, relay } = await behindRelay();
    relay.roundTrips = 0;
    await times(100, () => increment(store));
    expect(relay.roundTrips).toBe(2);
  });

  test('a crash of the database loses no step, means refusal, and service resumes', async () => {
    const store = await newPlace().open();
    for (let count = 0; count < 20; count++) await increment(store);
    await cluster.crash();
    await refuses(increment(store), 'STORE_UNAVAILABLE');
    await refuses(get(store, 'count'), 'STORE_UNAVAILABLE');
    await cluster.start();
    expect((await increment(store)).count).toBe(21);
  });

  test('a silent database means refusal, and service resumes', async () => {
    const { store, relay } = await behindRelay({ timeoutMs: 1000 });
    relay.fault = 'silence';
    // The first finds its connection silent, and the others cannot make one.
    await Promise.all(
      [get(store, 'a'), get(store, 'b'), increment(store)].map((call) => refuses(call, 'STORE_UNAVAILABLE')),
    );
    relay.fault = undefined;
    expect((await eventually(() => increment(store))).count).toBe(1);
    relay.fault = 'silence';
    await store.close();
  });

  test('a replica that freezes while it holds the lock loses it', async () => {
    const { store, relay, direct } = await behindRelay({ timeoutMs: 1000 });
    relay.fault = 'stall-commit';
    const frozen = refuses(increment(store), 'STORE_UNAVAILABLE');
    await eventually(() => expect(relay.fault).toBeUndefined());
    expect((await increment(direct)).count).toBe(1);
    await frozen;
  });

  test('a commit whose answer is lost rejects, and is not run again', async () => {
    const { store, relay } = await behindRelay();
    relay.fault = 'lose-answer';
    await refuses(increment(store), 'STORE_UNAVAILABLE');
    expect((await increment(store)).count).toBe(2);
  });
});
