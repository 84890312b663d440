import { didKeySigner, issueMandate } from '@actect/act';
import { generateKey, signJws } from '@actect/core';
import { addToTally, countLive } from '@actect/guard/internal';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { importTrust, MemoryStore, SESSION_ACTIONS, signApproval, signRevocation } from '../src/index.js';
import {
  codeOf,
  createWorld,
  ENDPOINT,
  evidenceIn,
  keyring,
  keys,
  openLedger,
  post,
  refusalIn,
  request,
  toolCall,
  trust,
  withNegatedS,
} from './world.js';

const constrained = (action, constraints) => ({ action, constraints });

async function codesOf(send, messages) {
  const codes = [];
  for (const message of messages) codes.push(codeOf(await send(message)));
  return codes;
}
const searches = (count) => Array.from({ length: count }, () => toolCall('search'));

describe('arguments', () => {
  const cap = [
    constrained('mcp.read', { args: { path: { subpath: '/p' } } }),
    constrained('mcp.read_many', { args: { paths: { each: { subpath: '/p' } } } }),
    constrained('mcp.move', { args: { source: { subpath: '/p' }, destination: { subpath: '/p' } } }),
    constrained('mcp.get', { args: { url: { url: 'https://ok.test' } } }),
  ];

  test.each([
    ['read', { path: '/p/a.txt' }, 'ran'],
    ['read', { path: '/p-evil/x' }, 'subpath'],
    ['read', { path: '/p/../q' }, 'subpath'],
    ['read', { path: 'a.txt' }, 'subpath'],
    ['read', { path: '~/x' }, 'subpath'],
    ['read', { path: '/p/a', Path: '/etc/passwd' }, 'args'],
    ['read', {}, 'args'],
    ['read_many', { paths: ['/p/a', '/q/b'] }, 'subpath'],
    ['move', { source: '/q/a', destination: '/p/a' }, 'subpath'],
    ['move', { source: '/p/a', destination: '/q/a' }, 'subpath'],
    ['get', { url: 'https://ok.test/a' }, 'ran'],
    ['get', { url: 'https://ok.test@evil.test' }, 'url'],
    ['get', { url: 'https://ok.test.evil.test' }, 'url'],
  ])('%s %j: %s', async (tool, args, rule) => {
    const world = await createWorld();
    const reply = await world.client(await world.grant(cap))(toolCall(tool, args));
    expect([refusalIn(reply)?.rule ?? 'ran', world.served.length]).toEqual([rule, rule === 'ran' ? 1 : 0]);
  });

  test('a refusal is a tool error that a model can act on', async () => {
    const world = await createWorld();
    const { result } = await world.client(await world.grant(cap))(toolCall('read', { path: 'a.txt' }));
    expect(result).toMatchObject({
      isError: true,
      content: [{ type: 'text', text: expect.stringContaining('absolute') }],
    });
  });

  test("constraints apply to a resource's URI", async () => {
    const world = await createWorld();
    const send = world.client(
      await world.grant([constrained(SESSION_ACTIONS.readResource, { args: { uri: { equals: 'a:1' } } })]),
    );
    expect(
      await codesOf(
        send,
        ['a:1', 'a:2'].map((uri) => request('resources/read', { uri })),
      ),
    ).toEqual(['ran', 'ACT_ARGUMENT_REFUSED']);
  });

  test('a child that is wider than its parent is not authenticated', async () => {
    const world = await createWorld();
    const [child, parent] = await world.delegate(await world.grant(cap, { maxDepth: 1 }));
    const wider = { ...child.claims, cap: [constrained('mcp.read', { args: { path: { subpath: '/' } } })] };
    const token = await signJws(JSON.stringify(wider), keys.agent, { typ: 'act+jwt' });
    await world.client([{ token, claims: wider }, parent])(toolCall('read', { path: '/p/a' }));
    expect([world.served.length, ...world.errors]).toEqual([0, 'ACT_WIDENS_CONSTRAINT']);
  });

  test.each([
    [{ pathsStayInside: true }, 'ran'],
    [{ pathsStayInside: false }, 'MCP_PATH_ESCAPES'],
    [{ guardFilesUntouched: false }, 'MCP_PATH_PROTECTED'],
  ])('the fact %o is recorded and decides', async (found, code) => {
    const queries = [];
    const world = await createWorld({ facts: (query) => (queries.push(query) ? found : {}) });
    expect(codeOf(await world.client(await world.grant(cap))(toolCall('read', { path: '/p/link' })))).toBe(
      code,
    );
    expect(queries).toMatchObject([{ paths: [{ path: '/p/link', root: '/p' }] }]);
    expect((await world.evidence('decision'))[0].facts).toEqual(found);
  });

  test('facts that cannot be found refuse the call', async () => {
    const world = await createWorld({ facts: () => Promise.reject(new Error('secret')) });
    const reply = await world.client(await world.grant(cap))(toolCall('read', { path: '/p/a' }));
    expect([codeOf(reply), world.served.length]).toEqual(['MCP_GUARD_FAILED', 0]);
    expect(JSON.stringify(reply)).not.toContain('secret');
  });
});

