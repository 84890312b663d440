import { splitCheckpoints } from '@actect/jep-ledger';
import { expect, test } from 'vitest';
import { exportBundle } from '../src/index.js';
import {
  allow,
  audit,
  codesOf,
  createWorld,
  errorsOf,
  evidenceOf,
  keys,
  READ_DOCS,
  STEP,
  sourceOf,
  story,
} from './world.js';

const auditLines = (lines, options?) => audit(sourceOf(lines.join('')), options);

/** Two people's calls, interleaved, and a child of the first. */
async function shared() {
  const world = createWorld();
  const server = await world.server();
  const root = await world.grant([READ_DOCS], { maxDepth: 1 });
  const child = await world.delegate(root);
  const foreign = await world.grant(['mcp.secret'], { sub: 'mallory' });
  for (const mandate of [root, foreign, child, foreign, root]) {
    await world.agent(mandate).call(server, mandate === foreign ? 'secret' : 'read', { path: '/docs/plan' });
  }
  await server.revoke(foreign);
  await server.revoke(root);
  const ledger = await server.copy();
  return { ...world, root, child, ledger, source: ledger.source({ readRequest: server.readRequest }) };
}

test("a bundle holds a mandate and its descendants, and nothing of anyone else's", async () => {
  const { source, root } = await shared();
  const bundle = await exportBundle(source, { mandate: root.claims });
  expect(bundle).toMatchObject({ events: 9, calls: 3, requests: 0, unsealed: 0 });
  expect(bundle.lines.join('')).not.toMatch(/mallory|secret|plan/);
  const result = await auditLines(bundle.lines, { run: true });
  expect(result).toMatchObject({
    status: 'verified',
    findings: [],
    sources: [{ kind: 'bundle', intact: true, complete: { status: 'unknown' } }],
  });
  expect(result.run.mandates.map(({ claims }) => claims.sub)).toEqual(['agent', 'helper']);
  expect(codesOf(result.unchecked)).toEqual(['SELECTION', 'SHARED_BUDGETS', 'ARGUMENTS']);
});

test("a child's bundle has its ancestor's revocation, and none of its calls", async () => {
  const { source, child } = await shared();
  const result = await auditLines((await exportBundle(source, { mandate: child[0].claims })).lines);
  expect(result).toMatchObject({ status: 'verified', counts: { calls: 1, revocations: 1 } });
});

test('arguments are included on request, are checked, and cannot be changed', async () => {
  const { source, root } = await shared();
  const { lines, requests } = await exportBundle(source, { mandate: root.claims, withArguments: true });
  expect(requests).toBe(3);
  const result = await auditLines(lines, { run: true });
  expect(codesOf(result.unchecked)).not.toContain('ARGUMENTS');
  expect(result.run.calls[0].arguments).toEqual({ path: '/docs/plan' });
  const changed = await auditLines(lines.with(2, lines[2].replace('/docs/plan', '/docs/memo')));
  expect(errorsOf(changed)).toMatchObject([{ code: 'AUDIT_BODY_MISMATCH', line: 3 }]);
});

test("every kind of evidence survives export, and a guard's fault does too", async () => {
  const { ledger, agentLedger, server } = await story();
  const bundleOf = async (copy) =>
    sourceOf(
      (
        await exportBundle(copy.source({ readRequest: server.readRequest }), { withArguments: true })
      ).lines.join(''),
    );
  const result = await audit([await bundleOf(ledger), await bundleOf(agentLedger), ledger.source()]);
  expect(result).toMatchObject({
    status: 'verified',
    findings: [],
    counts: { calls: 12, approvals: 1, revocations: 1, receipts: 12, records: 1 },
  });
  const cheated = await bundleOf(await ledger.rewritten((events) => allow(events, STEP.outside)));
  expect(codesOf(errorsOf(await audit(cheated)))).toEqual(['AUDIT_OUTSIDE_MANDATE']);
});

const withHeader = (lines, changes) =>
  lines.with(0, `${JSON.stringify({ ...JSON.parse(lines[0]), ...changes })}\n`);

