// A guard that ignored a total, a mark or a pause is found out, with or without the arguments.
import { eventsOfEntry, identityOf } from '@actect/guard/internal';
import { signDirective } from '@actect/mcp-bind';
import { describe, expect, test } from 'vitest';
import { exportBundle } from '../src/index.js';
import {
  allow,
  audit,
  callOf,
  createWorld,
  evidenceOf,
  keys,
  sourceOf,
  trustWith,
  without,
} from './world.js';

const trust = await trustWith({}, [], { operators: ['reviewer'] });
const tool = (name, constraints) => ({ action: `mcp.${name}`, constraints });
const CAP = [
  tool('read', { marks: ['private'] }),
  tool('fetch', { marks: ['untrusted'] }),
  ...['send', 'ask'].map((name) => tool(name, { ask_after: ['private', 'untrusted'] })),
  tool('post', { refuse_after: ['private'] }),
  tool('refund', { total: { argument: 'amount', max: 0.3 } }),
  tool('pay', { total: { argument: 'amount', max: 10 }, ask_over_total: true }),
];

async function findingsOf(...sources) {
  const { findings } = await audit(sources, {}, trust);
  return findings.map(({ severity, code }) => `${severity} ${code}`);
}

/** Each step is a tool's name, a name with an amount, a directive, a wait in seconds, or `approve`. */
async function play(...steps) {
  const world = createWorld();
  const server = await world.server({ trust });
  const mandate = await world.grant(CAP, { limits: { marks_last: 1000 } });
  const agent = world.agent(mandate);
  for (const step of steps) {
    if (typeof step === 'number') world.time.now += step;
    else if (step === 'approve') await server.answer();
    else if (step.directive)
      await server.overseer.submitDirective(
        await signDirective(step, keys.reviewer, { iss: 'reviewer', audience: 'server', now: world.clock() }),
      );
    else await agent.call(server, ...[step].flat());
  }
  return { ledger: await server.copy(), server, mandate };
}
const amount = (name, amount) => [name, { amount }];
const [PAUSE, RESUME, CLEAR] = ['pause', 'resume', 'clear_marks'].map((directive) => ({ directive }));

test('an honest run verifies, in its ledger and in a bundle, and shows why a call was held', async () => {
  const { ledger, mandate } = await play(
    ...[
      'send',
      'read',
      'post',
      'fetch',
      'send',
      'approve',
      'send',
      'ask',
      'approve',
      'ask',
      ['ask', {}, { requestState: 'state' }],
    ],
    ...[CLEAR, 'post', 'read', 1000, 'post', PAUSE, 'post', RESUME, 'post'],
    ...[0.1, 0.2, 0.1].map((each) => amount('refund', each)),
    ...[amount('pay', 11), 'approve', amount('pay', 11)],
  );
  const { findings, run, counts } = await audit(ledger.source(), { run: true }, trust);
  expect([findings, counts.refused, counts.pending]).toEqual([[], 3, 3]);
  expect(run.calls[1].marks).toEqual(['private']);
  expect(run.calls[4].rule.text).toMatch(
    /needs an approval once the marks "private" and "untrusted" are all set/,
  );
  const { lines } = await exportBundle(ledger.source(), { mandate: mandate.claims });
  expect(await findingsOf(sourceOf(lines.join('')))).toEqual([]);
  expect(await findingsOf(ledger.source(), ledger.source())).toEqual([]);
});

describe('a guard that let the last call run', () => {
  const charged = (capability, amount) => ({ charged: [{ hop: 0, capability: capability + 2, amount }] });
  test.each([
    ['after refuse_after', ['read', 999, 'post'], {}, 'AUDIT_RAN_MARKED'],
    ['after ask_after', ['read', 'fetch', 'send'], {}, 'AUDIT_RAN_MARKED'],
    [
      'in a later round',
      ['ask', 'read', 'fetch', ['ask', {}, { requestState: 'state' }]],
      'round',
      'AUDIT_RAN_MARKED',
    ],
    ['after a mark that was set again', ['read', CLEAR, 'read', 'post'], {}, 'AUDIT_RAN_MARKED'],
    ['and claims an early step', ['send', 'read', 400, 'post'], { order: 0 }, 'AUDIT_RAN_MARKED'],
    ['and claims another store', ['read', 'post'], { store: 'other' }, 'AUDIT_RAN_MARKED'],
    ['during a pause', [PAUSE, RESUME, PAUSE, 'send'], {}, 'AUDIT_RAN_PAUSED'],
    ['past a total', [amount('refund', 0.2), amount('refund', 0.2)], charged(5, 0.2), 'AUDIT_OVER_BUDGET'],
    ['past a total that asks', [amount('pay', 11)], charged(6, 11), 'AUDIT_OVER_BUDGET'],
    ['and recorded no amount', [amount('refund', 1)], charged(5), 'AUDIT_CHARGE_MISMATCH'],
  ])('%s', async (_how, steps, more, code) => {
    const { ledger } = await play(...steps);
    const cheated = await ledger.rewritten((events) => {
      const first = JSON.parse(
        atob(evidenceOf(events, 'decision').ect.split('.')[1].replace(/-/g, '+').replace(/_/g, '/')),
      );
      allow(events, -1, more === 'round' ? { continues: first.jti } : more);
    });
    expect(await findingsOf(cheated.source())).toContain(`error ${code}`);
  });

  test('and recorded a smaller amount is found out by the arguments', async () => {
    const { ledger, server } = await play(amount('refund', 1));
    const cheated = await ledger.rewritten((events) => allow(events, 0, charged(5, 0.1)));
    expect(await findingsOf(cheated.source({ readRequest: server.readRequest }))).toEqual([
      'error AUDIT_CHARGE_MISMATCH',
      'error AUDIT_OVER_BUDGET',
    ]);
  });
});

