import { spawn } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { mkdirSync, readFileSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { createInterface } from 'node:readline';
import { fileURLToPath } from 'node:url';
import { afterAll, expect, vi } from 'vitest';
import { main } from '../dist/main.js';

const here = (path) => fileURLToPath(new URL(path, import.meta.url));
export const BIN = here('../bin/actect.js');
export const PROBE = [process.execPath, here('fixtures/probe-server.js')];
export const MODERN = [process.execPath, here('fixtures/modern-server.js')];
export const CHANGING = [process.execPath, here('fixtures/changing-server.js')];
export const stockServer = (name) => [
  process.execPath,
  here(`../node_modules/@modelcontextprotocol/server-${name}/dist/index.js`),
];

const cleanUps = [];
afterAll(async () => {
  for (const cleanUp of cleanUps.reverse()) await cleanUp();
});
export const atEnd = (cleanUp) => cleanUps.push(cleanUp);

export const eventually = (check, interval = 25) => vi.waitFor(check, { timeout: 30_000, interval });

/** Starts a process, which is ended after the file's tests if it is still there. */
export function start([program, ...args], options = {}) {
  const child = spawn(program, args, options);
  const run = { child, stdout: '', stderr: '', exited: once(child, 'close').then(([code]) => code) };
  for (const name of ['stdout', 'stderr']) {
    child[name].setEncoding('utf8').on('data', (text) => {
      run[name] += text;
    });
  }
  child.stdin.on('error', () => {});
  atEnd(() => child.kill() && run.exited);
  return run;
}

export function isAlive(pid) {
  try {
    process.kill(pid, 0);
    // In a container, nobody may collect an orphan that has died.
    return process.platform !== 'linux' || !/\) Z /.test(readFileSync(`/proc/${pid}/stat`, 'utf8'));
  } catch {
    return false;
  }
}

/** Commands in this process share its folder, environment and output, so they take turns. */
let lastTurn = Promise.resolve();

async function runHere(args, { folder, env }) {
  const before = { folder: process.cwd(), env: process.env };
  const streams = [process.stdout, process.stderr];
  const writes = streams.map((stream) => vi.spyOn(stream, 'write').mockReturnValue(true));
  const listens = streams.map((stream) => vi.spyOn(stream, 'on').mockReturnValue(stream));
  process.chdir(folder);
  process.env = env;
  try {
    const code = await main(args);
    const [stdout, stderr] = writes.map(({ mock }) =>
      mock.calls.map(([piece]) => Buffer.from(piece)).join(''),
    );
    return { code, stdout, stderr };
  } finally {
    for (const spy of [...writes, ...listens]) spy.mockRestore();
    process.exitCode = undefined;
    process.env = before.env;
    process.chdir(before.folder);
  }
}

/** Its name has small letters only, since `learn` may take one that mixes cases and digits for a secret. */
function newFolder() {
  const name = String.fromCharCode(...randomBytes(10).map((byte) => 97 + (byte % 26)));
  const folder = join(realpathSync(tmpdir()), `actect-cli-${name}`);
  mkdirSync(folder, { mode: 0o700 });
  return folder;
}

/** A temporary folder with a home in it, and the command run there. */
export class Site {
  folder = newFolder();

  constructor({ home = 'home', env = {} } = {}) {
    this.home = this.path(home);
    this.env = { ...process.env, ACTECT_HOME: this.home, ...env };
    atEnd(() => rmSync(this.folder, { recursive: true, force: true }));
  }

  static async create({ name = 'test', ...options } = {}) {
    const site = new Site(options);
    await site.ok('init', '--name', name);
    return site;
  }

  path(...names) {
    return join(this.folder, ...names);
  }

  write(name, content) {
    mkdirSync(dirname(this.path(name)), { recursive: true });
    writeFileSync(this.path(name), content);
    return this.path(name);
  }

  read(name) {
    return readFileSync(this.path(name), 'utf8');
  }

  command(...args) {
    return [process.execPath, BIN, ...args];
  }

  start(...args) {
    return start(this.command(...args), { cwd: this.folder, env: this.env });
  }

