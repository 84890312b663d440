import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { chownSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import pg from 'pg';
import { afterAll, beforeAll } from 'vitest';
import { eventually } from './common.js';

const binaries = process.env.ACTECT_TEST_POSTGRES;
export const noPostgres = !binaries;
export const PASSWORD = 'correct-horse-battery';

// PostgreSQL refuses to run as root.
const NOBODY = 65534;
const account = process.getuid?.() === 0 ? { uid: NOBODY, gid: NOBODY } : undefined;

/** A PostgreSQL of the enclosing suite's own, on a free loopback port. */
export function useCluster() {
  const cluster = new Cluster();
  beforeAll(() => cluster.create());
  afterAll(() => cluster.destroy());
  return cluster;
}

let schemas = 0;
export const newSchema = () => `test_${++schemas}`;

class Cluster {
  port;
  #folder;
  #server;

  get url() {
    return this.urlFor({});
  }

  urlFor({ port = this.port, user = 'actect', password = PASSWORD, database = 'postgres' }) {
    return `postgres://${user}:${password}@127.0.0.1:${port}/${database}`;
  }

  async create() {
    const cwd = mkdtempSync(join(tmpdir(), 'actect-postgres-'));
    this.#folder = cwd;
    if (account) chownSync(cwd, NOBODY, NOBODY);
    writeFileSync(join(cwd, 'password'), PASSWORD);
    const options = '-D data -U actect -A password --pwfile password -E UTF8 --no-locale --no-sync';
    await promisify(execFile)(join(binaries, 'initdb'), options.split(' '), { cwd, ...account });
    this.port = await freePort();
    await this.start();
  }

  async start(env = {}) {
    // The defaults that would do most harm: the store must override both.
    const settings = ['synchronous_commit=off', 'default_transaction_isolation=serializable'];
    const options = ['-D', 'data', '-h', '127.0.0.1', '-p', `${this.port}`, '-k', ''];
    this.#server = spawn(join(binaries, 'postgres'), [...options, ...settings.map((line) => `--${line}`)], {
      cwd: this.#folder,
      env: { ...process.env, ...env },
      stdio: 'ignore',
      ...account,
    });
    await eventually(() => this.sql('SELECT'));
  }

  /** An immediate shutdown: nothing is flushed, and the next start recovers as from a crash. */
  async crash() {
    const server = this.#server;
    this.#server = undefined;
    if (server?.kill('SIGQUIT')) await once(server, 'exit');
  }

  async destroy() {
    await this.crash();
    rmSync(this.#folder, { recursive: true, force: true });
  }

  async connect() {
    const client = new pg.Client(this.url).on('error', () => {});
    await client.connect();
    return client;
  }

  async sql(text) {
    const client = await this.connect();
    try {
      await client.query('SET synchronous_commit = on');
      return (await client.query(text)).rows;
    } finally {
      await client.end();
    }
  }
}

async function freePort() {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = server.address();
  await once(server.close(), 'close');
  return port;
}
