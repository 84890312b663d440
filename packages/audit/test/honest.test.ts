import { generateKey } from '@actect/core';
import { issueWit } from '@actect/http-sig/wimse';
import { AppendOnlyEventArchive, MemoryStorage, splitCheckpoints } from '@actect/jep-ledger';
import { entryEvents } from '@actect/jep-ledger/internal';
import { MemoryStore } from '@actect/mcp-bind';
import { expect, test, vi } from 'vitest';
import { verifyEvidence } from '../src/index.js';
import {
  audit,
  Copy,
  codesOf,
  createWorld,
  errorsOf,
  keys,
  READ_DOCS,
  STEP,
  sourceOf,
  story,
  trust,
  trustWith,
} from './world.js';

test("a server's and an agent's ledger verify together, long after every token has expired", async () => {
  const { ledger, agentLedger, server } = await story();
  const result = await audit([ledger.source({ readRequest: server.readRequest }), agentLedger.source()]);
  const size = ledger.lines.length;
  expect(result).toMatchObject({ version: 1, status: 'verified', findings: [], run: undefined });
  expect(result.sources[0]).toMatchObject({
    kind: 'ledger',
    origin: 'log',
    events: size,
    intact: true,
    sealed: { size, kid: 'log' },
    complete: { status: 'complete', size },
  });
  expect(result.counts).toMatchObject({
    mandates: 1,
    calls: 12,
    allowed: 6,
    refused: 4,
    pending: 2,
    approvals: 1,
    revocations: 1,
    receipts: 12,
    records: 1,
  });
  expect(codesOf(result.unchecked)).toEqual(['COMPLETENESS', 'LINKS']);
  expect(codesOf(result.restsOn)).toEqual(['GUARD_RECORDS']);
});

test('it says what it could not check without the arguments, or without the server', async () => {
  const { ledger, agentLedger } = await story();
  const alone = await audit(ledger.source());
  expect(alone.status).toBe('verified');
  expect(codesOf(alone.unchecked)).toEqual([
    'COMPLETENESS',
    'ARGUMENTS',
    'APPROVED_ARGUMENTS',
    'CONTINUED_ARGUMENTS',
  ]);
  const agents = await audit(agentLedger.source());
  expect(agents.status).toBe('verified');
  expect(agents.unchecked).toMatchObject([
    { code: 'COMPLETENESS' },
    { code: 'DECISIONS', count: 12 },
    { code: 'RECEIPTS', count: 12 },
  ]);
});

test('the run holds each call with its tokens, rule and outcome, and is plain data', async () => {
  const { ledger, agentLedger, server, mandate, receipts } = await story();
  const result = await audit([agentLedger.source(), ledger.source({ readRequest: server.readRequest })], {
    run: true,
  });
  expect(JSON.parse(JSON.stringify(result))).toEqual(result);
  const { mandates, calls, approvals, revocations, records, edges } = result.run;
  expect(mandates).toMatchObject([{ id: 'm1', token: mandate.token, valid: true }]);
  expect(calls[STEP.read]).toMatchObject({
    source: 1,
    tool: 'read',
    verdict: 'allowed',
    outcome: 'succeeded',
    arguments: { path: '/docs/a' },
    receipt: { token: receipts[0] },
    rule: { mandate: 'm1', confirmed: true, text: expect.stringContaining('"/docs"') },
  });
  expect(calls[STEP.outside].rule).toMatchObject({
    code: 'ACT_ARGUMENT_REFUSED',
    name: 'subpath',
    argument: 'path',
    confirmed: true,
  });
  expect(calls[STEP.twice].rule).toMatchObject({ code: 'MCP_BUDGET_SPENT', confirmed: false });
  expect(calls[STEP.approved]).toMatchObject({
    approval: approvals[0].id,
    approvalId: calls[STEP.pending].approvalId,
  });
  expect([...revocations, ...records]).toMatchObject([{ mandate: 'm1' }, { mandate: 'm1' }]);
  expect(edges).toContainEqual({ kind: 'continues', from: calls[STEP.ask].id, to: calls[STEP.round].id });
  expect(edges.filter(({ kind }) => kind === 'precedes')).toHaveLength(11);
  expect(edges.filter(({ kind }) => kind === 'authorizes').map(({ to }) => to)).toEqual(['c1', 'r1']);
});

