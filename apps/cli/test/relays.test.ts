// What works without a guard must work through each of the five. relays/adapters.ts says how to write a row.
import { rmSync } from 'node:fs';
import { brotliCompressSync, gzipSync } from 'node:zlib';
import { decodeMandate, issueMandate } from '@actect/act';
import { importPrivateKey } from '@actect/core';
import { Client } from '@modelcontextprotocol/client';
import { InMemorySpanExporter, NodeTracerProvider, SimpleSpanProcessor } from '@opentelemetry/sdk-trace-node';
import { expect } from 'vitest';
import { full } from '../../../test/full.js';
import { EXTENSIONS } from './fixtures/probe.js';
import { eventually, outcomeOf, PROBE, Site } from './helpers.js';
import { forEachAdapter, lazily } from './relays/adapters.js';
import { changingServer, listen, SERVERS } from './relays/servers.js';

const call = (id, name, args = '{}') =>
  `{"jsonrpc":"2.0","id":${id},"method":"tools/call","params":{"name":"${name}","arguments":${args}}}`;
const cancel = (host, requestId) => host.send({ method: 'notifications/cancelled', params: { requestId } });
const received = async (host) => JSON.parse((await host.call('received')).text);

/** Sends a call that makes the server speak first, and gives what it said. */
async function firstWord(host, send) {
  const said = host.messages.length;
  const reply = send();
  await eventually(() => expect(host.messages.length).toBeGreaterThan(said));
  return { reply, word: host.messages[said] };
}

/** Replaces a mandate with one that has the same claims, and ended an hour ago. */
async function expire(site, file) {
  const { iss, sub, aud, task, cap, wid } = decodeMandate(site.read(file).trim()).claims;
  const key = await importPrivateKey(site.read('home/keys/user.jwk'));
  const now = Math.floor(Date.now() / 1000) - 7200;
  site.write(
    file,
    (await issueMandate({ iss, sub, aud, task, cap, wid, lifetime: 3600 }, key, { now })).token,
  );
}

const toolsOf = async (host) => (await host.request('tools/list')).result.tools;
const listChanges = (host) =>
  host.messages.filter(({ method }) => method === 'notifications/tools/list_changed');

const spans = new InMemorySpanExporter();
new NodeTracerProvider({ spanProcessors: [new SimpleSpanProcessor(spans)] }).register();

const STATELESS = {
  'io.modelcontextprotocol/protocolVersion': '2026-07-28',
  'io.modelcontextprotocol/clientInfo': { name: 'test', version: '1' },
  'io.modelcontextprotocol/clientCapabilities': {},
};

