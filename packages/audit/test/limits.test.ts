// What spans calls, stores and servers: budgets, rates, rounds, denials, revocations, identities and records.
import { digest } from '@actect/core';
import { renewalOf } from '@actect/guard/internal';
import { eraseKeptRequests, MemoryStore } from '@actect/mcp-bind';
import { expect, test } from 'vitest';
import { exportBundle } from '../src/index.js';
import {
  allow,
  audit,
  callOf,
  codesOf,
  createWorld,
  errorsOf,
  evidenceOf,
  sourceOf,
  without,
} from './world.js';

const findingsOf = async (...ledgers) => {
  const { findings } = await audit(ledgers.map((ledger) => ledger.source()));
  return findings.map(({ severity, code }) => `${severity} ${code}`);
};
const CHARGED = { charged: [{ hop: 0 }] };

test("children share their parent's budget", async () => {
  const world = createWorld();
  const server = await world.server();
  const root = await world.grant(['mcp.echo'], { maxDepth: 1, limits: { max_calls: 2 } });
  for (let child = 0; child < 3; child++) await world.agent(await world.delegate(root)).call(server, 'echo');
  const ledger = await server.copy();
  expect(await findingsOf(ledger)).toEqual([]);
  const cheated = await ledger.rewritten((events) =>
    allow(events, 2, { charged: evidenceOf(events, 'decision').charged }),
  );
  expect(await findingsOf(cheated)).toEqual(['error AUDIT_OVER_BUDGET']);
});

test.each([
  ['in order', {}],
  ['under an invented store', { store: 'fresh' }],
  ['under an invented order, after a much later call', { order: 99 }],
])('a call past the rate is caught %s', async (_name, claimed) => {
  const world = createWorld();
  const server = await world.server();
  const mandate = await world.grant(['mcp.echo'], { limits: { rate: { calls: 2, seconds: 60 } } });
  for (const wait of [0, 1, 1, 200]) {
    world.time.now += wait;
    await world.agent(mandate).call(server, 'echo');
  }
  const ledger = await server.copy();
  expect(await findingsOf(ledger)).toEqual([]);
  const cheated = await ledger.rewritten((events) => allow(events, 2, { ...CHARGED, ...claimed }));
  expect(errorsOf(await audit(cheated.source()))).toMatchObject([
    { code: 'AUDIT_OVER_BUDGET', line: ledger.lineOf('decision', 2) },
  ]);
});

test.each([
  ['server', 'error AUDIT_OVER_BUDGET', 'error AUDIT_RAN_REVOKED'],
  ['other', 'notice AUDIT_BUDGET_SPLIT', 'notice AUDIT_REVOCATION_UNSHARED'],
])('a second store under the name %s', async (audience, overBudget, afterRevocation) => {
  const world = createWorld();
  const servers = [await world.server(), await world.server({ audience, origin: 'log2' })];
  const both = async () => findingsOf(await servers[0].copy(), await servers[1].copy());
  const agent = world.agent(await world.grant(['mcp.echo'], { limits: { max_calls: 1 } }));
  for (const server of servers) await agent.call(server, 'echo');
  expect(await both()).toEqual([overBudget]);

  const revoked = await world.grant(['mcp.echo']);
  await servers[0].revoke(revoked);
  world.time.now += 31;
  await world.agent(revoked).call(servers[1], 'echo');
  expect(await both()).toEqual([overBudget, afterRevocation]);
});

test('servers that share a store answer for one budget', async () => {
  const world = createWorld();
  const store = new MemoryStore();
  const servers = [
    await world.server({ store }),
    await world.server({ store, audience: 'other', origin: 'log2' }),
  ];
  const agent = world.agent(await world.grant(['mcp.echo'], { limits: { max_calls: 1 } }));
  for (const server of servers) await agent.call(server, 'echo');
  const cheated = await (await servers[1].copy()).rewritten((events) => allow(events, 0, CHARGED));
  expect(await findingsOf(await servers[0].copy(), cheated)).toEqual(['error AUDIT_OVER_BUDGET']);
});

test.each([
  [0, 'notice AUDIT_IN_FLIGHT'],
  [31, 'error AUDIT_RAN_REVOKED'],
])("an earlier order excuses a call %i s after an ancestor's revocation: %s", async (wait, finding) => {
  const world = createWorld();
  const server = await world.server();
  const root = await world.grant(['mcp.echo'], { maxDepth: 1 });
  await server.revoke(root);
  world.time.now += wait;
  await world.agent(await world.delegate(root)).call(server, 'echo');
  const cheated = await (await server.copy()).rewritten((events) => allow(events, 0, { order: 0 }));
  expect(await findingsOf(cheated)).toEqual([finding]);
});

