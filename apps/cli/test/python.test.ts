// The Python package on a home that the command has made. conformance-vectors/test has its wire-level tests.
import { describe, expect, onTestFinished, test } from 'vitest';
import { Adapter } from '../../../conformance-vectors/dist/runner/adapter.js';
import { eventually } from './helpers.js';
import { EXAMPLES, inPackage, PYTHON, pythonSite, startPython } from './python-site.js';

const GO = process.env.ACTECT_TEST_GO_ADAPTER;
const claimsOf = (token) => JSON.parse(Buffer.from(token.split('.')[1], 'base64url'));
const CALL = `
  async with connect(url, home.signer("m.act", hold=hold), mode) as client:
      result = await gist(client.call_tool("pay", {"amount": 2.5}))`;

describe.skipIf(!PYTHON)('the Python package', () => {
  test("runs the README's first example, which has at most 15 lines", async () => {
    const { site, home, python, serve } = await pythonSite();
    await site.grant('m.act', '--allow', 'greet');
    expect(EXAMPLES[0].trim().split('\n').length).toBeLessThanOrEqual(15);
    expect(await python(EXAMPLES[0].replace('http://127.0.0.1:8080/mcp', await serve()))).toContain(
      "text='Ran greet'",
    );
    expect((await home.verify()).status).toBe('verified');
  });

  test('names the audience in one line when it is given a wrong one', async () => {
    const { site, serve } = await pythonSite();
    await site.grant('m.act', '--allow', 'greet');
    const options = ['--audience', 'server', '--mandate', 'm.act', '--call', 'greet', '{}'];
    const run = startPython([inPackage('examples/call_tool.py'), await serve(), ...options], site);
    expect([await run.exited, run.stderr]).toEqual([
      1,
      'the audience must be "server@test", not "server" (ACT_AUDIENCE)\n',
    ]);
  });

  test('says what is wrong with a home or a mandate, and quotes no key', async () => {
    const { site, python } = await pythonSite();
    await site.grant('m.act', '--allow', 'greet');
    await site.grant('two.act', '--allow', 'greet', '--aud', 'server', '--aud', 'shop@far');
    const key = JSON.parse(site.read('home/keys/agent.jwk'));
    site.write('home/keys/torn.jwk', JSON.stringify(key).slice(0, -1));
    site.write('home/keys/later.jwk', JSON.stringify({ ...key, version: 3 }));
    site.write('home/keys/held.jwk', JSON.stringify({ ...key, version: 2, program: 'sign', d: undefined }));
    site.write('home/keys/odd.jwk', JSON.stringify({ ...key, kty: undefined }));
    site.write('wide.act', Buffer.from(`\ufeff${site.read('m.act')}`, 'utf16le'));
    site.write('empty.act', '\r\n');
    for (const [code, expected, words] of [
      ['actect.Home("nowhere").signer("m.act")', 'HOME_FILE', 'actect init'],
      ['home.signer("none.act")', 'HOME_FILE', 'actect grant'],
      ['home.signer("wide.act")', 'HOME_FILE', 'not UTF-8'],
      ['home.signer("empty.act")', 'ACT_MANDATE_MISSING', 'empty'],
      ['home.signer("home/keys/agent.jwk")', 'ACT_MALFORMED', 'not a token'],
      ['home.signer(server="docs")', 'HOME_FILE', 'actect apply'],
      ['home.signer("two.act")', 'ACT_AUDIENCE', '"server@test" or "shop@far"'],
      ['home.signer("two.act", audience="shop@far")', 'KEY_UNKNOWN', 'actect trust add'],
      ['home.key("helper")', 'HOME_FILE', 'actect keygen helper'],
      ['home.key("../trust")', 'HOME_FILE', 'not the name of a key'],
      ['home.key("torn")', 'HOME_FILE', 'not a JSON object'],
      ['home.key("later")', 'HOME_FILE', 'upgrade'],
      ['home.key("held")', 'KEY_INVALID', 'signing program'],
      ['home.key("odd")', 'KEY_INVALID', 'JWK'],
      ['actect.CallSigner(home.mandate("m.act"), home.key("user"), [])', 'ACT_KEY_OWNER', 'user@test'],
    ]) {
      const answer = await python(code);
      expect(answer, code).toEqual({ code: expected, message: expect.stringContaining(words) });
      expect(answer.message).not.toContain(key.d);
    }
  });

  test('follows the mandate that is applied for a server, and keeps receipts that the command verifies', async () => {
    const { site, home, python, serve } = await pythonSite();
    const apply = (tool) => {
      site.write(
        'home/actect.yaml',
        JSON.stringify({
          version: 1,
          servers: { docs: { command: ['docs'], policy: { version: 2, tools: { [tool]: {} } } } },
        }),
      );
      return site.ok('apply', '--yes');
    };
    await apply('greet');
    const url = await serve({ audience: 'server/docs@test' });
    expect(await python('home.signer(server="mail")')).toMatchObject({ code: 'HOME_SERVER' });
    await python(`
      sys.receipts = []
      sys.signer = home.signer(server="docs", on_receipt=lambda receipt: sys.receipts.append(receipt.token))`);
    const calls = `
      async with connect(url, sys.signer) as client:
          result = [await gist(client.call_tool(name)) for name in ("greet", "pay")]`;
    expect(await python(calls, { url })).toEqual(['Ran greet', 'ACT_ACTION_NOT_GRANTED']);
    await apply('pay');
    expect(await python(calls, { url })).toEqual(['ACT_ACTION_NOT_GRANTED', 'Ran pay']);

    const receipts = await python('result = sys.receipts');
    expect(receipts.length).toBeGreaterThanOrEqual(4);
    site.write('receipts.txt', receipts.join('\n'));
    await home.close();
    const { code, stdout } = await site.run('verify', '--receipts', 'receipts.txt');
    expect(code, stdout).toBe(0);
  });

  test('checks a reply that comes on a resumed stream against its own call', async () => {
    const { site, python, serve, sent } = await pythonSite();
    await site.grant('m.act', '--allow', 'pay');
    const events = [];
    const eventStore = {
      storeEvent: async (stream, message) => String(events.push({ stream, message })),
      async replayEventsAfter(last, { send }) {
        const { stream } = events[last - 1];
        for (let id = Number(last) + 1; id <= events.length; id++) {
          if (events[id - 1].stream === stream) await send(String(id), events[id - 1].message);
        }
        return stream;
      },
    };
    const url = await serve({ session: { eventStore, retryInterval: 1 } });
    expect(await python(CALL, { url, hold: 0, mode: 'legacy' })).toBe('Ran pay');
    expect(sent.some((headers) => headers.has('last-event-id'))).toBe(true);
  });

  test.each([
    // The check and the SDK each decode a stream, and must see the same characters.
    [
      'in the charset that a proxy claims',
      'text/event-stream; charset=utf-16le',
      (text) => `data: ${text}\n\n`,
      'Ran pay',
    ],
    // The SDK would hand it to whichever call has that id.
    [
      "under another call's id",
      'application/json',
      (text) => JSON.stringify({ ...JSON.parse(text), id: 99 }),
      'MCP_RECEIPT_WRONG_CALL',
    ],
  ])('reads no reply %s', async (_how, type, rewrite, gist) => {
    const { site, python, serve } = await pythonSite();
    await site.grant('m.act', '--allow', 'pay');
    const alter = async (response, { headers }) =>
      headers.get('mcp-method') === 'tools/call'
        ? new Response(rewrite(await response.text()), { headers: { 'content-type': type } })
        : response;
    expect(await python(CALL, { url: await serve({ alter }), hold: 0, mode: 'auto' })).toBe(gist);
  });

  test('passes on nothing from a stream whose type only the SDK would recognise', async () => {
    const { site, python } = await pythonSite();
    await site.grant('m.act', '--allow', 'pay');
    const code = `
      headers = [(b"content-type", b"\\xa0text/event-stream")]
      network = httpx2.MockTransport(lambda _: httpx2.Response(200, headers=headers, text=f"data: {forged}\\n\\n"))
      async with httpx2.AsyncClient(transport=actect.mcp.McpTransport(home.signer("m.act"), network)) as http:
          result = [event.data async for event in httpx2.EventSource(await http.get("http://127.0.0.1/mcp"))]`;
    expect(await python(code, { forged: '{"jsonrpc":"2.0","id":1,"result":{}}' })).toEqual([]);
  });

  test("takes a streamed result that is over the SDK's own limit of 1 MiB", async () => {
    const { site, python, serve } = await pythonSite();
    await site.grant('m.act', '--allow', 'dump');
    const given = { url: await serve({ session: {} }), hold: 0, mode: 'legacy' };
    expect((await python(CALL.replace('pay', 'dump'), given)).length).toBe(2 ** 21);
  });

  describe.each([['auto'], ['legacy', {}]])('holding a call in mode %s', (mode, session) => {
    async function asking() {
      const scene = await pythonSite();
      await scene.site.grant('m.act', '--ask', 'pay');
      return { ...scene, url: await scene.serve({ session }) };
    }

    test.each([
      ['approve', 'Ran pay', ['pay']],
      ['deny', 'MCP_APPROVAL_DENIED', []],
    ])('returns when a person answers with %s', async (verb, expected, runs) => {
      const { home, python, url, ran, sent } = await asking();
      const outcome = python(CALL, { url, hold: 50, mode });
      await eventually(() =>
        expect(sent.map((headers) => headers.get('mcp-method'))).toContain('actect/wait'),
      );
      const [{ id }] = await home.pending();
      await home[verb](id);
      expect([await outcome, ran]).toEqual([expected, runs]);
      const ects = sent.map((headers) => claimsOf(headers.get('execution-context')));
      expect(
        ects.filter(({ exec_act }) => exec_act === 'mcp.pay').map(({ ect_ext }) => ect_ext['actect.held']),
      ).toEqual([undefined, id]);
      expect((await home.verify()).status).toBe('verified');
    });

    test('withdraws a call that is cancelled', async () => {
      const { home, python, url, ran } = await asking();
      const cancelling = `
        scope = anyio.CancelScope()
        watched = Watched(scope.cancel)
        async with connect(url, home.signer("m.act", hold=50), mode, transport=watched) as client:
            with scope:
                await client.call_tool("pay")
            await watched.withdrawn.wait()
        result = scope.cancelled_caught`;
      expect([await python(cancelling, { url, mode }), await home.pending(), ran]).toEqual([true, [], []]);
    });
  });

  test.each([0, 1])('gives the pending reply after a hold of %i s', async (hold) => {
    const { site, home, python, serve } = await pythonSite();
    await site.grant('m.act', '--ask', 'pay');
    expect(await python(CALL, { url: await serve(), hold, mode: 'auto' })).toBe('MCP_APPROVAL_PENDING');
    expect(await home.pending()).toHaveLength(1);
  });

  describe('delegating', () => {
    const args = {
      path: { subpath: '/srv' },
      branch: { none_of: ['main'] },
      head: { range: { max: 9 }, optional: true },
      lines: { each: { fields: { sku: { any: true }, qty: { range: { max: 5 } } } } },
    };
    const policy = {
      version: 2,
      tools: { greet: { args, max_calls: 5, marks: ['private'] }, pay: { ask: true } },
    };
    async function delegating() {
      const scene = await pythonSite();
      scene.site.write('policy.json', JSON.stringify(policy));
      await scene.site.grant(
        'm.act',
        '--policy',
        'policy.json',
        '--delegable',
        '1',
        '--max-calls',
        '9',
        '--session',
        'resources',
      );
      await scene.site.ok('keygen', 'helper');
      const code = 'result = home.mandate("m.act").delegate(home.key(), to="helper@test", **options).text';
      return { ...scene, delegate: (options) => scene.python(code, { options }) };
    }

    test('inherits what is unstated, as the command does', async () => {
      const { site, delegate } = await delegating();
      const terms = ({ cap, limits, oversight, aud, wid, task }) => ({
        cap: cap.toSorted((a, b) => a.action.localeCompare(b.action)),
        asks: oversight?.requires_approval_for ?? [],
        others: [limits, aud, wid, task],
      });
      for (const tools of [
        { pay: {} },
        { greet: { max_calls: 1 } },
        { greet: { args: { path: { glob: '/srv/*.md' }, branch: { none_of: ['dev'] } } } },
        { greet: { args: { path: { equals: '/srv/a' }, head: { range: { max: 3 } } } } },
        { greet: { args: { lines: { each: { fields: { sku: { pattern: 'A-\\d+' } } } } } } },
      ]) {
        site.write('child.json', JSON.stringify({ version: 2, tools }));
        await site.ok('delegate', 'm.act', '--to', 'helper', '--policy', 'child.json', '--out', 'child.act');
        expect(terms(claimsOf(await delegate({ tools })))).toEqual(terms(claimsOf(site.read('child.act'))));
      }
    });

    test('refuses a child that is wider or malformed', async () => {
      const { site, python, delegate } = await delegating();
      for (const [options, code] of [
        [{ tools: ['erase'] }, 'ACT_WIDENS_ACTION'],
        [{ tools: { greet: { args: { path: { subpath: '/' } } } } }, 'ACT_WIDENS_CONSTRAINT'],
        [{ tools: { greet: { max_calls: 6 } } }, 'ACT_WIDENS_BUDGET'],
        [{ limits: { max_calls: 10 } }, 'ACT_WIDENS_BUDGET'],
        [{ audience: 'shop@far' }, 'ACT_WIDENS_AUDIENCE'],
        [{ max_depth: 2 }, 'ACT_WIDENS_DEPTH'],
        [{ tools: { greet: { max_call: 1 } } }, 'ACT_CONSTRAINT_UNKNOWN'],
        [{ tools: { greet: { args: { path: { pattern: '(?=a)' } } } } }, 'ACT_CONSTRAINT_INVALID'],
        [{ limits: { max_call: 1 } }, 'ACT_CONSTRAINT_INVALID'],
        [{ lifetime: 0 }, 'ACT_CLAIM_INVALID'],
      ]) {
        expect(await delegate(options), JSON.stringify(options)).toMatchObject({ code });
      }
      const again = 'actect.Mandate(text).delegate(home.key(name), to="other")';
      expect(await python(again, { text: await delegate({}), name: 'helper' })).toMatchObject({
        code: 'ACT_DEPTH_EXCEEDED',
      });
      await site.grant('m.act', '--allow', 'greet');
      expect(await delegate({})).toMatchObject({ code: 'ACT_NOT_DELEGABLE' });
    });

    /** The command issues, the README's example delegates, and the helper calls twice from Python. */
    async function delegatedRun() {
      const scene = await pythonSite();
      const { site, python, serve } = scene;
      await site.grant('m.act', '--allow', 'greet,pay', '--delegable', '1');
      await site.ok('keygen', 'helper');
      expect(await python(EXAMPLES[1])).toBe('');
      const calls = `
        receipts = []
        async with connect(url, home.signer("helper.act", on_receipt=receipts.append)) as client:
            gists = [await gist(client.call_tool(name)) for name in ("greet", "greet", "pay")]
        result = [gists, [receipt.token for receipt in receipts]]`;
      const [gists, receipts] = await python(calls, { url: await serve() });
      return { ...scene, gists, receipts };
    }

    test("runs the README's example, whose mandate a guard holds to its limits", async () => {
      const { home, gists } = await delegatedRun();
      expect(gists).toEqual(['Ran greet', 'MCP_BUDGET_SPENT', 'ACT_ACTION_NOT_GRANTED']);
      expect((await home.verify()).status).toBe('verified');
    });

    test.skipIf(!GO)('makes a chain and calls whose tokens verify in Go', async () => {
      const { site, sent, receipts } = await delegatedRun();
      const go = new Adapter(GO, 60);
      onTestFinished(() => go.close());
      const { keys, issuers } = JSON.parse(site.read('home/trust.json'));
      const ects = sent.map((headers) => headers.get('execution-context'));
      const chain = sent.at(-1).get('act-mandate').split(',');
      const verifier = { keys: { keys }, audience: 'server@test', now: claimsOf(ects.at(-1)).iat };

      const mandate = (more) =>
        go.ask('act', {
          operation: 'verifyMandate',
          input: { ...verifier, chain, trustedIssuers: issuers, ...more },
        });
      expect(await mandate()).toMatchObject({
        valid: true,
        output: { iss: 'agent@test', sub: 'helper@test', del: { depth: 1 } },
      });
      expect(await mandate({ chain: chain.slice(0, 1) })).toMatchObject({ code: 'ACT_CHAIN_INCOMPLETE' });

      const run = (lines, audience, roots) =>
        go.ask('ect', {
          operation: 'verifyField',
          input: { ...verifier, audience, lines, options: { externalRoots: roots } },
        });
      const ids = (tokens) => tokens.map((token) => claimsOf(token).jti);
      expect(await run(ects, 'server@test', ids(chain))).toEqual({ valid: true, output: ids(ects) });
      expect(await run(ects.slice(-1), 'server@test', ids(chain))).toMatchObject({
        code: 'ECT_PREDECESSOR_UNKNOWN',
      });
      expect(await run(receipts, 'helper@test', ids(ects))).toEqual({ valid: true, output: ids(receipts) });
    });
  });
});
