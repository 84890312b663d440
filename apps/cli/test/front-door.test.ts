// @actect/home as a program uses it. The tests are here because several also need the command.
import { existsSync, readdirSync, readFileSync, symlinkSync } from 'node:fs';
import { openHome } from '@actect/home';
import { refusalOf } from '@actect/mcp-bind';
import { expect, onTestFinished, test, vi } from 'vitest';
import { Site, start } from './helpers.js';

const GREET_ONCE = { version: 1, tools: { greet: { max_calls: 1 } } };
const URL_OF_SERVER = 'https://mcp.test/mcp';

async function open(site, options = {}) {
  const home = await openHome({ dir: site.home, create: true, ...options });
  onTestFinished(() => home.close());
  return home;
}

/** Gives a function that calls a tool through a new guard, and says "ran" or the refusal's code. */
async function connect(home, mandate, guardOptions) {
  const handle = (await home.guard(guardOptions)).wrap((_request, { parsedBody }) =>
    Response.json({ jsonrpc: '2.0', id: parsedBody.id, result: { content: [] } }),
  );
  const signer = await home.signer(mandate, { fetch: (url, init) => handle(new Request(url, init)) });
  return async (name, args = {}) => {
    const body = JSON.stringify({
      jsonrpc: '2.0',
      id: 1,
      method: 'tools/call',
      params: { name, arguments: args },
    });
    const init = { method: 'POST', headers: { 'content-type': 'application/json' }, body };
    const { result, error } = await (await signer.fetchFor(URL_OF_SERVER)(URL_OF_SERVER, init)).json();
    return refusalOf(error ?? result)?.code ?? (result.content.length === 0 && 'ran');
  };
}

async function runProgram(site, code) {
  const located = code.replace(/from '(@[^']+)'/g, (_, name) => `from '${import.meta.resolve(name)}'`);
  const run = start([process.execPath, site.write('program.mjs', located)], { cwd: site.folder });
  expect(await run.exited, run.stderr).toBe(0);
  return run;
}

test('each step of the front door runs and prints nothing, and after close() the process ends by itself', async () => {
  const { stdout, stderr } = await runProgram(
    new Site(),
    `import { openHome } from '@actect/home';
    const home = await openHome({ dir: '.actect', create: true });
    const mandate = await home.grant({ to: 'agent', policy: { version: 1, tools: { greet: { max_calls: 1 } } } });
    const guard = await home.guard();
    const signer = await home.signer(mandate);
    const { status } = await home.verify();
    await home.close();
    console.log(status, process.getActiveResourcesInfo().filter((kind) => kind === 'Timeout'));`,
  );
  expect({ stdout, stderr }).toEqual({ stdout: 'verified []\n', stderr: '' });
});

test("the README's server and client take at most 25 lines, and the second call is refused", async () => {
  const page = readFileSync(new URL('../../../packages/home/README.md', import.meta.url), 'utf8');
  const [, code] = /## A guarded server and its client.*?```js\r?\n(.*?)```/s.exec(page);
  const lines = code.trimEnd().split(/\r?\n/);
  expect(lines.length).toBeLessThanOrEqual(25);
  expect(lines.filter((line) => line.length > 110)).toEqual([]);
  const site = new Site({ home: '.actect' });
  expect((await runProgram(site, code)).stdout).toMatch(/'Hello'.*MCP_BUDGET_SPENT/s);
  await site.ok('verify', '--strict');
});

test('the command works on a home that the library made, while its guard runs', async () => {
  const site = new Site();
  const home = await open(site);
  const mandate = await home.grant({ to: 'agent', policy: { tools: { greet: true } } });
  const call = await connect(home, mandate);
  expect(await call('greet')).toBe('ran');
  await site.ok('revoke', site.write('m.act', mandate.token));
  expect(await call('greet')).toBe('MCP_MANDATE_REVOKED');
  expect(await home.verify()).toMatchObject({ status: 'verified', counts: { allowed: 1 } });
  await home.close();
  await site.ok('verify', '--strict', '--receipts', 'home/receipts.txt');
  await expect(home.guard()).rejects.toMatchObject({ code: 'CLI_USAGE' });
});

test("without dir, the library opens the command's home, and takes its delegated mandate", async () => {
  const site = await Site.create();
  await site.ok('keygen', 'helper');
  await site.ok('grant', '--to', 'agent', '--allow', 'greet,wave', '--delegable', '1', '--out', 'm.act');
  await site.ok('delegate', 'm.act', '--to', 'helper', '--allow', 'greet', '--out', 'helper.act');
  vi.stubEnv('ACTECT_HOME', site.home);
  onTestFinished(() => vi.unstubAllEnvs());
  const home = await open(site, { dir: undefined, create: false });
  const call = await connect(home, site.read('helper.act'));
  expect([await call('greet'), await call('wave')]).toEqual(['ran', 'ACT_ACTION_NOT_GRANTED']);
  await home.revoke(site.read('m.act'));
  expect(await call('greet')).toBe('MCP_MANDATE_REVOKED');
});