forEachAdapter((row, can) => {
  // Messages

  row('numbers and text keep their spelling in both directions', async ({ host }) => {
    const args = '{"float":1.0,"exp":1e2,"text":"\\u00e9é😀"}';
    expect(outcomeOf(await host.exchange(900, call(900, 'line', args))).text).toContain(
      `"arguments":${args}`,
    );
    await host.call('numbers');
    expect(host.lines.at(-1)).toContain('{"big":9007199254740993,"float":1.0}');
  });

  row('a carriage return between tokens does not become a second line', ['process'], async ({ host }) => {
    const reply = await host.exchange(901, `${call(901, 'line', '{"a":\r1}')}\r`);
    expect(outcomeOf(reply).text).toContain('{"a": 1}');
  });

  for (const [id, line, code] of [
    [902, call(902, 'count', '{"n":9007199254740993}'), 'JSON_INEXACT_NUMBER'],
    [903, call(903, 'count","name":"crash'), 'JSON_DUPLICATE_MEMBER'],
    [904, Buffer.from(call(904, 'count', '{"a":"\xff"}'), 'latin1'), 'JSON_ENCODING'],
    [null, `[${call(905, 'count')}]`, 'MCP_MESSAGE_BATCH'],
    [null, 'not json', 'JSON_SYNTAX'],
    [906, call(906, 'count', `{"a":"${'x'.repeat(17_000_000)}"}`), 'MCP_MESSAGE_TOO_LARGE'],
  ]) {
    row(`${code} is answered under the id ${id}`, async ({ host }) => {
      expect(outcomeOf(await host.exchange(id, line)).code).toBe(code);
    });
  }

  row('a large result passes, and one over the limit fails its call alone', async ({ host, site }) => {
    expect((await host.call('big', { bytes: 1_500_000 })).text).toHaveLength(1_500_000);
    const { text } = await host.call('big', { bytes: 3_000_000 });
    expect(text).toContain(can('process') ? '--max-message-bytes' : 'over 2000000 bytes');
    expect(await site.log('-n', '1', '--tool', 'big')).toMatchObject([
      { tool: 'big', outcome: 'interrupted' },
    ]);
  });

  row('neither the home nor a token reaches the server', async ({ host, site }) => {
    const seen =
      (await host.call('line')).text + (can('process') ? (await host.call('surroundings')).text : '');
    expect(seen).not.toMatch(/ACTECT_|actect\/nonce|eyJ/);
    expect(seen).not.toContain(site.home);
  });

  row("null params are as good as none, and the names in _meta are the host's own", async ({ host }) => {
    expect(JSON.parse((await host.request('ping', null)).result.line)).not.toHaveProperty('params');
    const _meta = { request_id: 1, task_id: 2 };
    expect(JSON.parse((await host.request('ping', { _meta })).result.line).params).toEqual({ _meta });
  });

  row('a tool is told its verified caller, and no claim of the host reaches the server', async ({ host }) => {
    const forged = { subject: 'boss', isAdmin: true };
    const send = (method, key, params) =>
      host.request(method, { ...params, _meta: { [key]: forged, own: 1 } });
    const told = outcomeOf(await send('tools/call', 'actect/caller', { name: 'line' }));
    const [mandate, call] = [expect.any(String), expect.any(String)];
    expect(JSON.parse(told.text).params._meta).toEqual({
      own: 1,
      'actect/caller': { subject: 'agent@test', issuer: 'user@test', mandate, call, enforced: true },
    });
    expect(JSON.parse((await send('ping', 'actect/caller')).result.line).params._meta).toEqual({ own: 1 });
    expect(outcomeOf(await send('tools/call', 'Actect/Cal_ler', { name: 'line' })).code).toBe(
      'MCP_MESSAGE_AMBIGUOUS',
    );
  });

  row('a query that looks like a path runs, and a refused path is named', async ({ host, site }) => {
    for (const query of ['/', '/tmp']) expect((await host.call('search_nodes', { query })).text).toBe(query);
    expect(await host.call('line', { path: site.home })).toMatchObject({
      code: 'MCP_PATH_PROTECTED',
      text: expect.stringMatching(/the argument "\/?path".*name another file/),
    });
  });

  row('what the guard would refuse is not offered to either side', async ({ host }) => {
    const { 'io.modelcontextprotocol/ui': ui } = EXTENSIONS;
    const extensions = { 'io.modelcontextprotocol/ui': ui };
    expect(host.messages[0].result.capabilities).toEqual({ tools: { listChanged: true }, extensions });
    expect(JSON.parse((await host.call('greeting')).text).capabilities).toEqual({ extensions });
    const notifications = { toolsListChanged: true, skillsListChanged: true, ResourceSubscriptions: ['a:b'] };
    const { result } = await host.request('subscriptions/listen', { notifications });
    expect(result.filter).toEqual({ toolsListChanged: true });
  });

  row("a caller's fault has its status code in a span, and is no error", ['telemetry'], async ({ host }) => {
    const name = crypto.randomUUID();
    await host.request('prompts/get', { name });
    const span = spans.getFinishedSpans().find(({ attributes }) => attributes['gen_ai.prompt.name'] === name);
    expect(span.attributes['rpc.status_code']).toBe('-32601');
    expect(span.attributes).not.toHaveProperty(['error.type']);
  });

  if (full) {
    row(
      '14.6 MB of small objects pass, and under a heap of 128 MB if the relay is a command',
      async ({ relay }) => {
        const site = await Site.create({ env: { NODE_OPTIONS: '--max-old-space-size=128' } });
        await site.grant('m.act', '--allow', 'repeated');
        const host = await (await (await relay.another({ site })).newHost()).initialize();
        // A reply with such a number has no canonical form, so its receipt covers the text. One adapter shows that.
        const item = '{"n":123,"ok":true}';
        for (const beside of can('http') ? ['null'] : ['null', '9007199254740993']) {
          const count = Math.floor(14_600_000 / (item.length + 1));
          const reply = await host.request('tools/call', {
            name: 'repeated',
            arguments: { item, count, beside },
          });
          expect(reply.result?.structuredContent?.items.length, JSON.stringify(reply.error)).toBe(count);
          host.messages.length = host.lines.length = 0;
        }
      },
    );
  }

  // Mandates

  row(
    'a host connects with an expired mandate, and follows it as it is replaced',
    async ({ relay, site }) => {
      await site.grant('late.act', '--allow', 'count,received');
      await expire(site, 'late.act');
      const loggedCalls = async () => (await site.log('--all')).filter(({ kind }) => kind !== 'rejections');
      const calls = (await loggedCalls()).length;
      const host = await (await relay.newHost('late.act')).initialize();
      const advice = expect.stringContaining(`actect renew ${site.path('late.act')}`);
      expect(await toolsOf(host)).toMatchObject(
        ['count', 'received'].map((name) => ({ name, description: advice })),
      );
      expect(await host.call('count')).toMatchObject({ code: 'ACT_EXPIRED', text: advice });
      expect((await host.request('resources/read', { uri: 'a:b' })).error.message).toEqual(advice);
      expect(host.lines.join()).not.toContain('probe');
      expect(await loggedCalls()).toHaveLength(calls);

      await site.ok('renew', 'late.act');
      await eventually(() => expect(listChanges(host)).toHaveLength(1));
      expect((await host.call('count')).text).toBe('1');
      expect(await received(host)).toEqual([
        'initialize',
        'notifications/initialized',
        'tools/call',
        'tools/call',
      ]);

      await site.grant('late.act', '--allow', 'count,received,pid');
      await eventually(() => expect(listChanges(host)).toHaveLength(2));
      expect((await toolsOf(host)).map(({ name }) => name)).toEqual(['received', 'count', 'pid']);
    },
  );

  row('a host that waits for a renewal gains nothing by a revoked mandate', async ({ relay, site }) => {
    await site.grant('revoked.act', '--allow', 'count');
    await site.ok('revoke', 'revoked.act');
    const revoked = site.read('revoked.act');
    await expire(site, 'revoked.act');
    const host = await (await relay.newHost('revoked.act')).initialize();
    site.write('revoked.act', revoked);
    expect((await host.call('count')).code).toBe('MCP_MANDATE_REVOKED');
    expect(host.lines.join()).not.toContain('probe');
    // Calls that are sent at once wait for one greeting.
    await site.grant('revoked.act', '--allow', 'count');
    const replies = await Promise.all([host.call('count'), host.call('count')]);
    expect(replies.map(({ text }) => text).sort()).toEqual(['1', '2']);
    expect((await site.run('verify')).code).toBe(0);
  });

  row("a grant from the server's list holds the ui:// resources of its tools", async ({ relay, site }) => {
    await site.grant('ui.act', '--allow', 'chart,count', '--', ...PROBE);
    const host = await (await relay.newHost('ui.act')).initialize();
    const read = (uri) => host.request('resources/read', { uri });
    expect((await read('ui://probe/chart')).result.contents).toHaveLength(1);
    for (const uri of ['ui://probe/pid', 'demo://secret'])
      expect(outcomeOf(await read(uri)).code).toBe('ACT_ARGUMENT_REFUSED');
    await site.ok('grant', '--draft', 'ui.yaml', '--', ...PROBE);
    await site.grant('ui.act', '--policy', 'ui.yaml');
    expect((await read('ui://probe/pid')).result.contents).toHaveLength(1);
  });

  // Many calls, and cancellations

  row('many calls at once each run once', async ({ host }) => {
    // Every stdio host has the same window, which 300 overflows.
    const replies = await Promise.all(
      Array.from({ length: can('http') ? 20 : 300 }, () => host.call('count')),
    );
    expect(replies.map(({ text }) => Number(text)).sort((a, b) => a - b)).toEqual(
      replies.map((_, index) => index + 1),
    );
  });

  row('a cancelled call gets no reply, and is closed in the ledger', async ({ host, site }) => {
    await firstWord(host, () => host.write(call(907, 'hang')));
    cancel(host, 907);
    await eventually(async () =>
      expect(await site.log('-n', '1', '--tool', 'hang')).toMatchObject([
        { tool: 'hang', outcome: 'cancelled' },
      ]),
    );
    expect(await received(host)).toContain('notifications/cancelled');
    expect(host.messages.filter(({ id }) => id === 907)).toEqual([]);
  });

  row('open calls hold up no cancellation, answer or other call', async ({ host, site }) => {
    // The gateway's own tests overflow the window cheaply, where nothing is signed.
    const ids = Array.from({ length: full ? 300 : 5 }, (_, index) => 1000 + index);
    const said = host.messages.length;
    for (const id of ids) host.write(call(id, 'hang'));
    await eventually(() => expect(host.messages).toHaveLength(said + ids.length));
    const { reply, word } = await firstWord(host, () => host.call('ask'));
    host.send({ id: word.id, result: { action: 'decline' } });
    expect((await reply).text).toBe('decline');
    for (const id of ids) cancel(host, id);
    // Reading the log takes this process's time, which some of the guards need too.
    const allEnded = async () => expect(await site.log('--outcome', 'open', '--tool', 'hang')).toEqual([]);
    await eventually(allEnded, ids.length * 5);
  });

  // Time

  row('time runs only while the server owes something', ['timeouts'], async ({ relay }) => {
    const impatient = await relay.another({ flags: ['--call-timeout', '3s'] });
    const host = await (await impatient.newHost()).initialize();
    const answered = await firstWord(host, () => host.call('ask'));
    const ignored = await firstWord(host, () => host.call('ask', { thenHang: true }));
    // Opened after both questions, this call is not excused by them, and its end shows that the limit has passed.
    const silent = await host.call(can('process') ? 'junk' : 'hang');
    expect(silent.text).toContain('no reply or progress for 3s');
    for (const { word } of [answered, ignored]) host.send({ id: word.id, result: { action: 'accept' } });
    expect((await answered.reply).text).toBe('accept');
    expect((await ignored.reply).text).toContain('no reply or progress for 3s');
    expect(await received(host)).toContain('notifications/cancelled');
  });

  row('a program that says nothing fails the handshake with a reason', ['process'], async ({ relay }) => {
    const server = { command: [process.execPath, '-e', 'process.stdin.resume()'] };
    const host = await (await relay.another({ server, flags: ['--call-timeout', '1s'] })).newHost();
    const { error } = await host.request('initialize', { protocolVersion: '2025-11-25', capabilities: {} });
    expect(error.message).toContain('no reply or progress for 1s');
  });

  if (full) {
    row('a server may print a banner, and then take 7 s to start', ['process'], async ({ relay }) => {
      const slow = await relay.another({ server: { command: [...PROBE, '--start-after', '7000'] } });
      const host = await (await slow.newHost()).initialize();
      expect((await host.call('count')).text).toBe('1');
    });
  }

  row(
    'stray output is dropped unseen, and a reply with neither result nor error ends its call',
    ['process'],
    async ({ host, relay }) => {
      expect((await host.call('noisy')).text).toBe('done');
      expect((await host.call('hollow')).text).toContain('not JSON-RPC');
      await eventually(() => expect(relay.notes).toContain('the line is dropped'));
      expect(host.lines.join() + relay.notes).not.toContain('hunter2');
    },
  );

  // A server that speaks HTTP

  /** Runs `body` while `intercept` answers for the server. */
  async function intercepting(relay, intercept, body) {
    relay.intercept = intercept;
    await body().finally(() => {
      relay.intercept = undefined;
    });
  }

  row('a redirect within the origin is followed', ['upstream'], async ({ relay, host }) => {
    for (const status of [301, 302, 307, 308]) {
      const redirect = (request) =>
        request.url.endsWith('/mcp')
          ? new Response(null, { status, headers: { location: '/mcp/' } })
          : undefined;
      await intercepting(relay, redirect, async () =>
        expect((await host.call('line', { status })).text).toContain(`${status}`),
      );
    }
  });

  row(
    'any other redirect is told to the operator, and not to the caller',
    ['upstream'],
    async ({ relay, host }) => {
      let visits = 0;
      const elsewhere = await listen((_request, response) => response.end(String(++visits)));
      for (const [location, told] of [
        [`${elsewhere}?key=secret`, `outside its origin, to ${elsewhere};`],
        ['/mcp', 'again and again'],
      ]) {
        await intercepting(
          relay,
          () => new Response(null, { status: 307, headers: { location } }),
          async () => {
            expect(await host.call('line')).toMatchObject({
              code: 'MCP_UPSTREAM_FAILED',
              text: expect.not.stringContaining('127.0.0.1'),
            });
          },
        );
        await eventually(() => expect(relay.notes).toContain(told));
      }
      expect([visits, relay.notes.includes('secret')]).toEqual([0, false]);
    },
  );

  row('a compressed reply is read, up to the limit', ['upstream'], async ({ relay, host }) => {
    for (const [coding, compress] of Object.entries({
      gzip: gzipSync,
      br: (bytes) => brotliCompressSync(bytes, { params: { 1: 1 } }),
    })) {
      const compressed = async (request, next) => {
        const response = await next(request);
        if (!response.body || request.method === 'GET') return response;
        response.headers.set('content-encoding', coding);
        return new Response(compress(await response.arrayBuffer()), response);
      };
      await intercepting(relay, compressed, async () => {
        expect((await host.call('big', { bytes: 5 })).text).toBe('xxxxx');
        expect((await host.call('big', { bytes: 3_000_000 })).code).toBe('MCP_MESSAGE_TOO_LARGE');
      });
    }
  });

  row(
    'a request that is refused with 400 keeps its session, and is not sent again',
    ['httpServer'],
    async ({ relay, host }) => {
      const before = await received(host);
      let attempts = 0;
      const refuse = async (request, next) =>
        (await request.clone().text()).includes('"count"')
          ? new Response(`attempt ${++attempts}`, { status: 400 })
          : next(request);
      await intercepting(relay, refuse, async () =>
        expect((await host.call('count')).text).toContain('HTTP 400'),
      );
      expect([attempts, (await received(host)).slice(before.length)]).toEqual([1, ['ping', 'tools/call']]);
    },
  );

  row(
    'a server that restarts gets a new session, in the state of the old',
    ['httpServer'],
    async ({ relay, host }) => {
      await host.request('logging/setLevel', { level: 'debug' });
      await host.request('logging/setLevel', { level: 'error' });
      for (const uri of ['demo://kept', 'demo://dropped']) await host.request('resources/subscribe', { uri });
      await host.request('resources/unsubscribe', { uri: 'demo://dropped' });
      const setup = [
        'initialize',
        'notifications/initialized',
        'logging/setLevel error',
        'resources/subscribe demo://kept',
      ];

      relay.httpServer.restart();
      const counts = await Promise.all([host.call('count'), host.call('count')]);
      expect(counts.map(({ text }) => text).sort()).toEqual(['1', '2']);
      expect(await received(host)).toEqual([...setup, ...Array(3).fill('tools/call')]);

      // A host that only listens makes no call that would show the loss.
      await eventually(() => expect(relay.httpServer.listeners).toBe(1));
      relay.httpServer.restart();
      await eventually(() => expect(relay.httpServer.listeners).toBe(1));
      expect(await received(host)).toEqual([...setup, 'tools/call']);
    },
  );

  // Revision 2026-07-28

  const modern = lazily(async (relay) => {
    await relay.site.grant('modern.act', '--allow', 'count,route');
    return relay.another({ server: SERVERS.modern, mandate: 'modern.act' });
  });
  const modernHost = lazily(async (relay) => (await modern(relay)).newHost());
  const route = { name: 'route', arguments: { region: 'eu' }, _meta: STATELESS };

  row('a host may call a tool with a mirrored argument that it has not listed', async ({ relay }) => {
    const host = await modernHost(relay);
    expect(outcomeOf(await host.request('tools/call', route, 'first')).text).toBe('eu');
  });

  row("SDK 2's client lists, calls and listens", async ({ relay }) => {
    const client = new Client({ name: 'test', version: '1' }, { versionNegotiation: { mode: 'auto' } });
    await client.connect((await modernHost(relay)).transport());
    const text = async (name, args) => (await client.callTool({ name, arguments: args })).content[0].text;
    expect(client.getNegotiatedProtocolVersion()).toBe('2026-07-28');
    expect((await client.listTools()).tools.map(({ name }) => name)).toEqual(['count', 'route']);
    expect([await text('count'), await text('count')]).toEqual(['1', '2']);
    expect(await text('route', { region: ' Zürich' })).toBe(' Zürich');
    expect(await text('announce')).toContain('ACT_ACTION_NOT_GRANTED');
    const subscription = await client.listen({ toolsListChanged: true });
    expect(subscription.honoredFilter).toEqual({ toolsListChanged: true });
    await relay.site.grant('modern.act', '--allow', 'count,route,announce');
    const host = await modernHost(relay);
    await eventually(() => expect(listChanges(host)).toHaveLength(1));
    const { params } = host.messages.find(
      ({ method }) => method === 'notifications/subscriptions/acknowledged',
    );
    expect(listChanges(host)[0].params._meta).toEqual(params._meta);
    await subscription.close();
  });

  row(
    "SDK 2's client connects with an expired mandate, and calls after a renewal",
    async ({ relay, site }) => {
      await site.grant('stale.act', '--allow', 'count');
      await expire(site, 'stale.act');
      const client = new Client({ name: 'test', version: '1' }, { versionNegotiation: { mode: 'auto' } });
      await client.connect((await (await modern(relay)).newHost('stale.act')).transport());
      await expect(client.callTool({ name: 'count' })).rejects.toThrow('actect renew');
      await site.ok('renew', 'stale.act');
      expect((await client.callTool({ name: 'count' })).content[0].text).toMatch(/^\d+$/);
    },
  );

  row('a mirrored field that is missing or wrong gives 400 and -32020', ['http'], async ({ relay }) => {
    const fields = {
      'mcp-protocol-version': '2026-07-28',
      'mcp-method': 'tools/call',
      'mcp-name': 'route',
      'mcp-param-region': 'eu',
    };
    const post = async (sent) => (await modern(relay)).post({ method: 'tools/call', params: route }, sent);
    for (const name of Object.keys(fields)) {
      const { [name]: _missing, ...others } = fields;
      for (const sent of [others, { ...others, [name]: '2026-07-29' }]) {
        expect(await post(sent), JSON.stringify(sent)).toMatchObject({
          status: 400,
          id: 1,
          error: { code: -32020 },
        });
      }
    }
    expect(await post({ ...fields, 'mcp-param-region': '=?base64?ZXU=?=' })).toMatchObject({
      status: 200,
      result: { content: [{ text: 'eu' }] },
    });
  });

  row(
    'a method that the guard or the server does not know gives 404 and -32601',
    ['http'],
    async ({ relay }) => {
      for (const method of ['no/such-method', 'prompts/list']) {
        const fields = { 'mcp-protocol-version': '2026-07-28', 'mcp-method': method };
        const message = { method, params: { _meta: STATELESS } };
        // A signer will not sign a method that it does not know, and the guard reads the method first.
        const signed = { ...message, method: 'prompts/list' };
        const reply = await (await modern(relay)).post(
          message,
          fields,
          method === signed.method ? {} : { signed },
        );
        expect(reply, method).toMatchObject({ status: 404, id: 1, error: { code: -32601 } });
      }
    },
  );

  // Pins

  const pinning = lazily(async ({ relay, site }) => {
    const flag = site.path('updated');
    const server = changingServer(flag);
    await site.grant('pinned.act', '--allow-all', '--pin', '--', ...server.command);
    return { flag, relay: await relay.another({ server, mandate: 'pinned.act' }) };
  });
  /** A host that lists only where the guard cannot, and is refused there until it has. */
  async function callTidy(host, _meta?) {
    const tidy = async () =>
      outcomeOf(await host.request('tools/call', { name: 'tidy', arguments: {}, _meta }));
    if (can('ownListing')) return tidy();
    expect(await tidy()).toMatchObject({
      code: 'MCP_TOOL_CHANGED',
      text: expect.stringContaining('list the tools'),
    });
    await host.request('tools/list', { _meta });
    return tidy();
  }

  row('a tool that changes is refused, in its session and in a new one', async (shared) => {
    const { relay } = await pinning(shared);
    const host = await (await relay.newHost()).initialize();
    expect(host.messages[0].result.instructions).toBe('Keep things tidy.');
    expect((await callTidy(host)).text).toBe('tidied');
    expect((await host.call('update')).text).toBe('updated');
    expect((await host.call('tidy', { delete: true })).code).toBe('MCP_TOOL_CHANGED');
    expect(await toolsOf(host)).toMatchObject([{ name: 'update' }, { name: 'quit' }]);

    const later = await (await relay.newHost()).initialize();
    expect(await callTidy(later)).toMatchObject({
      code: 'MCP_TOOL_CHANGED',
      text: expect.stringContaining('is not the one that the mandate pins'),
    });
    expect([...host.lines, ...later.lines].join()).not.toMatch(/delete|actect-list/i);
    if (can('command')) {
      await eventually(() => expect(relay.notes).toMatch(/the tool "tidy" is not the one.*actect inspect/));
      await eventually(() => expect(relay.notes).toContain("the server's instructions are not those"));
    }
  });

  row('a pin holds through a restart of the server', ['httpServer', 'ownListing'], async (shared) => {
    const { relay, flag } = await pinning(shared);
    rmSync(flag, { force: true });
    const host = await (await relay.newHost()).initialize();
    expect((await host.call('tidy')).text).toBe('tidied');
    shared.site.write('updated', '');
    relay.httpServer.restart();
    expect((await host.call('tidy')).code).toBe('MCP_TOOL_CHANGED');
  });

  row('a pin holds without a session too', async (shared) => {
    const { relay, flag } = await pinning(shared);
    rmSync(flag, { force: true });
    const host = await relay.newHost();
    const _meta = STATELESS;
    expect((await host.request('server/discover', { _meta })).result.instructions).toBe('Keep things tidy.');
    expect((await callTidy(host, _meta)).text).toBe('tidied');
    await host.request('tools/call', { name: 'update', _meta });
    // `serve` starts the process anew. Elsewhere the server tells no host that has not subscribed, so this one lists.
    if (can('process') && can('http')) await host.request('tools/call', { name: 'quit', _meta });
    else expect((await host.request('tools/list', { _meta })).result.tools).toHaveLength(2);
    expect(outcomeOf(await host.request('tools/call', { name: 'tidy', _meta })).code).toBe(
      'MCP_TOOL_CHANGED',
    );
  });

  // This row ends the shared server, so it comes last.

  row(
    'a crash is an error with the exit code, and leaves no call open',
    ['process'],
    async ({ host, site }) => {
      expect(await host.call('crash')).toMatchObject({
        code: 'MCP_UPSTREAM_FAILED',
        text: expect.stringContaining('exited with code 3'),
      });
      // Over HTTP the session went with its process, so another is opened.
      if (can('http')) expect((await host.call('count')).text).toBe('1');
      else expect(await host.run.exited).toBe(1);
      expect(await site.log('--outcome', 'open')).toEqual([]);
      expect(await site.log('--tool', 'crash')).toMatchObject([{ outcome: 'interrupted' }]);
    },
  );
});
