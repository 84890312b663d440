// The server seals each of these with its own key, so only deciding again can catch them.
import { issueMandate } from '@actect/act';
import { digest } from '@actect/core';
import { createEct, decodeEct } from '@actect/ect';
import { entryEvents } from '@actect/jep-ledger/internal';
import { signApproval, signRevocation } from '@actect/mcp-bind';
import { expect, test } from 'vitest';
import { alter, catchEach, decision, end, entry, impostor, outcome, reseal } from './forgeries.js';
import { allow, audit, callOf, errorsOf, eventsOf, evidenceOf, keys, STEP, story } from './world.js';

/** The same events again, under new ids. */
function again(events) {
  const ids = new Map(
    events.flatMap(({ event_id, call_id }) => [
      [event_id, crypto.randomUUID()],
      [call_id, crypto.randomUUID()],
    ]),
  );
  return JSON.parse(JSON.stringify(events), (name, value) =>
    name.endsWith('_id') ? (ids.get(value) ?? value) : value,
  );
}

function forgeApproval(iss, key, changes = {}) {
  return reseal(async (events, { pending, clock }) => {
    const { token } = await signApproval({ ...pending, ...changes }, key, {
      iss,
      approved: true,
      now: clock(),
    });
    evidenceOf(events, 'approval').token = token;
    evidenceOf(events, 'decision', STEP.approved).approval = digest(token);
  });
}

function resign(step, key, changes) {
  return reseal(async (events, { clock }) => {
    const evidence = evidenceOf(events, 'decision', step);
    const { iat: _iat, exp: _exp, ...claims } = decodeEct(evidence.ect).claims;
    evidence.ect = (await createEct({ ...claims, ...changes?.(events) }, key, { now: clock() })).token;
  });
}
const jtiOf = (events, step) => decodeEct(evidenceOf(events, 'decision', step).ect).claims.jti;