test("a link out of the root, the home's own files and protected ones are refused", async () => {
  const site = new Site({ home: 'docs/home' });
  const [plan, notes] = [site.write('docs/plan.md', 'plan'), site.write('docs/notes.md', 'notes')];
  symlinkSync(site.write('secret.txt', 'secret'), site.path('docs/link'));
  const said = [];
  const home = await open(site, { onNote: (note) => said.push(note) });
  const policy = site.write('policy.yaml', 'preset: fs-read\nroot: docs\n');
  const call = await connect(home, await home.grant({ to: 'agent', policy }), { protect: [notes] });
  expect(said).toEqual([expect.stringContaining('holds the home')]);
  const read = (path) => call('read_text_file', { path });
  expect(await read(plan)).toBe('ran');
  expect(await read(site.path('docs/link'))).toBe('MCP_PATH_ESCAPES');
  expect(await read(site.path('docs/home/keys/user.jwk'))).toBe('MCP_PATH_PROTECTED');
  expect(await read(notes)).toBe('MCP_PATH_PROTECTED');
});

test('the files beside a linked ledger and store are refused, and their neighbours are not', async () => {
  const site = new Site();
  const home = await open(site);
  for (const name of ['ledger.jsonl', 'state.db'])
    symlinkSync(site.write(`disk/${name}`, ''), site.path('home', name));
  const call = await connect(
    home,
    await home.grant({ to: 'agent', policy: { preset: 'fs-read', root: site.path('disk') } }),
  );
  const read = (name) => call('read_text_file', { path: site.path('disk', name) });
  expect(await read('ledger.jsonl.notes')).toBe('ran');
  const kept = readdirSync(site.path('disk'));
  expect(kept).toEqual(expect.arrayContaining(['ledger.jsonl.lock', 'state.db-wal']));
  for (const name of [...kept, 'ledger.jsonl.segments/any'])
    expect(await read(name), name).toBe('MCP_PATH_PROTECTED');
});

test('a waiting call is approved once, or denied', async () => {
  const home = await open(new Site());
  const mandate = await home.grant({ to: 'agent', policy: { tools: { pay: { ask: true } } } });
  const call = await connect(home, mandate);
  const outcomes = [];
  for (const answer of [home.approve, home.deny]) {
    outcomes.push(await call('pay'));
    await answer((await home.pending())[0].id);
    outcomes.push(await call('pay'));
  }
  expect(outcomes).toEqual(['MCP_APPROVAL_PENDING', 'ran', 'MCP_APPROVAL_PENDING', 'MCP_APPROVAL_DENIED']);
  await expect(home.approve('none')).rejects.toMatchObject({ code: 'MCP_APPROVAL_UNKNOWN' });
});

test('verify fails an edited ledger, and rejects an older copy of it', async () => {
  const site = new Site();
  const files = ['home/ledger.jsonl', 'home/ledger.jsonl.checkpoints'];
  const copies = [];
  for (const _ of ['older', 'newer', 'newest']) {
    const home = await open(site);
    await (await connect(home, await home.grant({ to: 'agent', policy: GREET_ONCE })))('greet');
    await home.close();
    copies.push(files.map((file) => site.read(file)));
  }
  const home = await open(site);
  site.write(files[0], site.read(files[0]).replace('greet', 'great'));
  expect((await home.verify()).status).toBe('failed');
  for (const [index, file] of files.entries()) site.write(file, copies[0][index]);
  await expect(home.verify()).rejects.toMatchObject({ code: 'LEDGER_TREE_MISMATCH' });
});

test('a missing home, an unknown agent and a faulty policy are each named', async () => {
  const site = new Site();
  const failure = (code, text) => ({ code, message: expect.stringContaining(text) });
  await expect(openHome({ dir: site.home })).rejects.toMatchObject(
    failure('CLI_HOME_MISSING', 'create: true'),
  );
  expect(existsSync(site.home)).toBe(false);
  const home = await open(site);
  await expect(home.grant({ to: 'nobody', policy: GREET_ONCE })).rejects.toMatchObject(
    failure('CLI_NAME_UNKNOWN', 'keygen'),
  );
  for (const [policy, text] of [
    [{ tools: { greet: { max_call: 1 } } }, 'max_call'],
    [{ tools: { greet: { max_calls: undefined } } }, '"max_calls" is undefined'],
    [undefined, 'it is undefined'],
  ]) {
    await expect(home.grant({ to: 'agent', policy })).rejects.toMatchObject(failure('CLI_USAGE', text));
  }
});
