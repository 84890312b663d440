// Clocks that are corrected while honest parties work, and dates that no correction explains.
import { expect, test } from 'vitest';
import { full } from '../../../test/full.js';
import {
  allow,
  audit,
  callOf,
  codesOf,
  createWorld,
  errorsOf,
  evidenceOf,
  keys,
  trustWith,
  without,
} from './world.js';

const linesOf = ({ findings }) => findings.map(({ severity, code, line }) => `${severity} ${code} ${line}`);

async function callsAt(offsets, more = {}) {
  const world = createWorld();
  const server = await world.server();
  const mandate = await world.grant(['mcp.echo'], { lifetime: 86_400, ...more });
  const agent = world.agent(mandate);
  const start = world.time.now;
  for (const offset of offsets) {
    world.time.now = start + offset;
    await agent.call(server, 'echo');
  }
  return { world, server, mandate, start };
}

test.each([45, 300])('a clock that was %i s fast leaves one notice', async (error) => {
  const ledger = await (await callsAt([error, 0, 1])).server.copy();
  const result = await audit(ledger.source());
  expect(result.status).toBe('verified');
  expect(linesOf(result)).toEqual([`notice AUDIT_TIME_REVERSED ${ledger.lineOf('decision', 1)}`]);
});

test('after hours of error, each finding names the clock and the lines', async () => {
  const { world, server, mandate } = await callsAt([0, 1, 7200, 2], {
    limits: { rate: { calls: 2, seconds: 60 } },
  });
  await server.revoke(mandate);
  const ledger = await server.copy();
  const [fast, next] = [ledger.lineOf('decision', 2), ledger.lineOf('decision', 3)];
  const errors = errorsOf(await audit(ledger.source(), { now: world.clock() }));
  const step = (line) =>
    expect.stringContaining(`by 7198 s from line ${fast} to line ${line}: a clock was set back`);
  expect(errors).toMatchObject([
    { code: 'AUDIT_RAN_REVOKED', line: fast, message: step(ledger.lineOf('revocation')) },
    { code: 'AUDIT_GRAPH', cause: 'ECT_PREDECESSOR_ORDER', line: next, message: step(next) },
    { code: 'AUDIT_OVER_BUDGET', line: next, message: step(next) },
  ]);
});

test('steps back do not excuse calls past a rate that is longer than they are', async () => {
  const { server } = await callsAt([0, 200, 100, 7200], { limits: { rate: { calls: 2, seconds: 3600 } } });
  const cheated = await (await server.copy()).rewritten((events) => {
    allow(events, 2, { charged: [{ hop: 0 }], store: 'fresh', order: 99 });
  });
  expect(codesOf(errorsOf(await audit(cheated.source())))).toContain('AUDIT_OVER_BUDGET');
});

test('a revocation that is moved behind a call is excused only within a correction', async () => {
  for (const [wait, finding] of [
    [200, 'notice AUDIT_TIME_REVERSED'],
    [400, 'error AUDIT_RAN_REVOKED'],
  ]) {
    const { world, server, mandate } = await callsAt([]);
    await server.revoke(mandate);
    world.time.now += wait;
    await world.agent(mandate).call(server, 'echo');
    const ledger = await (await server.copy()).rewritten((events) => {
      const revocation = callOf(events, 'revocation', 0);
      allow(events, 0, { order: 0 });
      return [...without(events, revocation), ...revocation];
    });
    expect(linesOf(await audit(ledger.source()))).toContain(`${finding} ${ledger.lineOf('decision')}`);
  }
});

test('a key counts past its retirement only as far as its noted use, and one correction', async () => {
  const { server, start } = await callsAt([200, 400]);
  const ledger = await server.copy();
  const refused = async (use) => {
    const trust = await trustWith({ agent: { notAfter: start, ...use } });
    return errorsOf(await audit(ledger.source(), {}, trust)).map(({ line }) => line);
  };
  const [first, second] = [0, 1].map((index) => ledger.lineOf('decision', index));
  expect(await refused({})).toEqual([first, second]);
  expect(await refused({ usedUntil: start + 100 })).toEqual([first, second]);
  expect(await refused({ usedUntil: start + 200 })).toEqual([second]);
  expect(await refused({ usedUntil: start + 400 })).toEqual([second]);
});