  /** Starting a process is most of a command's cost, so only one that may use stdin or signals gets its own. */
  async run(...args) {
    if (!['guard', 'serve', 'connect'].includes(args[0]) && !args.includes('-')) {
      const turn = lastTurn.then(() => runHere(args, this));
      lastTurn = turn.catch(() => {});
      return turn;
    }
    const run = this.start(...args);
    run.child.stdin.end();
    const code = await run.exited;
    return { code, stdout: run.stdout, stderr: run.stderr };
  }

  async ok(...args) {
    const { code, stdout, stderr } = await this.run(...args);
    expect(code, stderr).toBe(0);
    return stdout;
  }

  async json(...args) {
    return JSON.parse(await this.ok(...args, '--json'));
  }

  grant(file, ...args) {
    return this.ok('grant', '--to', 'agent', '--out', file, ...args);
  }

  async log(...args) {
    return (await this.ok('log', '--json', ...args))
      .split('\n')
      .filter(Boolean)
      .map((line) => JSON.parse(line));
  }

  async serve(...args) {
    const run = this.start('serve', '--listen', '127.0.0.1:0', ...args);
    await eventually(() => expect(run.stdout, run.stderr).toMatch(/\n/));
    return Object.assign(run, { url: run.stdout.trim() });
  }

  /** A host on `guard`, or on `connect` to `serve`. `flags` go to whichever holds the guard. */
  async host(way, mandate, server, flags = []) {
    if (way === 'guard')
      return new Host(this.start('guard', '--mandate', mandate, ...flags, '--', ...server));
    const gateway = await this.serve(...flags, '--', ...server);
    return Object.assign(this.connect(gateway.url, mandate), { gateway });
  }

  connect(url, mandate, ...flags) {
    return new Host(this.start('connect', url, '--mandate', mandate, ...flags));
  }
}

export const WAYS = ['guard', 'connect and serve'];

/** A stdio client that sends and keeps lines as they are. */
export class Host {
  lines = [];
  messages = [];
  #waiting = new Map();
  #lastId = 0;
  #transport;

  constructor(run) {
    this.run = run;
    createInterface({ input: run.child.stdout }).on('line', (line) => {
      const message = JSON.parse(line);
      this.lines.push(line);
      this.messages.push(message);
      this.#transport?.onmessage?.(message);
      if (message.method === undefined) this.#waiting.get(message.id)?.(message);
    });
  }

  /** Lets an SDK's client speak through this host. */
  transport() {
    this.#transport = { async start() {}, async close() {}, send: async (message) => this.send(message) };
    return this.#transport;
  }

  write(line) {
    this.run.child.stdin.write(line);
    this.run.child.stdin.write('\n');
  }

  send(message) {
    this.write(JSON.stringify({ jsonrpc: '2.0', ...message }));
  }

  exchange(id, line) {
    this.write(line);
    return new Promise((resolve) => this.#waiting.set(id, resolve));
  }

  request(method, params, id = ++this.#lastId) {
    return this.exchange(id, JSON.stringify({ method, params, jsonrpc: '2.0', id }));
  }

  async initialize(capabilities = {}) {
    const clientInfo = { name: 'test', version: '1' };
    const reply = await this.request('initialize', {
      protocolVersion: '2025-11-25',
      capabilities,
      clientInfo,
    });
    expect(reply.error).toBeUndefined();
    this.send({ method: 'notifications/initialized' });
    return this;
  }

  async call(name, args = {}) {
    return outcomeOf(await this.request('tools/call', { name, arguments: args }));
  }

  close() {
    this.run.child.stdin.end();
    return this.run.exited;
  }
}

/** The reply's text, and the code with which the guard refused, if it did. */
export function outcomeOf({ result, error }) {
  const { code, approvalId } = (result?._meta ?? error?.data)?.['actect/refusal'] ?? {};
  return { text: error?.message ?? result.content?.[0]?.text, code, approvalId };
}

/** Node's options that keep a stock HTTP server on a free loopback port, and make it print its URL. */
export const ON_LOOPBACK = ['--import', new URL('fixtures/on-loopback.js', import.meta.url).href];

export async function startHttpServer(command) {
  const run = start(command);
  await eventually(() => expect(run.stdout, run.stderr).toMatch(/^http:.*\n/m));
  return /^http:.*/m.exec(run.stdout)[0];
}
