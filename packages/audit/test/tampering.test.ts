import { createEct, decodeEct } from '@actect/ect';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { full } from '../../../test/full.js';
import {
  catchEach,
  dropCall,
  editLines,
  end,
  failEcho,
  heldCheckpoint,
  heldReceipts,
  impostor,
  outcome,
  reseal,
} from './forgeries.js';
import { audit, Copy, codesOf, errorsOf, evidenceOf, keys, STEP, story, trustWith } from './world.js';

catchEach([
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
    ({ receipts }) => ({ heldReceipts: receipts.slice(-1) }),
  ],
  ...[
    ['a cut', -3],
    ['a cut of every call', 3],
  ].map(([name, size]) => [
    `${name} sealed as another trusted log, against a receipt`,
    ({ ledger }) => new Copy(ledger.text, '', 'log2').rewritten((events) => events.slice(0, size)),
    'AUDIT_RECEIPT_UNMATCHED',
    () => undefined,
    heldReceipts,
  ]),
  [
    'a dropped outcome, against its receipt',
    reseal((events) => events.slice(0, -1)),
    'AUDIT_CALL_MISSING',
    end,
    heldReceipts,
  ],
]);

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
    heldReceipts: [...receipts, 'a.b.c'],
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
      const result = await audit(ledger.source(), { heldReceipts: run.receipts.slice(-1), run: true });
      expect(result.status).toBe(ledger.text === run.ledger.text ? 'verified' : 'failed');
    }),
    { numRuns: full ? 200 : 40 },
  );
});
