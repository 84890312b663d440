import { once } from 'node:events';
import { readFileSync, rmSync } from 'node:fs';
import { createServer } from 'node:http';
import { importPrivateKey } from '@actect/core';
import { CallSigner, importTrust } from '@actect/mcp-bind';
import { McpServer } from '@modelcontextprotocol/sdk/server/mcp.js';
import { StreamableHTTPServerTransport } from '@modelcontextprotocol/sdk/server/streamableHttp.js';
import { beforeAll, describe, expect, test } from 'vitest';
import { atEnd, eventually, type Host, isAlive, outcomeOf, PROBE, Site } from './helpers.js';

const HEADERS = { 'content-type': 'application/json', accept: 'application/json, text/event-stream' };
const STATELESS = { 'io.modelcontextprotocol/protocolVersion': '2026-07-28' };

describe('serve with a stdio server', () => {
  let site: Site;
  let url: string;

  /** Sends signed requests, and gives each response with its messages. */
  async function caller(name, endpoint = url) {
    const read = (path) => readFileSync(`${site.home}/${path}`, 'utf8');
    const signedFetch = new CallSigner({
      mandate: site.read(`${name}.act`),
      signer: await importPrivateKey(read(`keys/${name}.jwk`)),
      keys: (await importTrust(read('trust.json'))).keys,
    }).fetchFor(endpoint);
    async function post(message, headers = {}) {
      const body = JSON.stringify({ jsonrpc: '2.0', id: 1, ...message }, undefined, 2);
      const response = await signedFetch(endpoint, {
        method: 'POST',
        headers: { ...HEADERS, ...headers },
        body,
      });
      const messages = (await response.text()).match(/\{.*\}/g).map((line) => JSON.parse(line));
      return {
        status: response.status,
        session: response.headers.get('mcp-session-id'),
        messages,
        ...outcomeOf(messages.at(-1)),
      };
    }
    const call = (session, name, args, _meta) =>
      post(
        {
          method: 'tools/call',
          params: { name, arguments: args, _meta: { ...(!session && STATELESS), ..._meta } },
        },
        session
          ? { 'mcp-session-id': session }
          : { 'mcp-protocol-version': '2026-07-28', 'mcp-method': 'tools/call', 'mcp-name': name },
      );
    const open = () =>
      post({ method: 'initialize', params: { protocolVersion: '2025-11-25', capabilities: {} } });
    const end = (session) =>
      signedFetch(endpoint, { method: 'DELETE', headers: { 'mcp-session-id': session } });
    return { post, call, open, end };
  }

  beforeAll(async () => {
    site = await Site.create();
    await site.ok('keygen', 'other');
    const tools = ['--allow', 'count,pid,slow,hang'];
    await Promise.all(
      ['agent', 'other'].map((name) => site.ok('grant', '--to', name, ...tools, '--out', `${name}.act`)),
    );
    ({ url } = await site.serve('--', ...PROBE));
  });

  test('answers for its health, and turns away strangers and other origins', async () => {
    expect(await (await fetch(new URL('/healthz', url))).json()).toEqual({ status: 'ok' });
    expect((await fetch(url, { method: 'POST', headers: HEADERS, body: '{}' })).status).toBe(403);
    expect((await fetch(new URL('/elsewhere', url))).status).toBe(404);
    const { post } = await caller('agent');
    expect(await post({ method: 'ping' }, { origin: 'https://page.test' })).toMatchObject({
      status: 403,
      text: expect.stringContaining('Origin'),
    });
    expect(await post({ method: 'ping' }, { origin: 'http://localhost:3000' })).toMatchObject({
      status: 400,
      text: expect.stringContaining('needs a session'),
    });
  });

  test('each session has its own process, which no one else can reach, and which ends with it', async () => {
    const [agent, other] = [await caller('agent'), await caller('other')];
    const [first, second] = [(await agent.open()).session, (await agent.open()).session];
    const counts = [];
    for (const session of [first, first, second]) counts.push((await agent.call(session, 'count')).text);
    expect(counts).toEqual(['1', '2', '1']);
    expect(await other.call(first, 'count')).toMatchObject({ status: 404, code: 'MCP_SESSION_UNKNOWN' });

    const pid = Number((await agent.call(first, 'pid')).text);
    await agent.end(first);
    await eventually(() => expect(isAlive(pid)).toBe(false));
    expect((await agent.call(first, 'count')).status).toBe(404);
  });

  test('callers without a session share no process, and their requests may share an id', async () => {
    const [agent, other] = [await caller('agent'), await caller('other')];
    const counts = [];
    for (const { call } of [agent, agent, other]) counts.push((await call(undefined, 'count')).text);
    expect(counts).toEqual(['1', '2', '1']);

    const replies = await Promise.all(
      ['a', 'b'].map((say) => agent.call(undefined, 'slow', { ms: 300, say }, { progressToken: 7 })),
    );
    expect(replies.map(({ messages }) => messages)).toMatchObject(
      ['a', 'b'].map((say) => [
        { params: { progressToken: 7, message: say } },
        { id: 1, result: { content: [{ text: say }] } },
      ]),
    );
  });

  test('processes are bounded: an agent gives up its own idle one, and never takes another agent’s', async () => {
    const gateway = await site.serve('--max-sessions', '1', '--', ...PROBE);
    const [agent, other] = [await caller('agent', gateway.url), await caller('other', gateway.url)];
    const { session } = await agent.open();
    expect((await other.open()).code).toBe('MCP_QUOTA_EXCEEDED');
    expect((await agent.open()).code).toBeUndefined();
    expect((await agent.call(session, 'count')).status).toBe(404);
  });

  test('a call that connect sends again, because its session has ended, is charged once', async () => {
    await site.grant('once.act', '--allow', 'count', '--max-calls', '1');
    const gateway = await site.serve('--max-sessions', '1', '--', ...PROBE);
    const host = site.connect(gateway.url, 'once.act');
    // Without the notification that ends the handshake, no stream keeps the session from making way.
    await host.request('initialize', { protocolVersion: '2025-11-25', capabilities: {} });
    await (await caller('agent', gateway.url)).open();
    expect(await host.call('count')).toMatchObject({ text: '1', code: undefined });
    await eventually(() => expect(host.run.stderr).toContain('a new one was opened'));
  });

  test('connect follows no redirect, and names the URL to use', async () => {
    const moved = createServer((_request, response) =>
      response.writeHead(307, { location: `${url}?key=secret` }).end(),
    );
    await once(moved.listen(0, '127.0.0.1'), 'listening');
    atEnd(() => moved.close());
    const host = site.connect(`http://127.0.0.1:${moved.address().port}/mcp`, 'agent.act');
    expect(await host.call('count')).toMatchObject({
      code: 'MCP_REDIRECTED',
      text: expect.stringContaining(`use ${url} as`),
    });
  });

  test('an idle process is ended', async () => {
    const gateway = await site.serve('--idle-timeout', '1s', '--', ...PROBE);
    const pid = Number((await (await caller('agent', gateway.url)).call(undefined, 'pid')).text);
    expect(pid).toBeGreaterThan(0);
    await eventually(() => expect(isAlive(pid)).toBe(false));
  });

  test('on SIGTERM it finishes open calls, ends the rest and leaves no process', async () => {
    const gateway = await site.serve('--drain-timeout', '4s', '--', ...PROBE);
    const host = await site.connect(gateway.url, 'agent.act').initialize();
    const pid = Number((await host.call('pid')).text);
    const calls = [host.call('slow', { ms: 1000, say: 'finished' }), host.call('hang')];
    await eventually(() => expect(host.messages.filter(({ method }) => method)).toHaveLength(2));
    gateway.child.kill('SIGTERM');
    expect(await Promise.all(calls)).toMatchObject([{ text: 'finished' }, { code: 'MCP_GUARD_CLOSED' }]);
    expect(await gateway.exited).toBe(0);
    expect(isAlive(pid)).toBe(false);
    expect((await host.call('pid')).text).toContain('the server cannot be reached');
  });
});

