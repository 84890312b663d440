// Totals, marks and pauses: what a call may do given the calls before it.
import { describe, expect, test } from 'vitest';
import { signDirective } from '../src/index.js';
import { codeOf, createWorld, keys, refusalIn, request, toolCall } from './world.js';

const tool = (name, constraints) => ({ action: `mcp.${name}`, constraints });
const MAIL = [
  tool('read', { marks: ['private'] }),
  tool('fetch', { marks: ['untrusted'] }),
  tool('send', { ask_after: ['private', 'untrusted'] }),
  tool('post', { refuse_after: ['private'] }),
];
const PENDING = 'MCP_APPROVAL_PENDING';

/** Calls tools one after another, and gives what came of each. */
async function codesOf(send, ...calls) {
  const codes = [];
  for (const call of calls) codes.push(codeOf(await send(toolCall(...[call].flat()))));
  return codes;
}
const sign = (world, directive, more = {}) =>
  signDirective(directive, keys[more.iss ?? 'operator'], {
    iss: 'operator',
    audience: 'server',
    now: world.clock(),
    ...more,
  });
const direct = async (world, directive) => world.overseer.submitDirective(await sign(world, directive));

describe('a total', () => {
  const refund = (max, more = {}) => [tool('refund', { total: { argument: 'amount', max }, ...more })];
  const amounts = (...list) => list.map((amount) => ['refund', { amount }]);

  test('is an exact sum, which a refused call does not add to', async () => {
    const world = await createWorld();
    const send = world.client(await world.grant(refund(0.3)));
    expect(await codesOf(send, ...amounts(0.1, 0.25, 0.2, 0, 1e-9))).toEqual([
      'ran',
      'MCP_TOTAL_EXCEEDED',
      'ran',
      'ran',
      'MCP_TOTAL_EXCEEDED',
    ]);
    expect((await world.evidence('decision')).map(({ charged }) => charged?.[0].amount)).toEqual([
      0.1,
      undefined,
      0.2,
      0,
      undefined,
    ]);
  });

  test('is shared with descendants, holds under a race, and says what is left', async () => {
    const world = await createWorld();
    const parent = await world.grant(refund(100), { maxDepth: 1 });
    const clients = [world.client(parent), world.client(await world.delegate(parent))];
    const replies = await Promise.all(
      [0, 1, 0, 1, 0, 1].map((index) => clients[index](toolCall('refund', { amount: 30 }))),
    );
    expect(world.served.length).toBe(3);
    expect(replies.find(refusalIn).result.content[0].text).toMatch(
      /up to 100 over all calls, and 10 is left/,
    );
  });

  test('asks for each call past it, with ask_over_total', async () => {
    const world = await createWorld();
    const send = world.client(await world.grant(refund(50, { ask_over_total: true })));
    expect(await codesOf(send, ...amounts(40, 20))).toEqual(['ran', PENDING]);
    expect(await world.overseer.pending()).toMatchObject([{ cause: { rule: 'ask_over_total' } }]);
    await world.answer('user');
    expect(await codesOf(send, ...amounts(20, 1))).toEqual(['ran', PENDING]);
  });
});

