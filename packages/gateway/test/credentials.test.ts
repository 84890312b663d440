// Servers that behave oddly. Logins at a real authorization server are in the command's login.test.ts.
import { once } from 'node:events';
import { createServer } from 'node:http';
import { expect, onTestFinished, test, vi } from 'vitest';
import { proxyTo, remoteEndpoint, sendHttp } from '../src/internal.js';
import { proxyAgentFor } from '../src/upstream/proxies.js';

const reporter = { note() {}, noteError: vi.fn(), nameOf: String, formatDuration: String };
const POST = { method: 'POST', body: '{}' };
const needsLogin = (words) => ({ code: 'MCP_LOGIN_REQUIRED', message: expect.stringMatching(words) });

async function listen(listener) {
  const server = createServer(listener);
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close().closeAllConnections());
  return Object.assign(server, { origin: `http://127.0.0.1:${server.address().port}` });
}

/** One server that is its own authorization server, and a guard's way to it. */
async function scene({ tokens, fields = [], passAuthorization } = {}) {
  const it = { statuses: { POST: 200, GET: 200 }, headers: {}, renewals: 0, heard: [] };
  it.renewal = () => [200, { access_token: `access-${it.renewals}`, token_type: 'Bearer' }];
  const { origin } = await listen(({ url, method, headers }, response) => {
    it.heard.push(headers);
    if (url === '/token') it.renewals++;
    const [status, body] = url === '/token' ? it.renewal() : [it.statuses[method], headers];
    response.writeHead(status, it.headers).end(JSON.stringify(body));
  });
  const grant = { type: 'authorization_code', issuer: origin, scope: 'read', client: { client_id: 'a' } };
  it.login = tokens ? { grant, tokens } : {};
  it.logins = {
    command: 'actect login it',
    read: async () => it.login,
    async update(edit) {
      it.login = await edit(it.login);
      return it.login;
    },
  };
  it.source = {
    origin: fields[0] && 'the file',
    lines: async () => fields,
    fresh: vi.fn(async () => fields),
  };
  const credentials = { headers: it.source, logins: it.logins };
  it.send = remoteEndpoint(new URL('/mcp', origin), credentials, { reporter, passAuthorization });
  return it;
}

test('a server that refuses every GET costs no token and no run of a header command', async () => {
  const it = await scene({ tokens: { access: 'a', refresh: 'r' } });
  it.statuses.GET = 401;
  await expect(it.send({ method: 'GET' })).rejects.toMatchObject({ code: 'MCP_LOGIN_REQUIRED' });
  expect([it.renewals, it.source.fresh.mock.calls.length, it.login.demand]).toEqual([0, 0, undefined]);

  it.statuses.GET = 200;
  await (await it.send({ method: 'GET' })).text();
  it.statuses.GET = 401;
  await expect(it.send({ method: 'GET' })).rejects.toMatchObject({ code: 'MCP_LOGIN_REQUIRED' });
  expect(it.renewals).toBe(1);
});

test('a passing 401 ends no login that has no refresh token, and its demand goes with it', async () => {
  const it = await scene({ tokens: { access: 'a' } });
  [it.statuses.POST, it.headers] = [401, { 'www-authenticate': 'Bearer scope="read"' }];
  await expect(it.send(POST)).rejects.toMatchObject(needsLogin(/actect login it/));
  expect(it.login.demand.scope).toBe('read');
  it.statuses.POST = 200;
  expect(await (await it.send(POST)).json()).toMatchObject({ authorization: 'Bearer a' });
  await vi.waitFor(() => expect(it.login.demand).toBeUndefined());
});

test('a key in any field ends a demand, and a reply is not lost if that cannot be saved', async () => {
  const it = await scene({ fields: [['X-Api-Key', 'k']] });
  it.login = { demand: { command: 'actect login it' } };
  const failure = new Error('the disk is full');
  vi.spyOn(it.logins, 'update').mockRejectedValueOnce(failure);
  expect((await it.send(POST)).status).toBe(200);
  expect(reporter.noteError).toHaveBeenCalledWith(failure);
  await it.send(POST);
  await vi.waitFor(() => expect(it.login.demand).toBeUndefined());
});

test("an authorization server's own error code keeps the login, and names the way out", async () => {
  const it = await scene({ tokens: { access: 'a', refresh: 'hush' } });
  [it.statuses.POST, it.renewal] = [
    401,
    () => [200, { error: 'bad_refresh_token', error_description: 'hush' }],
  ];
  const { message } = await it.send(POST).catch((error) => error);
  expect(message).toMatch(/could not be renewed.*if this lasts, run "actect login it"/);
  expect([message.includes('hush'), it.login.tokens.refresh]).toEqual([false, 'hush']);
});

test('a 403 to a guard that has no credentials is blamed on no account, and on no key', async () => {
  const it = await scene();
  it.statuses.POST = 403;
  await expect(it.send(POST)).rejects.toMatchObject(needsLogin(/403; if it takes a key.*actect login it/));
  it.source.origin = 'the file';
  await expect(it.send(POST)).rejects.toMatchObject(needsLogin(/the file gives no/));
});

test("a refusal that quotes the guard's key never reaches a caller whose own token is passed on", async () => {
  const bearer = await scene({ fields: [['Authorization', 'Bearer hush']], passAuthorization: true });
  const keyed = await scene({ fields: [['X-Api-Key', 'hush']], passAuthorization: true });
  bearer.statuses.POST = keyed.statuses.POST = 401;
  keyed.headers = { 'www-authenticate': 'Bearer' };
  await expect(bearer.send(POST)).rejects.toMatchObject(needsLogin(/401 to the credentials in the file;/));
  const response = await keyed.send(POST);
  expect([response.status, response.headers.get('www-authenticate'), await response.text()]).toEqual([
    401,
    'Bearer',
    '',
  ]);
});

test("only MCP's own fields come back from a server for which the gateway holds the credentials", async () => {
  const it = await scene();
  it.headers = { 'mcp-session-id': 's', 'x-renewed-token': 'hush', 'access-control-allow-origin': '*' };
  const { handle } = proxyTo({ endpoint: it.send, callTimeout: 60, maxMessageBytes: 4096, reporter });
  const { headers } = await handle(new Request('http://127.0.0.1/mcp', POST), {});
  expect([...headers.keys()].filter((name) => name !== 'content-type')).toEqual(['mcp-session-id']);
});

test('each request names its program, unless the caller has', async () => {
  const it = await scene();
  await it.send(POST);
  await it.send({ ...POST, headers: { 'User-Agent': 'other' } });
  expect(it.heard.map((headers) => headers['user-agent'])).toEqual(['actect', 'other']);
});

test('a proxy without a scheme is plain HTTP, and one that stays silent does not outlast a time limit', async () => {
  const proxy = await listen();
  onTestFinished(() => void vi.unstubAllEnvs());
  for (const name of ['no_proxy', 'NO_PROXY', 'npm_config_no_proxy', 'npm_config_https_proxy'])
    vi.stubEnv(name, '');
  vi.stubEnv('https_proxy', proxy.origin.replace('http://', ''));
  const url = new URL('https://tracker.test/mcp');
  expect((await proxyAgentFor(url)).proxy.origin).toBe(proxy.origin);

  const stop = new AbortController();
  const sending = sendHttp(url, { signal: stop.signal });
  const [, socket] = await once(proxy, 'connect');
  stop.abort();
  await expect(sending).rejects.toThrow('the proxy gave no answer');
  socket.destroy();
});