test('a refusal shows that the guard knew of a revocation that it has dropped', async () => {
  const world = createWorld();
  const server = await world.server();
  const mandate = await world.grant(['mcp.echo']);
  await server.revoke(mandate);
  for (const _ of [1, 2]) await world.agent(mandate).call(server, 'echo');
  const cheated = await (await server.copy()).rewritten((events) => {
    allow(events, 1);
    return without(events, callOf(events, 'revocation', 0));
  });
  expect(await findingsOf(cheated)).toEqual(['error AUDIT_RAN_REVOKED']);
});

test.each([
  ['the denial', 1, 0, 'error AUDIT_RAN_DENIED'],
  ['the approval that it replaced', 0, 31, 'error AUDIT_RAN_DENIED'],
  ['the same, at once', 0, 0, 'notice AUDIT_IN_FLIGHT'],
])('a denied call that ran on %s', async (_name, answer, wait, finding) => {
  const world = createWorld();
  const server = await world.server();
  const agent = world.agent(
    await world.grant(['mcp.send'], { oversight: { requires_approval_for: ['mcp.send'] } }),
  );
  await agent.call(server, 'send');
  await server.answer(false, 'reviewer', await server.answer());
  world.time.now += wait;
  await agent.call(server, 'send');
  const ledger = await server.copy();
  expect(await findingsOf(ledger)).toEqual([]);
  const cheated = await ledger.rewritten((events) =>
    allow(events, 1, { approval: digest(evidenceOf(events, 'approval', answer).token) }),
  );
  expect(await findingsOf(cheated)).toEqual([finding]);
});

test('an earlier round is good for one later round, with the same arguments', async () => {
  const world = createWorld();
  const server = await world.server();
  const agent = world.agent(await world.grant(['mcp.ask'], { limits: { max_calls: 1 } }));
  await agent.call(server, 'ask', { n: 1 });
  for (const n of [2, 1, 1]) await agent.call(server, 'ask', { n }, { requestState: 'state' });
  const ledger = await server.copy();
  expect(await findingsOf(ledger)).toEqual([]);
  for (const index of [1, 3]) {
    const cheated = await ledger.rewritten((events) =>
      allow(events, index, { continues: evidenceOf(events, 'decision', 2).continues }),
    );
    const result = await audit(cheated.source({ readRequest: server.readRequest }));
    expect(errorsOf(result)).toMatchObject([
      { code: 'AUDIT_CONTINUATION_INVALID', line: ledger.lineOf('decision', index) },
    ]);
  }
});

test('two mandates under one id are an error only if calls ran under both', async () => {
  const world = createWorld();
  const server = await world.server();
  const jti = crypto.randomUUID();
  for (const purpose of ['one', 'two'])
    await world.agent(await world.grant(['mcp.echo'], { jti, task: { purpose } })).call(server, 'echo');
  const ledger = await server.copy();
  expect(await findingsOf(ledger)).toEqual(['notice AUDIT_MANDATE_CONFLICT']);
  expect(await findingsOf(await ledger.rewritten((events) => allow(events, 1)))).toEqual([
    'error AUDIT_MANDATE_CONFLICT',
  ]);
});

test("a child that takes the id of someone else's mandate leaves that one's audit alone", async () => {
  const world = createWorld();
  const server = await world.server();
  const victim = await world.grant(['mcp.echo'], { limits: { max_calls: 1 } });
  const root = await world.grant(['mcp.echo'], { sub: 'mallory', maxDepth: 1 });
  const child = await world.delegate(root, { jti: victim.claims.jti, limits: { max_calls: 1 } });
  await world.agent(child).call(server, 'echo');
  await server.revoke(child);
  await world.agent(victim).call(server, 'echo');
  expect(await audit((await server.copy()).source())).toMatchObject({ findings: [], counts: { allowed: 2 } });
});

test('a call backdated into an expired mandate is dated by the entries before it', async () => {
  const world = createWorld();
  const server = await world.server();
  const [short, long] = [await world.grant(['mcp.echo'], { lifetime: 60 }), await world.grant(['mcp.echo'])];
  world.time.now += 1000;
  await world.agent(long).call(server, 'echo');
  world.time.now -= 1000;
  await world.agent(long).call(server, 'echo');
  expect(await findingsOf(await server.copy())).toEqual(['notice AUDIT_TIME_REVERSED']);
  await world.agent(short).call(server, 'echo');
  expect(await findingsOf(await server.copy())).toEqual([
    'error AUDIT_BACKDATED',
    'notice AUDIT_TIME_REVERSED',
  ]);
});