test('the same ledger twice is no replay, and spends nothing twice', async () => {
  const { ledger } = await story();
  expect(await audit([ledger.source(), ledger.source()])).toMatchObject({
    status: 'verified',
    findings: [],
    counts: { calls: 12, allowed: 6 },
  });
});

test('a held checkpoint proves completeness as far as it reaches', async () => {
  const world = createWorld();
  const server = await world.server();
  const agent = world.agent(await world.grant(['mcp.echo']));
  await agent.call(server, 'echo');
  const { note, size } = await server.ledger.checkpoint();
  await agent.call(server, 'echo');
  const heldCheckpoints = [`\ufeff${note.replaceAll('\n', '\r\n')}`];
  const result = await audit((await server.copy()).source(), { heldCheckpoints });
  expect(result).toMatchObject({
    status: 'verified',
    sources: [{ events: size + 3, complete: { status: 'complete', size } }],
  });
});

test('history verifies after every key is rotated, and says what that rests on', async () => {
  const world = createWorld();
  const server = await world.server();
  await world.agent(await world.grant(['mcp.echo'])).call(server, 'echo');
  await server.ledger.close();
  const retired = { notAfter: world.clock() + 10 };
  world.time.now += 1000;

  const [agentKey, logKey] = [await generateKey('ES256'), await generateKey('EdDSA')];
  const added = [
    { owner: 'agent', key: agentKey.publicKey },
    { owner: 'log', key: logKey.publicKey },
  ];
  const rotated = await trustWith({ agent: retired, log: retired }, added);
  const ledger = await AppendOnlyEventArchive.open(server.storage, {
    key: logKey,
    previousKeys: [keys.log.publicKey],
  });
  const restarted = await world.server({ log: { ledger }, trust: rotated });
  await world.agent(await world.grant(['mcp.echo']), { signer: agentKey }).call(restarted, 'echo');
  await ledger.close();

  const source = (await server.unsealed()).source();
  const later = { notAfter: world.clock() + 10 };
  for (const log of [retired, { compromised: true }]) {
    const result = await audit(
      source,
      { heldReceipts: world.receipts },
      await trustWith({ agent: retired, user: later, server: later, log }, added),
    );
    expect(result).toMatchObject({ status: 'verified', findings: [], counts: { allowed: 2 } });
    expect(codesOf(result.restsOn)).toContain('RETIRED_KEYS');
  }
});

test('a crash leaves an unknown outcome and an unsealed tail, and a restart repairs and seals them', async () => {
  const world = createWorld();
  const server = await world.server();
  const agent = world.agent(await world.grant(['mcp.echo', 'mcp.hang']));
  await agent.call(server, 'echo');
  await server.ledger.checkpoint();
  agent.call(server, 'hang').catch(() => {});
  await vi.waitFor(async () => expect((await server.unsealed()).lines).toHaveLength(8), { timeout: 30_000 });
  const { text, checkpoints } = await server.unsealed();
  const torn = `${text}{"actor": "ag`;

  const crashed = await audit(sourceOf(torn, checkpoints), { heldReceipts: world.receipts });
  expect(crashed.status).toBe('unsealed');
  expect(crashed.findings).toMatchObject([
    { code: 'AUDIT_UNSEALED_TAIL', line: 7 },
    { code: 'LEDGER_OUTCOME_UNKNOWN', line: 8 },
    { code: 'LEDGER_TORN_TAIL', line: 9 },
  ]);
  const undated = await audit(
    sourceOf(torn, checkpoints),
    {},
    await trustWith({ agent: { notAfter: world.clock() + 1 } }),
  );
  expect(undated.findings).toContainEqual(
    expect.objectContaining({ code: 'AUDIT_RETIRED_KEY_UNDATED', line: 7 }),
  );

  const storage = new MemoryStorage(new TextEncoder().encode(torn));
  await (await AppendOnlyEventArchive.open(storage, { key: keys.log, origin: 'log' })).close();
  const repaired = await audit((await Copy.of(storage, 'log')).source());
  expect(repaired.status).toBe('verified');
  expect(codesOf(repaired.findings)).toEqual(['LEDGER_OUTCOME_UNKNOWN', 'AUDIT_REPAIRED']);
});