describe('marks', () => {
  test('hold a call only once all of them are set, and an approval lets one through', async () => {
    const world = await createWorld();
    const send = world.client(await world.grant(MAIL));
    expect(await codesOf(send, 'post', 'read', 'post', 'send', 'fetch', 'send')).toEqual([
      'ran',
      'ran',
      'MCP_MARKED',
      'ran',
      'ran',
      PENDING,
    ]);
    expect(await world.overseer.pending()).toMatchObject([
      { cause: { rule: 'ask_after', marks: ['private', 'untrusted'] } },
    ]);
    await world.answer('user');
    expect(await codesOf(send, 'send', 'send')).toEqual(['ran', PENDING]);
  });

  test("hold for delegates, other servers and later mandates, and not for anyone else's", async () => {
    const world = await createWorld();
    const other = await createWorld({ audience: 'other', store: world.store });
    const parent = await world.grant(MAIL, { maxDepth: 1 });
    await codesOf(world.client(await world.delegate(parent)), 'read');
    const elsewhere = other.client(await other.grant(MAIL, { aud: 'other' }), { keys: 'unchecked' });
    for (const send of [world.client(parent), world.client(await world.grant(MAIL)), elsewhere])
      expect(await codesOf(send, 'post')).toEqual(['MCP_MARKED']);
    expect(await codesOf(world.client(await world.grant(MAIL, { sub: 'mallory' })), 'post')).toEqual(['ran']);
  });

  test('lapse by the root mandate, and no later call shortens that', async () => {
    const world = await createWorld();
    const grant = (limits) => world.grant(MAIL, { limits, lifetime: 86_400, maxDepth: 1 });
    const long = await grant({ marks_last: 1000 });
    await codesOf(world.client(await world.delegate(long, { limits: { marks_last: 1 } })), 'read');
    const short = world.client(await grant({ marks_last: 10 }));
    await codesOf(short, 'read');
    world.time.offset += 900;
    expect(await codesOf(short, 'post')).toEqual(['MCP_MARKED']);
    world.time.offset += 100;
    expect(await codesOf(short, 'post')).toEqual(['ran']);
    await codesOf(world.client(await grant(undefined)), 'read');
    const { marks } = await world.overseer.restrictions();
    expect(marks.map(({ name, until, setAt, action }) => [name, until - setAt, action])).toEqual([
      ['private', 8 * 3600, 'mcp.read'],
    ]);
  });

  test('are set by no call that waits or is refused, and by none that is only observed', async () => {
    const world = await createWorld();
    const mandate = await world.grant([
      tool('a', { marks: ['m'], ask: true }),
      tool('b', { marks: ['m'], max_calls: 0 }),
      ...MAIL,
    ]);
    await codesOf(world.client(mandate), 'a', 'b');
    const observer = await createWorld({ store: world.store, mode: 'observe' });
    expect(await codesOf(observer.client(mandate), 'read')).toEqual(['ran']);
    expect((await world.overseer.restrictions()).marks).toEqual([]);
  });

  test('are checked for each round, and one approval serves the rest of the call', async () => {
    const serve = ({ params }) =>
      params.name === 'send' && params.requestState !== 'last'
        ? { resultType: 'input_required', requestState: params.requestState ? 'last' : 'second' }
        : { content: [] };
    const world = await createWorld({ serve });
    const send = world.client(await world.grant(MAIL));
    const round = (requestState) => ['send', {}, { requestState }];
    expect(await codesOf(send, 'send', 'read', 'fetch', round('second'))).toEqual([
      'ran',
      'ran',
      'ran',
      PENDING,
    ]);
    await world.answer('user');
    expect(await codesOf(send, round('second'), round('last'), 'send')).toEqual(['ran', 'ran', PENDING]);
  });

  test("that a delegate invents are bounded, and leave room for the root mandate's", async () => {
    const world = await createWorld();
    const parent = await world.grant([...MAIL, 'mcp.echo'], { maxDepth: 1 });
    const codes = [];
    for (const child of 'abcde') {
      const marks = Array.from({ length: 16 }, (_, index) => child + index);
      codes.push(
        ...(await codesOf(
          world.client(await world.delegate(parent, { cap: [tool('echo', { marks })] })),
          'echo',
        )),
      );
    }
    expect(codes.slice(3)).toEqual(['ran', 'MCP_QUOTA_EXCEEDED']);
    expect(await codesOf(world.client(parent), 'read', 'post')).toEqual(['ran', 'MCP_MARKED']);
  });
});

describe('a directive', () => {
  test('clears the chosen marks, once', async () => {
    const world = await createWorld();
    const send = world.client(await world.grant(MAIL));
    await codesOf(send, 'read');
    await direct(world, { directive: 'clear_marks', subject: 'mallory' });
    await direct(world, { directive: 'clear_marks', marks: ['untrusted'] });
    expect(await codesOf(send, 'post')).toEqual(['MCP_MARKED']);
    const token = await sign(world, { directive: 'clear_marks' });
    await world.overseer.submitDirective(token);
    expect(await codesOf(send, 'post', 'read')).toEqual(['ran', 'ran']);
    await expect(world.overseer.submitDirective(token)).rejects.toMatchObject({
      code: 'MCP_DIRECTIVE_INVALID',
    });
    expect(await codesOf(send, 'post')).toEqual(['MCP_MARKED']);
  });

  test('lifts nothing that it cannot record, nor a mark that is set while it is recorded', async () => {
    const world = await createWorld();
    const send = world.client(await world.grant(MAIL));
    await codesOf(send, 'read');
    for (const meanwhile of [() => Promise.reject(new Error('ENOSPC')), () => codesOf(send, 'read')]) {
      world.ledger.appendGroup = async (events) => {
        delete world.ledger.appendGroup;
        await meanwhile();
        return world.ledger.appendGroup(events);
      };
      await direct(world, { directive: 'clear_marks' }).catch(() => {});
      expect(await codesOf(send, 'post')).toEqual(['MCP_MARKED']);
    }
  });

  test.each(['enforce', 'observe'])(
    'pauses every call in %s mode, and keeps hosts connected',
    async (mode) => {
      const world = await createWorld({ mode });
      const send = world.client(await world.grant(['mcp.echo'], { limits: { max_calls: 1 } }));
      await direct(world, { directive: 'pause' });
      expect(await codesOf(send, 'echo', 'ungranted')).toEqual(['MCP_PAUSED', 'MCP_PAUSED']);
      expect(codeOf(await send(request('ping')))).toBe('ran');
      expect((await world.overseer.restrictions()).pause).toMatchObject({ by: 'operator' });
      await direct(world, { directive: 'resume' });
      expect(await codesOf(send, 'echo')).toEqual(['ran']);
    },
  );
});
