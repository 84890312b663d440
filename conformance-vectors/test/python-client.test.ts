// The Python client shares no code with the packages, so this holds docs/wire-format.md to a real guard.
import { execFile } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { mkdir, mkdtemp, rm, writeFile } from 'node:fs/promises';
import { createServer } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { delegateMandate, issueMandate } from '@actect/act';
import { AppendOnlyEventArchive } from '@actect/jep-ledger/node';
import {
  callerOf,
  Guard,
  generateKey,
  Keyring,
  MemoryStore,
  readEvidence,
  refusalOf,
  SESSION_ACTIONS,
  toolAction,
} from '@actect/mcp-bind';
import { toNodeHandler } from '@modelcontextprotocol/node';
import {
  createMcpHandler,
  McpServer,
  WebStandardStreamableHTTPServerTransport,
} from '@modelcontextprotocol/server';
import { decodeJwt } from 'jose';
import { describe, expect, it, onTestFinished } from 'vitest';

const PYTHON = process.env.ACTECT_TEST_PYTHON;
const inPackage = (path) => fileURLToPath(new URL(`../../clients/python/${path}`, import.meta.url));
const JSON_TYPE = 'application/json';
const STREAM_TYPE = 'text/event-stream';

// Python and JavaScript write these numbers differently, and sort these names differently.
const AWKWARD = { '\u{1f600}': [1e21, 1e-7, 2 ** 53, 0.1], '\ufb33': 'é\u2028\u007f' };

const parties = {
  user: await generateKey(),
  agent: await generateKey(),
  helper: await generateKey('EdDSA'),
  server: await generateKey(),
};
const keys = new Keyring(Object.entries(parties).map(([owner, key]) => ({ owner, key: key.publicKey })));

const { initialize, other, listTools } = SESSION_ACTIONS;
const cap = [
  initialize,
  other,
  listTools,
  'mcp.greet',
  'mcp.measure',
  { action: toolAction('3d_print'), constraints: { max_calls: 1 } },
];
const terms = { iss: 'user', sub: 'agent', aud: 'server', task: { purpose: 'Say hello' }, cap };
const root = await issueMandate({ ...terms, wid: randomUUID(), maxDepth: 1 }, parties.user);
const child = await delegateMandate(root.token, { sub: 'helper', cap: cap.slice(0, 4) }, parties.agent);

function tools() {
  const server = new McpServer({ name: 'example', version: '1' });
  const say = (text) => ({ content: [{ type: 'text', text }] });
  server.registerTool('greet', {}, ({ http }) => say(`Hello, ${callerOf(http.authInfo).subject}`));
  server.registerTool('measure', {}, async ({ mcpReq }) => {
    // In a stream this comes before the reply, and has no receipt.
    await mcpReq.notify({ method: 'notifications/progress', params: { progressToken: 1, progress: 1 } });
    return { ...say('Measured'), structuredContent: AWKWARD };
  });
  server.registerTool('3d_print', {}, () => say('Printed'));
  return server;
}

async function handlerFor({ revision, type }) {
  if (revision === '2026-07-28') {
    return createMcpHandler(tools, { responseMode: type === JSON_TYPE ? 'auto' : 'sse' });
  }
  const transport = new WebStandardStreamableHTTPServerTransport({
    sessionIdGenerator: randomUUID,
    enableJsonResponse: type === JSON_TYPE,
  });
  await tools().connect(transport);
  return { fetch: (...request) => transport.handleRequest(...request), close: () => transport.close() };
}