test('observe mode has a verdict of its own', async () => {
  const world = createWorld();
  const server = await world.server({ mode: 'observe' });
  const agent = world.agent(
    await world.grant(['mcp.echo', 'mcp.send'], {
      limits: { max_calls: 2 },
      oversight: { requires_approval_for: ['mcp.send'] },
    }),
  );
  for (const tool of ['delete', 'send', 'echo', 'echo', 'echo']) await agent.call(server, tool);
  const result = await audit((await server.copy()).source(), { heldReceipts: world.receipts });
  expect(result).toMatchObject({ status: 'unenforced', counts: { errors: 0, allowed: 2, unenforced: 3 } });
  expect(result.findings.map(({ cause }) => cause)).toEqual([
    'ACT_ACTION_NOT_GRANTED',
    'MCP_APPROVAL_PENDING',
    'MCP_BUDGET_SPENT',
  ]);
});

test('replicas that race for one budget verify, together and apart', async () => {
  const world = createWorld();
  const store = new MemoryStore();
  // The first replica's ledger is slow, so that its order differs from the store's.
  const log = await world.openLedger('log');
  let writes = 0;
  const appendGroup = async (events) => {
    await new Promise((resolve) => setTimeout(resolve, (writes++ * 7) % 5));
    return log.ledger.appendGroup(events);
  };
  const replicas = [
    await world.server({ store, log: { ...log, ledger: { origin: 'log', appendGroup } } }),
    await world.server({ store, origin: 'log2' }),
  ];
  const root = await world.grant(['mcp.echo'], {
    maxDepth: 1,
    limits: { max_calls: 25, rate: { calls: 10, seconds: 5 } },
  });
  await Promise.all(
    Array.from({ length: 8 }, async (_, index) => {
      const agent = world.agent(await world.delegate(root));
      for (let round = 0; round < 8; round++) {
        if (index === 0) world.time.now += 3;
        if (index === 1 && round === 6) await replicas[0].revoke(root);
        await agent.call(replicas[(index + round) % 2], 'echo');
      }
    }),
  );
  const sources = await Promise.all(replicas.map(async (replica) => (await replica.copy()).source()));
  const together = await audit(sources, { heldReceipts: world.receipts });
  expect(together).toMatchObject({ status: 'verified', counts: { calls: 64, mandates: 9 } });
  expect(together.counts.refused).toBeGreaterThan(38);
  expect(codesOf(together.unchecked)).toEqual([]);
  const apart = await audit(sources[1]);
  expect(apart.status).toBe('verified');
  expect(codesOf(apart.unchecked)).toContain('PREDECESSORS');
});

test("a gateway's calls, and the guard's facts, are named as assumptions", async () => {
  const world = createWorld();
  const server = await world.server({ facts: () => ({ pathsStayInside: true }) });
  const mandate = (await world.grant([READ_DOCS])).token;
  const connection = server.guard.connect({ mandate, signer: keys.agent, toClient() {}, toServer() {} });
  const params = { name: 'read', arguments: { path: '/docs/a' } };
  await connection.fromClient(JSON.stringify({ jsonrpc: '2.0', id: 1, method: 'tools/call', params }));
  await connection.close();
  await server.handle(new Request('https://mcp.test/mcp'));
  await server.guard.close();
  const result = await audit((await server.copy()).source({ readRequest: server.readRequest }), {
    run: true,
  });
  expect(result).toMatchObject({
    status: 'verified',
    counts: { rejections: 1 },
    run: { calls: [{ gateway: true, outcome: 'interrupted' }] },
  });
  expect(codesOf(result.restsOn)).toEqual(['GUARD_RECORDS', 'GUARD_FACTS', 'GATEWAY']);
});

test('the poc profile verifies', async () => {
  const world = createWorld();
  const server = await world.server({ profiles: ['poc'], publicUrl: 'https://mcp.test/mcp' });
  const agent = world.agent(await world.grant(['mcp.echo']), { profile: 'poc' });
  await Promise.all([1, 2, 3].map(() => agent.call(server, 'echo')));
  await agent.call(server, 'echo');
  expect(await audit((await server.copy()).source())).toMatchObject({
    status: 'verified',
    findings: [],
    counts: { allowed: 4 },
  });
});

test("a workload's key counts only through a trust domain that the auditor lists", async () => {
  const world = createWorld();
  const [domainKey, signer] = [await generateKey('ES256'), await generateKey('ES256')];
  const trusted = await trustWith({}, [{ owner: 'example.org', key: domainKey.publicKey }], {
    trustDomains: ['example.org'],
  });
  const sub = 'wimse://example.org/agent';
  const { token: wit } = await issueWit({ sub, key: signer.publicKey, lifetime: 600 }, domainKey, {
    now: world.clock(),
  });
  const server = await world.server({ trust: trusted });
  await world.agent(await world.grant(['mcp.echo'], { sub }), { signer, wit }).call(server, 'echo');
  const source = (await server.copy()).source();
  expect(await audit(source, {}, trusted)).toMatchObject({ status: 'verified', counts: { allowed: 1 } });
  expect(codesOf(errorsOf(await audit(source)))).toEqual(['AUDIT_ECT_INVALID']);
});

