// What the console reads of a home: how little of a long ledger, and how it takes damage.
import { readdirSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { openHome } from '@actect/home';
import { keepDefinitions } from '@actect/home/internal/definitions';
import { openDesk } from '@actect/home/internal/desk/desk';
import { Home } from '@actect/home/internal/home';
import { closing, openLedger } from '@actect/home/internal/storage';
import { FileStorage } from '@actect/jep-ledger/node';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { noPostgres, useCluster } from '../../../packages/store/test/support/cluster.js';
import { full } from '../../../test/full.js';
import { readBoard } from '../dist/console/board.js';
import { Site } from './helpers.js';

const POLICY = {
  version: 2,
  tools: {
    echo: { rate: { calls: 50, seconds: 3600 }, args: { n: { range: { max: 9 } } } },
    pay: { ask: true },
  },
};
const QUERY = { waiting: 20, recent: { text: '', outcome: '', limit: 25 } };
const MIB = 1024 * 1024;

/** Runs `use` with a guard of the home, and a function that grants a mandate and gives a caller under it. */
function withGuard(site, use) {
  return closing(openHome({ dir: site.home }), async (home) => {
    const handle = (await home.guard()).wrap((_, { parsedBody: { id } }) =>
      Response.json({ jsonrpc: '2.0', id, result: { content: [] } }),
    );
    return use(async (mandate) => {
      const held = mandate ?? (await home.grant({ to: 'agent', policy: POLICY }));
      const signer = await home.signer(held, { fetch: (url, init) => handle(new Request(url, init)) });
      const url = 'https://mcp.test/mcp';
      const call = async (name, args) => {
        const body = JSON.stringify({
          jsonrpc: '2.0',
          id: 1,
          method: 'tools/call',
          params: { name, arguments: args },
        });
        await (
          await signer.fetchFor(url)(url, {
            method: 'POST',
            headers: { 'content-type': 'application/json' },
            body,
          })
        ).text();
      };
      return Object.assign(call, { mandate: held });
    });
  });
}

async function deskOf(home) {
  const desk = await openDesk(home);
  onTestFinished(() => desk.close());
  return desk;
}

/** Repeats the ledger's last call, which is much quicker than making as many. */
function lengthen(site, calls) {
  const events = site
    .read('home/ledger.jsonl')
    .trim()
    .split('\n')
    .slice(-3)
    .map((line) => JSON.parse(line));
  const copy = (call_id) =>
    events.map(({ actor, tool_name, execution_state, metadata }) => ({
      call_id,
      actor,
      tool_name,
      execution_state,
      metadata,
    }));
  return closing(openLedger(new Home({ home: site.home })), async (ledger) => {
    for (let done = 0; done < calls; done += 500)
      await Promise.all(Array.from({ length: 500 }, () => ledger.appendGroup(copy(crypto.randomUUID()))));
  });
}

function countBytesRead() {
  const count = { bytes: 0 };
  const { transact, readArchive } = FileStorage.prototype;
  vi.spyOn(FileStorage.prototype, 'transact').mockImplementation(function (query, decide) {
    return transact.call(this, query, (view) => {
      count.bytes += view.bytes.length;
      return decide(view);
    });
  });
  vi.spyOn(FileStorage.prototype, 'readArchive').mockImplementation(async function* () {
    for await (const chunk of readArchive.call(this)) {
      count.bytes += chunk.length;
      yield chunk;
    }
  });
  onTestFinished(() => vi.restoreAllMocks());
  return count;
}

const [CALLS, WAITING] = full ? [100_000, 1000] : [2000, 25];

test(`with ${WAITING} calls waiting and ${CALLS} in the ledger, it reads only the end, and that once`, {
  timeout: 600_000,
}, async () => {
  const site = await Site.create();
  const first = await withGuard(site, async (caller) => {
    const call = await caller();
    await call('echo', { n: 1 });
    return call.mandate;
  });
  await lengthen(site, CALLS);
  await withGuard(site, async (caller) => {
    // At most 100 calls wait under one mandate.
    for (let made = 0; made < WAITING; made += 100) {
      const call = await caller();
      await Promise.all(Array.from({ length: Math.min(100, WAITING) }, (_, n) => call('pay', { n })));
    }
    await (await caller(first))('echo', { n: 10 });
  });

  const read = countBytesRead();
  const desk = await deskOf(new Home({ home: site.home }));
  const board = await readBoard(desk, QUERY);
  expect([board.waitingCount, board.waiting.length, board.home.recent.isWhole]).toEqual([WAITING, 20, false]);
  // Its mandate was recorded at the ledger's start, and the refusal is still explained.
  expect(board.home.recent.calls[0]).toMatchObject({
    outcome: 'refused',
    refusal: { rule: 'range', reason: expect.stringContaining('9') },
  });
  expect(statSync(site.path('home/ledger.jsonl')).size).toBeGreaterThan(5 * MIB);
  expect(read.bytes).toBeGreaterThan(2 * MIB);
  expect(read.bytes).toBeLessThan(3.5 * MIB);

  read.bytes = 0;
  expect(await readBoard(desk, QUERY)).toEqual(board);
  expect(read.bytes).toBeLessThan(50_000);

  const { id } = (await desk.pending()).at(-1);
  expect((await readBoard(desk, { ...QUERY, shown: [id] })).waiting[0].id).toBe(id);
});

function testFollowing(postgresOf) {
  test('it follows new calls, and what they leave of a rate', async () => {
    const postgres = postgresOf();
    vi.stubEnv('ACTECT_POSTGRES_URL', postgres);
    onTestFinished(() => vi.unstubAllEnvs());
    const site = await Site.create();
    await withGuard(site, async (caller) => {
      const desk = await deskOf(new Home({ home: site.home, postgres }));
      expect((await readBoard(desk, QUERY)).home.recent).toEqual({
        calls: [],
        matching: 0,
        searched: 0,
        isWhole: true,
      });
      const call = await caller();
      for (const n of [1, 10]) await call('echo', { n });
      // Two readers at once must not both add the new calls.
      const [{ home }] = await Promise.all([readBoard(desk, QUERY), readBoard(desk, QUERY)]);
      expect((await readBoard(desk, QUERY)).home.recent.calls.map(({ outcome }) => outcome)).toEqual([
        'refused',
        'succeeded',
      ]);
      expect(Object.values(home.budgets)).toEqual([[{ tool: 'echo', left: '49', max: 50, seconds: 3600 }]]);
    });
  });
}

describe('in files', () => testFollowing(() => undefined));
describe.skipIf(noPostgres)('in PostgreSQL', () => {
  const cluster = useCluster();
  testFollowing(() => cluster.url);
});

test('damaged definitions hide no waiting call, and someone who is no operator sees only their own', async () => {
  const site = await Site.create();
  await withGuard(site, async (caller) => (await caller())('pay', {}));
  const home = new Home({ home: site.home });
  await keepDefinitions(home, 'server@test', {
    sighting: { definitions: [], digests: new Map(), isWholeList: true },
  });
  for (const file of readdirSync(home.definitionsPath)) writeFileSync(join(home.definitionsPath, file), '{');
  const desk = await deskOf(home);
  const board = await readBoard(desk, QUERY);
  expect(board).toMatchObject({
    waitingCount: 1,
    home: { problems: [expect.stringContaining('CLI_FILE_MALFORMED')] },
  });

  const [{ id }] = board.waiting;
  const query = {
    about: 'overview',
    calls: [id],
    mandates: [board.mandates[0].identity],
    recent: QUERY.recent,
  };
  const viewer = (identity) => ({ identity, isOperator: false });
  expect(await desk.look(query, viewer('user@test'))).toEqual({ calls: { [id]: { marks: [] } } });
  expect(await desk.look(query, viewer('user@elsewhere'))).toEqual({ calls: {} });
  await expect(desk.look({ about: 'report' }, viewer('user@test'))).rejects.toMatchObject({
    code: 'MCP_DIRECTIVE_WRONG_OPERATOR',
  });
});