test('a guard that set no mark is judged as if it had', async () => {
  const { ledger } = await play('read', 'post');
  const cheated = await ledger.rewritten((events) => {
    delete evidenceOf(events, 'decision').marks;
    allow(events, 1);
  });
  expect(await findingsOf(cheated.source())).toEqual([
    'error AUDIT_CHARGE_MISMATCH',
    'error AUDIT_RAN_MARKED',
  ]);
});

test('only an operator clears marks, and each directive clears once', async () => {
  const { ledger } = await play('read', CLEAR, 'read', CLEAR, 'post');
  expect(await findingsOf(ledger.source())).toEqual([]);
  expect((await audit(ledger.source())).findings.map(({ code }) => code)).toContain(
    'AUDIT_DIRECTIVE_INVALID',
  );
  const reused = await ledger.rewritten((events) => {
    evidenceOf(events, 'directive', 1).token = evidenceOf(events, 'directive', 0).token;
  });
  expect(await findingsOf(reused.source())).toEqual([
    'error AUDIT_DIRECTIVE_INVALID',
    'error AUDIT_RAN_MARKED',
  ]);
});

test('steps that reach the ledger out of order fail no honest guard', async () => {
  const { ledger } = await play('send', 'post', 'read', CLEAR, 'post');
  const moved = (index, kind, before) =>
    ledger.rewritten((events) => {
      const late = callOf(events, 'decision', index);
      const rest = without(events, late);
      return rest.toSpliced(rest.indexOf(callOf(events, kind, before).at(-1)) + 1, 0, ...late);
    });
  expect(await findingsOf((await moved(1, 'decision', 2)).source())).toEqual(['notice AUDIT_IN_FLIGHT']);
  expect(await findingsOf((await moved(2, 'directive', 0)).source())).toEqual([]);
});

test('a guard gains nothing by naming another store, leaving out its choice, or claiming to have only observed', async () => {
  const { ledger } = await play('read', 400, 'post');
  const observed = await ledger.rewritten((events) => {
    allow(events, 1);
    evidenceOf(events, 'decision').marks = [];
  });
  expect(await audit(observed.source(), {}, trust)).toMatchObject({
    status: 'unenforced',
    counts: { allowed: 1, unenforced: 1 },
  });

  const world = createWorld();
  const server = await world.server();
  const other = await world.server({ audience: 'other', log: server });
  const agent = world.agent(await world.grant(CAP));
  await agent.call(server, 'read');
  await agent.call(other, 'post');
  const shared = await server.copy();
  expect(await findingsOf(shared.source())).toEqual([]);
  // Only the guards of a home name their writer, and they all have one store.
  const ofHome = await shared.rewritten((events) =>
    Object.assign(evidenceOf(events, 'decision'), { writer: 'a' }),
  );
  expect(await findingsOf(ofHome.source())).toEqual(['error AUDIT_RAN_MARKED']);

  const choices = [1, 2].map((n) => tool('post', { args: { n: { equals: n } }, refuse_after: ['unset'] }));
  await world.agent(await world.grant(choices)).call(server, 'post', { n: 1 });
  const unsaid = await (await server.copy()).rewritten(
    (events) => delete evidenceOf(events, 'decision', -1).matched,
  );
  expect(await findingsOf(unsaid.source())).toEqual(['error AUDIT_CHARGE_MISMATCH']);
});

test.each([
  [
    'a revocation',
    (id) => ({ mandates: { [id]: { payload: '', until: 0, revoked: true } } }),
    'post',
    'AUDIT_RAN_REVOKED',
  ],
  [
    'a total',
    (id) => ({ mandates: { [id]: { payload: '', until: 0, totals: { 7: '0.25' } } } }),
    amount('refund', 0.1),
    'AUDIT_OVER_BUDGET',
  ],
  [
    'a pause',
    () => ({ pause: { store: 'old', order: 1, by: 'reviewer', since: 0 } }),
    'post',
    'AUDIT_RAN_PAUSED',
  ],
  [
    'a mark',
    () => ({
      marks: [
        {
          name: 'private',
          issuer: 'user',
          subject: 'agent',
          action: 'mcp.read',
          audience: 'server',
          setAt: 0,
          until: 2e9,
          store: 'old',
          order: 1,
        },
      ],
    }),
    'post',
    'AUDIT_RAN_MARKED',
  ],
])('a log is held to %s that it carries over', async (_what, rows, step, code) => {
  const { ledger, mandate } = await play(step);
  const entries = [
    { kind: 'state', ...rows(identityOf(mandate.claims)) },
    { kind: 'rebuild', store: 'new', cause: 'recovered' },
  ];
  const opening = entries.flatMap((entry) => eventsOfEntry('actect', entry, mandate.claims.iat));
  expect(await findingsOf((await ledger.rewritten((events) => [...opening, ...events])).source())).toContain(
    `error ${code}`,
  );
});

test('a marking call that is written long after its marks were cleared fails no honest guard', async () => {
  const { ledger } = await play('send', 'read', CLEAR, 400, 'fetch', 'post');
  const stalled = await ledger.rewritten((events) => {
    const late = callOf(events, 'decision', 1);
    const rest = without(events, late);
    return rest.toSpliced(rest.indexOf(callOf(events, 'decision', 3)[0]), 0, ...late);
  });
  expect(await findingsOf(stalled.source())).not.toContain('error AUDIT_RAN_MARKED');
});