describe('budgets', () => {
  test('ten children of a mandate with five calls left make five calls in all', async () => {
    const world = await createWorld();
    const root = await world.grant(['mcp.search'], { maxDepth: 1, limits: { max_calls: 7 } });
    await codesOf(world.client(root), searches(2));
    const children = await Promise.all(Array.from({ length: 10 }, () => world.delegate(root)));
    const replies = await Promise.all(children.map((chain) => world.client(chain)(toolCall('search'))));
    expect(replies.map(refusalIn).filter(Boolean)).toEqual(
      Array(5).fill({ code: 'MCP_BUDGET_SPENT', hop: 0, rule: 'max_calls' }),
    );
    expect(world.served).toHaveLength(7);
  });

  test('plumbing, listing and refused calls spend nothing, and each capability counts for itself', async () => {
    const world = await createWorld();
    const send = world.client(
      await world.grant([constrained('mcp.search', { max_calls: 1 }), 'mcp.other'], {
        limits: { max_calls: 2 },
      }),
    );
    const messages = [
      request('ping'),
      request('tools/list'),
      toolCall('erase'),
      ...searches(2),
      toolCall('other'),
      toolCall('other'),
      request('ping'),
    ];
    expect(await codesOf(send, messages)).toEqual([
      'ran',
      'ran',
      'ACT_ACTION_NOT_GRANTED',
      'ran',
      'MCP_BUDGET_SPENT',
      'ran',
      'MCP_BUDGET_SPENT',
      'ran',
    ]);
  });

  test('a rate has room again once its window has passed', async () => {
    const world = await createWorld();
    const send = world.client(
      await world.grant([constrained('mcp.search', { rate: { calls: 2, seconds: 60 } })]),
    );
    expect(await codesOf(send, searches(3))).toEqual(['ran', 'ran', 'MCP_RATE_EXCEEDED']);
    world.time.offset = 45;
    expect(await codesOf(send, searches(1))).toEqual(['MCP_RATE_EXCEEDED']);
    world.time.offset = 62;
    expect(await codesOf(send, searches(1))).toEqual(['ran']);
  });

  test('no window ever holds more calls than the rate, and a tally stays small', () => {
    fc.assert(
      fc.property(
        fc.integer({ min: 1, max: 100 }),
        fc.integer({ min: 1, max: 900 }),
        fc.array(fc.nat(20), { size: 'large' }),
        (calls, seconds, gaps) => {
          const allowed = [];
          let tally = [];
          let now = 1000;
          for (const gap of gaps) {
            now += gap;
            if (countLive(tally, now) >= calls) continue;
            tally = addToTally(tally, now, seconds);
            allowed.push(now);
            expect(allowed.filter((time) => time >= now - seconds).length).toBeLessThanOrEqual(calls);
            expect(tally.length).toBeLessThanOrEqual(62);
          }
        },
      ),
    );
  });

  test('a mandate is still spent, or revoked, under the other form of its signature', async () => {
    const world = await createWorld();
    const mandate = await world.grant(['mcp.search'], { limits: { max_calls: 1 } });
    const send = world.client({ ...mandate, token: withNegatedS(mandate.token) });
    await world.client(mandate)(toolCall('search'));
    expect(codeOf(await send(toolCall('search')))).toBe('MCP_BUDGET_SPENT');
    await world.revoke(mandate);
    expect(codeOf(await send(request('ping')))).toBe('MCP_MANDATE_REVOKED');
  });

  test("a child that takes the jti of someone else's mandate has no effect on it", async () => {
    const world = await createWorld();
    const victim = await world.grant(['mcp.search'], { limits: { max_calls: 1 } });
    const own = await world.grant(['mcp.search'], { sub: 'mallory', maxDepth: 1 });
    const impostor = await world.delegate(own, { jti: victim.claims.jti, limits: { max_calls: 1 } });
    expect(codeOf(await world.client(impostor)(toolCall('search')))).toBe('ran');
    await world.revoke(impostor, 'mallory');
    expect(codeOf(await world.client(victim)(toolCall('search')))).toBe('ran');
  });

  test('a second payload under one identity is refused', async () => {
    const world = await createWorld();
    const first = await world.grant(['mcp.search']);
    await world.client(first)(toolCall('search'));
    const second = await world.grant(['mcp.erase'], { jti: first.claims.jti });
    expect(codeOf(await world.client(second)(toolCall('erase')))).toBe('MCP_MANDATE_CONFLICT');
  });
});

