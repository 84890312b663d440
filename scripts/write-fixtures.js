// Records a release in test/fixtures: what it stores, what it declares, and what it prints as JSON.
// The keys are throwaway ones. What is recorded is never written again: users' files are not, either.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { cpSync, existsSync, mkdirSync, mkdtempSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join, resolve } from 'node:path';
import { describeDeclarations } from './declarations.js';
import { FIXTURES, fixtureHome, WRITTEN_AT } from './fixture-home.js';
import { playServers } from './fixture-servers.js';
import { jsonMembers, serverJsonMembers } from './json-members.js';
import { root } from './workspace.js';

const [version, checkout = root] = process.argv.slice(2);
const workspace = resolve(checkout);
const { ACTECT_POSTGRES_URL: postgres } = process.env;
if (!/^\d+\.\d+\.\d+$/.test(version)) {
  console.error('Name the release that writes this set, as in: pnpm fixtures 0.2.0');
  process.exit(2);
}
if (!postgres) {
  console.error('Set ACTECT_POSTGRES_URL to an empty database, and put pg_dump on the PATH.');
  process.exit(2);
}

await record(version, async (folder) => {
  await play(fixtureHome(folder, WRITTEN_AT, { workspace }));
  return folder;
});
await record(`postgres/${version}`, async (folder) => {
  await play(fixtureHome(folder, WRITTEN_AT, { workspace, postgres }));
  const options = ['--schema=actect', '--inserts', '--no-owner', '--no-privileges'];
  const dump = execFileSync('pg_dump', [...options, postgres], { encoding: 'utf8' });
  // Without psql's own commands and the session's settings, any client can load it into any version.
  const statements = dump.replace(/^(--|\\|SET |SELECT pg_catalog\.set_config).*\n/gm, '');
  writeFileSync(join(folder, 'dump.sql'), statements.replace(/\n{3,}/g, '\n\n').trimStart());
  return folder;
});
await record(`servers/${version}`, async (folder) => {
  await playServers(folder, fixtureHome(folder, WRITTEN_AT, { workspace }));
  return folder;
});
await record(`declarations/${version}.json`, (folder) => {
  const { exports, types } = describeDeclarations(workspace);
  const lines = (table) =>
    Object.entries(table).map(([key, shape]) => `${JSON.stringify(key)}:${JSON.stringify(shape)}`);
  const text = `{"exports":{\n${lines(exports).join(',\n')}\n},"types":{\n${lines(types).join(',\n')}\n}}\n`;
  return fileWith(folder, text);
});
await recordMembers(version, jsonMembers);
await recordMembers(`servers/${version}`, serverJsonMembers);

function recordMembers(set, membersIn) {
  return record(`json-members/${set}.txt`, async (folder) => {
    cpSync(join(FIXTURES, set), folder, { recursive: true });
    const { actect } = fixtureHome(folder, WRITTEN_AT + 600, { workspace });
    const run = (...args) => actect(...args).catch(({ stdout }) => stdout);
    return fileWith(folder, `${(await membersIn(run, folder, workspace)).join('\n')}\n`);
  });
}

/** `write` gets an empty folder, and gives the file or folder to keep under `name`. */
async function record(name, write) {
  const destination = join(FIXTURES, name);
  if (existsSync(destination)) return console.log(`Kept ${destination}`);
  const folder = mkdtempSync(join(tmpdir(), 'actect-fixtures-'));
  const isStored = (path) =>
    !/(\.lock|-shm)$/.test(path) && !(/-wal$/.test(path) && statSync(path).size === 0);
  try {
    const written = await write(folder);
    mkdirSync(dirname(destination), { recursive: true });
    cpSync(written, destination, { recursive: true, filter: isStored });
    console.log(`Wrote ${destination}`);
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}

function fileWith(folder, text) {
  writeFileSync(join(folder, 'record'), text);
  return join(folder, 'record');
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