test('a reused order and an unfounded refusal are noticed', async () => {
  const world = createWorld();
  const server = await world.server();
  const mandate = await world.grant(['mcp.echo'], { limits: { max_calls: 1 } });
  for (const _ of [1, 2]) await world.agent(mandate).call(server, 'echo');
  const odd = await (await server.copy()).rewritten((events) => {
    const { order } = evidenceOf(events, 'decision');
    Object.assign(evidenceOf(events, 'decision', 1), { order, refusal: { code: 'ACT_ACTION_NOT_GRANTED' } });
  });
  expect(await findingsOf(odd)).toEqual(['notice AUDIT_REFUSAL_UNFOUNDED', 'notice AUDIT_ORDER_REUSED']);
});

test('a budget that withheld arguments choose is not checked, and is once they are given', async () => {
  const world = createWorld();
  const server = await world.server();
  const once = (to) => ({ action: 'mcp.send', constraints: { max_calls: 1, args: { to: { equals: to } } } });
  const agent = world.agent(await world.grant([once('a'), once('b')]));
  for (const to of ['a', 'b', 'b']) await agent.call(server, 'send', { to });
  const cheated = await (await server.copy()).rewritten((events) =>
    allow(events, 2, { charged: evidenceOf(events, 'decision', 1).charged }),
  );
  expect((await audit(cheated.source())).unchecked).toContainEqual(
    expect.objectContaining({ code: 'CAPABILITY_BUDGETS', count: 3 }),
  );
  expect(codesOf(errorsOf(await audit(cheated.source({ readRequest: server.readRequest }))))).toEqual([
    'AUDIT_OVER_BUDGET',
  ]);
});

test.each([
  ['a chain', [[], ['a']], 0, []],
  ['a predecessor elsewhere', [['elsewhere'], []], 0, []],
  ['a cycle', [['b'], ['a']], 0, ['ACT_CYCLE', 'ACT_CYCLE']],
  ['a predecessor that came later', [['b'], []], 400, ['ACT_PREDECESSOR_ORDER']],
  ['the same, within a correction of the clock', [['b'], []], 60, ['AUDIT_TIME_REVERSED']],
  ['a late record', [[], []], 5000, ['AUDIT_RECORD_LATE']],
])('records form a graph of their own: %s', async (_name, preds, wait, expected) => {
  const world = createWorld();
  const own = await world.openLedger('agent-log');
  const ids = { a: crypto.randomUUID(), b: crypto.randomUUID(), elsewhere: crypto.randomUUID() };
  const mandates = [await world.grant([], { jti: ids.a }), await world.grant([], { jti: ids.b })];
  for (const [index, mandate] of mandates.entries()) {
    await world
      .agent(mandate, { ledger: own.ledger })
      .signer.finish({ pred: preds[index].map((name) => ids[name]) });
    world.time.now += wait;
  }
  const { findings, unchecked } = await audit((await own.copy()).source());
  expect(findings.map(({ cause, code }) => cause ?? code)).toEqual(expected);
  expect(codesOf(unchecked).includes('PREDECESSORS')).toBe(preds.flat().includes('elsewhere'));
});

test('a mandate has one record', async () => {
  const world = createWorld();
  const own = await world.openLedger('agent-log');
  const { signer } = world.agent(await world.grant([]), { ledger: own.ledger });
  for (const status of ['completed', 'failed']) await signer.finish({ status });
  expect(errorsOf(await audit((await own.copy()).source()))).toMatchObject([
    { code: 'AUDIT_GRAPH', cause: 'ACT_DUPLICATE', line: 9 },
  ]);
});

test.each([
  ['ACT_EXPIRED', { time: 1_700_000_045 }],
  ['ACT_AUDIENCE', { audience: 'unchecked' }],
])('a mandate must hold for the time and the server of each call: %s', async (cause, claimed) => {
  const world = createWorld();
  const server = await world.server();
  await world.agent(await world.grant(['mcp.echo'], { lifetime: 10 })).call(server, 'echo');
  const cheated = await (await server.copy()).rewritten((events) => allow(events, 0, claimed));
  expect(errorsOf(await audit(cheated.source()))).toMatchObject([{ code: 'AUDIT_MANDATE_INVALID', cause }]);
});

