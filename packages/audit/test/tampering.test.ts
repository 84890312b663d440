import { issueMandate } from '@actect/act';
import { digest, generateKey } from '@actect/core';
import { createEct, decodeEct } from '@actect/ect';
import { entryEvents, newId, splitCheckpoints } from '@actect/jep-ledger';
import { signApproval, signRevocation } from '@actect/mcp-bind';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import {
  allow,
  audit,
  Copy,
  callOf,
  codesOf,
  errorsOf,
  eventsOf,
  evidenceOf,
  keys,
  STEP,
  story,
  trustWith,
  without,
} from './world.js';

const decision = (step) => (ledger) => ledger.lineOf('decision', step);
const outcome = (step) => (ledger) => ledger.lineOf('outcome', step);
const entry = (kind) => (ledger) => ledger.lineOf(kind);
const end = (ledger) => ledger.lines.length + 1;

const editLines =
  (change) =>
  ({ ledger }) =>
    ledger.withLines(change);
const reseal = (change) => (run) => run.ledger.rewritten((events) => change(events, run));
const alter = (kind, index, changes) =>
  reseal((events) => void Object.assign(evidenceOf(events, kind, index), changes));
const dropCall = (step) => reseal((events) => without(events, callOf(events, 'decision', step)));
const failEcho = alter('outcome', STEP.last, { outputHash: digest('other') });

const heldCheckpoint = ({ ledger }) => ({ heldCheckpoints: [splitCheckpoints(ledger.checkpoints).at(-1)] });
const heldReceipts = ({ receipts }) => ({ receipts: [receipts.join('\n')] });

/** The same events again, under new ids. */
function again(events) {
  const ids = new Map(
    events.flatMap(({ event_id, call_id }) => [
      [event_id, newId()],
      [call_id, newId()],
    ]),
  );
  return JSON.parse(JSON.stringify(events), (name, value) =>
    name.endsWith('_id') ? (ids.get(value) ?? value) : value,
  );
}