test("an agent's entry may be a correction away from its token, and no more", async () => {
  const world = createWorld();
  const own = await world.openLedger('agent-log');
  await world
    .agent(await world.grant(['mcp.echo']), { ledger: own.ledger })
    .call(await world.server(), 'echo');
  const statusAfter = async (seconds) => {
    const moved = await (await own.copy()).rewritten((events) => {
      evidenceOf(events, 'ect').time += seconds;
    });
    return (await audit(moved.source())).status;
  };
  for (const seconds of [-300, 300]) expect(await statusAfter(seconds)).toBe('verified');
  for (const seconds of [-400, 400]) expect(await statusAfter(seconds)).toBe('failed');
});

/** A linear congruential generator, so that a seed names a run. */
function randomFrom(seed) {
  let state = Math.imul(seed, 0x9e3779b1);
  return (bound) => {
    state = (Math.imul(state, 1664525) + 1013904223) >>> 0;
    return Math.floor((state / 2 ** 32) * bound);
  };
}

/**
 * Honest work under clocks that may be corrected at any reading, and so also in the middle of a call. Their errors
 * stay within 300 s of each other. Mostly all parties share one, since otherwise the guard refuses most calls.
 */
async function honestRun(seed) {
  const random = randomFrom(seed);
  const pick = (list) => list[random(list.length)];
  const world = createWorld();
  const least = -random(301);
  const errors = { agent: 0, guard: 0, user: 0 };
  let trueTime = world.time.now;
  const read = (side) => {
    if (random(14) === 0) {
      const error = least + pick([0, 300, random(301)]);
      for (const name of random(6) ? Object.keys(errors) : [side]) errors[name] = error;
    }
    return trueTime + errors[side];
  };
  Object.defineProperty(world.time, 'now', { get: () => read('user') });

  const first = await world.server({ clock: () => read('guard') });
  const replica = await world.server({ clock: () => read('guard'), store: first.store, origin: 'log2' });
  const servers = seed % 2 ? [first] : [first, replica];
  const own = await world.openLedger('agent-log');
  const agents = [];
  const hire = (mandate) =>
    agents.push({ mandate, ...world.agent(mandate, { clock: () => read('agent'), ledger: own.ledger }) });
  const grant = async () =>
    hire(
      await world.grant(
        ['mcp.echo', 'mcp.send', { action: 'mcp.tick', constraints: { rate: { calls: 2, seconds: 60 } } }],
        { lifetime: pick([200, 3600]), oversight: { requires_approval_for: ['mcp.send'] }, maxDepth: 1 },
      ),
    );
  const call = (tool, times) => async (agent) => {
    for (let count = 0; count < times; count++) await agent.call(pick(servers), tool);
  };
  const steps = [
    grant,
    async ({ mandate }) => hire(await world.delegate(mandate)),
    call('echo', 2),
    call('tick', 4),
    call('tick', 4),
    async (agent) => {
      await call('send', 1)(agent);
      const [pending] = await first.overseer.pending();
      if (pending) await first.answer(random(4) > 0, 'user', pending);
      await call('send', 1)(agent);
    },
    ({ mandate }) => pick(servers).revoke(mandate),
  ];
  // A party whose clock is out is refused now and then. Anything else is a fault.
  const attempt = (work) => work.catch((error) => expect(error.code).toMatch(/^(ACT|MCP)_/));
  await grant();
  for (let count = 0; count < 16; count++) {
    trueTime += pick([0, 0, 1, 5, 40]);
    await attempt(pick(steps)(pick(agents.slice(-2))));
  }
  for (const { signer } of agents) await attempt(signer.finish());
  const ledgers = await Promise.all([...servers, own].map((party) => party.copy()));
  const sources = ledgers.filter(({ text }) => text !== '').map((ledger) => ledger.source());
  // Last, every key is retired by a clock that may just have been set back, as the command does it.
  const dates = ledgers.flatMap(({ events }) => events.map(({ metadata }) => metadata.actect?.time ?? 0));
  const retirement = { notAfter: read('user'), usedUntil: Math.max(...dates) };
  const trust = await trustWith(Object.fromEntries(Object.keys(keys).map((kid) => [kid, retirement])));
  return audit(sources, { heldReceipts: world.receipts }, seed % 3 ? undefined : trust);
}

test('honest runs stay verified, however their clocks are corrected', { timeout: 600_000 }, async () => {
  const seen = { allowed: 0, approvals: 0, revocations: 0, records: 0, notices: 0 };
  for (let seed = 1; seed <= (full ? 400 : 12); seed++) {
    const result = await honestRun(seed);
    expect([result.status, ...errorsOf(result)], `seed ${seed}`).toEqual(['verified']);
    for (const name of Object.keys(seen)) seen[name] += result.counts[name];
  }
  for (const [name, count] of Object.entries(seen)) expect(count, name).toBeGreaterThan(3);
});