test("an approval or a round may lie in another replica's ledger", async () => {
  const world = createWorld();
  const store = new MemoryStore();
  const replicas = await Promise.all(
    ['log', 'log2', 'agent-log'].map((origin) => world.server({ store, origin })),
  );
  const agent = world.agent(
    await world.grant(['mcp.ask'], { oversight: { requires_approval_for: ['mcp.ask'] } }),
  );
  await agent.call(replicas[0], 'ask');
  await replicas[1].answer();
  await agent.call(replicas[0], 'ask');
  await agent.call(replicas[2], 'ask', {}, { requestState: 'state' });
  const ledgers = await Promise.all(replicas.map((replica) => replica.copy()));
  expect(await audit(ledgers.toReversed().map((ledger) => ledger.source()))).toMatchObject({
    findings: [],
    counts: { allowed: 2, approvals: 1 },
  });
  expect(codesOf((await audit(ledgers[1].source())).unchecked)).toContain('APPROVALS');
});

test('a revocation that is entered long after it was signed is noticed, and hides no refusal', async () => {
  const world = createWorld();
  const server = await world.server();
  const mandate = await world.grant(['mcp.echo']);
  await server.revoke(mandate);
  world.time.now += 100;
  for (const _ of [1, 2]) await world.agent(mandate).call(server, 'echo');
  const ledger = await server.copy();
  const postponed = { time: world.time.now, order: 99 };
  const moved = await ledger.rewritten((events) => {
    const revocation = callOf(events, 'revocation', 0);
    Object.assign(evidenceOf(events, 'revocation'), postponed);
    for (const index of [0, 1]) allow(events, index);
    return [...without(events, revocation), ...revocation];
  });
  expect(await findingsOf(moved)).toEqual(Array(2).fill('notice AUDIT_REVOCATION_UNSHARED'));
  const masking = await ledger.rewritten((events) => {
    Object.assign(evidenceOf(events, 'revocation'), postponed);
    allow(events, 1);
  });
  expect(await findingsOf(masking)).toEqual(['error AUDIT_RAN_REVOKED']);
});

test("erasing withdraws a mandate's waiting calls, frees their quota, and leaves the ledger sound", async () => {
  const world = createWorld();
  const server = await world.server({ quotas: { maxPending: 1 }, keepRequestsFor: undefined });
  const ask = () => world.grant(['mcp.send'], { oversight: { requires_approval_for: ['mcp.send'] } });
  const [mandate, other] = [await ask(), await ask()];
  await world.agent(mandate).call(server, 'send', { to: 'secret' });
  await world.agent(other).call(server, 'send', { to: 'kept' });
  const erase = (options) => eraseKeptRequests(server.store, { now: world.clock(), ...options });
  expect([await erase({ before: world.clock() }), await erase({ mandate: mandate.claims })]).toEqual([0, 1]);
  await world.agent(mandate).call(server, 'send', { to: 'next' });
  expect((await server.overseer.pending()).map((call) => call.arguments.to)).toEqual(['kept', 'next']);
  expect(await findingsOf(await server.copy())).toEqual([]);
});

test('revoking a renewal ends the mandate that it renews, in a ledger and in that mandate’s bundle', async () => {
  const world = createWorld();
  const server = await world.server();
  const old = await world.grant(['mcp.echo']);
  await server.revoke(
    await world.grant(['mcp.echo'], { extensions: renewalOf(old.claims, world.clock()).extensions }),
  );
  world.time.now += 400;
  await world.agent(old).call(server, 'echo');
  const honest = await server.copy();
  expect(await findingsOf(honest)).toEqual([]);

  const cheated = await honest.rewritten((events) => allow(events, 0));
  expect(await findingsOf(cheated)).toEqual(['error AUDIT_RAN_REVOKED']);
  const { lines } = await exportBundle(cheated.source(), { mandate: old.claims });
  expect(codesOf(errorsOf(await audit(sourceOf(lines.join('')))))).toEqual(['AUDIT_RAN_REVOKED']);
});

test('a guard that ran the renewal of a mandate that it knew to be revoked is found out', async () => {
  const world = createWorld();
  const server = await world.server();
  const old = await world.grant(['mcp.echo']);
  await server.revoke(old);
  world.time.now += 60;
  await world
    .agent(await world.grant(['mcp.echo'], { extensions: renewalOf(old.claims, world.clock()).extensions }))
    .call(server, 'echo');
  expect(await findingsOf(await (await server.copy()).rewritten((events) => allow(events, 0)))).toEqual([
    'error AUDIT_RAN_REVOKED',
  ]);
});