test('a plain archive is intact and never simply verified, unless a trusted key sealed it', async () => {
  const { ledger, unsealed } = await createWorld().openLedger('log', {});
  await ledger.appendGroup(entryEvents({ actor: 'bot', tool_name: 'mcp.search', metadata: { query: 'x' } }));
  const plain = await unsealed();
  const result = await audit(plain.source(), { run: true });
  expect(result).toMatchObject({
    status: 'unsealed',
    findings: [{ code: 'AUDIT_UNSEALED', severity: 'notice' }],
    run: { plainCalls: [{ actor: 'bot', lineage: ['mcp.search'], state: 'succeeded' }] },
  });
  expect(codesOf(result.unchecked)).toEqual(['COMPLETENESS', 'PLAIN_CALLS']);
  expect((await audit(plain.source({ origin: 'log' }))).status).toBe('failed');
  expect((await audit((await plain.rewritten()).source())).status).toBe('verified');
});

test("a guard's unsealed ledger passes only on request, and still says so", async () => {
  const { text } = (await story()).ledger;
  expect((await audit(sourceOf(text))).status).toBe('failed');
  expect((await audit(sourceOf(text), { seal: 'unchecked' })).status).toBe('unsealed');
});

test('lines are counted as saved, from bytes in any pieces, with progress', async () => {
  const { ledger } = await story();
  const bytes = new TextEncoder().encode(`\r\n${ledger.text.replaceAll('\n', '\r\n\r\n')}`);
  async function* readArchive() {
    const buffer = new Uint8Array(97);
    for (let start = 0; start < bytes.length; start += buffer.length) {
      const piece = bytes.subarray(start, start + buffer.length);
      buffer.set(piece);
      yield buffer.subarray(0, piece.length);
    }
  }
  const onProgress = vi.fn();
  const [first] = splitCheckpoints(ledger.checkpoints);
  const result = await audit(ledger.source({ readArchive, readCheckpoints: () => first }), { onProgress });
  expect(result.findings).toMatchObject([{ code: 'AUDIT_UNSEALED_TAIL', line: 2 }]);
  expect(onProgress).toHaveBeenLastCalledWith({
    source: 0,
    bytes: bytes.length,
    events: ledger.lines.length,
  });
});

test('findings are capped and still counted', async () => {
  const result = await audit(
    (await story()).ledger.source(),
    { maxFindingsPerCode: 2 },
    await trustWith({ agent: { compromised: true } }),
  );
  expect(result.findings).toHaveLength(2);
  expect(result.counts.errors).toBe(12);
});

test.each([
  [[], trust, {}],
  [[sourceOf('')], { keys: trust.keys }, {}],
  [[sourceOf('')], undefined, {}],
  [[sourceOf('')], { ...trust, logs: 'log' }, {}],
  [[sourceOf('')], { ...trust, keyring: undefined }, {}],
  [[sourceOf('')], trust, { maxFindingsPerCode: 0 }],
  [[sourceOf('')], trust, { maxChainDepth: Number.NaN }],
  [[sourceOf('')], trust, { maxTokenBytes: '1' }],
  [[sourceOf('')], trust, { maxLineBytes: 0 }],
])('refuses unusable arguments (%#)', async (sources, trusted, options) => {
  await expect(verifyEvidence(sources, trusted, options)).rejects.toMatchObject({ code: 'AUDIT_OPTIONS' });
});

test.each([1, 65_536])(
  'a ledger saved with a byte order mark and CRLF verifies, read %i bytes at a time',
  async (size) => {
    const { ledger } = await story();
    const saved = (text) => `\ufeff${text.replaceAll('\n', '\r\n')}`;
    const bytes = new TextEncoder().encode(saved(ledger.text));
    const readArchive = () =>
      Array.from({ length: Math.ceil(bytes.length / size) }, (_, index) =>
        bytes.subarray(index * size, (index + 1) * size),
      );
    const source = ledger.source({ readArchive, readCheckpoints: () => saved(ledger.checkpoints) });
    expect(await audit(source)).toEqual(await audit(ledger.source()));
  },
);