test.each([
  [
    'an edited event',
    (lines) => lines.with(2, lines[2].replace('mcp.read', 'mcp.list')),
    'LEDGER_HASH_MISMATCH',
    3,
  ],
  [
    "another event's proof",
    (lines) =>
      lines.with(2, `${JSON.stringify({ ...JSON.parse(lines[2]), proof: JSON.parse(lines[3]).proof })}\n`),
    'LEDGER_ROOT_MISMATCH',
    3,
  ],
  ['a repeated line', (lines) => lines.toSpliced(3, 0, lines[2]), 'AUDIT_BUNDLE_MALFORMED', 4],
  ['a cut tail', (lines) => lines.slice(0, -1), 'AUDIT_BUNDLE_MALFORMED', 10],
  ['a line that is no item', (lines) => lines.with(2, '[]\n'), 'AUDIT_BUNDLE_MALFORMED', 3],
  [
    'a dropped mandate',
    (lines) => withHeader(lines.toSpliced(1, 1), { events: 8 }),
    'AUDIT_MANDATE_MISSING',
    2,
  ],
  ['no events', (lines) => withHeader(lines.slice(0, 1), { events: 0 }), 'AUDIT_EMPTY', 1],
  ['a later version', (lines) => withHeader(lines, { version: 2 }), 'AUDIT_BUNDLE_MALFORMED', 1],
  [
    'a header spread over lines',
    (lines) => lines.with(0, `${JSON.stringify(JSON.parse(lines[0]), null, 2)}\n`),
    'AUDIT_BUNDLE_MALFORMED',
    1,
  ],
  [
    'another scope',
    (lines) => withHeader(lines, { mandate: { iss: 'user', jti: 'other' } }),
    'AUDIT_BUNDLE_SCOPE',
    3,
  ],
  [
    'a changed checkpoint',
    (lines) => lines.with(0, lines[0].replace(/\\n\d+\\n/, '\\n999\\n')),
    'LEDGER_NOTE_SIGNATURE',
    1,
  ],
])('a bundle with %s fails', async (_name, change, code, line) => {
  const { source, root } = await shared();
  const { lines } = await exportBundle(source, { mandate: root.claims });
  expect(errorsOf(await auditLines(change(lines)))).toContainEqual(expect.objectContaining({ code, line }));
});

test('a bundle verifies as an editor saves it, and not under a key that the auditor lacks', async () => {
  const { source, ledger } = await shared();
  const { lines } = await exportBundle(source);
  expect((await auditLines(['\ufeff\r\n', ...lines.map((line) => `${line.trim()}\r\n\r\n`)])).status).toBe(
    'verified',
  );
  const foreign = await exportBundle((await ledger.rewritten(undefined, keys.log2)).source());
  expect(codesOf(errorsOf(await auditLines(foreign.lines)))).toContain('LEDGER_NOTE_UNKNOWN_KEY');
});

test('evidence held elsewhere exposes a bundle from another history, or one that leaves a call out', async () => {
  const { ledger, receipts } = await story();
  const [first, last] = splitCheckpoints(ledger.checkpoints);
  const { lines } = await exportBundle(ledger.source());
  const honest = await auditLines(lines, { heldCheckpoints: [first, last], heldReceipts: receipts });
  expect(honest.status).toBe('verified');
  expect(codesOf(honest.unchecked)).toContain('HELD_CHECKPOINTS');

  const rewritten = await ledger.rewritten((events) => void evidenceOf(events, 'outcome').time++);
  const other = await auditLines((await exportBundle(rewritten.source())).lines, { heldCheckpoints: [last] });
  expect(codesOf(errorsOf(other))).toEqual(['LEDGER_CHECKPOINT_MISMATCH']);
  const short = withHeader(lines.slice(0, -2), { events: lines.length - 3 });
  expect((await auditLines(short)).status).toBe('verified');
  expect(codesOf(errorsOf(await auditLines(short, { heldReceipts: receipts })))).toEqual([
    'AUDIT_CALL_MISSING',
  ]);
});

test('an export leaves out what is not sealed yet, and says so', async () => {
  const world = createWorld();
  const server = await world.server();
  const agent = world.agent(await world.grant(['mcp.echo']));
  await agent.call(server, 'echo');
  await server.ledger.checkpoint();
  const { checkpoints } = await server.unsealed();
  await agent.call(server, 'echo');
  const bundle = await exportBundle(sourceOf((await server.unsealed()).text, checkpoints));
  expect(bundle).toMatchObject({ calls: 1, unsealed: 2 });
  expect((await auditLines(bundle.lines)).status).toBe('verified');
});

test('an export refuses a damaged or unsealed ledger, and an unknown mandate', async () => {
  const { ledger } = await shared();
  const refusal = (source, options?) => exportBundle(source, options).catch(({ code }) => code);
  expect(await refusal(ledger.withLines((lines) => lines.splice(4, 1)).source())).toBe(
    'AUDIT_EXPORT_DAMAGED',
  );
  expect(await refusal(sourceOf(ledger.text))).toBe('AUDIT_EXPORT_UNSEALED');
  expect(await refusal(ledger.source(), { mandate: { iss: 'user', jti: 'none' } })).toBe(
    'AUDIT_EXPORT_EMPTY',
  );
});
