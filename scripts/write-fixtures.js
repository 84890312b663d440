// Writes a set of stored-format fixtures, with throwaway keys, for test/stored-formats.test.ts.
// A released version's set is never written again: users' files are not, either.
import assert from 'node:assert/strict';
import { cpSync, mkdtempSync, rmSync, statSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { FIXTURES, fixtureHome, WRITTEN_AT } from './fixture-home.js';

const [version] = process.argv.slice(2);
if (!/^\d+\.\d+\.\d+$/.test(version)) {
  console.error('Name the release that writes this set, as in: pnpm fixtures 0.1.0');
  process.exit(2);
}

const folder = mkdtempSync(join(tmpdir(), 'actect-fixtures-'));
try {
  await play(fixtureHome(folder, WRITTEN_AT));
  const set = join(FIXTURES, version);
  rmSync(set, { recursive: true, force: true });
  const isStored = (path) =>
    !/(\.lock|-shm)$/.test(path) && !(/-wal$/.test(path) && statSync(path).size === 0);
  cpSync(folder, set, { recursive: true, filter: isStored });
  console.log(`Wrote ${set}`);
} finally {
  rmSync(folder, { recursive: true, force: true });
}

async function play({ actect, callTools }) {
  await actect('init', '--name', 'fixture');
  await actect('keygen', 'helper');
  const terms = ['--allow', 'echo', '--ask', 'pay', '--max-calls', '5', '--delegable', '1', '--ttl', '1d'];
  await actect('grant', '--to', 'agent', ...terms, '--purpose', 'Pay the café', '--out', 'agent.act');
  await actect('delegate', 'agent.act', '--to', 'helper', '--allow', 'echo', '--out', 'helper.act');

  const echo = { name: 'echo', arguments: { text: 'hello' } };
  const pay = { name: 'pay', arguments: { amount: 5 } };
  assert.deepEqual(await callTools('agent.act', [echo, echo, pay, { name: 'erase' }]), [
    'ran',
    'ran',
    'MCP_APPROVAL_PENDING',
    'ACT_ACTION_NOT_GRANTED',
  ]);
  assert.deepEqual(await callTools('helper.act', [echo]), ['ran']);
  await actect('revoke', 'helper.act');

  await actect('checkpoint', '--out', 'held.checkpoint');
  await actect('export', '--mandate', 'agent.act', '--with-arguments', '--out', 'agent.bundle');
  await actect('rotate', 'server');
}