describe('revocation', () => {
  async function setUp() {
    const world = await createWorld();
    const root = await world.grant(['mcp.search'], { maxDepth: 2 });
    const child = await world.delegate(root);
    const grandchild = await world.delegate(child, { sub: 'mallory' });
    const standing = () =>
      Promise.all(
        [root, child, grandchild].map(async (chain) => codeOf(await world.client(chain)(toolCall('search')))),
      );
    return { world, root, child, standing };
  }

  test.each(['agent', 'user', 'operator'])(
    'by %s reaches descendants and spares ancestors',
    async (revoker) => {
      const { world, child, standing } = await setUp();
      await standing();
      await world.revoke(child, revoker);
      expect(await standing()).toEqual(['ran', 'MCP_MANDATE_REVOKED', 'MCP_MANDATE_REVOKED']);
      expect(await world.evidence('revocation')).toHaveLength(1);
    },
  );

  test('by anyone else, for another mandate, or unsigned, is refused', async () => {
    const { world, root, child, standing } = await setUp();
    await expect(world.revoke(root, 'agent')).rejects.toMatchObject({ code: 'MCP_REVOCATION_WRONG_REVOKER' });
    const submit = async (mandate, signer) =>
      world.overseer.submitRevocation(await signRevocation(mandate, signer, { iss: 'user' }), root.token);
    await expect(submit(child[0], keys.user)).rejects.toMatchObject({ code: 'MCP_REVOCATION_WRONG_MANDATE' });
    await expect(submit(root, keys.mallory)).rejects.toMatchObject({ code: 'MCP_REVOCATION_INVALID' });
    expect(await standing()).toEqual(['ran', 'ran', 'ran']);
  });
});

