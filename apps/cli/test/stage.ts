// A home whose clock a test can move, with gateways in front of a server that notes each call that reaches it.
import { spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { chmodSync, existsSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import { decodeMandate } from '@actect/act';
import { CallSigner, importPrivateKey, importTrust } from '@actect/mcp-bind';
import { expect, vi } from 'vitest';
import { atEnd, outcomeOf, Site } from './helpers.js';

const preload = spawnSync('faketime', ['-m', '-f', '+0', 'printenv', 'LD_PRELOAD'], {
  encoding: 'utf8',
}).stdout?.trim();
export const hasFaketime = Boolean(preload);

const realNow = Date.now;
let lastCall = 0;

export class Stage {
  /** The ids of the calls that the server has run. */
  ran = [];
  #offset = 0;

  static async create({ offset = 0, env = {} } = {}) {
    const stage = new Stage();
    stage.site = await Site.create({ env });
    // PostgreSQL reads the clock's file under another account.
    chmodSync(stage.site.folder, 0o755);
    stage.moveClock(offset);
    Object.assign(stage.site.env, stage.clockEnv);
    const server = createServer(async (request, response) => {
      const { id } = await json(request);
      stage.ran.push(id);
      response.setHeader('content-type', 'application/json');
      response.end(JSON.stringify({ jsonrpc: '2.0', id, result: { content: [] } }));
    }).listen(0, '127.0.0.1');
    await once(server, 'listening');
    atEnd(() => server.close().closeAllConnections());
    stage.upstream = `http://127.0.0.1:${server.address().port}/mcp`;
    return stage;
  }

  /** What makes a process follow this clock. With faketime, that includes SQLite and PostgreSQL. */
  get clockEnv() {
    const FAKETIME_TIMESTAMP_FILE = this.site.path('clock');
    const shim = new URL('fixtures/movable-clock.js', import.meta.url);
    return hasFaketime
      ? {
          FAKETIME_TIMESTAMP_FILE,
          LD_PRELOAD: preload,
          FAKETIME_NO_CACHE: '1',
          FAKETIME_DONT_FAKE_MONOTONIC: '1',
        }
      : { FAKETIME_TIMESTAMP_FILE, NODE_OPTIONS: `--import ${shim}` };
  }

  now = () => Math.floor(realNow() / 1000) + this.#offset;

  moveClock(seconds) {
    this.#offset += seconds;
    renameSync(
      this.site.write('clock.new', `${this.#offset < 0 ? '' : '+'}${this.#offset}\n`),
      this.site.path('clock'),
    );
  }

  /** Runs a command by this clock. */
  async run(...args) {
    const clock = vi.spyOn(Date, 'now').mockImplementation(() => realNow() + 1000 * this.#offset);
    return this.site.run(...args).finally(() => clock.mockRestore());
  }

  async ok(...args) {
    const { code, stdout, stderr } = await this.run(...args);
    expect(code, stdout + stderr).toBe(0);
    return stdout;
  }

  grant(file, ...terms) {
    return this.ok('grant', '--to', 'agent', '--allow', 'echo', '--out', file, ...terms);
  }

  serve() {
    return this.site.serve('--upstream', this.upstream);
  }

  async kill(gateway) {
    gateway.child.kill('SIGKILL');
    await gateway.exited;
  }

  /** A signed call that has not been sent, and that any gateway of the home accepts. */
  async sign(file, name = 'echo', args = {}) {
    const id = ++lastCall;
    const signer = ({ claims }) =>
      importPrivateKey(JSON.parse(this.site.read(`home/keys/${claims.sub.split('@')[0]}.jwk`)));
    let init = null;
    const fetch = async (_url, sent) => {
      init = sent;
      return new Response(null, { status: 500 });
    };
    const { keys } = await importTrust(this.site.read('home/trust.json'));
    const body = JSON.stringify({
      jsonrpc: '2.0',
      id,
      method: 'tools/call',
      params: { name, arguments: args },
    });
    const url = 'http://127.0.0.1/mcp';
    const mandate = this.site.read(file);
    // A signer would refuse an expired mandate, and it is the gateway that is on trial.
    const clock = () => Math.min(this.now(), decodeMandate(mandate.split('\n')[0]).claims.exp - 1);
    await new CallSigner({ mandate, signer, keys, clock, fetch }).fetchFor(url)(url, {
      method: 'POST',
      headers: { 'content-type': 'application/json' },
      body,
    });
    return { id, init };
  }

  /** Gives `ran`, or the refusal's code. */
  async send(gateway, { init }) {
    return outcomeOf(await (await fetch(gateway.url, init)).json()).code ?? 'ran';
  }

  async call(gateway, ...call) {
    return this.send(gateway, await this.sign(...call));
  }

  get statePath() {
    return this.site.path('home/state.db');
  }

  /** The store's three files, as a backup tool would take them. */
  copyStore() {
    return STORE_FILES.map((end) =>
      existsSync(this.statePath + end) ? readFileSync(this.statePath + end) : undefined,
    );
  }

  /** The ways in which people lose a store. Each takes a copy from earlier. */
  mishaps = {
    deleted: () => rmSync(this.statePath, { force: true }),
    'deleted with its log': () => this.#removeStore(),
    emptied: () => writeFileSync(this.statePath, ''),
    'overwritten with junk': () => writeFileSync(this.statePath, 'junk'.repeat(5000)),
    'overwritten with an older copy': ([main = '']) => writeFileSync(this.statePath, main),
    'swapped for an older copy': ([main = '']) =>
      renameSync(this.site.write('copy.db', main), this.statePath),
    'restored with its log': (copy) => {
      this.#removeStore();
      for (const [index, bytes] of copy.entries())
        if (bytes) writeFileSync(this.statePath + STORE_FILES[index], bytes);
    },
  };

  #removeStore() {
    for (const end of STORE_FILES) rmSync(this.statePath + end, { force: true });
  }
}

const STORE_FILES = ['', '-wal', '-shm'];
