// The Python package is written from docs/plain-http.md, so this holds that page to a real guard.
import { gzipSync } from 'node:zlib';
import { describe, expect, test } from 'vitest';
import { eventually } from './helpers.js';
import { EXAMPLES, PYTHON, pythonSite } from './python-site.js';

describe.skipIf(!PYTHON)('the Python package on plain HTTP', () => {
  /** `alter` plays a proxy behind which the guard stands. */
  async function api(alter = (response) => response) {
    const scene = await pythonSite();
    const { site, home, listen, ran, sent } = scene;
    const args = { order: { any: true }, body: { fields: { amount: { range: { max: 50 } } } } };
    const actions = { 'orders.refund': { args }, 'orders.cancel': { ask: true }, 'orders.read': {} };
    site.write('api.act', (await home.grant({ to: 'agent', policy: { version: 2, actions } })).token);
    async function readCall(request) {
      const [, , order, verb] = new URL(request.url).pathname.split('/');
      return {
        action: `orders.${verb}`,
        arguments: { order, body: JSON.parse((await request.text()) || 'null') },
      };
    }
    const guarded = (await home.httpGuard()).wrap((request, { subject }) => {
      ran.push(request.method);
      if (request.url.includes('moved')) return Response.redirect(new URL('/health', request.url));
      return Response.json({ subject });
    }, readCall);
    const origin = await listen(async (request) => {
      sent.push(request.headers);
      return request.url.endsWith('/health') ? new Response('up') : alter(await guarded(request));
    });
    const prelude = `
      from actect.http import AsyncHttpTransport
      def read_call(request):
          if request.url.path != "/health":
              _, _, order, verb = request.url.raw_path.decode().partition("?")[0].split("/")
              return f"orders.{verb}", {"order": order, "body": json.loads(request.content or "null")}
      def client(hold=0, **options):
          transport = AsyncHttpTransport(origin, home.signer("api.act", hold=hold), read_call, **options)
          return httpx2.AsyncClient(base_url=origin, transport=transport, follow_redirects=True)`;
    return { ...scene, origin, run: (code) => scene.python(prelude + code, { origin }) };
  }
  const post = (path, hold = 0) => `
      async with client(${hold}) as api:
          result = (await api.post("${path}", json={"amount": 20})).json()`;

  test("runs the README's example", async () => {
    const { home, python, origin } = await api();
    expect(await python(EXAMPLES[2].replace('http://127.0.0.1:8080', origin))).toBe(
      "{'subject': 'agent@test'}\n",
    );
    expect((await home.verify()).status).toBe('verified');
  });

  test('signs any method and URL, returns a refusal, and leaves what is no call unsigned', async () => {
    const { run, ran, sent } = await api();
    const answers = await run(`
      async with client() as api:
          answers = [
              await api.get("/orders/é {7}^|/read?q=it's é&r=%7e[]|"),
              await api.get("/orders/x/%2e%2e/7/read?"),
              await api.head("/orders/7/read"),
              await api.post("/orders/7/read"),
              await api.put("/orders/7/read", json={"😀": [1e21, 1e-7, 2**53], "\ufb33": 1.0}),
              await api.post("/orders/7/refund", json={"amount": 900}),
              await api.get("/health"),
          ]
      result = [[answer.status_code for answer in answers], answers[-2].json()["code"]]`);
    expect(answers).toEqual([[200, 200, 200, 200, 200, 403, 200], 'ACT_ARGUMENT_REFUSED']);
    expect(ran).toEqual(['GET', 'GET', 'HEAD', 'POST', 'PUT']);
    expect(sent.at(-1).has('act-mandate')).toBe(false);
  });

  test('gives parallel calls the same predecessor, and joins them in the next call', async () => {
    const { run, sent } = await api();
    await run(`
      async with client() as api:
          read = lambda: api.get("/orders/7/read")
          await read()
          await asyncio.gather(read(), read())
          await read()`);
    const [first, left, right, join] = sent.map((headers) =>
      JSON.parse(Buffer.from(headers.get('execution-context').split('.')[1], 'base64url')),
    );
    expect([left.pred.slice(1), right.pred.slice(1)]).toEqual([[first.jti], [first.jti]]);
    expect(join.pred.slice(1).sort()).toEqual([left.jti, right.jti].sort());
  });

  test('checks the body after its content coding is undone', async () => {
    const { run } = await api(async (response) => {
      const headers = { ...Object.fromEntries(response.headers), 'content-encoding': 'gzip' };
      delete headers['content-length'];
      return new Response(gzipSync(await response.text()), { headers });
    });
    expect(await run(post('/orders/7/refund'))).toEqual({ subject: 'agent@test' });
  });

  test.each([
    [
      'body',
      ({ headers }) => new Response('{"subject":"other@test"}', { headers }),
      'MCP_RECEIPT_WRONG_RESULT',
    ],
    [
      'status',
      ({ body, headers }) => new Response(body, { status: 201, headers }),
      'MCP_RECEIPT_WRONG_RESULT',
    ],
    ['fields', ({ body }) => new Response(body), 'MCP_RECEIPT_MISSING'],
  ])('raises an error for a response with a changed %s', async (_part, alter, code) => {
    expect(await (await api(alter)).run(post('/orders/7/refund'))).toMatchObject({ code });
  });

  test('sends the mandate to no other origin', async () => {
    const { run, listen } = await api();
    const other = await listen(({ headers }) => Response.json(headers.has('act-mandate')));
    expect(await run(post(`${other}/orders/7/refund`))).toBe(false);
  });

  test('names the mistake if a call reaches the guard under another origin', async () => {
    const { run, listen, origin } = await api();
    const other = await listen(() => fetch(`${origin}/orders/7/read`));
    expect(await run(post(`${other}/orders/7/refund`))).toMatchObject({ code: 'MCP_WRONG_ENDPOINT' });
  });

  test('takes no origin without a scheme', async () => {
    const { run } = await api();
    expect(
      await run('\n      AsyncHttpTransport("localhost:80", home.signer("api.act"), read_call)'),
    ).toMatchObject({
      code: 'MCP_OPTIONS',
    });
  });

  test('repeats why a request was turned away, under a code of its own', async () => {
    const { run } = await api();
    const streaming = `
      async with client() as api:
          await api.get("/orders/7/read", headers={"accept": "text/event-stream"})`;
    expect(await run(streaming)).toMatchObject({
      code: 'MCP_RECEIPT_MISSING',
      message: expect.stringMatching(/MCP_REPLY_STREAMED.*use a request that has one answer/),
    });
  });

  // No receipt covers Location, so whoever is on the way chooses where a redirect leads.
  test('follows no redirect to or from a call, and any other', async () => {
    const { run, ran, listen, origin } = await api();
    const hops = await listen(({ url }) => Response.redirect(new URL(url).searchParams.get('to')));
    const get = (url) =>
      run(`
      async with client() as api:
          result = (await api.get("${url}")).text`);
    expect(await get(`${hops}/?to=${origin}/health`)).toBe('up');
    expect(await get(`${hops}/?to=${origin}/orders/7/read`)).toMatchObject({ code: 'MCP_REDIRECTED' });
    expect(ran).toEqual([]);
    expect(await get('/orders/moved/read')).toMatchObject({ code: 'MCP_REDIRECTED' });
  });

  test('holds a call until it is approved, and withdraws one that is cancelled', async () => {
    const { home, run, ran, sent } = await api();
    const outcome = run(post('/orders/7/cancel', 50));
    await eventually(() => expect(sent.some((headers) => headers.has('actect-hold'))).toBe(true));
    await home.approve((await home.pending())[0].id);
    expect(await outcome).toEqual({ subject: 'agent@test' });

    const wasCancelled = await run(`
      scope = anyio.CancelScope()
      async with client(50, transport=Watched(scope.cancel)) as api:
          with scope:
              await api.post("/orders/8/cancel")
      result = scope.cancelled_caught`);
    expect([wasCancelled, await home.pending(), ran]).toEqual([true, [], ['POST']]);
  });
});