function forgeApproval(iss, key, changes = {}) {
  return reseal(async (events, { pending, clock }) => {
    const token = await signApproval({ ...pending, ...changes }, key, { iss, approved: true, now: clock() });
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
const impostor = (kid, alg = 'ES256') => generateKey(alg, { kid });

// Each row: what was done, the code that must catch it, the line that it must name, and what else the auditor holds.
const CASES = [
  [
    'an edited line',
    editLines((lines) => {
      lines[3] = lines[3].replace('mcp.read', 'mcp.list');
    }),
    'LEDGER_HASH_MISMATCH',
    () => 4,
  ],
  ['a dropped line', editLines((lines) => lines.splice(6, 1)), 'LEDGER_SEQUENCE_MISMATCH', () => 7],
  [
    'a repeated line',
    editLines((lines) => lines.splice(6, 0, lines[5])),
    'LEDGER_SEQUENCE_MISMATCH',
    () => 7,
  ],
  [
    'reordered lines',
    editLines((lines) => lines.splice(6, 2, lines[7], lines[6])),
    'LEDGER_SEQUENCE_MISMATCH',
    () => 7,
  ],
  ['a cut tail', editLines((lines) => lines.splice(-3)), 'LEDGER_TRUNCATED', end],
  ['an emptied file', editLines((lines) => lines.splice(0)), 'LEDGER_TRUNCATED', () => 1],
  ['an emptied file without its checkpoints', () => new Copy('', '', 'log'), 'AUDIT_EMPTY', () => 1],
  [
    'an emptied file, against a receipt',
    () => new Copy('', '', 'log'),
    'AUDIT_CALL_MISSING',
    () => 1,
    heldReceipts,
  ],
  [
    'a whole rewrite',
    async (run) => new Copy((await failEcho(run)).text, run.ledger.checkpoints, 'log'),
    'LEDGER_CHECKPOINT_MISMATCH',
    (ledger) => ledger.lines.length,
  ],
  [
    'a rewrite without checkpoints',
    ({ ledger }) => ledger.rewritten(undefined, null),
    'AUDIT_UNSEALED',
    () => undefined,
  ],
  [
    "a rewrite under a stranger's key",
    async ({ ledger }) => ledger.rewritten(undefined, await impostor('log', 'EdDSA')),
    'AUDIT_UNSEALED',
    () => undefined,
  ],
  [
    "a rewrite under another log's key",
    ({ ledger }) => ledger.rewritten(undefined, keys.log2),
    'AUDIT_UNSEALED',
    () => undefined,
  ],
  [
    'a resealed rewrite, against a checkpoint',
    failEcho,
    'LEDGER_CHECKPOINT_MISMATCH',
    (ledger) => ledger.lines.length,
    heldCheckpoint,
  ],
  [
    'a resealed rewrite, against a receipt',
    failEcho,
    'AUDIT_RECEIPT_MISMATCH',
    outcome(STEP.last),
    heldReceipts,
  ],
  ['a resealed cut, against a checkpoint', dropCall(STEP.revoked), 'LEDGER_TRUNCATED', end, heldCheckpoint],
  ['a resealed cut, against a receipt', dropCall(STEP.revoked), 'AUDIT_CALL_MISSING', end, heldReceipts],
  [
    'a dropped call, against its receipt',
    dropCall(STEP.ungranted),
    'AUDIT_CALL_MISSING',
    outcome(STEP.ungranted),
    heldReceipts,
  ],
  [
    'a dropped call, against a later receipt',
    dropCall(STEP.ungranted),
    'AUDIT_RECEIPT_MISMATCH',
    outcome(-1),
    ({ receipts }) => ({ receipts: receipts.slice(-1) }),
  ],
  [
    'a dropped outcome, against its receipt',
    reseal((events) => events.slice(0, -1)),
    'AUDIT_CALL_MISSING',
    end,
    heldReceipts,
  ],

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
    "a stranger's revocation",
    reseal(async (events, { mandate }) => {
      evidenceOf(events, 'revocation').token = await signRevocation(mandate, keys.mallory, {
        iss: 'mallory',
      });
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
];

test.each(CASES.map((row) => ({ name: row[0], row })))('catches and locates $name', async ({ row }) => {
  const [, tamper, code, lineIn, held] = row;
  const run = await story();
  const ledger = await tamper(run);
  const result = await audit(ledger.source({ readRequest: run.server.readRequest }), {
    ...held?.(run),
    run: true,
  });
  expect(result.status).toBe('failed');
  expect(errorsOf(result).map(({ code, source, line }) => ({ code, source, line }))).toContainEqual({
    code,
    source: 0,
    line: lineIn(ledger),
  });
});

test('a resealed rewrite passes by itself, and is then not called complete', async () => {
  const result = await audit((await failEcho(await story())).source());
  expect(result).toMatchObject({ status: 'verified', sources: [{ complete: { status: 'unknown' } }] });
  expect(codesOf(result.unchecked)).toContain('COMPLETENESS');
});

test.each([[0], [1]])(
  "the agent's ledger exposes a call that the server dropped, in either order (%i)",
  async (index) => {
    const run = await story();
    const sources = [(await dropCall(STEP.revoked)(run)).source()];
    sources.splice(1 - index, 0, run.agentLedger.source());
    const result = await audit(sources, { run: true });
    expect(errorsOf(result)).toMatchObject([{ code: 'AUDIT_CALL_MISSING', source: index }]);
    expect(result.sources[index].complete).toEqual({ status: 'contradicted' });
    expect(result.run.calls.filter(({ valid }) => !valid)).toMatchObject([
      { verdict: 'unknown', outcome: 'refused' },
    ]);
  },
);

test('a forged receipt, record or request is reported as such, and not held against the server', async () => {
  const run = await story();
  const { iat: _iat, exp: _exp, ...claims } = decodeEct(run.receipts[0]).claims;
  const receipts = await Promise.all(
    [
      [keys.mallory, 'server'],
      [keys.mallory, 'mallory'],
    ].map(async ([key, iss]) => (await createEct({ ...claims, iss }, key)).token),
  );
  const agentLedger = await run.agentLedger.rewritten((events) => {
    const record = evidenceOf(events, 'record');
    record.token = record.token.replace(/[^.]+$/, run.mandate.token.split('.')[2]);
  });
  const result = await audit([run.ledger.source(), agentLedger.source()], {
    receipts: [...receipts, 'a.b.c'],
  });
  expect(codesOf(errorsOf(result))).toEqual([
    ...Array(3).fill('AUDIT_RECEIPT_INVALID'),
    'AUDIT_RECORD_INVALID',
  ]);
  expect(result.sources[0].complete.status).toBe('complete');

  const swapped = await audit(run.ledger.source({ readRequest: () => ({ body: '{}' }) }));
  expect(new Set(codesOf(errorsOf(swapped)))).toEqual(new Set(['AUDIT_BODY_MISMATCH']));
});

test.each([
  ['user', 'AUDIT_MANDATE_INVALID'],
  ['agent', 'AUDIT_ECT_INVALID'],
  ['server', 'AUDIT_RECEIPT_INVALID'],
  ['log', 'AUDIT_UNSEALED'],
])('nothing that a compromised %s key signed counts', async (kid, code) => {
  const run = await story();
  const result = await audit(
    run.ledger.source(),
    heldReceipts(run),
    await trustWith({ [kid]: { compromised: true } }),
  );
  expect(codesOf(errorsOf(result))).toContain(code);
});

test.each([
  ['agent', 'AUDIT_ECT_INVALID'],
  ['log', 'AUDIT_SEAL_KEY_RETIRED'],
])('the %s key does not count after its retirement', async (kid, code) => {
  const run = await story();
  const result = await audit(
    run.ledger.source(),
    {},
    await trustWith({ [kid]: { notAfter: run.clock() - 60 } }),
  );
  expect(codesOf(errorsOf(result))).toContain(code);
});

test('a key in the trust file is no log or issuer without the role', async () => {
  const { ledger } = await story();
  const errorsWith = async (roles) =>
    codesOf(errorsOf(await audit(ledger.source(), {}, await trustWith({}, [], roles))));
  expect(await errorsWith({ logs: [] })).toEqual(['AUDIT_UNSEALED']);
  expect(await errorsWith({ issuers: [] })).toContain('AUDIT_MANDATE_INVALID');
});

test('a held checkpoint is never passed over', async () => {
  const run = await story();
  const sources = [run.agentLedger.source(), run.agentLedger.source()];
  expect(codesOf(errorsOf(await audit(sources, heldCheckpoint(run))))).toEqual([
    'AUDIT_CHECKPOINT_UNMATCHED',
  ]);
  expect(codesOf(errorsOf(await audit(sources[0], heldCheckpoint(run))))).toEqual(['LEDGER_ORIGIN_MISMATCH']);
  expect((await audit(run.ledger.source(), { heldCheckpoints: [''] })).status).toBe('failed');
});

test('any change to any member of the evidence gives a verdict, never a crash, and a receipt exposes it', async () => {
  const run = await story();
  const members = run.ledger.events.flatMap(({ metadata }, index) =>
    Object.keys(metadata.actect ?? {}).map((name) => ({ index, name })),
  );
  const known = run.ledger.events.flatMap(({ metadata }) => Object.values(metadata.actect ?? {}));
  const values = fc.oneof(fc.constantFrom(...known), fc.jsonValue({ maxDepth: 1 }), fc.maxSafeNat());
  await fc.assert(
    fc.asyncProperty(fc.constantFrom(...members), values, async ({ index, name }, value) => {
      const ledger = await run.ledger.rewritten((events) =>
        Object.assign(events[index].metadata.actect, { [name]: value }),
      );
      const result = await audit(ledger.source(), { receipts: run.receipts.slice(-1), run: true });
      expect(result.status).toBe(ledger.text === run.ledger.text ? 'verified' : 'failed');
    }),
    { numRuns: 200 },
  );
});
