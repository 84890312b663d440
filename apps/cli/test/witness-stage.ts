// What the tests of witnesses share: a witness on loopback, and ways to make and to forge a home's history.
import { once } from 'node:events';
import { readFileSync, rmSync } from 'node:fs';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import { sendHttp } from '@actect/gateway/internal';
import { openHome } from '@actect/home';
import { Home } from '@actect/home/internal/home';
import { openGuard, serverKey } from '@actect/home/internal/open-guard';
import { openState } from '@actect/home/internal/state';
import { closing, openLedger } from '@actect/home/internal/storage';
import { importVerifierKey, verifyCheckpoint, verifyConsistency } from '@actect/jep-ledger';
import { vi } from 'vitest';
import { cosigner } from '../../../packages/jep-ledger/test/cosigner.js';
import { atEnd } from './helpers.js';

/** Follows c2sp.org/tlog-witness for one log. `answer` replaces what it does with a request. */
export async function startWitness(name: string, logKey?: string) {
  const witness = { ...cosigner(name), logKey, head: undefined, olds: [], answer: undefined, url: '' };
  async function judge(body) {
    const split = body.indexOf('\n\n');
    const [old, ...proof] = body.slice(0, split).split('\n');
    witness.olds.push(old);
    const log = witness.logKey && (await importVerifierKey(witness.logKey));
    if (!log) return [404];
    const head = await verifyCheckpoint(body.slice(split + 2), [log.key], { origin: log.name }).catch(
      () => {},
    );
    if (!head) return [403];
    const size = witness.head?.size ?? 0;
    if (old !== `old ${size}`) return [409, `${size}\n`];
    try {
      const path = proof.map((hash) => Buffer.from(hash, 'base64').toString('hex'));
      if (witness.head) verifyConsistency({ first: witness.head, path }, head);
    } catch {
      return [422];
    }
    witness.head = head;
    return [200, cosigner('other-key').cosign(head.note) + witness.cosign(head.note)];
  }
  const server = createServer(async (request, response) => {
    const body = await text(request);
    const isForUs = request.method === 'POST' && request.url === '/w/add-checkpoint';
    const [status, content] = isForUs ? await (witness.answer ?? judge)(body, judge) : [405];
    response.writeHead(status).end(content);
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  atEnd(() => server.close().closeAllConnections());
  witness.url = `http://127.0.0.1:${server.address().port}/w/`;
  return witness;
}

export function homeOf(site, notes = []) {
  const note = (message) => notes.push(message);
  const options = { home: site.home, postgres: site.env.ACTECT_POSTGRES_URL };
  return new Home(options, { note, noteError: note }, sendHttp);
}

/** Opens a guard in this process. */
export async function openGuarded(site, options = {}, guardOf = (home) => home.guard()) {
  vi.stubEnv('ACTECT_POSTGRES_URL', site.env.ACTECT_POSTGRES_URL);
  const home = await openHome({ dir: site.home, ...options }).finally(vi.unstubAllEnvs);
  const mandate = await home.grant({ to: 'agent', policy: { version: 1, tools: { echo: {} } } });
  const handle = (await guardOf(home)).wrap(() =>
    Response.json({ jsonrpc: '2.0', id: 1, result: { content: [] } }),
  );
  const signer = await home.signer(mandate, { fetch: (url, init) => handle(new Request(url, init)) });
  const url = 'http://127.0.0.1/mcp';
  const body = JSON.stringify({ jsonrpc: '2.0', id: 1, method: 'tools/call', params: { name: 'echo' } });
  const init = { method: 'POST', headers: { 'content-type': 'application/json' }, body };
  return { call: async () => (await signer.fetchFor(url)(url, init)).json(), close: () => home.close() };
}

/** Records and seals one call, and tells no witness of it. */
export function makeCall(site) {
  const home = homeOf(site);
  return closing(openLedger(home), () =>
    closing(openState(home), async (shared) => {
      const opening = openGuard(home, await serverKey(home, 'server'), {}, { command: [], shared });
      await closing(opening, ({ guard }) =>
        closing(
          openGuarded(site, {}, () => guard),
          ({ call }) => call(),
        ),
      );
    }),
  );
}

/** As the log's keeper can: moves the last event's time, and seals that history with the log's own key. */
export async function rewriteHistory(site) {
  const path = site.path('home/ledger.jsonl');
  const events = readFileSync(path, 'utf8')
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));
  events.at(-1).metadata.actect.time += 1;
  for (const end of ['', '.checkpoints', '.tree']) rmSync(path + end);
  for (const end of ['', '-wal', '-shm']) rmSync(site.path(`home/state.db${end}`), { force: true });
  await closing(openLedger(homeOf(site)), (ledger) => ledger.appendGroup(events));
}

/** The codes of the errors that `verify` finds, with its exit code first. */
export async function verdictOf(site, ...args) {
  const { code, stdout } = await site.run('verify', '--json', ...args);
  const errors = JSON.parse(stdout).findings.filter(({ severity }) => severity === 'error');
  return [code, ...errors.map((error) => error.code)];
}

export async function problemsOf(site) {
  const { problems } = await site.json('status');
  return problems.map(({ code }) => code).filter((code) => code.startsWith('witness'));
}
