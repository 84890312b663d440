// Drives the command in a folder of stored-format fixtures, for their writer and their test.
import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { promisify } from 'node:util';
import { root } from './workspace.js';

export const FIXTURES = join(root, 'test/fixtures');

/** 2026-12-01T12:00:00Z, the time of everything in a set. */
export const WRITTEN_AT = 1_796_126_400;

/** The released versions that have a set, oldest first. */
export const RELEASES = readdirSync(FIXTURES)
  .filter((name) => /^\d/.test(name))
  .sort(new Intl.Collator('en', { numeric: true }).compare);

/** The sets of servers, which releases have from 0.2.0 on. */
export const SERVER_SETS = RELEASES.slice(1).map((version) => `servers/${version}`);

const SERVER = `require('node:readline').createInterface(process.stdin).on('line', (line) => {
  const { id, method } = JSON.parse(line);
  const tool = (name) => ({ name, description: process.argv[1], inputSchema: { type: 'object' } });
  const result = method === 'tools/list' ? { tools: ['echo', 'pay', 'read', 'send'].map(tool) } : { content: [] };
  if (id !== undefined) console.log(JSON.stringify({ jsonrpc: '2.0', id, result }));
});`;

/**
 * The command's clock stands still at `now`. `workspace` is the built checkout whose command runs, and
 * `postgres` is the URL of a database that holds the state and the ledger in place of the home's files.
 */
export function fixtureHome(folder, now, { workspace = root, postgres } = {}) {
  const clock = `data:text/javascript,Date.now = () => ${now * 1000}`;
  const command = ['--import', clock, join(workspace, 'apps/cli/bin/actect.js')];
  const env = { ...process.env, ACTECT_HOME: join(folder, 'home'), ACTECT_POSTGRES_URL: postgres };
  const options = { cwd: folder, env };

  /** Returns what the command printed, or rejects if it failed. */
  async function actect(...args) {
    return (await promisify(execFile)(process.execPath, [...command, ...args], options)).stdout;
  }

  /**
   * Makes each call through a guard, in turn. A call is the `params` of `tools/call`, or another method's name.
   * Gives `ran`, or the refusal's code, for each.
   */
  async function callThrough(flags, calls, description = 'A tool') {
    const args = ['guard', ...flags, '--', process.execPath, '-e', SERVER, description];
    const guard = spawn(process.execPath, [...command, ...args], options);
    const closed = once(guard, 'close');
    let complaints = '';
    guard.stderr.on('data', (chunk) => {
      complaints += chunk;
    });
    const replies = createInterface(guard.stdout)[Symbol.asyncIterator]();
    const outcomes = [];
    try {
      for (const [id, call] of calls.entries()) {
        const request = typeof call === 'string' ? { method: call } : { method: 'tools/call', params: call };
        guard.stdin.write(`${JSON.stringify({ jsonrpc: '2.0', id, ...request })}\n`);
        const { value, done } = await replies.next();
        if (done) throw new Error(`The guard stopped: ${complaints}`);
        const { result, error } = JSON.parse(value);
        const refusal = (result?._meta ?? error?.data)?.['actect/refusal'];
        outcomes.push(refusal?.code ?? error?.message ?? 'ran');
      }
    } finally {
      guard.stdin.end();
      await closed;
    }
    return outcomes;
  }
  return {
    actect,
    callTools: (mandate, calls) => callThrough(['--mandate', mandate, '--keep-requests', '1d'], calls),
    callServer: (name, calls, description) => callThrough(['--server', name], calls, description),
  };
}