describe('approvals', () => {
  async function setUp(options = {}, more = {}) {
    const world = await createWorld(options);
    const mandate = await world.grant(['mcp.pay'], {
      lifetime: 7200,
      oversight: { requires_approval_for: ['mcp.pay'] },
      ...more,
    });
    const send = world.client(mandate);
    return {
      world,
      mandate,
      send,
      pay: async (amount = 5) => codeOf(await send(toolCall('pay', { amount }))),
    };
  }

  test.each(['user', 'reviewer'])(
    'given by %s minutes later, lets the same call run once',
    async (approver) => {
      const { world, send, pay } = await setUp();
      const { approvalId } = refusalIn(await send(toolCall('pay', { amount: 5 })));
      expect(refusalIn(await send(toolCall('pay', { amount: 5 }))).approvalId).toBe(approvalId);
      expect(await world.overseer.pending()).toMatchObject([
        { id: approvalId, subject: 'agent', action: 'mcp.pay', arguments: { amount: 5 } },
      ]);

      world.time.offset = 600;
      await world.answer(approver);
      expect(await pay(6)).toBe('MCP_APPROVAL_PENDING');
      expect((await Promise.all([pay(), pay(), pay()])).sort()).toEqual([
        'MCP_APPROVAL_PENDING',
        'MCP_APPROVAL_PENDING',
        'ran',
      ]);
      expect(world.served).toHaveLength(1);
    },
  );

  test('a used approval does not work on the next identical call', async () => {
    const { world, pay } = await setUp();
    await pay();
    await world.answer('user');
    await pay();
    await pay();
    const [{ token }] = await world.evidence('approval');
    await expect(world.overseer.submitApproval(token)).rejects.toMatchObject({
      code: 'MCP_APPROVAL_UNKNOWN',
    });
  });

  test('the pending request, captured and sent after the approval, is a replay', async () => {
    const { world, mandate } = await setUp();
    const captured = await world.sign(mandate, post(toolCall('pay', { amount: 5 })));
    await world.deliver(ENDPOINT, captured);
    await world.answer('user');
    await world.deliver(ENDPOINT, captured);
    expect([world.served.length, ...world.errors]).toEqual([0, 'MCP_REPLAY']);
  });

  test('the agent cannot approve, with its key, as a listed approver, or with a new did:key', async () => {
    const { world, pay } = await setUp({
      trust: await importTrust({ ...keyring.toJSON(), issuers: ['user'], approvers: ['agent'] }),
    });
    await pay();
    const [pending] = await world.overseer.pending();
    const fresh = didKeySigner(await generateKey('EdDSA'));
    for (const [iss, signer, code] of [
      ['agent', keys.agent, 'MCP_APPROVAL_WRONG_APPROVER'],
      [fresh.did, fresh, 'MCP_APPROVAL_WRONG_APPROVER'],
      ['user', keys.agent, 'MCP_APPROVAL_INVALID'],
    ]) {
      await expect(
        world.overseer.submitApproval(await signApproval(pending, signer, { iss, approved: true })),
      ).rejects.toMatchObject({ code });
    }
    expect(await pay()).toBe('MCP_APPROVAL_PENDING');
  });

  test.each([{ arguments: { amount: 6 } }, { action: 'mcp.other' }, { audience: 'other' }])(
    'an approval of %o is for another call',
    async (change) => {
      const { world, pay } = await setUp();
      await pay();
      const { token } = await signApproval({ ...(await world.overseer.pending())[0], ...change }, keys.user, {
        iss: 'user',
        approved: true,
      });
      await expect(world.overseer.submitApproval(token)).rejects.toMatchObject({
        code: 'MCP_APPROVAL_WRONG_CALL',
      });
    },
  );

  test('an approval expires', async () => {
    const { world, pay } = await setUp();
    await pay();
    await expect(world.answer('user', true, { now: world.clock() - 4000 })).rejects.toMatchObject({
      code: 'MCP_APPROVAL_EXPIRED',
    });
    await world.answer('user', true, { lifetime: 60 });
    world.time.offset = 61;
    expect(await pay()).toBe('MCP_APPROVAL_PENDING');
  });

  test('a denial stands', async () => {
    const { world, pay } = await setUp();
    await pay();
    await world.answer('user', false);
    expect([await pay(), await pay(), await world.overseer.pending()]).toEqual([
      'MCP_APPROVAL_DENIED',
      'MCP_APPROVAL_DENIED',
      [],
    ]);
  });

  test('an approver who is no longer trusted has approved nothing, and another can answer', async () => {
    let current = trust;
    const { world, pay } = await setUp({ trust: () => current });
    await pay();
    await world.answer('reviewer');
    current = { ...trust, approvers: [] };
    expect(await pay()).toBe('MCP_APPROVAL_PENDING');
    await world.answer('user');
    expect(await pay()).toBe('ran');
  });

  test('a pending call spends no budget, and nobody is asked once the budget is spent', async () => {
    const { world, pay } = await setUp({}, { limits: { max_calls: 1 } });
    await pay();
    await world.answer('user');
    expect([await pay(), await pay(), await world.overseer.pending()]).toEqual([
      'ran',
      'MCP_BUDGET_SPENT',
      [],
    ]);
  });

  test("a guard with a ledger of its own records the approval that another's overseer took", async () => {
    const { world, mandate, pay } = await setUp();
    await pay();
    await world.answer('user');
    const inner = await openLedger();
    const other = await createWorld({
      store: world.store,
      ledger: { origin: 'other-log', appendGroup: (events) => inner.appendGroup(events) },
    });
    expect(codeOf(await other.client(mandate)(toolCall('pay', { amount: 5 })))).toBe('ran');
    expect((await evidenceIn(inner)).map(({ kind }) => kind)).toEqual([
      'mandate',
      'approval',
      'decision',
      'outcome',
    ]);
  });
});

