// A home whose ledger is cut into segments, with guards that run in the test's own process.
import { readdirSync, rmSync } from 'node:fs';
import { openHome } from '@actect/home';
import { refusalOf } from '@actect/mcp-bind';
import { onTestFinished, vi } from 'vitest';
import { Site } from './helpers.js';

const URL = 'http://127.0.0.1/mcp';

export async function openSegmentSite({ size = undefined, env = {} } = {}) {
  const site = await Site.create({ env });
  if (size) {
    site.write('home/actect.yaml', `segment_size: ${size}\nservers:\n`);
    await site.ok('apply', '--yes');
  }
  async function guard() {
    for (const [name, value] of Object.entries(env)) vi.stubEnv(name, value);
    const home = await openHome({ dir: site.home }).finally(() => vi.unstubAllEnvs());
    const handle = (await home.guard()).wrap(() => Response.json({ jsonrpc: '2.0', id: 1, result: {} }));
    /** Gives `ran`, or the code of the refusal. */
    async function call(file, name = 'echo') {
      const fetch = (url, init) => handle(new Request(url, init));
      const body = JSON.stringify({ jsonrpc: '2.0', id: 1, method: 'tools/call', params: { name } });
      const init = { method: 'POST', headers: { 'content-type': 'application/json' }, body };
      const reply = await (await home.signer(site.read(file), { fetch })).fetchFor(URL)(URL, init);
      return refusalOf((await reply.json()).result)?.code ?? 'ran';
    }
    return { call, close: () => home.close() };
  }
  return Object.assign(site, {
    guard,
    grant: (file, ...terms) => site.ok('grant', '--to', 'agent', '--allow', 'echo', '--out', file, ...terms),
    /** Starts a guard for these calls alone. */
    async calls(file, count = 1, name = 'echo') {
      const { call, close } = await guard();
      const results = [];
      while (results.length < count) results.push(await call(file, name));
      await close();
      return results;
    },
    /** Closes the live segment, and moves nothing. */
    cut: () => site.ok('archive', '--before', '2000-01-01', '--to', 'archive'),
    archiveAll: () => site.json('archive', '--before', '2999-01-01', '--to', 'archive'),
    segmentsIn: (folder) =>
      readdirSync(site.path(folder))
        .filter((name) => name.endsWith('.jsonl'))
        .sort()
        .map((name) => site.path(folder, name)),
    loseStore() {
      for (const end of ['', '-wal', '-shm']) rmSync(site.path(`home/state.db${end}`), { force: true });
    },
  });
}

export function moveClock(seconds) {
  vi.useFakeTimers({ now: Date.now() + 1000 * seconds, toFake: ['Date'], shouldAdvanceTime: true });
  onTestFinished(() => vi.useRealTimers());
}