catchEach([
  [
    "an approval under an impostor's key",
    async (run) => forgeApproval('user', await impostor('user'))(run),
    'AUDIT_APPROVAL_INVALID',
    decision(STEP.approved),
  ],
  [
    "the agent's own approval",
    forgeApproval('agent', keys.agent),
    'AUDIT_APPROVAL_INVALID',
    entry('approval'),
  ],
  [
    "the server's own approval",
    forgeApproval('server', keys.server),
    'AUDIT_APPROVAL_INVALID',
    decision(STEP.approved),
  ],
  [
    'an approval of other arguments',
    forgeApproval('user', keys.user, { arguments: { to: 'eve' } }),
    'AUDIT_APPROVAL_INVALID',
    decision(STEP.approved),
  ],
  [
    'an unreadable approval',
    alter('approval', 0, { token: 'x' }),
    'AUDIT_APPROVAL_INVALID',
    entry('approval'),
  ],
  [
    'a pending call let through',
    reseal((events) => allow(events, STEP.pending)),
    'AUDIT_APPROVAL_MISSING',
    decision(STEP.pending),
  ],
  [
    'an approval used twice',
    reseal((events) => {
      const { approval, approvalId } = evidenceOf(events, 'decision', STEP.approved);
      allow(events, STEP.again, { approval, approvalId });
    }),
    'AUDIT_APPROVAL_REUSED',
    decision(STEP.again),
  ],

  [
    'an action outside the mandate',
    reseal((events) => allow(events, STEP.ungranted)),
    'AUDIT_OUTSIDE_MANDATE',
    decision(STEP.ungranted),
  ],
  [
    'an argument outside the mandate',
    reseal((events) => allow(events, STEP.outside)),
    'AUDIT_OUTSIDE_MANDATE',
    decision(STEP.outside),
  ],
  [
    'a path that the facts say escapes',
    alter('decision', STEP.read, { facts: { pathsStayInside: false } }),
    'AUDIT_OUTSIDE_MANDATE',
    decision(STEP.read),
  ],
  [
    'an action renamed to a granted one',
    reseal((events) => allow(events, STEP.ungranted, { action: 'mcp.echo' })),
    'AUDIT_ECT_INVALID',
    decision(STEP.ungranted),
  ],
  [
    'a call past its budget',
    reseal((events) =>
      allow(events, STEP.twice, { charged: evidenceOf(events, 'decision', STEP.once).charged }),
    ),
    'AUDIT_OVER_BUDGET',
    decision(STEP.twice),
  ],
  [
    'the same, under an invented store',
    reseal((events) => allow(events, STEP.twice, { store: 'fresh' })),
    'AUDIT_OVER_BUDGET',
    decision(STEP.twice),
  ],
  [
    'the same, under an invented order',
    reseal((events) => allow(events, STEP.twice, { order: 0 })),
    'AUDIT_OVER_BUDGET',
    decision(STEP.once),
  ],
  [
    'the same, under another audience',
    reseal((events) => allow(events, STEP.twice, { audience: 'other', store: 'fresh' })),
    'AUDIT_ECT_INVALID',
    decision(STEP.twice),
  ],
  [
    'the same, as a later round',
    reseal((events) => allow(events, STEP.twice, { continues: jtiOf(events, STEP.once) })),
    'AUDIT_CONTINUATION_INVALID',
    decision(STEP.twice),
  ],
  [
    'a round that continues itself',
    reseal((events) => allow(events, STEP.ask, { continues: jtiOf(events, STEP.ask) })),
    'AUDIT_CONTINUATION_INVALID',
    decision(STEP.ask),
  ],
  [
    'a round that continues nothing',
    alter('decision', STEP.round, { continues: 'nothing' }),
    'AUDIT_CONTINUATION_INVALID',
    decision(STEP.round),
  ],
  [
    'an uncharged call',
    alter('decision', STEP.once, { charged: undefined }),
    'AUDIT_CHARGE_MISMATCH',
    decision(STEP.once),
  ],

  [
    'a call after a revocation',
    reseal((events) => allow(events, STEP.revoked)),
    'AUDIT_RAN_REVOKED',
    decision(STEP.revoked),
  ],
  [
    'the same, under an invented store',
    reseal((events) => allow(events, STEP.revoked, { store: 'fresh' })),
    'AUDIT_RAN_REVOKED',
    decision(STEP.revoked),
  ],
  [
    'the same, under an order before its predecessor',
    reseal((events) => allow(events, STEP.revoked, { order: 0 })),
    'AUDIT_ORDER_IMPOSSIBLE',
    decision(STEP.revoked),
  ],
  [
    'the same, passed off as observe mode',
    reseal((events) =>
      allow(events, STEP.revoked, {
        verdict: 'refused',
        enforced: false,
        refusal: { code: 'MCP_MANDATE_REVOKED', hop: 0 },
      }),
    ),
    'AUDIT_OUTSIDE_MANDATE',
    decision(STEP.revoked),
  ],
  [
    "the same, with the revocation passed off as another server's",
    reseal((events) => {
      allow(events, STEP.revoked);
      Object.assign(evidenceOf(events, 'revocation'), { audience: 'elsewhere', store: 'fresh' });
    }),
    'AUDIT_REVOCATION_INVALID',
    entry('revocation'),
  ],
  [
    "a stranger's revocation",
    reseal(async (events, { mandate }) => {
      const { token } = await signRevocation(mandate, keys.mallory, { iss: 'mallory' });
      evidenceOf(events, 'revocation').token = token;
    }),
    'AUDIT_REVOCATION_INVALID',
    entry('revocation'),
  ],

  [
    'an ECT used twice',
    reseal((events) => [...events, ...again(callOf(events, 'decision', STEP.ungranted))]),
    'AUDIT_ECT_REPLAYED',
    decision(-1),
  ],
  ['an ECT that the server signed', resign(STEP.last, keys.server), 'AUDIT_ECT_INVALID', decision(STEP.last)],
  [
    'two ECTs under one id',
    resign(STEP.last, keys.agent, (events) => ({ jti: jtiOf(events, STEP.read) })),
    'AUDIT_ECT_CONFLICT',
    decision(STEP.last),
  ],
  [
    'a cycle of ECTs',
    resign(STEP.read, keys.agent, (events) => ({
      pred: [...decodeEct(evidenceOf(events, 'decision', 0).ect).claims.pred, jtiOf(events, STEP.outside)],
    })),
    'AUDIT_GRAPH',
    decision(STEP.outside),
  ],
  [
    'a call dated outside its ECT',
    alter('decision', STEP.last, { time: 1_700_000_100 }),
    'AUDIT_ECT_INVALID',
    decision(STEP.last),
  ],
  [
    'a mandate that the server issued',
    reseal(async (events) => {
      const input = { iss: 'server', sub: 'agent', task: { purpose: 'x' }, cap: ['mcp.delete'] };
      evidenceOf(events, 'mandate').chain = [(await issueMandate(input, keys.server)).token];
    }),
    'AUDIT_MANDATE_INVALID',
    entry('mandate'),
  ],
  ['an empty chain', alter('mandate', 0, { chain: [] }), 'AUDIT_MANDATE_INVALID', entry('mandate')],
  ['a dropped mandate', reseal((events) => events.slice(3)), 'AUDIT_MANDATE_MISSING', decision(0)],

  [
    'a refusal that succeeded',
    reseal((events) =>
      allow(events, STEP.ungranted, { verdict: 'refused', refusal: { code: 'ACT_ACTION_NOT_GRANTED' } }),
    ),
    'AUDIT_EVIDENCE_MISFIT',
    outcome(STEP.ungranted),
  ],
  [
    'an event under another tool',
    reseal((events) => {
      for (const event of callOf(events, 'decision', STEP.last)) event.tool_name = 'mcp.delete';
    }),
    'AUDIT_EVIDENCE_MISFIT',
    decision(STEP.last),
  ],
  [
    'an event under another actor',
    reseal((events) => {
      for (const event of callOf(events, 'decision', STEP.last)) event.actor = 'helper';
    }),
    'AUDIT_EVIDENCE_MISFIT',
    decision(STEP.last),
  ],
  [
    'an outcome that its event denies',
    alter('outcome', STEP.last, { outcome: 'failed' }),
    'AUDIT_EVIDENCE_MISFIT',
    outcome(STEP.last),
  ],
  [
    'a call with no decision',
    reseal((events) => [
      ...events,
      ...entryEvents({ actor: 'agent', tool_name: 'mcp.delete', metadata: {} }),
    ]),
    'AUDIT_EVIDENCE_MISSING',
    (ledger) => end(ledger) - 3,
  ],
  [
    'an emptied revocation',
    reseal((events) => Object.assign(eventsOf(events, 'revocation')[0], { metadata: {} })),
    'AUDIT_EVIDENCE_MISSING',
    (ledger) => end(ledger) - 4,
  ],
  [
    'evidence of a later version',
    alter('decision', STEP.last, { version: 2 }),
    'AUDIT_EVIDENCE_MALFORMED',
    decision(STEP.last),
  ],
]);

test('without the requests, a call is judged by its own facts, not as an earlier one of its tool was', async () => {
  const run = await story();
  const ledger = await reseal((events) => {
    allow(events, STEP.outside);
    const { matched } = evidenceOf(events, 'decision', STEP.read);
    Object.assign(evidenceOf(events, 'decision', STEP.outside), {
      matched,
      facts: { pathsStayInside: false },
    });
  })(run);
  expect(errorsOf(await audit(ledger.source()))).toMatchObject([
    { code: 'AUDIT_OUTSIDE_MANDATE', line: decision(STEP.outside)(ledger) },
  ]);
});