/** `alter` plays a proxy that rewrites or replaces the guard's replies to tool calls. */
async function start(wire, alter = (text) => text) {
  const folder = await mkdtemp(join(tmpdir(), 'actect-python-'));
  const ledger = await AppendOnlyEventArchive.open(join(folder, 'ledger.jsonl'));
  const [turnedAway, exchanges] = [[], []];
  const guard = new Guard({
    audience: 'server',
    trust: { keys, issuers: ['user'] },
    signer: parties.server,
    store: new MemoryStore(),
    ledger,
    onRefusal: (error) => turnedAway.push(error.code),
  });
  const handler = await handlerFor(wire);
  const guarded = guard.wrap(handler.fetch);
  async function proxy(request) {
    const message = request.method === 'POST' ? await request.clone().json() : undefined;
    const response = await guarded(request);
    const { status, headers } = response;
    const [revision, type] = [request.headers.get('mcp-protocol-version'), headers.get('content-type')];
    exchanges.push({ method: message?.method ?? request.method, message, revision, type, status });
    if (message?.method !== 'tools/call') return response;
    const altered = alter(await response.text(), message);
    if (altered instanceof Response) return altered;
    const rewritten = new Response(altered, response);
    rewritten.headers.delete('content-length');
    return rewritten;
  }
  const listener = createServer(toNodeHandler({ fetch: proxy })).listen(0, '127.0.0.1');
  await once(listener, 'listening');
  onTestFinished(async () => {
    listener.close().closeAllConnections();
    await guard.close();
    await Promise.all([handler.close(), ledger.close()]);
    await rm(folder, { recursive: true });
  });

  async function run(subject, chain, calls) {
    const files = {
      'm.act': `\ufeff${chain.map(({ token }) => `${token}\r\n`).join('')}`,
      [`keys/${subject}.jwk`]: JSON.stringify(parties[subject].exportJwk()),
      'trust.json': JSON.stringify(keys),
    };
    const command = [
      '-B',
      inPackage('examples/call_tool.py'),
      `http://127.0.0.1:${listener.address().port}/mcp?tenant=a%20b`,
    ];
    command.push(
      '--home',
      folder,
      '--mandate',
      join(folder, 'm.act'),
      '--mode',
      wire.revision === '2025-11-25' ? 'legacy' : 'auto',
    );
    await mkdir(join(folder, 'keys'));
    for (const [name, text] of Object.entries(files)) await writeFile(join(folder, name), text);
    for (const [tool, input = '{}'] of calls) command.push('--call', tool, input);
    const { status, stdout, stderr } = await new Promise((resolve) =>
      execFile(
        PYTHON,
        command,
        { timeout: 50_000, env: { ...process.env, PYTHONPATH: inPackage('src') } },
        (error, stdout, stderr) => resolve({ status: error ? error.code : 0, stdout, stderr }),
      ),
    );
    expect(stderr).toBe('');
    expect(turnedAway).toEqual([]);
    const lines = stdout.trim().split('\n').map(JSON.parse);
    return {
      status,
      replies: lines.filter(({ receipt }) => !receipt),
      receipts: lines.flatMap(({ claims }) => (claims && isToolCall(claims.exec_act) ? [claims] : [])),
    };
  }

  async function recorded() {
    const events = [];
    for await (const event of ledger.readEvents()) events.push(event);
    const evidence = events.map(readEvidence);
    const decisions = evidence.filter((entry) => entry?.kind === 'decision' && isToolCall(entry.action));
    return { events, decisions, ects: decisions.map(({ ect }) => decodeJwt(ect)) };
  }
  return { run, recorded, exchanges };
}

const isToolCall = (action) => !action.startsWith('mcp.session.');
const statementOf = (receipt) => receipt.ect_ext['actect.receipt'];
const gist = ({ result, error }) => refusalOf(result ?? error)?.code ?? result.content[0].text;