describe('observe mode', () => {
  test('lets through what actions, constraints, budgets and approvals would stop, and says so', async () => {
    const world = await createWorld({ mode: 'observe' });
    const cap = [constrained('mcp.search', { max_calls: 1, args: {} }), 'mcp.pay'];
    const statements = [];
    const send = world.client(await world.grant(cap, { oversight: { requires_approval_for: ['mcp.pay'] } }), {
      onReceipt: ({ statement }) => statements.push(statement.enforced),
    });
    await codesOf(send, [...searches(2), toolCall('search', { q: 1 }), toolCall('erase'), toolCall('pay')]);
    expect([world.served.length, statements]).toEqual([5, [true, false, false, false, false]]);
    expect(
      (await world.evidence('decision')).map(({ refusal, enforced }) => [refusal?.code, enforced]),
    ).toEqual([
      [undefined, true],
      ['MCP_BUDGET_SPENT', false],
      ['ACT_ARGUMENT_UNLISTED', false],
      ['ACT_ACTION_NOT_GRANTED', false],
      ['MCP_APPROVAL_PENDING', false],
    ]);
  });

  test("never waives authentication, expiry, replay, revocation or the guard's own files", async () => {
    const world = await createWorld({
      mode: 'observe',
      facts: ({ action }) => ({ guardFilesUntouched: action !== 'mcp.steal' }),
    });
    const mandate = await world.grant(['mcp.search']);
    const [signed, late] = await Promise.all(
      searches(2).map((message) => world.sign(mandate, post(message))),
    );
    for (const init of [signed, signed, post(toolCall('search'))]) await world.deliver(ENDPOINT, init);
    expect(codeOf(await world.client(mandate)(toolCall('steal')))).toBe('MCP_PATH_PROTECTED');
    await world.revoke(mandate);
    expect(codeOf(await world.client(mandate)(toolCall('erase')))).toBe('MCP_MANDATE_REVOKED');
    world.time.offset = 1000;
    await world.deliver(ENDPOINT, late);
    expect([world.served.length, ...world.errors]).toEqual([
      1,
      'MCP_REPLAY',
      'MCP_MANDATE_MISSING',
      'ACT_EXPIRED',
    ]);
  });
});

describe("one root mandate's quotas leave the others alone", () => {
  test.each([
    [{ maxRequests: 2 }, () => toolCall('search')],
    [{ maxRefusals: 2 }, () => toolCall('erase')],
    [{ maxPending: 2 }, (index) => toolCall('pay', { index })],
    [{ maxSessionsPerDay: 2 }, () => request('initialize', {})],
  ])('%o', async (quotas, message) => {
    const world = await createWorld({ quotas });
    const grant = () =>
      world.grant(['mcp.search', 'mcp.pay'], { oversight: { requires_approval_for: ['mcp.pay'] } });
    const [first, second, third] = await codesOf(world.client(await grant()), [0, 1, 2].map(message));
    expect([second, third]).toEqual([first, 'MCP_QUOTA_EXCEEDED']);
    expect(codeOf(await world.client(await grant())(message(0)))).toBe(first);
  });

  test('refusals past the quota stay out of the ledger, and allowed calls go on', async () => {
    const world = await createWorld({ quotas: { maxRefusals: 1 } });
    const codes = await codesOf(world.client(await world.grant(['mcp.search'])), [
      toolCall('a'),
      toolCall('b'),
      toolCall('c'),
      toolCall('search'),
    ]);
    expect([codes.at(-1), (await world.evidence('decision')).length]).toEqual(['ran', 2]);
  });
});

test('a full memory store refuses rather than forgets, and has room again once rows expire', async () => {
  const world = await createWorld({ store: new MemoryStore({ maxEntries: 4 }) });
  const send = world.client(await world.grant(['mcp.search']));
  expect(await codesOf(send, searches(3))).toEqual(['ran', 'ran', 'MCP_STORE_UNAVAILABLE']);
  world.time.offset = 120;
  expect(await codesOf(send, searches(1))).toEqual(['ran']);
});

test('a budget holds for the guards that share a store', async () => {
  const input = {
    iss: 'user',
    sub: 'agent',
    aud: 'server',
    task: { purpose: 'x' },
    cap: ['mcp.search'],
    limits: { max_calls: 1 },
  };
  const mandate = await issueMandate(input, keys.user);
  const first = await createWorld();
  const worlds = [first, await createWorld({ store: first.store }), await createWorld()];
  const codes = [];
  for (const world of worlds) codes.push(codeOf(await world.client(mandate)(toolCall('search'))));
  expect(codes).toEqual(['ran', 'MCP_BUDGET_SPENT', 'ran']);
});