test('serve --upstream cancels a running tool when its mandate is revoked', async () => {
  const server = new McpServer({ name: 'upstream', version: '1' });
  const signals = [];
  server.registerTool('wait', {}, ({ signal }) => new Promise(() => signals.push(signal)));
  const transport = new StreamableHTTPServerTransport({ sessionIdGenerator: () => crypto.randomUUID() });
  await server.connect(transport);
  const upstream = createServer((request, response) => transport.handleRequest(request, response));
  await once(upstream.listen(0, '127.0.0.1'), 'listening');
  atEnd(() => upstream.close().closeAllConnections());

  const site = await Site.create();
  await site.grant('m.act', '--allow', 'wait');
  const { url } = await site.serve('--upstream', `http://127.0.0.1:${upstream.address().port}/mcp`);
  const calling = (await site.connect(url, 'm.act').initialize()).call('wait');
  await eventually(() => expect(signals).toHaveLength(1));
  await site.ok('revoke', 'm.act');
  expect((await calling).code).toBe('MCP_MANDATE_REVOKED');
  await eventually(() => expect(signals[0].aborted).toBe(true));
});

describe('two machines that exchange only public keys', () => {
  let laptop: Site;
  let office: Site;
  let host: Host;

  beforeAll(async () => {
    [laptop, office] = await Promise.all(['laptop', 'office'].map((name) => Site.create({ name })));
    await Promise.all([
      laptop.ok('trust', 'export', 'user', 'agent', '--out', office.path('keys.json')),
      office.ok('trust', 'export', 'server', '--out', laptop.path('keys.json')),
    ]);
    rmSync(`${office.home}/keys/user.jwk`);
    await laptop.ok('trust', 'add', 'keys.json');
    await laptop.grant('m.act', '--aud', 'server@office', '--allow', 'pid', '--ask', 'count');
  });

  test('the server takes calls from the moment that it trusts the issuer', async () => {
    expect(office.read('keys.json')).not.toContain('"d"');
    host = laptop.connect((await office.serve('--', ...PROBE)).url, 'm.act');
    expect(await host.call('pid')).toMatchObject({
      code: 'MCP_NOT_AUTHENTICATED',
      text: expect.stringContaining('check that it trusts'),
    });
    await office.ok('trust', 'add', 'keys.json', '--issuer', 'user');
    await host.initialize();
  });

  test('an approval is carried over', async () => {
    const { approvalId } = await host.call('count');
    laptop.write('pending.json', await office.ok('pending', '--json'));
    await laptop.ok('approve', approvalId, '--from', 'pending.json', '--out', 'answer.jwt');
    await office.ok('submit', laptop.path('answer.jwt'));
    expect((await host.call('count')).text).toBe('1');
  });

  test('so is a revocation, and the laptop can check every token that it holds', async () => {
    await laptop.ok('revoke', 'm.act', '--out', 'revocation.jwt');
    await office.ok('submit', laptop.path('revocation.jwt'));
    expect((await host.call('pid')).code).toBe('MCP_MANDATE_REVOKED');
    laptop.write(
      'tokens',
      ['answer.jwt', 'revocation.jwt', 'home/receipts.txt'].map((name) => laptop.read(name)).join(''),
    );
    const tokens = await laptop.json('inspect', 'tokens');
    expect(tokens.map(({ kind, status }) => `${kind} ${status}`)).toEqual(
      ['approval', 'revocation', 'mandate', ...Array(4).fill('receipt')].map((kind) => `${kind} valid`),
    );
  });
});
