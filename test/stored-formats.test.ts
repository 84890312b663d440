// Each set in fixtures/ was written by the release that it is named after. Every later one must open it.
import { cpSync, mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { decodeMandate } from '../packages/act/dist/index.js';
import { digest } from '../packages/core/dist/index.js';
import { Home } from '../packages/home/dist/home.js';
import { LoginFile } from '../packages/home/dist/remote/logins.js';
import { openSqliteStore } from '../packages/store/dist/sqlite/index.js';
import { noPostgres, useCluster } from '../packages/store/test/support/cluster.js';
import { FIXTURES, fixtureHome, RELEASES, SERVER_SETS, WRITTEN_AT } from '../scripts/fixture-home.js';

const echo = { name: 'echo', arguments: { text: 'again' } };
const pay = { name: 'pay', arguments: { amount: 5 } };
const COUNTS = { errors: 0, mandates: 2, toolCalls: 5, allowed: 3, refused: 1, pending: 1, revocations: 1 };

describe.each(RELEASES)('the files of %s', (version) => {
  testSet('log@fixture', () => openCopy(version));

  test('the ledger goes on into segments, and what was held from before still verifies', async () => {
    const { actect, callTools, folder } = openCopy(version);
    await actect('archive', '--before', '2999-01-01', '--to', 'archive');
    rmSync(join(folder, 'home/state.db'));
    expect(await callTools('helper.act', [echo])).toEqual(['MCP_MANDATE_REVOKED']);
    expect(await callTools('agent.act', [echo, echo, echo])).toEqual(['ran', 'ran', 'MCP_BUDGET_SPENT']);
    const held = ['--checkpoint', 'held.checkpoint', '--json'];
    expect(JSON.parse(await actect('verify', 'archive', 'home/ledger.jsonl', ...held))).toMatchObject({
      status: 'verified',
      sources: [{ complete: { status: 'complete' } }],
    });
  });
});

test('a revocation that 0.1.0 left in the store alone reaches the ledger, and outlasts the store', async () => {
  const { actect, callTools, folder } = openCopy('0.1.0');
  const path = join(folder, 'home/state.db');
  // A revocation left just this if the ledger could not be written.
  const { claims } = decodeMandate(readFileSync(join(folder, 'agent.act'), 'utf8').trim());
  const key = `v1/mandate/${digest(JSON.stringify([claims.iss, claims.jti]))}`;
  const store = await openSqliteStore(path);
  await store.transact([key], WRITTEN_AT, (state) =>
    state.set(key, { ...state.get(key), revoked: true }, claims.exp),
  );
  await store.close();

  await actect('pending');
  rmSync(path);
  expect(await callTools('agent.act', [echo])).toEqual(['MCP_MANDATE_REVOKED']);
});

describe.each(SERVER_SETS)('the files of %s', (set) => {
  const open = () => openCopy(set);

  test('the archive, the ledger and the period verify, with their cosignature', async () => {
    const { json } = open();
    const witnesses = ['--witnesses', 'home/witnesses.policy'];
    for (const sources of [
      ['archive', 'home/ledger.jsonl', '--checkpoint', 'held.checkpoint'],
      ['period.bundle'],
    ]) {
      expect(await json('verify', ...sources, ...witnesses)).toMatchObject({
        status: 'verified',
        sources: [{ witnessed: { time: WRITTEN_AT } }],
      });
    }
  });

  test.each(['kept', 'lost'])(
    'the pause, mark, total, pins and adopted file hold, with the store %s',
    async (store) => {
      const { actect, callServer, folder } = open();
      rmSync(join(folder, 'home/witnesses.policy'));
      if (store === 'lost') rmSync(join(folder, 'home/state.db'));
      expect(await callServer('mail', [echo])).toEqual(['MCP_PAUSED']);
      await actect('resume');
      const small = { name: 'pay', arguments: { amount: 2.5 } };
      const hostFile = { name: 'read', arguments: { path: '/fixture/mcp.json' } };
      expect(await callServer('mail', [{ name: 'send' }, pay, small, hostFile])).toEqual([
        'MCP_MARKED',
        'MCP_TOTAL_EXCEEDED',
        'ran',
        'MCP_PATH_PROTECTED',
      ]);
      expect(await callServer('mail', [echo], 'Another description')).toEqual(['MCP_TOOL_CHANGED']);
    },
  );

  test('the configuration is as applied, the witness is up to date, and the login is there', async () => {
    const { actect, folder } = open();
    const status = JSON.parse(await actect('status', '--json').catch(({ stdout }) => stdout));
    expect(status).toMatchObject({
      servers: [
        { name: 'mail', mode: 'enforce' },
        { name: 'tracker', mode: 'observe' },
      ],
      witnesses: [{ name: 'partner', lag: 0 }],
    });
    // The set's witness has no URL, so that no test calls it.
    expect(status.problems.map(({ code }) => code)).toEqual(['paused', 'witness_unavailable']);
    const url = new URL(/url: (.*)/.exec(readFileSync(join(folder, 'home/actect.yaml'), 'utf8'))[1]);
    const { tokens } = await new LoginFile(new Home({ home: join(folder, 'home') }), url).read();
    expect(tokens.access).toBe('fixture-token');
  });
});

describe.skipIf(noPostgres)('in PostgreSQL', () => {
  const cluster = useCluster();

  describe.each(RELEASES)('the tables of %s', (version) => {
    testSet('postgres-log@fixture', async () => {
      await cluster.sql('DROP SCHEMA IF EXISTS actect CASCADE');
      await cluster.sql(readFileSync(join(FIXTURES, 'postgres', version, 'dump.sql'), 'utf8'));
      return openCopy(join('postgres', version), cluster.url);
    });
  });
});

/** A copy of a set, ten minutes after it was written. */
function openCopy(set, postgres = undefined) {
  const folder = mkdtempSync(join(tmpdir(), 'actect-fixtures-'));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  cpSync(join(FIXTURES, set), folder, { recursive: true });
  const home = fixtureHome(folder, WRITTEN_AT + 600, { postgres });
  const json = async (...args) => JSON.parse(await home.actect(...args, '--json'));
  const held = Number(readFileSync(join(folder, 'held.checkpoint'), 'utf8').split('\n')[1]);
  return { ...home, folder, json, held };
}

function testSet(origin, open) {
  test('the ledger verifies, complete through the held checkpoint', async () => {
    const { json, held } = await open();
    expect(await json('verify', '--checkpoint', 'held.checkpoint')).toMatchObject({
      status: 'verified',
      counts: COUNTS,
      sources: [{ origin, intact: true, complete: { status: 'complete', size: held } }],
    });
  });

  test('the bundle verifies with the trust file alone, and holds the arguments', async () => {
    const { json } = await open();
    const elsewhere = ['--home', 'empty', '--trust', 'home/trust.json'];
    const audit = await json('verify', 'agent.bundle', ...elsewhere, '--graph');
    expect(audit).toMatchObject({ status: 'verified', counts: COUNTS, sources: [{ kind: 'bundle' }] });
    expect(audit.run.mandates.map(({ claims }) => [claims.sub, claims.task.purpose])).toEqual([
      ['agent@fixture', 'Pay the café'],
      ['helper@fixture', 'Pay the café'],
    ]);
    expect(audit.run.calls[0].arguments).toEqual({ text: 'hello' });
  });

  test('the revocation holds', async () => {
    expect(await (await open()).callTools('helper.act', [echo])).toEqual(['MCP_MANDATE_REVOKED']);
  });

  test('the pending call can be approved, the budget goes on, and the ledger grows from its seal', async () => {
    const { actect, callTools, json, held } = await open();
    const pending = await json('pending');
    expect(pending).toMatchObject([{ action: 'mcp.pay', arguments: pay.arguments }]);
    await actect('approve', pending[0].id);

    // Three of the five calls were spent, one of them by the helper.
    expect(await callTools('agent.act', [pay, echo, echo])).toEqual(['ran', 'ran', 'MCP_BUDGET_SPENT']);

    const audit = await json('verify', '--checkpoint', 'held.checkpoint');
    expect(audit).toMatchObject({ status: 'verified', counts: { allowed: 5, refused: 2, approvals: 1 } });
    expect(audit.sources[0].sealed.size).toBeGreaterThan(held);
  });
}