describe.skipIf(!PYTHON).each([
  { revision: '2025-11-25', type: JSON_TYPE },
  { revision: '2025-11-25', type: STREAM_TYPE },
  { revision: '2026-07-28', type: JSON_TYPE },
  { revision: '2026-07-28', type: STREAM_TYPE },
])('the Python client, on $revision with replies in $type', (wire) => {
  it('verifies the receipts of allowed and refused calls, which the ledger bears out', async () => {
    const { run, recorded, exchanges } = await start(wire);
    const { replies, receipts } = await run(
      'agent',
      [root],
      [
        ['greet'],
        ['measure', JSON.stringify(AWKWARD)],
        ['3d_print'],
        ['erase'],
        ['measure', '{"n": 9007199254740993}'],
        ['3d_print'],
      ],
    );

    expect(replies.map(gist)).toEqual([
      'Hello, agent',
      'Measured',
      'Printed',
      'ACT_ACTION_NOT_GRANTED',
      'JSON_INEXACT_NUMBER',
      'MCP_BUDGET_SPENT',
    ]);
    expect(replies[1].result.structuredContent).toEqual(AWKWARD);
    const allowed = [true, true, true, false, false];
    expect(receipts.map(statementOf)).toMatchObject(
      allowed.map((ran) => ({ outcome: ran ? 'succeeded' : 'refused', hashed: true })),
    );
    expect(exchanges.find(({ method }) => method === 'tools/call')).toMatchObject({
      revision: wire.revision,
      type: expect.stringContaining(wire.type),
      message: { params: { _meta: { 'actect/nonce': expect.stringMatching(/^.{20,}$/) } } },
    });
    if (wire.revision === '2025-11-25') {
      expect(exchanges).toContainEqual(expect.objectContaining({ method: 'GET', status: 200 }));
      expect(exchanges).toContainEqual(expect.objectContaining({ method: 'DELETE', status: 200 }));
    }

    const { events, decisions, ects } = await recorded();
    expect(decisions.map(({ verdict }) => verdict === 'allowed')).toEqual(allowed);
    expect(receipts).toMatchObject(ects.map(({ jti }) => ({ pred: [jti], wid: root.claims.wid })));
    expect(ects.map(({ pred }) => pred)).toEqual([
      [root.claims.jti],
      ...ects.slice(0, -1).map(({ jti }) => [root.claims.jti, jti]),
    ]);
    for (const { sequence, hash } of receipts.map(statementOf)) {
      expect(events.find((event) => event.sequence === sequence).event_hash).toBe(hash);
    }
  });

  it('calls under a delegated chain, and rejects replies that were changed on the way', async () => {
    let first = '';
    const changes = {
      none: (text) => {
        first = text;
        return text;
      },
      result: (text) => text.replace('Hello, helper', 'Hello, forger'),
      repeat: (text) => text.replace('"text":', '"text":"Hello, forger","text":'),
      strip: (text) => text.replace('actect/receipt', 'actect/other'),
      signature: (text) => text.replace(/(actect\/receipt":"[\w-]+\.[\w-]+\.)[\w-]{8}/, '$1AAAAAAAA'),
      replay: () => first,
      refusal: (text) => text.replace('"isError":true', '"isError":false'),
    };
    const { run, recorded } = await start(wire, (text, { params }) => changes[params.arguments.change](text));
    const calls = Object.keys(changes).map((change) => [
      change === 'refusal' ? 'measure' : 'greet',
      JSON.stringify({ change }),
    ]);
    const { status, replies, receipts } = await run('helper', [child, root], calls);

    expect(replies.map(gist)).toEqual([
      'Hello, helper',
      'MCP_RECEIPT_WRONG_RESULT',
      'MCP_RECEIPT_WRONG_RESULT',
      'MCP_RECEIPT_MISSING',
      'MCP_RECEIPT_INVALID',
      'MCP_RECEIPT_WRONG_CALL',
      'MCP_RECEIPT_WRONG_RESULT',
    ]);
    expect(JSON.stringify(replies)).not.toContain('forger');
    expect(status).toBe(1);
    const { ects } = await recorded();
    expect(ects.map(({ iss, pred }) => [iss, pred[0]])).toEqual(
      calls.map(() => ['helper', child.claims.jti]),
    );
    expect(receipts).toMatchObject([{ pred: [ects[0].jti] }]);
  });
});

it.skipIf(!PYTHON)('the Python client follows no redirect, and names the URL to use', async () => {
  const redirect = () => new Response(null, { status: 307, headers: { location: '/mcp/?key=secret' } });
  const { run, exchanges } = await start({ revision: '2025-11-25', type: JSON_TYPE }, redirect);
  const { replies } = await run('agent', [root], [['greet']]);
  expect(replies.map(gist)).toEqual(['MCP_REDIRECTED']);
  expect(replies[0].error.message).toMatch(/use http:\/\/127\.0\.0\.1:\d+\/mcp\/ /);
  expect(exchanges.filter(({ method }) => method === 'tools/call')).toHaveLength(1);
});
