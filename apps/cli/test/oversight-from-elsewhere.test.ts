// Other homes see, answer and revoke through a gateway, each as far as its role there goes.
import { once } from 'node:events';
import { createServer } from 'node:http';
import { buffer } from 'node:stream/consumers';
import { remoteDesk } from '@actect/home/internal/desk/remote';
import { Home } from '@actect/home/internal/home';
import { beforeAll, expect, test, vi } from 'vitest';
import { atEnd } from './helpers.js';
import { Stage } from './stage.js';

let [stage, gateway] = [null, null];
const at = (home, ...args) => stage.run(...args, '--home', home, '--gateway', gateway.url);
const waitingFor = async (home) => JSON.parse((await at(home, 'pending', '--json')).stdout);
const refusal = (code) => ({ code: 1, stdout: '', stderr: expect.stringContaining(`(${code})`) });

beforeAll(async () => {
  stage = await Stage.create();
  const roles = {
    ann: ['--approver', 'user@ann'],
    ivy: ['--issuer', 'user@ivy'],
    nobody: [],
    stranger: undefined,
  };
  await stage.ok('trust', 'export', 'agent', 'server', '--out', 'office.json');
  for (const [name, role] of Object.entries(roles)) {
    await stage.ok('init', '--name', name, '--home', name);
    await stage.ok('trust', 'export', 'user', '--out', 'key.json', '--home', name);
    if (role) await stage.ok('trust', 'add', 'key.json', ...role);
  }
  await stage.ok('trust', 'add', 'office.json', '--home', 'ivy');
  await stage.ok(
    'grant',
    '--to',
    'agent@test',
    '--aud',
    'server@test',
    '--ask',
    'pay',
    '--out',
    'ivy.act',
    '--home',
    'ivy',
  );
  await stage.grant('m.act', '--ask', 'pay');
  gateway = await stage.site.serve('--oversight', '--upstream', stage.upstream);
  for (const file of ['m.act', 'ivy.act']) await stage.call(gateway, file, 'pay', { under: file });
});

test('each sees only the calls that they may answer', async () => {
  expect((await waitingFor('ann')).length).toBe(2);
  expect(await waitingFor('ivy')).toMatchObject([{ arguments: { under: 'ivy.act' } }]);
  expect(await at('nobody', 'pending')).toMatchObject(refusal('MCP_APPROVAL_WRONG_APPROVER'));
  expect(await at('stranger', 'pending')).toMatchObject(refusal('MCP_NOT_AUTHENTICATED'));
});

test('a second home approves or denies in one step, and the agent hears the reason', async () => {
  const [mine, ivys] = ['m.act', 'ivy.act'].map(
    (under) => async () => (await waitingFor('ann')).find((call) => call.arguments.under === under).id,
  );
  expect(await at('ivy', 'approve', await mine())).toMatchObject(refusal('MCP_APPROVAL_UNKNOWN'));
  expect((await at('ann', 'approve', await mine())).code).toBe(0);
  expect(await stage.call(gateway, 'm.act', 'pay', { under: 'm.act' })).toBe('ran');
  expect((await at('ivy', 'deny', await ivys(), '--reason', 'Use the team card')).code).toBe(0);
  const { init } = await stage.sign('ivy.act', 'pay', { under: 'ivy.act' });
  const { result } = await (await fetch(gateway.url, init)).json();
  expect(result.content[0].text).toMatch(
    /denied this call, and says: "Use the team card" \(MCP_APPROVAL_DENIED\)/,
  );
});

test('a request works once, unchanged, and only at the gateway that it was made for', async () => {
  const sending = vi.fn(fetch);
  const home = new Home({ home: stage.site.path('ann') }, undefined, sending);
  await (await remoteDesk(home, new URL(gateway.url), undefined)).pending();
  const [url, { signal: _, ...init }] = sending.mock.calls[0];
  const codeFor = async (sent) => (await (await fetch(url, sent)).json()).error?.code;
  expect(await codeFor(init)).toBe('MCP_REPLAY');
  expect(await codeFor({ ...init, body: init.body.replace('pending', 'mandates') })).toBe(
    'MCP_NOT_AUTHENTICATED',
  );

  const relay = createServer(async (request, response) => {
    const { host: _host, connection: _connection, ...headers } = request.headers;
    const reply = await fetch(url, { method: 'POST', headers, body: await buffer(request) });
    response.writeHead(reply.status, { 'content-type': 'application/json' }).end(await reply.text());
  }).listen(0, '127.0.0.1');
  await once(relay, 'listening');
  atEnd(() => relay.close().closeAllConnections());
  const relayed = await stage.run(
    'pending',
    '--home',
    'ann',
    '--gateway',
    `http://127.0.0.1:${relay.address().port}`,
  );
  expect(relayed).toMatchObject(refusal('MCP_SIGNATURE_AUDIENCE'));
});

test('an issuer revokes its own mandates, and an approver none', async () => {
  expect(await at('ann', 'revoke', 'm.act')).toMatchObject(refusal('MCP_REVOCATION_WRONG_REVOKER'));
  expect((await at('ivy', 'revoke', '--all')).stdout).toMatch(/^Revoked \S+ of agent@test/);
  expect([await stage.call(gateway, 'ivy.act', 'pay'), await stage.call(gateway, 'm.act')]).toEqual([
    'MCP_MANDATE_REVOKED',
    'ran',
  ]);
  await stage.ok('verify');
});

test('a gateway that has not turned this on says nothing, and the command says what to do', async () => {
  const plain = await stage.serve();
  const { stderr } = await stage.run('pending', '--home', 'ann', '--gateway', plain.url);
  expect(stderr).toMatch(/answered 404.*actect serve --oversight/);
});
